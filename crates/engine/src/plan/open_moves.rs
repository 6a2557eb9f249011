//! Keeps a plan off the objects that are halfway between two states.

use terrane_diagnostic::{Diagnostic, Sink, bullets};
use terrane_model::{Action, Plan, ResourceChange};

const MOST_LISTED: usize = 10;

/// A new address counts too, since the mark would not follow it.
pub fn protect_open_moves(plan: &Plan, sink: &Sink) {
    for open in &plan.prior_state.open_moves {
        let is_at_risk = |change: &&ResourceChange| match &change.moved_from {
            Some(earlier) => open.instances.contains(earlier),
            None => {
                matches!(change.action, Action::Delete | Action::Replace(_) | Action::Forget)
                    && open.instances.contains(&change.address)
            }
        };
        let list = bullets(plan.changes.iter().filter(is_at_risk).map(|change| &change.address), MOST_LISTED);
        if !list.is_empty() {
            sink.report(
                Diagnostic::error("Cannot destroy an object that is being moved to another state")
                    .detail(format!("The move has not finished, and this plan would destroy, drop or rename:\n{list}"))
                    .hint(open.way_out()),
            );
        }
    }
}
