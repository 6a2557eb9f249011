//! OpenTofu's mark on an object that was last applied with `destroy = false`. Such an object is forgotten in place of
//! being deleted, until a block without that setting is applied to it.

use terrane_diagnostic::{Diagnostic, Sink, bullets};
use terrane_model::state::Object;
use terrane_model::{Action, Plan, PlanMode, Reason, ResourceChange};

use crate::graph::Block;

const MOST_NAMED: usize = 20;

/// Only a `removed` block that spells out `destroy = true` overrides the mark.
pub fn is_spared(block: &Block, object: &Object) -> bool {
    object.skip_destroy && block.removal_destroys() != Some(true)
}

pub fn loses_its_mark(plan: &Plan, change: &ResourceChange) -> bool {
    let is_applied = matches!(change.action, Action::NoOp | Action::Update | Action::Replace(_));
    is_applied && plan.prior_state.object(&change.address, change.deposed).is_some_and(|object| object.skip_destroy)
}

/// Says where the mark makes a plan do what its user may not expect.
pub fn advise_of_marks(plan: &Plan, sink: &Sink) {
    let losing = listed(plan.changes.iter().filter(|change| loses_its_mark(plan, change)));
    if !losing.is_empty() {
        sink.report(
            Diagnostic::advice("An apply removes the protection of some objects")
                .detail(format!(
                    "The state marks these with skip_destroy, but their blocks have no `destroy = false`. As in \
                     OpenTofu, an apply clears the mark, and a replacement deletes the old object:\n{losing}"
                ))
                .hint("To keep an object as it is, delete its block: it is then forgotten, and not destroyed."),
        );
    }
    let by_the_mark = Some(Reason::ForgotBecauseLifecycleDestroyInState);
    let spared = listed(plan.changes.iter().filter(|change| change.reason == by_the_mark));
    if plan.options.mode == PlanMode::Destroy && !spared.is_empty() {
        sink.report(
            Diagnostic::advice("A destroy leaves some objects in place")
                .detail(format!("The state marks these with skip_destroy, so they are only forgotten:\n{spared}"))
                .hint("To delete one, first apply its block, or a `removed` block with `destroy = true`."),
        );
    }
}

fn listed<'a>(changes: impl Iterator<Item = &'a ResourceChange>) -> String {
    bullets(changes.map(|change| &change.address), MOST_NAMED)
}
