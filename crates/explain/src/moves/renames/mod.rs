//! Suggests `moved` blocks for the objects that a plan destroys at one address and creates at another.

mod blocks;
mod hint;
mod report;
mod shared;

use std::collections::BTreeSet;

use terrane_diagnostic::Diagnostic;
use terrane_engine::Context;
use terrane_model::{InstanceAddress, Plan, PlanMode, ResourceChange, change_at, changes_of};

use super::matching::{Asking, Delete, Deletes, Matching, Pairing};
pub use hint::rename_hint;
pub use report::Leftovers;

/// What `plan -suggest-moves` writes and reports.
#[derive(Default)]
pub struct Suggestions {
    /// The text of a configuration file. It is empty if there is nothing to suggest.
    pub file: String,
    /// How many `moved` blocks the file has.
    pub blocks: usize,
    /// How many instances they save from being destroyed and created.
    pub instances: usize,
    /// The old and the new addresses of those.
    pub addresses: BTreeSet<InstanceAddress>,
    /// On the blocks that belong in another folder, the objects that would be updated, and the ties.
    pub advice: Vec<Diagnostic>,
    pub leftovers: Leftovers,
}

pub fn suggest_moves(context: &Context, plan: &Plan) -> Suggestions {
    if plan.options.mode != PlanMode::Normal || plan.errored {
        return Suggestions::default();
    }
    let may_get = &|create: &ResourceChange, delete: &Delete| {
        delete.change.provider == create.provider && moves_nothing_else(plan, &delete.change.address, &create.address)
    };
    let pairing = Pairing { plan, asking: Asking::Providers, is_wanted: &|create| is_free(plan, create), may_get };
    let matching = Matching::find(context, &mut Deletes::of([(0, plan)]), pairing);
    let moves = blocks::fewest_moves(context.config, plan, &matching.sure);
    let placed = shared::Placed::of(context.config, plan, moves);

    let mut advice = placed.advice();
    advice.extend(report::updates(&matching));
    advice.extend(report::ties(context.config, &matching));
    Suggestions {
        file: placed.file(),
        blocks: placed.count(),
        instances: matching.sure.len(),
        addresses: matching.sure.iter().flat_map(|it| [it.delete.address.clone(), it.create.address.clone()]).collect(),
        advice,
        leftovers: Leftovers::of(plan, &matching),
    }
}

fn siblings<'p>(plan: &'p Plan, address: &InstanceAddress) -> &'p [ResourceChange] {
    changes_of(&plan.changes, &address.module, &address.resource)
}

/// A block that has a key at neither end moves a whole resource.
fn moves_nothing_else(plan: &Plan, old: &InstanceAddress, new: &InstanceAddress) -> bool {
    let is_alone = |address: &InstanceAddress| siblings(plan, address).iter().all(|change| change.address == *address);
    !old.key.is_none() || !new.key.is_none() || (is_alone(old) && is_alone(new))
}

/// Whether a `moved` block could put an object where a change creates one.
fn is_free(plan: &Plan, create: &ResourceChange) -> bool {
    // An object that the refresh found deleted is still in the state, and in the way.
    let is_empty = change_at(&plan.drift, &create.address).is_none();
    // A block that names a resource stops the move that is implied when `count` is added to it or taken away.
    is_empty && siblings(plan, &create.address).first().is_none_or(|first| first.moved_from.is_none())
}
