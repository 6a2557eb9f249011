//! What `show` and `history` read: a state, a saved plan, or the record of past runs.

use std::path::Path;

use terrane_diagnostic::{OrReport, Reported, Sink};
use terrane_model::history::PastRun;
use terrane_model::schema::Schemas;
use terrane_model::{Plan, Review, State, Target};
use terrane_store::{Encryption, StateFiles};

use crate::loading::{Folder, Installed, Invocation, Project, Storage};
use crate::saved::PlanOrState;

pub enum Shown {
    /// The project is as it was when the plan was made.
    Plan { plan: Box<Plan>, review: Option<Review>, project: Box<Project>, schemas: Schemas },
    /// The state is `None` if nothing was ever stored.
    State { state: Option<State>, schemas: Schemas },
}

/// What a file holds or, without one, the current state.
pub fn read_shown(invocation: &Invocation, file: Option<&Path>) -> Result<Shown, Reported> {
    let sink = invocation.sink;
    let Some(path) = file else {
        let storage = Storage::load(invocation)?;
        let state = storage.read(&StateFiles::default(), sink)?;
        return shown_state(&storage.folder, state, sink);
    };
    let folder = Folder::open(invocation);
    match PlanOrState::read(invocation, &folder, path)? {
        PlanOrState::State(state) => shown_state(&folder, state.map(|state| *state), sink),
        PlanOrState::Plan(mut saved) => {
            let review = saved.take_review();
            let (project, plan) = saved.restore_to_show(folder, sink)?;
            let schemas = project.schemas().or_report(sink)?;
            Ok(Shown::Plan { plan: Box::new(plan), review, project: Box::new(project), schemas })
        }
    }
}

fn shown_state(folder: &Folder, state: Option<State>, sink: &Sink) -> Result<Shown, Reported> {
    let state = state.map(|state| state.with_qualified_providers([]));
    let schemas = state_schemas(folder, state.as_ref().unwrap_or(&State::default()), sink)?;
    Ok(Shown::State { state, schemas })
}

/// The schemas that showing a state needs. No configuration is read.
pub fn state_schemas(folder: &Folder, state: &State, sink: &Sink) -> Result<Schemas, Reported> {
    let mut installed = Installed::new(folder, &Encryption::default());
    installed.provide_for(None, state).or_report(sink)?;
    installed.providers.schemas().or_report(sink)
}

/// The runs from this folder, oldest first. With a `subject`, only their steps that concern it.
pub fn past_runs(invocation: &Invocation, subject: Option<&Target>) -> Result<Vec<PastRun>, Reported> {
    let mut runs = Storage::load(invocation)?.history().runs(invocation.sink);
    let Some(subject) = subject else { return Ok(runs) };
    for run in &mut runs {
        run.steps.retain(|step| step.from.iter().chain([&step.address]).any(|address| subject.contains(address)));
    }
    // A step that did not fit in the record may have concerned it.
    runs.retain(|run| !run.steps.is_empty() || run.omitted_steps > 0);
    Ok(runs)
}
