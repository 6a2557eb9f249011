//! The value of an output, and what an output may not let out of its module.

use terrane_config::Output;
use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported};
use terrane_model::Checkable;
use terrane_value::{Marks, Value};

use super::variables::declared_marks;
use crate::conditions::{ConditionRole, Owner};
use crate::evaluation::{Deprecations, Frame};
use crate::graph::NodeId;
use crate::object::unstorable;
use crate::walk::Walk;

pub fn output_value(walk: &Walk, node: NodeId, frame: &Frame, output: &Output) -> Result<Value, Reported> {
    check_output_preconditions(walk, frame, output)?;
    let deprecations = if output.deprecated.is_some() { Deprecations::Ignored } else { Deprecations::Contained };
    let scope = walk.scope_of_named(node, frame).warning_of(deprecations);
    let value = scope.evaluate(&output.value).or_report(walk.sink)?;
    let value = with_declared_type(output, value).map_err(|error| scope.claim(error)).or_report(walk.sink)?;
    if frame.address.is_root() {
        check_root_output(walk, output, &value).or_report(walk.sink)?;
    }
    check_exposure(walk, frame, output, &value).map_err(|error| scope.claim(error)).or_report(walk.sink)?;
    Ok(value.with_marks(declared_marks(output.sensitive, output.ephemeral)))
}

pub fn check_output_preconditions(walk: &Walk, frame: &Frame, output: &Output) -> Result<(), Reported> {
    let subject = Checkable::Output(output.name.clone());
    let owner = Owner::named(&frame.address, &subject);
    walk.conditions.require(&output.preconditions, ConditionRole::OutputPrecondition, owner, &walk.scope(frame))
}

fn with_declared_type(output: &Output, value: Value) -> Result<Value, Diagnostic> {
    let Some(constraint) = &output.constraint else { return Ok(value) };
    constraint.apply(&value).map_err(|cause| {
        Diagnostic::error("Invalid output value")
            .at(output.value.span())
            .detail(format!("The value of output.{} does not fit its type: {cause}.", output.name))
            .hint("Change the value, or the output's `type`.")
    })
}

/// The root module has no caller, and its outputs go into the state.
fn check_root_output(walk: &Walk, output: &Output, value: &Value) -> Result<(), Errors> {
    let mut errors = Vec::new();
    if let Some(message) = &output.deprecated {
        errors.push(
            Diagnostic::error("Root module output deprecated")
                .at(&message.span)
                .detail("The root module has no caller to warn.")
                .hint("Remove `deprecated`."),
        );
    }
    if output.ephemeral && !walk.context.policy.allows_ephemeral_root_outputs {
        errors.push(
            Diagnostic::error("Ephemeral output not allowed")
                .at(&output.span)
                .detail("The root module's outputs are kept in the state.")
                .hint("Remove the output, or use it only in a called module."),
        );
    }
    Errors::check(errors)?;
    if walk.rules.stores_outputs
        && let Err(cause) = value.check_storable()
    {
        return Err(unstorable(&Checkable::Output(output.name.clone()), cause).at(output.value.span()).into());
    }
    Ok(())
}

fn check_exposure(walk: &Walk, frame: &Frame, output: &Output, value: &Value) -> Result<(), Diagnostic> {
    let marks = value.deep_marks();
    if marks.contains(Marks::EPHEMERAL) && !output.ephemeral {
        return Err(Diagnostic::error("Ephemeral value not allowed")
            .at(output.value.span())
            .detail(format!("output.{} is not ephemeral, so it cannot hold an ephemeral value.", output.name))
            .hint("Use ephemeralasnull(), or in a called module set `ephemeral = true` on the output."));
    }
    if marks.contains(Marks::SENSITIVE)
        && !output.sensitive
        && frame.address.is_root()
        && walk.rules.refuses_exposed_secrets
    {
        return Err(Diagnostic::error("Output refers to sensitive values")
            .at(&output.span)
            .detail(format!("output.{} would show a sensitive value.", output.name))
            .hint("Add `sensitive = true` to confirm that it is meant to hold one."));
    }
    Ok(())
}
