//! The backend half of `init`.

use clap::Args;
use terrane_diagnostic::{Diagnostic, Diagnostics};
use terrane_model::State;
use terrane_operation::{Declared, Folder, Root, Storage};
use terrane_render::Paint;
use terrane_store::{Backend, BackendChange, InitOptions, Questions, StateFiles};

use super::init::announce;
use crate::app::App;
use crate::flags::LockFlags;
use crate::ui::Format;

#[derive(Args)]
pub struct BackendFlags {
    /// Leave the backend as it is, set up or not
    #[arg(long, default_value_t = true)]
    backend: bool,
    /// Another name for -backend
    #[arg(long, hide = true, default_value_t = true)]
    cloud: bool,
    /// Add to the backend block: NAME=VALUE, or a file of arguments. May be repeated
    #[arg(long, value_name = "SETTING")]
    backend_config: Vec<String>,
    /// If the backend has changed, copy the state to the new one
    #[arg(long)]
    migrate_state: bool,
    /// Like -migrate-state, but without asking
    #[arg(long)]
    force_copy: bool,
    /// If the backend has changed, forget the old one and copy nothing from it
    #[arg(long)]
    reconfigure: bool,
    #[command(flatten)]
    lock: LockFlags,
    #[arg(long, hide = true)]
    ignore_remote_version: bool,
}

impl BackendFlags {
    /// Gives the state, whose providers must be installed too. `input` says whether questions may be asked.
    pub fn initialise(
        &self,
        app: &App,
        folder: &Folder,
        root: &Root,
        input: bool,
    ) -> Result<Option<State>, Diagnostics> {
        let change = match (self.reconfigure, self.migrate_state) {
            (true, true) => {
                return Err(Diagnostic::error("The -migrate-state and -reconfigure flags conflict")
                    .hint("Leave one out.")
                    .into());
            }
            (true, false) => BackendChange::Forget,
            _ if self.migrate_state || self.force_copy => BackendChange::Migrate,
            _ => BackendChange::Refuse,
        };
        if !(self.backend && self.cloud) {
            return Ok(state_if_in_reach(folder, root));
        }
        app.attempt(|diagnostics| {
            announce(app, "initializing_backend_message", Paint::Bold, "Initializing the backend...");
            let Declared { backend: declared, encryption, .. } = Declared::of(root, folder, diagnostics)?;
            let lock = app.lock_terms(&self.lock);
            let options = InitOptions { settings: &self.backend_config, change, lock, cipher: &encryption.state };
            let questions =
                Asker { app, force_copy: self.force_copy, may_ask: input && app.ui.format() == Format::Human };
            let outcome = folder.data.initialise(declared.as_ref(), &options, &questions, diagnostics);
            let (backend, is_new) = diagnostics.ok(outcome)?;
            match &root.module.backend {
                Some(block) if is_new => {
                    let text = format!("\nSuccessfully configured the backend {:?}!", block.kind.value);
                    announce(app, "backend_configured_success", Paint::Good, &text);
                }
                None if is_new => {
                    announce(app, "backend_configured_unset", Paint::Good, "\nThe state is now in local files.")
                }
                _ => {}
            }
            let state = read(&backend, folder, diagnostics);
            diagnostics.ok(state)
        })
    }
}

/// `-backend=false` is how CI validates without credentials or keys, so a state that is out of reach is no error.
fn state_if_in_reach(folder: &Folder, root: &Root) -> Option<State> {
    let quiet = &mut Diagnostics::new();
    read(&Storage::of(root, folder, quiet)?.connect(folder).ok()?, folder, quiet).ok()?
}

fn read(backend: &Backend, folder: &Folder, diagnostics: &mut Diagnostics) -> Result<Option<State>, Diagnostic> {
    backend.open(&folder.data.workspace()?, &StateFiles::default())?.read(diagnostics)
}

struct Asker<'a> {
    app: &'a App,
    force_copy: bool,
    may_ask: bool,
}

impl Questions for Asker<'_> {
    fn confirm_copy(&self, description: &str) -> Result<bool, Diagnostic> {
        // Both states are locked now, so Ctrl-C must wind down and not end the process.
        self.app.cancellation();
        if self.force_copy {
            return Ok(true);
        }
        let explanation =
            format!("{description}\nEnter \"yes\" to copy it, or \"no\" to use the new backend as it is.");
        let ask = || self.app.ui.ask("Do you want to copy existing state to the new backend?", &explanation);
        match self.may_ask.then(ask).flatten().as_deref() {
            Some("yes") => Ok(true),
            Some("no") => Ok(false),
            _ => Err(Diagnostic::error("Copying the state needs a yes or a no")
                .detail(description)
                .hint("Run init again and answer, or add -force-copy.")),
        }
    }

    fn argument(&self, name: &str) -> Option<String> {
        self.may_ask.then(|| self.app.ui.ask(name, "The backend needs this argument.")).flatten()
    }

    fn keep_waiting(&self) -> bool {
        !self.app.cancellation().is_cancelled()
    }
}
