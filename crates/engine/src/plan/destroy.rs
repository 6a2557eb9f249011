//! A destroy plan: a normal walk to refresh the state, then a delete for each object that is left.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_model::state::Object;
use terrane_model::{ActionInvocation, DeposedKey, InstanceAddress, Mode, Plan, Refresh, ResourceChange, State};

use super::actions::set_off_by_delete;
use super::assemble::in_written_order;
use super::outputs::output_deletion;
use super::relevant::relevant_attributes;
use super::request::Request;
use super::run::walk_and_plan;
use super::undeclared::{deletion, forgetting};
use crate::graph::{Block, BlockId, Graph, NodeId, NodeKind, Selection};
use crate::halt::Halt;
use crate::id::IdSet;
use crate::instance::{Instance, check_protection, foresee_provisioners, load};
use crate::messages::placed;
use crate::moves::Moves;
use crate::nodes::{Course, publish_stored, run_course, start_node};
use crate::pacing::Purpose;
use crate::rules::Rules;
use crate::schedule::{Batch, LaneId, Remaining};
use crate::skip_destroy::{is_spared, why_spared};
use crate::walk::{Setting, Walk};

/// Gives as much of a plan as there is. Its errors are in the setting's sink.
pub fn plan_destroy(setting: Setting, request: Request, state: &State, moves: &Moves) -> Plan {
    let mut plan = Plan { options: request.options.clone(), prior_state: state.clone(), ..Plan::default() };
    let refreshes = request.options.refresh != Refresh::Skip && !state.resources.is_empty();
    if refreshes {
        let refreshed = walk_and_plan(setting, request, state, moves);
        (plan.prior_state, plan.upstream_reads) = (refreshed.prior_state, refreshed.upstream_reads);
        if setting.sink.has_errors() {
            return plan;
        }
    }
    let walk = Walk::new(setting, &Rules::INSPECT);
    let selection = Selection::for_destroy(walk.graph, request.options, &plan.prior_state);
    let doomed = doomed(walk.graph, &selection, &plan.prior_state);
    // The walk that refreshed has seen to the moves.
    let moves_to_show = if refreshes { None } else { Some(moves) };
    _ = run(&walk, &plan.prior_state, &doomed, moves_to_show);
    plan.changes = doomed.iter().filter_map(|doomed| doomed.change.get().cloned()).collect();
    plan.invocations =
        in_written_order(doomed.iter().filter_map(|it| it.invocations.get()).flatten().cloned().collect());
    if !selection.is_partial() {
        plan.outputs = plan.prior_state.outputs.iter().map(|(name, old)| output_deletion(name, old)).collect();
    }
    plan.relevant_attributes = relevant_attributes(&walk, &plan);
    plan.checks = walk.conditions.tally.take_results();
    plan
}

/// An object that the destroy takes in.
struct Doomed<'a> {
    block: &'a Block<'a>,
    address: InstanceAddress,
    deposed: Option<DeposedKey>,
    object: Arc<Object>,
    change: OnceLock<ResourceChange>,
    invocations: OnceLock<Vec<ActionInvocation>>,
}

fn doomed<'a>(graph: &'a Graph<'a>, selection: &Selection, state: &State) -> Vec<Doomed<'a>> {
    let mut found = Vec::new();
    for (address, provider, instance) in state.instances() {
        if address.resource.mode == Mode::Managed
            && let Some(block) = graph.owner(&address.block(), provider)
            && selection.has(block.node)
            && selection.has_instance(block, &address)
        {
            for (deposed, object) in instance.objects() {
                let (address, object) = (address.clone(), object.clone());
                found.push(Doomed {
                    block,
                    address,
                    deposed,
                    object,
                    change: OnceLock::new(),
                    invocations: OnceLock::new(),
                });
            }
        }
    }
    found
}

/// The nodes that the `lifecycle` blocks of the doomed objects need.
fn lifecycle_nodes(graph: &Graph, doomed: &[Doomed]) -> Vec<NodeId> {
    let blocks: IdSet<BlockId> = doomed.iter().map(|object| object.block.id).collect();
    let is_needed = |node: &NodeId| match graph.nodes[*node].kind {
        NodeKind::Block(block) => blocks.contains(block) && graph.blocks[block].computed_protection().is_some(),
        NodeKind::Triggers(block) => blocks.contains(block) && graph.blocks[block].has_destroy_triggers(),
        _ => false,
    };
    graph.nodes.ids().filter(is_needed).collect()
}

/// Evaluates just what the deletes need, from the state, and then plans them.
fn run(walk: &Walk, state: &State, doomed: &[Doomed], moves_to_show: Option<&Moves>) -> Result<(), Halt> {
    let mut by_provider: BTreeMap<NodeId, Vec<&Doomed>> = BTreeMap::new();
    for object in doomed {
        by_provider.entry(object.block.provider_node).or_default().push(object);
    }
    let mut nodes = walk.graph.nodes.shape();
    let all_configured = nodes.add(());
    for node in lifecycle_nodes(walk.graph, doomed) {
        nodes.connect(node, all_configured);
    }
    let mut deletes = BTreeMap::new();
    for (provider, doomed) in by_provider {
        let node = nodes.add(());
        nodes.connect(provider, all_configured);
        nodes.connect(all_configured, node);
        deletes.insert(node, Arc::new(Deletes { walk, moves_to_show, doomed }));
    }
    let course = Course {
        graph: &nodes,
        selected: &nodes.with_all_before(deletes.keys().copied()),
        rank: &|_| 0,
        is_halted: &|| false,
        done: &|_| {},
        origin: &|node| if node < all_configured { Some(node) } else { None },
    };
    run_course(walk, course, &|node| {
        if node == all_configured {
            return Ok(Remaining::Nothing);
        }
        if let Some(deletes) = deletes.get(&node) {
            return Ok(Remaining::Parts(deletes.clone()));
        }
        let Some(block) = walk.graph.stored_block_at(node) else { return start_node(walk, node) };
        publish_stored(walk, block, state, &[]);
        Ok(Remaining::Nothing)
    })
}

/// The deletes that one provider block has to plan.
struct Deletes<'a> {
    walk: &'a Walk<'a>,
    moves_to_show: Option<&'a Moves>,
    doomed: Vec<&'a Doomed<'a>>,
}

impl Batch for Deletes<'_> {
    fn parts(&self) -> usize {
        self.doomed.len()
    }

    fn lane(&self) -> Option<LaneId> {
        self.walk.lane(self.doomed.first()?.block, Purpose::Other)
    }

    fn run(&self, part: usize) -> Result<(), Reported> {
        let walk = self.walk;
        let Doomed { block, address, deposed, object, change: planned, invocations } = self.doomed[part];
        let provider = block.provider.with_key(object.provider_key.clone());
        let instance = &Instance::at(walk, block, address.clone(), provider).or_report(walk.sink)?;
        let remote = load(instance, object)?.remote;
        let change = if is_spared(block, object) {
            ResourceChange { reason: why_spared(block), ..forgetting(instance, &remote) }
        } else {
            if block.is_forgotten() {
                walk.sink.report(deleted_although_removed(block));
            }
            deletion(instance, &remote)?
        };
        let moved_from = self.moves_to_show.and_then(|moves| moves.earlier_address(address)).cloned();
        let change = planned.get_or_init(|| ResourceChange { deposed: *deposed, moved_from, ..change });
        foresee_provisioners(instance, change);
        if deposed.is_none() && !walk.context.policy.destroy_ignores_prevent_destroy {
            check_protection(instance, change.action)?;
        }
        let set_off = set_off_by_delete(instance, change)?;
        invocations.get_or_init(|| set_off);
        Ok(())
    }
}

fn deleted_although_removed(block: &Block) -> Diagnostic {
    let address = &block.address;
    let advice = Diagnostic::advice("A destroy does not obey `removed` blocks")
        .detail(format!("{address} is deleted, as Terraform would, although its block says `destroy = false`."))
        .hint("To keep it, apply the `removed` block before you destroy.");
    placed(advice, block.span())
}
