//! `console`: a configuration with its stored or planned values, to evaluate expressions in.

use terrane_config::Module;
use terrane_diagnostic::Reported;
use terrane_eval::Scope;
use terrane_model::{ModuleInstance, Plan, PlanOptions};

use super::locked::Run;
use super::setup::Setup;
use crate::loading::Root;

const LOCK_PURPOSE: &str = "OperationTypeInvalid";

/// It holds no lock: the state is locked only while it is read.
pub struct Inspection {
    run: Run,
    plan: Option<Plan>,
}

impl Inspection {
    pub fn of_state(setup: &Setup) -> Result<Inspection, Reported> {
        let run = setup.start_with(Root::load(&setup.invocation)?, LOCK_PURPOSE)?;
        run.release(setup.sink())?;
        Ok(Inspection { run, plan: None })
    }

    pub fn of_plan(setup: &Setup) -> Result<Inspection, Reported> {
        let run = setup.start_with(Root::load(&setup.invocation)?, LOCK_PURPOSE)?;
        let plan = run.plan_explained(&PlanOptions::default(), setup.controls, setup.sink())?;
        run.release(setup.sink())?;
        setup.sink().stop_if_errors()?;
        Ok(Inspection { run, plan: Some(plan) })
    }

    /// Hands `work` a module and the scope of its instance. Values that fail to evaluate are reported, and do not prevent it.
    pub fn with_scope<T>(
        &self,
        setup: &Setup,
        module: &ModuleInstance,
        work: impl FnOnce(&Module, &dyn Scope) -> T,
    ) -> Result<T, Reported> {
        let Run { project, state, .. } = &self.run;
        let context = project.context(setup.controls);
        terrane_engine::inspect(&context, state, self.plan.as_ref(), &project.inputs, module, setup.sink(), work)
    }
}
