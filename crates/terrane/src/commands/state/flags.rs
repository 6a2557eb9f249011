//! The flags that the state commands share.

use std::path::PathBuf;
use std::str::FromStr;

use clap::Args;
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_model::{AddressError, InstanceAddress, State, Target};
use terrane_operation::{EditFiles, Invocation, existing_state, read_state};
use terrane_store::edit;

use crate::app::App;
use crate::flags::{LockFlags, RemoteVersionFlag, VariableFlags};
use crate::ui::Format;

#[derive(Args)]
pub struct ReadFlags {
    /// Read this state file (local backend only)
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    #[command(flatten)]
    variables: VariableFlags,
}

impl ReadFlags {
    /// Keeps standard output for what the command prints.
    pub fn read(&self, app: &App) -> Result<State, Reported> {
        app.ui.set_format(Format::Data);
        let stored = read_state(&app.invocation(&self.variables), self.state.as_deref())?;
        app.checkpoint()?;
        existing_state(stored).or_report(&app.sink)
    }
}

#[derive(Args)]
pub struct EditFlags {
    /// Change this state file, whatever the backend
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Keep the old state here (local files only)
    #[arg(long, value_name = "FILE")]
    backup: Option<PathBuf>,
    #[command(flatten)]
    pub lock: LockFlags,
    #[command(flatten)]
    remote_version: RemoteVersionFlag,
    #[command(flatten)]
    variables: VariableFlags,
}

impl EditFlags {
    pub fn invocation<'a>(&'a self, app: &'a App) -> Invocation<'a> {
        self.remote_version.added_to(app.invocation(&self.variables))
    }

    pub fn files(&self) -> EditFiles<'_> {
        EditFiles { state: self.state.as_deref(), backup: self.backup.as_deref() }
    }
}

#[derive(Args)]
pub struct Selection {
    /// Only instances with this id
    #[arg(long)]
    id: Option<String>,
    /// Only these modules, resources or instances
    address: Vec<String>,
}

impl Selection {
    pub fn instances(&self, state: &State) -> Result<Vec<InstanceAddress>, Diagnostic> {
        let mut found = Vec::new();
        let targets: Vec<Target> = self.address.iter().map(|text| address(text)).collect::<Result<_, _>>()?;
        for (target, matching) in targets.iter().zip(edit::matching(state, &targets)) {
            if matching.is_empty() {
                let kind = if matches!(target, Target::Module(_)) { "module" } else { "resource" };
                let error = Diagnostic::error(format!("Unknown {kind}")).detail(format!("The state has no {target}."));
                return Err(error.hint(edit::no_match_hint(state, target)));
            }
            found.extend(matching);
        }
        if self.address.is_empty() {
            found.extend(state.instances().map(|(address, ..)| address));
        }
        if let Some(wanted) = self.id.as_ref().filter(|id| !id.is_empty()) {
            found.retain(|address| {
                state.object(address, None).and_then(|object| object.attributes.id()).as_ref() == Some(wanted)
            });
        }
        Ok(found)
    }
}

pub fn address<T: FromStr<Err = AddressError>>(text: &str) -> Result<T, Diagnostic> {
    text.parse().map_err(|error| {
        Diagnostic::error(format!("Invalid address {text:?}"))
            .detail(format!("It cannot be read, because {error}."))
            .hint("Quote it against the shell, as in 'aws_instance.web[\"blue\"]'.")
    })
}
