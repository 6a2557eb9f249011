//! Raw equality, for the engine, and the language's `==`.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Data, Value, ValueKind};
use crate::{Marks, Refinements, Type};

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        let same_if_empty = || self.element_count() != Some(0) || self.ty() == other.ty();
        self.marks == other.marks
            && match (&self.data, &other.data) {
                (Data::Null(left), Data::Null(right)) => left == right,
                (Data::Unknown(left), Data::Unknown(right)) => left == right,
                (Data::Bool(left), Data::Bool(right)) => left == right,
                (Data::Number(left), Data::Number(right)) => left == right,
                (Data::String(left), Data::String(right)) => left == right,
                (Data::List(left), Data::List(right)) | (Data::Tuple(left), Data::Tuple(right)) => {
                    Arc::ptr_eq(left, right) || (left.contents == right.contents && same_if_empty())
                }
                (Data::Set(left), Data::Set(right)) => {
                    Arc::ptr_eq(left, right) || (same_members(&left.contents, &right.contents) && same_if_empty())
                }
                (Data::Map(left), Data::Map(right)) | (Data::Object(left), Data::Object(right)) => {
                    Arc::ptr_eq(left, right) || (left.contents == right.contents && same_if_empty())
                }
                _ => false,
            }
    }
}

/// Elements with one hash text keep the order they were given in, so equal sets may differ in the order of those.
fn same_members(left: &[Value], right: &[Value]) -> bool {
    left.len() == right.len()
        && left.iter().zip(right).all(|(ours, theirs)| {
            ours == theirs
                || (ours.depth() > 0
                    && ours.hash_text() == theirs.hash_text()
                    && right.contains(ours)
                    && left.contains(theirs))
        })
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.kind() {
            ValueKind::Null | ValueKind::Unknown => self.is_null().hash(state),
            ValueKind::Bool(value) => value.hash(state),
            ValueKind::Number(number) if number.is_integer() => number.as_i64().hash(state),
            ValueKind::Number(number) => number.to_string().hash(state),
            ValueKind::String(text) => text.hash(state),
            ValueKind::List(items) | ValueKind::Tuple(items) => items.hash(state),
            ValueKind::Set(_) => self.hash_text().hash(state),
            ValueKind::Map(entries) | ValueKind::Object(entries) => entries.hash(state),
        }
    }
}

impl Value {
    /// The language's `==`: a bool, unknown if the answer depends on unknowns, with the marks of both sides.
    pub fn equals(&self, other: &Self) -> Self {
        // Whether something is null says nothing about what is inside it.
        let marks = if self.is_null() == other.is_null() {
            self.deep_marks() | other.deep_marks()
        } else {
            self.marks | other.marks
        };
        self.known_equality(other)
            .map_or_else(|| Self::refined_unknown(Type::Bool, Refinements::not_null()), Self::bool)
            .with_marks(marks)
    }

    /// The language's `==` without marks; `None` if the answer depends on unknowns.
    pub fn known_equality(&self, other: &Self) -> Option<bool> {
        match (self.kind(), other.kind()) {
            (ValueKind::Unknown, ValueKind::Unknown) => None,
            (ValueKind::Unknown, _) => (!self.could_become(other)).then_some(false),
            (_, ValueKind::Unknown) => other.known_equality(self),
            (ValueKind::Null, _) | (_, ValueKind::Null) => Some(self.is_null() && other.is_null()),
            _ if !self.has_unknown() && !other.has_unknown() => {
                Some(self.without_marks_deep(Marks::ALL) == other.without_marks_deep(Marks::ALL))
            }
            _ if !self.has_wholly_known_type() || !other.has_wholly_known_type() => {
                let may_match = self.ty().conforms_to(other.ty()) || other.ty().conforms_to(self.ty());
                if may_match { None } else { Some(false) }
            }
            _ if self.ty() != other.ty() => Some(false),
            (ValueKind::Set(left), ValueKind::Set(right)) => {
                if left.iter().chain(right).any(Self::is_unknown) {
                    None
                } else {
                    Some(false)
                }
            }
            _ if self.element_count() != other.element_count() => Some(false),
            (ValueKind::Map(left), ValueKind::Map(right)) => first_difference(
                left.iter().map(|(key, value)| right.get(key).map_or(Some(false), |other| value.known_equality(other))),
            ),
            _ => first_difference(self.children().zip(other.children()).map(|(a, b)| a.known_equality(b))),
        }
    }

    fn could_become(&self, known: &Self) -> bool {
        self.refinements().admits(known) && (known.is_null() || known.ty().conforms_to(self.ty()))
    }
}

/// The first answer that is not "equal" settles the matter, even an unknown one.
fn first_difference(mut answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    answers.find(|answer| *answer != Some(true)).unwrap_or(Some(true))
}
