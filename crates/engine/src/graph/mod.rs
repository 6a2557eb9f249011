//! The graph of blocks: a pure function of the configuration, the schemas and the state.
//!
//! An edge leads from a block to one that waits for it, and holds the place of the reference, if there is one.
//! Instances appear while the graph is walked, never by rewriting it.

mod build;
mod cycle;
mod dependencies;
mod link;
mod reference;
mod select;
mod traversal;

use std::fmt;
use std::sync::{Arc, OnceLock};

use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
use rustc_hash::FxHashMap;
use terrane_config::{Check, Import, Local, Module, ModuleCall, Output, ProviderKey, Removed, Resource, Variable};
use terrane_diagnostic::Span;
use terrane_model::schema::{Capabilities, Schema};
use terrane_model::{InstanceKey, Mode, ModulePath, ProviderAddress, ResourceBlock, ResourceName};
use terrane_value::Value;

use crate::found::Diagnostics;
pub use cycle::cycle_error;
pub use select::Selection;

pub type NodeId = NodeIndex;
/// A position in `Graph::modules`.
pub type ModuleId = usize;
pub const ROOT: ModuleId = 0;

pub struct Graph<'a> {
    pub nodes: DiGraph<Node<'a>, Option<Span>>,
    /// Each before those that it calls.
    pub modules: Vec<ModuleIndex<'a>>,
    /// Each node after all that it waits for.
    pub order: Vec<NodeId>,
    providers: FxHashMap<ProviderAddress, NodeId>,
    /// Blocks that only the state or an import names, one for each provider configuration.
    unconfigured: FxHashMap<(ResourceBlock, ProviderAddress), NodeId>,
    /// The edges of references that name one instance by a constant key.
    pub keys: FxHashMap<EdgeIndex, InstanceKey>,
    /// `removed` blocks for what is still declared, which only a plan minds.
    pub still_declared: Diagnostics,
    dependencies: OnceLock<dependencies::Dependencies>,
}

pub struct Node<'a> {
    /// Where its expressions are evaluated. An unconfigured block has none, and counts as the root's.
    pub module: ModuleId,
    /// Its place among the values of a module instance.
    pub slot: usize,
    pub kind: Kind<'a>,
}

pub enum Kind<'a> {
    /// Works out the module's instances. Everything inside waits for it.
    ModuleStart,
    /// Waits for everything inside.
    ModuleEnd,
    Variable(&'a Variable),
    Local(&'a Local),
    Output(&'a Output),
    Check(&'a Check),
    Provider(Box<Provider<'a>>),
    Block(Box<Block<'a>>),
    /// The action triggers of a resource. They stand apart so that an action may refer to that resource.
    Triggers(NodeId),
}

pub struct Provider<'a> {
    pub address: ProviderAddress,
    pub config: Option<&'a terrane_config::ProviderConfig>,
    pub schema: Arc<Schema>,
}

/// A resource, data source, ephemeral resource or action.
pub struct Block<'a> {
    pub address: ResourceBlock,
    pub config: Option<&'a Resource>,
    pub schema: Arc<Schema>,
    pub capabilities: Capabilities,
    pub provider: ProviderAddress,
    pub provider_key: Option<ProviderKey>,
    pub meta: Option<Value>,
    /// The root module's: those of other modules have no effect.
    pub imports: Vec<&'a Import>,
    pub removed: Option<&'a Removed>,
    /// What it names in `depends_on`, and the managed resources that it refers to directly.
    waits_for: Vec<NodeId>,
    /// Its own instances that its provisioners or postconditions name.
    pub siblings: Vec<InstanceKey>,
}

pub struct ModuleIndex<'a> {
    pub path: &'a ModulePath,
    pub config: &'a Module,
    /// The calling module, and its call.
    pub caller: Option<(ModuleId, &'a ModuleCall)>,
    pub start: NodeId,
    pub end: NodeId,
    pub slots: usize,
    pub variables: FxHashMap<&'a str, NodeId>,
    pub locals: FxHashMap<&'a str, NodeId>,
    pub outputs: FxHashMap<&'a str, NodeId>,
    pub resources: FxHashMap<&'a ResourceName, NodeId>,
    pub children: FxHashMap<&'a str, ModuleId>,
    /// What the call names in `depends_on`.
    waits_for: Vec<NodeId>,
}

impl<'a> Graph<'a> {
    pub fn block(&self, node: NodeId) -> Option<&Block<'a>> {
        match &self.nodes[node].kind {
            Kind::Block(block) => Some(block),
            _ => None,
        }
    }

    pub fn blocks(&self) -> impl Iterator<Item = (NodeId, &Block<'a>)> {
        self.nodes.node_indices().filter_map(|node| Some((node, self.block(node)?)))
    }

    pub fn module_id(&self, path: &ModulePath) -> Option<ModuleId> {
        path.names().iter().try_fold(ROOT, |module, name| self.modules[module].children.get(&**name).copied())
    }

    pub fn configured_block(&self, block: &ResourceBlock) -> Option<NodeId> {
        self.modules[self.module_id(&block.module)?].resources.get(&block.resource).copied()
    }

    /// The node that sees to the stored objects of a block. `provider` counts only if the block is not configured.
    pub fn owner(&self, block: &ResourceBlock, provider: &ProviderAddress) -> Option<NodeId> {
        let unconfigured = || self.unconfigured.get(&(block.clone(), provider.with_key(InstanceKey::None))).copied();
        self.configured_block(block).or_else(unconfigured)
    }

    pub fn provider_node(&self, block: &Block) -> NodeId {
        self.providers[&block.provider]
    }

    pub fn name(&self, node: NodeId) -> impl fmt::Display {
        let module = self.modules[self.nodes[node].module].path;
        fmt::from_fn(move |f| match &self.nodes[node].kind {
            Kind::ModuleStart | Kind::ModuleEnd if module.is_root() => write!(f, "the root module"),
            Kind::ModuleStart => write!(f, "the call of {module}"),
            Kind::ModuleEnd => write!(f, "all of {module}"),
            Kind::Variable(variable) => write!(f, "{}var.{}", module.prefix(), variable.name),
            Kind::Local(local) => write!(f, "{}local.{}", module.prefix(), local.name),
            Kind::Output(output) => write!(f, "{}output.{}", module.prefix(), output.name),
            Kind::Check(check) => write!(f, "{}check.{}", module.prefix(), check.name),
            Kind::Provider(provider) => write!(f, "{}", provider.address),
            Kind::Block(block) => write!(f, "{}", block.address),
            Kind::Triggers(resource) => {
                self.block(*resource).map_or(Ok(()), |block| write!(f, "the action triggers of {}", block.address))
            }
        })
    }
}

impl Block<'_> {
    /// Where to report something about the block as a whole.
    pub fn span(&self) -> Option<&Span> {
        let imported = || self.imports.first().map(|import| &import.span);
        self.config.map(|config| &config.span).or(self.removed.map(|removed| &removed.span)).or_else(imported)
    }

    /// Whether its objects are kept in the state, as those of resources and data sources are.
    pub fn is_stored(&self) -> bool {
        matches!(self.address.resource.mode, Mode::Managed | Mode::Data)
    }

    /// Whether a `removed` block says to leave its objects alone.
    pub fn is_forgotten(&self) -> bool {
        self.removed.is_some_and(|removed| removed.destroy == Some(false))
    }

    pub fn asks_to_create_first(&self) -> bool {
        self.config.is_some_and(|config| config.lifecycle().create_before_destroy)
    }

    /// How many preconditions and postconditions it has.
    pub fn conditions(&self) -> usize {
        self.config.map_or(0, |config| config.lifecycle().preconditions.len() + config.lifecycle().postconditions.len())
    }
}
