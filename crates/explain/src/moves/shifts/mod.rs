//! The `count` trap: an item leaves the middle of a list, and every later instance takes the next one's place.

mod advice;
mod alignment;
mod counted_block;
mod prospects;
mod search;

use std::collections::BTreeMap;

use terrane_diagnostic::Diagnostic;
use terrane_engine::Context;
use terrane_model::Plan;

/// The blocks of one module that shift alike share a piece of advice, since their commands belong together.
pub fn shift_advice(context: &Context, plan: &Plan) -> Vec<Diagnostic> {
    let shifts = search::find_shifts(context, plan);
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (block, shift) in &shifts {
        groups.entry((block.module(), &shift.pattern)).or_default().push((block, shift));
    }
    groups.values().filter_map(|group| advice::advice(context.config, group)).collect()
}
