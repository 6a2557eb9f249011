//! From the name at the start of a traversal to a value.

use terrane_diagnostic::{Diagnostic, did_you_mean};
use terrane_syntax::{Expression, Traversal};
use terrane_value::Value;

use super::{Evaluator, unknown};
use crate::{Names, Reference, Scope, Variables};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Use,
    /// To say in an error what a name holds, which is no use of it.
    Describe,
}

impl Evaluator<'_> {
    pub(super) fn traversal(&mut self, traversal: &Traversal, expression: &Expression, purpose: Purpose) -> Value {
        let root = &traversal.root.value;
        if let Some((_, value)) = self.bindings.iter().rfind(|(name, _)| name == root) {
            return self.steps(&value.clone(), &traversal.steps, expression);
        }
        let Some(scope) = self.scope else {
            return self.fail(expression, || {
                Diagnostic::error("Variables not allowed")
                    .detail("Only constant values can be used here.")
                    .hint(format!("Write the value itself. If it is a string, put it in quotes: \"{traversal}\"."))
            });
        };
        match scope.names() {
            Names::Plain(variables) => match variables.get(root) {
                Some(value) => self.steps(value, &traversal.steps, expression),
                None => self.fail(expression, || unknown_variable(traversal, variables)),
            },
            _ => match resolve(traversal, scope) {
                Ok((reference, whole)) => {
                    let value = self.steps(&whole, reference.steps_from_whole(), expression);
                    // `try` and `can` pass on nothing of a value that is not known yet.
                    if purpose == Purpose::Use && !(self.manner.muted && value.has_unknown()) {
                        scope.note_use(&reference, &whole);
                    }
                    value
                }
                Err(mistake) => self.bad_name(mistake),
            },
        }
    }

    fn bad_name(&mut self, mistake: Diagnostic) -> Value {
        if self.inexcusable.iter().all(|earlier| earlier.span != mistake.span) {
            self.inexcusable.push(mistake);
        }
        unknown()
    }
}

fn resolve(traversal: &Traversal, scope: &dyn Scope) -> Result<(Reference, Value), Diagnostic> {
    let reference = Reference::parse_with(traversal, scope.names())?;
    let whole = scope.value(&reference).map_err(|mistake| mistake.or_at(&reference.span))?;
    Ok((reference, whole))
}

pub(super) fn unknown_variable(traversal: &Traversal, variables: &Variables) -> Diagnostic {
    let name = &traversal.root;
    Diagnostic::error("Unknown variable")
        .at(&name.span)
        .detail(format!("There is no variable named {:?}.", name.value))
        .hint(did_you_mean(&name.value, variables.keys()).unwrap_or_else(|| {
            "Only the variables that are passed in can be used. In a template, write $${ to keep ${ as text.".into()
        }))
}
