//! Evaluates a configuration against objects that exist, or that a plan foresees, and changes nothing.

use std::collections::BTreeMap;

use terrane_config::Inputs;
use terrane_diagnostic::{Reported, Sink};
use terrane_eval::Scope;
use terrane_model::{Plan, ResourceBlock, ResourceChange, State, changes_of};
use terrane_value::{Type, Value};

use crate::found::Diagnostics;
use crate::graph::{Graph, Kind, NodeId, ROOT, Selection};
use crate::schedule::Started;
use crate::walk::{Frame, Phase, Sessions, Setting, Walk};
use crate::{Context, add_new, concluded, tidy};

/// Hands `with` the root module's scope, after reporting what went wrong on the way. Variables without a value are unknown.
pub fn inspect<T>(
    context: &Context,
    state: &State,
    plan: Option<&Plan>,
    inputs: &Inputs,
    sink: &Sink,
    with: impl FnOnce(&dyn Scope) -> T,
) -> Result<T, Reported> {
    let mut diagnostics = Diagnostics::new();
    let Some(graph) = &Graph::build_despite_references(context, &State::default(), &mut diagnostics) else {
        return concluded(None, tidy(diagnostics), sink);
    };
    let (sessions, timestamp) = (&Sessions::default(), plan.map(|plan| plan.timestamp.as_str()));
    let walk = Walk::new(Setting { context, graph, inputs, sessions, timestamp, files: None }, Phase::Inspect);
    let (state, changes) = plan.map_or((state, &[][..]), |plan| (&plan.prior_state, &plan.changes));
    _ = walk.schedule(&graph.nodes, &Selection::everything(graph).nodes, &|_| 0, &|| false, &|node| {
        match &graph.nodes[node].kind {
            Kind::Block(block) if block.is_stored() => publish(&walk, node, state, changes),
            // No provider is configured, so ephemeral resources stay unknown.
            Kind::Block(_) | Kind::Provider(_) => Ok(None),
            _ => walk.evaluate(node).map(|()| None),
        }
    });
    add_new(&mut diagnostics, walk.take_diagnostics());
    let root = concluded(walk.frames(ROOT).first(), tidy(diagnostics), sink)?;
    Ok(with(&walk.scope(root)))
}

/// Gives a block the value of its stored objects, or what `changes` make of them.
pub fn publish<'w>(walk: &Walk, node: NodeId, state: &State, changes: &[ResourceChange]) -> Started<'w> {
    let Some((block, config)) = walk.graph.block(node).and_then(|block| Some((block, block.config?))) else {
        return Ok(None);
    };
    let value = |frame: &Frame| {
        let own = changes_of(changes, &frame.address, &config.name).iter().filter(|it| it.deposed.is_none());
        let fresh = own.map(|it| (it.address.key.clone(), it.outcome().cloned())).collect();
        let value = walk.block_value(node, frame, state, fresh);
        if let Some(attributes) = block.schema.block.ty().as_object().filter(|_| value.is_unknown()) {
            return attributes.map(|_, ty| Value::unknown(ty.clone())).into();
        }
        // With nothing stored, a block that would have instances is not empty but yet to come.
        let is_yet_to_come = value.element_count() == Some(0) && config.repetition.expression().is_some() && {
            let instances = walk.scope(frame).instances(&config.repetition);
            !instances.is_ok_and(|instances| instances.is_some_and(|instances| instances.is_empty()))
        };
        if is_yet_to_come { Value::unknown(Type::Dynamic) } else { value }
    };
    walk.frames_of(node).iter().for_each(|frame| walk.set_value(node, frame, value(frame)));
    Ok(None)
}

/// Each resource with those that it depends on, reduced to the shortest form.
pub fn dependency_graph(
    context: &Context,
    sink: &Sink,
) -> Result<BTreeMap<ResourceBlock, Vec<ResourceBlock>>, Reported> {
    let mut diagnostics = Diagnostics::new();
    let graph = Graph::build(context, &State::default(), &mut diagnostics);
    match graph {
        Some(graph) => Ok(graph.reduced_dependencies()),
        None => concluded(None, tidy(diagnostics), sink),
    }
}
