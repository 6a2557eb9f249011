//! `module` blocks.

use std::collections::BTreeMap;

use terrane_diagnostic::{Span, Spanned};
use terrane_eval::Reference;
use terrane_model::Name;
use terrane_syntax::{Attribute, Expression};

use super::{ProviderName, ProviderReference, Repetition};

/// A `module` block. What its `source` and `version` come to is in the child's `ModuleNode`.
#[derive(Clone, Debug)]
pub struct ModuleCall {
    pub name: Name,
    pub source: Expression,
    pub version: Option<Expression>,
    /// Values for the child's variables. Each is declared there, and none that is required is missing.
    pub arguments: BTreeMap<Name, Attribute>,
    pub providers: Vec<PassedProvider>,
    pub repetition: Repetition,
    /// As written. That each names a whole object is for the engine to check.
    pub depends_on: Vec<Reference>,
    pub span: Span,
    /// Where to report a missing argument.
    pub missing_span: Span,
}

/// One entry of a call's `providers`.
#[derive(Clone, Debug)]
pub struct PassedProvider {
    pub in_child: Spanned<ProviderName>,
    pub in_parent: ProviderReference,
}
