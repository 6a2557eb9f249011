//! `terrane show`

use std::path::PathBuf;

use clap::Args;
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_model::schema::Schemas;
use terrane_model::{Plan, Review, State};
use terrane_operation::{Project, Shown, read_shown};
use terrane_render::{html, json, markdown, roots, text};
use terrane_roots::{Planned, RepositoryPlan};

use super::roots::{root_plans, saved_roots};
use crate::app::App;
use crate::exit::Exit;
use crate::flags::{JsonIntoFlag, VariableFlags};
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
    #[command(flatten)]
    json_into: JsonIntoFlag,
    /// Print a saved plan in one line a change, with its cause
    #[arg(long, conflicts_with = "json", requires = "file")]
    summary: bool,
    /// Print a saved plan's causes, warnings and diff as Markdown that fits a pull request's comment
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
        let shown = self.shown(app)?;
        app.checkpoint()?;
        app.ui.print(&shown);
        Ok(Exit::Success)
    }

    fn shown(&self, app: &App) -> Result<String, Reported> {
        let invocation = app.invocation(&self.variables);
        if let Some(saved) = saved_roots(app, self.file.as_deref())? {
            return self.roots(app, saved.restore_to_show(&invocation, app.quiet_controls())?);
        }
        match read_shown(&invocation, self.file.as_deref())? {
            Shown::Plan { plan, review, project, schemas } => {
                self.plan(app, *plan, review.as_ref(), &project, &schemas)
            }
            Shown::State { state, schemas } => self.state(app, state.as_ref(), &schemas),
        }
    }

    fn roots(&self, app: &App, mut plan: RepositoryPlan<Project>) -> Result<String, Reported> {
        let (sink, style) = (&app.sink, app.ui.style());
        let document = || roots::document(&root_plans(&plan, |planned| &planned.plan).or_report(sink)?).or_report(sink);
        if self.json {
            return document();
        }
        self.json_into.write(app, document)?;
        if self.markdown || self.html {
            plan.conceal_for_sharing();
        }
        let shown = root_plans(&plan, Planned::to_show).or_report(sink)?;
        let text = if self.summary {
            Ok(roots::summaries(&shown, style) + &roots::conclusion(&shown, style))
        } else if self.markdown {
            markdown::roots(&shown, &plan.messages)
        } else if self.html {
            html::roots(&shown, &plan.messages, &plan.graphs_of_changing_roots(app.quiet_controls(), sink)?)
        } else {
            roots::diffs(&shown, style).map(|diffs| diffs + &roots::conclusion(&shown, style))
        };
        text.or_report(sink)
    }

    fn plan(
        &self,
        app: &App,
        plan: Plan,
        review: Option<&Review>,
        project: &Project,
        schemas: &Schemas,
    ) -> Result<String, Reported> {
        let document = || json::plan(&plan, &project.config, schemas).or_report(&app.sink);
        if self.json {
            return document();
        }
        self.json_into.write(app, document)?;
        let plan = project.concealed(&plan, app.quiet_controls()).unwrap_or(plan);
        let shown = if self.summary {
            Ok(text::summary(&plan, app.ui.style()))
        } else if self.markdown {
            markdown::plan(&plan.with_outputs_as_secret_as_inputs(), schemas, review)
        } else if self.html {
            let graph = project.dependency_graph(app.quiet_controls(), &app.sink)?;
            html::plan(&plan.with_outputs_as_secret_as_inputs(), schemas, review, &graph)
        } else {
            text::plan(&plan, schemas, app.ui.style())
        };
        shown.or_report(&app.sink)
    }

    fn state(&self, app: &App, state: Option<&State>, schemas: &Schemas) -> Result<String, Reported> {
        if self.summary || self.markdown || self.html {
            return Err(app.fail(
                Diagnostic::error("Only a plan has a summary")
                    .detail("The file holds a state, and -summary, -markdown and -html describe changes.")
                    .hint("Save a plan with `terrane plan -out=FILE`, and show that."),
            ));
        }
        let document = || json::state(state, schemas).or_report(&app.sink);
        if self.json {
            return document();
        }
        self.json_into.write(app, document)?;
        match state {
            Some(state) => text::state(state, schemas, app.ui.style()).or_report(&app.sink),
            None => Ok("No state.\n".into()),
        }
    }
}
