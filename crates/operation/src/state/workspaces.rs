//! The workspaces of a backend: listing, creating, selecting and deleting them.

use std::path::Path;

use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink, did_you_mean};
use terrane_model::{Mode, State};
use terrane_store::{Backend, DEFAULT_WORKSPACE, LockTerms, StateFiles, check_workspace_name, read_state_file};

use crate::loading::{Folder, Invocation, Locking, Storage};

pub struct Workspaces {
    pub names: Vec<String>,
    backend: Backend,
    storage: Storage,
}

pub enum Selected {
    Already,
    Switched,
    Created,
}

impl Workspaces {
    pub fn list(invocation: &Invocation) -> Result<Workspaces, Reported> {
        let storage = Storage::load(invocation)?;
        let backend = storage.connect().or_report(invocation.sink)?;
        let names = backend.workspaces().or_report(invocation.sink)?;
        Ok(Workspaces { names, backend, storage })
    }

    pub fn selected(&self) -> &str {
        &self.storage.workspace
    }

    /// Creates a workspace, empty or with a copy of a state file, and selects it.
    pub fn create(
        invocation: &Invocation,
        name: &str,
        copy_of: Option<&Path>,
        lock: Option<&LockTerms>,
    ) -> Result<(), Reported> {
        let sink = invocation.sink;
        check_workspace_name(name).or_report(sink)?;
        if Folder::workspace_override(invocation.environment).is_some_and(|selected| selected != name) {
            return Err(sink.fail(overridden()));
        }
        let workspaces = Workspaces::list(invocation)?;
        if workspaces.has(name) {
            let error = Diagnostic::error(format!("Workspace {name:?} already exists"));
            return Err(sink.fail(error.hint(format!("Run `terrane workspace select {name}`."))));
        }
        let mut state = None;
        if let Some(path) = copy_of {
            let copied = read_state_file(invocation.environment, path, &workspaces.storage.encryption.state, sink)?;
            // A copy starts a history of its own, so that a plan for one can never be applied to the other.
            state = Some(State { lineage: String::new(), serial: 0, ..copied });
        }
        workspaces.backend.create_workspace(name, state.as_ref(), lock, sink)?;
        workspaces.storage.folder.data.select_workspace(name).or_report(sink)
    }

    /// With `or_create`, a workspace that is missing is created under those terms.
    pub fn select(invocation: &Invocation, name: &str, or_create: Option<&LockTerms>) -> Result<Selected, Reported> {
        let sink = invocation.sink;
        check_workspace_name(name).or_report(sink)?;
        if Folder::workspace_override(invocation.environment).is_some() {
            return Err(sink.fail(overridden()));
        }
        let workspaces = Workspaces::list(invocation)?;
        if or_create.is_some() && !workspaces.has(name) {
            workspaces.backend.create_workspace(name, None, or_create, sink)?;
            workspaces.storage.folder.data.select_workspace(name).or_report(sink)?;
            return Ok(Selected::Created);
        }
        workspaces.require(name, "To create it, add -or-create.").or_report(sink)?;
        if name == workspaces.selected() {
            return Ok(Selected::Already);
        }
        workspaces.storage.folder.data.select_workspace(name).or_report(sink)?;
        Ok(Selected::Switched)
    }

    /// Only if it is `forced` may the workspace hold objects. It gives how many now belong to no state.
    pub fn delete(
        invocation: &Invocation,
        name: &str,
        forced: bool,
        locking: Option<&Locking>,
    ) -> Result<usize, Reported> {
        let sink = invocation.sink;
        let workspaces = Workspaces::list(invocation)?;
        workspaces.require(name, "Run `terrane workspace list` to see them all.").or_report(sink)?;
        if name == workspaces.selected() {
            let error = Diagnostic::error(format!("Workspace {name:?} is your active workspace."));
            return Err(sink.fail(error.hint("Select another first.")));
        }
        // The backend refuses to delete the default one, whatever it holds.
        let tracked = if name == DEFAULT_WORKSPACE { Vec::new() } else { workspaces.tracked(name, locking, sink)? };
        if !tracked.is_empty() && !forced {
            return Err(sink.fail(
                Diagnostic::error("Workspace is not empty")
                    .detail(format!("Deleting {name:?} would lose track of these:\n\n  - {}", tracked.join("\n  - ")))
                    .hint("Destroy them first, or add -force to forget them."),
            ));
        }
        workspaces.backend.delete_workspace(name).or_report(sink)?;
        Ok(tracked.len())
    }

    fn has(&self, name: &str) -> bool {
        self.names.iter().any(|known| known == name)
    }

    fn require(&self, name: &str, otherwise: &str) -> Result<(), Diagnostic> {
        if self.has(name) {
            return Ok(());
        }
        let hint = did_you_mean(name, &self.names).unwrap_or_else(|| otherwise.to_owned());
        Err(Diagnostic::error(format!("Workspace {name:?} doesn't exist.")).hint(hint))
    }

    /// A workspace's managed instances. The lock is let go again, since some backends cannot delete a locked state.
    fn tracked(&self, name: &str, locking: Option<&Locking>, sink: &Sink) -> Result<Vec<String>, Reported> {
        let store = self.backend.open(name, &StateFiles::default()).or_report(sink)?;
        if let Some(locking) = locking {
            locking.lock(&store, "workspace-delete").or_report(sink)?;
        }
        let state = store.read(sink)?.unwrap_or_default();
        store.unlock().or_report(sink)?;
        let mut tracked = Vec::new();
        for (address, ..) in state.instances() {
            if address.resource.mode == Mode::Managed {
                tracked.push(address.to_string());
            }
        }
        Ok(tracked)
    }
}

fn overridden() -> Diagnostic {
    Diagnostic::error("TF_WORKSPACE selects the workspace")
        .detail("While it is set, no other can be selected.")
        .hint("Unset or change it.")
}
