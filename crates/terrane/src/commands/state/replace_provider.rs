//! `terrane state replace-provider`

use clap::Args;
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_model::{ProviderSource, ResourceAddress};
use terrane_operation::{Replaced, replace_provider};

use super::flags::EditFlags;
use crate::app::App;
use crate::exit::Exit;

/// Hand every resource of one provider to another, such as a fork
#[derive(Args)]
#[command(after_help = "terrane state replace-provider hashicorp/aws registry.example.com/acme/aws")]
pub struct ReplaceProvider {
    /// Do not ask first
    #[arg(long)]
    auto_approve: bool,
    #[command(flatten)]
    flags: EditFlags,
    /// The source address of the provider that has them
    from: String,
    /// The source address of the provider that gets them
    to: String,
}

impl ReplaceProvider {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let from = &source(&self.from).or_report(&app.sink)?;
        let to = &source(&self.to).or_report(&app.sink)?;
        let invocation = self.flags.invocation(app);
        let locking = app.locking(&self.flags.lock);
        let confirm = |resources: &[ResourceAddress]| self.confirm(app, from, to, resources);
        let replaced = replace_provider(&invocation, from, to, self.flags.files(), locking.as_ref(), confirm)?;
        app.checkpoint()?;
        match replaced {
            Replaced::NothingMatches => app.ui.line("No matching resources found."),
            Replaced::Declined => app.ui.line("Cancelled replacing providers."),
            Replaced::Done(count) => {
                app.ui.line(format_args!("\nSuccessfully replaced provider for {count} resources."))
            }
        }
        Ok(Exit::Success)
    }

    fn confirm(&self, app: &App, from: &ProviderSource, to: &ProviderSource, resources: &[ResourceAddress]) -> bool {
        app.ui.show_held();
        app.ui.line(format_args!(
            "Terraform will perform the following actions:\n\n  ~ Updating provider:\n    - {from}\n    + {to}\n"
        ));
        app.ui.line(format_args!("Changing {} resources:\n", resources.len()));
        for address in resources {
            app.ui.line(format_args!("  {address}"));
        }
        if self.auto_approve {
            return true;
        }
        app.ui.confirm("\nDo you want to make these changes?", "Only 'yes' will be accepted to continue.")
    }
}

fn source(text: &str) -> Result<ProviderSource, Diagnostic> {
    text.parse().map_err(|error| {
        Diagnostic::error("Invalid provider address").detail(format!("{error}.")).hint("Write it as in hashicorp/aws.")
    })
}
