//! Plans in files. Any later release can show one; only the release that made it applies it.

mod format;
mod secrets;
mod variables;

use std::collections::BTreeMap;
use std::path::Path;

use terrane_config::{Config, Inputs};
use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink, Source};
use terrane_environment::Environment;
use terrane_model::{Plan, Review, State};
use terrane_store::{DEFAULT_WORKSPACE, Encryption, StatePlace, decode_state};

use self::format::{Basis, Document};
pub use self::format::{parse, read};
pub use self::secrets::Secrets;
use crate::loading::{Access, Folder, Forecast, Invocation, PlannedOutputs, Project, Root, Storage, encryption};
use crate::run::{APPLY_LOCK_PURPOSE, Run};

pub struct SavedPlan(Document<'static>);

/// What a file that is given to `show` turns out to be.
pub enum PlanOrState {
    Plan(Box<SavedPlan>),
    State(Option<Box<State>>),
}

/// A saved plan with all that its apply needs, but for the state.
pub struct Restored {
    plan: Plan,
    pub(crate) project: Project,
    storage: Storage,
    /// These two must be the same as when the plan was made.
    basis: Basis,
    providers: BTreeMap<String, String>,
}

pub fn encode(run: &Run, plan: &Plan, review: Review) -> Result<Vec<u8>, Diagnostic> {
    let document = Document::of(plan, review, &run.project, &run.storage, &run.state);
    run.storage.encryption.plan.encrypt(document.encode()?)
}

pub fn write(environment: &Environment, path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    let path = environment.locate(path);
    format::write_private(&path, bytes).map_err(|error| {
        Diagnostic::error(format!("Cannot save the plan as {}", path.display()))
            .detail(format!("{error}."))
            .hint("Give -out a file in a directory that exists, and that you may write to.")
    })
}

impl PlanOrState {
    pub fn read(invocation: &Invocation, folder: &Folder, path: &Path) -> Result<PlanOrState, Reported> {
        let sink = invocation.sink;
        let path = &invocation.environment.locate(path);
        let stored = format::read(path).or_report(sink)?;
        let encryption = current_encryption(invocation, folder)?;
        let as_plan = encryption.plan.decrypt(stored.clone());
        if let Ok(plain) = &as_plan
            && let Some(document) = Document::decode(plain, path)
        {
            return Ok(PlanOrState::Plan(Box::new(SavedPlan(document.or_report(sink)?))));
        }
        let plain = encryption.state.decrypt(stored).or(as_plan).or_report(sink)?;
        match decode_state(&Source::decode(path.to_string_lossy(), &plain)) {
            Ok(None) => Ok(PlanOrState::State(None)),
            Ok(Some(decoded)) => {
                sink.report_all(decoded.warning);
                Ok(PlanOrState::State(Some(Box::new(decoded.state))))
            }
            Err(error) => Err(sink.fail(
                Diagnostic::error(format!("{} is neither a saved plan nor a state", path.display()))
                    .detail(&error.detail)
                    .hint("Name a file that `terrane plan -out` or `terrane state pull` wrote."),
            )),
        }
    }
}

impl SavedPlan {
    pub fn read(invocation: &Invocation, folder: &Folder, path: &Path) -> Result<SavedPlan, Reported> {
        let path = &invocation.environment.locate(path);
        SavedPlan::decode(invocation, folder, format::read(path).or_report(invocation.sink)?, path)
    }

    /// `path` names the file that held these bytes.
    pub fn decode(
        invocation: &Invocation,
        folder: &Folder,
        stored: Vec<u8>,
        path: &Path,
    ) -> Result<SavedPlan, Reported> {
        let sink = invocation.sink;
        let plain = current_encryption(invocation, folder)?.plan.decrypt(stored).or_report(sink)?;
        let Some(document) = Document::decode(&plain, path) else {
            return Err(sink.fail(
                Diagnostic::error(format!("{} is not a saved plan", path.display()))
                    .hint("Name a file that `terrane plan -out` wrote, or none to plan and apply in one go."),
            ));
        };
        Ok(SavedPlan(document.or_report(sink)?))
    }

    /// Where the plan's state is, and what it will output, for a root in `environment` that is planned against it.
    pub fn forecast(&self, environment: &Environment, path: &Path) -> Result<(StatePlace, Forecast), Diagnostic> {
        let Document { plan, backend, workspace, folder, .. } = &self.0;
        let refusal = |cause: &str| {
            Diagnostic::error(format!("Cannot plan against {}", path.display()))
                .detail(cause)
                .hint("Make that plan again.")
        };
        let folder = folder.as_deref().ok_or_else(|| refusal("An earlier release saved it, without its folder."))?;
        if plan.errored {
            return Err(refusal("It is incomplete, so its outputs are not known."));
        }
        let folder = environment.repository_top().unwrap_or(environment.root()).join(folder);
        let place = backend.place(workspace, &environment.in_folder(&folder))?;
        let mut root =
            terrane_os::paths::portable(&pathdiff::diff_paths(&folder, environment.root()).unwrap_or(folder));
        if workspace != DEFAULT_WORKSPACE {
            root = format!("{root}@{workspace}");
        }
        let secrets = plan.outputs.iter().filter(|output| output.sensitive).map(|output| output.name.clone()).collect();
        Ok((place, Forecast { root, secrets, planned: Some(PlannedOutputs::of_saved(plan)) }))
    }

    /// It is `None` if an earlier release saved the plan.
    pub fn take_review(&mut self) -> Option<Review> {
        self.0.review.take()
    }

    /// The configuration as it was when the plan was made, with the providers to show the plan.
    pub fn restore_to_show(self, folder: Folder, sink: &Sink) -> Result<(Project, Plan), Reported> {
        let plan = self.0.plan.into_owned();
        let config = Config::from_snapshot(&self.0.configuration, sink);
        sink.stop_if_errors()?;
        let mut project = Project::new(config, Inputs::default(), folder, &Encryption::default(), sink)?;
        project.provide_for(&plan.prior_state).or_report(sink)?;
        Ok((project, plan))
    }

    pub fn restore_to_apply(self, invocation: &Invocation, folder: Folder) -> Result<Restored, Reported> {
        let sink = invocation.sink;
        self.check_applicable(&folder).or_report(sink)?;
        let Document { configuration, plan, workspace, backend, providers, basis, .. } = self.0;
        let plan = plan.into_owned();
        let config = Config::from_snapshot(&configuration, sink);
        sink.stop_if_errors()?;
        let inputs = variables::for_apply(invocation, &plan, &config)?;
        let encryption = encryption(config.root(), folder.static_values(&inputs, &workspace), sink)?;
        let project = Project::new(config, inputs, folder.clone(), &encryption, sink)?;
        let storage = Storage { folder, backend, encryption, workspace };
        Ok(Restored { plan, project, storage, basis, providers })
    }

    fn check_applicable(&self, folder: &Folder) -> Result<(), Diagnostic> {
        let Document { terrane_version, workspace, plan, .. } = &self.0;
        let from_another_release = |cause: &str| {
            Diagnostic::error("The plan was saved by another release of Terrane")
                .detail(cause)
                .hint("Apply it with that release, or plan again.")
        };
        if terrane_version != format::RELEASE {
            let cause = format!("Terrane {terrane_version} saved it, and this is Terrane {}.", format::RELEASE);
            return Err(from_another_release(&cause));
        }
        if self.0.is_outdated() {
            return Err(from_another_release("It has an earlier format, which this release shows but does not apply."));
        }
        if plan.errored {
            return Err(Diagnostic::error("Cannot apply an incomplete plan")
                .detail("Planning ended with errors, and the file holds only what was planned until then.")
                .hint("Correct the errors, and plan again."));
        }
        let selected = folder.data.workspace()?;
        if selected != *workspace {
            return Err(Diagnostic::error("The plan is for another workspace")
                .detail(format!("It was made in {workspace:?}, but {selected:?} is selected."))
                .hint(format!("Run `terrane workspace select {workspace}`, or plan again.")));
        }
        Ok(())
    }
}

impl Restored {
    /// Takes the lock that will cover the apply, and fails if anything that the plan relies on has changed.
    pub fn lock(self, access: &Access<'_>, sink: &Sink) -> Result<(Run, Plan), Reported> {
        let run = Run::start(self.project, self.storage, access, APPLY_LOCK_PURPOSE, sink)?;
        check_basis(&self.basis, &Basis::of(&run.state)).or_report(sink)?;
        check_providers(&self.providers, &run.project.installed.fingerprints()).or_report(sink)?;
        Ok((run, self.plan))
    }
}

/// A file's keys come from the configuration in the folder. A saved plan carries its own configuration, so mistakes
/// in this one matter only if it has keys.
fn current_encryption(invocation: &Invocation, folder: &Folder) -> Result<Encryption, Reported> {
    let root = Root::load_for_state(&Invocation { sink: &Sink::ignoring(), ..*invocation }).unwrap_or_default();
    let workspace = folder.data.workspace().or_report(invocation.sink)?;
    encryption(&root.module, folder.static_values(&root.inputs, &workspace), invocation.sink)
}

fn check_basis(planned: &Basis, current: &Basis) -> Result<(), Diagnostic> {
    if !planned.lineage.is_empty() && planned.lineage != current.lineage {
        return Err(Diagnostic::error("Saved plan does not match the given state")
            .detail("The plan was made from a state of another lineage.")
            .hint("Check the backend and any -state flag, or plan again."));
    }
    if planned.serial != current.serial || planned.digest != current.digest {
        return Err(Diagnostic::error("Saved plan is stale")
            .detail("The state has changed since the plan was made.")
            .hint("Plan again."));
    }
    Ok(())
}

fn check_providers(planned: &BTreeMap<String, String>, current: &BTreeMap<String, String>) -> Result<(), Diagnostic> {
    for (source, now) in current {
        if let Some(then) = planned.get(source)
            && then != now
        {
            return Err(Diagnostic::error("Inconsistent dependency lock file")
                .detail(format!("The plan was made with another build of {source}:\n  then: {then}\n  now:  {now}"))
                .hint("Restore the lock file and run `terrane init`, or plan again."));
        }
    }
    Ok(())
}
