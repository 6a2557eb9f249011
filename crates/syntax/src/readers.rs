//! Reads an expression for its form rather than its value. In JSON, native syntax is written inside a string.

use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Spanned};

use crate::{Access, Call, Expression, ExpressionKind, ObjectItem, Traversal};

impl Expression {
    /// A bare word, such as `destroy`, `string` or `true`.
    pub fn as_keyword(&self) -> Option<Arc<str>> {
        self.as_traversal().ok().filter(|traversal| traversal.steps.is_empty()).map(|traversal| traversal.root.value)
    }

    /// A name followed only by attribute names and constant keys.
    pub fn as_traversal(&self) -> Result<Traversal, Diagnostic> {
        let traversal = match self.kind() {
            ExpressionKind::Traversal(traversal) => Some(traversal.clone()),
            ExpressionKind::JsonString(string) => string.expression().and_then(|inner| inner.as_traversal().ok()),
            // `true`, `null` and the bare key of an object are literals that were written as names.
            ExpressionKind::Literal(_) if crate::is_identifier(self.span().text()) => Some(Traversal {
                root: Spanned { value: self.span().text().into(), span: self.span().clone() },
                steps: Arc::default(),
            }),
            ExpressionKind::Access(base, accesses) => base.as_traversal().ok().and_then(|base| {
                let constant =
                    |access: &Access| if let Access::Step(step) = access { Some(step.clone()) } else { None };
                let steps = base.steps.iter().cloned().map(Some).chain(accesses.iter().map(constant));
                Some(Traversal { steps: steps.collect::<Option<_>>()?, root: base.root })
            }),
            _ => None,
        };
        traversal.ok_or_else(|| {
            Diagnostic::error("Invalid expression")
                .at(self.span())
                .detail("A plain reference is required here: a name, then only attribute names and constant keys.")
                .hint("Leave out any quotes, operators and function calls.")
        })
    }

    /// The elements of a list written in brackets.
    pub fn as_list(&self) -> Result<&[Expression], Diagnostic> {
        match self.kind() {
            ExpressionKind::Tuple(elements) => Ok(elements),
            _ => Err(Diagnostic::error("Invalid expression")
                .at(self.span())
                .detail("A list is required here, and it cannot be computed.")
                .hint("Write its elements between [ and ].")),
        }
    }

    /// The items of a map written in braces.
    pub fn as_map(&self) -> Result<&[ObjectItem], Diagnostic> {
        match self.kind() {
            ExpressionKind::Object(items) | ExpressionKind::JsonObject(items) => Ok(items),
            _ => Err(Diagnostic::error("Invalid expression")
                .at(self.span())
                .detail("A map is required here, and it cannot be computed.")
                .hint("Write its items between { and }.")),
        }
    }

    pub fn as_call(&self) -> Option<Call> {
        match self.kind() {
            ExpressionKind::Call(call) => Some(call.clone()),
            ExpressionKind::JsonString(string) => string.expression()?.as_call(),
            _ => None,
        }
    }

    /// A native string with no interpolation, or the text of any JSON string.
    pub fn as_literal_string(&self) -> Option<&str> {
        match self.kind() {
            ExpressionKind::Literal(value) => value.as_str(),
            ExpressionKind::JsonString(string) => Some(&string.text),
            _ => None,
        }
    }

    /// Whether this is a quoted string or a heredoc in a native file.
    pub fn is_quoted(&self) -> bool {
        match self.kind() {
            ExpressionKind::Literal(value) => value.as_str().is_some() && !crate::is_identifier(self.span().text()),
            kind => matches!(kind, ExpressionKind::Template(_) | ExpressionKind::Interpolation(_)),
        }
    }

    /// The expression that a JSON string spells without `${ }`, as in `replace_triggered_by` and an import's `to`.
    /// Any other expression is returned as it is.
    pub fn to_native(&self) -> Expression {
        match self.kind() {
            ExpressionKind::JsonString(string) => string.expression().unwrap_or_else(|| self.clone()),
            _ => self.clone(),
        }
    }

    /// The traversal inside quotes, as Terraform 0.11 wrote `depends_on = ["a.b"]` and `when = "destroy"`.
    pub fn as_quoted_traversal(&self) -> Option<Traversal> {
        if !self.is_quoted() {
            return None;
        }
        let text = self.as_literal_string()?;
        crate::native::expression_in_string(text, self.span()).ok()?.as_traversal().ok()
    }
}
