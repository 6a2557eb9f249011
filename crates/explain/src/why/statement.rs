//! Says in one line what a value is, or how it changes.

use std::collections::HashSet;

use terrane_syntax::is_identifier;
use terrane_value::text::shortened;
use terrane_value::{Value, ValueKind, text};

use crate::essence::{essence, is_zero};
use crate::wording::{MOST_CHARACTERS, brief};

/// How much of a value may be shown, least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Showing {
    Nothing,
    /// A part of it may be a secret, so a collection is only counted.
    NoParts,
    All,
}

/// An element that has come or gone may take this much, since it is the news.
const MOST_OF_AN_ELEMENT: usize = 160;
const MOST_ELEMENTS: usize = 3;
/// How much of two long texts is shown before the first difference.
const LEAD_IN: usize = 20;

pub fn state_value(value: &Value, showing: Showing) -> String {
    if value.is_unknown() {
        "is known after apply".into()
    } else if showing == Showing::Nothing {
        "is hidden".into()
    } else if value.has_unknown() {
        "is partly known after apply".into()
    } else {
        format!("is {}", shown(value, showing))
    }
}

pub fn state_change(earlier: &Value, planned: &Value, showing: Showing) -> String {
    let (from, to) = match (showing, earlier.as_str(), planned.as_str()) {
        (Showing::Nothing, ..) if planned.is_unknown() => ("(sensitive value)".into(), brief(planned)),
        (Showing::Nothing, ..) => return "changes its hidden value".into(),
        (_, Some(earlier), Some(planned)) => where_they_differ(earlier, planned),
        _ => (shown(earlier, showing), shown(planned, showing)),
    };
    let are_small = is_shown_whole(earlier) && is_shown_whole(planned);
    if showing == Showing::All
        && !are_small
        && let Some(statement) = state_elements(earlier, planned)
    {
        return statement;
    }
    if from == to { "changes".into() } else { format!("changes from {from} to {to}") }
}

pub fn is_shown_whole(value: &Value) -> bool {
    value.element_count().is_none() || written_out(value, MOST_CHARACTERS).is_some()
}

pub fn shown(value: &Value, showing: Showing) -> String {
    let small =
        value.element_count().filter(|_| showing == Showing::All).and_then(|_| written_out(value, MOST_CHARACTERS));
    small.unwrap_or_else(|| brief(value))
}

/// The value as it would be written, if that fits. Attributes that are not set are left out.
fn written_out(value: &Value, room: usize) -> Option<String> {
    let mut out = String::new();
    write_value(&mut out, value, room);
    (out.chars().count() <= room).then_some(out)
}

/// It stops soon after `room` is used up.
fn write_value(out: &mut String, value: &Value, room: usize) {
    let (brackets, parts) = match value.kind() {
        ValueKind::String(string) => return out.push_str(&text::quote(&shortened(string, room + 1))),
        ValueKind::List(_) | ValueKind::Set(_) | ValueKind::Tuple(_) => (['[', ']'], parts_of(value)),
        ValueKind::Map(_) | ValueKind::Object(_) => (['{', '}'], parts_of(value)),
        _ => return out.push_str(&brief(value)),
    };
    out.push(brackets[0]);
    for (position, part) in parts.into_iter().enumerate() {
        if out.chars().count() > room {
            return;
        }
        if position > 0 {
            out.push_str(", ");
        }
        write_part(out, part, room);
    }
    out.push(brackets[1]);
}

/// An element, with its key if it has one.
type Part<'v> = (Option<&'v str>, &'v Value);

fn parts_of(value: &Value) -> Vec<Part<'_>> {
    let Some(entries) = value.entries() else { return value.children().map(|element| (None, element)).collect() };
    // An object of a provider has many attributes, of which few say anything.
    let is_unset = |part: &Value| part.is_null() || (entries.len() > 4 && is_zero(part));
    let is_object = matches!(value.kind(), ValueKind::Object(_));
    let set = entries.iter().filter(|(_, part)| !(is_object && is_unset(part)));
    let mut parts: Vec<Part> = set.map(|(key, part)| (Some(&**key), part)).collect();
    // A long value is cut at its end, where the least should be lost.
    parts.sort_by_key(|(_, part)| part.is_unknown());
    parts
}

fn write_part(out: &mut String, (key, value): Part, room: usize) {
    if let Some(key) = key {
        out.push_str(&if is_identifier(key) { key.to_owned() } else { text::quote(key) });
        out.push_str(" = ");
    }
    write_value(out, value, room);
}

/// Names the elements that only one of two collections has. Null counts as an empty one.
fn state_elements(earlier: &Value, planned: &Value) -> Option<String> {
    let is_collection = |value: &Value| value.element_count().is_some() || value.is_null();
    if !is_collection(earlier) || !is_collection(planned) {
        return None;
    }
    let (before, after) = (parts_of(earlier), parts_of(planned));
    Some(match (only_in(&after, &before), only_in(&before, &after)) {
        (Some(gained), Some(lost)) => format!("gains {gained}, and loses {lost}"),
        (Some(gained), None) => format!("gains {gained}"),
        (None, Some(lost)) => format!("loses {lost}"),
        (None, None) if before.len() == after.len() && planned.elements().is_some() => "changes its order".into(),
        (None, None) => return None,
    })
}

fn only_in(ours: &[Part], theirs: &[Part]) -> Option<String> {
    // A provider stores as empty what it plans as null.
    let in_full = |(key, value): &Part| (key.map(str::to_owned), essence(value, None));
    let theirs: HashSet<_> = theirs.iter().map(in_full).collect();
    let only: Vec<_> = ours.iter().filter(|part| part.1.has_unknown() || !theirs.contains(&in_full(part))).collect();
    let mut named = Vec::new();
    for part in only.iter().take(MOST_ELEMENTS) {
        let mut out = String::new();
        write_part(&mut out, **part, MOST_OF_AN_ELEMENT);
        named.push(shortened(&out, MOST_OF_AN_ELEMENT));
    }
    match only.len() - named.len() {
        0 if named.is_empty() => None,
        0 => Some(named.join(", ")),
        more => Some(format!("{} and {more} more", named.join(", "))),
    }
}

/// Both texts, from shortly before their first difference if their beginnings would not show it.
fn where_they_differ(earlier: &str, planned: &str) -> (String, String) {
    let common = earlier.chars().zip(planned.chars()).take_while(|(a, b)| a == b).count();
    let skipped = if common + LEAD_IN > MOST_CHARACTERS { common - LEAD_IN } else { 0 };
    let fits = |text: &str| text.chars().count() <= MOST_CHARACTERS;
    let cut = |text: &str| match text.char_indices().nth(skipped) {
        Some((start, _)) if start > 0 && !(fits(earlier) && fits(planned)) => format!("…{}", &text[start..]),
        _ => text.to_owned(),
    };
    (brief(&Value::string(cut(earlier))), brief(&Value::string(cut(planned))))
}
