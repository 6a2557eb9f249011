//! Which nodes and instances a run takes in. What it leaves out keeps its stored objects.

use rustc_hash::FxHashMap;
use terrane_model::{InstanceAddress, PlanOptions, State, Target, TargetSet};

use super::block::Block;
use super::node::{ModuleId, NodeId, NodeKind};
use super::structure::Graph;
use crate::digraph::Digraph;
use crate::id::IdSet;

pub struct Selection {
    pub nodes: IdSet<NodeId>,
    targets: TargetSet,
    excludes: TargetSet,
}

impl Selection {
    /// Everything but the providers that nothing uses.
    pub fn everything(graph: &Graph) -> Selection {
        let wanted = graph.nodes.ids().filter(|node| !graph.is_provider(*node));
        Selection {
            nodes: graph.nodes.with_all_before(wanted),
            targets: TargetSet::default(),
            excludes: TargetSet::default(),
        }
    }

    pub fn for_plan(graph: &Graph, options: &PlanOptions) -> Selection {
        let (targets, wanted) = if !options.invoke.is_empty() {
            (&options.invoke, invoked(graph, options))
        } else if !options.targets.is_empty() {
            (&options.targets, targeted(graph, &options.targets))
        } else {
            (&options.targets, all_but(graph, &options.excludes))
        };
        Selection {
            nodes: graph.nodes.with_all_before(wanted),
            targets: targets.iter().collect(),
            excludes: options.excludes.iter().collect(),
        }
    }

    /// The blocks to destroy. Targets take what depends on them, and exclusions spare what they depend on.
    pub fn for_destroy(graph: &Graph, options: &PlanOptions, state: &State) -> Selection {
        let PlanOptions { targets, excludes, .. } = options;
        let nodes = if !targets.is_empty() {
            with_stored_dependencies(graph, state).with_all_after(touched(graph, targets))
        } else if !excludes.is_empty() {
            let dependencies = with_stored_dependencies(graph, state);
            let needed = touched(graph, excludes).flat_map(|node| dependencies.predecessors(node));
            let spared = dependencies.with_all_before(needed);
            graph.nodes.ids().filter(|node| !spared.contains(*node)).collect()
        } else {
            graph.nodes.ids().collect()
        };
        Selection { nodes, targets: targets.iter().collect(), excludes: excludes.iter().collect() }
    }

    pub fn has(&self, node: NodeId) -> bool {
        self.nodes.contains(node)
    }

    /// A block that is in only because another needs it is in as a whole.
    pub fn has_instance(&self, block: &Block, address: &InstanceAddress) -> bool {
        if self.targets.touches(&block.address) {
            self.names_instance(address)
        } else {
            !self.excludes.contains(address)
        }
    }

    /// Whether the options take in an instance for its own sake.
    pub fn names_instance(&self, address: &InstanceAddress) -> bool {
        let is_targeted = self.targets.is_empty() || self.targets.contains(address);
        is_targeted && !self.excludes.contains(address)
    }

    pub fn is_partial(&self) -> bool {
        !self.targets.is_empty() || !self.excludes.is_empty()
    }

    /// The nodes whose replacements are made first. The setting spreads to all that a selected block depends on,
    /// since otherwise the old object would have to go both before and after its dependent's.
    pub fn creating_first(&self, graph: &Graph) -> IdSet<NodeId> {
        let asking = graph.blocks.iter().filter(|block| block.asks_to_create_first() && self.has(block.node));
        graph.nodes.with_all_before(asking.map(|block| block.node))
    }
}

/// The blocks of which a target names some instance, or all.
fn touched(graph: &Graph, targets: &[Target]) -> impl Iterator<Item = NodeId> {
    let targets = TargetSet::from_iter(targets);
    graph.blocks.iter().filter(move |block| targets.touches(&block.address)).map(|block| block.node)
}

/// The invoked actions, and the triggers of the resources that may be their callers.
fn invoked(graph: &Graph, options: &PlanOptions) -> Vec<NodeId> {
    let mut wanted: Vec<_> = touched(graph, &options.invoke).collect();
    let actions: Vec<_> = wanted.iter().filter_map(|node| graph.block_at(*node)).collect();
    let targets = TargetSet::from_iter(&options.targets);
    for node in graph.nodes.ids() {
        let NodeKind::Triggers(block) = graph.nodes[node].kind else { continue };
        let block = &graph.blocks[block];
        let is_asked_for =
            |action: &Block| if targets.is_empty() { action.uses_caller() } else { targets.touches(&block.address) };
        if actions.iter().any(|action| block.may_invoke(action) && is_asked_for(action)) {
            wanted.push(node);
        }
    }
    wanted
}

/// The targeted blocks, the triggers of what they need, the checks of each module that they need as a whole, and each
/// root output that uses such resources alone.
fn targeted(graph: &Graph, targets: &[Target]) -> Vec<NodeId> {
    let mut wanted: Vec<_> = touched(graph, targets).collect();
    let needed = graph.nodes.with_all_before(wanted.iter().copied());
    for node in graph.nodes.ids() {
        let comes_along = match graph.nodes[node].kind {
            NodeKind::Triggers(block) => needed.contains(graph.blocks[block].node),
            NodeKind::Check(_) => needed.contains(graph.module_of(node).end),
            NodeKind::Output(_) if graph.nodes[node].module == ModuleId::ROOT => {
                let mut used = graph.resources_behind(node).peekable();
                used.peek().is_some() && used.all(|resource| needed.contains(resource.node))
            }
            _ => false,
        };
        if comes_along {
            wanted.push(node);
        }
    }
    wanted
}

/// An excluded block stays in, for its other instances; what waits for it does not.
fn all_but(graph: &Graph, excludes: &[Target]) -> Vec<NodeId> {
    let dropped = graph.nodes.with_all_after(touched(graph, excludes).flat_map(|node| graph.nodes.successors(node)));
    let without_keys: TargetSet = excludes.iter().filter(|exclude| !exclude.has_keys()).collect();
    let is_wholly_excluded = |block: &Block| without_keys.touches(&block.address);
    let is_kept = |node: &NodeId| {
        !dropped.contains(*node) && !graph.is_provider(*node) && !graph.block_at(*node).is_some_and(is_wholly_excluded)
    };
    graph.nodes.ids().filter(is_kept).collect()
}

/// The edges of the graph, and one more for each dependency that an object of the state has.
fn with_stored_dependencies(graph: &Graph, state: &State) -> Digraph<NodeId, (), ()> {
    let mut owners = FxHashMap::default();
    for (address, resource) in &state.resources {
        if let Some(owner) = graph.owner(&address.block(), &resource.provider) {
            owners.insert(address.block(), owner.node);
        }
    }
    let mut dependencies = graph.nodes.shape();
    for (address, _, instance) in state.instances() {
        let Some(&user) = owners.get(&address.block()) else { continue };
        for (_, object) in instance.objects() {
            for &used in object.dependencies.iter().filter_map(|dependency| owners.get(dependency)) {
                dependencies.connect(used, user);
            }
        }
    }
    dependencies
}
