//! What a plan or an apply of many roots could not take into account.

use std::collections::BTreeSet;

use terrane_diagnostic::{Diagnostic, bullets};
use terrane_model::PlanMode;

use super::outcome::RepositoryPlan;
use super::planning::Task;
use crate::MOST_LISTED;
use crate::order::Order;

pub fn on_plan(task: Task, order: &Order, plan: &RepositoryPlan) -> Vec<Diagnostic> {
    let planned = || plan.entries.iter().filter_map(|entry| entry.fate.done());
    let providers = BTreeSet::from_iter(planned().flat_map(|planned| planned.project().providers().sources()));
    let mut advice = task.crew.given.parallelism.advice_on_idle_limits(providers.into_iter());
    match plan.mode {
        PlanMode::Normal => {
            advice.extend(order.circles().iter().filter_map(|members| on_circle(task, members, plan)));
            advice.extend(on_unknown_links(plan));
        }
        PlanMode::Destroy => advice.extend(on_readers_that_stay(task, plan)),
        PlanMode::RefreshOnly => {}
    }
    advice
}

/// A circle matters only when an output changes that one of its roots uses.
fn on_circle(task: Task, members: &[usize], plan: &RepositoryPlan) -> Option<Diagnostic> {
    let names: BTreeSet<&str> = members.iter().map(|&root| task.repository.name(root)).collect();
    let inside = plan.entries.iter().filter(|entry| names.contains(&*entry.root.name));
    let is_affected = inside.flat_map(|entry| &entry.ties.stale_readers).any(|reader| names.contains(&**reader));
    is_affected.then(|| {
        Diagnostic::advice(format!("{} is one of several roots that read each other", task.repository.name(members[0])))
            .detail(format!(
                "None can go first, so they were planned against each other's stored outputs, which will change:{}",
                bullets(&names, MOST_LISTED)
            ))
            .hint("Plan again after the apply, to see what follows from that.")
    })
}

/// Such a read may be of a root that is applied at the same time.
fn on_unknown_links(plan: &RepositoryPlan) -> Option<Diagnostic> {
    let mut reads = Vec::new();
    for entry in &plan.entries {
        let Some(planned) = entry.sound() else { continue };
        for change in planned.plan.changes.iter().filter(|change| change.address.resource.is_remote_state()) {
            if change.outcome().is_some() && planned.plan.upstream_read(&change.address).is_none() {
                reads.push(format!("{}:{}", entry.root.name, change.address));
            }
        }
    }
    (!reads.is_empty() && plan.entries.len() > 1).then(|| {
        Diagnostic::advice("Some remote states are read only during the apply")
            .detail(format!("No root is known to write what these will read:{}", bullets(reads, MOST_LISTED)))
            .hint("If one here does, name it in the reader's `after` in terrane.toml, so that it is applied first.")
    })
}

fn on_readers_that_stay(task: Task, plan: &RepositoryPlan) -> Option<Diagnostic> {
    let destroyed: BTreeSet<&str> = plan.entries.iter().map(|entry| &*entry.root.name).collect();
    let mut readers = Vec::new();
    for surveyed in task.repository.roots.iter().filter(|surveyed| !destroyed.contains(&*surveyed.root.name)) {
        let reads = surveyed.reads().into_iter().map(|upstream| task.repository.name(upstream));
        let lost: Vec<_> = reads.filter(|upstream| destroyed.contains(upstream)).collect();
        if !lost.is_empty() {
            readers.push(format!("{} reads {}", surveyed.root.name, lost.join(", ")));
        }
    }
    (!readers.is_empty()).then(|| {
        Diagnostic::advice("Roots that stay read what this plan destroys")
            .detail(format!("Their objects may depend on it:{}", bullets(readers, MOST_LISTED)))
            .hint("Add them with -root to destroy them first.")
    })
}

pub fn on_stale_readers(readers: &BTreeSet<String>) -> Option<Diagnostic> {
    (!readers.is_empty()).then(|| {
        Diagnostic::advice("Other roots use outputs that have now changed")
            .detail(format!("This run has not planned them against the new values:{}", bullets(readers, MOST_LISTED)))
            .hint("Run `terrane plan -all` to see what that changes for them.")
    })
}

pub fn on_waiting_roots(roots: &[&str]) -> Option<Diagnostic> {
    (!roots.is_empty()).then(|| {
        Diagnostic::advice("Some roots were not applied")
            .detail(format!("They could not be planned before others were applied:{}", bullets(roots, MOST_LISTED)))
            .hint("Plan and apply again. `terrane apply -all -converge` comes back to such roots by itself.")
    })
}
