//! From flags to a loaded configuration, state or run. Call these inside `App::attempt`.

use std::path::Path;

use terrane_diagnostic::Diagnostics;
use terrane_operation::{Access, Folder, Locking, Project, Root, Run, Storage};
use terrane_store::{Encryption, LockTerms, StateFiles, Store};

use crate::app::App;
use crate::flags::{InputFlag, LockFlags, VariableFlags};
use crate::ui::Format;

impl App {
    /// How to take the lock, unless `-lock=false`. `operation` is shown to whoever finds it held.
    pub fn locking<'a>(&'a self, flags: &LockFlags, operation: &'a str) -> Option<Locking<'a>> {
        let cancellation = self.cancellation();
        let announce_wait = Box::new(|| self.ui.status("Acquiring state lock. This may take a few moments..."));
        self.lock_terms(flags).map(|terms| Locking { operation, terms, cancellation, announce_wait })
    }

    /// `None` under `-lock=false`.
    pub fn lock_terms(&self, flags: &LockFlags) -> Option<LockTerms> {
        flags.lock.then(|| LockTerms { timeout: flags.lock_timeout, stuck: self.stuck_locks.clone() })
    }

    /// The root module and its variables. Those that lack a value are asked for, before any lock is held.
    pub fn root(
        &self,
        path: &Path,
        variables: &VariableFlags,
        input: &InputFlag,
        diagnostics: &mut Diagnostics,
    ) -> Option<Root> {
        let mut root = Root::load(path, &variables.0, diagnostics)?;
        if input.allowed() && self.ui.format() != Format::Events {
            for variable in root.inputs.missing(&root.module) {
                let (question, about) =
                    (format!("var.{}", variable.name), variable.description.as_deref().unwrap_or(""));
                let answer = match variable.sensitive || variable.ephemeral {
                    true => self.ui.ask_secret(&question, about),
                    false => self.ui.ask(&question, about),
                };
                let Some(answer) = answer else { break };
                diagnostics.ok(root.inputs.answer(variable, &answer))?;
            }
        }
        Some(root)
    }

    /// The configuration and its providers, without the backend.
    pub fn project(&self, root: Root, diagnostics: &mut Diagnostics) -> Option<Project> {
        let folder = self.folder(diagnostics);
        Project::load(root, folder, &Encryption::default(), diagnostics)
    }

    /// The configuration, its providers and the state.
    pub fn run(&self, root: Root, access: &Access<'_>, diagnostics: &mut Diagnostics) -> Option<Run> {
        let folder = self.folder(diagnostics);
        let storage = Storage::of(&root, &folder, diagnostics)?;
        let project = Project::load(root, folder, &storage.encryption, diagnostics)?;
        Run::start(project, storage, access, diagnostics)
    }

    /// The current workspace's state alone. It needs no modules and no providers.
    pub fn store(
        &self,
        variables: &VariableFlags,
        access: &Access<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Option<Store> {
        let (folder, storage) = self.storage(variables, diagnostics)?;
        diagnostics.ok(storage.open(&folder, access))
    }

    /// Where the states of all workspaces are kept.
    pub fn storage(&self, variables: &VariableFlags, diagnostics: &mut Diagnostics) -> Option<(Folder, Storage)> {
        let folder = self.folder(diagnostics);
        let root = Root::load_for_state(&variables.0, diagnostics)?;
        let storage = Storage::of(&root, &folder, diagnostics)?;
        Some((folder, storage))
    }
}

/// For reading the state without a lock, from `-state` if that is given.
pub fn reading(state: Option<&Path>) -> Access<'static> {
    Access { files: StateFiles { state: state.map(Path::to_path_buf), ..StateFiles::default() }, locking: None }
}
