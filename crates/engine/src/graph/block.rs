//! A resource, data source, ephemeral resource, action or list, with its schema and its provider.

use std::sync::Arc;

use terrane_config::{Condition, Connection, Import, ProviderKey, Provisioner, Removed, Resource, When};
use terrane_diagnostic::Span;
use terrane_model::schema::{Capabilities, Schema};
use terrane_model::{InstanceKey, Mode, ModuleInstance, Name, ProviderAddress, ResourceAddress, ResourceBlock};
use terrane_value::Value;

use super::node::{BlockId, NodeId};

pub struct Block<'a> {
    pub id: BlockId,
    pub node: NodeId,
    pub address: ResourceBlock,
    pub declaration: Declaration<'a>,
    pub schema: Arc<Schema>,
    /// For a list, the managed resource type whose objects it finds.
    pub listed_schema: Option<Arc<Schema>>,
    pub capabilities: Capabilities,
    pub provider: ProviderAddress,
    pub provider_node: NodeId,
    /// Chooses among the instances of a provider that has `for_each`.
    pub provider_key: Option<ProviderKey>,
    pub provider_meta: Option<Value>,
    /// Only the root module's imports count: those of other modules have no effect.
    pub imports: Vec<&'a Import>,
    /// What it names in `depends_on`, and the managed resources that it refers to directly.
    pub(super) waits_for: Vec<NodeId>,
    /// Its own instances that its provisioners or postconditions name.
    pub siblings: Vec<InstanceKey>,
}

/// What the configuration says of a block.
#[derive(Clone, Copy)]
pub enum Declaration<'a> {
    Declared(&'a Resource),
    /// Only the state or an `import` block names it. A `removed` block may have taken its place.
    Orphan {
        removed: Option<&'a Removed>,
    },
}

impl<'a> Block<'a> {
    pub fn mode(&self) -> Mode {
        self.address.resource.mode
    }

    pub fn address_in(&self, module: &ModuleInstance) -> ResourceAddress {
        ResourceAddress { module: module.clone(), resource: self.address.resource.clone() }
    }

    pub fn is_declared(&self) -> bool {
        matches!(self.declaration, Declaration::Declared(_))
    }

    /// Whether its objects are kept in the state, as those of resources and data sources are.
    pub fn is_stored(&self) -> bool {
        matches!(self.mode(), Mode::Managed | Mode::Data)
    }

    /// Where to report something about the block as a whole.
    pub fn span(&self) -> Option<&'a Span> {
        match self.declaration {
            Declaration::Declared(config) => Some(&config.span),
            Declaration::Orphan { removed: Some(removed) } => Some(&removed.span),
            Declaration::Orphan { removed: None } => self.imports.first().map(|import| &import.span),
        }
    }

    /// The `destroy` argument of its `removed` block, if it has both.
    pub fn removal_destroys(&self) -> Option<bool> {
        match self.declaration {
            Declaration::Declared(_) => None,
            Declaration::Orphan { removed } => removed?.destroy,
        }
    }

    /// Whether a `removed` block says to leave its objects alone.
    pub fn is_forgotten(&self) -> bool {
        self.removal_destroys() == Some(false)
    }

    /// Whether it has `count`, `for_each` or `enabled`.
    pub fn is_repeated(&self) -> bool {
        matches!(self.declaration, Declaration::Declared(config) if config.repetition.expression().is_some())
    }

    pub fn asks_to_create_first(&self) -> bool {
        matches!(self.declaration, Declaration::Declared(config) if config.lifecycle().create_before_destroy)
    }

    pub fn prevents_destroy(&self) -> bool {
        matches!(self.declaration, Declaration::Declared(config) if config.lifecycle().prevent_destroy)
    }

    /// The `check` block that a data source stands in.
    pub fn enclosing_check(&self) -> Option<&'a Name> {
        match self.declaration {
            Declaration::Declared(config) => config.check.as_ref(),
            Declaration::Orphan { .. } => None,
        }
    }

    pub fn preconditions(&self) -> &'a [Condition] {
        match self.declaration {
            Declaration::Declared(config) => &config.lifecycle().preconditions,
            Declaration::Orphan { .. } => &[],
        }
    }

    pub fn postconditions(&self) -> &'a [Condition] {
        match self.declaration {
            Declaration::Declared(config) => &config.lifecycle().postconditions,
            Declaration::Orphan { .. } => &[],
        }
    }

    pub fn has_conditions(&self) -> bool {
        !self.preconditions().is_empty() || !self.postconditions().is_empty()
    }

    pub fn provisioners(&self) -> &'a [Provisioner] {
        match self.declaration {
            Declaration::Declared(config) => &config.provisioners,
            Declaration::Orphan { removed: Some(removed) } => &removed.provisioners,
            Declaration::Orphan { removed: None } => &[],
        }
    }

    pub fn has_provisioners(&self, when: When) -> bool {
        self.provisioners().iter().any(|provisioner| provisioner.when == when)
    }

    /// The connection that its provisioners share.
    pub fn connection(&self) -> Option<&'a Connection> {
        match self.declaration {
            Declaration::Declared(config) => config.connection.as_ref(),
            Declaration::Orphan { removed } => removed?.connection.as_ref(),
        }
    }
}
