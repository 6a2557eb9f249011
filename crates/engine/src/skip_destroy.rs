//! `destroy = false` in a resource, and the mark that it leaves on each object that it is applied to, as in OpenTofu.
//! Such an object is forgotten in place of being deleted, until a block without that setting is applied to it.

use terrane_diagnostic::{Diagnostic, Sink, bullets};
use terrane_model::state::Object;
use terrane_model::{Action, Plan, PlanMode, Reason, ResourceChange};

use crate::graph::{Block, Graph};

const MOST_NAMED: usize = 20;

/// Only a `removed` block that spells out `destroy = true` overrides the mark.
pub fn is_spared(block: &Block, object: &Object) -> bool {
    block.keeps_objects() || (object.skip_destroy && block.removal_destroys() != Some(true))
}

/// What the block itself asks for needs no reason.
pub fn why_spared(block: &Block) -> Option<Reason> {
    (!block.keeps_objects()).then_some(Reason::ForgotBecauseLifecycleDestroyInState)
}

/// What an apply of this change makes of the mark on its prior object, if it changes that.
pub fn new_mark(graph: &Graph, plan: &Plan, change: &ResourceChange) -> Option<bool> {
    if !matches!(change.action, Action::NoOp | Action::Update | Action::Replace(_)) {
        return None;
    }
    let is_marked = plan.prior_state.object(&change.address, change.deposed)?.skip_destroy;
    let is_wanted = graph.declared_block(&change.address.block()).is_some_and(Block::keeps_objects);
    (is_wanted != is_marked).then_some(is_wanted)
}

/// Says where the mark makes a plan do what its user may not expect.
pub fn advise_of_marks(graph: &Graph, plan: &Plan, sink: &Sink) {
    let losing = listed(plan.changes.iter().filter(|change| new_mark(graph, plan, change) == Some(false)));
    if !losing.is_empty() {
        sink.report(
            Diagnostic::advice("An apply removes the protection of some objects")
                .detail(format!(
                    "The state marks these with skip_destroy, but their blocks have no `destroy = false`. As in \
                     OpenTofu, an apply clears the mark, and a replacement deletes the old object:\n{losing}"
                ))
                .hint("To keep them protected, add `destroy = false` to their `lifecycle` blocks."),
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
