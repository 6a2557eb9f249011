//! Evaluates a node that every kind of walk treats alike.

use terrane_config::Check;
use terrane_diagnostic::{OrReport, Reported};
use terrane_model::{Checkable, InstanceKey, Mode, Target};

use super::each_frame::set_in_each_frame;
use super::ephemeral::open_instance;
use super::outputs::output_value;
use super::providers::start_provider;
use super::unstored::start_instances;
use super::variables::variable_value;
use crate::conditions::{ConditionRole, Owner};
use crate::evaluation::{Expansion, check_total};
use crate::graph::{ModuleId, NodeId, NodeKind};
use crate::halt::{Halt, try_all};
use crate::instance::configure_action;
use crate::schedule::Remaining;
use crate::walk::Walk;

/// Evaluates a node, or gives its instances to the scheduler if each makes calls to a provider.
///
/// Does nothing for a resource, a data source, a list or the triggers of a resource: those are the caller's.
pub fn start_node<'w>(walk: &'w Walk<'w>, node: NodeId) -> Result<Remaining<'w>, Halt> {
    if let NodeKind::Provider(provider) = &walk.graph.nodes[node].kind {
        return Ok(start_provider(walk, node, provider)?);
    }
    match walk.graph.block_at(node) {
        Some(block) if block.mode() == Mode::Ephemeral => Ok(start_instances(walk, block, open_instance)?),
        Some(block) if block.mode() == Mode::Action => Ok(start_instances(walk, block, configure_action)?),
        _ => evaluate(walk, node).map(|()| Remaining::Nothing),
    }
}

/// Evaluates a node that needs no provider, and does nothing for any other.
pub fn evaluate(walk: &Walk, node: NodeId) -> Result<(), Halt> {
    let module = walk.graph.nodes[node].module;
    match &walk.graph.nodes[node].kind {
        NodeKind::ModuleStart => expand_module(walk, module)?,
        NodeKind::Variable(variable) => {
            set_in_each_frame(walk, node, |frame| variable_value(walk, node, frame, variable))?;
        }
        NodeKind::Local(local) => set_in_each_frame(walk, node, |frame| {
            walk.scope_of_named(node, frame).evaluate(&local.value).or_report(walk.sink)
        })?,
        NodeKind::Output(output) => set_in_each_frame(walk, node, |frame| output_value(walk, node, frame, output))?,
        NodeKind::Check(check) => check_assertions(walk, node, check)?,
        NodeKind::Provider(_) | NodeKind::Block(_) | NodeKind::ModuleEnd | NodeKind::Triggers(_) => {}
    }
    Ok(())
}

/// Makes the frames of a called module. The root has its one frame from the start.
fn expand_module(walk: &Walk, module: ModuleId) -> Result<(), Halt> {
    let Some(caller) = walk.graph.modules[module].caller else { return Ok(()) };
    let call = caller.call;
    let mut expansion = Expansion::new(module);
    for outer in walk.values().frames(caller.module) {
        let whole_call = || Target::Module(outer.address.child(&call.name, InstanceKey::None));
        let instances = walk.instances_or_postpone(outer, &call.repetition, whole_call)?;
        if instances.is_none() {
            walk.note_gap(walk.graph.modules[module].start);
        }
        expansion.add_call(walk.graph, outer, &call.name, instances);
        check_total(expansion.frames().len(), &call.span).or_report(walk.sink)?;
    }
    walk.values().set_expansion(expansion);
    Ok(())
}

fn check_assertions(walk: &Walk, node: NodeId, check: &Check) -> Result<(), Reported> {
    let subject = Checkable::Check(check.name.clone());
    let outcome = try_all(walk.values().frames_of(node), |frame| {
        let owner = Owner::named(&frame.address, &subject);
        // A check has failed already if its data source could not be read.
        if walk.overridden_outputs(frame).is_some() || walk.conditions.tally.has_failed(owner) {
            return Ok(());
        }
        walk.conditions.require(&check.assertions, ConditionRole::Assertion, owner, &walk.scope(frame))
    });
    walk.conditions.tally.reach(node);
    outcome
}
