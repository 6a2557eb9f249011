use std::path::PathBuf;

use clap::Args;
use terrane_diagnostic::{Diagnostic, Diagnostics};
use terrane_model::State;
use terrane_operation::{SavedPlan, Shown};
use terrane_render::{html, json, text};

use super::run::View;
use crate::app::{App, Exit, Outcome};
use crate::flags::{DEFAULT_PARALLELISM, VariableFlags};
use crate::loading::reading;
use crate::ui::Format;

/// Show the state or a saved plan
#[derive(Args)]
#[command(after_help = "terrane show
                        terrane show -html next.plan > plan.html
                        terrane show -json next.plan | conftest test -")]
pub struct Show {
    /// Print one JSON document, sensitive values included
    #[arg(long)]
    json: bool,
    /// Print a saved plan in one line a change, with its cause
    #[arg(long, conflicts_with = "json", requires = "file")]
    summary: bool,
    /// Print a saved plan's summary and diff as Markdown, for a pull request
    #[arg(long, conflicts_with_all = ["json", "summary"], requires = "file")]
    markdown: bool,
    /// Print a saved plan as one self-contained web page, with search and a graph
    #[arg(long, conflicts_with_all = ["json", "summary", "markdown"], requires = "file")]
    html: bool,
    #[command(flatten)]
    variables: VariableFlags,
    /// A saved plan or a state file, in place of the current state
    file: Option<PathBuf>,
}

impl Show {
    pub fn run(self, app: &App) -> Outcome {
        app.ui.set_format(Format::Data);
        let shown = app.attempt(|diagnostics| match self.read(app, diagnostics)? {
            Shown::Plan(saved) => self.plan(app, *saved, diagnostics),
            Shown::State(state) => {
                self.state(app, state.map(|state| state.with_qualified_providers([])).as_ref(), diagnostics)
            }
        })?;
        app.ui.print(&shown);
        Ok(Exit::Success)
    }

    fn read(&self, app: &App, diagnostics: &mut Diagnostics) -> Option<Shown> {
        if let Some(path) = &self.file {
            return Shown::read(path, &app.folder(diagnostics), &self.variables.0, diagnostics);
        }
        let stored = app.store(&self.variables, &reading(None), diagnostics)?.read(diagnostics);
        diagnostics.ok(stored).map(Shown::State)
    }

    fn plan(&self, app: &App, saved: SavedPlan, diagnostics: &mut Diagnostics) -> Option<String> {
        let (project, plan) = saved.into_project(app.folder(diagnostics), diagnostics)?;
        let schemas = diagnostics.ok(project.installed.providers.schemas())?;
        let shown = match self.json {
            true => json::plan(&plan, &project.config, &schemas),
            false if self.summary => Ok(text::summary(&plan, app.ui.style())),
            false if self.markdown => text::markdown(&plan.with_outputs_as_secret_as_inputs(), &schemas),
            false if self.html => {
                let view = View::new(app, false, DEFAULT_PARALLELISM);
                let graph = view.watch(|controls| terrane_engine::dependency_graph(&project.context(controls)));
                html::plan(&plan.with_outputs_as_secret_as_inputs(), &schemas, &diagnostics.ok(graph)?)
            }
            false => text::plan(&plan, &schemas, app.ui.style()),
        };
        diagnostics.ok(shown)
    }

    fn state(&self, app: &App, state: Option<&State>, diagnostics: &mut Diagnostics) -> Option<String> {
        let schemas = app.folder(diagnostics).schemas_for(state.unwrap_or(&State::default()));
        let schemas = diagnostics.ok(schemas)?;
        diagnostics.ok(match state {
            _ if self.summary || self.markdown || self.html => Err(Diagnostic::error("Only a plan has a summary")
                .detail("The file holds a state, and -summary, -markdown and -html describe changes.")
                .hint("Save a plan with `terrane plan -out=FILE`, and show that.")),
            _ if self.json => json::state(state, &schemas),
            Some(state) => text::state(state, &schemas, app.ui.style()),
            None => Ok("No state.\n".into()),
        })
    }
}
