//! `terrane why`

use std::path::PathBuf;
use std::str::FromStr;

use clap::Args;
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_explain::{Cause, Question};
use terrane_model::{PlanOptions, Unobserved};
use terrane_operation::{why, why_saved};
use terrane_render::{json, text};
use terrane_roots::{Repository, SavedRoots};

use super::flags::{PlanFlags, RunFlags};
use super::view::RunView;
use crate::app::App;
use crate::commands::roots::{RootsView, saved_roots};
use crate::exit::Exit;
use crate::ui::Format;

/// Explain why a plan changes something, or cannot know a value yet
///
/// Makes a plan, and follows the change through each resource, local, output and variable to its root. It changes
/// nothing, and shows no sensitive value.
#[derive(Args)]
#[command(after_help = "terrane why aws_instance.web
                        terrane why -var size=large 'module.app[0].aws_instance.web.private_ip'
                        terrane why -plan=next.plan -json output.address
                        terrane why -all app:aws_instance.web")]
pub struct Why {
    /// Explain this saved plan, in place of a new one
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Plan the roots under this folder, and follow the cause from one into another
    #[arg(long)]
    all: bool,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    what: PlanFlags,
    #[command(flatten)]
    how: RunFlags,
    /// A module, resource or instance; or an attribute, a local, a variable or an output. With many roots, ROOT:ADDRESS
    address: Asked,
}

#[derive(Clone)]
struct Asked {
    root: Option<String>,
    question: Question,
}

impl FromStr for Asked {
    type Err = <Question as FromStr>::Err;

    /// Both a folder's name and a key may hold a colon. An address has none outside its keys.
    fn from_str(text: &str) -> Result<Asked, Self::Err> {
        let plain = text.parse().map(|question| Asked { root: None, question });
        let split_at = |(colon, _): (usize, &str)| {
            Some(Asked { root: Some(text[..colon].to_owned()), question: text[colon + 1..].parse().ok()? })
        };
        plain.or_else(|error| text.match_indices(':').find_map(split_at).ok_or(error))
    }
}

impl Why {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        app.ui.set_format(Format::Data);
        let options = self.what.options().or_report(&app.sink)?;
        if self.plan.is_some() && options != PlanOptions::default() {
            let error = Diagnostic::error("A saved plan takes no options for planning");
            return Err(app.fail(error.hint("Give them to `terrane plan`, or leave out -plan.")));
        }
        let saved_roots = saved_roots(app, self.plan.as_deref())?;
        let has_many_roots = saved_roots.is_some() || (self.plan.is_none() && self.all);
        let causes = match (&self.address.root, has_many_roots) {
            (Some(root), true) => self.across_roots(app, root, saved_roots, &options)?,
            (None, false) => self.in_one_root(app, &options)?,
            (None, true) => {
                let error = Diagnostic::error("The address names no root");
                return Err(app.fail(error.hint("Write it as ROOT:ADDRESS. `terrane roots` lists the names.")));
            }
            (Some(_), false) => {
                let error = Diagnostic::error("The address names a root, but there is only one");
                return Err(app.fail(error.hint("Add -all, or leave out the part up to the colon.")));
            }
        };
        app.ui.print(&if self.json { json::why(&causes) } else { text::why(&causes, app.ui.style()) });
        // A plan that failed has an answer too, and its errors follow that.
        app.checkpoint()?;
        Ok(Exit::Success)
    }

    fn in_one_root(&self, app: &App, options: &PlanOptions) -> Result<Vec<Cause>, Reported> {
        let view = RunView::of(app, &self.how)?;
        let mut setup = view.setup(&self.how);
        // The answer is all that is printed.
        setup.controls.observer = &Unobserved;
        match &self.plan {
            None => why(&setup, options, &self.address.question),
            Some(path) => why_saved(&setup, path, &self.address.question),
        }
    }

    fn across_roots(
        &self,
        app: &App,
        root: &str,
        saved: Option<SavedRoots>,
        options: &PlanOptions,
    ) -> Result<Vec<Cause>, Reported> {
        self.how.check_fit_many_roots(options).or_report(&app.sink)?;
        let asked = (root, &self.address.question);
        if let Some(saved) = saved {
            return terrane_roots::why_saved(saved, asked, &app.invocation(&self.how.variables), app.quiet_controls());
        }
        let repository = Repository::survey(&app.invocation(&self.how.variables))?;
        let view = RootsView::new(app, &app.sink, self.how.parallelism.value());
        view.with_crew(app.lock_terms(&self.how.lock), None, |crew| {
            terrane_roots::why(&repository, asked, options, crew)
        })
    }
}
