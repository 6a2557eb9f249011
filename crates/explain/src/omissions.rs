//! Advice on what a plan has left out: the blocks that wait for another round, and the objects that were not read.

use terrane_diagnostic::{Diagnostic, counted};
use terrane_model::{Plan, Target};

use crate::wording::listed;

pub fn postponed(plan: &Plan) -> Option<Diagnostic> {
    if plan.postponed.is_empty() {
        return None;
    }
    let blocks = listed(plan.postponed.iter().map(block_of));
    let advice = Diagnostic::note("Another round will follow this plan").detail(format!(
        "These wait for it, with all that depends on them, as their instances are not known yet:\n{blocks}"
    ));
    Some(advice)
}

fn block_of(target: &Target) -> String {
    match target {
        Target::Resource(resource) => resource.block().to_string(),
        _ => target.module().path().to_string(),
    }
}

pub fn unrefreshed(plan: &Plan) -> Option<Diagnostic> {
    let verb = match plan.unrefreshed {
        0 => return None,
        1 => "was",
        _ => "were",
    };
    let advice = Diagnostic::note(format!("{} {verb} not refreshed", counted(plan.unrefreshed, "object")))
        .detail("-minimal-refresh reads only what would change by the stored state, so drift in the rest goes unseen.")
        .hint("Plan without it from time to time.");
    Some(advice)
}
