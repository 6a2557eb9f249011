//! `provider` blocks, and the names by which other blocks use them.

use std::fmt;

use terrane_diagnostic::{Span, Spanned};
use terrane_model::{Name, ProviderSource};
use terrane_syntax::{Body, Expression};

use crate::Constraints;

/// What one module calls a provider configuration: `aws` or `aws.west`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderName {
    pub local_name: Name,
    pub alias: Option<Name>,
}

impl fmt::Display for ProviderName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.local_name)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))
    }
}

/// A use of a provider configuration. `Config::resolve_provider` finds the one that it reaches.
#[derive(Clone, Debug)]
pub struct ProviderReference {
    pub name: ProviderName,
    pub source: ProviderSource,
    /// OpenTofu's `aws.region[each.key]`.
    pub key: Option<Expression>,
    /// Absent when the reference is implied by a resource's type.
    pub span: Option<Span>,
}

/// A `provider` block.
#[derive(Clone, Debug)]
pub struct ProviderConfig {
    pub name: ProviderName,
    pub source: ProviderSource,
    /// Without its meta-arguments.
    pub body: Body,
    pub version: Option<Spanned<Constraints>>,
    /// OpenTofu's. It refers only to variables, locals, `path` and `terraform`.
    pub for_each: Option<Expression>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct RequiredProvider {
    pub source: ProviderSource,
    pub version: Option<Spanned<Constraints>>,
    /// `Config::load` works these out, and sets the two above.
    pub(crate) computed: ComputedRequirement,
    /// `configuration_aliases`: the configurations that a caller must pass.
    pub aliases: Vec<ProviderName>,
    /// The entry's value.
    pub span: Span,
}

/// The parts of a requirement that are written with variables or locals.
#[derive(Clone, Debug, Default)]
pub(crate) struct ComputedRequirement {
    pub source: Option<Expression>,
    pub version: Option<Expression>,
}

#[derive(Clone, Debug)]
pub struct ProviderMeta {
    pub source: ProviderSource,
    /// Holds constants only.
    pub body: Body,
    pub span: Span,
}
