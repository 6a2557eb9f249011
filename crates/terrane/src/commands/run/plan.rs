//! `terrane plan`

use std::path::PathBuf;

use clap::Args;
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_model::{Fate, PlanOptions};
use terrane_operation::{Generation, PlanRequest, plan};
use terrane_render::text::generated_config;
use terrane_roots::{SavedForecasts, plan_all};

use super::flags::{PlanFlags, RunFlags, require_new_file};
use super::view::RunView;
use crate::app::App;
use crate::commands::roots::{AllFlags, RootsView};
use crate::exit::Exit;
use crate::flags::JsonIntoFlag;

/// Show what an apply would change
///
/// Reads the real objects, compares them with the configuration, and changes nothing.
#[derive(Args)]
#[command(after_help = "terrane plan -var region=eu-west-1 -out=next.plan
                        terrane plan -target=module.network
                        terrane plan -summary -suggest-moves=moves.tf
                        terrane plan -detailed-exitcode -minimal-refresh
                        terrane plan -all -changed=origin/main -out=next.plan")]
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
    /// Plan against what another root's saved plan will output. May be repeated
    #[arg(long, value_name = "FILE", conflicts_with_all = ["destroy", "refresh_only", "invoke"])]
    upstream: Vec<PathBuf>,
    #[command(flatten)]
    roots: AllFlags,
    #[command(flatten)]
    what: PlanFlags,
    #[command(flatten)]
    how: RunFlags,
    /// Print JSON events, one a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    json_into: JsonIntoFlag,
    /// Print one line a change, with its cause, in place of the diff and the refresh lines
    #[arg(long, conflicts_with = "json")]
    summary: bool,
}

impl Plan {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        self.json_into.start_events(app, self.json)?;
        let has_changes = if self.roots.is_set() { self.plan_many(app)? } else { self.plan_one(app)? };
        app.checkpoint()?;
        if has_changes {
            app.ui.suggest(&self.next_step());
        }
        Ok(if has_changes && self.detailed_exitcode { Exit::Changes } else { Exit::Success })
    }

    /// Gives whether there are changes.
    fn plan_one(&self, app: &App) -> Result<bool, Reported> {
        let mut view = RunView::of(app, &self.how)?;
        view.summarise_if(self.summary);
        let request = self.request().or_report(&app.sink)?;
        let upstreams = SavedForecasts::read(&app.invocation(&self.how.variables), &self.upstream)?;
        let mut setup = view.setup(&self.how);
        if !self.upstream.is_empty() {
            setup.controls.forecasts = Some(&upstreams);
        }
        let made = view.watch(|| plan(&setup, &request))?;
        let has_changes = made.applyable;
        free_in_the_background(made);
        Ok(has_changes)
    }

    /// Gives whether there are changes.
    fn plan_many(&self, app: &App) -> Result<bool, Reported> {
        let options = self.options().or_report(&app.sink)?;
        self.how.check_fit_many_roots(&options).or_report(&app.sink)?;
        if self.suggest_moves.as_deref().is_some_and(|name| name.file_name() != Some(name.as_os_str())) {
            let refusal = Diagnostic::error("With many roots, -suggest-moves takes a name without a folder");
            return Err(
                app.fail(refusal.detail("Each root gets a file of its own.").hint("Try -suggest-moves=moves.tf."))
            );
        }
        let (repository, selection) = self.roots.selection.survey(&app.invocation(&self.how.variables))?;
        let request = terrane_roots::PlanRequest {
            options: &options,
            save_to: self.out.as_deref(),
            suggest_moves_to: self.suggest_moves.as_deref(),
            upstream_files: &self.upstream,
        };
        let mut view = RootsView::new(app, &app.sink, self.how.parallelism.value());
        view.summarises_plan = self.summary;
        let lock = app.lock_terms(&self.how.lock);
        let made =
            view.with_crew(lock, self.roots.roots_at_once, |crew| plan_all(&repository, &selection, &request, crew))?;
        let has_changes = made.has_changes() || made.entries.iter().any(|entry| matches!(entry.fate, Fate::Waiting(_)));
        free_in_the_background((made, repository));
        Ok(has_changes)
    }

    fn options(&self) -> Result<PlanOptions, Diagnostic> {
        Ok(PlanOptions { generate_config: self.generate_config_out.is_some(), ..self.what.options()? })
    }

    fn request(&self) -> Result<PlanRequest<'_>, Diagnostic> {
        let options = self.options()?;
        for path in self.generate_config_out.iter().chain(&self.suggest_moves) {
            require_new_file(path)?;
        }
        let generation = self.generate_config_out.as_deref().map(|path| Generation { path, render: generated_config });
        Ok(PlanRequest {
            options,
            generation,
            save_to: self.out.as_deref(),
            suggest_moves_to: self.suggest_moves.as_deref(),
        })
    }

    fn next_step(&self) -> String {
        let Some(path) = self.out.as_ref().map(|path| path.to_string_lossy()) else {
            return "This plan was not saved, so an apply will plan again. Use -out=FILE to keep it.".into();
        };
        let word = shlex::try_quote(&path).unwrap_or_default();
        format!("Saved the plan to: {path}\n\nTo carry out exactly this plan, run:\n  terrane apply {word}")
    }
}

/// Freeing a large plan takes a tenth as long as making it, and the exit need not wait for that.
fn free_in_the_background(plan: impl Send + 'static) {
    _ = std::thread::Builder::new().spawn(move || drop(plan));
}
