//! Makes the steps of a plan, and the edges that the configuration gives them.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use terrane_diagnostic::Diagnostic;
use terrane_model::{Action, ActionInvocation, InstanceAddress, InstanceKey, Mode, Plan, ReplaceOrder};

use super::changes::{ChangeId, Changes, OwnedChange};
use super::invocations::{AroundDeletes, add_chain, add_invocation, holds_back_dependents, used_beside};
use super::order::{Link, Ordered, StepGraph, add_order, spread_lateness};
use super::step::{Step, StepId};
use super::wanted::wanted_nodes;
use crate::digraph::{Digraph, Edge, HasLoop};
use crate::graph::{Block, Graph, NodeId, Selection, Wait};
use crate::id::{IdSet, IdVec};
use crate::moves::Renames;

pub struct Steps<'a> {
    pub graph: StepGraph<'a>,
    pub selected: IdSet<StepId>,
    /// How many provider calls there are in the longest chain that begins with each step.
    pub heights: IdVec<StepId, u32>,
    pub changes: Changes<'a>,
    /// The changes whose objects are stored with `create_before_destroy`.
    pub creating_first: IdSet<ChangeId>,
    pub around_deletes: AroundDeletes<'a>,
}

impl<'a> Steps<'a> {
    pub fn new(graph: &'a Graph<'a>, plan: &'a Plan) -> Result<Steps<'a>, Diagnostic> {
        let changes = Changes::of(graph, plan)?;
        let mut builder = Builder {
            graph,
            plan,
            changes: &changes,
            renames: Renames::new(graph),
            releases: find_releases(graph, &changes),
            steps: Digraph::default(),
            expansions: FxHashMap::default(),
            writes: IdVec::default(),
            ordered: IdVec::default(),
        };
        builder.add_evaluations();
        for change in changes.all.ids() {
            builder.add_change(change);
        }
        builder.add_releases();
        let creating_first = builder.creating_first();
        let around_deletes = builder.add_invocations();
        builder.add_waits_of_writes();
        let (steps, order) = builder.into_ordered()?;

        let wanted = wanted_nodes(graph, plan).into_iter().map(StepId::evaluating);
        let work = steps.ids().filter(|step| !matches!(steps[*step], Step::Evaluate(_)));
        let selected = steps.with_all_before(wanted.chain(work));
        let calls_a_provider = |step| matches!(steps[step], Step::Write(_) | Step::Delete(_) | Step::Invoke(_));
        let heights = steps.heights(&order, |step| calls_a_provider(step).into());
        Ok(Steps { selected, heights, graph: steps, changes, creating_first, around_deletes })
    }

    /// The resource or data source whose provider a step calls.
    pub fn block_calling_at(&self, step: StepId) -> Option<&'a Block<'a>> {
        match self.graph[step] {
            Step::Write(id) | Step::Delete(id) => Some(self.changes[id].block),
            _ => None,
        }
    }
}

/// Refuses a plan whose steps could not be put in order. Without a delete, they follow the configuration.
pub fn check_order(graph: &Graph, plan: &Plan) -> Result<(), Diagnostic> {
    let deletes = plan.changes.iter().any(|change| change.action.deletes());
    if deletes || !plan.invocations.is_empty() {
        Steps::new(graph, plan)?;
    }
    Ok(())
}

/// The instances that a reference names by a key and that the plan writes, each with its changes in every instance of
/// its module.
type Releases<'a> = FxHashMap<(NodeId, &'a InstanceKey), Vec<ChangeId>>;

fn find_releases<'a>(graph: &Graph, changes: &Changes<'a>) -> Releases<'a> {
    let keyed = graph.nodes.edges().filter(|edge| !edge.label.key.is_none());
    let named: FxHashSet<_> = keyed.map(|edge| (edge.first, &edge.label.key)).collect();
    let mut releases = Releases::default();
    for (id, owned) in changes.all.with_ids() {
        let instance = (owned.block.node, &owned.change.address.key);
        if named.contains(&instance) && owned.needs_write() {
            releases.entry(instance).or_default().push(id);
        }
    }
    releases
}

struct Builder<'a, 'c> {
    graph: &'a Graph<'a>,
    plan: &'a Plan,
    changes: &'c Changes<'a>,
    renames: Renames,
    releases: Releases<'a>,
    steps: StepGraph<'a>,
    expansions: FxHashMap<NodeId, StepId>,
    /// Unlike the writes that are ordered, these include the conditions of a no-op.
    writes: IdVec<ChangeId, Option<StepId>>,
    ordered: IdVec<ChangeId, Ordered<'c>>,
}

impl<'a: 'c, 'c> Builder<'a, 'c> {
    /// A reference to an instance that is not written waits for its whole block, as any other reference does.
    fn joins_blocks(&self, edge: &Edge<'a, NodeId, Wait>) -> bool {
        !self.releases.contains_key(&(edge.first, &edge.label.key))
    }

    /// A block with nothing to write needs no provider, but still passes on what it waits for.
    fn add_evaluations(&mut self) {
        for node in self.graph.nodes.ids() {
            self.steps.add(Step::Evaluate(node));
        }
        for edge in self.graph.nodes.edges() {
            let is_for_writes = self.graph.is_provider(edge.first) && self.graph.stored_block_at(edge.then).is_some();
            if !is_for_writes && self.joins_blocks(&edge) {
                self.steps.connect(StepId::evaluating(edge.first), StepId::evaluating(edge.then));
            }
        }
    }

    /// Gives the step that is there already, if there is one.
    fn expansion(&mut self, block: &Block) -> StepId {
        if let Some(expansion) = self.expansions.get(&block.node) {
            return *expansion;
        }
        let expansion = self.steps.add(Step::Expand(block.id));
        for edge in self.graph.nodes.edges_into(block.node) {
            if self.joins_blocks(&edge) {
                self.steps.connect(StepId::evaluating(edge.first), expansion);
            }
        }
        self.expansions.insert(block.node, expansion);
        expansion
    }

    fn add_change(&mut self, id: ChangeId) {
        let OwnedChange { change, .. } = self.changes[id];
        let write = self.add_write(id);
        let delete = self.add_delete(id);
        let stored = self.plan.prior_state.object(&change.address, change.deposed);
        let dependencies = match stored {
            Some(stored) => &stored.dependencies,
            None => self.changes.configured_dependencies(id),
        };
        let late = match change.action {
            Action::Replace(order) => order == ReplaceOrder::CreateFirst,
            _ => change.deposed.is_some() || stored.is_some_and(|stored| stored.create_before_destroy),
        };
        self.writes.push(write);
        self.ordered.push(Ordered {
            address: &change.address,
            provider: &change.provider,
            dependencies: self.renames.follow(dependencies),
            write: if change.action == Action::NoOp { None } else { write },
            delete,
            late,
        });
    }

    fn add_write(&mut self, id: ChangeId) -> Option<StepId> {
        let owned = self.changes[id];
        if !owned.needs_write() {
            return None;
        }
        let expansion = self.expansion(owned.block);
        let write = self.steps.add(Step::Write(id));
        self.steps.connect(expansion, write);
        self.steps.connect(write, StepId::evaluating(owned.block.node));
        Some(write)
    }

    fn add_delete(&mut self, id: ChangeId) -> Option<StepId> {
        let OwnedChange { change, block } = self.changes[id];
        if !change.action.deletes() {
            return None;
        }
        let delete = self.steps.add(Step::Delete(id));
        self.steps.connect(StepId::evaluating(block.provider_node), delete);
        Some(delete)
    }

    fn add_releases(&mut self) {
        let mut added = FxHashMap::default();
        for edge in self.graph.nodes.edges() {
            let Some(changes) = self.releases.get(&(edge.first, &edge.label.key)) else { continue };
            let release = *added.entry(changes[0]).or_insert_with(|| {
                let release = self.steps.add(Step::Release(changes[0]));
                for write in changes.iter().filter_map(|change| self.writes[*change]) {
                    self.steps.connect(write, release);
                }
                release
            });
            self.steps.connect(release, StepId::evaluating(edge.then));
            if let Some(expansion) = self.expansions.get(&edge.then) {
                self.steps.connect(release, *expansion);
            }
        }
    }

    /// The setting spreads along the steps, so not to the siblings of a named instance. What is stored for next time
    /// takes in the blocks that this run leaves out.
    fn creating_first(&self) -> IdSet<ChangeId> {
        let by_block = Selection::everything(self.graph).creating_first(self.graph);
        let mut starts = Vec::new();
        for block in self.graph.blocks.iter().filter(|block| by_block.contains(block.node)) {
            starts.push(StepId::evaluating(block.provider_node));
            if block.asks_to_create_first() {
                starts.push(StepId::evaluating(block.node));
            }
        }
        let reached = self.steps.with_all_before(starts);
        self.writes.ids().filter(|change| self.writes[*change].is_some_and(|write| reached.contains(write))).collect()
    }

    /// The step that creates or updates the current object at an address.
    fn write_of(&self, address: &InstanceAddress) -> Option<StepId> {
        let all = self.ordered.as_slice();
        let first = all.get(all.partition_point(|change| change.address < address))?;
        if first.address == address { first.write } else { None }
    }

    fn add_invocations(&mut self) -> AroundDeletes<'a> {
        let mut around_deletes = AroundDeletes::default();
        let mut used_by_actions = FxHashMap::default();
        let mut around_writes: BTreeMap<(ChangeId, bool), Vec<_>> = BTreeMap::new();
        for invocation in &self.plan.invocations {
            let Some(trigger) = &invocation.trigger else {
                add_invocation(&mut self.steps, self.graph, invocation);
                continue;
            };
            let Some(id) = self.changes.set_off(trigger) else { continue };
            if !trigger.event.is_of_destroy() {
                around_writes.entry((id, trigger.event.is_before())).or_default().push(invocation);
            } else if let Some(delete) = self.ordered[id].delete
                && let Some(action) = self.graph.declared_block(&invocation.address.block())
            {
                self.steps.connect(StepId::evaluating(action.provider_node), delete);
                let resource = self.changes[id].block;
                let used = used_by_actions.entry((resource.id, action.id));
                let used = used.or_insert_with(|| used_beside(self.graph, resource, action));
                self.ordered[id].dependencies.to_mut().extend_from_slice(used);
                around_deletes.entry(id).or_default().push(invocation);
            }
        }
        for ((id, is_before), chain) in around_writes {
            self.add_around_write(id, is_before, &chain);
        }
        around_deletes
    }

    fn add_around_write(&mut self, id: ChangeId, is_before: bool, chain: &[&'a ActionInvocation]) {
        let Some(write) = self.ordered[id].write else { return };
        let block = self.changes[id].block;
        if is_before {
            let expansion = self.expansion(block);
            let last = add_chain(&mut self.steps, self.graph, expansion, chain);
            self.steps.connect(last, write);
            return;
        }
        let passing_on: Vec<_> = self.steps.successors(write).collect();
        let last = add_chain(&mut self.steps, self.graph, write, chain);
        if holds_back_dependents(self.graph, block, chain) {
            for step in passing_on {
                self.steps.connect(last, step);
            }
        }
    }

    /// A write waits for the siblings that its block names. The read of a check waits for the whole apply.
    fn add_waits_of_writes(&mut self) {
        let mut after_everything = None;
        for (id, OwnedChange { change, block }) in self.changes.all.with_ids() {
            let Some(write) = self.ordered[id].write else { continue };
            // The named instances do not wait for each other, which would be a loop.
            if !block.siblings.contains(&change.address.key) {
                for key in block.siblings.iter().filter(|key| !key.is_none()) {
                    if let Some(sibling) =
                        self.write_of(&InstanceAddress { key: key.clone(), ..change.address.clone() })
                    {
                        self.steps.connect(sibling, write);
                    }
                }
            }
            if block.enclosing_check().is_some() {
                let gate = *after_everything.get_or_insert_with(|| self.add_gate_after_managed());
                self.steps.connect(gate, write);
            }
        }
    }

    fn add_gate_after_managed(&mut self) -> StepId {
        let gate = self.steps.add(Step::Gate);
        for change in self.ordered.iter().filter(|change| change.address.resource.mode == Mode::Managed) {
            for step in change.write.into_iter().chain(change.delete) {
                self.steps.connect(step, gate);
            }
        }
        gate
    }

    /// Tries Terraform's order first. Where that has a loop, Terraform gives up, and we let late deletes spread.
    fn into_ordered(mut self) -> Result<(StepGraph<'a>, Vec<StepId>), Diagnostic> {
        if let Ok(ordered) = self.with_order() {
            return Ok(ordered);
        }
        spread_lateness(self.ordered.as_mut_slice());
        self.with_order()
    }

    fn with_order(&self) -> Result<(StepGraph<'a>, Vec<StepId>), Diagnostic> {
        let mut steps = self.steps.clone();
        add_order(&mut steps, self.ordered.as_slice());
        if let Ok(order) = steps.order() {
            return Ok((steps, order));
        }
        steps.break_loops(|link| *link == Link::AcrossProviders);
        match steps.order() {
            Ok(order) => Ok((steps, order)),
            Err(HasLoop) => Err(steps
                .cycle_error(|step| self.name(steps[step]), |_| None)
                .hint("Make the change in two applies: first -target a delete that is on the loop.")),
        }
    }

    fn name(&self, step: Step) -> Option<String> {
        match step {
            Step::Evaluate(node) => Some(self.graph.name(node).to_string()),
            Step::Write(id) => Some(format!("the write of {}", self.changes[id].change.address)),
            Step::Delete(id) => Some(format!("the delete of {}", self.changes[id].change.address)),
            Step::Invoke(invocation) => Some(invocation.address.to_string()),
            Step::Expand(_) | Step::Release(_) | Step::Gate => None,
        }
    }
}
