//! Causes and advice, from a plan and its configuration.
//!
//! Invariant: nothing here changes what a plan does, or quotes a sensitive value. Only `moves` asks a provider to plan:
//! for `-suggest-moves`, and where a `count` has shifted and the plan does not show whether moves would save an object.

pub mod drift;
mod essence;
mod memory;
mod moves;
mod omissions;
mod provisioners;
mod targets;
mod upstream_secrets;
mod why;
mod wording;

use terrane_diagnostic::Diagnostic;
use terrane_engine::Context;
use terrane_model::Plan;

pub use memory::{Completion, Recording, note_origins};
pub use moves::{
    Asking, Handover, Leftovers, Suggestions, Transfer, TransferSearch, hand_over, rename_hint, suggest_moves,
};
pub use upstream_secrets::with_upstream_secrets_marked;
pub use why::{
    Cause, CauseKind, Certainty, Lead, Question, Remembered, name_unknown_sources, plan_causes, upstream_causes, why,
};

/// One piece of advice for each block and subject, however many instances it concerns.
pub fn advice(context: &Context, plan: &Plan) -> Vec<Diagnostic> {
    if plan.errored {
        return Vec::new();
    }
    let mut advice = Vec::new();
    advice.extend(omissions::postponed(plan));
    advice.extend(targets::unmatched(context, plan));
    advice.extend(moves::shift_advice(context, plan));
    advice.extend(provisioners::advice(plan, context.config));
    advice.extend(omissions::unrefreshed(plan));
    advice
}
