//! Tests of the parsers and the formatter, and what they share.

mod bodies;
mod formatting;
mod mistakes;

use terrane_diagnostic::{Diagnostic, Sink, Source};
use terrane_syntax::{Body, parse_file};

fn parse(name: &str, text: &str) -> (Body, Vec<Diagnostic>) {
    Sink::collect(|sink| parse_file(&Source::new(name, text), sink))
}

/// `LINE: SUMMARY` for each, joined by semicolons.
fn brief(mistakes: &[Diagnostic]) -> String {
    let one = |it: &Diagnostic| format!("{}: {}", it.span.as_ref().expect("a place").start().line, it.summary);
    mistakes.iter().map(one).collect::<Vec<_>>().join("; ")
}
