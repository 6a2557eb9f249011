//! What a run is given, whatever it plans, and the way from there to a locked state.

use std::path::Path;

use terrane_diagnostic::{OrReport, Reported, Sink};
use terrane_model::PlanMode;

use super::locked::Run;
use super::operator::Operator;
use super::plan::PLAN_LOCK_PURPOSE;
use crate::loading::{Access, Controls, Invocation, Root};

pub struct Setup<'a> {
    pub invocation: Invocation<'a>,
    pub access: Access<'a>,
    pub controls: Controls<'a>,
    pub operator: &'a dyn Operator,
}

impl<'a> Setup<'a> {
    pub(super) fn sink(&self) -> &'a Sink {
        self.invocation.sink
    }

    /// Loads everything, and takes the lock. Only a destroy can do without a configuration.
    pub(super) fn start(&self, purpose: &str, mode: PlanMode) -> Result<Run, Reported> {
        let root = self.root(Path::new(Root::HERE))?;
        if mode != PlanMode::Destroy {
            root.require_files(self.invocation.environment).or_report(self.sink())?;
        }
        self.start_with(root, purpose)
    }

    /// For a run that stores nothing, and whose plan is never applied. It neither waits for an apply nor holds one up.
    pub(super) fn start_without_lock(&self, mode: PlanMode) -> Result<Run, Reported> {
        let access = Access { files: self.access.files.clone(), locking: None };
        Setup { access, ..*self }.start(PLAN_LOCK_PURPOSE, mode)
    }

    pub(super) fn start_with(&self, root: Root, purpose: &str) -> Result<Run, Reported> {
        let run = Run::load(&self.invocation, root, &self.access, purpose)?;
        self.advise_of_idle_limits(&run);
        Ok(run)
    }

    pub(super) fn advise_of_idle_limits(&self, run: &Run) {
        let providers = run.project.providers().sources();
        self.sink().report_all(self.controls.parallelism.advice_on_idle_limits(providers));
    }

    /// The root module and its variables. Those that lack a value are asked for.
    pub(super) fn root(&self, path: &Path) -> Result<Root, Reported> {
        let mut root = Root::load_from(&self.invocation, path)?;
        for variable in root.inputs.missing(&root.module) {
            let Some(answer) = self.operator.ask_variable(variable) else { break };
            root.inputs.answer(variable, &answer).or_report(self.sink())?;
        }
        Ok(root)
    }
}
