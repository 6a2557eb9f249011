//! JSON text to expressions. Unlike a general JSON reader, this keeps spans, repeated names and every digit.

use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Sink, Source, did_you_mean};
use terrane_value::{Type, Value};

use crate::{Body, Expression, ExpressionKind, JsonString, MAX_NESTING, ObjectItem, characters};

type Parsed<T> = Result<T, Diagnostic>;

pub(crate) fn file(source: &Arc<Source>, sink: &Sink) -> Body {
    let mut reader = Reader { source, at: 0, innermost: None };
    match reader.document() {
        Ok(root) => Body::from_json(&root, sink),
        Err(mistake) => {
            let unfinished = reader.unfinished(&mistake);
            sink.report_all([mistake].into_iter().chain(unfinished));
            Body::empty(source.span(0..source.text().len()))
        }
    }
}

struct Reader<'a> {
    source: &'a Arc<Source>,
    at: usize,
    /// Where the innermost open object or array starts.
    innermost: Option<usize>,
}

impl<'a> Reader<'a> {
    fn document(&mut self) -> Parsed<Expression> {
        if !matches!(self.peek(), Some(b'{' | b'[')) {
            return Err(self.expected("an object", "The whole file must be one JSON object, such as {}."));
        }
        let root = self.value(0)?;
        match self.peek() {
            None => Ok(root),
            Some(_) => Err(self.expected("the end of the file", "A file holds one JSON value. Remove the rest.")),
        }
    }

    /// A missing brace shows itself far from where it belongs, so the opening is reported too.
    fn unfinished(&self, mistake: &Diagnostic) -> Option<Diagnostic> {
        let open = self.innermost.map(|open| self.source.span(open..open + 1))?;
        let line = mistake.span.as_ref()?.start().line;
        (line != open.start().line).then(|| {
            Diagnostic::error(format!("Unfinished JSON {}", if open.text() == "{" { "object" } else { "array" }))
                .at(&open)
                .detail(format!("It starts here, and breaks off on line {line}."))
                .hint("If that line looks right, check that the brackets before it match.")
        })
    }

    fn rest(&self) -> &'a str {
        &self.source.text()[self.at..]
    }

    /// The next byte that is not whitespace.
    fn peek(&mut self) -> Option<u8> {
        self.at += self.rest().bytes().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n')).count();
        self.rest().bytes().next()
    }

    fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn here(&self, mistake: Diagnostic) -> Diagnostic {
        mistake.at(&self.source.span(self.at..self.at + self.rest().ceil_char_boundary(1)))
    }

    fn expected(&self, expected: &str, hint: &str) -> Diagnostic {
        let invalid = |found: String, hint| {
            Diagnostic::error("Invalid JSON").detail(format!("Expected {expected}, but found {found}.")).hint(hint)
        };
        self.here(match self.rest().chars().next() {
            None => invalid("the end of the file".into(), hint),
            Some('/' | '#') => invalid("a comment".into(), "JSON has no comments. Use a property named \"//\"."),
            Some(found) if found.is_ascii_graphic() && found != '\'' => invalid(format!("{found:?}"), hint),
            Some(found) => characters::unexpected(found, self.source),
        })
    }

    fn value(&mut self, depth: usize) -> Parsed<Expression> {
        let first = self.peek();
        let start = self.at;
        let kind = match first {
            Some(b'{' | b'[') if depth >= MAX_NESTING => return Err(self.here(characters::too_deep())),
            Some(b'{') => ExpressionKind::JsonObject(self.sequence(b'}', |reader| reader.property(depth + 1))?),
            Some(b'[') => ExpressionKind::Tuple(self.sequence(b']', |reader| reader.value(depth + 1))?),
            Some(b'"') => {
                let text = self.string()?;
                ExpressionKind::JsonString(JsonString::new(text.into(), self.source.span(start..self.at)))
            }
            Some(b'-' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z') => ExpressionKind::Literal(self.word()?),
            _ => return Err(self.expected("a value", "Write an object, an array, a string, a number or a bool.")),
        };
        Ok(Expression::new(kind, self.source.span(start..self.at)))
    }

    fn sequence<T>(&mut self, close: u8, element: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let outer = self.innermost.replace(self.at);
        self.at += 1;
        let mut elements = Vec::new();
        while !self.take(close) {
            elements.push(element(self)?);
            if self.take(close) {
                break;
            }
            let comma = self.at;
            if !self.take(b',') {
                let expected = format!("a comma or {}", char::from(close));
                return Err(self.expected(&expected, "Separate items with commas, and close every bracket."));
            }
            if self.peek() == Some(close) {
                return Err(Diagnostic::error("Trailing comma")
                    .at(&self.source.span(comma..comma + 1))
                    .detail("JSON allows no comma after the last item.")
                    .hint("Remove it."));
            }
        }
        self.innermost = outer;
        Ok(elements)
    }

    fn property(&mut self, depth: usize) -> Parsed<ObjectItem> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a property name", "Put the name in double quotes."));
        }
        let key = self.value(depth)?;
        if !self.take(b':') {
            return Err(self.expected("a colon", "Write each property as \"NAME\": VALUE."));
        }
        Ok(ObjectItem { key, value: self.value(depth)? })
    }

    fn word(&mut self) -> Parsed<Value> {
        let start = self.at;
        self.at += self.rest().bytes().take_while(|it| it.is_ascii_alphanumeric() || b"+-._".contains(it)).count();
        let value = match &self.source.text()[start..self.at] {
            "true" => Ok(Value::bool(true)),
            "false" => Ok(Value::bool(false)),
            "null" => Ok(Value::null(Type::Dynamic)),
            word if is_number(word) => crate::number(word),
            word => Err(Diagnostic::error("Invalid JSON")
                .detail("This is neither a JSON number nor true, false or null.")
                .hint(did_you_mean(word, ["true", "false", "null"]).unwrap_or("Put text in double quotes.".into()))),
        };
        value.map_err(|mistake| mistake.at(&self.source.span(start..self.at)))
    }

    fn string(&mut self) -> Parsed<String> {
        self.at += 1;
        let mut text = String::new();
        loop {
            let rest = self.rest();
            let plain = &rest[..rest.bytes().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..b' ')).count()];
            if self.source.is_damaged()
                && let Some(offset) = plain.find(char::REPLACEMENT_CHARACTER)
            {
                self.at += offset;
                return Err(self.here(characters::not_text()));
            }
            text.push_str(plain);
            self.at += plain.len();
            match self.rest().bytes().next() {
                Some(b'"') => {
                    self.at += 1;
                    return Ok(text);
                }
                Some(b'\\') => text.push(self.escape()?),
                _ => {
                    return Err(self.here(invalid_string(
                        "A string must end on its line, and cannot hold a tab or another control character.",
                        r"Add the closing quote, or write \n or \t.",
                    )));
                }
            }
        }
    }

    fn escape(&mut self) -> Parsed<char> {
        let character = match self.rest().as_bytes().get(1) {
            Some(byte @ (b'"' | b'\\' | b'/')) => char::from(*byte),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => return self.unicode_escape(),
        };
        self.at += 2;
        Ok(character)
    }

    /// Half a surrogate pair becomes U+FFFD, as it does in Terraform.
    fn unicode_escape(&mut self) -> Parsed<char> {
        let unit = |offset: usize| {
            let digits = self.rest().get(offset..)?.strip_prefix("\\u")?;
            crate::hexadecimal(digits, 4).map(|code| code as u16)
        };
        let first = unit(0).ok_or_else(|| {
            self.here(invalid_string("This is not one of JSON's escapes.", r"For a backslash, write \\."))
        })?;
        let decoded = char::decode_utf16([first].into_iter().chain(unit(6))).next();
        let character = decoded.and_then(Result::ok).unwrap_or(char::REPLACEMENT_CHARACTER);
        self.at += 6 * character.len_utf16();
        Ok(character)
    }
}

fn invalid_string(detail: &str, hint: &str) -> Diagnostic {
    Diagnostic::error("Invalid JSON string").detail(detail).hint(hint)
}

fn is_number(word: &str) -> bool {
    let digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = word.strip_prefix('-').unwrap_or(word);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    digits(whole)
        && (whole == "0" || !whole.starts_with('0'))
        && digits(fraction)
        && digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent))
}
