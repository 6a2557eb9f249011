//! One root's turn in a pass: whether it can be planned, what it is told of the others, and what came of it.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use terrane_diagnostic::{Diagnostic, OrReport, Reported, Severity};
use terrane_model::{Fate, Plan, PlanMode, ResourceChange};
use terrane_operation::{
    APPLY_LOCK_PURPOSE, Access, Controls, Forecast, Forecasts, Invocation, PLAN_LOCK_PURPOSE, PlannedOutputs, Rounds,
    Run,
};
use terrane_store::StatePlace;

use super::{Ended, Goal, Outcome, Pass};
use crate::run::crew::Milestone;
use crate::run::outcome::Planned;
use crate::selection::Choice;
use crate::survey::Surveyed;

impl Pass<'_> {
    /// The roots in `firsts` have had their turns.
    pub(super) fn outcome_of(&self, root: usize, firsts: &BTreeSet<usize>) -> Outcome {
        let crew = self.task.crew;
        if crew.is_cancelled() {
            return unplanned(Fate::NotStarted);
        }
        if let Some(outcome) = self.obstacle(firsts) {
            return outcome;
        }
        let is_optional = self.task.selection.0[root] == Choice::IfAffected;
        if is_optional && !self.may_be_affected(root, firsts) {
            return Outcome::LeftOut;
        }
        let surveyed = &self.task.repository.roots[root];
        crew.reach(Milestone::PlanStarted(&surveyed.root.name));
        let reader = Reader { pass: self, root, came_too_early: AtomicBool::new(false) };
        let (planned, mut found) = crew.in_root(&surveyed.root, |invocation| reader.plan(invocation));
        if reader.came_too_early.into_inner() {
            return Outcome::Again;
        }
        if is_optional && planned.as_ref().is_ok_and(|planned| is_unaffected(&planned.plan)) {
            return Outcome::LeftOut;
        }
        if let Goal::Apply { rounds: Rounds::UntilNothingIsLeft, .. } = self.task.goal {
            for wait in found.iter_mut().filter(|diagnostic| !diagnostic.awaited_roots.is_empty()) {
                wait.hint = Some("A later round comes back to it.".into());
            }
        }
        Outcome::Ended(Ended::of(planned, found))
    }

    fn obstacle(&self, firsts: &BTreeSet<usize>) -> Option<Outcome> {
        let (mut failed, mut awaited) = (Vec::new(), Vec::new());
        for &first in firsts {
            let name = self.task.repository.name(first).to_owned();
            match self.outcomes[first].get() {
                Some(Outcome::LeftOut | Outcome::Ended(Ended { outputs: Some(_), .. })) => {}
                Some(Outcome::Again) => return Some(Outcome::Again),
                Some(Outcome::Ended(ended)) if ended.has_a_later_round() => awaited.push(name),
                Some(Outcome::Ended(_)) | None => failed.push(name),
            }
        }
        if !failed.is_empty() {
            return Some(unplanned(Fate::HeldBack(failed)));
        }
        if awaited.is_empty() { None } else { Some(unplanned(Fate::Waiting(awaited))) }
    }

    fn may_be_affected(&self, root: usize, firsts: &BTreeSet<usize>) -> bool {
        let surveyed = &self.task.repository.roots[root];
        let changes_what_it_uses = |&first: &usize| match self.outcomes[first].get() {
            Some(Outcome::Ended(Ended { outputs: Some(outputs), .. })) => {
                !surveyed.uses(first, &outputs.changing).is_empty()
            }
            _ => false,
        };
        surveyed.has_unresolved_links() || firsts.iter().any(changes_what_it_uses)
    }
}

fn unplanned(fate: Fate<Box<Planned>>) -> Outcome {
    Outcome::Ended(Ended { fate, outputs: None, found: Vec::new() })
}

/// Changes that it has for other reasons, such as drift, do not bring a root into a plan of what git has changed.
fn is_unaffected(plan: &Plan) -> bool {
    !plan.errored && (!plan.changes.iter().any(ResourceChange::is_foreseen_read) || !plan.has_changes_of_its_own())
}

impl Ended {
    fn of(planned: Result<Planned, Reported>, mut found: Vec<Diagnostic>) -> Ended {
        let has_errors = found.iter().any(Diagnostic::is_error);
        let has_a_mistake = found.iter().any(|diagnostic| diagnostic.is_error() && diagnostic.awaited_roots.is_empty());
        if has_errors && !has_a_mistake {
            let mut awaited = BTreeSet::new();
            for wait in found.iter_mut().filter(|diagnostic| diagnostic.is_error()) {
                wait.severity = Severity::Advice;
                awaited.extend(wait.awaited_roots.iter().cloned());
            }
            return Ended { fate: Fate::Waiting(awaited.into_iter().collect()), outputs: None, found };
        }
        let Ok(mut planned) = planned else { return Ended { fate: Fate::Failed, outputs: None, found } };
        planned.plan.errored |= has_errors;
        let outputs = planned.plan.is_complete().then(|| PlannedOutputs::of(&planned.plan));
        Ended { fate: Fate::Done(Box::new(planned)), outputs, found }
    }

    fn has_a_later_round(&self) -> bool {
        matches!(self.fate, Fate::Waiting(_)) || self.fate.done().is_some_and(|planned| !planned.plan.errored)
    }
}

/// A root while it is planned.
struct Reader<'a> {
    pass: &'a Pass<'a>,
    root: usize,
    /// It has met a link to a root that it should have waited for.
    came_too_early: AtomicBool,
}

impl Reader<'_> {
    fn plan(&self, invocation: &Invocation) -> Result<Planned, Reported> {
        let (task, sink) = (self.pass.task, invocation.sink);
        let surveyed = &task.repository.roots[self.root];
        let purpose = if let Goal::Look = task.goal { PLAN_LOCK_PURPOSE } else { APPLY_LOCK_PURPOSE };
        let access = if let Goal::Ask = task.goal { Access::default() } else { task.crew.access(&surveyed.root) };
        let mut run = Run::open(invocation, &access, purpose)?;
        check_place(surveyed, &run).or_report(sink)?;

        let _room = task.crew.room.reserve_for(&run.project);
        run.project.warm_up();
        let controls = Controls { forecasts: Some(self), ..task.crew.controls() };
        let plan = match task.goal {
            Goal::Ask | Goal::Look => run.plan_explained(task.options, controls, sink),
            Goal::Apply { rounds, earlier } => {
                run.plan_to_apply(task.options, rounds, &earlier[self.root], controls, sink)
            }
        }?;
        if !matches!(task.goal, Goal::Ask) {
            run.advise_on(&plan, controls, sink);
        }
        let causes = terrane_explain::upstream_causes(&run.project.context(controls), &plan);
        let concealed = run.project.concealed(&plan, controls);
        run.project.providers().end_idle();
        if let Goal::Ask | Goal::Look = task.goal {
            run.close(sink)?;
        }
        Ok(Planned { basis: run, plan, concealed, causes, review: None })
    }
}

impl Forecasts for Reader<'_> {
    fn at(&self, place: &StatePlace) -> Result<Option<Forecast>, Diagnostic> {
        let Pass { task, edges, order, outcomes, late_links } = self.pass;
        if let Some(saved) = task.saved.at(place)? {
            return Ok(Some(saved));
        }
        let Some(writer) = task.repository.writer_of(place) else { return Ok(None) };
        if !edges[self.root].contains(&writer) {
            late_links.lock().insert((self.root, writer));
        }
        let surveyed = &task.repository.roots[writer];
        let mut forecast =
            Forecast { root: surveyed.root.name.clone(), secrets: surveyed.sensitive_outputs(), planned: None };
        if task.options.mode != PlanMode::Normal
            || !task.selection.has(writer)
            || order.share_a_circle(self.root, writer)
        {
            return Ok(Some(forecast));
        }
        match outcomes[writer].get() {
            Some(Outcome::LeftOut) => {}
            Some(Outcome::Ended(Ended { fate: Fate::Done(planned), outputs: Some(outputs), .. })) => {
                let secrets = planned.to_show().outputs.iter().filter(|output| output.sensitive);
                forecast.secrets = secrets.map(|output| output.name.clone()).collect();
                forecast.planned = Some(outputs.clone());
            }
            _ => {
                self.came_too_early.store(true, Ordering::SeqCst);
                return Err(Diagnostic::error(format!("{} has not been planned yet", forecast.root)));
            }
        }
        Ok(Some(forecast))
    }
}

/// Its readers were matched to the surveyed place, and the run would write where `init` has recorded.
fn check_place(surveyed: &Surveyed, run: &Run) -> Result<(), Diagnostic> {
    let recorded = run.storage.backend.place(&run.storage.workspace, &surveyed.root.environment)?;
    match &surveyed.place {
        Ok(place) if *place != recorded => Err(Diagnostic::error("Backend initialization required")
            .detail(format!("Its settings put the state in {place}, but `init` has set it up for {recorded}."))
            .hint(
                "Run `terrane init -all`, with -migrate-state -force-copy to copy the state or -reconfigure not to.",
            )),
        _ => Ok(()),
    }
}
