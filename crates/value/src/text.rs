//! The rules for strings that several layers share.

use std::fmt::{self, Write};
use std::sync::Arc;

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// The text in Unicode normal form C, which every string and key is kept in.
pub fn normalize(text: Arc<str>) -> Arc<str> {
    if text.is_ascii() || is_nfc(&text) { text } else { text.nfc().collect::<String>().into() }
}

/// A longer text is cut, and ends with an ellipsis.
pub fn shortened(text: &str, most_characters: usize) -> String {
    match text.char_indices().nth(most_characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Whether a character shows as itself: a letter, mark, number, punctuation, symbol or the ASCII space.
pub fn is_printable(character: char) -> bool {
    if character.is_ascii() {
        return !character.is_ascii_control();
    }
    // The standard library has this table, but only behind `escape_debug`, which treats a leading mark specially.
    String::from_iter(['a', character]).escape_debug().count() == 2
}

/// The text in double quotes, escaped as Go's `%q` does.
pub fn quote(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    push_quoted(&mut quoted, text);
    quoted
}

/// Appends what [`quote`] gives.
pub fn push_quoted(out: &mut String, text: &str) {
    out.push('"');
    for character in text.chars() {
        match character {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\x07' => out.push_str("\\a"),
            '\x08' => out.push_str("\\b"),
            '\x0c' => out.push_str("\\f"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '\x0b' => out.push_str("\\v"),
            _ if is_printable(character) => out.push(character),
            '\0'..='\x7f' => _ = write!(out, "\\x{:02x}", u32::from(character)),
            '\u{80}'..='\u{ffff}' => _ = write!(out, "\\u{:04x}", u32::from(character)),
            _ => _ = write!(out, "\\U{:08x}", u32::from(character)),
        }
    }
    out.push('"');
}

/// Text as an HCL string literal that reads back as the same text.
pub fn literal(text: &str) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        f.write_char('"')?;
        for (at, character) in text.char_indices() {
            match character {
                '\n' => f.write_str("\\n")?,
                '\r' => f.write_str("\\r")?,
                '\t' => f.write_str("\\t")?,
                '"' | '\\' => write!(f, "\\{character}")?,
                '$' | '%' if text[at + 1..].starts_with('{') => write!(f, "{character}{character}")?,
                _ if is_printable(character) => f.write_char(character)?,
                '\0'..='\u{ffff}' => write!(f, "\\u{:04x}", character as u32)?,
                _ => write!(f, "\\U{:08x}", character as u32)?,
            }
        }
        f.write_char('"')
    })
}
