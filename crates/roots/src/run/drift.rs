//! What has changed outside, in each of many roots.

use terrane_diagnostic::Reported;
use terrane_explain::drift::Drift;
use terrane_model::{Fate, PlanOptions};

use super::crew::Crew;
use super::planning::{Goal, Task};
use super::saved::SavedForecasts;
use crate::selection::Selection;
use crate::survey::Repository;

/// By the names of the roots. The next apply is that of them all. The sink has the errors of those that failed.
pub fn drift_all(
    repository: &Repository,
    selection: &Selection,
    crew: &Crew,
) -> Result<Vec<(String, Fate<Drift>)>, Reported> {
    let (options, saved) = (&PlanOptions::default(), &SavedForecasts::default());
    let plan = Task { repository, selection, options, saved, goal: Goal::Ask, crew }.plan()?;
    let mut roots = Vec::new();
    for entry in &plan.entries {
        let fate = entry.fate.and_then(|planned| {
            let drift = terrane_explain::drift::drift(&planned.project().context(crew.controls()), planned.to_show());
            planned.project().providers().end_idle();
            Fate::Done(drift)
        });
        roots.push((entry.root.name.clone(), fate));
    }
    Ok(roots)
}
