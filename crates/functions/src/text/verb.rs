//! One verb of a format string: `%[flags][width][.precision][[position]]letter`.

use dashu_int::ops::UnsignedAbs;
use terrane_value::{Number, Type, Value, ValueKind, convert, json, limits};
use unicode_segmentation::UnicodeSegmentation;

use crate::unfit::Unfit;

pub struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    /// Which value it takes, from zero, if it says.
    pub position: Option<usize>,
    letter: char,
}

/// Splits off leading digits, as a number. No digits are zero.
fn leading_number(text: &str) -> Result<(usize, &str), Unfit> {
    let rest = text.trim_start_matches(|character: char| character.is_ascii_digit());
    let digits = &text[..text.len() - rest.len()];
    let number = if digits.is_empty() { 0 } else { digits.parse().unwrap_or(usize::MAX) };
    limits::check_string_length(number).map_err(Unfit::new)?;
    Ok((number, rest))
}

impl<'a> Verb<'a> {
    /// Reads the verb that follows a `%`, and gives the text after it too.
    pub fn parse(text: &'a str) -> Result<(Self, &'a str), Unfit> {
        let after_flags = text.trim_start_matches(['0', '#', '-', '+', ' ']);
        let flags = &text[..text.len() - after_flags.len()];
        let (width, mut rest) = leading_number(after_flags)?;
        let (mut precision, mut position) = (None, None);
        if let Some(after) = rest.strip_prefix('.') {
            let (digits, after) = leading_number(after)?;
            (precision, rest) = (Some(digits), after);
        }
        if let Some(inside) = rest.strip_prefix('[') {
            let (number, after) = leading_number(inside)?;
            rest = match after.strip_prefix(']') {
                Some(after) if number > 0 && !inside.starts_with('0') => after,
                _ => return Err(Unfit::new("positions are written as [1], [2] and so on")),
            };
            position = Some(number - 1);
        }
        match rest.chars().next() {
            Some(letter) if "vtbdoxXeEfgGsq".contains(letter) => {
                Ok((Self { flags, width, precision, position, letter }, &rest[1..]))
            }
            Some(other) => Err(Unfit::new(format!("%{other} is not a verb; write %% for a percent sign"))),
            None => Err(Unfit::new("it ends in the middle of a verb; write %% for a percent sign")),
        }
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    pub fn apply(&self, value: &Value) -> Result<String, Unfit> {
        let wanted = match self.letter {
            'v' => return self.any_value(value),
            't' => Type::Bool,
            's' | 'q' => Type::String,
            _ => Type::Number,
        };
        match convert(value, &wanted).map_err(Unfit::new)?.kind() {
            ValueKind::Bool(value) => Ok(value.to_string()),
            ValueKind::String(text) => Ok(self.string(text)),
            ValueKind::Number(number) if "eEfgG".contains(self.letter) => Ok(self.float(number)),
            ValueKind::Number(number) => self.integer(number),
            _ => Err(Unfit::new("it is null")),
        }
    }

    fn any_value(&self, value: &Value) -> Result<String, Unfit> {
        let text = match value.kind() {
            ValueKind::String(text) if !self.has('#') => text.to_owned(),
            ValueKind::Number(number) if number.is_infinite() && !self.has('#') => number.to_string(),
            ValueKind::Number(number) if !self.has('#') => {
                format!("{}{}", if number.has_minus_sign() { "-" } else { "" }, number.shortest_digits().general(None))
            }
            _ => json::encode(value, value.ty()).map_err(Unfit::new)?,
        };
        Ok(self.pad_text(text))
    }

    fn string(&self, text: &str) -> String {
        let limit = self.precision.filter(|limit| *limit > 0);
        let text = limit.map_or_else(|| text.to_owned(), |limit| text.graphemes(true).take(limit).collect());
        if self.letter == 's' {
            return self.pad_text(text);
        }
        let mut quoted = String::new();
        json::write_string(&mut quoted, &text);
        self.pad_text(quoted)
    }

    /// Unlike a number, text is padded with zeros even on the right.
    fn pad_text(&self, text: String) -> String {
        if self.width == 0 {
            return text;
        }
        let padding =
            if self.has('0') { "0" } else { " " }.repeat(self.width.saturating_sub(text.graphemes(true).count()));
        if self.has('-') { text + &padding } else { padding + &text }
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        if is_negative {
            "-"
        } else if self.has('+') {
            "+"
        } else if self.has(' ') {
            " "
        } else {
            ""
        }
    }

    fn pad_number(&self, prefix: &str, digits: &str, with_zeros: bool) -> String {
        let missing = self.width.saturating_sub(prefix.len() + digits.len());
        if with_zeros {
            [prefix, &"0".repeat(missing), digits].concat()
        } else if self.has('-') {
            [prefix, digits, &" ".repeat(missing)].concat()
        } else {
            [&" ".repeat(missing), prefix, digits].concat()
        }
    }

    fn integer(&self, number: &Number) -> Result<String, Unfit> {
        let magnitude = match number.truncate() {
            Some(whole) if number.is_integer() => whole.unsigned_abs(),
            _ => return Err(Unfit::new("a whole number is required")),
        };
        if number.is_zero() && self.precision == Some(0) {
            return Ok(String::new());
        }
        let (base, digits) = match self.letter {
            'b' => ("0b", format!("{magnitude:b}")),
            'o' => ("0", format!("{magnitude:o}")),
            'x' => ("0x", format!("{magnitude:x}")),
            'X' => ("0X", format!("{magnitude:X}")),
            _ => ("", magnitude.to_string()),
        };
        let prefix = [self.sign(number.is_negative()), if self.has('#') { base } else { "" }].concat();
        let digits = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len())) + &digits;
        Ok(self.pad_number(&prefix, &digits, self.has('0') && !self.has('-') && self.precision.is_none()))
    }

    fn float(&self, number: &Number) -> String {
        let sign = self.sign(number.has_minus_sign());
        if number.is_infinite() {
            let sign = if number.is_negative() {
                "-"
            } else if self.has(' ') {
                " "
            } else {
                "+"
            };
            return self.pad_number(sign, "Inf", false);
        }
        let digits = match (self.letter, self.precision) {
            ('f', decimals) => number.exact_digits().fixed(decimals.unwrap_or(6)),
            ('e' | 'E', decimals) => number.exact_digits().scientific(decimals.unwrap_or(6)),
            (_, None) => number.shortest_digits().general(None),
            (_, significant) => number.exact_digits().general(significant),
        };
        let digits = if self.letter.is_uppercase() { digits.to_uppercase() } else { digits };
        self.pad_number(sign, &digits, self.has('0'))
    }
}
