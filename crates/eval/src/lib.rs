//! An expression or a body, in a scope, to a value.
//!
//! Invariant: a result has Terraform's value, type, marks and unknown parts, and no error shows a sensitive value.
//! This crate knows how names are written, but nothing of what they hold: that is the `Scope`'s business.

mod constraint;
mod decode;
mod expression;
mod function;
mod memo;
mod reference;
mod scope;

use terrane_diagnostic::{Diagnostic, Errors};
use terrane_model::schema::Block;
use terrane_syntax::{Body, Expression};
use terrane_value::Value;

pub use constraint::{Misspelt, TypeConstraint};
pub use decode::{DynamicLoop, Setting, SettingRole, content_of, locate, settings_at};
pub use expression::Bindings;
use expression::Evaluator;
pub use function::{Call, CallError, Function, Parameter, Returns, SpecialForm};
pub use memo::Memo;
pub use reference::{
    ProviderCall, Reference, References, Subject, Use, body_references, for_each_use, references, references_in_test,
};
pub use scope::{Functions, Names, PlainScope, Scope, Variables};

pub fn evaluate(expression: &Expression, scope: &dyn Scope) -> Result<Value, Errors> {
    Evaluator::new(Some(scope)).run(|evaluator| evaluator.value(expression))
}

/// Evaluates a part of a loop. `bound` holds the loop's variables, innermost last.
pub fn evaluate_inside(expression: &Expression, scope: &dyn Scope, bound: Bindings) -> Result<Value, Errors> {
    Evaluator::inside_loops(scope, bound).run(|evaluator| evaluator.value(expression))
}

/// Evaluates with no names and no functions, and takes JSON strings literally: for defaults, `.tfvars` and settings.
pub fn evaluate_constant(expression: &Expression) -> Result<Value, Errors> {
    Evaluator::new(None).run(|evaluator| evaluator.value(expression))
}

/// The object that a body stands for under a provider's schema, with `dynamic` blocks expanded.
pub fn decode_body(body: &Body, schema: &Block, scope: &dyn Scope) -> Result<Value, Errors> {
    Evaluator::new(Some(scope)).run(|evaluator| decode::decode(evaluator, body, schema))
}

/// Like `decode_body`, with constants only.
pub fn decode_constant_body(body: &Body, schema: &Block) -> Result<Value, Errors> {
    Evaluator::new(None).run(|evaluator| decode::decode(evaluator, body, schema))
}

/// Adds the values that an expression refers to, as evaluation does for its own errors.
pub fn with_involved(diagnostic: Diagnostic, expression: &Expression, scope: &dyn Scope) -> Diagnostic {
    Evaluator::new(Some(scope)).with_involved(diagnostic, expression)
}

/// Keeps a secret's expression out of quoted lines, unless it refers to something and so only says where to look.
pub fn conceal_if_literal(expression: &Expression) {
    if references(expression).named.is_empty() {
        expression.span().conceal();
    }
}
