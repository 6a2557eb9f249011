//! `terrane providers lock`

use std::path::PathBuf;

use clap::Args;
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_install::{ProviderOrigin, RepositoryTemplate};
use terrane_operation::{LockRequest, lock_providers};

use crate::app::App;
use crate::exit::Exit;
use crate::flags::{PlatformFlags, TestDirectoryFlag, VariableFlags};

/// Record the checksums of providers for several platforms in the lock file
///
/// Packages come from each provider's own registry, whatever the CLI configuration says, unless a mirror is named
/// here. That source is trusted: what it serves is locked.
#[derive(Args)]
#[command(after_help = "terrane providers lock -platform=linux_amd64 -platform=darwin_arm64")]
pub struct Lock {
    #[command(flatten)]
    platforms: PlatformFlags,
    /// Take the packages from this mirror folder
    #[arg(long, value_name = "DIR", conflicts_with = "net_mirror")]
    fs_mirror: Option<PathBuf>,
    /// Take the packages from this network mirror
    #[arg(long, value_name = "URL")]
    net_mirror: Option<String>,
    /// Take the packages from these OCI repositories, such as example.com/{namespace}/{type}
    #[arg(long, value_name = "TEMPLATE", conflicts_with_all = ["fs_mirror", "net_mirror"])]
    oci_mirror: Option<String>,
    /// Accepted for Terraform's sake. The packages are fetched all the same
    #[arg(long)]
    enable_plugin_cache: bool,
    #[command(flatten)]
    tests: TestDirectoryFlag,
    #[command(flatten)]
    variables: VariableFlags,
    /// Lock only these providers
    #[arg(value_name = "PROVIDER")]
    providers: Vec<String>,
}

impl Lock {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let request = LockRequest {
            platforms: &self.platforms.chosen(),
            origin: self.origin().or_report(&app.sink)?,
            test_folder: &self.tests.test_directory,
            providers: &self.providers,
            report: &app.ui.installing(),
        };
        let written = lock_providers(&app.invocation(&self.variables), request)?;
        app.checkpoint()?;
        if written.is_empty() {
            app.ui.line("\nThe lock file already had these checksums.");
        } else {
            app.ui.line(format_args!("\nUpdated {}. Review and commit that.", written.join(" and ")));
        }
        Ok(Exit::Success)
    }

    fn origin(&self) -> Result<ProviderOrigin, Diagnostic> {
        if let Some(folder) = &self.fs_mirror {
            Ok(ProviderOrigin::FilesystemMirror(folder.clone()))
        } else if let Some(address) = &self.net_mirror {
            ProviderOrigin::network_mirror(address, false)
        } else if let Some(template) = &self.oci_mirror {
            RepositoryTemplate::from_uri_template(template).map(ProviderOrigin::OciMirror)
        } else {
            Ok(ProviderOrigin::Direct)
        }
    }
}
