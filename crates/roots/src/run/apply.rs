//! Applies the roots of an approved plan, each after those that it reads. A destroy goes the other way.

use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;

use terrane_diagnostic::{OrReport, Reported, Sink};
use terrane_environment::Environment;
use terrane_explain::Asking;
use terrane_model::{Fate, Plan, PlanMode, PlanOptions};
use terrane_operation::{Controls, Invocation, Rounds, advice_on_ignored_flag, journal_settings};

use super::crew::{Crew, Milestone};
use super::outcome::{Entry, Planned, RepositoryPlan};
use super::planning::{Goal, Task};
use super::saved::{SavedForecasts, SavedRoots};
use super::schedule::in_order;
use super::{advice, moves};
use crate::order::{Edges, reversed};
use crate::selection::{Choice, Selection};
use crate::survey::Repository;

/// What became of each root, in the order of the first plan.
#[derive(Default)]
pub struct Applied {
    pub mode: PlanMode,
    pub roots: Vec<(String, Fate<()>)>,
    /// The overseer said no. Earlier rounds stay applied.
    pub was_declined: bool,
    stale_readers: BTreeSet<String>,
}

/// It goes on after a root has failed, so the sink may have had errors even if there is a result.
pub fn apply_all(
    repository: &Repository,
    selection: &Selection,
    options: &PlanOptions,
    rounds: Rounds,
    crew: &Crew,
) -> Result<Applied, Reported> {
    let mut applied = Applied { mode: options.mode, ..Applied::default() };
    let mut selection = selection.clone();
    let mut earlier: Vec<Vec<Plan>> = vec![Vec::new(); repository.roots.len()];
    let saved = &SavedForecasts::default();
    for round in 1.. {
        let goal = Goal::Apply { rounds, earlier: &earlier };
        let plan = Task { repository, selection: &selection, options, saved, goal, crew }.plan()?;
        if !approved(&plan, crew)? {
            applied.was_declined = true;
            return Ok(applied);
        }
        let fates = carry_out(&plan, crew);
        applied.record(&plan, &fates);
        let has_progressed = fates.iter().any(|fate| fate.done().is_some());
        selection = left_for_the_next_round(repository, plan, fates, &mut earlier);
        if rounds == Rounds::One || !has_progressed || !selection.0.contains(&Choice::Taken) || crew.is_cancelled() {
            break;
        }
        crew.reach(Milestone::RoundApplied(round));
    }
    Ok(applied.concluded(crew))
}

/// Those that wait, and those that have applied a round of their own. The plans of the latter go to `earlier`.
fn left_for_the_next_round(
    repository: &Repository,
    plan: RepositoryPlan,
    fates: Vec<Fate<()>>,
    earlier: &mut [Vec<Plan>],
) -> Selection {
    let positions: HashMap<_, _> = (0..repository.roots.len()).map(|root| (repository.name(root), root)).collect();
    let mut choices = vec![Choice::Out; repository.roots.len()];
    for (entry, fate) in plan.entries.into_iter().zip(fates) {
        let root = positions[&*entry.root.name];
        match (entry.fate, fate) {
            (Fate::Done(planned), Fate::Done(())) if !planned.plan.postponed.is_empty() => {
                earlier[root].push(planned.plan);
                choices[root] = Choice::Taken;
            }
            (_, Fate::Waiting(_)) => choices[root] = Choice::Taken,
            _ => {}
        }
    }
    Selection(choices)
}

/// Nothing is applied unless every root's state is still the one that its plan was made from.
pub fn apply_saved(
    saved: SavedRoots,
    asked: &PlanOptions,
    start: &Invocation,
    crew: &Crew,
) -> Result<Applied, Reported> {
    let plan = saved.restore_to_apply(start, crew)?;
    crew.sink().report_all(advice_on_ignored_flag(asked, &PlanOptions { mode: plan.mode, ..PlanOptions::default() }));
    crew.reach(Milestone::SavedPlanAccepted(&plan));
    let mut applied = Applied { mode: plan.mode, ..Applied::default() };
    applied.record(&plan, &carry_out(&plan, crew));
    Ok(applied.concluded(crew))
}

fn approved(plan: &RepositoryPlan, crew: &Crew) -> Result<bool, Reported> {
    let (sink, overseer) = (crew.sink(), crew.given.overseer);
    sink.report_all(moves::advice(plan, &moves::find(plan, Asking::Nobody, crew)));
    overseer.show_plan(plan).or_report(sink)?;
    if plan.has_changes() { overseer.approve(plan).or_report(sink) } else { Ok(true) }
}

/// Gives a fate for each entry.
fn carry_out(plan: &RepositoryPlan, crew: &Crew) -> Vec<Fate<()>> {
    let after: Edges = plan.entries.iter().map(|entry| entry.ties.after.clone()).collect();
    let before = if plan.mode == PlanMode::Destroy { reversed(&after) } else { after };
    let fates: Vec<OnceLock<Fate<()>>> = plan.entries.iter().map(|_| OnceLock::new()).collect();
    crew.reach(Milestone::ApplyStarting);
    in_order(&before, crew.at_once(), |position| {
        let entry = &plan.entries[position];
        let has_failed = |first: &&usize| !matches!(fates[**first].get(), Some(Fate::Done(())));
        let failed: Vec<_> =
            before[position].iter().filter(has_failed).map(|&it| plan.entries[it].root.name.clone()).collect();
        let fate = match &entry.fate {
            Fate::Done(planned) if planned.plan.errored => Fate::Failed,
            Fate::Done(_) if crew.is_cancelled() => Fate::NotStarted,
            // A later round must not plan one that waits against outputs that were never made.
            Fate::Done(_) | Fate::Waiting(_) if !failed.is_empty() => Fate::HeldBack(failed),
            other => other.and_then(|planned| apply_root(entry, planned, crew)),
        };
        fates[position].get_or_init(|| fate);
    });
    fates.into_iter().filter_map(OnceLock::into_inner).collect()
}

fn apply_root(entry: &Entry, planned: &Planned, crew: &Crew) -> Fate<()> {
    let (root, run) = (&entry.root, &planned.basis);
    let room = crew.room.reserve_for(&run.project);
    if crew.is_cancelled() {
        return Fate::NotStarted;
    }
    let (outcome, mut found) = crew.in_root(root, |invocation| {
        apply_watched(&root.name, planned, invocation.environment, crew, invocation.sink);
        run.project.providers().end_idle();
        run.release(invocation.sink)?;
        invocation.sink.stop_if_errors()
    });
    drop(room);
    if outcome.is_ok() && !planned.plan.postponed.is_empty() {
        // The last round runs every check again.
        found.retain(|diagnostic| !diagnostic.from_check);
    }
    crew.sink().report_all(found);
    crew.reach(Milestone::RootEnded { root: &root.name, succeeded: outcome.is_ok() });
    if outcome.is_ok() { Fate::Done(()) } else { Fate::Failed }
}

/// The sink tells how it went.
fn apply_watched(name: &str, planned: &Planned, environment: &Environment, crew: &Crew, sink: &Sink) {
    let Planned { basis: run, plan, .. } = planned;
    crew.given.overseer.watch_apply(name, plan, &mut |observer| {
        let _ = run.apply(plan, journal_settings(environment, sink), Controls { observer, ..crew.controls() }, sink);
    });
}

impl Applied {
    fn record(&mut self, plan: &RepositoryPlan, fates: &[Fate<()>]) {
        let known: HashMap<_, _> =
            self.roots.iter().enumerate().map(|(position, (name, _))| (name.clone(), position)).collect();
        for (entry, fate) in plan.entries.iter().zip(fates) {
            match known.get(&entry.root.name) {
                Some(&position) => self.roots[position].1 = fate.clone(),
                None => self.roots.push((entry.root.name.clone(), fate.clone())),
            }
            if fate.done().is_some() && plan.mode != PlanMode::Destroy {
                self.stale_readers.extend(entry.ties.stale_readers.iter().cloned());
            }
        }
    }

    fn concluded(self, crew: &Crew) -> Applied {
        let is_waiting = |(_, fate): &&(String, Fate<()>)| matches!(fate, Fate::Waiting(_));
        let waiting: Vec<&str> = self.roots.iter().filter(is_waiting).map(|(name, _)| name.as_str()).collect();
        crew.sink().report_all(advice::on_waiting_roots(&waiting));
        crew.sink().report_all(advice::on_stale_readers(&self.stale_readers));
        // The table says how far each root got, so the result is still given.
        let _ = crew.stop_if_cancelled();
        self
    }
}
