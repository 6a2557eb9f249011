//! The `count` trap: an item leaves the middle of a list, and every later instance takes the next one's place.

mod advice;
mod alignment;
mod counted_block;
mod search;

use terrane_diagnostic::Diagnostic;
use terrane_engine::Context;
use terrane_model::Plan;

pub fn shift_advice(context: &Context, plan: &Plan) -> Vec<Diagnostic> {
    let shifts = search::find_shifts(context, plan);
    shifts.iter().map(|(block, shift)| advice::advice(context.config, block, shift)).collect()
}
