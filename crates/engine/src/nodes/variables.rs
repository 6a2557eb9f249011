//! The value of an input variable: what it is given, its default, its type and its validations.

use terrane_config::{ModuleCall, Variable};
use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported, Span};
use terrane_model::Checkable;
use terrane_value::{Marks, Value, ValueError};

use crate::conditions::{ConditionRole, Owner};
use crate::evaluation::Frame;
use crate::graph::NodeId;
use crate::rules::VariableRule;
use crate::walk::Walk;

/// What a variable gets from outside its module.
struct Given<'a> {
    value: Option<Value>,
    /// Where to report what is wrong with the value.
    place: &'a Span,
}

pub fn variable_value(walk: &Walk, node: NodeId, frame: &Frame, variable: &Variable) -> Result<Value, Reported> {
    let Given { value: given, place } = match (walk.graph.modules[frame.module].caller, walk.values().caller_of(frame))
    {
        (Some(caller), Some(outer)) => given_by_call(walk, node, variable, caller.call, outer, frame)?,
        _ => given_by_user(walk, variable),
    };
    let unknown = Value::unknown(variable.constraint.ty().clone());
    // Each instance of a call may be given the same long list.
    let argument = walk.graph.modules[frame.module].caller.and_then(|it| it.call.arguments.get(&variable.name));
    let convert = |value: &Value| {
        let apply = || {
            let converted = variable.constraint.apply(value)?;
            if walk.rules.advises_of_misspelt_attributes {
                walk.sink.report_all(variable.advice_on(value, place));
            }
            Ok(converted)
        };
        match argument {
            Some(argument) => walk.evaluator.memos[frame.module].convert(&argument.value, value, apply),
            None => apply(),
        }
    };
    let claim = |error| walk.scope(frame).claim(error);
    let value = match walk.rules.variables {
        VariableRule::AlwaysUnknown => {
            if given.is_some() {
                settle(variable, given, place, convert).map_err(claim).or_report(walk.sink)?;
            }
            unknown
        }
        VariableRule::UnknownIfUnset if given.is_none() && variable.default.is_none() => unknown,
        VariableRule::UnknownIfUnset | VariableRule::MustBeSet => match settle(variable, given, place, convert) {
            // An argument that is made from missing instances may be null, or empty.
            Err(_) if walk.gaps().reaches(node) => {
                walk.gaps().excuse(Some(place));
                unknown
            }
            settled => settled.map_err(claim).or_report(walk.sink)?,
        },
    };
    let value = value.with_marks(declared_marks(variable.sensitive, variable.ephemeral));
    // The validations refer to the variable itself.
    walk.values().set(node, frame, value.clone());
    let subject = Checkable::Variable(variable.name.clone());
    let owner = Owner::named(&frame.address, &subject);
    walk.conditions.require(&variable.validations, ConditionRole::Validation(place), owner, &walk.scope(frame))?;
    Ok(value)
}

fn given_by_user<'a>(walk: &'a Walk, variable: &'a Variable) -> Given<'a> {
    let Some(input) = walk.inputs.values.get(&variable.name) else {
        return Given { value: None, place: &variable.span };
    };
    if let Some(message) = &variable.deprecated
        && !input.value.is_null()
    {
        warn_of_deprecation(walk, &message.span, format!("var.{} is deprecated: {}", variable.name, message.value));
    }
    // A diagnostic quotes the line that it points at, which would show a secret.
    let is_secret = variable.sensitive || variable.ephemeral;
    let place = match &input.span {
        Some(span) if !is_secret => span,
        _ => &variable.span,
    };
    Given { value: Some(input.value.clone()), place }
}

/// The argument is evaluated in `outer`, with the `count` or `each` that has made `frame`.
fn given_by_call<'a>(
    walk: &Walk,
    node: NodeId,
    variable: &'a Variable,
    call: &'a ModuleCall,
    outer: &Frame,
    frame: &Frame,
) -> Result<Given<'a>, Reported> {
    let Some(argument) = call.arguments.get(&variable.name) else {
        return Ok(Given { value: None, place: &variable.span });
    };
    let place = argument.value.span();
    let scope = walk.scope_of_named(node, outer).with_each(&frame.each);
    // The argument is the caller's text, but each instance of a repeated call gets a value of its own.
    let owner = if call.repetition.expression().is_some() { frame } else { outer };
    let claim = |errors: Errors| errors.map(|error| walk.scope(owner).claim(error));
    let value = scope.evaluate(&argument.value).map_err(claim).or_report(walk.sink)?;
    if let Some(message) = &variable.deprecated
        && !value.is_null()
    {
        let detail = format!("var.{} of module.{} is deprecated: {}", variable.name, call.name, message.value);
        warn_of_deprecation(walk, place, detail);
    }
    Ok(Given { value: Some(value), place })
}

fn warn_of_deprecation(walk: &Walk, place: &Span, detail: String) {
    walk.sink.report(Diagnostic::warning("Deprecated variable got a value").at(place).detail(detail));
}

/// The marks that the `sensitive` and `ephemeral` arguments of a variable or an output ask for.
pub fn declared_marks(sensitive: bool, ephemeral: bool) -> Marks {
    let sensitive = if sensitive { Marks::SENSITIVE } else { Marks::NONE };
    let ephemeral = if ephemeral { Marks::EPHEMERAL } else { Marks::NONE };
    sensitive | ephemeral
}

/// Applies the default and the type.
fn settle(
    variable: &Variable,
    given: Option<Value>,
    place: &Span,
    convert: impl Fn(&Value) -> Result<Value, ValueError>,
) -> Result<Value, Diagnostic> {
    let name = &variable.name;
    let invalid = |detail: String, hint: &str| {
        Diagnostic::error("Invalid value for input variable").at(place).detail(detail).hint(hint)
    };
    let value = match (given, &variable.default) {
        (Some(given), _) if variable.nullable || !given.is_null() => given,
        (_, Some(default)) => return Ok(default.clone()),
        (Some(_), None) => {
            return Err(invalid(format!("var.{name} is not nullable, and has no default."), "Give it a value."));
        }
        (None, None) => return Err(unset(variable).at(place)),
    };
    if value.deep_marks().contains(Marks::EPHEMERAL) && !variable.ephemeral {
        let hint = "Declare the variable with `ephemeral = true`, or use ephemeralasnull().";
        return Err(invalid(format!("var.{name} is not ephemeral, so it cannot take an ephemeral value."), hint));
    }
    convert(&value).map_err(|fault| {
        // The path of a fault holds keys, which are part of a secret.
        let is_secret = variable.sensitive || variable.ephemeral || value.has_marks();
        let cause = if is_secret { fault.message } else { fault.to_string() };
        let hint = format!("Give it a {}, as declared at {}.", variable.constraint.ty(), variable.span);
        invalid(format!("The value does not fit the type of var.{name}: {cause}."), &hint)
    })
}

pub fn unset(variable: &Variable) -> Diagnostic {
    let name = &variable.name;
    Diagnostic::error("No value for required variable")
        .at(&variable.span)
        .detail(format!("var.{name} is not set, and has no default."))
        .hint(format!("Set it with -var, -var-file or the environment variable TF_VAR_{name}."))
}
