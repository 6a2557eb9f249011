//! Variables, locals and outputs, and the conditions that guard values.

use terrane_diagnostic::{Diagnostic, Span, Spanned};
use terrane_eval::{Reference, TypeConstraint};
use terrane_model::{Name, ResourceName};
use terrane_syntax::Expression;
use terrane_value::{Marks, Value};

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    /// `any` when no type is written.
    pub constraint: TypeConstraint,
    /// Whether text from a flag, the environment or a prompt is an expression rather than a string.
    pub parses_input: bool,
    /// Already converted, with its optional attributes filled in. A variable without one is required.
    pub default: Option<Value>,
    pub description: Option<String>,
    pub nullable: bool,
    pub sensitive: bool,
    pub ephemeral: bool,
    /// `const`: its value must be known when modules are installed.
    pub constant: bool,
    pub deprecated: Option<Spanned<String>>,
    pub validations: Vec<Condition>,
    pub span: Span,
}

impl Variable {
    /// Whether its value must stay out of messages.
    pub fn is_secret(&self) -> bool {
        self.sensitive || self.ephemeral
    }

    /// Advice on the attributes of a value, written at `place`, that its type drops although they look like its own.
    pub fn advice_on(&self, value: &Value, place: &Span) -> Vec<Diagnostic> {
        let value = value.clone().with_marks(if self.is_secret() { Marks::SENSITIVE } else { Marks::NONE });
        let mut all_advice = Vec::new();
        for misspelt in self.constraint.misspelt_attributes(&value) {
            let mut advice = misspelt.advice(&format!("var.{}", self.name)).at(place);
            // A diagnostic quotes the line that it points at, which could show a secret.
            if value.deep_marks().intersects(Marks::SENSITIVE | Marks::EPHEMERAL) && *place != self.span {
                advice.detail += &format!(" The value holds a secret, and is written in {place}.");
                advice.span = Some(self.span.clone());
            }
            all_advice.push(advice);
        }
        all_advice
    }
}

#[derive(Clone, Debug)]
pub struct Local {
    pub name: Name,
    pub value: Expression,
    /// The name and the value.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: Name,
    pub value: Expression,
    pub constraint: Option<TypeConstraint>,
    pub description: Option<String>,
    pub sensitive: bool,
    pub ephemeral: bool,
    pub deprecated: Option<Spanned<String>>,
    /// As written. That each names a whole object is for the engine to check.
    pub depends_on: Vec<Reference>,
    pub preconditions: Vec<Condition>,
    pub span: Span,
}

/// A `validation`, `precondition`, `postcondition` or `assert` block.
#[derive(Clone, Debug)]
pub struct Condition {
    pub condition: Expression,
    pub error_message: Expression,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub name: Name,
    /// Its scoped data source, which is among the module's resources.
    pub data: Option<ResourceName>,
    pub assertions: Vec<Condition>,
    pub span: Span,
}
