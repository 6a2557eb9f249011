//! The walk that needs no variables, no state and no configured provider. Every plan begins with it.

mod blocks;
mod imports;
mod lifecycle;

use terrane_config::Inputs;
use terrane_diagnostic::{Reported, Sink};
use terrane_model::State;

use self::blocks::validate_block;
use self::imports::check_imports_into_modules;
pub use self::imports::no_import_target;
use crate::context::Context;
use crate::evaluation::Files;
use crate::graph::{Graph, NodeId, NodeKind, Selection, build_graph_despite_references};
use crate::halt::Halt;
use crate::messages::{KnownMistakes, in_their_modules};
use crate::nodes::{evaluate, run_blocks, validate_provider};
use crate::providers::Sessions;
use crate::rules::Rules;
use crate::schedule::Remaining;
use crate::walk::{Setting, Walk};

/// Builds the graph, and reports what is wrong in it. A graph with mistakes is given too, to be searched for more.
///
/// After an earlier error, such as a move that could not be made, it stops at the mistakes that building finds.
pub fn validated_graph<'a>(context: &'a Context<'a>, state: &State, sink: &Sink) -> Result<Graph<'a>, Reported> {
    let so_far = sink.stop_if_errors();
    let (graph, known) = KnownMistakes::of(sink, |sink| {
        let (graph, found) = Sink::collect(|sink| build_graph_despite_references(context, state, sink));
        sink.report_all(in_their_modules(found, context.config));
        graph
    });
    let graph = graph?;
    so_far?;
    check_imports_into_modules(context.config, sink);
    let (_, found) = Sink::collect(|sink| run(context, &graph, sink));
    sink.report_all(known.sift(found));
    Ok(graph)
}

fn run(context: &Context, graph: &Graph, sink: &Sink) -> Result<(), Halt> {
    let inputs = &Inputs::default();
    let sessions = &Sessions::for_validation(context);
    let setting = Setting { context, graph, inputs, sessions, plan_timestamp: None, files: &Files::Unwatched, sink };
    let walk = Walk::new(setting, &Rules::VALIDATE);
    run_blocks(&walk, &Selection::everything(graph).nodes, &|node| {
        validate_node(&walk, node)?;
        Ok(Remaining::Nothing)
    })
}

/// A mistake in a block or a named value holds nothing back: its value is unknown, and more mistakes can be found.
fn validate_node(walk: &Walk, node: NodeId) -> Result<(), Halt> {
    match &walk.graph.nodes[node].kind {
        NodeKind::Block(block) => _ = validate_block(walk, &walk.graph.blocks[*block]),
        NodeKind::Variable(_) | NodeKind::Local(_) | NodeKind::Output(_) => _ = evaluate(walk, node),
        NodeKind::Provider(provider) => validate_provider(walk, node, provider)?,
        _ => evaluate(walk, node)?,
    }
    Ok(())
}
