//! Causes and advice, as pure functions of a plan and its configuration.
//!
//! Invariant: nothing here changes what a plan does, asks a provider to plan, or quotes a sensitive value.

mod memory;
mod moves;
mod omissions;
mod provisioners;
mod upstream_secrets;
mod why;
mod wording;

use terrane_diagnostic::Diagnostic;
use terrane_engine::Context;
use terrane_model::Plan;

pub use memory::{Completion, Recording, note_origins};
pub use moves::{Handover, Suggestions, Transfer, TransferSearch, hand_over, suggest_moves};
pub use upstream_secrets::with_upstream_secrets_marked;
pub use why::{Cause, CauseKind, Certainty, Lead, Question, Remembered, name_unknown_sources, upstream_causes, why};

/// One piece of advice for each block and subject, however many instances it concerns.
pub fn advice(context: &Context, plan: &Plan) -> Vec<Diagnostic> {
    if plan.errored {
        return Vec::new();
    }
    let mut advice = Vec::new();
    advice.extend(omissions::postponed(plan));
    advice.extend(moves::shift_advice(context, plan));
    advice.extend(provisioners::advice(plan, context.config));
    advice.extend(omissions::unrefreshed(plan));
    advice
}
