//! `drift`: what has changed outside. It takes no lock, and stores nothing.

use terrane_diagnostic::Reported;
use terrane_explain::drift::Drift;
use terrane_model::PlanOptions;

use super::setup::Setup;

/// What a plan found before it failed is given too, as drift may be what broke it. The sink then has its errors.
pub fn drift(setup: &Setup, options: &PlanOptions) -> Result<Drift, Reported> {
    let run = setup.start_without_lock(options.mode)?;
    let plan = run.plan_explained(options, setup.controls, setup.sink())?;
    Ok(terrane_explain::drift::drift(&run.project.context(setup.controls), &plan))
}
