//! Long texts, cut down to the lines that change.

use std::collections::VecDeque;

use similar::{Algorithm, DiffTag, capture_diff_slices, group_diff_ops};
use terrane_diagnostic::counted;
use terrane_value::Value;

use super::{Place, Printer};
use crate::Paint;
use crate::diff::{Change, Diff, Shape};

/// A text of up to this many lines is shown whole.
pub const LONG_TEXT: usize = 10;
const CONTEXT: usize = 2;

impl Printer<'_> {
    /// Terraform reads texts of one length side by side, where a line that moves would change all between.
    pub(super) fn changed_lines(&mut self, old: &[&str], new: &[&str], place: Place) {
        let mut shown = 0;
        for step in group_diff_ops(capture_diff_slices(Algorithm::Myers, old, new), CONTEXT).into_iter().flatten() {
            let (tag, from, to) = step.as_tag_tuple();
            if tag != DiffTag::Insert {
                self.hidden(from.start.saturating_sub(shown), "line", place.depth + 1);
                shown = from.end;
            }
            if tag == DiffTag::Equal {
                self.text_lines(Change::Same, &old[from], place);
            } else {
                self.text_lines(Change::Removed, &old[from], place);
                self.text_lines(Change::Added, &new[to], place);
            }
        }
        self.hidden(old.len() - shown, "line", place.depth + 1);
    }

    /// For a text in which no line is known to change.
    pub(super) fn first_lines(&mut self, lines: &[&str], change: Change, place: Place) {
        self.text_lines(Change::Same, &lines[..CONTEXT], place);
        self.new_line(place.depth + 1, Change::Same);
        let noun = if change == Change::Same { "unchanged line" } else { "more line" };
        let hidden = counted(lines.len() - CONTEXT, noun);
        put!(self.out, "{}", self.style.paint(Paint::Faint, format_args!("# ({hidden} hidden)")));
    }
}

/// In a set, or a list whose length changes, an edited text is one that goes and another that comes. This joins them.
pub fn pair_texts(diff: &mut Diff) {
    match &mut diff.shape {
        Shape::List(elements, _) | Shape::Set(elements, _) => {
            elements.iter_mut().for_each(pair_texts);
            pair_among(elements);
        }
        Shape::Map(entries, _) | Shape::Object(entries, _) => entries.iter_mut().for_each(|(_, it)| pair_texts(it)),
        Shape::Block { attributes, groups } => {
            attributes.iter_mut().for_each(|(_, it)| pair_texts(it));
            groups.iter_mut().flat_map(|group| &mut group.blocks).for_each(|(_, it)| pair_texts(it));
        }
        _ => {}
    }
}

/// Only within a run of changed elements, so that no text seems to keep its place when it does not.
fn pair_among(elements: &mut Vec<Diff>) {
    let mut joined: Vec<Diff> = Vec::new();
    let mut removed = VecDeque::new();
    for element in elements.drain(..) {
        match (element.change, long_text(&element)) {
            (Change::Same, _) => removed.clear(),
            (Change::Removed, Some(text)) => removed.push_back((joined.len(), text)),
            (Change::Added, after @ Some(_)) => {
                if let Some((at, before)) = removed.pop_front() {
                    let shape = Shape::Scalar { before: Some(before), after };
                    let forces_replacement = joined[at].forces_replacement || element.forces_replacement;
                    joined[at] = Diff { change: Change::Changed, forces_replacement, shape };
                    continue;
                }
            }
            _ => {}
        }
        joined.push(element);
    }
    *elements = joined;
}

fn long_text<'a>(diff: &Diff<'a>) -> Option<&'a Value> {
    let Shape::Scalar { before, after } = diff.shape else { return None };
    before.or(after).filter(|value| value.as_str().is_some_and(|text| text.trim().lines().count() > LONG_TEXT))
}
