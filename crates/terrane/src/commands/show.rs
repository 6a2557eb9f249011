//! `terrane show`

use std::path::PathBuf;

use clap::Args;
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_model::schema::Schemas;
use terrane_model::{Plan, State};
use terrane_operation::{Project, Shown, read_shown};
use terrane_render::{html, json, text};

use crate::app::App;
use crate::exit::Exit;
use crate::flags::VariableFlags;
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
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        app.ui.set_format(Format::Data);
        let shown = match read_shown(&app.invocation(&self.variables), self.file.as_deref())? {
            Shown::Plan { plan, project, schemas } => self.plan(app, *plan, &project, &schemas)?,
            Shown::State { state, schemas } => self.state(app, state.as_ref(), &schemas).or_report(&app.sink)?,
        };
        app.checkpoint()?;
        app.ui.print(&shown);
        Ok(Exit::Success)
    }

    fn plan(&self, app: &App, plan: Plan, project: &Project, schemas: &Schemas) -> Result<String, Reported> {
        let shown = if self.json {
            json::plan(&plan, &project.config, schemas)
        } else if self.summary {
            Ok(text::summary(&plan, app.ui.style()))
        } else if self.markdown {
            text::markdown(&plan.with_outputs_as_secret_as_inputs(), schemas)
        } else if self.html {
            let graph = project.dependency_graph(app.quiet_controls(), &app.sink)?;
            html::plan(&plan.with_outputs_as_secret_as_inputs(), schemas, &graph)
        } else {
            text::plan(&plan, schemas, app.ui.style())
        };
        shown.or_report(&app.sink)
    }

    fn state(&self, app: &App, state: Option<&State>, schemas: &Schemas) -> Result<String, Diagnostic> {
        if self.summary || self.markdown || self.html {
            return Err(Diagnostic::error("Only a plan has a summary")
                .detail("The file holds a state, and -summary, -markdown and -html describe changes.")
                .hint("Save a plan with `terrane plan -out=FILE`, and show that."));
        }
        if self.json {
            return json::state(state, schemas);
        }
        match state {
            Some(state) => text::state(state, schemas, app.ui.style()),
            None => Ok("No state.\n".into()),
        }
    }
}
