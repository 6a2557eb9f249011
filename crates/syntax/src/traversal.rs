//! Chains of names and constant keys, which are how blocks refer to each other.

use std::fmt;
use std::sync::Arc;

use terrane_diagnostic::{Span, Spanned};
use terrane_value::{PathStep, Value};

use crate::{Expression, ExpressionKind};

/// A name followed by attribute names and constant keys, such as `aws_instance.web[0].id`.
#[derive(Clone, Debug)]
pub struct Traversal {
    pub root: Spanned<Arc<str>>,
    pub steps: Arc<[Step]>,
}

#[derive(Clone, Debug)]
pub enum Step {
    /// `.name`
    Attribute(Arc<str>, Span),
    /// `[0]`, `["key"]` or `.0`
    Index(Value, Span),
}

impl Traversal {
    pub fn span(&self) -> Span {
        self.span_of(self.steps.len())
    }

    pub fn to_expression(&self) -> Expression {
        Expression::new(ExpressionKind::Traversal(self.clone()), self.span())
    }

    /// The span of the root and the first `steps` steps.
    pub fn span_of(&self, steps: usize) -> Span {
        self.root.span.to(self.steps[..steps].last().map_or(&self.root.span, Step::span))
    }
}

impl Step {
    pub fn span(&self) -> &Span {
        match self {
            Step::Attribute(_, span) | Step::Index(_, span) => span,
        }
    }

    pub fn attribute(&self) -> Option<&Arc<str>> {
        match self {
            Step::Attribute(name, _) => Some(name),
            Step::Index(..) => None,
        }
    }

    pub fn key(&self) -> Option<&Value> {
        match self {
            Step::Attribute(..) => None,
            Step::Index(key, _) => Some(key),
        }
    }
}

impl From<&Step> for PathStep {
    fn from(step: &Step) -> PathStep {
        match step {
            Step::Attribute(name, _) => PathStep::Attribute(name.clone()),
            Step::Index(key, _) => PathStep::Index(key.clone()),
        }
    }
}

impl fmt::Display for Traversal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.root.value)?;
        self.steps.iter().try_for_each(|step| step.fmt(f))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Step::Attribute(name, _) => write!(f, ".{name}"),
            Step::Index(key, _) => match (key.as_str(), key.as_number()) {
                (Some(text), _) => write!(f, "[{text:?}]"),
                (_, Some(number)) => write!(f, "[{number}]"),
                _ => f.write_str("[...]"),
            },
        }
    }
}
