use std::io::Write;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use clap::Args;
use terrane_diagnostic::{Diagnostic, Diagnostics};
use terrane_explain::Suggestions;
use terrane_model::PlanOptions;
use terrane_operation::Run;
use terrane_render::text;

use super::View;
use super::flags::{PlanFlags, RunFlags};
use crate::app::{App, Exit, Outcome};

/// Show what an apply would change
///
/// Reads the real objects, compares them with the configuration, and changes nothing.
#[derive(Args)]
#[command(after_help = "terrane plan -var region=eu-west-1 -out=next.plan
                        terrane plan -target=module.network
                        terrane plan -summary -suggest-moves=moves.tf
                        terrane plan -detailed-exitcode -minimal-refresh")]
pub struct Plan {
    /// Save the plan, for `terrane apply FILE`. The file holds secrets
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Exit with 2 if there are changes, and 0 only if there are none
    #[arg(long)]
    detailed_exitcode: bool,
    /// Write a resource block to this new file for each import that lacks one
    #[arg(long, value_name = "FILE")]
    generate_config_out: Option<PathBuf>,
    /// Write `moved` blocks to this new file, for what looks renamed
    #[arg(long, value_name = "FILE", conflicts_with_all = ["destroy", "refresh_only", "invoke"])]
    suggest_moves: Option<PathBuf>,
    #[command(flatten)]
    what: PlanFlags,
    #[command(flatten)]
    how: RunFlags,
    /// Print JSON events, one a line
    #[arg(long)]
    json: bool,
    /// Print one line a change, with its cause, in place of the diff
    #[arg(long, conflicts_with = "json")]
    summary: bool,
}

impl Plan {
    pub fn run(self, app: &App) -> Outcome {
        let view = View::of(app, self.json, &self.how)?;
        let options = PlanOptions { generate_config: self.generate_config_out.is_some(), ..self.what.options()? };
        let mut new_files = self.generate_config_out.iter().chain(&self.suggest_moves);
        if let Some(path) = new_files.find(|path| path.symlink_metadata().is_ok()) {
            return Err(Diagnostic::error(format!("{} already exists", path.display()))
                .detail("Generated configuration goes only to a new file.")
                .hint("Name another file, or delete this one.")
                .into());
        }
        let has_changes = app.attempt(|diagnostics| {
            let run = self.how.start(app, "OperationTypePlan", options.mode, diagnostics)?;
            let has_changes = self.plan(app, &view, &run, &options, diagnostics);
            run.release(diagnostics);
            has_changes
        })?;
        if has_changes {
            app.ui.suggest(&self.next_step());
        }
        Ok(if has_changes && self.detailed_exitcode { Exit::Changes } else { Exit::Success })
    }

    /// A plan that failed part of the way is saved and shown too, since it helps to find the mistake.
    fn plan(
        &self,
        app: &App,
        view: &View<'_>,
        run: &Run,
        options: &PlanOptions,
        diagnostics: &mut Diagnostics,
    ) -> Option<bool> {
        // The process is about to end, and freeing a large plan takes time.
        let plan = ManuallyDrop::new(view.plan(run, options, diagnostics)?);
        if let Some(path) = &self.out {
            diagnostics.ok(run.save(&plan, path))?;
        }
        if let Some(path) = &self.generate_config_out {
            let schemas = diagnostics.ok(run.project.installed.providers.schemas())?;
            let generated = diagnostics.ok(text::generated_config(&plan, &run.project.config, &schemas))?;
            diagnostics.ok(write_generated(path, &generated, "-generate-config-out"))?;
        }
        match self.summary {
            true => view.show_plan_summary(run, &plan, diagnostics),
            false => view.show_plan(run, &plan, diagnostics)?,
        }
        if let Some(path) = self.suggest_moves.as_deref().filter(|_| !plan.errored) {
            let suggestions = terrane_explain::suggest_moves(&view.context(run), &plan);
            diagnostics.ok(write_generated(path, &suggestions.file, "-suggest-moves"))?;
            app.ui.report(&suggestions.ambiguities);
            app.ui.status(&what_was_suggested(&suggestions, path));
        }
        Some(plan.applyable)
    }

    fn next_step(&self) -> String {
        let Some(path) = self.out.as_ref().map(|path| path.to_string_lossy()) else {
            return "This plan was not saved, so an apply will plan again. Use -out=FILE to keep it.".into();
        };
        let word = shlex::try_quote(&path).unwrap_or_default();
        format!("Saved the plan to: {path}\n\nTo carry out exactly this plan, run:\n  terrane apply {word}")
    }
}

fn what_was_suggested(suggestions: &Suggestions, path: &Path) -> String {
    let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    match suggestions.blocks {
        0 => format!("Found no certain move, so {} was not written.", path.display()),
        blocks => format!(
            "Wrote {} to {}, which would keep {} that this plan destroys. Review it, and plan again.",
            counted(blocks, "moved block"),
            path.display(),
            counted(suggestions.instances, "object")
        ),
    }
}

fn write_generated(path: &Path, text: &str, flag: &str) -> Result<(), Diagnostic> {
    if text.is_empty() {
        return Ok(());
    }
    std::fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())).map_err(|error| {
        Diagnostic::error(format!("Cannot write {}", path.display()))
            .detail(format!("{error}."))
            .hint(format!("Give {flag} a new file in a directory that exists."))
    })
}
