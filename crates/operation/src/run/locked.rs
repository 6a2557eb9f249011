//! A project with its state, and the single steps that an operation takes with them.

use std::collections::BTreeSet;

use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink};
use terrane_engine::{Context, Upstreams};
use terrane_model::history::command_of;
use terrane_model::{Action, Message, Plan, PlanOptions, Review, State};
use terrane_store::{JournalSettings, StateFiles, Store};

use super::apply::Rounds;
use super::remembering::apply_and_remember;
use crate::history::{Edit, Witness};
use crate::loading::{Access, Controls, Folder, Invocation, Linker, Project, Root, Storage, check_foreseen_reads};
use crate::saved;

/// It holds the lock until `release`, or until it is dropped.
pub struct Run {
    pub project: Project,
    pub storage: Storage,
    /// What plans start from: as it was read or last applied, or empty if nothing was ever stored.
    pub state: State,
    /// Absent once the run is closed.
    store: Option<Store>,
}

impl Run {
    /// `purpose` is shown to whoever finds the lock held.
    pub(crate) fn load(
        invocation: &Invocation,
        root: Root,
        access: &Access<'_>,
        purpose: &str,
    ) -> Result<Run, Reported> {
        let (project, storage) = load_folder(invocation, root)?;
        // Providers start while the state is locked and fetched.
        project.warm_up();
        Run::start(project, storage, access, purpose, invocation.sink)
    }

    /// For one root of many. It starts no provider, since those may have to wait for room.
    pub fn open(invocation: &Invocation, access: &Access<'_>, purpose: &str) -> Result<Run, Reported> {
        let (project, storage) = load_folder(invocation, Root::load(invocation)?)?;
        Run::start(project, storage, access, purpose, invocation.sink)
    }

    /// For work that evaluates nothing, and so needs neither the lock nor the variables that a server may hold.
    pub(crate) fn load_to_look(invocation: &Invocation) -> Result<Run, Reported> {
        let (project, storage) = load_folder(invocation, Root::load(invocation)?)?;
        project.warm_up();
        let store = storage.open(&StateFiles::default()).or_report(invocation.sink)?;
        Run::read(project, storage, store, invocation.sink)
    }

    pub(crate) fn start(
        project: Project,
        storage: Storage,
        access: &Access<'_>,
        purpose: &str,
        sink: &Sink,
    ) -> Result<Run, Reported> {
        let store = storage.open(&access.files).or_report(sink)?;
        store.check_runs_here().or_report(sink)?;
        if let Some(locking) = &access.locking {
            locking.lock(&store, purpose).or_report(sink)?;
        }
        Run::read(project, storage, store, sink)
    }

    fn read(mut project: Project, storage: Storage, store: Store, sink: &Sink) -> Result<Run, Reported> {
        let stored = store.read(sink)?.unwrap_or_default();
        let state = stored.with_qualified_providers(project.config.provider_requirements().keys());
        log::info!("read the state: serial {}, {} resources", state.serial, state.resources.len());
        project.provide_for(&state).or_report(sink)?;
        Ok(Run { project, storage, state, store: Some(store) })
    }

    /// A plan that comes with errors is `errored`: it can be shown and saved, but not applied.
    pub fn plan(&self, options: &PlanOptions, controls: Controls<'_>, sink: &Sink) -> Result<Plan, Reported> {
        log::info!("planning, in {:?} mode", options.mode);
        self.with_upstreams(controls, sink, |context| {
            terrane_engine::plan(context, &self.state, options, &self.project.inputs, sink)
        })
    }

    fn with_upstreams(
        &self,
        controls: Controls<'_>,
        sink: &Sink,
        make: impl FnOnce(&Context) -> Result<Plan, Reported>,
    ) -> Result<Plan, Reported> {
        let linker = controls.forecasts.map(|forecasts| Linker { project: &self.project, forecasts });
        let upstreams = linker.as_ref().map(|linker| linker as &dyn Upstreams);
        let plan = make(&Context { upstreams, ..self.project.context(controls) });
        stop_if_cancelled(controls, sink)?;
        let mut plan = plan?;
        terrane_explain::note_origins(&mut plan, &self.project.config, &self.state, &self.project.inputs);
        Ok(plan)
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
    fn plan_round(
        &self,
        options: &PlanOptions,
        earlier: &[Plan],
        controls: Controls<'_>,
        sink: &Sink,
    ) -> Result<Plan, Reported> {
        log::info!("planning round {}", earlier.len() + 1);
        self.with_upstreams(controls, sink, |context| {
            terrane_engine::plan_round(context, &self.state, options, &self.project.inputs, earlier, sink)
        })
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

    /// The same for a plan that is applied next, as the only round or after the `earlier` ones.
    pub fn plan_to_apply(
        &self,
        options: &PlanOptions,
        rounds: Rounds,
        earlier: &[Plan],
        controls: Controls<'_>,
        sink: &Sink,
    ) -> Result<Plan, Reported> {
        let (plan, mut found) = self.explained(controls, |sink| match rounds {
            Rounds::One => self.plan(options, controls, sink),
            Rounds::UntilNothingIsLeft => self.plan_round(options, earlier, controls, sink),
        });
        // The apply runs the checks again, and has the last word.
        found.retain(|diagnostic| !diagnostic.from_check);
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
        check_foreseen_reads(&self.project, plan, sink)?;
        log::info!("applying");
        let store = self.store(sink)?;
        let journal = store.begin(settings, sink)?;
        let recorder = self.storage.record(store, command_of(plan.options.mode), plan.options.mode, None, sink);
        let witness = Witness { recorder: &recorder, plan, observer: controls.observer, journal: &journal };
        let context = self.project.context(Controls { observer: &witness, ..controls });
        let state = apply_and_remember(&context, self, plan, &witness, sink);
        log::info!("storing the state");
        let stored = journal.finish(&state, sink);
        recorder.end(store.serial(), sink);
        stored?;
        sink.stop_if_errors()?;
        Ok(state)
    }

    /// The plan as a file holds it, with its messages and its causes, and encrypted if this root's plans are.
    pub fn encode(&self, plan: &Plan, messages: Vec<Message>, controls: Controls<'_>) -> Result<Vec<u8>, Diagnostic> {
        let causes = terrane_explain::plan_causes(&self.project.context(controls), plan);
        saved::encode(self, plan, Review { messages, causes })
    }

    pub(super) fn write(&self, state: &State, edit: Edit, sink: &Sink) -> Result<(), Reported> {
        let store = self.store(sink)?;
        self.storage.edit(store, edit, sink, || store.write(state, sink))
    }

    /// A drop does the same, but its failure is reported only when the command ends.
    pub fn release(&self, sink: &Sink) -> Result<(), Reported> {
        self.store(sink)?.unlock().or_report(sink)
    }

    /// Also ends the connection to the backend, which may have few. The run's plans can still be shown and saved.
    pub fn close(&mut self, sink: &Sink) -> Result<(), Reported> {
        self.release(sink)?;
        self.store = None;
        Ok(())
    }

    pub(super) fn store(&self, sink: &Sink) -> Result<&Store, Reported> {
        self.store.as_ref().ok_or_else(|| sink.fail(Diagnostic::error("The state has been closed")))
    }
}

impl AsRef<Project> for Run {
    fn as_ref(&self) -> &Project {
        &self.project
    }
}

fn load_folder(invocation: &Invocation, root: Root) -> Result<(Project, Storage), Reported> {
    let storage = Storage::of(&root, Folder::open(invocation), invocation.sink)?;
    let project = Project::load(root, storage.folder.clone(), &storage.encryption, invocation.sink)?;
    Ok((project, storage))
}

pub(super) fn stop_if_cancelled(controls: Controls<'_>, sink: &Sink) -> Result<(), Reported> {
    if !controls.cancellation.is_cancelled() {
        return Ok(());
    }
    sink.stop_if_errors()?;
    Err(sink.fail(Diagnostic::error("The run was interrupted").detail("Nothing was changed.")))
}
