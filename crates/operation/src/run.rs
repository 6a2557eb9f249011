use std::collections::BTreeSet;
use std::path::Path;

use terrane_diagnostic::{Diagnostic, Diagnostics};
use terrane_model::{Action, InstanceAddress, Plan, PlanOptions, State};
use terrane_store::{JournalSettings, Store};

use crate::{Access, Controls, Project, Storage, unless_failed};

/// A project and its state. It holds the lock until `release`, or until it is dropped.
pub struct Run {
    pub project: Project,
    pub storage: Storage,
    /// What plans start from: as it was read, or empty if nothing was ever stored.
    pub state: State,
    store: Store,
}

impl Run {
    /// Providers start while the state is locked and fetched.
    pub fn start(
        mut project: Project,
        storage: Storage,
        access: &Access<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Option<Run> {
        project.installed.providers.warm_up();
        let store = diagnostics.ok(storage.open(&project.folder, access))?;
        let state = store.read(diagnostics);
        let state = diagnostics.ok(state)?.unwrap_or_default();
        let state = state.with_qualified_providers(project.config.provider_requirements().keys());
        log::info!("read the state: serial {}, {} resources", state.serial, state.resources.len());
        diagnostics.ok(project.provide_for(&state))?;
        Some(Run { project, storage, state, store })
    }

    /// A plan that comes with errors is `errored`: it can be shown and saved, but not applied.
    pub fn plan(&self, options: &PlanOptions, controls: Controls<'_>, diagnostics: &mut Diagnostics) -> Option<Plan> {
        log::info!("planning, in {:?} mode", options.mode);
        let inputs = &self.project.inputs;
        let (plan, found) = terrane_engine::plan(&self.project.context(controls), &self.state, options, inputs);
        diagnostics.extend(found);
        check_not_cancelled(controls, diagnostics).and(plan)
    }

    /// Plans what the `earlier` rounds have left, from the state that the last of them gave.
    pub fn plan_round(
        &self,
        options: &PlanOptions,
        earlier: &[Plan],
        controls: Controls<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Option<Plan> {
        log::info!("planning round {}", earlier.len() + 1);
        let (context, inputs) = (self.project.context(controls), &self.project.inputs);
        let (plan, found) = terrane_engine::plan_round(&context, &self.state, options, inputs, earlier);
        diagnostics.extend(found);
        check_not_cancelled(controls, diagnostics).and(plan)
    }

    /// Starts the providers that an apply of the plan will need, while the plan is shown and approved.
    pub fn prepare_for(&self, plan: &Plan) {
        let changing = plan.changes.iter().filter(|change| !matches!(change.action, Action::NoOp | Action::Forget));
        let sources: BTreeSet<_> = changing.map(|change| &change.provider.source).collect();
        sources
            .into_iter()
            .filter(|_| plan.applyable)
            .for_each(|source| self.project.installed.providers.warm_up_one(source));
    }

    /// Gives the new state, once it is stored, even if some changes failed.
    pub fn apply(
        &self,
        plan: &Plan,
        settings: JournalSettings,
        controls: Controls<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Option<State> {
        check_not_cancelled(controls, diagnostics)?;
        log::info!("applying");
        let journal = self.store.begin(settings, diagnostics);
        let journal = diagnostics.ok(journal)?;
        let (history, workspace) = (self.storage.history(&self.project.folder), &self.storage.workspace);
        history.record(workspace, plan.options.mode, controls.observer, diagnostics, |observer, diagnostics| {
            let context = self.project.context(Controls { observer, ..controls });
            let applied = terrane_engine::apply(&context, plan, &self.project.inputs, &journal);
            diagnostics.extend(applied.diagnostics);
            log::info!("storing the state");
            let finished = journal.finish(&applied.state, Path::new(""), diagnostics);
            diagnostics.ok(finished)?;
            Some(applied.state)
        })
    }

    /// Stores the state that a plan would start from, as Terraform's `refresh` does.
    pub fn refresh(
        &self,
        options: &PlanOptions,
        controls: Controls<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Option<State> {
        let state = self.plan(options, controls, diagnostics).filter(|plan| !plan.errored)?.prior_state;
        self.write(&state, diagnostics).map(|()| state)
    }

    pub fn import(
        &self,
        address: &InstanceAddress,
        id: &str,
        controls: Controls<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Option<()> {
        let context = self.project.context(controls);
        let (state, found) = terrane_engine::import(&context, &self.state, &self.project.inputs, address, id);
        diagnostics.extend(found);
        self.write(&unless_failed(state, diagnostics)??, diagnostics)
    }

    fn write(&self, state: &State, diagnostics: &mut Diagnostics) -> Option<()> {
        self.storage.history(&self.project.folder).encrypt_anew(diagnostics);
        let written = self.store.write(state, diagnostics);
        diagnostics.ok(written)
    }

    /// A drop does the same, but its failure is reported only when the command ends.
    pub fn release(&self, diagnostics: &mut Diagnostics) {
        diagnostics.ok(self.store.unlock());
    }
}

fn check_not_cancelled(controls: Controls<'_>, diagnostics: &mut Diagnostics) -> Option<()> {
    if !controls.cancellation.is_cancelled() {
        return Some(());
    }
    if !diagnostics.has_errors() {
        diagnostics.push(Diagnostic::error("The run was interrupted").detail("Nothing was changed."));
    }
    None
}
