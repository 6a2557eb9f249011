//! `terrane metadata`

use clap::{Args, Subcommand};
use terrane_diagnostic::Reported;
use terrane_functions::{Context, Library};

use crate::app::App;
use crate::exit::Exit;

/// Describe the language to editors and other tools
#[derive(Args)]
#[command(after_help = "terrane metadata functions -json")]
pub struct Metadata {
    #[command(subcommand)]
    subject: Subject,
}

#[derive(Subcommand)]
enum Subject {
    /// List every built-in function, with its parameters and its return type
    Functions {
        /// Print JSON, which is the only form
        #[arg(long, required = true)]
        json: bool,
    },
}

impl Metadata {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        let Subject::Functions { .. } = self.subject;
        app.ui.line(Library::new(Context::new(&app.environment)).signatures_json());
        Ok(Exit::Success)
    }
}
