//! From a plan to the graph of steps that carries it out.

use std::sync::Arc;

use petgraph::Incoming;
use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::{FxHashMap, FxHashSet};
use terrane_diagnostic::Diagnostic;
use terrane_model::{
    Action, CheckStatus, Checkable, InstanceAddress, InstanceKey, Mode, Plan, PlanMode, ReplaceOrder, ResourceBlock,
    ResourceChange, TriggerEvent, change_at,
};

use super::order::{Link, Ordered, add_order, spread_lateness};
use crate::digraph::{components, reach};
use crate::graph::{Block, Graph, Kind, NodeId, ROOT, Selection, cycle_error};
use crate::moves::Renames;

/// A number is a position in the plan's changes, or in its invocations.
#[derive(Clone, Copy, Default)]
pub enum Step {
    /// Has the index of its node. For a resource or a data source, it gathers the value once the writes are done.
    Evaluate(NodeId),
    /// Works out `count` and `each` for the writes of a block.
    Expand(NodeId),
    /// Passes on one instance, once written, to the references that name it. The number is that of one of its changes.
    Release(usize),
    /// A create, an update or a read, or the conditions of a no-op.
    Write(usize),
    Delete(usize),
    Invoke(usize),
    #[default]
    Gate,
}

pub struct Steps {
    pub graph: DiGraph<Step, Link>,
    pub selected: Vec<bool>,
    /// By step: how many provider calls its longest chain of followers has.
    pub heights: Vec<u32>,
    /// By change.
    pub owners: Vec<NodeId>,
    pub blocks: FxHashMap<NodeId, BlockChanges>,
    /// By change: whether its object is stored with `create_before_destroy`.
    pub creates_first: Vec<bool>,
}

pub struct BlockChanges {
    /// The changes of its current objects, in address order.
    pub current: Vec<usize>,
    pub dependencies: Arc<[ResourceBlock]>,
}

impl Steps {
    pub fn new(graph: &Graph, plan: &Plan) -> Result<Steps, Diagnostic> {
        let selection = Selection::for_plan(graph, &plan.options).without(&graph.held_back_by(&plan.postponed));
        let owners = plan
            .changes
            .iter()
            .map(|change| graph.owner(&change.address.block(), &change.provider).ok_or_else(|| stray(change)));
        let owners = owners.collect::<Result<Vec<_>, _>>()?;
        let mut blocks = FxHashMap::default();
        for (index, (change, owner)) in plan.changes.iter().zip(&owners).enumerate() {
            let new = || BlockChanges { current: Vec::new(), dependencies: graph.stored_dependencies(*owner) };
            blocks.entry(*owner).or_insert_with(new).current.extend(change.deposed.is_none().then_some(index));
        }
        let mut builder = Builder {
            source: graph,
            plan,
            renames: Renames::new(graph),
            steps: DiGraph::new(),
            expansions: FxHashMap::default(),
            ordered: Vec::new(),
            writes: Vec::new(),
            releases: FxHashMap::default(),
        };
        builder.find_releases(&owners);
        builder.add_evaluations();
        plan.changes
            .iter()
            .zip(&owners)
            .enumerate()
            .for_each(|(index, (change, owner))| builder.add_change(index, change, *owner, &blocks[owner]));
        builder.add_releases();
        let creates_first = builder.creates_first();
        builder.add_later_edges(&owners);
        let wanted = builder.wanted(&selection);
        let (steps, order) = builder.ordered_steps()?;
        let wanted = wanted.into_iter().chain(steps.node_indices().skip(graph.nodes.node_count()));
        let (selected, heights) = (reach(&steps, wanted, Incoming), heights(&steps, &order));
        Ok(Steps { graph: steps, selected, heights, owners, blocks, creates_first })
    }
}

/// The instances of a data source that the plan read, and whose conditions it could not decide.
pub fn undecided_data(plan: &Plan, block: &Block) -> FxHashSet<InstanceAddress> {
    let (mut undecided, resource) = (FxHashSet::default(), &block.address.resource);
    if resource.mode != Mode::Data || block.conditions() == 0 {
        return undecided;
    }
    let subject = Checkable::Resource(resource.clone());
    let results = plan.checks.iter().filter(|check| check.subject == subject && check.module == block.address.module);
    for object in results.flat_map(|check| &check.objects).filter(|object| object.status == CheckStatus::Unknown) {
        let address =
            InstanceAddress { module: object.module.clone(), resource: resource.clone(), key: object.key.clone() };
        if change_at(&plan.changes, &address).is_none() {
            undecided.insert(address);
        }
    }
    undecided
}

fn stray(change: &ResourceChange) -> Diagnostic {
    Diagnostic::error("The plan does not fit its configuration")
        .detail(format!("Neither the configuration nor the state has {}.", change.address))
        .hint("Make a new plan.")
}

struct Builder<'a> {
    source: &'a Graph<'a>,
    plan: &'a Plan,
    renames: Renames,
    steps: DiGraph<Step, Link>,
    expansions: FxHashMap<NodeId, NodeIndex>,
    /// One for each change.
    ordered: Vec<Ordered<'a>>,
    /// By change. Unlike those that are ordered, they include the conditions of a no-op.
    writes: Vec<Option<NodeIndex>>,
    /// The instances that a reference names and the plan writes, with their changes in every instance of the module.
    releases: FxHashMap<(NodeId, &'a InstanceKey), Vec<usize>>,
}

impl<'a> Builder<'a> {
    fn edge(&mut self, first: NodeIndex, then: NodeIndex) {
        self.steps.add_edge(first, then, Link::Firm);
    }

    fn needs_write(&self, change: &ResourceChange, owner: NodeId) -> bool {
        let has_conditions = self.source.block(owner).is_some_and(|block| block.conditions() > 0);
        change.outcome().is_some() && (change.action != Action::NoOp || has_conditions)
    }

    fn named_instance(&self, edge: EdgeIndex) -> Option<(NodeId, &'a InstanceKey)> {
        Some((self.source.nodes.edge_endpoints(edge)?.0, self.source.keys.get(&edge)?))
    }

    fn find_releases(&mut self, owners: &[NodeId]) {
        let named: FxHashSet<_> = self.source.keys.keys().filter_map(|edge| self.named_instance(*edge)).collect();
        for (index, (change, owner)) in self.plan.changes.iter().zip(owners).enumerate() {
            if named.contains(&(*owner, &change.address.key)) && self.needs_write(change, *owner) {
                self.releases.entry((*owner, &change.address.key)).or_default().push(index);
            }
        }
    }

    /// A reference to an instance that is not written waits for its whole block, as any other reference does.
    fn joins_blocks(&self, edge: EdgeIndex) -> bool {
        self.named_instance(edge).is_none_or(|instance| !self.releases.contains_key(&instance))
    }

    fn add_releases(&mut self) {
        let mut added = FxHashMap::default();
        for edge in self.source.nodes.edge_references() {
            let changes = self.named_instance(edge.id()).and_then(|instance| self.releases.get(&instance));
            let Some(changes) = changes else { continue };
            let release = *added.entry(changes[0]).or_insert_with(|| {
                let release = self.steps.add_node(Step::Release(changes[0]));
                self.steps.extend_with_edges(changes.iter().filter_map(|it| Some((self.writes[*it]?, release))));
                release
            });
            let users = [Some(edge.target()), self.expansions.get(&edge.target()).copied()];
            self.steps.extend_with_edges(users.into_iter().flatten().map(|user| (release, user)));
        }
    }

    /// The setting spreads along the steps, so not to the siblings of a named instance. What is stored for next time
    /// takes in the blocks that this run leaves out.
    fn creates_first(&self) -> Vec<bool> {
        let source = self.source;
        let by_block = source.creates_first(&Selection::everything(source));
        let starts = source.blocks().filter(|(node, _)| by_block[node.index()]).flat_map(|(node, block)| {
            block.asks_to_create_first().then_some(node).into_iter().chain([source.provider_node(block)])
        });
        let reached = reach(&self.steps, starts, Incoming);
        self.writes.iter().map(|write| write.is_some_and(|write| reached[write.index()])).collect()
    }

    /// A block with nothing to write needs no provider, but still passes on what it waits for.
    fn add_evaluations(&mut self) {
        let source = self.source;
        let is_needed = |edge| {
            source.nodes.edge_endpoints(edge).is_some_and(|(first, then)| {
                !matches!(source.nodes[first].kind, Kind::Provider(_))
                    || !source.block(then).is_some_and(|block| block.is_stored())
            })
        };
        self.steps = source.nodes.filter_map(
            |node, _| Some(Step::Evaluate(node)),
            |edge, _| (is_needed(edge) && self.joins_blocks(edge)).then_some(Link::Firm),
        );
    }

    fn expansion(&mut self, node: NodeId) -> NodeIndex {
        if let Some(expansion) = self.expansions.get(&node) {
            return *expansion;
        }
        let expansion = self.steps.add_node(Step::Expand(node));
        for edge in self.source.nodes.edges_directed(node, Incoming) {
            if self.joins_blocks(edge.id()) {
                self.edge(edge.source(), expansion);
            }
        }
        self.expansions.insert(node, expansion);
        expansion
    }

    fn add_change(&mut self, index: usize, change: &'a ResourceChange, owner: NodeId, block: &'a BlockChanges) {
        let (source, stored) = (self.source, self.plan.prior_state.object(&change.address, change.deposed));
        let write = self.needs_write(change, owner).then(|| {
            let (expansion, write) = (self.expansion(owner), self.steps.add_node(Step::Write(index)));
            self.steps.extend_with_edges([(expansion, write), (write, owner)]);
            write
        });
        let delete = matches!(change.action, Action::Delete | Action::Replace(_)).then(|| {
            let delete = self.steps.add_node(Step::Delete(index));
            self.steps.extend_with_edges(source.block(owner).map(|block| (source.provider_node(block), delete)));
            delete
        });
        self.writes.push(write);
        self.ordered.push(Ordered {
            address: &change.address,
            provider: &change.provider,
            dependencies: self.renames.follow(stored.map_or(&block.dependencies, |stored| &stored.dependencies)),
            write: write.filter(|_| change.action != Action::NoOp),
            delete,
            late: match change.action {
                Action::Replace(order) => order == ReplaceOrder::CreateFirst,
                _ => change.deposed.is_some() || stored.is_some_and(|stored| stored.create_before_destroy),
            },
        });
    }

    fn write_of(&self, address: &InstanceAddress) -> Option<NodeIndex> {
        let first = self.ordered.partition_point(|it| it.address < address);
        self.ordered.get(first).filter(|it| it.address == address)?.write
    }

    fn add_later_edges(&mut self, owners: &[NodeId]) {
        self.add_invocations();
        let mut everything = None;
        for (index, block) in
            owners.iter().enumerate().filter_map(|(index, owner)| Some((index, self.source.block(*owner)?)))
        {
            let (Some(write), address) = (self.ordered[index].write, self.ordered[index].address) else { continue };
            for key in block.siblings.iter().filter(|key| !block.siblings.contains(&address.key) && !key.is_none()) {
                self.write_of(&InstanceAddress { key: key.clone(), ..address.clone() })
                    .into_iter()
                    .for_each(|sibling| self.edge(sibling, write));
            }
            // A check looks at the result of the whole apply.
            if block.config.is_some_and(|config| config.check.is_some()) {
                let gate = *everything.get_or_insert_with(|| self.gate_after_managed());
                self.edge(gate, write);
            }
        }
    }

    fn gate_after_managed(&mut self) -> NodeIndex {
        let gate = self.steps.add_node(Step::Gate);
        let managed = self.ordered.iter().filter(|it| it.address.resource.mode == Mode::Managed);
        self.steps
            .extend_with_edges(managed.flat_map(|it| it.write.into_iter().chain(it.delete)).map(|step| (step, gate)));
        gate
    }

    /// The actions on one side of one write run one after another, in the order of the plan.
    fn add_invocations(&mut self) {
        let mut previous = FxHashMap::default();
        for (index, invocation) in self.plan.invocations.iter().enumerate() {
            let step = self.steps.add_node(Step::Invoke(index));
            self.steps.extend_with_edges(
                self.source.configured_block(&invocation.address.block()).map(|action| (action, step)),
            );
            let Some((trigger, write)) =
                invocation.trigger.as_ref().and_then(|it| Some((it, self.write_of(&it.resource)?)))
            else {
                continue;
            };
            let is_before = matches!(trigger.event, TriggerEvent::BeforeCreate | TriggerEvent::BeforeUpdate);
            self.steps.extend_with_edges(previous.insert((write, is_before), step).map(|earlier| (earlier, step)));
            if is_before {
                let expansion =
                    self.source.configured_block(&trigger.resource.block()).map(|owner| self.expansion(owner));
                self.steps.extend_with_edges(expansion.map(|expansion| (expansion, step)));
                self.edge(step, write);
            } else {
                self.edge(write, step);
            }
        }
    }

    /// The values that matter for their own sake. The rest are evaluated only if something needs them.
    fn wanted(&self, selection: &Selection) -> Vec<NodeId> {
        let matters = |node: &NodeId| match &self.source.nodes[*node].kind {
            // As in Terraform, a file that has changed stops the apply even if no change uses its contents.
            Kind::Local(_) | Kind::Output(_) | Kind::Variable(_) if !self.plan.files.by_configuration.is_empty() => {
                true
            }
            Kind::Output(output) => self.source.nodes[*node].module == ROOT || !output.preconditions.is_empty(),
            Kind::Variable(variable) => !variable.validations.is_empty(),
            // A block without instances has no other step, and a failed apply lists it in the state.
            Kind::Block(block) if block.is_stored() => {
                block.config.is_some_and(|it| it.repetition.expression().is_some())
                    || !undecided_data(self.plan, block).is_empty()
            }
            Kind::Block(block) => block.address.resource.mode == Mode::Ephemeral,
            kind => matches!(kind, Kind::Check(_)),
        };
        let nodes = self.source.nodes.node_indices().filter(|_| self.plan.options.mode != PlanMode::Destroy);
        nodes.filter(|node| selection.has(*node) && matters(node)).collect()
    }

    /// Tries Terraform's order first. Where that has a loop, Terraform gives up, and we let late deletes spread.
    fn ordered_steps(mut self) -> Result<(DiGraph<Step, Link>, Vec<NodeIndex>), Diagnostic> {
        self.with_order().or_else(|_| {
            spread_lateness(&mut self.ordered);
            self.with_order()
        })
    }

    fn with_order(&self) -> Result<(DiGraph<Step, Link>, Vec<NodeIndex>), Diagnostic> {
        let mut steps = self.steps.clone();
        add_order(&mut steps, &self.ordered);
        let order = toposort(&steps, None).or_else(|_| {
            let component = components(&steps);
            let on_loop = |(first, then): (NodeIndex, NodeIndex)| component[first.index()] == component[then.index()];
            steps.retain_edges(|steps, edge| {
                steps[edge] == Link::Firm || !steps.edge_endpoints(edge).is_some_and(on_loop)
            });
            toposort(&steps, None)
        });
        match order {
            Ok(order) => Ok((steps, order)),
            Err(_) => Err(cycle_error(&steps, |step| self.name(steps[step]), |_| None)
                .hint("Make the change in two applies: first -target a delete that is on the loop.")),
        }
    }

    fn name(&self, step: Step) -> Option<String> {
        match step {
            Step::Evaluate(node) => Some(self.source.name(node).to_string()),
            Step::Write(change) => Some(format!("the write of {}", self.plan.changes[change].address)),
            Step::Delete(change) => Some(format!("the delete of {}", self.plan.changes[change].address)),
            Step::Invoke(invocation) => Some(self.plan.invocations[invocation].address.to_string()),
            Step::Expand(_) | Step::Release(_) | Step::Gate => None,
        }
    }
}

fn heights(steps: &DiGraph<Step, Link>, order: &[NodeIndex]) -> Vec<u32> {
    let mut heights = vec![0; steps.node_count()];
    for step in order.iter().rev() {
        let below = steps.neighbors(*step).map(|next| heights[next.index()]).max().unwrap_or(0);
        heights[step.index()] =
            below + u32::from(matches!(steps[*step], Step::Write(_) | Step::Delete(_) | Step::Invoke(_)));
    }
    heights
}
