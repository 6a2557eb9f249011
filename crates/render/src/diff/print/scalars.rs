//! Numbers, bools and strings. A string may be opened up, as lines or as the JSON that it holds.

use terrane_value::{Type, Value, ValueKind, text};

use super::abridged::LONG_TEXT;
use super::{Place, Printer, Texts};
use crate::Paint;
use crate::diff::{Change, Diff, Pair, Shape, align, compare_untyped, document};

fn has_lines(value: Option<&Value>) -> bool {
    value.and_then(Value::as_str).is_some_and(|text| text.contains('\n'))
}

fn lines<'a>(value: Option<&'a Value>, null: &'a str) -> Vec<&'a str> {
    let text = value.and_then(Value::as_str).unwrap_or(null);
    if has_lines(value) { text.trim().split('\n').collect() } else { vec![text] }
}

impl Printer<'_> {
    pub(super) fn scalar(&mut self, diff: &Diff, before: Option<&Value>, after: Option<&Value>, place: Place) {
        let shown = if diff.change == Change::Removed { before } else { after };
        match (before.and_then(document::parse), after.and_then(document::parse)) {
            (None, None) if has_lines(before) || has_lines(after) => self.heredoc(diff, before, after, place),
            (None, None) => {
                if diff.change == Change::Changed {
                    self.literal(before);
                    self.arrow();
                }
                self.literal(shown);
                self.word("", diff, place.spelling_removal(place.spells_removal && shown.is_some()));
            }
            (Some(_), None) | (None, Some(_)) if diff.change == Change::Changed => {
                let side = |change, before, after| Diff {
                    change,
                    forces_replacement: false,
                    shape: Shape::Scalar { before, after },
                };
                let sides = [side(Change::Removed, before, None), side(Change::Added, None, after)];
                self.diff(&Diff { shape: Shape::Retyped(Box::new(sides)), ..*diff }, place);
            }
            (old, new) => {
                let [old, new] = [old, new].map(|side| side.unwrap_or(Value::null(Type::Dynamic)));
                self.encoded(diff, &compare_untyped(Pair::new(&old, &new)), place);
            }
        }
    }

    fn literal(&mut self, value: Option<&Value>) {
        match value.map(Value::kind) {
            Some(ValueKind::String(string)) => match document::spelling(string) {
                Some(number) => self.out.push_str(number),
                None => text::push_quoted(self.out, string),
            },
            Some(ValueKind::Number(number)) => put!(self.out, "{number}"),
            Some(ValueKind::Bool(flag)) => put!(self.out, "{flag}"),
            _ => put!(self.out, "{}", self.style.paint(Paint::Faint, "null")),
        }
    }

    fn heredoc(&mut self, diff: &Diff, before: Option<&Value>, after: Option<&Value>, place: Place) {
        self.out.push_str("<<-EOT");
        self.replacement_note(diff, place);
        let null = self.style.paint(Paint::Faint, "null").to_string();
        let (old, new) = match diff.change {
            Change::Changed => (lines(before, &null), lines(after, &null)),
            _ => (Vec::new(), lines(after.or(before), &null)),
        };
        let abridges = self.texts == Texts::Abridged && old.len().max(new.len()) > LONG_TEXT;
        match diff.change {
            Change::Changed if abridges => self.changed_lines(&old, &new, place),
            Change::Changed => self.all_lines(&old, &new, place),
            _ if abridges && (diff.change == Change::Same || place.becomes_unknown) => {
                self.first_lines(&new, diff.change, place)
            }
            _ => self.text_lines(Change::Same, &new, place),
        }
        self.new_line(place.depth, Change::Same);
        self.out.push_str("EOT");
        self.removal_note(diff, place);
    }

    fn all_lines(&mut self, old: &[&str], new: &[&str], place: Place) {
        for (from, to) in align::sequence(old, new, |_, _| false) {
            match (from.map(|at| old[at]), to.map(|at| new[at])) {
                (Some(old), Some(new)) if old == new => self.text_lines(Change::Same, &[old], place),
                (old, new) => {
                    self.text_lines(Change::Removed, old.as_slice(), place);
                    self.text_lines(Change::Added, new.as_slice(), place);
                }
            }
        }
    }

    pub(super) fn text_lines(&mut self, change: Change, lines: &[&str], place: Place) {
        for line in lines {
            self.new_line(place.depth + 1, change);
            self.out.push_str(line);
        }
    }

    fn encoded(&mut self, diff: &Diff, document: &Diff, place: Place) {
        let only_spacing = diff.change == Change::Changed && document.change == Change::Same;
        let spacing_note = match (only_spacing, diff.forces_replacement) {
            (false, _) => "",
            (true, false) => " # whitespace changes",
            (true, true) => " # whitespace changes force replacement",
        };
        let mut text = String::new();
        let inside = place.inside().spelling_removal(false).showing_unchanged_if(only_spacing);
        Printer { out: &mut text, ..*self }.diff(document, inside);
        let place = if only_spacing { Place { forces_replacement: Some(false), ..place } } else { place };
        if !text.contains('\n') {
            put!(self.out, "jsonencode({text}){spacing_note}");
            return self.replacement_note(diff, place);
        }
        put!(self.out, "jsonencode({spacing_note}");
        self.new_line(
            place.depth + 1,
            if diff.change == Change::Changed && !only_spacing { diff.change } else { Change::Same },
        );
        self.out.push_str(&text);
        self.replacement_note(diff, place);
        self.new_line(place.depth, Change::Same);
        self.out.push(')');
        self.removal_note(diff, place);
    }
}
