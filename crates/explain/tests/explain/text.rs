//! Reads the text of a row, and writes answers as the text that a row expects.

use terrane_diagnostic::{Diagnostic, Span};
use terrane_explain::{Cause, Certainty};

pub fn before_edit(diff: &str) -> String {
    without(&unindented(diff), "{+", "+}").replace("[-", "").replace("-]", "")
}

pub fn after_edit(diff: &str) -> String {
    without(&unindented(diff), "[-", "-]").replace("{+", "").replace("+}", "")
}

/// Cuts out each part from `open` to `close`, but for its line ends, so that lines keep the numbers of the row.
fn without(mut text: &str, open: &str, close: &str) -> String {
    let mut kept = String::new();
    while let Some((start, rest)) = text.split_once(open) {
        let (cut, rest) = rest.split_once(close).expect("an edit is closed");
        kept.push_str(start);
        kept.extend(cut.matches('\n'));
        text = rest;
    }
    kept + text
}

/// Without blank lines around it, and without the margin of its first line.
fn unindented(text: &str) -> String {
    let text = text.trim_start_matches('\n').trim_end();
    let margin = &text[..text.len() - text.trim_start().len()];
    let lines: Vec<&str> = text.lines().map(|line| line.strip_prefix(margin).unwrap_or(line)).collect();
    lines.join("\n")
}

#[track_caller]
pub fn assert_text(actual: &str, expected: &str) {
    let actual = actual.trim_end();
    let expected = unindented(expected);
    assert!(actual == expected, "expected:\n{expected}\n\nfound:\n{actual}\n");
}

/// One cause to a line, indented below what it explains.
pub fn of_causes(causes: &[Cause]) -> String {
    let mut text = String::new();
    for cause in causes {
        let verdict = match cause.certainty {
            Some(Certainty::Certain) => " CERTAIN",
            Some(Certainty::Possible) => " POSSIBLE",
            None => "",
        };
        text += &format!("{} {}{}{verdict}\n", cause.subject, cause.statement, place(cause.span.as_ref()));
        for line in of_causes(&cause.causes).lines() {
            text += &format!("  {line}\n");
        }
    }
    text
}

pub fn of_diagnostics(diagnostics: &[Diagnostic]) -> String {
    let mut text = String::new();
    for diagnostic in diagnostics {
        text += &format!("{}{}\n{}\n", diagnostic.summary, place(diagnostic.span.as_ref()), diagnostic.detail);
        if let Some(hint) = &diagnostic.hint {
            text += &format!("{hint}\n");
        }
        text.push('\n');
    }
    text
}

fn place(span: Option<&Span>) -> String {
    match span {
        Some(span) => format!(" ({}:{})", span.source().name(), span.start().line),
        None => String::new(),
    }
}
