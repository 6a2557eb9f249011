//! The values that the root module's variables have in an apply.

use terrane_config::{Config, Input, InputOrigin, Inputs};
use terrane_diagnostic::Diagnostic;
use terrane_model::Plan;

use crate::messages::placed;

/// The plan's variables, with the ephemeral ones from `given`.
pub fn planned_inputs(config: &Config, plan: &Plan, given: &Inputs) -> Result<Inputs, Diagnostic> {
    let variables = &config.root().variables;
    if let Some(name) = plan.ephemeral_variables.iter().find(|name| !given.values.contains_key(*name)) {
        let error = Diagnostic::error("No value for required variable")
            .detail(format!("var.{name} is ephemeral, so the plan does not hold the value that it was given."))
            .hint("Set it again for the apply.");
        return Err(placed(error, variables.get(name).map(|variable| &variable.span)));
    }
    let mut inputs = given.clone();
    inputs.values.retain(|name, _| variables.get(name).is_some_and(|variable| variable.ephemeral));
    for (name, value) in &plan.variables {
        inputs.values.insert(name.clone(), Input { value: value.clone(), origin: InputOrigin::SavedPlan, span: None });
    }
    Ok(inputs)
}
