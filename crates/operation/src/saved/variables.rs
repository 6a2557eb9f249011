//! A saved plan keeps its variables. Only ephemeral ones are given again.

use terrane_config::{Config, Input, InputOrigin, Inputs, Variable};
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_model::Plan;
use terrane_value::Value;

use crate::loading::{Invocation, gather_inputs};

pub fn for_apply(invocation: &Invocation, plan: &Plan, config: &Config) -> Result<Inputs, Reported> {
    let sink = invocation.sink;
    let given = gather_inputs(invocation, config.root());
    for (name, input) in &given.values {
        let Some(variable) = config.root().variables.get(name) else { continue };
        if plan.ephemeral_variables.contains(name) {
            continue;
        }
        if variable.ephemeral && !input.value.is_null() {
            sink.report(set_too_late(variable));
        } else if let Some(saved) = plan.variables.get(name)
            && !agree(variable, saved, &input.value)
        {
            sink.report_all(overridden(variable, input));
        }
    }
    let inputs = terrane_engine::planned_inputs(config, plan, &given).or_report(sink)?;
    sink.stop_if_errors()?;
    Ok(inputs)
}

fn agree(variable: &Variable, saved: &Value, given: &Value) -> bool {
    if saved == given {
        return true;
    }
    match (variable.constraint.apply(saved), variable.constraint.apply(given)) {
        (Ok(saved), Ok(given)) => saved == given,
        _ => false,
    }
}

/// A flag asks for something that cannot be done. An automatic file is just still there, overridden as it was.
fn overridden(variable: &Variable, given: &Input) -> Option<Diagnostic> {
    let name = &variable.name;
    let diagnostic = match given.origin {
        InputOrigin::Flag | InputOrigin::NamedFile => Diagnostic::error("Cannot change a variable of a saved plan"),
        InputOrigin::Environment => Diagnostic::warning("Ignoring a variable when applying a saved plan"),
        _ => return None,
    };
    let detail = format!("The plan holds a value for var.{name}, and it differs from the one given now.");
    Some(diagnostic.detail(detail).hint("Plan again to use the new value. Only an ephemeral variable may differ."))
}

fn set_too_late(variable: &Variable) -> Diagnostic {
    Diagnostic::error("Ephemeral variable was not set during planning")
        .detail(format!(
            "The plan was made with the default of var.{}, so it must be applied with that.",
            variable.name
        ))
        .hint("Leave it unset, or plan again with a value for it.")
}
