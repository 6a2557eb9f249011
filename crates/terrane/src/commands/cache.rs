//! `terrane cache`

use std::time::Duration;

use clap::{Args, Subcommand};
use indicatif::HumanBytes;
use terrane_diagnostic::{Diagnostic, OrReport, Reported, counted};
use terrane_install::{PackageStore, StoredPackage};
use terrane_operation::Folder;

use crate::app::App;
use crate::exit::Exit;

const DAY: u64 = 24 * 60 * 60;

/// Show or prune the providers that are kept for all your projects
#[derive(Args)]
#[command(after_help = "terrane cache\nterrane cache prune -days=7")]
pub struct Cache {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Remove the packages that no init has used lately. Projects keep their own copies
    Prune {
        /// Keep what was used within this many days, by default 30. 0 removes everything
        #[arg(long, value_name = "N", default_value_t = 30)]
        days: u32,
    },
}

impl Cache {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        // Mistakes in the user's settings are reported here as by every other command.
        Folder::open(&app.invocation_without_variables());
        app.checkpoint()?;
        let Some(cache_dir) = terrane_os::conventions::cache_folder(&app.environment) else {
            return Err(app.fail(Diagnostic::error("There is no cache folder").hint("Set HOME or XDG_CACHE_HOME.")));
        };
        let store = PackageStore::in_cache(&cache_dir);
        match self.command {
            None => {
                for package in store.packages() {
                    app.ui.line(describe(&package));
                }
            }
            Some(Command::Prune { days }) => {
                for package in store.prune(Duration::from_secs(u64::from(days) * DAY)).or_report(&app.sink)? {
                    app.ui.line(format_args!("Removed {}", describe(&package)));
                }
            }
        }
        let packages = counted(store.packages().len(), "package");
        let size = HumanBytes(store.bytes());
        app.ui.line(format_args!("{} holds {packages}, and takes {size} in all.", cache_dir.display()));
        Ok(Exit::Success)
    }
}

fn describe(StoredPackage { provider, version, platform, bytes, last_used, .. }: &StoredPackage) -> String {
    let used = match last_used.elapsed().unwrap_or_default().as_secs() / DAY {
        0 => "within a day".to_owned(),
        1 => "a day ago".to_owned(),
        days => format!("{days} days ago"),
    };
    format!("{provider} {version} {platform}, {}, used {used}", HumanBytes(*bytes))
}
