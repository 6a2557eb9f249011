//! Plans in files. Any later release can show one; only the release that made it applies it.

mod format;
mod variables;

use std::collections::BTreeMap;
use std::path::Path;

use format::{Basis, Document};
use terrane_config::{Config, InputArgument, Inputs};
use terrane_diagnostic::{Diagnostic, Diagnostics, Source};
use terrane_model::{Plan, State};
use terrane_store::{Encryption, decode_state};

use crate::{Access, Folder, Project, Root, Run, Storage, storage, unless_failed};

pub struct SavedPlan(Document<'static>);

/// What a file that is given to `show` turns out to be.
pub enum Shown {
    Plan(Box<SavedPlan>),
    State(Option<State>),
}

impl Run {
    pub fn save(&self, plan: &Plan, path: &Path) -> Result<(), Diagnostic> {
        let bytes = self.storage.encryption.plan.encrypt(Document::of(self, plan).encode()?)?;
        format::write_private(path, &bytes).map_err(|error| {
            Diagnostic::error(format!("Cannot save the plan as {}", path.display()))
                .detail(format!("{error}."))
                .hint("Give -out a file in a directory that exists, and that you may write to.")
        })
    }
}

impl Shown {
    pub fn read(
        path: &Path,
        folder: &Folder,
        arguments: &[InputArgument],
        diagnostics: &mut Diagnostics,
    ) -> Option<Shown> {
        let stored = diagnostics.ok(format::read(path))?;
        let encryption = current_encryption(folder, arguments, diagnostics)?;
        let plain = encryption.plan.decrypt(stored.clone());
        if let Some(document) = plain.as_ref().ok().and_then(|plain| Document::decode(plain, path)) {
            return Some(Shown::Plan(Box::new(SavedPlan(diagnostics.ok(document)?))));
        }
        let plain = diagnostics.ok(encryption.state.decrypt(stored).or(plain))?;
        let state = decode_state(&Source::decode(path.to_string_lossy(), &plain), diagnostics).map_err(|error| {
            Diagnostic::error(format!("{} is neither a saved plan nor a state", path.display()))
                .detail(&error.detail)
                .hint("Name a file that `terrane plan -out` or `terrane state pull` wrote.")
        });
        diagnostics.ok(state).map(Shown::State)
    }
}

impl SavedPlan {
    pub fn read(
        path: &Path,
        folder: &Folder,
        arguments: &[InputArgument],
        diagnostics: &mut Diagnostics,
    ) -> Option<SavedPlan> {
        let stored = diagnostics.ok(format::read(path))?;
        let encryption = current_encryption(folder, arguments, diagnostics)?;
        let plain = diagnostics.ok(encryption.plan.decrypt(stored))?;
        let document = Document::decode(&plain, path).unwrap_or_else(|| {
            Err(Diagnostic::error(format!("{} is not a saved plan", path.display()))
                .hint("Name a file that `terrane plan -out` wrote, or none to plan and apply in one go."))
        });
        diagnostics.ok(document).map(SavedPlan)
    }

    /// The configuration as it was when the plan was made, with the providers to show the plan.
    pub fn into_project(self, folder: Folder, diagnostics: &mut Diagnostics) -> Option<(Project, Plan)> {
        let plan = self.0.plan.into_owned();
        let config = unless_failed(Config::from_snapshot(&self.0.configuration, diagnostics), diagnostics)?;
        let mut project = Project::new(config, Inputs::default(), folder, &Encryption::default(), diagnostics)?;
        diagnostics.ok(project.provide_for(&plan.prior_state))?;
        Some((project, plan))
    }

    /// Locks the plan's state, and checks that nothing that the plan relies on has changed.
    pub fn resume(
        self,
        folder: Folder,
        arguments: &[InputArgument],
        access: &Access<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Option<(Run, Plan)> {
        diagnostics.ok(self.check_applicable(&folder))?;
        let Document { configuration, plan, workspace, backend, providers, basis, .. } = self.0;
        let plan = plan.into_owned();
        let config = unless_failed(Config::from_snapshot(&configuration, diagnostics), diagnostics)?;
        let inputs = variables::for_apply(&plan, &config, arguments, diagnostics)?;
        let encryption = storage::encryption(config.root(), folder.static_values(&inputs, &workspace), diagnostics)?;
        let project = Project::new(config, inputs, folder, &encryption, diagnostics)?;
        let run = Run::start(project, Storage { backend, encryption, workspace }, access, diagnostics)?;
        diagnostics.ok(check_basis(&basis, &Basis::of(&run.state)))?;
        diagnostics.ok(check_providers(&providers, &run.project.installed.fingerprints()))?;
        Some((run, plan))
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

/// A file's keys come from the configuration in the current directory. A saved plan carries its own configuration,
/// so mistakes in this one matter only if it has keys.
fn current_encryption(
    folder: &Folder,
    arguments: &[InputArgument],
    diagnostics: &mut Diagnostics,
) -> Option<Encryption> {
    let root = Root::load_for_state(arguments, &mut Diagnostics::new());
    let Root { module, inputs } = root.unwrap_or(Root { module: Default::default(), inputs: Default::default() });
    let workspace = diagnostics.ok(folder.data.workspace())?;
    storage::encryption(&module, folder.static_values(&inputs, &workspace), diagnostics)
}

fn check_basis(planned: &Basis, current: &Basis) -> Result<(), Diagnostic> {
    if !planned.lineage.is_empty() && planned.lineage != current.lineage {
        return Err(Diagnostic::error("Saved plan does not match the given state")
            .detail("The plan was made from a state of another lineage.")
            .hint("Check the backend and any -state flag, or plan again."));
    }
    if (planned.serial, &planned.digest) != (current.serial, &current.digest) {
        return Err(Diagnostic::error("Saved plan is stale")
            .detail("The state has changed since the plan was made.")
            .hint("Plan again."));
    }
    Ok(())
}

fn check_providers(planned: &BTreeMap<String, String>, current: &BTreeMap<String, String>) -> Result<(), Diagnostic> {
    let changed =
        current.iter().find_map(|(source, now)| Some((source, planned.get(source).filter(|then| *then != now)?, now)));
    let Some((source, then, now)) = changed else { return Ok(()) };
    Err(Diagnostic::error("Inconsistent dependency lock file")
        .detail(format!("The plan was made with another build of {source}:\n  then: {then}\n  now:  {now}"))
        .hint("Restore the lock file and run `terrane init`, or plan again."))
}
