//! Pairs planned creates with the planned deletes whose objects they describe.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use terrane_diagnostic::Diagnostic;
use terrane_engine::{Configured, Context, Rehearsal, Stage, Substitutes};
use terrane_model::{
    Action, InstanceAddress, InstanceKey, Plan, PlanMode, ResourceBlock, ResourceChange, change_at, changes_of,
};
use terrane_value::{Marks, Value};

use super::blocks::moved_blocks;
use super::is_movable;
use crate::wording::listed;

#[derive(Default)]
pub struct Suggestions {
    /// The text of a configuration file, or nothing.
    pub file: String,
    pub blocks: usize,
    /// How many instances they save from being destroyed and created.
    pub instances: usize,
    pub ambiguities: Vec<Diagnostic>,
}

pub fn suggest_moves(context: &Context, plan: &Plan) -> Suggestions {
    let mut search = Search::new(plan);
    let is_possible = !search.doomed.is_empty() && plan.options.mode == PlanMode::Normal && !plan.errored;
    let Some(stage) = is_possible.then(|| Stage::new(context, plan)).flatten() else { return Suggestions::default() };
    // A match that proves contested may have let others match, so all are sought again without it.
    loop {
        search.finalists.clear();
        stage.rehearse(|rehearsal, block| search.visit(rehearsal, block));
        if !search.settle_contests() {
            break;
        }
    }
    let sure = |(new, old): (&&'_ InstanceAddress, &Vec<&'_ InstanceAddress>)| {
        Some(((*search.sole(old)?).clone(), (*new).clone()))
    };
    let pairs: BTreeMap<InstanceAddress, InstanceAddress> = search.finalists.iter().filter_map(sure).collect();
    let blocks = moved_blocks(context.config, plan, &pairs);
    Suggestions {
        file: blocks.join("\n"),
        blocks: blocks.len(),
        instances: pairs.len(),
        ambiguities: search.ambiguities(context),
    }
}

struct Search<'a> {
    plan: &'a Plan,
    /// The planned deletes, by type.
    doomed: HashMap<&'a str, Vec<&'a ResourceChange>>,
    /// The same by type, attribute and value, so that a create need not be compared with each.
    by_argument: HashMap<(&'a str, &'a str, Value), Vec<&'a ResourceChange>>,
    /// For each create, the deletes that suit it best.
    finalists: BTreeMap<&'a InstanceAddress, Vec<&'a InstanceAddress>>,
    /// Deletes that suit several creates, each with the one that has the best claim, if one has.
    contested: HashMap<&'a InstanceAddress, Option<&'a InstanceAddress>>,
}

impl<'a> Search<'a> {
    fn new(plan: &'a Plan) -> Search<'a> {
        let (mut doomed, mut by_argument) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        let resettled: HashSet<_> =
            plan.changes.iter().filter(|it| it.moved_from.is_some()).map(|it| it.address.resource_address()).collect();
        let is_free =
            |it: &&ResourceChange| is_movable(plan, it) && !resettled.contains(&it.address.resource_address());
        for change in plan.changes.iter().filter(|it| it.action == Action::Delete).filter(is_free) {
            let type_name = &*change.address.resource.type_name;
            doomed.entry(type_name).or_default().push(change);
            for (name, value) in change.before.entries().into_iter().flatten().filter(|(_, it)| it.ty().is_primitive())
            {
                by_argument.entry((type_name, &**name, value.without_marks_deep(Marks::ALL))).or_default().push(change);
            }
        }
        Search { plan, doomed, by_argument, finalists: BTreeMap::new(), contested: HashMap::new() }
    }

    fn visit(&mut self, rehearsal: &Rehearsal<'_>, block: &ResourceBlock) -> Substitutes {
        let (plan, mut substitutes) = (self.plan, Substitutes::new());
        // An object that was found deleted is still in the state, and in the way of a move.
        let is_new = |it: &ResourceChange| it.action == Action::Create && change_at(&plan.drift, &it.address).is_none();
        let has_candidates = self.doomed.contains_key(&*block.resource.type_name);
        for instance in rehearsal.configured(block, |change| has_candidates && is_new(change)) {
            let Some(new) = change_at(&plan.changes, &instance.change.address).map(|it| &it.address) else { continue };
            let is_open =
                |old: &&InstanceAddress| self.contested.get(old).is_none_or(|best| best.is_none_or(|it| it == new));
            let fitting = self.candidates(&instance).into_iter().filter(|old| instance.would_keep(old));
            let fitting = fitting.map(|old| &old.address).filter(is_open).filter(|old| can_be_written(plan, old, new));
            let finalists = closest(new, fitting.collect());
            if let Some(old) = self.sole(&finalists).and_then(|old| change_at(&plan.changes, old)) {
                substitutes.insert(new.clone(), Some(old.before.clone()));
            }
            self.finalists.extend((!finalists.is_empty()).then_some((new, finalists)));
        }
        substitutes
    }

    fn candidates(&self, instance: &Configured) -> Vec<&'a ResourceChange> {
        let Some((type_name, all)) = self.doomed.get_key_value(&*instance.change.address.resource.type_name) else {
            return Vec::new();
        };
        let by_argument: &HashMap<(&str, &str, Value), _> = &self.by_argument;
        let having = |(name, value): (_, &Value)| {
            by_argument.get(&(*type_name, name, value.clone())).map_or(&[][..], Vec::as_slice)
        };
        instance.exact_arguments().map(having).min_by_key(|it| it.len()).unwrap_or(all).to_vec()
    }

    fn sole(&self, finalists: &[&'a InstanceAddress]) -> Option<&'a InstanceAddress> {
        match finalists {
            [only] if self.contested.get(only) != Some(&None) => Some(only),
            _ => None,
        }
    }

    /// Whether any new contest was found.
    fn settle_contests(&mut self) -> bool {
        let mut suitors = HashMap::<_, Vec<_>>::new();
        for (new, finalists) in &self.finalists {
            finalists.iter().for_each(|old| suitors.entry(*old).or_default().push(*new));
        }
        suitors.retain(|old, suitors| suitors.len() > 1 && !self.contested.contains_key(old));
        let best = |old, suitors| <[_; 1]>::try_from(closest(old, suitors)).ok().map(|[best]| best);
        let found = !suitors.is_empty();
        self.contested.extend(suitors.into_iter().map(|(old, suitors)| (old, best(old, suitors))));
        found
    }

    fn ambiguities(&self, context: &Context) -> Vec<Diagnostic> {
        let mut by_block = BTreeMap::<_, (Vec<_>, BTreeSet<_>)>::new();
        for (new, finalists) in self.finalists.iter().filter(|(_, finalists)| self.sole(finalists).is_none()) {
            let (creates, deletes) = by_block.entry(new.block()).or_default();
            creates.push(new);
            deletes.extend(finalists);
        }
        let advice = |(block, (creates, deletes)): (ResourceBlock, (Vec<_>, BTreeSet<_>))| {
            let advice = Diagnostic::advice(format!("The move to {block} is ambiguous"))
                .detail(format!(
                    "No block is suggested for:\n{}\nThese objects fit, but not one to one:\n{}",
                    listed(&creates),
                    listed(&Vec::<&&InstanceAddress>::from_iter(deletes))
                ))
                .hint("If you know which is which, write the `moved` blocks yourself.");
            context.config.resource(&block).into_iter().fold(advice, |advice, resource| advice.at(&resource.span))
        };
        by_block.into_iter().map(advice).collect()
    }
}

/// Among equal objects, a rename keeps every key, and the rename of a module also keeps the names inside.
fn closest<'a>(address: &InstanceAddress, mut others: Vec<&'a InstanceAddress>) -> Vec<&'a InstanceAddress> {
    fn keys(address: &InstanceAddress) -> impl Iterator<Item = &InstanceKey> {
        address.module.steps().iter().map(|step| &step.key).chain([&address.key]).filter(|key| !key.is_none())
    }
    let tests: [&dyn Fn(&&InstanceAddress) -> bool; 2] =
        [&|other| keys(other).eq(keys(address)), &|other| other.resource == address.resource];
    for test in tests {
        if others.iter().any(test) {
            others.retain(test);
        }
    }
    others
}

/// A block without a key at either end moves a whole resource, and one that names a resource stops its implied move.
fn can_be_written(plan: &Plan, old: &InstanceAddress, new: &InstanceAddress) -> bool {
    let around = |address: &InstanceAddress| changes_of(&plan.changes, &address.module, &address.resource);
    let is_alone = |address| around(address).iter().all(|change| change.address == *address);
    (!old.key.is_none() || !new.key.is_none() || is_alone(old) && is_alone(new))
        && around(new).first().is_none_or(|first| first.moved_from.is_none())
}
