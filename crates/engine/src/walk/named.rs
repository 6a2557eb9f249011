//! Variables and outputs.

use std::fmt::Display;

use terrane_config::{Output, Variable};
use terrane_diagnostic::{Diagnostic, Span};
use terrane_model::{Checkable, InstanceKey};
use terrane_value::limits::LimitError;
use terrane_value::{Marks, Value};

use super::deprecated::Deprecations;
use super::{Frame, Phase, Stage, Walk};
use crate::found::Diagnostics;
use crate::graph::NodeId;

impl Walk<'_> {
    pub(super) fn variable(&self, node: NodeId, frame: &Frame, variable: &Variable) -> Result<Value, Diagnostics> {
        let (given, place) = self.given(node, frame, variable)?;
        let unknown = Value::unknown(variable.constraint.ty().clone());
        let value = match (self.phase, given) {
            (Phase::Validate, None) => unknown,
            (Phase::Validate, given) => settle(variable, given, place).map(|_| unknown)?,
            (phase, None) if phase.only_looks() && variable.default.is_none() => unknown,
            (_, given) => settle(variable, given, place)?,
        };
        let value = value.with_marks(declared_marks(variable.sensitive, variable.ephemeral));
        self.set_value(node, frame, value.clone());
        let subject = Checkable::Variable(variable.name.clone());
        self.require(
            self.scope(frame),
            (frame, &subject, &InstanceKey::None),
            &variable.validations,
            Stage::Validation(place),
        )?;
        Ok(value)
    }

    /// The value from outside, and where to report what is wrong with it.
    fn given<'s>(
        &'s self,
        node: NodeId,
        frame: &Frame,
        variable: &'s Variable,
    ) -> Result<(Option<Value>, &'s Span), Diagnostics> {
        let Some(((_, call), outer)) = self.graph.modules[frame.module].caller.zip(self.caller_of(frame)) else {
            let input = self.inputs.values.get(&variable.name).filter(|_| self.phase != Phase::Validate);
            if let Some(message) = variable.deprecated.as_ref().filter(|_| input.is_some_and(|it| !it.value.is_null()))
            {
                let warning = Diagnostic::warning("Deprecated variable got a value").at(&message.span);
                self.report(warning.detail(format!("var.{} is deprecated: {}", variable.name, message.value)));
            }
            let place =
                input.and_then(|input| input.span.as_ref().filter(|_| !variable.sensitive && !variable.ephemeral));
            return Ok((input.map(|input| input.value.clone()), place.unwrap_or(&variable.span)));
        };
        let Some(argument) = call.arguments.get(&variable.name) else { return Ok((None, &variable.span)) };
        let value = self.scope_of(node, outer).with_each(&frame.each).evaluate(&argument.value)?;
        if let Some(message) = variable.deprecated.as_ref().filter(|_| !value.is_null()) {
            let warning = Diagnostic::warning("Deprecated variable got a value").at(argument.value.span());
            self.report(
                warning
                    .detail(format!("var.{} of module.{} is deprecated: {}", variable.name, call.name, message.value)),
            );
        }
        Ok((Some(value), argument.value.span()))
    }

    pub fn output_preconditions(&self, frame: &Frame, output: &Output) -> Result<(), Diagnostics> {
        let checked = (frame, &Checkable::Output(output.name.clone()), &InstanceKey::None);
        self.require(self.scope(frame), checked, &output.preconditions, Stage::Output)
    }

    pub(super) fn output(&self, node: NodeId, frame: &Frame, output: &Output) -> Result<Value, Diagnostics> {
        self.output_preconditions(frame, output)?;
        let (scope, subject) = (self.scope_of(node, frame), Checkable::Output(output.name.clone()));
        let deprecations = if output.deprecated.is_some() { Deprecations::Ignored } else { Deprecations::Contained };
        let mut value = scope.warning_of(deprecations).evaluate(&output.value)?;
        if let Some(constraint) = &output.constraint {
            value = constraint.apply(&value).map_err(|cause| {
                Diagnostic::error("Invalid output value")
                    .at(output.value.span())
                    .detail(format!("The value of output.{} does not fit its type: {cause}.", output.name))
                    .hint("Change the value, or the output's `type`.")
            })?;
        }
        if frame.address.is_root() {
            self.check_without_caller(output)?;
            if matches!(self.phase, Phase::Plan | Phase::Refresh | Phase::Apply) {
                value.check_storable().map_err(|cause| unstorable(&subject, cause).at(output.value.span()))?;
            }
        }
        check_exposure(frame, output, &value)?;
        Ok(value.with_marks(declared_marks(output.sensitive, output.ephemeral)))
    }

    fn check_without_caller(&self, output: &Output) -> Result<(), Diagnostics> {
        let deprecated = output.deprecated.iter().map(|message| {
            Diagnostic::error("Root module output deprecated")
                .at(&message.span)
                .detail("The root module has no caller to warn.")
                .hint("Remove `deprecated`.")
        });
        // A test may look at the ephemeral outputs of a module that is meant to be called.
        let ephemeral = (output.ephemeral && !self.context.policy.allows_ephemeral_root_outputs).then(|| {
            Diagnostic::error("Ephemeral output not allowed")
                .at(&output.span)
                .detail("The root module's outputs are kept in the state.")
                .hint("Remove the output, or use it only in a called module.")
        });
        let errors: Diagnostics = deprecated.chain(ephemeral).collect();
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }
}

fn declared_marks(sensitive: bool, ephemeral: bool) -> Marks {
    [(sensitive, Marks::SENSITIVE), (ephemeral, Marks::EPHEMERAL)]
        .into_iter()
        .filter_map(|(on, mark)| on.then_some(mark))
        .collect()
}

/// Applies the default and the type.
fn settle(variable: &Variable, given: Option<Value>, place: &Span) -> Result<Value, Diagnostic> {
    let name = &variable.name;
    let invalid = |detail: String, hint: String| {
        Diagnostic::error("Invalid value for input variable").at(place).detail(detail).hint(hint)
    };
    let value = match (given, &variable.default) {
        (Some(given), _) if variable.nullable || !given.is_null() => given,
        (_, Some(default)) => return Ok(default.clone()),
        (Some(_), None) => {
            return Err(invalid(format!("var.{name} is not nullable, and has no default."), "Give it a value.".into()));
        }
        (None, None) => return Err(unset(variable).at(place)),
    };
    if value.deep_marks().contains(Marks::EPHEMERAL) && !variable.ephemeral {
        let hint = "Declare the variable with `ephemeral = true`, or use ephemeralasnull().";
        return Err(invalid(
            format!("var.{name} is not ephemeral, so it cannot take an ephemeral value."),
            hint.into(),
        ));
    }
    variable.constraint.apply(&value).map_err(|cause| {
        // The path of a fault holds keys, which are part of a secret.
        let cause = if variable.sensitive || variable.ephemeral || value.has_marks() {
            cause.message
        } else {
            cause.to_string()
        };
        let hint = format!("Give it a {}, as declared at {}.", variable.constraint.ty(), variable.span);
        invalid(format!("The value does not fit the type of var.{name}: {cause}."), hint)
    })
}

pub fn unset(variable: &Variable) -> Diagnostic {
    let name = &variable.name;
    Diagnostic::error("No value for required variable")
        .at(&variable.span)
        .detail(format!("var.{name} is not set, and has no default."))
        .hint(format!("Set it with -var, -var-file or the environment variable TF_VAR_{name}."))
}

pub fn unstorable(subject: &dyn Display, cause: LimitError) -> Diagnostic {
    let hint = match cause {
        LimitError::Infinity => "Look for a division by zero.",
        _ => "Look for a value that is doubled or wrapped again at each step.",
    };
    Diagnostic::error("The state cannot hold this value").detail(format!("For {subject}: {cause}.")).hint(hint)
}

fn check_exposure(frame: &Frame, output: &Output, value: &Value) -> Result<(), Diagnostic> {
    let marks = value.deep_marks();
    if marks.contains(Marks::EPHEMERAL) && !output.ephemeral {
        return Err(Diagnostic::error("Ephemeral value not allowed")
            .at(output.value.span())
            .detail(format!("output.{} is not ephemeral, so it cannot hold an ephemeral value.", output.name))
            .hint("Use ephemeralasnull(), or in a called module set `ephemeral = true` on the output."));
    }
    if marks.contains(Marks::SENSITIVE) && !output.sensitive && frame.address.is_root() {
        return Err(Diagnostic::error("Output refers to sensitive values")
            .at(&output.span)
            .detail(format!("output.{} would show a sensitive value.", output.name))
            .hint("Add `sensitive = true` to confirm that it is meant to hold one."));
    }
    Ok(())
}
