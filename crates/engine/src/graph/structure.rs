//! The graph itself, and the questions that it answers.

use std::fmt;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use terrane_diagnostic::Diagnostic;
use terrane_model::{
    DependencyGraph, InstanceKey, Mode, ModulePath, ProviderAddress, ResourceBlock, ResourceName, Target,
};

use super::block::Block;
use super::dependencies::Dependencies;
use super::node::{BlockId, ModuleId, ModuleIndex, Node, NodeId, NodeKind, Wait};
use crate::digraph::Digraph;
use crate::id::{IdSet, IdVec};

#[derive(Default)]
pub struct Graph<'a> {
    pub nodes: Digraph<NodeId, Node<'a>, Wait>,
    /// Each comes before those that it calls.
    pub modules: IdVec<ModuleId, ModuleIndex<'a>>,
    pub blocks: IdVec<BlockId, Block<'a>>,
    /// Each node after all that it waits for.
    pub order: Vec<NodeId>,
    /// The errors for `removed` blocks that name what is still declared. Only a plan minds those.
    pub still_declared: Vec<Diagnostic>,
    /// An orphan has a block for each provider configuration that it is stored with.
    pub(super) orphans: FxHashMap<(ResourceBlock, ProviderAddress), BlockId>,
    dependencies: OnceLock<Dependencies>,
}

impl<'a> Graph<'a> {
    pub fn root(&self) -> &ModuleIndex<'a> {
        &self.modules[ModuleId::ROOT]
    }

    pub fn module_of(&self, node: NodeId) -> &ModuleIndex<'a> {
        &self.modules[self.nodes[node].module]
    }

    pub fn module_id(&self, path: &ModulePath) -> Option<ModuleId> {
        let mut module = ModuleId::ROOT;
        for name in path.names() {
            module = *self.modules[module].children.get(&**name)?;
        }
        Some(module)
    }

    pub fn block_at(&self, node: NodeId) -> Option<&Block<'a>> {
        match self.nodes[node].kind {
            NodeKind::Block(block) => Some(&self.blocks[block]),
            _ => None,
        }
    }

    /// The resource or data source at a node. Each kind of walk has its own way with those.
    pub fn stored_block_at(&self, node: NodeId) -> Option<&Block<'a>> {
        self.block_at(node).filter(|block| block.is_stored())
    }

    /// Whether the node is a provider, an ephemeral resource or an action: evaluating any of those calls a provider.
    pub fn needs_provider_to_evaluate(&self, node: NodeId) -> bool {
        self.is_provider(node) || self.block_at(node).is_some_and(|block| !block.is_stored())
    }

    pub fn is_provider(&self, node: NodeId) -> bool {
        matches!(self.nodes[node].kind, NodeKind::Provider(_))
    }

    pub fn block_named(&self, module: ModuleId, name: &ResourceName) -> Option<&Block<'a>> {
        Some(&self.blocks[*self.modules[module].resources.get(name)?])
    }

    pub fn declared_block(&self, address: &ResourceBlock) -> Option<&Block<'a>> {
        self.block_named(self.module_id(&address.module)?, &address.resource)
    }

    /// The block that sees to the stored objects at an address. `provider` counts only for an orphan.
    pub fn owner(&self, address: &ResourceBlock, provider: &ProviderAddress) -> Option<&Block<'a>> {
        if let Some(block) = self.declared_block(address) {
            return Some(block);
        }
        let orphan = self.orphans.get(&(address.clone(), provider.with_key(InstanceKey::None)))?;
        Some(&self.blocks[*orphan])
    }

    pub fn name(&self, node: NodeId) -> impl fmt::Display {
        let module = self.module_of(node).path;
        fmt::from_fn(move |f| match &self.nodes[node].kind {
            NodeKind::ModuleStart | NodeKind::ModuleEnd if module.is_root() => write!(f, "the root module"),
            NodeKind::ModuleStart => write!(f, "the call of {module}"),
            NodeKind::ModuleEnd => write!(f, "all of {module}"),
            NodeKind::Variable(variable) => write!(f, "{}var.{}", module.prefix(), variable.name),
            NodeKind::Local(local) => write!(f, "{}local.{}", module.prefix(), local.name),
            NodeKind::Output(output) => write!(f, "{}output.{}", module.prefix(), output.name),
            NodeKind::Check(check) => write!(f, "{}check.{}", module.prefix(), check.name),
            NodeKind::Provider(provider) => write!(f, "{}", provider.address),
            NodeKind::Block(block) => write!(f, "{}", self.blocks[*block].address),
            NodeKind::Triggers(block) => write!(f, "the action triggers of {}", self.blocks[*block].address),
        })
    }

    fn dependencies(&self) -> &Dependencies {
        self.dependencies.get_or_init(|| Dependencies::of(&self.nodes, &self.order, &self.blocks))
    }

    /// Every resource that the node waits for, however indirectly, in the order in which a state lists them.
    pub fn resources_behind(&self, node: NodeId) -> impl Iterator<Item = &Block<'a>> {
        self.dependencies().behind(node).map(|block| &self.blocks[block])
    }

    /// What an object of the block is stored as depending on.
    pub fn stored_dependencies(&self, block: &Block) -> Arc<[ResourceBlock]> {
        self.dependencies().addresses_behind(block.node)
    }

    /// The managed resources whose pending changes put off the read of a data source.
    pub fn wait_set(&self, block: &Block) -> Vec<&Block<'a>> {
        let mut found = Vec::new();
        if block.has_conditions() {
            found.extend(self.resources_behind(block.node));
        } else {
            for named in self.named_by_block_or_calls(block) {
                match self.block_at(named) {
                    Some(resource) => found.push(resource),
                    None => found.extend(self.resources_behind(named)),
                }
            }
        }
        found.retain(|awaited| awaited.mode() == Mode::Managed);
        found
    }

    /// What the block waits for by name, and what the calls around it list in `depends_on`.
    fn named_by_block_or_calls(&self, block: &Block) -> Vec<NodeId> {
        let mut named = block.waits_for.clone();
        let mut module = self.module_of(block.node);
        while let Some(caller) = module.caller {
            named.extend(&module.waits_for);
            module = &self.modules[caller.module];
        }
        named
    }

    /// Each resource with those that it depends on, less any that it reaches through another.
    pub fn reduced_dependencies(&self) -> DependencyGraph {
        let declared = self.blocks.iter().filter(|block| block.is_declared());
        declared.map(|block| (block.address.clone(), self.dependencies().nearest_behind(block.node))).collect()
    }

    /// The nodes of these blocks and calls, with all that waits for them.
    pub fn held_back_by(&self, postponed: &[Target]) -> IdSet<NodeId> {
        self.nodes.with_all_after(postponed.iter().filter_map(|target| self.node_expanding(target)))
    }

    /// The node that makes the instances of a resource or a call.
    pub fn node_expanding(&self, target: &Target) -> Option<NodeId> {
        match target {
            Target::Module(call) => Some(self.modules[self.module_id(&call.path())?].start),
            Target::Resource(resource) => Some(self.declared_block(&resource.block())?.node),
            Target::Instance(instance) => Some(self.declared_block(&instance.block())?.node),
        }
    }
}
