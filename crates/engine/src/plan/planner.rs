//! What the jobs of one walk share: what they start from, and what the blocks before them have found.

use std::sync::OnceLock;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use terrane_diagnostic::Reported;
use terrane_model::state::{Object, Resource};
use terrane_model::{
    Action, ActionInvocation, DeposedKey, InstanceAddress, Mode, PlanMode, ResourceAddress, ResourceBlock, State,
};

use super::early::EarlyReads;
use super::jobs::BlockJobs;
use super::request::Request;
use super::rounds::Rounds;
use crate::graph::{Block, BlockId, NodeId, Selection};
use crate::id::{IdSet, IdVec};
use crate::instance::{Instance, check_protection};
use crate::moves::Moves;
use crate::walk::Walk;

pub struct Planner<'a> {
    pub walk: &'a Walk<'a>,
    pub request: Request<'a>,
    /// The state as it is stored, but for its moves.
    pub state: &'a State,
    pub moves: &'a Moves,
    pub rounds: &'a Rounds<'a>,
    pub selection: Selection,
    /// What `-replace` names.
    pub to_replace: FxHashSet<&'a InstanceAddress>,
    /// The nodes whose replacements are made before the old objects are deleted.
    pub creating_first: IdSet<NodeId>,
    /// What the state has of each block, in every instance of its module.
    pub stored: IdVec<BlockId, Vec<(&'a ResourceAddress, &'a Resource)>>,
    /// A block gets its jobs when the walk comes to it.
    pub jobs: IdVec<BlockId, OnceLock<Box<BlockJobs<'a>>>>,
    pub early_reads: EarlyReads,
    pub invocations: Mutex<Vec<ActionInvocation>>,
}

impl<'a> Planner<'a> {
    pub fn new(
        walk: &'a Walk<'a>,
        request: Request<'a>,
        state: &'a State,
        moves: &'a Moves,
        rounds: &'a Rounds<'a>,
    ) -> Planner<'a> {
        let graph = walk.graph;
        let mut stored = graph.blocks.map(|_| Vec::new());
        for (address, resource) in &state.resources {
            if let Some(owner) = graph.owner(&address.block(), &resource.provider) {
                stored[owner.id].push((address, resource));
            }
        }
        let selection = Selection::for_plan(graph, request.options);
        Planner {
            walk,
            request,
            state,
            moves,
            rounds,
            creating_first: selection.creating_first(graph),
            selection,
            to_replace: request.options.replace.iter().collect(),
            stored,
            jobs: graph.blocks.map(|_| OnceLock::new()),
            early_reads: EarlyReads::default(),
            invocations: Mutex::default(),
        }
    }

    /// The managed objects of a block that this plan takes in.
    pub fn stored_objects(
        &self,
        block: &Block,
    ) -> impl Iterator<Item = (InstanceAddress, Option<DeposedKey>, &'a Object)> {
        let is_taken_in =
            block.mode() == Mode::Managed && self.selection.has(block.node) && !self.rounds.has_applied(block);
        let resources = if is_taken_in { &self.stored[block.id][..] } else { &[] };
        let instances = resources.iter().flat_map(|&(address, resource)| {
            resource.instances.iter().map(|(key, instance)| (address.instance(key.clone()), instance))
        });
        instances.filter(|(address, _)| self.selection.has_instance(block, address)).flat_map(|(address, instance)| {
            instance.objects().map(move |(deposed, object)| (address.clone(), deposed, &**object))
        })
    }

    /// A block has none if the walk has not come to it, or if another round sees to it.
    pub fn jobs_of(&self, block: &Block) -> Option<&BlockJobs<'a>> {
        self.jobs[block.id].get().map(Box::as_ref)
    }

    pub fn jobs_at(&self, address: &ResourceBlock) -> Option<&BlockJobs<'a>> {
        self.jobs_of(self.walk.graph.declared_block(address)?)
    }

    /// A block that rests on a gap is only refreshed, so that what follows it sees the objects as they are.
    pub fn plans_changes(&self, block: &Block) -> bool {
        self.request.plans_changes() && !self.walk.gaps().reaches(block.node)
    }

    pub fn moved_from(&self, address: &InstanceAddress) -> Option<InstanceAddress> {
        self.moves.earlier_address(address).cloned()
    }

    /// The walk before a destroy only refreshes, so what it would replace does not matter.
    pub fn check_protection(&self, instance: &Instance, action: Action) -> Result<(), Reported> {
        if self.request.options.mode == PlanMode::Normal { check_protection(instance, action) } else { Ok(()) }
    }
}
