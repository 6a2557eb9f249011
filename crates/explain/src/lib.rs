//! Causes and advice, as pure functions of a plan and its configuration.
//!
//! Invariant: nothing here changes what a plan does, asks a provider to plan, or quotes a sensitive value.

mod moves;
mod provisioners;
mod why;
mod wording;

use terrane_diagnostic::Diagnostic;
use terrane_engine::Context;
use terrane_model::{Plan, Target};

pub use moves::{Suggestions, suggest_moves};
pub use why::{Cause, Certainty, Kind, Question, name_unknown_sources, why};
use wording::listed;

/// One piece of advice for each block and subject, however many instances it concerns.
pub fn advice(context: &Context, plan: &Plan) -> Vec<Diagnostic> {
    if plan.errored {
        return Vec::new();
    }
    let mut advice: Vec<Diagnostic> = postponed(plan).into_iter().collect();
    advice.extend(moves::count_traps(context, plan));
    advice.extend(provisioners::advice(plan, context.config));
    advice.extend(unrefreshed(plan));
    advice
}

fn postponed(plan: &Plan) -> Option<Diagnostic> {
    (!plan.postponed.is_empty()).then(|| {
        let block = |target: &Target| match target {
            Target::Resource(resource) => resource.block().to_string(),
            _ => target.module().path().to_string(),
        };
        let list = listed(&plan.postponed.iter().map(block).collect::<Vec<_>>());
        Diagnostic::advice("Another round will follow this plan").detail(format!(
            "These wait for it, with all that depends on them, as their instances are not known yet:\n{list}"
        ))
    })
}

fn unrefreshed(plan: &Plan) -> Option<Diagnostic> {
    let objects = match plan.unrefreshed {
        0 => return None,
        1 => "1 object was".into(),
        count => format!("{count} objects were"),
    };
    let advice = Diagnostic::advice(format!("{objects} not refreshed"))
        .detail("-minimal-refresh reads only what would change by the stored state, so drift in the rest goes unseen.")
        .hint("Plan without it from time to time.");
    Some(advice)
}
