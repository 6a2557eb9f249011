//! `terrane query`

use std::path::PathBuf;

use clap::Args;
use terrane_diagnostic::{OrReport, Reported};
use terrane_engine::{Generate, Parallelism};
use terrane_operation::{Access, Setup, query, write_new_file};
use terrane_render::text::{adopting_config, empty_lists};

use super::flags::require_new_file;
use super::view::RunView;
use crate::app::App;
use crate::exit::Exit;
use crate::flags::{JsonIntoFlag, VariableFlags};

/// Find objects that exist, and write the configuration to import them
///
/// Runs the `list` blocks of the .tfquery.hcl files in this directory. Changes nothing, and takes no lock.
#[derive(Args)]
#[command(after_help = "terrane query -var region=eu-west-1
                        terrane query -generate-config-out=found.tf")]
pub struct Query {
    /// Write a resource block and an import block to this new file for each result
    #[arg(long, value_name = "FILE")]
    generate_config_out: Option<PathBuf>,
    #[command(flatten)]
    variables: VariableFlags,
    /// Print JSON events, one a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    json_into: JsonIntoFlag,
}

impl Query {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        self.json_into.start_events(app, self.json)?;
        if let Some(path) = &self.generate_config_out {
            require_new_file(path).or_report(&app.sink)?;
        }
        let generate = if self.generate_config_out.is_some() { Generate::ResourceAndImport } else { Generate::Nothing };
        let view = RunView::new(app, Parallelism::default());
        let setup = Setup {
            invocation: app.invocation(&self.variables),
            access: Access::default(),
            controls: view.controls(),
            operator: &view,
        };
        let listings = view.watch(|| query(&setup, generate))?;
        if !self.json {
            app.ui.print(&empty_lists(&listings, app.ui.style()));
        }
        if let Some(path) = &self.generate_config_out {
            let text = adopting_config(&listings).or_report(&app.sink)?;
            write_new_file(&app.environment, path, &text, "-generate-config-out").or_report(&app.sink)?;
        }
        app.checkpoint()?;
        Ok(Exit::Success)
    }
}
