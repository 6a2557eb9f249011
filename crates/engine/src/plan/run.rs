//! The walk in which every selected instance is refreshed and planned.

use terrane_diagnostic::Diagnostic;
use terrane_model::{Event, InstanceAddress, Mode, ModulePath, Plan, PlanMode, Refresh, State, Target};

use super::actions::{plan_invoked, plan_triggers};
use super::ahead::start_reading_ahead;
use super::assemble::assemble;
use super::block::start_block;
use super::course::{PlanCourse, Stop};
use super::planner::Planner;
use super::request::Request;
use super::rounds::Rounds;
use crate::graph::{Block, NodeId, NodeKind};
use crate::halt::Halt;
use crate::moves::{Extent, Moves};
use crate::nodes::{Course, run_course, start_node};
use crate::providers::ProviderUsers;
use crate::schedule::Remaining;
use crate::walk::{Setting, Walk};

/// Gives as much of a plan as there is. Its errors are in the setting's sink.
pub fn walk_and_plan(setting: Setting, request: Request, state: &State, moves: &Moves) -> Plan {
    let walk = Walk::new(setting, request.rules());
    let rounds = Rounds::new(walk.graph, request.earlier_rounds);
    let planner = Planner::new(&walk, request, state, moves, &rounds);
    let is_complete = match run(&planner) {
        Ok(()) => true,
        Err(Halt::Postponed(_)) => request.is_a_round() && !walk.sink.has_errors(),
        Err(Halt::Reported(_) | Halt::Stopped) => false,
    };
    if is_complete {
        _ = plan_invoked(&planner);
        warn_of_idle_replace_options(&planner);
        check_sources_of_moves(&planner);
        if request.options.mode != PlanMode::Destroy {
            walk.sink.report_all(walk.gaps().advice());
        }
    }
    let mut plan = assemble(planner);
    rounds.postpone(&walk, moves, &mut plan);
    plan
}

fn run(planner: &Planner) -> Result<(), Halt> {
    let walk = planner.walk;
    let PlanCourse { nodes, selected, heights } = &PlanCourse::new(planner);
    let user_at = |node| match nodes[node] {
        Stop::Node => user_of_provider(planner, node),
        Stop::ReadAhead(_) | Stop::Gate => None,
    };
    let users = nodes.ids().filter(|node| selected.contains(*node)).filter_map(user_at);
    let users = ProviderUsers::new(walk.graph, walk.sessions, users);
    let course = Course {
        graph: nodes,
        selected,
        rank: &|node| heights[node],
        is_halted: &|| false,
        done: &|node| {
            if let Some(user) = user_at(node) {
                users.note_done(user);
            }
        },
        origin: &|node| match nodes[node] {
            Stop::Node => Some(node),
            Stop::ReadAhead(block) => Some(walk.graph.blocks[block].node),
            Stop::Gate => None,
        },
    };
    if planner.request.query.is_none() {
        announce(planner);
    }
    let outcome = run_course(walk, course, &|node| match nodes[node] {
        Stop::Node => start(planner, node),
        Stop::ReadAhead(block) => Ok(start_reading_ahead(planner, &walk.graph.blocks[block])),
        Stop::Gate => Ok(Remaining::Nothing),
    });
    walk.context.emit(Event::PlanEnded);
    outcome
}

/// A destroy needs its providers for another walk, and `-invoke` for its callers, so none ends before that.
fn user_of_provider<'a>(planner: &Planner<'a>, node: NodeId) -> Option<&'a Block<'a>> {
    let (graph, options) = (planner.walk.graph, planner.request.options);
    match graph.nodes[node].kind {
        _ if options.mode == PlanMode::Destroy || !options.invoke.is_empty() => None,
        NodeKind::Block(block) | NodeKind::Triggers(block) => Some(&graph.blocks[block]),
        _ => None,
    }
}

fn announce(planner: &Planner) {
    let mut blocks = 0;
    let mut refreshes = 0;
    for block in planner.walk.graph.blocks.iter() {
        if block.is_stored() && planner.selection.has(block.node) && !planner.rounds.has_applied(block) {
            blocks += 1;
        }
        if planner.request.options.refresh == Refresh::Full && !block.is_forgotten() {
            refreshes += planner.stored_objects(block).count();
        }
    }
    planner.walk.context.emit(Event::PlanStarted { blocks, refreshes });
}

fn start<'p>(planner: &'p Planner, node: NodeId) -> Result<Remaining<'p>, Halt> {
    let walk = planner.walk;
    walk.inherit_gaps(node);
    if walk.context.upstreams.is_some() {
        walk.foresight.inherit(walk.graph, node);
    }
    if let Some(block) = walk.graph.stored_block_at(node) {
        return start_block(planner, block);
    }
    if let Some(query) = planner.request.query
        && let Some(block) = walk.graph.block_at(node).filter(|block| block.mode() == Mode::List)
    {
        return Ok(query.start_list(walk, block, planner.state)?);
    }
    match walk.graph.nodes[node].kind {
        NodeKind::Triggers(block) => {
            plan_triggers(planner, &walk.graph.blocks[block])?;
            Ok(Remaining::Nothing)
        }
        _ => start_node(walk, node),
    }
}

fn warn_of_idle_replace_options(planner: &Planner) {
    for address in &planner.request.options.replace {
        let block = planner.walk.graph.declared_block(&address.block());
        let is_for_another_round =
            planner.request.is_a_round() && block.is_some_and(|block| planner.jobs_of(block).is_none());
        if !declares_instance(planner, address) && !is_for_another_round {
            let hint =
                "If the block has `count` or `for_each`, give the key too. `terrane state list` shows the addresses.";
            planner.walk.sink.report(
                Diagnostic::warning("A -replace option matches nothing")
                    .detail(format!("The configuration declares no instance {address}."))
                    .hint(hint),
            );
        }
    }
}

/// Only a plan of the whole configuration knows every instance that is declared.
fn check_sources_of_moves(planner: &Planner) {
    if planner.selection.is_partial() {
        return;
    }
    let values = planner.walk.values();
    let instances_of = |path: &ModulePath| values.frames_at(path).iter().map(|frame| frame.address.clone()).collect();
    planner.moves.check_sources(instances_of, |target, extent| declares(planner, target, extent), planner.walk.sink);
}

fn declares(planner: &Planner, target: &Target, extent: Extent) -> bool {
    let graph = planner.walk.graph;
    let exists = |module: &_| planner.walk.values().frame_at(module).is_some();
    match (target, extent) {
        (Target::Module(module), Extent::Whole) => {
            graph.module_id(&module.path()).is_some() && module.parent().is_some_and(|(caller, _)| exists(&caller))
        }
        (Target::Module(module), Extent::OneInstance) => exists(module),
        (Target::Resource(resource), Extent::Whole) => {
            graph.declared_block(&resource.block()).is_some() && exists(&resource.module)
        }
        (Target::Resource(_) | Target::Instance(_), _) => {
            target.clone().into_instance().is_ok_and(|address| declares_instance(planner, &address))
        }
    }
}

fn declares_instance(planner: &Planner, address: &InstanceAddress) -> bool {
    planner.jobs_at(&address.block()).is_some_and(|jobs| jobs.declares(address))
}
