//! The source lines that a diagnostic quotes, and the block that holds them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use terrane_diagnostic::{Sink, Source, Span};
use terrane_syntax::{Body, Expression, ExpressionKind};

const CONCEALED: &str = "(sensitive value)";

pub struct Snippet {
    /// Whole lines, without the last one's ending, and without secrets.
    pub code: String,
    pub first_line: usize,
    /// Within `code`.
    pub highlight: Range<usize>,
}

impl Snippet {
    pub fn of(span: &Span) -> Option<Snippet> {
        let (source, start, end) = (span.source(), span.start(), span.end());
        if source.text().is_empty() {
            return None;
        }
        let last_line = if end.column == 1 && end.line > start.line { end.line - 1 } else { end.line };
        let lines = source.line_range(start.line)?.start..source.line_range(last_line)?.end;
        let offset = |byte: usize| byte.clamp(lines.start, lines.end) - lines.start;
        let (code, from) = (&source.text()[lines.clone()], offset(start.byte));
        let to = offset(end.byte).max(code.ceil_char_boundary(from + 1));
        let mut snippet = Snippet { code: code.to_owned(), first_line: start.line, highlight: from..to };
        // From the end, so that the places of the others stay as they are.
        for secret in merged(source.secrets()).into_iter().rev() {
            snippet.conceal(offset(secret.start)..offset(secret.end));
        }
        Some(snippet)
    }

    /// Line breaks stay, so that the lines keep their numbers.
    fn conceal(&mut self, secret: Range<usize>) {
        let Some(text) = self.code.get(secret.clone()).filter(|text| !text.is_empty()) else { return };
        let stand_in = CONCEALED.to_owned() + &"\n".repeat(text.matches('\n').count());
        let moved = |byte: usize, when_inside: usize| match byte {
            _ if byte <= secret.start => byte,
            _ if byte < secret.end => when_inside,
            _ => byte - secret.len() + stand_in.len(),
        };
        self.highlight =
            moved(self.highlight.start, secret.start)..moved(self.highlight.end, secret.start + stand_in.len());
        self.code.replace_range(secret, &stand_in);
    }
}

fn merged(in_order: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for range in in_order {
        match ranges.last_mut() {
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => ranges.push(range),
        }
    }
    ranges
}

/// Finds enclosing blocks, parsing each file once.
#[derive(Default)]
pub struct Outlines(HashMap<*const Source, Outline>);

/// Stretches of a file with their names, in order and not overlapping.
type Outline = Vec<(Range<usize>, String)>;

impl Outlines {
    /// As in `resource "aws_instance" "web"`.
    pub fn block_at(&mut self, span: &Span) -> Option<&str> {
        let outline = self.0.entry(Arc::as_ptr(span.source())).or_insert_with(|| outline(span.source()));
        let byte = span.bytes().start;
        let (range, name) = outline.get(outline.partition_point(|(range, _)| range.end <= byte))?;
        range.contains(&byte).then_some(name)
    }
}

fn outline(source: &Arc<Source>) -> Outline {
    let body = terrane_syntax::parse_file(source, &Sink::ignoring());
    let Some(content) = body.native() else { return json_outline(&body) };
    let entry = |block: &terrane_syntax::Block| {
        let labels: String = block.labels.iter().map(|label| format!(" {:?}", label.value)).collect();
        (block.type_name.span.to(block.body.span()).bytes(), format!("{}{labels}", block.type_name.value))
    };
    content.blocks.iter().map(entry).collect()
}

/// JSON has no block headers, so the names of the objects that lead to a place stand for one.
fn json_outline(body: &Body) -> Outline {
    let mut outline = Outline::new();
    for attribute in body.attributes(&Sink::ignoring()) {
        add_json(&attribute.value, &attribute.name.value, &mut outline);
    }
    outline
}

fn add_json(value: &Expression, path: &str, outline: &mut Outline) {
    let children: Vec<(String, &Expression)> = match value.kind() {
        ExpressionKind::JsonObject(items) => items
            .iter()
            .map(|item| (format!("{path}.{}", item.key.span().text().trim_matches('"')), &item.value))
            .collect(),
        ExpressionKind::Tuple(items) => {
            items.iter().enumerate().map(|(i, item)| (format!("{path}[{i}]"), item)).collect()
        }
        _ => return,
    };
    let mut from = value.span().bytes().start;
    for (name, child) in children {
        if matches!(child.kind(), ExpressionKind::JsonObject(_) | ExpressionKind::Tuple(_)) {
            outline.push((from..child.span().bytes().start, path.into()));
            add_json(child, &name, outline);
            from = child.span().bytes().end;
        }
    }
    outline.push((from..value.span().bytes().end, path.into()));
}
