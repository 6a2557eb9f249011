//! Diagnostics as JSON, with their ranges and snippets.

use terrane_diagnostic::{Diagnostic, InModule, Position, Severity, Span};
use terrane_model::state::indented;

use super::writer::{Json, Members, array, object, raw};
use crate::snippet::{Outlines, Snippet};

/// `validate -json`
pub fn validation(diagnostics: &[Diagnostic]) -> String {
    let count = |severity| diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity).count();
    with_diagnostics(diagnostics, |it| {
        it.add("valid", count(Severity::Error) == 0);
        it.add("error_count", count(Severity::Error)).add("warning_count", count(Severity::Warning));
    })
}

/// A document that ends with what went wrong. Advice is left out, since readers would take it for Terraform's.
pub(super) fn with_diagnostics(diagnostics: &[Diagnostic], write_members: impl FnOnce(&mut Members)) -> String {
    let mut outlines = Outlines::default();
    let reported = diagnostics.iter().filter(|diagnostic| !diagnostic.severity.is_advice());
    let described = reported.map(|it| raw(describe(it, &mut outlines).to_text()));
    let document = object(|it| {
        it.add("format_version", "1.0");
        write_members(it);
        it.add("diagnostics", array(described));
    });
    indented(&document.to_text())
}

pub(crate) fn describe(diagnostic: &Diagnostic, outlines: &mut Outlines) -> impl Json {
    object(move |it| {
        let paragraphs = [Some(&diagnostic.detail), diagnostic.hint.as_ref()].into_iter().flatten();
        let detail = paragraphs.map(String::as_str).filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n\n");
        let severity = match diagnostic.severity {
            Severity::Error => "error",
            Severity::Warning | Severity::Advice => "warning",
            Severity::Note => "note",
        };
        it.add("severity", severity);
        it.add("summary", &diagnostic.summary).add("detail", &detail).add_some("address", diagnostic.address.as_ref());
        it.add_some("terrane_root", diagnostic.root.as_ref());
        it.add_some("terrane_module", diagnostic.module.as_ref().map(|module| object(|it| write_module(it, module))));
        let Some(span) = &diagnostic.span else { return };
        it.add("range", object(|it| write_range(it, span)));
        if let Some(snippet) = Snippet::of(span) {
            it.add("snippet", object(|it| write_snippet(it, &snippet, outlines.block_at(span), diagnostic)));
        }
    })
}

fn write_module(it: &mut Members, module: &InModule) {
    let calls = module.calls.iter().map(|call| object(move |it| write_range(it, call)));
    it.add("address", &module.instance).add("others", module.others).add("calls", array(calls));
}

fn write_range(it: &mut Members, span: &Span) {
    let position =
        |at: Position| object(move |it| _ = it.add("line", at.line).add("column", at.column).add("byte", at.byte));
    let (start, mut end) = (span.start(), span.end());
    // Editors cannot highlight nothing.
    if start == end {
        (end.column, end.byte) = (end.column + 1, end.byte + 1);
    }
    it.add("filename", span.source().name()).add("start", position(start)).add("end", position(end));
}

fn write_snippet(it: &mut Members, snippet: &Snippet, block: Option<&str>, diagnostic: &Diagnostic) {
    match block {
        Some(block) => it.add("context", block),
        None => it.add("context", raw("null")),
    };
    it.add("code", &snippet.code).add("start_line", snippet.first_line);
    it.add("highlight_start_offset", snippet.highlight.start).add("highlight_end_offset", snippet.highlight.end);
    let values = diagnostic
        .involved
        .iter()
        .map(|value| object(|it| _ = it.add("traversal", &value.subject).add("statement", &value.statement)));
    it.add("values", array(values));
}
