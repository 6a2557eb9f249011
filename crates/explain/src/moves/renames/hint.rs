//! Mentions `-suggest-moves` beside a plan that looks like a rename. It evaluates nothing, and asks no provider.

use std::collections::HashSet;

use terrane_diagnostic::Diagnostic;
use terrane_model::{Action, Plan, PlanMode, ResourceChange};

use super::is_free;
use crate::moves::matching::{Delete, Deletes};
use crate::moves::resemblance::{Parts, parts_of, rewords};

pub fn rename_hint(plan: &Plan) -> Option<Diagnostic> {
    if plan.options.mode != PlanMode::Normal || plan.errored {
        return None;
    }
    let (delete, create) = look_alikes(plan)?;
    let advice = Diagnostic::advice("This plan looks like a rename")
        .detail(format!("It destroys {}, and creates {} much like it.", delete.address, create.address))
        .hint("If they are the same, `terrane plan -suggest-moves=moves.tf` writes the blocks that keep the object.");
    Some(advice)
}

fn look_alikes(plan: &Plan) -> Option<(&ResourceChange, &ResourceChange)> {
    let mut deletes = Deletes::of([(0, plan)]);
    let deleted_blocks: HashSet<_> = deletes.iter().map(|delete| delete.change.address.block()).collect();
    // What refers to a new object has unknown arguments, and so looks like anything. A rename begins before it.
    let comes_first = |delete: &Delete| {
        let object = plan.prior_state.object(&delete.change.address, None);
        object.is_some_and(|object| !object.dependencies.iter().any(|block| deleted_blocks.contains(block)))
    };
    let is_first: Vec<_> = deletes.iter().map(comes_first).collect();
    for create in plan.changes.iter().filter(|change| change.action == Action::Create) {
        if !deletes.has_type(&create.address.resource.type_name) || !is_free(plan, create) {
            continue;
        }
        let parts = parts_of(&create.after);
        for id in deletes.candidates(&create.address, &parts).ids {
            if is_first[id] && resembles(create, &parts, deletes.get(id)) {
                return Some((deletes.get(id).change, create));
            }
        }
    }
    None
}

/// The object has the same words, and at least half of what the create is known to get.
fn resembles(create: &ResourceChange, parts: &Parts, delete: &Delete) -> bool {
    let shared = parts.intersection(&delete.parts).count();
    let has_only_an_id = delete.parts.len() <= 1;
    create.provider == delete.change.provider
        && (shared > 0 || has_only_an_id)
        && 2 * shared >= parts.len()
        && !rewords(&delete.change.before, &create.after)
}
