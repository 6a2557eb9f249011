//! `terrane import`

use std::path::PathBuf;

use clap::Args;
use terrane_diagnostic::Reported;
use terrane_model::InstanceAddress;
use terrane_operation::import;

use super::flags::{RunFlags, managed_instance};
use super::view::RunView;
use crate::app::App;
use crate::exit::Exit;
use crate::flags::RemoteVersionFlag;

/// Put an existing object under a resource's management
///
/// The resource must be in the configuration already. Only the state changes. An `import` block does the same as part
/// of a plan, and can have its configuration generated.
#[derive(Args)]
#[command(after_help = "terrane import aws_instance.web i-0abc123
                        terrane import 'module.dns.aws_route53_zone.site[\"eu\"]' Z1D633PJN98FT9")]
pub struct Import {
    /// Read the configuration from this directory
    #[arg(long, value_name = "DIR", default_value = ".")]
    config: PathBuf,
    #[command(flatten)]
    how: RunFlags,
    #[command(flatten)]
    remote_version: RemoteVersionFlag,
    /// The resource instance that is to manage the object
    #[arg(value_parser = managed_instance)]
    address: InstanceAddress,
    /// The object's id, in the form that its provider documents
    id: String,
}

impl Import {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let view = RunView::of(app, &self.how)?;
        let mut setup = view.setup(&self.how);
        setup.invocation = self.remote_version.added_to(setup.invocation);
        view.watch(|| import(&setup, &self.config, &self.address, &self.id))?;
        app.checkpoint()?;
        app.ui.line(format_args!("\nImport successful!\n\n{} is now in the state.", self.address));
        app.ui.suggest("Run `terrane plan` to see whether its configuration matches it.");
        Ok(Exit::Success)
    }
}
