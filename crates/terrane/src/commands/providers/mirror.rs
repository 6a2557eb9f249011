//! `terrane providers mirror`

use std::path::PathBuf;

use clap::Args;
use terrane_diagnostic::Reported;
use terrane_operation::{MirrorRequest, mirror_providers};

use crate::app::App;
use crate::exit::Exit;
use crate::flags::{PlatformFlags, VariableFlags};

/// Save the providers that the configuration needs in a folder, for use offline
///
/// The folder serves as a filesystem mirror, and behind a web server as a network mirror.
#[derive(Args)]
#[command(after_help = "terrane providers mirror -platform=linux_amd64 mirror")]
pub struct Mirror {
    #[command(flatten)]
    platforms: PlatformFlags,
    /// Ignore the lock file, and take the newest versions allowed
    #[arg(long, default_value_t = true)]
    lock_file: bool,
    #[command(flatten)]
    variables: VariableFlags,
    /// The folder to fill
    #[arg(value_name = "DIR")]
    target: PathBuf,
}

impl Mirror {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let request = MirrorRequest {
            platforms: &self.platforms.chosen(),
            obeys_lock_file: self.lock_file,
            destination: &self.target,
            report: &app.ui.installing(),
        };
        mirror_providers(&app.invocation(&self.variables), &request)?;
        app.checkpoint()?;
        Ok(Exit::Success)
    }
}
