//! Walks the graph of blocks, and puts the findings together as a plan.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use terrane_diagnostic::Diagnostic;
use terrane_model::state::Resource;
use terrane_model::{ActionInvocation, InstanceAddress, Mode, Plan, PlanMode, ResourceAddress, State, Target};

use super::jobs::{BlockJobs, Finding, Job, Role};
use super::rounds::Rounds;
use super::{Request, outputs, relevant};
use crate::found::Diagnostics;
use crate::graph::{Block, NodeId, Selection};
use crate::inspect::publish;
use crate::moves::Moves;
use crate::schedule::{Batch, Failed, Outcome, Started};
use crate::walk::Walk;

pub struct Planner<'a> {
    pub walk: &'a Walk<'a>,
    pub(super) request: Request<'a>,
    /// As stored, but for its moves.
    pub state: &'a State,
    pub moves: &'a Moves,
    pub selection: Selection<'a>,
    pub invocations: Mutex<Vec<ActionInvocation>>,
    /// By node.
    pub creates_first: Vec<bool>,
    pub(super) rounds: Rounds<'a>,
    stored: FxHashMap<NodeId, Vec<(&'a ResourceAddress, &'a Resource)>>,
    blocks: Vec<OnceLock<Box<BlockJobs<'a>>>>,
}

impl<'a> Planner<'a> {
    pub(super) fn new(walk: &'a Walk<'a>, request: Request<'a>, state: &'a State, moves: &'a Moves) -> Planner<'a> {
        let mut stored: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (address, resource) in &state.resources {
            if let Some(node) = walk.graph.owner(&address.block(), &resource.provider) {
                stored.entry(node).or_default().push((address, resource));
            }
        }
        let selection = Selection::for_plan(walk.graph, request.options);
        let creates_first = walk.graph.creates_first(&selection);
        let blocks = walk.graph.nodes.node_indices().map(|_| OnceLock::new()).collect();
        let (invocations, rounds) = (Mutex::default(), Rounds::new(walk.graph, request.earlier));
        Planner { walk, request, state, moves, selection, invocations, creates_first, rounds, stored, blocks }
    }

    pub fn run(self) -> Plan {
        let outcome = self.walk.run(&self.selection.nodes, &|node| self.start(node), &|node| self.plan_triggers(node));
        if outcome.is_ok() || self.is_only_postponed() {
            _ = self.plan_invoked();
            self.walk.report(self.check_replacements());
            if !self.selection.is_partial() {
                let instances =
                    |path: &_| self.walk.graph.module_id(path).map_or(&[][..], |module| self.walk.frames(module));
                let addresses = |path: &_| instances(path).iter().map(|frame| frame.address.clone()).collect();
                self.walk.report(self.moves.check_sources(addresses, |target, whole| self.is_declared(target, whole)));
            }
        }
        let (walk, moves, rounds) = (self.walk, self.moves, self.rounds.clone());
        let mut plan = self.into_plan();
        rounds.postpone(walk, moves, &mut plan);
        plan
    }

    fn is_only_postponed(&self) -> bool {
        self.request.earlier.is_some() && !self.walk.unexpanded.lock().is_empty() && !self.walk.has_errors()
    }

    /// Whether it plans changes, and does not only refresh.
    pub fn plans_changes(&self) -> bool {
        self.request.options.mode != PlanMode::RefreshOnly && self.request.options.invoke.is_empty()
    }

    pub fn stored(&self, node: NodeId) -> &[(&'a ResourceAddress, &'a Resource)] {
        self.stored.get(&node).map_or(&[], Vec::as_slice)
    }

    pub fn jobs(&self, node: NodeId) -> Option<&BlockJobs<'a>> {
        self.blocks[node.index()].get().map(|jobs| &**jobs)
    }

    fn start(&self, node: NodeId) -> Started<'_> {
        if self.rounds.is_done(self.walk.graph, node) {
            return publish(self.walk, node, self.state, &[]);
        }
        let block = self.walk.graph.block(node).ok_or(Failed)?;
        let jobs = self.walk.ok(self.expand(node, block))?;
        self.walk.checks.reached(self.walk.graph, node);
        let jobs = self.blocks[node.index()].get_or_init(|| Box::new(jobs));
        Ok(Some(Arc::new(BlockRun { planner: self, node, block, jobs })))
    }

    fn is_declared(&self, target: &Target, whole: bool) -> bool {
        let graph = self.walk.graph;
        let has_instance = |address: &InstanceAddress| {
            let jobs = graph.configured_block(&address.block()).and_then(|node| self.jobs(node));
            jobs.is_some_and(|jobs| jobs.declared.binary_search(address).is_ok())
        };
        match target {
            Target::Module(module) if whole => {
                graph.module_id(&module.path()).is_some()
                    && module.parent().is_some_and(|(it, _)| self.walk.frame_at(&it).is_some())
            }
            Target::Module(module) => self.walk.frame_at(module).is_some(),
            Target::Resource(it) if whole => {
                graph.configured_block(&it.block()).is_some() && self.walk.frame_at(&it.module).is_some()
            }
            Target::Resource(_) | Target::Instance(_) => {
                target.clone().into_instance().is_ok_and(|address| has_instance(&address))
            }
        }
    }

    fn check_replacements(&self) -> Diagnostics {
        let is_for_another_round = |address: &InstanceAddress| {
            let node = self.walk.graph.configured_block(&address.block());
            self.request.earlier.is_some() && node.is_some_and(|node| self.jobs(node).is_none())
        };
        let misses = |address: &&InstanceAddress| {
            !self.is_declared(&(*address).clone().into(), false) && !is_for_another_round(address)
        };
        let warning = |address| {
            Diagnostic::warning("A -replace option matches nothing")
                .detail(format!("The configuration declares no instance {address}."))
                .hint("If the block has `count` or `for_each`, give the key too. `terrane state list` shows the addresses.")
        };
        self.request.options.replace.iter().filter(misses).map(warning).collect()
    }

    fn into_plan(self) -> Plan {
        let mut plan =
            Plan { options: self.request.options.clone(), prior_state: self.state.clone(), ..Plan::default() };
        for address in self.state.resources.keys().filter(|address| address.resource.mode == Mode::Data) {
            if self.walk.graph.configured_block(&address.block()).is_none() {
                let instances = self.state.resources[address].instances.keys().map(|key| address.instance(key.clone()));
                instances
                    .filter(|it| self.selection.names_instance(it))
                    .for_each(|it| drop(plan.prior_state.remove_instance(&it)));
            }
        }
        for job in self.blocks.into_iter().filter_map(OnceLock::into_inner).flat_map(|block| block.jobs) {
            let Some(finding) = job.finding.into_inner() else { continue };
            if let Some((provider, object)) = finding.stored {
                let provider = provider.with_key(Default::default());
                let was_with = self.state.resources.get(&job.address.resource_address()).map(|it| &it.provider);
                // What has not changed stays shared with the stored state.
                if object.is_none()
                    || object.as_ref() != self.state.object(&job.address, job.deposed)
                    || was_with != Some(&provider)
                {
                    plan.prior_state.set_object(&job.address, job.deposed, &provider, object);
                }
            }
            plan.changes.extend(finding.change.map(|change| *change));
            let differences = if job.address.resource.mode == Mode::Data { &mut plan.rereads } else { &mut plan.drift };
            differences.extend(finding.drift.map(|change| *change));
            plan.unrefreshed += usize::from(finding.unrefreshed);
        }
        for changes in [&mut plan.changes, &mut plan.drift, &mut plan.rereads] {
            changes.sort_by(|a, b| (&a.address, a.deposed).cmp(&(&b.address, b.deposed)));
        }
        plan.invocations = self.invocations.into_inner();
        plan.invocations.sort_by_cached_key(|it| {
            (it.trigger.as_ref().map(|it| (it.resource.clone(), it.block_index, it.list_index)), it.address.clone())
        });
        outputs::plan(self.walk, &self.selection, &mut plan);
        plan.checks = self.walk.checks.results(self.walk.graph);
        plan.relevant_attributes = relevant::attributes(self.walk, &plan);
        plan
    }
}

struct BlockRun<'p, 'a> {
    planner: &'p Planner<'a>,
    node: NodeId,
    block: &'a Block<'a>,
    jobs: &'p BlockJobs<'a>,
}

impl BlockRun<'_, '_> {
    fn plan(&self, job: &Job, finding: &mut Finding) -> Result<(), Diagnostics> {
        let (planner, walk) = (self.planner, self.planner.walk);
        let instance = match &job.role {
            Role::Declared(frame, each) => {
                walk.declared_instance(self.block, frame, job.address.key.clone(), each.clone())?
            }
            Role::Generated => walk.stored_instance(self.block, job.address.clone(), self.block.provider.clone())?,
            Role::Undeclared(reason) => return planner.plan_undeclared(self.block, job, *reason, finding),
        };
        match job.address.resource.mode {
            Mode::Data => planner.plan_data(&instance, &self.jobs.wait_set, finding),
            _ => planner.plan_managed(&instance, self.node, job, finding),
        }
    }
}

impl Batch for BlockRun<'_, '_> {
    fn parts(&self) -> usize {
        self.jobs.jobs.len()
    }

    fn run(&self, part: usize) -> Outcome {
        let (job, mut finding) = (&self.jobs.jobs[part], Finding::default());
        let result = self.plan(job, &mut finding);
        job.finding.get_or_init(|| finding);
        self.planner.walk.ok(result)
    }

    fn finish(&self) -> Outcome {
        let walk = self.planner.walk;
        for frame in walk.frames_of(self.node).iter().filter(|_| self.block.config.is_some()) {
            let current = self.jobs.in_module(&frame.address).filter(|job| job.deposed.is_none());
            let fresh = current.map(|job| (job.address.key.clone(), job.finding.get().and_then(|it| it.value.clone())));
            walk.set_value(self.node, frame, walk.block_value(self.node, frame, self.planner.state, fresh.collect()));
        }
        Ok(())
    }
}
