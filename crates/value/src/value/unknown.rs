//! Unknown values, and what can be said about a value that is not wholly known.

use std::sync::Arc;

use super::{Data, Entries, Value, ValueKind};
use crate::limits::MAX_ELEMENTS;
use crate::{Bound, Refinements, Type};

impl Value {
    pub fn unknown(ty: Type) -> Self {
        Self::of(Data::Unknown(Arc::new((ty, Refinements::NONE))))
    }

    /// An unknown of which something is certain. If that leaves one possibility, the result is that known value;
    /// a list of certain length is a known list of unknowns. An unknown of `Dynamic` type cannot be refined.
    pub fn refined_unknown(ty: Type, given: Refinements) -> Self {
        let mut kept = Refinements { not_null: given.not_null && !ty.is_dynamic(), ..Refinements::NONE };
        match ty {
            Type::String => kept.prefix = given.prefix.filter(|prefix| !prefix.is_empty()),
            Type::Number => {
                kept.lower = given.lower.filter(|bound| !(bound.number.is_infinite() && bound.number.is_negative()));
                kept.upper = given.upper.filter(|bound| !bound.number.is_infinite() || bound.number.is_negative());
            }
            Type::List(_) | Type::Set(_) | Type::Map(_) => {
                (kept.min_length, kept.max_length) = (given.min_length, given.max_length);
            }
            _ => {}
        }
        only_possibility(&ty, &kept).unwrap_or_else(|| Self::of(Data::Unknown(Arc::new((ty, kept)))))
    }

    /// What is certain about this unknown; nothing for a known value.
    pub fn refinements(&self) -> &Refinements {
        static NONE: Refinements = Refinements::NONE;
        match &self.data {
            Data::Unknown(unknown) => &unknown.1,
            _ => &NONE,
        }
    }

    /// Notes that an unknown will not be null. Other values are returned as they are.
    #[must_use]
    pub fn refine_not_null(self) -> Self {
        if !self.is_unknown() || self.refinements().not_null {
            return self;
        }
        let refinements = Refinements { not_null: true, ..self.refinements().clone() };
        Self::refined_unknown(self.ty().clone(), refinements).with_marks(self.marks)
    }

    /// Whether the value is known and not null, or is an unknown that will not be null.
    pub fn is_certainly_not_null(&self) -> bool {
        if self.is_unknown() { self.refinements().not_null } else { !self.is_null() }
    }

    /// Bounds on the length of this container, for refining what is made from it. Terraform carries over none from a
    /// set whose unknown elements may merge.
    pub fn length_bounds(&self) -> (usize, Option<usize>) {
        match self.possible_lengths() {
            (shortest, longest) if !self.is_unknown() && longest != Some(shortest) => (0, None),
            bounds => bounds,
        }
    }

    /// The least and the greatest length that this container may turn out to have.
    pub(crate) fn possible_lengths(&self) -> (usize, Option<usize>) {
        match (self.kind(), self.element_count()) {
            (ValueKind::Set(_), Some(count)) if self.has_unknown() => (1, Some(count)),
            (_, Some(count)) => (count, Some(count)),
            _ => match self.ty() {
                Type::Tuple(elements) => (elements.len(), Some(elements.len())),
                Type::Object(attributes) => (attributes.len(), Some(attributes.len())),
                _ => (self.refinements().min_length, self.refinements().max_length),
            },
        }
    }

    /// The length of a container as a number, which may be a refined unknown. It has the container's marks.
    pub fn length(&self) -> Self {
        let (shortest, longest) = self.possible_lengths();
        if longest == Some(shortest) {
            return Self::from(shortest).with_marks(self.marks);
        }
        let lower = Some(Bound::inclusive(shortest));
        let upper = Some(longest.map_or(Bound::inclusive(i64::MAX), Bound::inclusive));
        Self::refined_unknown(Type::Number, Refinements { lower, upper, ..Refinements::not_null() })
            .with_marks(self.marks)
    }

    /// Whether no part of the value is an unknown whose type is still open.
    pub fn has_wholly_known_type(&self) -> bool {
        if self.is_unknown() {
            return !self.ty().has_dynamic();
        }
        !self.has_unknown() || self.children().all(Self::has_wholly_known_type)
    }
}

fn only_possibility(ty: &Type, refinements: &Refinements) -> Option<Value> {
    if !refinements.not_null {
        return None;
    }
    if let (Some(lower), Some(upper)) = (&refinements.lower, &refinements.upper) {
        return (lower.inclusive && lower == upper).then(|| lower.number.clone().into());
    }
    let length =
        refinements.max_length.filter(|length| *length == refinements.min_length && *length <= MAX_ELEMENTS)?;
    let element = ty.element_type()?.clone();
    let items = std::iter::repeat_n(Value::unknown(element.clone()), length);
    match ty {
        Type::List(_) => Some(Value::list(element, items)),
        Type::Set(_) if length <= 1 => Some(Value::set(element, items)),
        Type::Map(_) if length == 0 => Some(Value::map(element, Entries::default())),
        _ => None,
    }
}
