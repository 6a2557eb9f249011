//! Follows a cause from one root into those whose outputs it reads.

use std::collections::{BTreeSet, HashMap};

use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_explain::{Cause, CauseKind, Lead, Question};
use terrane_model::{Action, Fate, PlanOptions};
use terrane_operation::{Controls, Invocation, Project};

use super::crew::Crew;
use super::outcome::{Entry, RepositoryPlan};
use super::planning::{Goal, Task};
use super::saved::{SavedForecasts, SavedRoots};
use crate::root::Relocation;
use crate::selection::{Selection, no_such_root};
use crate::survey::Repository;

/// Plans that root and those before it. The sink may have had errors even if there is an answer.
pub fn why(
    repository: &Repository,
    (root, question): (&str, &Question),
    options: &PlanOptions,
    crew: &Crew,
) -> Result<Vec<Cause>, Reported> {
    let names = || repository.roots.iter().map(|surveyed| &*surveyed.root.name);
    let asked =
        names().position(|name| name == root).ok_or_else(|| no_such_root(names(), root)).or_report(crew.sink())?;
    let selection = &Selection::leading_to(repository, asked);
    let plan =
        Task { repository, selection, options, saved: &SavedForecasts::default(), goal: Goal::Ask, crew }.plan()?;
    let answer = Inquiry::new(&plan, crew.controls()).answer(root, question);
    if answer.is_err() {
        // The plan's own errors say why there is no answer.
        crew.sink().stop_if_errors()?;
    }
    answer.or_report(crew.sink())
}

pub fn why_saved(
    saved: SavedRoots,
    (root, question): (&str, &Question),
    start: &Invocation,
    controls: Controls<'_>,
) -> Result<Vec<Cause>, Reported> {
    let plan = saved.restore_to_show(start, controls)?;
    Inquiry::new(&plan, controls).answer(root, question).or_report(start.sink)
}

struct Inquiry<'a, Basis> {
    entries: HashMap<&'a str, &'a Entry<Basis>>,
    controls: Controls<'a>,
    /// The outputs that have been traced, each as its root and its question.
    followed: BTreeSet<(String, String)>,
}

impl<'a, Basis: AsRef<Project>> Inquiry<'a, Basis> {
    fn new(plan: &'a RepositoryPlan<Basis>, controls: Controls<'a>) -> Self {
        let entries = plan.entries.iter().map(|entry| (&*entry.root.name, entry)).collect();
        Inquiry { entries, controls, followed: BTreeSet::new() }
    }

    fn answer(&mut self, root: &str, question: &Question) -> Result<Vec<Cause>, Diagnostic> {
        let entry = *self.entries.get(root).ok_or_else(|| no_such_root(self.entries.keys().copied(), root))?;
        let Fate::Done(planned) = &entry.fate else {
            return Err(Diagnostic::error(format!("{root} could not be planned"))
                .hint("`terrane plan -all` says what it waits for. Apply that first."));
        };
        let project = planned.project();
        let answer = terrane_explain::why(&project.context(self.controls), &planned.plan, question);
        project.providers().end_idle();
        let mut causes = answer?;
        let mut relocation = Relocation::new(&entry.root);
        for cause in &mut causes {
            self.continue_from(cause, root, &mut relocation);
        }
        Ok(causes)
    }

    fn continue_from(&mut self, cause: &mut Cause, root: &str, relocation: &mut Relocation) {
        use CauseKind::{Function, Omitted, Provider, Request};
        relocation.apply(&mut cause.span);
        if !matches!(cause.kind, Function | Request | Provider | Omitted) {
            cause.subject = format!("{root}:{}", cause.subject);
        }
        for next in &mut cause.causes {
            self.continue_from(next, root, relocation);
        }
        let Some(lead) = cause.lead.take().filter(|lead| self.is_changed_here(lead)) else { return };
        let asked = format!("output.{}{}", lead.output, lead.path);
        if !self.followed.insert((lead.root.clone(), asked.clone())) {
            cause.statement.push_str(" (see above)");
            cause.certainty = None;
        } else if let Some(beyond) =
            self.ask(&lead.root, &asked).or_else(|| self.ask(&lead.root, &format!("output.{}", lead.output)))
        {
            // What explains only an unknown value has no root of its own.
            let was_root = cause.certainty.take().is_some();
            cause.causes = if was_root { beyond } else { beyond.into_iter().map(Cause::into_aside).collect() };
        }
    }

    /// If not, the output changed in an earlier apply, and the trace ends there.
    fn is_changed_here(&self, lead: &Lead) -> bool {
        let Some(planned) = self.entries.get(&*lead.root).and_then(|entry| entry.fate.done()) else { return false };
        planned.plan.outputs.iter().any(|output| output.name == lead.output && output.action != Action::NoOp)
    }

    fn ask(&mut self, root: &str, question: &str) -> Option<Vec<Cause>> {
        self.answer(root, &question.parse().ok()?).ok().filter(|causes| !causes.is_empty())
    }
}
