use std::sync::Arc;

use clap::Args;
use terrane_diagnostic::Diagnostic;
use terrane_model::{InstanceAddress, Mode, State};
use terrane_operation::Access;
use terrane_store::edit;

use super::address;
use super::editing::Editing;
use crate::app::{App, Exit, Outcome};
use crate::flags::{LockFlags, StateFileFlags, VariableFlags};

/// Mark a resource instance as broken, so that the next apply replaces it
///
/// `terrane apply -replace=ADDRESS` does the same in one step, with a plan to review.
#[derive(Args)]
#[command(after_help = "terrane taint 'aws_instance.web[0]'")]
pub struct Taint {
    #[command(flatten)]
    marking: Marking,
}

/// Take the mark of being broken off a resource instance
#[derive(Args)]
#[command(after_help = "terrane untaint 'aws_instance.web[0]'")]
pub struct Untaint {
    #[command(flatten)]
    marking: Marking,
}

#[derive(Args)]
struct Marking {
    /// Succeed even if there is no such instance
    #[arg(long)]
    allow_missing: bool,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    files: StateFileFlags,
    #[arg(long, hide = true)]
    ignore_remote_version: bool,
    #[command(flatten)]
    variables: VariableFlags,
    /// The instance
    address: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Tainted,
    Sound,
}

impl Taint {
    pub fn run(self, app: &App) -> Outcome {
        self.marking.run(app, Mark::Tainted)
    }
}

impl Untaint {
    pub fn run(self, app: &App) -> Outcome {
        self.marking.run(app, Mark::Sound)
    }
}

impl Marking {
    fn run(self, app: &App, mark: Mark) -> Outcome {
        let (operation, outcome) =
            if mark == Mark::Tainted { ("taint", "marked as tainted") } else { ("untaint", "successfully untainted") };
        let address: InstanceAddress = address(&self.address)?;
        if address.resource.mode != Mode::Managed {
            return Err(Diagnostic::error(format!("{address} cannot be tainted"))
                .detail("Only managed resources are replaced.")
                .into());
        }
        let access = Access { files: self.files.into(), locking: app.locking(&self.lock, operation) };
        let mut editing = app.attempt(|diagnostics| {
            let (folder, storage) = app.storage(&self.variables, diagnostics)?;
            let store = diagnostics.ok(storage.open(&folder, &access))?;
            Editing::of(store, storage.history(&folder), diagnostics)
        })?;
        let state = editing.state.get_or_insert_default();
        if state.object(&address, None).is_none() {
            let problem = if self.allow_missing { Diagnostic::warning } else { Diagnostic::error };
            let problem =
                problem("No such resource instance").detail(format!("The state has no current object at {address}."));
            app.ui.report(&[problem.hint(edit::no_match_hint(state, &address))]);
            return Ok(if self.allow_missing { Exit::Success } else { Exit::Failure });
        }
        set_mark(state, &address, mark)?;
        editing.save(app)?;
        app.ui.line(format_args!("Resource instance {address} has been {outcome}."));
        Ok(Exit::Success)
    }
}

fn set_mark(state: &mut State, address: &InstanceAddress, mark: Mark) -> Result<(), Diagnostic> {
    match state.instance_mut(address).and_then(|instance| instance.current.as_mut()) {
        Some(object) if object.tainted || mark == Mark::Tainted => {
            Arc::make_mut(object).tainted = mark == Mark::Tainted
        }
        _ => {
            return Err(Diagnostic::error("Resource instance is not tainted")
                .detail(format!("{address} has no mark to take off.")));
        }
    }
    Ok(())
}
