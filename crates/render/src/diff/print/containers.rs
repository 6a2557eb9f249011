//! Lists, sets, maps, objects and blocks.

use std::borrow::Cow;

use terrane_value::text::quote;

use super::{Place, Printer};
use crate::diff::{Change, Diff, Group, Origin, Shape};
use crate::text::attribute_name;

/// Attributes that tell a reader which object this is, and so are shown even when they do not change.
const IDENTIFYING: [&str; 3] = ["id", "name", "tags"];

impl Printer<'_> {
    fn open(&mut self, bracket: char, diff: &Diff, place: Place) {
        self.out.push(bracket);
        self.replacement_note(diff, place);
    }

    fn close(&mut self, bracket: char, diff: &Diff, place: Place) {
        self.new_line(place.depth, Change::Same);
        self.out.push(bracket);
        self.removal_note(diff, place);
    }

    fn element(&mut self, element: &Diff, place: Place) {
        self.item_line(element, place);
        self.diff(element, place);
        self.out.push(',');
    }

    fn changed_elements(&mut self, elements: &[Diff], place: Place) {
        let is_shown = |element: &&Diff| place.shows_unchanged || element.change != Change::Same;
        for element in elements.iter().filter(is_shown) {
            self.element(element, place);
        }
        self.hidden(elements.len() - elements.iter().filter(is_shown).count(), "element", place.depth);
    }

    /// Each change keeps its neighbours.
    fn elements_in_context(&mut self, elements: &[Diff], place: Place) {
        let mut hidden = 0;
        for (at, element) in elements.iter().enumerate() {
            let around = &elements[at.saturating_sub(1)..elements.len().min(at + 2)];
            if place.shows_unchanged || around.iter().any(|near| near.change != Change::Same) {
                self.hidden(std::mem::take(&mut hidden), "element", place.depth);
                self.element(element, place.showing_unchanged_if(element.change == Change::Same));
            } else {
                hidden += 1;
            }
        }
        self.hidden(hidden, "element", place.depth);
    }

    pub(super) fn list(&mut self, diff: &Diff, elements: &[Diff], origin: Origin, place: Place) {
        if elements.is_empty() {
            return self.word("[]", diff, place);
        }
        self.open('[', diff, place);
        match origin {
            Origin::Value => self.elements_in_context(elements, place.inside().spelling_removal(false)),
            Origin::NestedType => self.changed_elements(elements, place.inside().spelling_removal(false)),
        }
        self.close(']', diff, place);
    }

    pub(super) fn set(&mut self, diff: &Diff, elements: &[Diff], origin: Origin, place: Place) {
        let (outside, inside) = share_replacement(diff, origin, place);
        if elements.is_empty() {
            return self.word("[]", diff, outside);
        }
        self.open('[', diff, outside);
        self.changed_elements(elements, inside.spelling_removal(false));
        self.close(']', diff, place);
    }

    pub(super) fn map(&mut self, diff: &Diff, entries: &[(&str, Diff)], origin: Origin, place: Place) {
        let (outside, inside) = share_replacement(diff, origin, place);
        if entries.is_empty() {
            return self.word("{}", diff, outside);
        }
        let inside = inside.spelling_removal(origin == Origin::Value && diff.change != Change::Removed);
        let keys: Vec<String> = entries.iter().map(|(key, _)| quote(key)).collect();
        let width = if origin == Origin::Value { keys.iter().map(String::len).max().unwrap_or(0) } else { 0 };
        self.open('{', diff, outside);
        let mut hidden = 0;
        for (key, (_, entry)) in keys.iter().zip(entries) {
            if entry.change == Change::Same && !place.shows_unchanged {
                hidden += 1;
            } else {
                self.assignment(key, width, entry, inside);
                self.out.extend(matches!(entry.shape, Shape::Object(..)).then_some(','));
            }
        }
        self.hidden(hidden, "element", inside.depth);
        self.close('}', diff, place);
    }

    pub(super) fn object(&mut self, diff: &Diff, attributes: &[(&str, Diff)], origin: Origin, place: Place) {
        if attributes.is_empty() {
            return self.word("{}", diff, place);
        }
        self.open('{', diff, place);
        self.attributes(attributes, place.inside().spelling_removal(origin == Origin::NestedType));
        self.close('}', diff, place);
    }

    fn attributes(&mut self, attributes: &[(&str, Diff)], place: Place) {
        let names: Vec<Cow<str>> = attributes.iter().map(|(name, _)| attribute_name(name)).collect();
        let width = names.iter().map(|name| name.len()).max().unwrap_or(0);
        let mut hidden = 0;
        for (name, (_, attribute)) in names.iter().zip(attributes) {
            let place = place.showing_unchanged_if(IDENTIFYING.contains(&&**name));
            if attribute.change == Change::Same && !place.shows_unchanged {
                hidden += 1;
            } else {
                self.assignment(name, width, attribute, place);
            }
        }
        self.hidden(hidden, "attribute", place.depth);
    }

    /// Terraform measures names in bytes, but pads them in characters.
    fn assignment(&mut self, name: &str, width: usize, value: &Diff, place: Place) {
        self.item_line(value, place);
        self.out.push_str(name);
        self.out.extend(std::iter::repeat_n(' ', width.saturating_sub(name.chars().count())));
        self.out.push_str(" = ");
        self.diff(value, place);
    }

    pub(super) fn block(&mut self, diff: &Diff, attributes: &[(&str, Diff)], groups: &[Group], place: Place) {
        if attributes.is_empty() && groups.is_empty() {
            return self.word("{}", diff, place.spelling_removal(false));
        }
        self.open('{', diff, place);
        self.attributes(attributes, place.inside());
        let mut hidden = 0;
        for group in groups {
            hidden += self.group(group, !attributes.is_empty(), place.inside());
        }
        self.out.extend((hidden > 0).then_some('\n'));
        self.hidden(hidden, "block", place.depth + 1);
        self.close('}', diff, place.spelling_removal(false));
    }

    /// Returns how many blocks it left out.
    fn group(&mut self, group: &Group, is_set_apart: bool, place: Place) -> usize {
        let is_shown = |change| place.shows_unchanged || change != Change::Same;
        let mut shown = group.blocks.iter().filter(|(_, block)| is_shown(block.change)).peekable();
        if is_set_apart && shown.peek().is_some() {
            self.out.push('\n');
        }
        let mut hidden = group.blocks.len();
        for (label, block) in shown {
            hidden -= 1;
            self.item_line(block, place);
            put!(self.out, "{} ", group.type_name);
            if let Some(label) = label {
                put!(self.out, "{} ", quote(label));
            }
            self.diff(block, place);
        }
        hidden
    }
}

/// A set or map of nested type has "forces replacement" beside its elements, not its bracket.
fn share_replacement(diff: &Diff, origin: Origin, place: Place) -> (Place, Place) {
    if origin == Origin::Value || !diff.forces_replacement {
        return (place, place.inside());
    }
    (Place { forces_replacement: Some(false), ..place }, Place { forces_replacement: Some(true), ..place.inside() })
}
