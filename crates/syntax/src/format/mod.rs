//! The canonical layout, byte for byte as `terraform fmt` gives it.
//!
//! It works on tokens. Lines are never joined or split: only the spaces between tokens change, after a few legacy
//! forms are brought up to date.

mod layout;
mod modernize;
mod spacing;

use std::borrow::Cow;
use std::sync::Arc;

use terrane_diagnostic::{Errors, Sink, Source};

use crate::characters;
use crate::native::{self, TokenKind};

/// A token, and the number of spaces to write before it.
#[derive(Clone)]
struct Word<'a> {
    kind: TokenKind,
    text: Cow<'a, str>,
    spaces: usize,
}

impl<'a> Word<'a> {
    fn new(kind: TokenKind, text: impl Into<Cow<'a, str>>) -> Word<'a> {
        Word { kind, text: text.into(), spaces: 0 }
    }
}

/// Formats a file in native syntax. One with a mistake, or with bytes that are not text, is refused.
pub fn format(source: &Arc<Source>) -> Result<String, Errors> {
    let (body, mistakes) = Sink::collect(|sink| native::file(source, sink));
    Errors::check(mistakes)?;
    if source.is_damaged() {
        let at = source.text().find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
        let span = source.span(at..at + char::REPLACEMENT_CHARACTER.len_utf8());
        return Err(characters::not_text()
            .at(&span)
            .hint("Save it as UTF-8: formatting it now would lose them.")
            .into());
    }

    let tokens = native::tokens(source);
    let mut end_of_last = 0;
    let mut words = Vec::with_capacity(tokens.len());
    for token in &tokens {
        let spaces = (token.start - std::mem::replace(&mut end_of_last, token.end)) as usize;
        words.push(Word { spaces, ..Word::new(token.kind, token.text(source.text())) });
    }

    // Taking an expression out of `"${ }"` can expose a line break that ends it early. Terraform writes the broken
    // file, whereas we keep the quotes.
    let modernized = modernize::modernize(&body, &tokens, &words).map(layout::lay_out).filter(|text| parses(text));
    Ok(modernized.unwrap_or_else(|| layout::lay_out(words)))
}

fn parses(text: &str) -> bool {
    let sink = Sink::ignoring();
    native::file(&Source::new("", text), &sink);
    !sink.has_errors()
}
