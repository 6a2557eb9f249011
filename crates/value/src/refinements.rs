//! What can be known about a value before the value is.

use std::cmp::Ordering;
use std::sync::Arc;

use unicode_normalization::char::canonical_combining_class;
use unicode_segmentation::UnicodeSegmentation;

use crate::{Number, Value, ValueKind};

/// What is already certain about an unknown value. Fields that do not suit its type are dropped.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Refinements {
    pub not_null: bool,
    /// How a string begins. Make it with [`Refinements::safe_prefix`].
    pub prefix: Option<Arc<str>>,
    pub lower: Option<Bound>,
    pub upper: Option<Bound>,
    /// Bounds on the length of a list, set or map, both inclusive.
    pub min_length: usize,
    pub max_length: Option<usize>,
}

/// One end of the range of an unknown number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bound {
    pub number: Number,
    pub inclusive: bool,
}

impl Bound {
    pub fn inclusive(number: impl Into<Number>) -> Self {
        Self { number: number.into(), inclusive: true }
    }

    fn admits(&self, number: &Number, inner_side: Ordering) -> bool {
        number.compare(&self.number) == inner_side || (self.inclusive && *number == self.number)
    }
}

impl Refinements {
    pub const NONE: Self =
        Self { not_null: false, prefix: None, lower: None, upper: None, min_length: 0, max_length: None };

    /// "Not null", and nothing else.
    pub const fn not_null() -> Self {
        Self { not_null: true, prefix: None, lower: None, upper: None, min_length: 0, max_length: None }
    }

    /// The part of `text` that still begins the string whatever follows, since its end might combine with that.
    pub fn safe_prefix(text: &str) -> Option<Arc<str>> {
        const NEVER_COMBINE: &str = "-_:;/\\,.(){}[]|?!~ \t@#$%^&*+\"'";
        let text = crate::text::normalize(text.into());
        // Terraform's segmenter gives up at a line feed, and so knows nothing beyond the first.
        if let Some((end, _)) = text.grapheme_indices(true).find(|(_, cluster)| *cluster == "\n") {
            return (end > 0).then(|| text[..end].into());
        }
        let last = text.graphemes(true).next_back()?;
        let mut end = text.len();
        if !(last.len() == 1 && NEVER_COMBINE.contains(last)) {
            end -= last.len();
        }
        if last.starts_with(|first| canonical_combining_class(first) != 0) {
            end = text[..end].grapheme_indices(true).next_back().map_or(0, |(start, _)| start);
        }
        (end > 0).then(|| text[..end].into())
    }

    /// Whether an unknown with these refinements could turn out to be `value`, leaving types aside.
    pub fn admits(&self, value: &Value) -> bool {
        match value.kind() {
            ValueKind::Null => !self.not_null,
            ValueKind::Unknown | ValueKind::Bool(_) | ValueKind::Tuple(_) | ValueKind::Object(_) => true,
            ValueKind::String(text) => self.prefix.as_deref().is_none_or(|prefix| text.starts_with(prefix)),
            ValueKind::Number(number) if number.is_infinite() => *self == Self::NONE,
            ValueKind::Number(number) => {
                self.lower.as_ref().is_none_or(|bound| bound.admits(number, Ordering::Greater))
                    && self.upper.as_ref().is_none_or(|bound| bound.admits(number, Ordering::Less))
            }
            ValueKind::List(_) | ValueKind::Set(_) | ValueKind::Map(_) => {
                let (shortest, longest) = value.possible_lengths();
                longest.is_none_or(|longest| longest >= self.min_length)
                    && self.max_length.is_none_or(|limit| shortest <= limit)
            }
        }
    }
}
