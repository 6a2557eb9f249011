//! The order of a set's elements, which plans, state and `for` expressions all show.

use std::cmp::Ordering;

use super::{Value, ValueKind};
use crate::Number;
use crate::text::push_quoted;

/// Sorts the items and merges those that are certainly equal.
pub(super) fn arrange(mut items: Vec<Value>) -> Vec<Value> {
    if items.len() < 2 {
        return items;
    }
    if items.iter().all(|item| item.depth() == 0) {
        items.sort_by(compare_primitives);
        items.dedup_by(|next, kept| !next.is_unknown() && next == kept && has_minus_sign(next) == has_minus_sign(kept));
        return items;
    }
    let mut keyed: Vec<_> = items.into_iter().map(|item| ((rank(&item), item.hash_text()), item)).collect();
    keyed.sort_by(|(left, _), (right, _)| left.cmp(right));
    let mut arranged = Vec::with_capacity(keyed.len());
    // Numbers hash to ten digits, so items with one hash may still differ.
    for alike in keyed.chunk_by(|(left, _), (right, _)| left == right) {
        let start = arranged.len();
        for (_, item) in alike {
            if item.has_unknown() || !arranged[start..].contains(item) {
                arranged.push(item.clone());
            }
        }
    }
    arranged
}

/// Zero and negative zero are equal, but hash differently, so a set holds both.
fn has_minus_sign(value: &Value) -> bool {
    value.as_number().is_some_and(Number::has_minus_sign)
}

fn rank(value: &Value) -> u8 {
    match value.kind() {
        ValueKind::Null => 2,
        ValueKind::Unknown => 1,
        _ => 0,
    }
}

fn compare_primitives(left: &Value, right: &Value) -> Ordering {
    match (left.kind(), right.kind()) {
        (ValueKind::String(left), ValueKind::String(right)) => left.cmp(right),
        (ValueKind::Number(left), ValueKind::Number(right)) => {
            left.compare(right).then(right.has_minus_sign().cmp(&left.has_minus_sign()))
        }
        (ValueKind::Bool(left), ValueKind::Bool(right)) => left.cmp(&right),
        // The second key only keeps the order total if a caller mixes types.
        _ => (rank(left), left.ty().to_string()).cmp(&(rank(right), right.ty().to_string())),
    }
}

impl Value {
    /// The text that orders structures in a set, and whose CRC-32 is Terraform's hash of a value. Marks play no part.
    pub fn hash_text(&self) -> String {
        let mut text = String::new();
        self.push_hash_text(&mut text);
        text
    }

    fn push_hash_text(&self, out: &mut String) {
        match self.kind() {
            ValueKind::Null => out.push('~'),
            ValueKind::Unknown => out.push('?'),
            ValueKind::Bool(value) => out.push(if value { 'T' } else { 'F' }),
            ValueKind::Number(number) if number.is_infinite() => out.push_str(&number.to_string()),
            ValueKind::Number(number) => {
                out.extend(number.has_minus_sign().then_some('-'));
                out.push_str(&number.exact_digits().general(Some(10)));
            }
            ValueKind::String(text) => push_quoted(out, text),
            ValueKind::List(_) | ValueKind::Set(_) => self.push_children(out, '[', ']'),
            ValueKind::Tuple(_) | ValueKind::Object(_) => self.push_children(out, '<', '>'),
            ValueKind::Map(entries) => {
                out.push('{');
                for (key, value) in entries {
                    push_quoted(out, key);
                    out.push(':');
                    value.push_hash_text(out);
                    out.push(';');
                }
                out.push('}');
            }
        }
    }

    fn push_children(&self, out: &mut String, open: char, close: char) {
        out.push(open);
        for child in self.children() {
            child.push_hash_text(out);
            out.push(';');
        }
        out.push(close);
    }
}
