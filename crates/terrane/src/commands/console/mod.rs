//! `terrane console`

mod answer;
mod editor;

use std::io::{IsTerminal, Read};
use std::path::PathBuf;

use clap::Args;
use terrane_config::Module;
use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported, Source};
use terrane_engine::Parallelism;
use terrane_eval::Scope;
use terrane_model::ModuleInstance;
use terrane_operation::{Access, Inspection, Setup};
use terrane_store::StateFiles;

use self::answer::{SOURCE_NAME, answer};
use super::run::RunView;
use crate::app::App;
use crate::exit::Exit;
use crate::flags::{LockFlags, VariableFlags};
use crate::ui::Format;

/// Try expressions against the configuration and the state
///
/// From a pipe, each line is one expression, and only the last value is printed. The state is never changed, and is
/// locked only while it is read.
#[derive(Args)]
#[command(after_help = "terrane console
                        echo 'cidrsubnet(var.network, 8, 2)' | terrane console")]
pub struct Console {
    /// Plan first, and use the planned values
    #[arg(long)]
    plan: bool,
    /// Evaluate inside this instance of a module, such as 'module.app["blue"]'
    #[arg(long, value_name = "MODULE")]
    scope: Option<ModuleInstance>,
    /// Read this state file (local backend only)
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    #[command(flatten)]
    variables: VariableFlags,
    #[command(flatten)]
    lock: LockFlags,
    /// The console never asks for a value.
    #[arg(long = "input", hide = true)]
    _input: bool,
}

impl Console {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        app.ui.set_format(Format::Data);
        let view = RunView::new(app, Parallelism::default());
        let files = StateFiles { state: self.state, ..StateFiles::default() };
        let setup = Setup {
            invocation: app.invocation(&self.variables),
            access: Access { files, locking: app.locking(&self.lock) },
            controls: view.controls(),
            operator: &view,
        };
        let load = if self.plan { Inspection::of_plan } else { Inspection::of_state };
        let inspection = view.watch(|| load(&setup))?;
        app.checkpoint()?;
        let module = self.scope.unwrap_or_else(ModuleInstance::root);
        inspection.with_scope(&setup, &module, |module, scope| converse(app, module, scope))?
    }
}

fn converse(app: &App, module: &Module, scope: &dyn Scope) -> Result<Exit, Reported> {
    // Mistakes in the configuration are what people open a console to understand, so they do not end it.
    app.ui.show_held();
    if app.sink.has_errors() {
        app.ui.set_format(Format::Human);
        app.ui.show(&[Diagnostic::warning("Because of the errors above, some values may be wrong or unknown")]);
    }
    if std::io::stdin().is_terminal() {
        editor::converse(app, module, scope).or_report(&app.sink)?;
    } else {
        app.ui.print(&last_answer(scope).or_report(&app.sink)?);
    }
    Ok(Exit::Success)
}

fn last_answer(scope: &dyn Scope) -> Result<String, Errors> {
    let mut bytes = Vec::new();
    std::io::stdin()
        .read_to_end(&mut bytes)
        .map_err(|error| Diagnostic::error("Cannot read standard input").detail(format!("{error}.")))?;
    let mut last = "\n".to_string();
    for line in Source::decode(SOURCE_NAME, &bytes).text().lines() {
        let Some(answer) = answer(line, scope) else { return Ok(String::new()) };
        last = answer?;
    }
    Ok(last)
}
