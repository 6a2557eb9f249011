//! Errors, warnings and advice, laid out as Terraform's are, since tools look for `Error: ` and `on FILE line N`.

use std::collections::HashMap;
use std::ops::Range;

use terrane_diagnostic::{Diagnostic, Parts, Severity, Span, a_few, counted};
use terrane_model::{Level, Message};

use crate::snippet::{Outlines, Snippet};
use crate::{Paint, Style};

/// Some wrappers read standard error last, and hang once its pipe is full.
const ADVICE_BYTES: usize = 15_000;
const NAMED_ROOTS: usize = 10;
const QUOTED_LINES: usize = 12;
/// A generated file may be one enormous line.
const QUOTED_LINE_BYTES: usize = 400;

/// One for a whole run, since it holds what is left of the room for advice.
pub struct Reporter {
    style: Style,
    compact_warnings: bool,
    advice_room: usize,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// Warnings that Terraform gives too.
    pub stdout: String,
    /// Advice, notes, then errors.
    pub stderr: String,
}

/// A diagnostic, and how many like it were folded into it.
struct Group<'a> {
    first: &'a Diagnostic,
    more: usize,
}

impl Reporter {
    pub fn new(style: Style, compact_warnings: bool) -> Reporter {
        Reporter { style, compact_warnings, advice_room: ADVICE_BYTES }
    }

    pub fn report(&mut self, diagnostics: &[Diagnostic]) -> Report {
        let diagnostics = &across_roots(diagnostics);
        let (mut report, mut outlines) = (Report::default(), Outlines::default());
        let of = |severity| diagnostics.iter().filter(move |diagnostic| diagnostic.severity == severity);
        let compact = self.compact_warnings && of(Severity::Error).next().is_none();

        let warnings = group(of(Severity::Warning), |warning| {
            (warning.span.is_some() && !warning.from_check).then_some(&warning.summary)
        });
        if compact {
            report.stdout = self.compact(&warnings);
        } else {
            report.stdout.extend(warnings.iter().map(|group| self.full(group, &mut outlines)));
        }

        let place = |span: &Span| (span.source().name().to_owned(), span.bytes());
        let advice = group(of(Severity::Advice).chain(of(Severity::Note)), |advice| {
            Some((&advice.summary, &advice.root, advice.span.as_ref().map(place)))
        });
        report.stderr = self.advice(&advice, &mut outlines);
        report.stderr.extend(of(Severity::Error).map(|first| self.full(&Group { first, more: 0 }, &mut outlines)));
        report
    }

    fn advice(&mut self, groups: &[Group], outlines: &mut Outlines) -> String {
        let mut out = String::new();
        for (shown, group) in groups.iter().enumerate() {
            let text = self.full(group, outlines);
            if text.len() > self.advice_room {
                put!(
                    out,
                    "\n({} of advice left out; -json reports all of it)\n",
                    counted(groups.len() - shown, "piece")
                );
                break;
            }
            self.advice_room -= text.len();
            out += &text;
        }
        out
    }

    fn compact(&self, warnings: &[Group]) -> String {
        if warnings.is_empty() {
            return String::new();
        }
        let mut out = format!("\n{}\n\n", self.style.paint(Paint::Warning, "Warnings:"));
        for Group { first, more } in warnings {
            put!(out, "- {}\n", first.summary);
            match (&first.span, more) {
                (None, _) => {}
                (Some(span), 0) => put!(out, "  on {span}\n"),
                (Some(span), _) => put!(out, "  on {span} (and {more} more)\n"),
            }
        }
        out + "\nRun without -compact-warnings to read them in full.\n"
    }

    fn full(&self, &Group { first: diagnostic, more }: &Group, outlines: &mut Outlines) -> String {
        let style =
            Style { width: self.style.width.saturating_sub(if self.style.color { 2 } else { 0 }), ..self.style };
        let (label, paint, edge) = match diagnostic.severity {
            Severity::Error => ("Error: ", Paint::Bad, Paint::Red),
            Severity::Warning | Severity::Advice => ("Warning: ", Paint::Warning, Paint::Yellow),
            Severity::Note => ("Note: ", Paint::Note, Paint::Cyan),
        };
        let mut text = format!("{}{}\n", style.paint(paint, label), style.paint(Paint::Bold, &diagnostic.summary));
        let place = self.place(diagnostic, outlines);
        let noun = if diagnostic.severity == Severity::Note { "note" } else { "warning" };
        let others = match more {
            0 => String::new(),
            1 => format!("(and one more similar {noun} elsewhere)\n"),
            _ => format!("(and {more} more similar {noun}s elsewhere)\n"),
        };
        let hint = diagnostic.hint.as_deref().unwrap_or_default();
        for part in [place, style.wrap(diagnostic.detail.trim_end()), style.wrap(hint.trim_end()), others] {
            if !part.is_empty() {
                put!(text, "\n{part}");
            }
        }
        if !style.color {
            return format!("\n{text}");
        }
        let lines: String = text.lines().map(|line| format!("{} {line}\n", style.paint(edge, '│'))).collect();
        format!("{}\n{lines}{}\n", style.paint(edge, '╷'), style.paint(edge, '╵'))
    }

    fn place(&self, diagnostic: &Diagnostic, outlines: &mut Outlines) -> String {
        let mut out = String::new();
        if let Some(roots) = &diagnostic.root {
            let has_more = diagnostic.address.is_some() || diagnostic.span.is_some();
            put!(out, "  in {roots}{}\n", if has_more { "," } else { "" });
        }
        out.extend(diagnostic.module.as_ref().map(super::module_call::line));
        if let Some(address) = &diagnostic.address {
            put!(out, "  with {address}{}\n", if diagnostic.span.is_some() { "," } else { "" });
        }
        if let Some(span) = &diagnostic.span {
            match outlines.block_at(span) {
                Some(block) => put!(out, "  on {span}, in {block}:\n"),
                None => put!(out, "  on {span}:\n"),
            }
            if let Some(snippet) = Snippet::of(span) {
                self.quote(&snippet, &mut out);
            }
        }
        if !diagnostic.involved.is_empty() {
            put!(out, "    {}\n", self.style.paint(Paint::Faint, "├────────────────"));
        }
        for value in &diagnostic.involved {
            let (edge, subject) = (self.style.paint(Paint::Faint, '│'), self.style.paint(Paint::Bold, &value.subject));
            put!(out, "    {edge} {subject} {}\n", value.statement.replace('\n', &format!("\n    {edge} ")));
        }
        out
    }

    fn quote(&self, snippet: &Snippet, out: &mut String) {
        let mut start = 0;
        for (index, whole) in snippet.code.split('\n').enumerate() {
            if index == QUOTED_LINES {
                return out.push_str("      …\n");
            }
            let line = whole.trim_end_matches('\r');
            let within = |byte: usize| byte.saturating_sub(start).min(line.len());
            let marked = within(snippet.highlight.start)..within(snippet.highlight.end);
            put!(out, "{:4}: ", snippet.first_line + index);
            self.quote_line(line, marked, out);
            start += whole.len() + 1;
        }
    }

    fn quote_line(&self, line: &str, marked: Range<usize>, out: &mut String) {
        let slack = if line.len() > QUOTED_LINE_BYTES { QUOTED_LINE_BYTES / 4 } else { QUOTED_LINE_BYTES };
        let from = line.floor_char_boundary(marked.start.saturating_sub(slack));
        let to = line.floor_char_boundary(from + QUOTED_LINE_BYTES);
        let end = marked.end.min(to);
        put!(out, "{}{}", if from > 0 { "…" } else { "" }, &line[from..marked.start]);
        if marked.start < end {
            put!(out, "{}", self.style.paint(Paint::Underline, &line[marked.start..end]));
        }
        put!(out, "{}{}\n", &line[end..to], if to < line.len() { "…" } else { "" });
    }
}

/// Each in the words that a terminal gets, and none folded into another.
pub fn messages(diagnostics: &[Diagnostic]) -> Vec<Message> {
    let (reporter, mut outlines) = (Reporter::new(Style::PLAIN, false), Outlines::default());
    let mut messages = Vec::new();
    for mut diagnostic in diagnostics.iter().cloned() {
        // A view names the root in its own way.
        let root = diagnostic.root.take();
        let prose = format!("{}\n\n{}", diagnostic.detail.trim_end(), diagnostic.hint.as_deref().unwrap_or_default());
        messages.push(Message {
            level: match diagnostic.severity {
                Severity::Error => Level::Error,
                Severity::Warning | Severity::Advice => Level::Warning,
                Severity::Note => Level::Note,
            },
            title: diagnostic.summary.clone(),
            root,
            address: diagnostic.address.clone(),
            place: reporter.place(&diagnostic, &mut outlines),
            prose: prose.trim_matches('\n').into(),
        });
    }
    messages
}

/// What several roots say word for word is said once. Each `root` becomes a phrase that names them.
fn across_roots(diagnostics: &[Diagnostic]) -> Vec<Diagnostic> {
    let (mut merged, mut positions) = (Vec::<(Diagnostic, Vec<&str>)>::new(), HashMap::new());
    for diagnostic in diagnostics {
        let Some(root) = &diagnostic.root else {
            merged.push((diagnostic.clone(), Vec::new()));
            continue;
        };
        let Parts { severity, summary, detail, hint, span, address, involved, module, .. } = &**diagnostic;
        let place = span.as_ref().map(|span| (span.source().name(), span.bytes()));
        let values: Vec<_> = involved.iter().map(|value| (&value.subject, &value.statement)).collect();
        let module = module.as_ref().map(|module| &module.instance);
        let position =
            *positions.entry((severity, summary, detail, hint, place, address, values, module)).or_insert(merged.len());
        match merged.get_mut(position) {
            Some((_, roots)) if roots.contains(&root.as_str()) => {}
            Some((_, roots)) => roots.push(root),
            None => merged.push((diagnostic.clone(), vec![root])),
        }
    }
    let name_roots = |(mut diagnostic, roots): (Diagnostic, Vec<&str>)| {
        diagnostic.root = match roots[..] {
            [] => None,
            [only] => Some(format!("root {only}")),
            _ => Some(format!("roots {}", a_few(&roots, NAMED_ROOTS))),
        };
        diagnostic
    };
    merged.into_iter().map(name_roots).collect()
}

/// Folds together the diagnostics that have a key and share it.
fn group<'a, K: Eq + std::hash::Hash>(
    diagnostics: impl Iterator<Item = &'a Diagnostic>,
    key: impl Fn(&'a Diagnostic) -> Option<K>,
) -> Vec<Group<'a>> {
    let (mut groups, mut places) = (Vec::<Group>::new(), HashMap::new());
    for first in diagnostics {
        let place = key(first).map_or(groups.len(), |key| *places.entry(key).or_insert(groups.len()));
        match groups.get_mut(place) {
            Some(group) => group.more += 1,
            None => groups.push(Group { first, more: 0 }),
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use terrane_diagnostic::Source;

    use super::*;

    const FILE: &str = "locals {}\r\nresource \"a\" \"b\" {\r\n  size = var.größe\r\n}\r\n";

    fn span(name: &str, text: &str, marked: &str) -> Span {
        let start = text.find(marked).unwrap();
        Source::new(name, text).span(start..start + marked.len())
    }

    fn report(diagnostics: &[Diagnostic]) -> Report {
        Reporter::new(Style::PLAIN, false).report(diagnostics)
    }

    #[test]
    fn an_error_shows_its_block_line_values_and_way_out() {
        let error = Diagnostic::error("Bad size").at(&span("main.tf", FILE, "var.größe")).about("a.b[0]");
        let error = error.involving("var.größe", "is 3").detail("Too big.").hint("Use 2.");
        let expected = "\nError: Bad size\n\n  with a.b[0],\n  on main.tf line 3, in resource \"a\" \"b\":\n   3:   size = \
                        var.größe\n    ├────────────────\n    │ var.größe is 3\n\nToo big.\n\nUse 2.\n";
        assert_eq!(report(&[error]), Report { stdout: String::new(), stderr: expected.into() });
    }

    #[test]
    fn in_colour_the_span_is_underlined_inside_a_box() {
        let error = Diagnostic::error("Bad size").at(&span("main.tf", FILE, "größe"));
        let text = Reporter::new(Style { color: true, width: 80 }, false).report(&[error]).stderr;
        assert!(text.starts_with("\x1b[31m╷") && text.contains("var.\x1b[4mgröße\x1b[0m\n"), "{text}");
    }

    #[test]
    fn a_long_json_line_is_cut_and_named_by_its_path() {
        let text = format!(r#"{{"//":"{}","resource":{{"a":{{"b":[{{"x":"here"}}]}}}}}}"#, "é".repeat(5000));
        let printed = report(&[Diagnostic::error("Bad").at(&span("a.tf.json", &text, "here"))]).stderr;
        assert!(printed.contains("in resource.a.b[0]:\n   1: …é") && printed.len() < 500, "{printed}");
    }

    #[test]
    fn located_warnings_of_one_kind_are_shown_once() {
        let warnings =
            ["size", "locals", "var"].map(|at| Diagnostic::warning("Old style").at(&span("main.tf", FILE, at)));
        let full = report(&warnings).stdout;
        assert!(full.ends_with("var.größe\n\n(and 2 more similar warnings elsewhere)\n"), "{full}");
        let compact = Reporter::new(Style::PLAIN, true).report(&warnings).stdout;
        assert!(compact.starts_with("\nWarnings:\n\n- Old style\n  on main.tf line 3 (and 2 more)\n"), "{compact}");
    }

    #[test]
    fn a_note_is_no_warning_and_gives_way_to_advice() {
        let printed = report(&[Diagnostic::note("It rains"), Diagnostic::advice("Mind the gap")]);
        let stderr = "\nWarning: Mind the gap\n\nNote: It rains\n".into();
        assert_eq!(printed, Report { stdout: String::new(), stderr });
    }

    #[test]
    fn advice_stays_under_sixteen_kilobytes_a_run() {
        let advice: Vec<_> = (0..900).map(|n| Diagnostic::advice(format!("Trap {n}")).detail("Mind it.")).collect();
        let mut reporter = Reporter::new(Style::PLAIN, false);
        let printed = reporter.report(&advice).stderr + &reporter.report(&advice).stderr;
        assert!(printed.len() < 16_000 && printed.contains("Trap 0") && printed.contains("of advice left out"));
    }
}
