//! A project with its state, and the single steps that an operation takes with them.

use std::collections::BTreeSet;

use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink};
use terrane_model::{Action, Plan, PlanOptions, State};
use terrane_store::{JournalSettings, Store};

use crate::history::Heading;
use crate::loading::{Access, Controls, Folder, Invocation, Project, Root, Storage};

/// It holds the lock until `release`, or until it is dropped.
pub struct Run {
    pub project: Project,
    pub storage: Storage,
    /// What plans start from: as it was read or last applied, or empty if nothing was ever stored.
    pub state: State,
    store: Store,
}

impl Run {
    /// `purpose` is shown to whoever finds the lock held.
    pub fn load(invocation: &Invocation, root: Root, access: &Access<'_>, purpose: &str) -> Result<Run, Reported> {
        let sink = invocation.sink;
        let storage = Storage::of(&root, Folder::open(invocation), sink)?;
        let project = Project::load(root, storage.folder.clone(), &storage.encryption, sink)?;
        Run::start(project, storage, access, purpose, sink)
    }

    /// Providers start while the state is locked and fetched.
    pub fn start(
        mut project: Project,
        storage: Storage,
        access: &Access<'_>,
        purpose: &str,
        sink: &Sink,
    ) -> Result<Run, Reported> {
        project.warm_up();
        let store = storage.open_locked(access, purpose).or_report(sink)?;
        let stored = store.read(sink)?.unwrap_or_default();
        let state = stored.with_qualified_providers(project.config.provider_requirements().keys());
        log::info!("read the state: serial {}, {} resources", state.serial, state.resources.len());
        project.provide_for(&state).or_report(sink)?;
        Ok(Run { project, storage, state, store })
    }

    /// A plan that comes with errors is `errored`: it can be shown and saved, but not applied.
    pub fn plan(&self, options: &PlanOptions, controls: Controls<'_>, sink: &Sink) -> Result<Plan, Reported> {
        log::info!("planning, in {:?} mode", options.mode);
        let context = self.project.context(controls);
        let plan = terrane_engine::plan(&context, &self.state, options, &self.project.inputs, sink);
        stop_if_cancelled(controls, sink)?;
        plan
    }

    /// The state as a plan would find it.
    pub fn refresh(&self, options: &PlanOptions, controls: Controls<'_>, sink: &Sink) -> Result<State, Reported> {
        log::info!("refreshing");
        let context = self.project.context(controls);
        let state = terrane_engine::refresh(&context, &self.state, options, &self.project.inputs, sink);
        stop_if_cancelled(controls, sink)?;
        state
    }

    /// Plans what the `earlier` rounds have left, from the state that the last of them gave.
    pub fn plan_round(
        &self,
        options: &PlanOptions,
        earlier: &[Plan],
        controls: Controls<'_>,
        sink: &Sink,
    ) -> Result<Plan, Reported> {
        log::info!("planning round {}", earlier.len() + 1);
        let context = self.project.context(controls);
        let plan = terrane_engine::plan_round(&context, &self.state, options, &self.project.inputs, earlier, sink);
        stop_if_cancelled(controls, sink)?;
        plan
    }

    /// Plans in the way that `make` does. An error about an unknown `count` also says where that value comes from.
    pub fn explained(
        &self,
        controls: Controls<'_>,
        make: impl FnOnce(&Sink) -> Result<Plan, Reported>,
    ) -> (Result<Plan, Reported>, Vec<Diagnostic>) {
        let (plan, mut found) = Sink::collect(make);
        if let Ok(plan) = &plan {
            terrane_explain::name_unknown_sources(&self.project.context(controls), plan, &mut found);
        }
        (plan, found)
    }

    /// A plan for a person to read: `plan`, with its errors explained.
    pub fn plan_explained(&self, options: &PlanOptions, controls: Controls<'_>, sink: &Sink) -> Result<Plan, Reported> {
        let (plan, found) = self.explained(controls, |sink| self.plan(options, controls, sink));
        sink.report_all(found);
        plan
    }

    pub fn advise_on(&self, plan: &Plan, controls: Controls<'_>, sink: &Sink) {
        sink.report_all(terrane_explain::advice(&self.project.context(controls), plan));
    }

    /// Starts the providers that an apply of the plan will need, while the plan is shown and approved.
    pub fn prepare_for(&self, plan: &Plan) {
        if !plan.applyable {
            return;
        }
        let changing = plan.changes.iter().filter(|change| !matches!(change.action, Action::NoOp | Action::Forget));
        let sources: BTreeSet<_> = changing.map(|change| &change.provider.source).collect();
        for source in sources {
            self.project.providers().warm_up(source);
        }
    }

    /// Gives the new state if every change succeeded. Whatever was done is stored either way.
    pub fn apply(
        &self,
        plan: &Plan,
        settings: JournalSettings,
        controls: Controls<'_>,
        sink: &Sink,
    ) -> Result<State, Reported> {
        stop_if_cancelled(controls, sink)?;
        log::info!("applying");
        let journal = self.store.begin(settings, sink)?;
        let heading = Heading {
            who: terrane_store::who(&self.project.folder.environment),
            workspace: &self.storage.workspace,
            mode: plan.options.mode,
        };
        self.storage.history().record(heading, controls.observer, sink, |observer| {
            let context = self.project.context(Controls { observer, ..controls });
            let state = terrane_engine::apply(&context, plan, &self.project.inputs, &journal, sink);
            log::info!("storing the state");
            journal.finish(&state, sink)?;
            sink.stop_if_errors()?;
            Ok(state)
        })
    }

    pub fn write(&self, state: &State, sink: &Sink) -> Result<(), Reported> {
        self.storage.write(&self.store, state, sink)
    }

    /// A drop does the same, but its failure is reported only when the command ends.
    pub fn release(&self, sink: &Sink) -> Result<(), Reported> {
        self.store.unlock().or_report(sink)
    }
}

fn stop_if_cancelled(controls: Controls<'_>, sink: &Sink) -> Result<(), Reported> {
    if !controls.cancellation.is_cancelled() {
        return Ok(());
    }
    sink.stop_if_errors()?;
    Err(sink.fail(Diagnostic::error("The run was interrupted").detail("Nothing was changed.")))
}
