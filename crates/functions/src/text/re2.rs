//! RE2 syntax, which Terraform reads, rewritten for the `regex` crate.
//!
//! The two look alike and differ quietly: in RE2 `\d`, `\w`, `\s` and `\b` are ASCII, a stray `{` is text, classes do
//! not nest, and names may repeat. So every literal is written out as an escape, and nothing passes through unread.

use std::fmt::Write;

type Step<T = ()> = Result<T, &'static str>;

const MAX_REPEAT: u32 = 1000;

pub struct Translated {
    pub pattern: String,
    /// The name of each capturing group. The pattern itself leaves them unnamed.
    pub groups: Vec<Option<String>>,
}

pub fn translate(pattern: &str) -> Step<Translated> {
    let mut translator = Translator { rest: pattern, out: String::new(), groups: Vec::new() };
    let mut after_repeat = false;
    while !translator.rest.is_empty() {
        let is_repeat = translator.repetition()?;
        if is_repeat && after_repeat {
            return Err("one repetition directly follows another");
        }
        if !is_repeat {
            translator.item()?;
        }
        after_repeat = is_repeat;
    }
    Ok(Translated { pattern: translator.out, groups: translator.groups })
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    groups: Vec<Option<String>>,
}

impl<'a> Translator<'a> {
    fn eat(&mut self, expected: &str) -> bool {
        self.rest.strip_prefix(expected).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self, otherwise: &'static str) -> Step<char> {
        let character = self.rest.chars().next().ok_or(otherwise)?;
        self.rest = &self.rest[character.len_utf8()..];
        Ok(character)
    }

    fn until(&mut self, end: &str) -> Option<&'a str> {
        let before;
        (before, self.rest) = self.rest.split_once(end)?;
        Some(before)
    }

    fn literal(&mut self, character: char) {
        _ = write!(self.out, "\\x{{{:x}}}", u32::from(character));
    }

    /// Copies a repetition operator, if one is next.
    fn repetition(&mut self) -> Step<bool> {
        let length = match self.rest.as_bytes()[0] {
            b'*' | b'+' | b'?' => 1,
            b'{' => match self.rest[1..].split_once('}').and_then(|(inside, _)| Some((inside, counts(inside)?))) {
                Some((_, most)) if most > MAX_REPEAT => return Err("a repeat count is over 1000"),
                Some((inside, _)) => inside.len() + 2,
                None => return Ok(false),
            },
            _ => return Ok(false),
        };
        self.out.push_str(&self.rest[..length]);
        self.rest = &self.rest[length..];
        if self.eat("?") {
            self.out.push('?');
        }
        Ok(true)
    }

    fn item(&mut self) -> Step {
        for (escape, meaning) in [("\\A", "\\A"), ("\\z", "\\z"), ("\\b", "(?-u:\\b)"), ("\\B", "(?-u:\\B)")] {
            if self.eat(escape) {
                self.out.push_str(meaning);
                return Ok(());
            }
        }
        if self.eat("\\Q") {
            let quoted = self.until("\\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
            for character in quoted.chars() {
                self.literal(character);
            }
        } else if !self.class_escape()? {
            match self.next("the pattern ends too early")? {
                '(' => self.group()?,
                '[' => self.class()?,
                '\\' => self.escaped().map(|character| self.literal(character))?,
                operator @ (')' | '|' | '^' | '$' | '.') => self.out.push(operator),
                character => self.literal(character),
            }
        }
        Ok(())
    }

    fn group(&mut self) -> Step {
        if self.rest.starts_with("?<=") || self.rest.starts_with("?<!") {
            return Err("look-behind is not supported");
        }
        if self.eat("?P<") || self.eat("?<") {
            let is_name = |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let name = self.until(">").filter(is_name).ok_or("a group's name takes letters, digits and underscores")?;
            self.groups.push(Some(name.to_owned()));
        } else if self.eat("?") {
            return self.flags();
        } else {
            self.groups.push(None);
        }
        self.out.push('(');
        Ok(())
    }

    fn flags(&mut self) -> Step {
        let after = self.rest.trim_start_matches(['i', 'm', 's', 'U', '-']);
        let flags = &self.rest[..self.rest.len() - after.len()];
        self.rest = after;
        match self.next("a group is not closed")? {
            ')' if flags.is_empty() => {}
            // A repetition after bare flags belongs to what came before them.
            ')' if !self.rest.is_empty() && self.repetition()? => _ = write!(self.out, "(?{flags})"),
            end @ (')' | ':') => _ = write!(self.out, "(?{flags}{end}"),
            _ => return Err("the only flags are i, m, s and U, and look-ahead is not supported"),
        }
        Ok(())
    }

    fn class(&mut self) -> Step {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        loop {
            self.class_member()?;
            if self.eat("]") {
                self.out.push(']');
                return Ok(());
            }
        }
    }

    fn class_member(&mut self) -> Step {
        const NAMES: &str = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
        if let Some((name, rest)) = self.rest.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) {
            if !NAMES.split(' ').any(|known| known == name.strip_prefix('^').unwrap_or(name)) {
                return Err("there is no character class of that name");
            }
            _ = write!(self.out, "[:{name}:]");
            self.rest = rest;
        } else if !self.class_escape()? {
            self.class_character()?;
            if !self.rest.starts_with("-]") && self.eat("-") {
                self.out.push('-');
                self.class_character()?;
            }
        }
        Ok(())
    }

    fn class_character(&mut self) -> Step {
        let character = match self.next("a character class is not closed")? {
            '\\' => self.escaped()?,
            character => character,
        };
        self.literal(character);
        Ok(())
    }

    /// Copies `\d`, `\p{Greek}` or the like, if one is next.
    fn class_escape(&mut self) -> Step<bool> {
        let [b'\\', letter, ..] = *self.rest.as_bytes() else { return Ok(false) };
        let negation = if letter.is_ascii_uppercase() { "^" } else { "" };
        let members = match letter.to_ascii_lowercase() {
            b'd' => "0-9",
            b'w' => "0-9A-Za-z_",
            b's' => "\\t\\n\\f\\r ",
            b'p' => "",
            _ => return Ok(false),
        };
        self.rest = &self.rest[2..];
        let members = if members.is_empty() { self.unicode_class()? } else { members.to_owned() };
        _ = write!(self.out, "[{negation}{members}]");
        Ok(true)
    }

    fn unicode_class(&mut self) -> Step<String> {
        const INVALID: &str = "\\p needs the name of a Unicode category or script";
        let name =
            if self.eat("{") { self.until("}").ok_or(INVALID)?.to_owned() } else { self.next(INVALID)?.to_string() };
        match name.strip_prefix('^') {
            _ if name.contains(['=', ':']) => Err(INVALID),
            Some(name) => Ok(format!("\\P{{{name}}}")),
            None => Ok(format!("\\p{{{name}}}")),
        }
    }

    /// The character that follows a backslash stands for.
    fn escaped(&mut self) -> Step<char> {
        const INVALID: &str = "an escape sequence is not valid";
        let octal_digits = self.rest.bytes().take(3).take_while(|byte| (b'0'..=b'7').contains(byte)).count();
        if octal_digits > 1 || self.rest.starts_with('0') {
            let digits;
            (digits, self.rest) = self.rest.split_at(octal_digits);
            return code_point(digits, 8).ok_or(INVALID);
        }
        match self.next("the pattern ends with a backslash")? {
            'x' if self.eat("{") => self.until("}").and_then(|digits| code_point(digits, 16)).ok_or(INVALID),
            'x' => code_point(&String::from_iter([self.next(INVALID)?, self.next(INVALID)?]), 16).ok_or(INVALID),
            'a' => Ok('\x07'),
            'f' => Ok('\x0c'),
            'n' => Ok('\n'),
            'r' => Ok('\r'),
            't' => Ok('\t'),
            'v' => Ok('\x0b'),
            '1'..='9' => Err("back-references are not supported"),
            character if character.is_ascii() && !character.is_ascii_alphanumeric() => Ok(character),
            _ => Err(INVALID),
        }
    }
}

fn code_point(digits: &str, radix: u32) -> Option<char> {
    if digits.starts_with('+') {
        return None;
    }
    char::from_u32(u32::from_str_radix(digits, radix).ok()?)
}

/// The greater count of `n`, `n,` or `n,m`. `None` for anything else, which makes the braces plain text.
fn counts(inside: &str) -> Option<u32> {
    let count = |digits: &str| {
        let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        (is_number && (digits == "0" || !digits.starts_with('0'))).then(|| digits.parse().unwrap_or(u32::MAX))
    };
    match inside.split_once(',') {
        None => count(inside),
        Some((least, "")) => count(least),
        Some((least, most)) => Some(count(least)?.max(count(most)?)),
    }
}
