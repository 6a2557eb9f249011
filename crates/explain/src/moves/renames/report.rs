//! What `-suggest-moves` says beside its blocks: what would be updated, what is tied, and what is still destroyed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use terrane_config::Config;
use terrane_diagnostic::{Diagnostic, a_few, bullets, counted};
use terrane_model::{Action, InstanceAddress, Plan, ResourceChange};

use crate::moves::matching::{Fitness, Match, Matching};
use crate::wording::listed;

const MOST_ARGUMENTS: usize = 4;
/// More would not fit the room that a run has for advice.
const MOST_LEFTOVERS: usize = 50;

pub fn updates(matching: &Matching) -> Option<Diagnostic> {
    let mut lines = Vec::new();
    for Match { create, delete, fitness, .. } in &matching.sure {
        if let Fitness::Updated { arguments, .. } = &**fitness {
            lines.push(format!("{}, as {}: {}", delete.address, create.address, a_few(arguments, MOST_ARGUMENTS)));
        }
    }
    if lines.is_empty() {
        return None;
    }
    let advice = Diagnostic::advice(format!("{} would be updated too", counted(lines.len(), "moved object")))
        .detail(format!("These arguments would change in place:\n{}", listed(lines)))
        .hint("If one is not meant to be the same object, take its move out of the file.");
    Some(advice)
}

/// One piece of advice for each block whose creates fit some deletes, but not one to one.
pub fn ties(config: &Config, matching: &Matching) -> Vec<Diagnostic> {
    let mut by_block = BTreeMap::<_, (BTreeSet<_>, BTreeSet<_>)>::new();
    for Match { create, delete, .. } in &matching.tied {
        let (creates, deletes) = by_block.entry(create.address.block()).or_default();
        creates.insert(&create.address);
        deletes.insert(&delete.address);
    }
    let mut all_advice = Vec::new();
    for (block, (creates, deletes)) in by_block {
        let mut advice = Diagnostic::advice(format!("The move to {block} is ambiguous"))
            .detail(format!(
                "No block is suggested for:\n{}\nThese objects fit, but not one to one:\n{}",
                listed(creates),
                listed(deletes)
            ))
            .hint("If you know which is which, write the `moved` blocks yourself.");
        if let Some(resource) = config.resource(&block) {
            advice = advice.at(&resource.span);
        }
        all_advice.push(advice);
    }
    all_advice
}

/// The objects that the plan would destroy even with the blocks, each with the reason.
#[derive(Default)]
pub struct Leftovers(Vec<(InstanceAddress, String)>);

impl Leftovers {
    pub(super) fn of(plan: &Plan, matching: &Matching) -> Leftovers {
        let moved: HashSet<_> = matching.sure.iter().map(|it| &it.delete.address).collect();
        // The last reason stays, so the weakest come first.
        let mut refused: Vec<_> = matching.refused.iter().collect();
        refused.sort_by_key(|it| (matches!(*it.fitness, Fitness::Updated { .. }), it.closeness));
        let reasons: HashMap<_, _> = refused.into_iter().map(|it| (&it.delete.address, it)).collect();
        let tied: HashSet<_> = matching.tied.iter().map(|it| &it.delete.address).collect();

        let creates = plan.changes.iter().filter(|change| change.action == Action::Create);
        let created: HashSet<_> =
            creates.map(|create| (&create.address.resource.type_name, &create.provider)).collect();
        let mut leftovers = Vec::new();
        for delete in &plan.changes {
            let address = &delete.address;
            if delete.action != Action::Delete || (delete.deposed.is_none() && moved.contains(address)) {
                continue;
            }
            let type_name = &address.resource.type_name;
            let reason = if !created.contains(&(type_name, &delete.provider)) {
                format!("its provider creates no {type_name} in this plan")
            } else if let Some(obstacle) = obstacle(plan, delete) {
                obstacle.into()
            } else if tied.contains(address) {
                "its move is ambiguous".into()
            } else if let Some(refused) = reasons.get(address) {
                why_refused(refused)
            } else {
                format!("it is not the one best match of any new {type_name}")
            };
            leftovers.push((address.clone(), reason));
        }
        Leftovers(leftovers)
    }

    /// `is_kept` tells of the objects that something else than these blocks saves.
    pub fn advice(&self, is_kept: impl Fn(&InstanceAddress) -> bool) -> Option<Diagnostic> {
        let left: Vec<_> = self.0.iter().filter(|(address, _)| !is_kept(address)).collect();
        if left.is_empty() {
            return None;
        }
        let lines = left.iter().map(|(address, reason)| format!("{address}: {reason}"));
        let advice = Diagnostic::advice(format!("{} would still be destroyed", counted(left.len(), "object")))
            .detail(format!("No block is suggested for:{}", bullets(lines, MOST_LEFTOVERS)))
            .hint("If one is meant to stay, write its `moved` block yourself, or undo the edit that would replace it.");
        Some(advice)
    }
}

fn obstacle(plan: &Plan, delete: &ResourceChange) -> Option<&'static str> {
    if delete.deposed.is_some() {
        Some("it is deposed")
    } else if plan.prior_state.object(&delete.address, None).is_some_and(|object| object.tainted) {
        Some("it is tainted, and would be replaced at any address")
    } else {
        delete.moved_from.as_ref().map(|_| "a `moved` block already takes it there")
    }
}

fn why_refused(refused: &Match) -> String {
    let new = &refused.create.address;
    match &*refused.fitness {
        Fitness::Updated { arguments, .. } => format!(
            "as {new} it could be updated ({}), but nothing shows that the two are the same",
            a_few(arguments, MOST_ARGUMENTS)
        ),
        Fitness::Replaced { arguments, .. } => {
            format!("as {new} it would be replaced, because of {}", a_few(arguments, MOST_ARGUMENTS))
        }
        Fitness::Kept | Fitness::Unclear => format!("it differs from {new}, and its provider could not plan that"),
    }
}
