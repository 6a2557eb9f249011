//! Describes values in errors, without giving a secret away.

use terrane_diagnostic::{Diagnostic, counted};
use terrane_syntax::{Expression, Traversal};
use terrane_value::{Marks, Type, Value, ValueKind, text};

use super::Evaluator;
use crate::reference::{Use, for_each_use};

const MAX_INVOLVED: usize = 8;
const MAX_CHARACTERS: usize = 80;

impl Evaluator<'_> {
    pub(crate) fn with_involved(&mut self, mut diagnostic: Diagnostic, context: &Expression) -> Diagnostic {
        let mut traversals = Vec::new();
        for_each_use(context, &[], &mut |found| {
            if let (Use::Name(traversal), true) = (found, traversals.len() < MAX_INVOLVED) {
                traversals.push(traversal);
            }
        });
        for traversal in traversals {
            if let Some((subject, statement)) = self.involvement(traversal, context)
                && diagnostic.involved.iter().all(|earlier| earlier.subject != subject)
            {
                diagnostic = diagnostic.involving(subject, statement);
            }
        }
        diagnostic
    }

    /// The longest start of `traversal` that has a value, and what that is.
    fn involvement(&mut self, traversal: &Traversal, context: &Expression) -> Option<(String, String)> {
        let is_bound = self.bindings.iter().any(|(name, _)| *name == traversal.root.value);
        (0..=traversal.steps.len().min(MAX_INVOLVED)).rev().find_map(|length| {
            let start = Traversal { root: traversal.root.clone(), steps: traversal.steps[..length].into() };
            let value = self.peek(&start, context)?;
            let marks = if is_bound && self.manner.secret { Marks::SENSITIVE } else { Marks::NONE };
            Some((start.to_string(), statement(&value.with_marks(marks))))
        })
    }
}

pub(crate) fn is_secret(marks: Marks) -> bool {
    marks.intersects(Marks::SENSITIVE | Marks::EPHEMERAL)
}

fn statement(value: &Value) -> String {
    let holding = |count: usize, noun: &str| format!("is {} with {}", describe_type(value.ty()), counted(count, noun));
    match value.kind() {
        _ if value.is_sensitive() => "has a sensitive value".into(),
        _ if is_secret(value.marks()) => "has an ephemeral value".into(),
        ValueKind::Unknown if value.ty().is_dynamic() => "is not known yet".into(),
        ValueKind::Unknown => format!("is {}, not known yet", describe_type(value.ty())),
        ValueKind::Null => "is null".into(),
        ValueKind::Bool(value) => format!("is {value}"),
        ValueKind::Number(number) => format!("is {}", text::shortened(&number.to_string(), MAX_CHARACTERS)),
        ValueKind::String(string) => format!("is {}", quoted(string)),
        ValueKind::List(elements) | ValueKind::Set(elements) | ValueKind::Tuple(elements) => {
            holding(elements.len(), "element")
        }
        ValueKind::Map(entries) => holding(entries.len(), "element"),
        ValueKind::Object(entries) => holding(entries.len(), "attribute"),
    }
}

pub(super) fn quoted(string: &str) -> String {
    text::quote(&text::shortened(string, MAX_CHARACTERS))
}

/// With its article: "a list of string".
pub(crate) fn describe_type(ty: &Type) -> String {
    let name = ty.friendly_name();
    format!("{} {name}", if name.starts_with(['a', 'o']) { "an" } else { "a" })
}
