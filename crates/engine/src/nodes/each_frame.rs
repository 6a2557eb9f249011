//! Gives a node its value in every instance of its module.

use terrane_diagnostic::Reported;
use terrane_value::{Type, Value};

use crate::evaluation::Frame;
use crate::graph::{NodeId, NodeKind};
use crate::halt::try_all;
use crate::walk::Walk;

/// `value_in` is not asked for a module instance whose outputs a test gives.
pub fn set_in_each_frame(
    walk: &Walk,
    node: NodeId,
    value_in: impl Fn(&Frame) -> Result<Value, Reported>,
) -> Result<(), Reported> {
    let outcome = try_all(walk.values().frames_of(node), |frame| {
        let value = match (walk.overridden_outputs(frame), &walk.graph.nodes[node].kind) {
            (None, _) => value_in(frame)?,
            (Some(outputs), NodeKind::Output(output)) => {
                outputs.get(&output.name).cloned().unwrap_or(Value::null(Type::Dynamic))
            }
            (Some(_), _) => Value::unknown(Type::Dynamic),
        };
        walk.values().set(node, frame, value);
        Ok(())
    });
    walk.conditions.tally.reach(node);
    outcome
}
