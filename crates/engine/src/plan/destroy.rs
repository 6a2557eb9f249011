//! A destroy plan: a normal plan to refresh the state, then a delete for each object that is left.

use std::sync::{Arc, OnceLock};

use terrane_diagnostic::Diagnostic;
use terrane_model::state::Object;
use terrane_model::{DeposedKey, InstanceAddress, Mode, Plan, PlanOptions, Reason, Refresh, ResourceChange, State};

use super::skip_destroy::is_spared;
use super::undeclared::{deletion, departure};
use super::{Request, outputs, relevant};
use crate::apply::read_provisioners_files;
use crate::found::Diagnostics;
use crate::graph::{Block, Graph, Kind, NodeId, Selection};
use crate::inspect::publish;
use crate::moves::Moves;
use crate::schedule::{Batch, Outcome};
use crate::walk::{Phase, Setting, Walk};

pub(super) fn plan(
    request: Request,
    setting: Setting,
    state: &State,
    moves: &Moves,
    diagnostics: &mut Diagnostics,
) -> Plan {
    let mut plan = Plan { options: request.options.clone(), prior_state: state.clone(), ..Plan::default() };
    let refreshes = request.options.refresh != Refresh::Skip && !state.resources.is_empty();
    if refreshes {
        plan.prior_state = request.walk(setting, state, moves, diagnostics).prior_state;
        if diagnostics.has_errors() {
            return plan;
        }
    }
    let (walk, graph) = (Walk::new(setting, Phase::Inspect), setting.graph);
    let selection = destroy_selection(graph, request.options, &plan.prior_state);
    // The walk that refreshed has seen to the moves.
    let moves = Some(moves).filter(|_| !refreshes);
    let deletes = Arc::new(Deletes { walk: &walk, moves, doomed: doomed(graph, &selection, &plan.prior_state) });
    _ = run(&walk, &plan.prior_state, &deletes);
    plan.changes = deletes.doomed.iter().filter_map(|it| it.change.get().cloned()).collect();
    if !selection.is_partial() {
        plan.outputs = plan.prior_state.outputs.iter().map(|(name, old)| outputs::deletion(name, old)).collect();
    }
    plan.relevant_attributes = relevant::attributes(&walk, &plan);
    plan.checks = walk.checks.results(graph);
    diagnostics.extend(walk.take_diagnostics());
    plan
}

pub fn destroy_selection<'o>(graph: &Graph, options: &'o PlanOptions, state: &State) -> Selection<'o> {
    let mut stored = Vec::new();
    if !options.targets.is_empty() || !options.excludes.is_empty() {
        let owner = |(address, resource): (&terrane_model::ResourceAddress, &terrane_model::state::Resource)| {
            Some((address.block(), graph.owner(&address.block(), &resource.provider)?))
        };
        let owners: rustc_hash::FxHashMap<_, _> = state.resources.iter().filter_map(owner).collect();
        for (address, _, instance) in state.instances() {
            let dependencies = instance.objects().flat_map(|(_, object)| object.dependencies.iter());
            stored.extend(
                dependencies.filter_map(|dependency| Some((*owners.get(dependency)?, *owners.get(&address.block())?))),
            );
        }
    }
    Selection::for_destroy(graph, options, &stored)
}

struct Doomed<'a> {
    block: &'a Block<'a>,
    address: InstanceAddress,
    deposed: Option<DeposedKey>,
    object: Arc<Object>,
    change: OnceLock<ResourceChange>,
}

fn doomed<'a>(graph: &'a Graph<'a>, selection: &Selection, state: &State) -> Vec<Doomed<'a>> {
    let mut found = Vec::new();
    for (address, provider, instance) in
        state.instances().filter(|(address, ..)| address.resource.mode == Mode::Managed)
    {
        let block = graph
            .owner(&address.block(), provider)
            .filter(|node| selection.has(*node))
            .and_then(|node| graph.block(node));
        if let Some(block) = block.filter(|block| selection.has_instance(block, &address)) {
            let doom = |(deposed, object): (_, &Arc<Object>)| Doomed {
                block,
                address: address.clone(),
                deposed,
                object: object.clone(),
                change: OnceLock::new(),
            };
            found.extend(instance.objects().map(doom));
        }
    }
    found
}

/// Evaluates just what the providers need, from the state, and then plans the deletes.
fn run(walk: &Walk, state: &State, deletes: &Arc<Deletes>) -> Outcome {
    let graph = walk.graph;
    let providers: std::collections::BTreeSet<NodeId> =
        deletes.doomed.iter().map(|it| graph.provider_node(it.block)).collect();
    let mut selected = Selection::needing(graph, providers.iter().copied()).nodes;
    let mut steps = graph.nodes.map(|_, _| (), |_, _| ());
    let last = steps.add_node(());
    steps.extend_with_edges(providers.into_iter().map(|provider| (provider, last)));
    selected.push(true);
    walk.schedule(&steps, &selected, &|_| 0, &|| false, &|node| match graph
        .nodes
        .node_weight(node)
        .map(|node| &node.kind)
    {
        None => Ok(Some(deletes.clone())),
        Some(Kind::Block(block)) if block.is_stored() => publish(walk, node, state, &[]),
        Some(_) => walk.evaluate(node).map(|()| None),
    })
}

struct Deletes<'a> {
    walk: &'a Walk<'a>,
    moves: Option<&'a Moves>,
    doomed: Vec<Doomed<'a>>,
}

impl Deletes<'_> {
    fn plan(&self, doomed: &Doomed) -> Result<(), Diagnostics> {
        let provider = doomed.block.provider.with_key(doomed.object.provider_key.clone());
        let instance = self.walk.stored_instance(doomed.block, doomed.address.clone(), provider)?;
        let object = instance.load(&doomed.object)?.remote;
        let change = if is_spared(doomed.block, &doomed.object) {
            let reason = Some(Reason::ForgotBecauseLifecycleDestroyInState);
            ResourceChange { reason, ..departure(&instance, &object) }
        } else {
            self.warn_if_meant_to_be_forgotten(doomed.block);
            deletion(&instance, &object)?
        };
        let moved_from = self.moves.and_then(|moves| moves.earlier_address(&doomed.address)).cloned();
        let change = doomed.change.get_or_init(|| ResourceChange { deposed: doomed.deposed, moved_from, ..change });
        read_provisioners_files(&instance, change);
        let is_exempt = doomed.deposed.is_some() || instance.walk.context.policy.destroy_ignores_prevent_destroy;
        if is_exempt { Ok(()) } else { Ok(instance.check_protection(change.action)?) }
    }

    fn warn_if_meant_to_be_forgotten(&self, block: &Block) {
        if block.is_forgotten() {
            let advice = Diagnostic::advice("A destroy does not obey `removed` blocks")
                .detail(format!(
                    "{} is deleted, as Terraform would, although its block says `destroy = false`.",
                    block.address
                ))
                .hint("To keep it, apply the `removed` block before you destroy.");
            self.walk.report(block.span().into_iter().fold(advice, Diagnostic::at));
        }
    }
}

impl Batch for Deletes<'_> {
    fn parts(&self) -> usize {
        self.doomed.len()
    }

    fn run(&self, part: usize) -> Outcome {
        self.walk.ok(self.plan(&self.doomed[part]))
    }

    fn finish(&self) -> Outcome {
        Ok(())
    }
}
