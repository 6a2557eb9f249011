//! Evaluates a configuration against objects that exist, or that a plan foresees, and changes nothing.

mod configured;
mod rehearsal;
mod trial;

use terrane_config::{Inputs, Module};
use terrane_diagnostic::{Diagnostic, Reported, Sink, a_few, did_you_mean};
use terrane_eval::Scope;
use terrane_model::{DependencyGraph, ModuleInstance, Plan, ResourceChange, State};

pub use self::configured::Configured;
pub use self::rehearsal::{Rehearsal, Stage, Substitutes};
pub use self::trial::{Trial, Trials};
use crate::context::Context;
use crate::evaluation::Files;
use crate::graph::{Selection, build_graph, build_graph_despite_references};
use crate::halt::Halt;
use crate::messages::{Backlog, KnownMistakes, tidy};
use crate::nodes::{evaluate, publish_stored, run_blocks};
use crate::providers::Sessions;
use crate::rules::Rules;
use crate::schedule::Remaining;
use crate::walk::{Setting, Walk};

const MOST_NAMED: usize = 5;

/// Hands `with` a module and the scope of its instance, after reporting what went wrong on the way.
///
/// Variables without a value are unknown. With a plan, its own prior state takes the place of `state`.
pub fn inspect<T>(
    context: &Context,
    state: &State,
    plan: Option<&Plan>,
    inputs: &Inputs,
    module: &ModuleInstance,
    sink: &Sink,
    with: impl FnOnce(&Module, &dyn Scope) -> T,
) -> Result<T, Reported> {
    let backlog = Backlog::new();
    let build = |sink: &Sink| build_graph_despite_references(context, &State::default(), sink);
    let (graph, known) = KnownMistakes::of(&backlog.sink, build);
    let mut found = backlog.take();
    let graph = match &graph {
        Ok(graph) => graph,
        Err(reported) => {
            sink.report_all(tidy(found));
            return Err(*reported);
        }
    };
    let sessions = &Sessions::new(context);
    let plan_timestamp = plan.map(|plan| plan.timestamp.as_str());
    let files = &Files::Unwatched;
    let setting = Setting { context, graph, inputs, sessions, plan_timestamp, files, sink: &backlog.sink };
    let walk = Walk::new(setting, &Rules::INSPECT);
    let outcome = match plan {
        Some(plan) => evaluate_all(&walk, &plan.prior_state, &plan.changes),
        None => evaluate_all(&walk, state, &[]),
    };
    found.extend(known.sift(backlog.take()));
    sink.report_all(tidy(found));
    match outcome {
        Err(Halt::Reported(interrupted)) if context.cancellation.is_cancelled() => Err(interrupted),
        // What has failed is unknown, and the rest can still be looked at.
        _ => {
            let frame = walk.values().frame_at(module).ok_or_else(|| sink.fail(no_such_module(&walk, module)))?;
            Ok(with(graph.modules[frame.module].config, &walk.scope(frame)))
        }
    }
}

fn no_such_module(walk: &Walk, module: &ModuleInstance) -> Diagnostic {
    let error = Diagnostic::error(format!("There is no {module}"));
    if walk.values().undecided_call(module).is_some() {
        return error
            .detail("The instances of that module are not known yet.")
            .hint("Give the variables that its `count` or `for_each` needs, or apply what it needs.");
    }
    let instances: Vec<_> = walk.values().frames_at(&module.path()).iter().map(|it| it.address.to_string()).collect();
    if !instances.is_empty() {
        return error.hint(format!("Choose one of its instances: {}.", a_few(&instances, MOST_NAMED)));
    }
    let paths =
        walk.context.config.nodes().map(|node| node.path.to_string()).filter(|it| *it != module.path().to_string());
    let similar = did_you_mean(&module.path().to_string(), paths);
    error
        .hint(similar.unwrap_or_else(|| "Name a module that the configuration calls, and that has an instance.".into()))
}

/// No provider is configured, so ephemeral resources stay unknown.
fn evaluate_all(walk: &Walk, state: &State, changes: &[ResourceChange]) -> Result<(), Halt> {
    let graph = walk.graph;
    run_blocks(walk, &Selection::everything(graph).nodes, &|node| {
        if let Some(block) = graph.stored_block_at(node) {
            publish_stored(walk, block, state, changes);
        } else {
            evaluate(walk, node)?;
        }
        Ok(Remaining::Nothing)
    })
}

/// Each resource with those that it depends on, reduced to the shortest form. Warnings come only beside errors.
pub fn dependency_graph(context: &Context, sink: &Sink) -> Result<DependencyGraph, Reported> {
    let (graph, found) = Sink::collect(|sink| build_graph(context, &State::default(), sink));
    if graph.is_err() {
        sink.report_all(tidy(found));
    }
    Ok(graph?.reduced_dependencies())
}
