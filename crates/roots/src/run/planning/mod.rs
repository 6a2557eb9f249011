//! Plans each root against what those before it will output.
//!
//! A plan may find a link that the survey could not. If the root at its end has not been planned by then, the reader
//! is planned again in a further pass, with that link in the order. So the result never depends on timing.

mod one_root;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use parking_lot::Mutex;
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_explain::Asking;
use terrane_model::{Fate, Plan, PlanMode, PlanOptions};
use terrane_operation::{Forecasts, PlannedOutputs, Rounds};

use super::crew::{Crew, Milestone};
use super::outcome::{Entry, Planned, RepositoryPlan, Ties};
use super::saved::{self, SavedForecasts};
use super::schedule::in_order;
use super::{advice, moves};
use crate::order::{Edges, Order, reversed};
use crate::selection::Selection;
use crate::survey::Repository;

pub struct PlanRequest<'a> {
    pub options: &'a PlanOptions,
    pub save_to: Option<&'a Path>,
    /// The name of a new file in each root that needs one.
    pub suggest_moves_to: Option<&'a Path>,
    /// Each `-upstream`.
    pub upstream_files: &'a [PathBuf],
}

/// A plan in which some roots have failed is saved, shown and returned too. The sink then has their errors.
pub fn plan_all(
    repository: &Repository,
    selection: &Selection,
    request: &PlanRequest,
    crew: &Crew,
) -> Result<RepositoryPlan, Reported> {
    let sink = crew.sink();
    let saved = SavedForecasts::for_selection(repository, selection, request.upstream_files, crew)?;
    let task = Task { repository, selection, options: request.options, saved: &saved, goal: Goal::Look, crew };
    let plan = task.plan()?;
    sink.report_all(saved.advice());
    let asking = if request.suggest_moves_to.is_some() { Asking::Providers } else { Asking::Nobody };
    let transfers = moves::find(&plan, asking, crew);
    if request.suggest_moves_to.is_none() {
        sink.report_all(moves::advice(&plan, &transfers));
    }
    if let Some(path) = request.save_to {
        saved::write(&plan, &repository.start, path, crew).or_report(sink)?;
    }
    crew.given.overseer.show_plan(&plan).or_report(sink)?;
    if let Some(name) = request.suggest_moves_to {
        crew.reach(Milestone::MovesSuggested(&moves::write(&plan, transfers, name, crew)?));
    }
    Ok(plan)
}

#[derive(Clone, Copy)]
pub(super) enum Goal<'a> {
    /// The plans only answer a question, so they take no lock and give no advice.
    Ask,
    /// Each lock is let go as its plan ends.
    Look,
    /// The locks stay. Each root of the repository has the plans of its earlier rounds.
    Apply { rounds: Rounds, earlier: &'a [Vec<Plan>] },
}

#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    pub repository: &'a Repository,
    pub selection: &'a Selection,
    pub options: &'a PlanOptions,
    pub saved: &'a SavedForecasts,
    pub goal: Goal<'a>,
    pub crew: &'a Crew<'a>,
}

enum Outcome {
    /// It is no part of this plan, so its state stays as it is.
    LeftOut,
    /// It needs a further pass.
    Again,
    Ended(Ended),
}

struct Ended {
    fate: Fate<Box<Planned>>,
    /// Present if others may be planned against it.
    outputs: Option<PlannedOutputs>,
    found: Vec<Diagnostic>,
}

struct Pass<'a> {
    task: Task<'a>,
    edges: &'a Edges,
    order: &'a Order,
    outcomes: &'a [OnceLock<Outcome>],
    /// The links that plans have found, as readers and writers.
    late_links: Mutex<BTreeSet<(usize, usize)>>,
}

impl Task<'_> {
    pub fn plan(self) -> Result<RepositoryPlan, Reported> {
        self.repository.check_each_state_has_one_writer().or_report(self.crew.sink())?;
        let (edges, order, outcomes) = self.plan_in_passes();
        self.crew.stop_if_cancelled()?;
        let mut ended: Vec<_> = outcomes.into_iter().map(Outcome::into_ended).collect();
        if self.options.mode == PlanMode::Destroy {
            self.hold_back_what_is_still_read(&order, &mut ended);
        }
        let plan = self.assemble(&edges, &order, ended);
        if !matches!(self.goal, Goal::Ask) {
            self.crew.sink().report_all(advice::on_plan(self, &order, &plan));
        }
        Ok(plan)
    }

    fn plan_in_passes(self) -> (Edges, Order, Vec<Outcome>) {
        let mut edges = self.repository.edges();
        let mut order = Order::of(&edges);
        let mut outcomes: Vec<OnceLock<Outcome>> = edges.iter().map(|_| OnceLock::new()).collect();
        loop {
            let pass =
                Pass { task: self, edges: &edges, order: &order, outcomes: &outcomes, late_links: Mutex::default() };
            for (reader, writer) in pass.run() {
                edges[reader].insert(writer);
            }
            let earlier = std::mem::replace(&mut order, Order::of(&edges));
            // A new circle changes what its roots, and so their readers, are planned against.
            let starts_over = self.options.mode == PlanMode::Normal && earlier.circles() != order.circles();
            let mut is_settled = true;
            for outcome in &mut outcomes {
                if starts_over || matches!(outcome.get(), Some(Outcome::Again)) {
                    outcome.take();
                    is_settled = false;
                }
            }
            if is_settled {
                return (edges, order, outcomes.into_iter().filter_map(OnceLock::into_inner).collect());
            }
        }
    }

    /// A root that is not destroyed may still need what it reads.
    fn hold_back_what_is_still_read(self, order: &Order, ended: &mut [Option<Ended>]) {
        let readers = reversed(&order.among(|root| ended[root].is_some()));
        for &root in order.sequence.iter().rev() {
            let stays = |reader: &&usize| ended[**reader].as_ref().is_some_and(|reader| reader.outputs.is_none());
            let staying: Vec<_> =
                readers[root].iter().filter(stays).map(|&it| self.repository.name(it).into()).collect();
            if let Some(ended) = ended[root].as_mut().filter(|ended| ended.outputs.is_some() && !staying.is_empty()) {
                (ended.fate, ended.outputs) = (Fate::HeldBack(staying), None);
            }
        }
    }

    /// Each root's diagnostics go to the sink here, so that their order is that of the roots.
    fn assemble(self, edges: &Edges, order: &Order, mut ended: Vec<Option<Ended>>) -> RepositoryPlan {
        let has_plan = |root: usize| ended[root].as_ref().is_some_and(|ended| ended.fate.done().is_some());
        let after = order.among(has_plan);
        let readers = reversed(edges);
        let takes_part: Vec<bool> = ended.iter().map(Option::is_some).collect();
        let mut positions = vec![0; ended.len()];
        let mut entries = Vec::new();
        for &root in &order.sequence {
            let Some(Ended { fate, outputs, found }) = ended[root].take() else { continue };
            self.crew.sink().report_all(found);
            let changing = outputs.map(|outputs| outputs.changing).unwrap_or_default();
            let is_stale = |&&reader: &&usize| {
                let was_foreseen =
                    self.options.mode == PlanMode::Normal && takes_part[reader] && !order.share_a_circle(root, reader);
                !was_foreseen && !self.repository.roots[reader].uses(root, &changing).is_empty()
            };
            let ties = Ties {
                after: after[root].iter().map(|&first| positions[first]).collect(),
                stale_readers: readers[root]
                    .iter()
                    .filter(is_stale)
                    .map(|&it| self.repository.name(it).into())
                    .collect(),
            };
            positions[root] = entries.len();
            entries.push(Entry { root: self.repository.roots[root].root.clone(), fate, ties });
        }
        RepositoryPlan { mode: self.options.mode, entries, messages: Vec::new() }
    }
}

impl Outcome {
    fn into_ended(self) -> Option<Ended> {
        if let Outcome::Ended(ended) = self { Some(ended) } else { None }
    }
}

impl Pass<'_> {
    /// Gives the links that were not in the order.
    fn run(self) -> BTreeSet<(usize, usize)> {
        let Task { repository, selection, options, crew, .. } = self.task;
        let is_due = |root: usize| selection.has(root) && self.outcomes[root].get().is_none();
        crew.reach(Milestone::PlanningStarted((0..self.outcomes.len()).filter(|&root| is_due(root)).count()));
        // Only a normal plan rests on others.
        let unordered = vec![BTreeSet::new(); self.outcomes.len()];
        let before = if options.mode == PlanMode::Normal { &self.order.before } else { &unordered };
        in_order(before, crew.at_once(), |root| {
            if is_due(root) {
                let outcome = self.outcome_of(root, &before[root]);
                self.outcomes[root].get_or_init(|| outcome);
                crew.reach(Milestone::PlanEnded(repository.name(root)));
            } else {
                self.outcomes[root].get_or_init(|| Outcome::LeftOut);
            }
        });
        crew.reach(Milestone::PlanningEnded);
        self.late_links.into_inner()
    }
}
