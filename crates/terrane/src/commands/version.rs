//! `terrane version`

use std::collections::BTreeMap;

use clap::Args;
use serde::Serialize;
use terrane_config::reported_version;
use terrane_diagnostic::{OrReport, Reported, Sink};
use terrane_install::Platform;
use terrane_operation::{Folder, Invocation};

use crate::app::App;
use crate::exit::Exit;

/// Show the version
///
/// Wrappers read the first line. So in a pipe, that line has the Terraform release that Terrane matches, and Terrane's
/// own version comes last.
#[derive(Args)]
#[command(after_help = "terrane version -json | jq -r .terrane_version")]
pub struct Version {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// As in Terraform, further words do no harm.
    #[arg(hide = true)]
    _ignored: Vec<String>,
}

#[derive(Serialize)]
struct Versions {
    terraform_version: String,
    platform: String,
    provider_selections: BTreeMap<String, String>,
    terraform_outdated: bool,
    terrane_version: &'static str,
}

impl Version {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let versions = Versions {
            terraform_version: reported_version(&app.environment).or_report(&app.sink)?.to_string(),
            platform: Platform::current().to_string(),
            provider_selections: locked_providers(app),
            terraform_outdated: false,
            terrane_version: env!("CARGO_PKG_VERSION"),
        };
        if self.json {
            app.ui.line(serde_json::to_string_pretty(&versions).expect("strings are always valid JSON"));
        } else {
            app.ui.line(versions.lines(app.ui.is_terminal()).join("\n"));
        }
        Ok(Exit::Success)
    }
}

/// Wrappers probe the version wherever they are, so damaged settings and lock files are left to other commands.
fn locked_providers(app: &App) -> BTreeMap<String, String> {
    let folder = Folder::open(&Invocation { sink: &Sink::ignoring(), ..app.invocation_without_variables() });
    let Ok(locks) = folder.install.locks() else { return BTreeMap::new() };
    locks.shared.entries().map(|lock| (lock.source.to_string(), lock.version.to_string())).collect()
}

impl Versions {
    fn lines(&self, own_first: bool) -> Vec<String> {
        let mut lines = vec![format!("Terraform v{}", self.terraform_version), format!("on {}", self.platform)];
        for (source, version) in &self.provider_selections {
            lines.push(format!("+ provider {source} v{version}"));
        }
        let place = if own_first { 0 } else { lines.len() };
        lines.insert(place, format!("Terrane v{}", self.terrane_version));
        lines
    }
}
