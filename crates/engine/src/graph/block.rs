//! A resource, data source, ephemeral resource, action or list, with its schema and its provider.

use std::sync::Arc;

use terrane_config::{
    ActionTrigger, Condition, Connection, Import, Protection, ProviderKey, Provisioner, Removed, Resource, When,
};
use terrane_diagnostic::Span;
use terrane_eval::Reference;
use terrane_model::schema::{Capabilities, Schema};
use terrane_model::{InstanceKey, Mode, ModuleInstance, Name, ProviderAddress, ResourceAddress, ResourceBlock};
use terrane_syntax::Expression;
use terrane_value::Value;

use super::node::{BlockId, ModuleId, NodeId};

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
    /// Those of an outer module come first.
    pub imports: Vec<ModuleImport<'a>>,
    /// Where the configuration of an action refers to `caller`.
    pub caller_uses: Vec<Reference>,
    /// What it names in `depends_on`, and the managed resources that it refers to directly.
    pub(super) waits_for: Vec<NodeId>,
    /// Its own instances that its provisioners or postconditions name.
    pub siblings: Vec<InstanceKey>,
}

/// An `import` block, and the module in whose instances it is evaluated.
#[derive(Clone, Copy)]
pub struct ModuleImport<'a> {
    pub module: ModuleId,
    pub import: &'a Import,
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
            Declaration::Orphan { removed: None } => self.imports.first().map(|first| &first.import.span),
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

    /// Whether its own `lifecycle` has `destroy = false`.
    pub fn keeps_objects(&self) -> bool {
        matches!(self.declaration, Declaration::Declared(config) if !config.lifecycle().destroy)
    }

    pub fn protection(&self) -> &'a Protection {
        match self.declaration {
            Declaration::Declared(config) => &config.lifecycle().prevent_destroy,
            Declaration::Orphan { .. } => &Protection::Constant(false),
        }
    }

    pub fn computed_protection(&self) -> Option<&'a Expression> {
        match self.protection() {
            Protection::Computed(expression) => Some(expression),
            Protection::Constant(_) => None,
        }
    }

    pub fn triggers(&self) -> &'a [ActionTrigger] {
        match self.declaration {
            Declaration::Declared(config) => &config.lifecycle().action_triggers,
            Declaration::Orphan { .. } => &[],
        }
    }

    pub fn uses_caller(&self) -> bool {
        !self.caller_uses.is_empty()
    }

    pub fn has_destroy_triggers(&self) -> bool {
        self.triggers().iter().flat_map(|trigger| &trigger.events).any(|event| event.is_of_destroy())
    }

    /// Whether one of its triggers names this action, which is in the same module.
    pub fn may_invoke(&self, action: &Block) -> bool {
        let mut named = self.triggers().iter().flat_map(|trigger| &trigger.actions);
        self.address.module == action.address.module && named.any(|it| it.resource == action.address.resource)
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
