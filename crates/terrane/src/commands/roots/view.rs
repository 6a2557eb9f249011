//! Shows a run of many roots as text or as events, and asks for its approval.

use std::collections::HashMap;
use std::num::NonZeroUsize;

use parking_lot::Mutex;
use terrane_diagnostic::{Diagnostic, Errors, Sink, counted};
use terrane_engine::Parallelism;
use terrane_model::{Fate, Message, Observer, Plan};
use terrane_operation::Project;
use terrane_render::roots::{self, PlanOfRoot, RootPlan};
use terrane_render::{Tally, stream, text};
use terrane_roots::{Applied, Crew, CrewOptions, Milestone, MovesWritten, Overseer, Planned, RepositoryPlan};
use terrane_store::LockTerms;

use crate::app::App;
use crate::commands::run::ask_for_approval;
use crate::ui::{Format, Progress, RootsProgress};

pub struct RootsView<'a> {
    app: &'a App,
    sink: &'a Sink,
    parallelism: Parallelism,
    planning: RootsProgress,
    /// What each root's applies have done.
    tallies: Mutex<HashMap<String, Tally>>,
    pub auto_approve: bool,
    /// One line a change, in place of the diff.
    pub summarises_plan: bool,
    /// What to say of each root that succeeds, for a command that has no table.
    pub word_of_success: Option<&'static str>,
}

impl<'a> RootsView<'a> {
    /// The format of the output must have been chosen.
    pub fn new(app: &'a App, sink: &'a Sink, parallelism: Parallelism) -> RootsView<'a> {
        RootsView {
            app,
            sink,
            parallelism,
            planning: RootsProgress::new(&app.ui),
            tallies: Mutex::default(),
            auto_approve: false,
            summarises_plan: false,
            word_of_success: None,
        }
    }

    /// Runs an operation on many roots, and says meanwhile how far their plans have got.
    pub fn with_crew<T>(
        &self,
        lock: Option<LockTerms>,
        at_once: Option<NonZeroUsize>,
        work: impl FnOnce(&Crew) -> T,
    ) -> T {
        let app = self.app;
        let crew = Crew::new(CrewOptions {
            catalog: app.invocation_without_variables().catalog,
            parallelism: &self.parallelism,
            cancellation: app.cancellation(),
            lock,
            roots_at_once: at_once.map(usize::from),
            overseer: self,
            sink: self.sink,
        });
        self.planning.watch(|| work(&crew))
    }

    pub fn show_applied(&self, applied: &Applied) {
        let ui = &self.app.ui;
        ui.show_held();
        let tallies = self.tallies.lock();
        let fates: Vec<_> = applied.roots.iter().map(|(name, fate)| (name.as_str(), fate.clone())).collect();
        ui.events(|| roots::applied_events(&fates));
        ui.text(|| roots::applied(&fates, |root| tallies.get(root).copied().unwrap_or_default(), ui.style()));
        if self.sink.has_errors() || applied.was_declined {
            return;
        }
        let total = tallies.values().copied().sum();
        ui.events(|| stream::applied(&total, applied.mode));
        ui.text(|| text::applied(&total, applied.mode, ui.style()));
    }
}

/// `choose` picks a root's plan itself, or the one with other roots' secrets marked.
pub fn root_plans<'p, Basis: AsRef<Project>>(
    plan: &'p RepositoryPlan<Basis>,
    choose: impl Fn(&'p Planned<Basis>) -> &'p Plan,
) -> Result<Vec<RootPlan<'p>>, Errors> {
    let mut roots = Vec::new();
    for entry in &plan.entries {
        let schemas = entry.fate.done().map(|planned| planned.project().schemas()).transpose()?.unwrap_or_default();
        let fate = entry.fate.and_then(|planned| {
            Fate::Done(PlanOfRoot {
                plan: choose(planned),
                config: &planned.project().config,
                schemas,
                causes: &planned.causes,
                review: planned.review.as_ref(),
            })
        });
        roots.push(RootPlan { name: &entry.root.name, folder: &entry.root.folder, fate });
    }
    Ok(roots)
}

impl Overseer for RootsView<'_> {
    fn messages(&self) -> Vec<Message> {
        self.app.ui.held_messages()
    }

    fn show_plan(&self, plan: &RepositoryPlan) -> Result<(), Errors> {
        let ui = &self.app.ui;
        let roots = root_plans(plan, Planned::to_show)?;
        ui.events(|| roots::events(&roots));
        if self.summarises_plan {
            ui.print(&roots::summaries(&roots, ui.style()));
        } else if !ui.is_stream() {
            ui.print(&roots::diffs(&roots, ui.style())?);
        }
        // The table comes last, since it is what a reader looks for.
        ui.show_held();
        ui.text(|| roots::conclusion(&roots, ui.style()));
        Ok(())
    }

    fn approve(&self, plan: &RepositoryPlan) -> Result<bool, Diagnostic> {
        let changing = plan.entries.iter().filter_map(|entry| entry.fate.done());
        let count = changing.filter(|planned| !planned.plan.errored && planned.plan.has_changes_of_its_own()).count();
        ask_for_approval(&self.app.ui, self.auto_approve, plan.mode, &format!(" in {}", counted(count, "root")))
    }

    fn watch_apply(&self, root: &str, plan: &Plan, apply: &mut dyn FnMut(&dyn Observer)) {
        let progress = Progress::of_root(&self.app.ui, root);
        progress.start_apply(plan);
        progress.watch(|| apply(&progress));
        let mut tallies = self.tallies.lock();
        let tally = tallies.entry(root.to_owned()).or_default();
        *tally = [*tally, progress.applied()].into_iter().sum();
    }

    fn reach(&self, milestone: Milestone<'_>) {
        let ui = &self.app.ui;
        match milestone {
            Milestone::PlanningStarted(roots) => self.planning.start(roots),
            Milestone::PlanStarted(root) => self.planning.start_root(root),
            Milestone::PlanEnded(root) => self.planning.end_root(root),
            Milestone::PlanningEnded => self.planning.end(),
            Milestone::WaitingForLock(root) => ui.status(&format!("Waiting for the state lock of {root}...")),
            Milestone::MovesSuggested(written) => {
                ui.show_held_advice();
                ui.status(&what_was_suggested(written));
            }
            Milestone::SavedPlanAccepted(plan) if self.summarises_plan => {
                for entry in &plan.entries {
                    if let Some(planned) = entry.fate.done().filter(|it| it.plan.has_changes_of_its_own()) {
                        ui.print(&roots::summary(&entry.root.name, &planned.plan, ui.style()));
                    }
                }
            }
            Milestone::SavedPlanAccepted(plan) => {
                for entry in &plan.entries {
                    if let Some(planned) = entry.fate.done() {
                        ui.events(|| stream::of_root(&entry.root.name, &stream::saved_plan(&planned.plan)));
                    }
                }
            }
            Milestone::ApplyStarting => ui.show_held_advice(),
            Milestone::RootEnded { root, succeeded } => match self.word_of_success {
                Some(word) if ui.format() != Format::Data => {
                    ui.status(&format!("{root}: {}", if succeeded { word } else { "failed" }));
                }
                Some(_) => {}
                // Others may go on for long, and its errors should not wait for them.
                None if !succeeded => ui.show_held(),
                None => {}
            },
            Milestone::RoundApplied(round) => ui.announce_round_after(round),
        }
    }
}

fn what_was_suggested(written: &MovesWritten) -> String {
    if written.files.is_empty() {
        return "Found no certain move, so no file was written.".into();
    }
    let files: String = written.files.iter().map(|file| format!("\n  {}", file.display())).collect();
    let objects = counted(written.instances, "object");
    format!("\nWrote blocks that would keep {objects} that this plan destroys. Review them, and plan again:{files}")
}
