//! The flags of `init` that concern the backend.

use clap::Args;
use terrane_diagnostic::Diagnostic;
use terrane_operation::BackendRequest;
use terrane_store::BackendChange;

use crate::app::App;
use crate::flags::{LockFlags, RemoteVersionFlag};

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
    pub force_copy: bool,
    /// If the backend has changed, forget the old one and copy nothing from it
    #[arg(long)]
    reconfigure: bool,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    remote_version: RemoteVersionFlag,
}

impl BackendFlags {
    /// `None` under `-backend=false`.
    pub fn request(&self, app: &App) -> Result<Option<BackendRequest<'_>>, Diagnostic> {
        if self.reconfigure && self.migrate_state {
            return Err(Diagnostic::error("The -migrate-state and -reconfigure flags conflict").hint("Leave one out."));
        }
        if !self.backend || !self.cloud {
            return Ok(None);
        }
        let change = if self.reconfigure {
            BackendChange::Forget
        } else if self.migrate_state || self.force_copy {
            BackendChange::Migrate
        } else {
            BackendChange::Refuse
        };
        Ok(Some(BackendRequest {
            settings: &self.backend_config,
            change,
            lock: app.lock_terms(&self.lock),
            ignores_remote_version: self.remote_version.ignore_remote_version,
        }))
    }
}
