//! One folder's declarations, as plain data. A `span` is the block's header unless it says otherwise.

mod call;
mod fingerprint;
mod provider;
mod refactoring;
mod resource;
mod values;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

pub use call::{ModuleCall, PassedProvider};
pub(crate) use provider::ComputedRequirement;
pub use provider::{ProviderConfig, ProviderMeta, ProviderName, ProviderReference, RequiredProvider};
pub use refactoring::{Import, ImportId, ImportTarget, Moved, Removed, RemovedTarget};
pub use resource::{
    ActionFailure, ActionTrigger, Connection, IgnoreChanges, KeyedReference, Lifecycle, ListSettings, OnFailure, Piece,
    Protection, Provisioner, Repetition, Resource, When,
};
use terrane_diagnostic::{Source, Span, Spanned};
use terrane_model::{Name, ProviderSource, ResourceName};
use terrane_syntax::Body;
pub use values::{Check, Condition, Local, Output, Variable};

use crate::Constraints;

#[derive(Clone, Debug, Default)]
pub struct Module {
    /// As `path.module` gives it: relative to the working folder where possible, and `.` for the root.
    pub folder: PathBuf,
    /// The files that were read, in name order.
    pub sources: Vec<Arc<Source>>,

    pub variables: BTreeMap<Name, Variable>,
    pub locals: BTreeMap<Name, Local>,
    pub outputs: BTreeMap<Name, Output>,
    /// Of every mode: actions and the data sources inside checks are here too.
    pub resources: BTreeMap<ResourceName, Resource>,
    pub calls: BTreeMap<Name, ModuleCall>,
    pub checks: BTreeMap<Name, Check>,

    pub providers: BTreeMap<ProviderName, ProviderConfig>,
    /// By local name.
    pub required_providers: BTreeMap<Name, RequiredProvider>,
    /// By local name.
    pub provider_meta: BTreeMap<Name, ProviderMeta>,

    pub moved: Vec<Moved>,
    pub removed: Vec<Removed>,
    pub imports: Vec<Import>,

    pub required_versions: Vec<Spanned<Constraints>>,
    /// From OpenTofu's `language` blocks.
    pub opentofu_versions: Vec<Spanned<Constraints>>,
    pub backend: Option<Backend>,
    pub cloud: Option<Settings>,
    /// OpenTofu's state encryption.
    pub encryption: Option<Settings>,
}

impl Module {
    /// The type, the body and the header of the `backend` block, or of the `cloud` block, whose type is "cloud".
    pub fn state_block(&self) -> Option<(&str, &Body, &Span)> {
        match (&self.backend, &self.cloud) {
            (Some(block), _) => Some((&block.kind.value, &block.body, &block.span)),
            (None, Some(block)) => Some(("cloud", &block.body, &block.span)),
            (None, None) => None,
        }
    }

    /// The provider that a local name stands for in this module.
    pub fn provider_source(&self, local_name: &str) -> ProviderSource {
        match self.required_providers.get(local_name) {
            Some(required) => required.source.clone(),
            None => ProviderSource::implied(local_name),
        }
    }

    /// What this module calls a provider.
    pub fn provider_local_name<'a>(&'a self, source: &'a ProviderSource) -> &'a Name {
        let declared = self.required_providers.iter().find(|(_, required)| required.source == *source);
        declared.map_or(&source.name, |(name, _)| name)
    }
}

/// Evaluate its body in a `StaticScope`.
#[derive(Clone, Debug)]
pub struct Backend {
    pub kind: Spanned<Name>,
    pub body: Body,
    pub span: Span,
}

/// A block inside `terraform` that is left for another crate to read.
#[derive(Clone, Debug)]
pub struct Settings {
    pub body: Body,
    pub span: Span,
}
