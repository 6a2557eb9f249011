//! Pairs planned creates with the planned deletes whose objects they describe.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use terrane_engine::{Configured, Rehearsal, Stage, Substitutes};
use terrane_model::{Action, InstanceAddress, InstanceKey, Plan, ResourceBlock, ResourceChange, change_at, changes_of};

use super::deletes::Deletes;

pub struct Matching<'a> {
    plan: &'a Plan,
    deletes: Deletes<'a>,
    /// For each create, the deletes that suit it best. No list is empty.
    finalists: BTreeMap<&'a InstanceAddress, Vec<&'a InstanceAddress>>,
    /// The deletes that have been a finalist of several creates.
    contests: HashMap<&'a InstanceAddress, Contest<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Contest<'a> {
    /// This create has a better claim than any other.
    WonBy(&'a InstanceAddress),
    Tied,
}

/// A delete, and the create that describes its object.
pub struct Pair<'a> {
    pub old: &'a InstanceAddress,
    pub new: &'a InstanceAddress,
}

/// Creates of one block, and deletes that fit them, but not one to one.
#[derive(Default)]
pub struct Ambiguity<'a> {
    pub creates: Vec<&'a InstanceAddress>,
    pub deletes: BTreeSet<&'a InstanceAddress>,
}

impl<'a> Matching<'a> {
    pub fn find(stage: &Stage, plan: &'a Plan, deletes: Deletes<'a>) -> Matching<'a> {
        let mut matching = Matching { plan, deletes, finalists: BTreeMap::new(), contests: HashMap::new() };
        // A match that proves contested may have let others match, so all are sought again without it.
        loop {
            matching.finalists.clear();
            stage.rehearse(|rehearsal, block| matching.match_block(rehearsal, block));
            let new_contests = matching.new_contests();
            if new_contests.is_empty() {
                return matching;
            }
            matching.contests.extend(new_contests);
        }
    }

    pub fn pairs(&self) -> Vec<Pair<'a>> {
        let mut pairs = Vec::new();
        for (new, finalists) in &self.finalists {
            if let Some(old) = self.sure_match(finalists) {
                pairs.push(Pair { old, new });
            }
        }
        pairs
    }

    pub fn ambiguities(&self) -> BTreeMap<ResourceBlock, Ambiguity<'a>> {
        let mut ambiguities = BTreeMap::<_, Ambiguity>::new();
        for (new, finalists) in &self.finalists {
            if self.sure_match(finalists).is_none() {
                let ambiguity = ambiguities.entry(new.block()).or_default();
                ambiguity.creates.push(new);
                ambiguity.deletes.extend(finalists);
            }
        }
        ambiguities
    }

    /// Notes the finalists of a block's creates, and gives each create with a sure match its old object's value.
    fn match_block(&mut self, rehearsal: &Rehearsal, block: &ResourceBlock) -> Substitutes {
        let plan = self.plan;
        let mut substitutes = Substitutes::new();
        if !self.deletes.has_type(&block.resource.type_name) {
            return substitutes;
        }
        for instance in rehearsal.configured(block, |change| is_at_a_free_address(plan, change)) {
            // The change is looked up again, because what a rehearsal lends does not outlive it.
            let Some(create) = change_at(&plan.changes, &instance.change.address) else { continue };
            let finalists = self.finalists_for(&instance, &create.address);
            if let Some(old) = self.sure_match(&finalists)
                && let Some(delete) = change_at(&plan.changes, old)
            {
                substitutes.insert(create.address.clone(), Some(delete.before.clone()));
            }
            if !finalists.is_empty() {
                self.finalists.insert(&create.address, finalists);
            }
        }
        substitutes
    }

    fn finalists_for(&self, instance: &Configured, new: &InstanceAddress) -> Vec<&'a InstanceAddress> {
        let mut fitting = Vec::new();
        for delete in self.deletes.candidates(instance) {
            let old = &delete.address;
            let is_taken = matches!(self.contests.get(old), Some(Contest::WonBy(winner)) if *winner != new);
            if instance.would_keep(delete) && !is_taken && can_be_written(self.plan, old, new) {
                fitting.push(old);
            }
        }
        closest(new, fitting)
    }

    /// The only finalist, unless other creates have as good a claim to it.
    fn sure_match(&self, finalists: &[&'a InstanceAddress]) -> Option<&'a InstanceAddress> {
        match finalists {
            [only] if self.contests.get(only) != Some(&Contest::Tied) => Some(only),
            _ => None,
        }
    }

    fn new_contests(&self) -> HashMap<&'a InstanceAddress, Contest<'a>> {
        let mut claims = HashMap::<_, Vec<_>>::new();
        for (new, finalists) in &self.finalists {
            for old in finalists {
                claims.entry(*old).or_default().push(*new);
            }
        }

        let mut contests = HashMap::new();
        for (old, claimants) in claims {
            if claimants.len() > 1 && !self.contests.contains_key(old) {
                let contest = match closest(old, claimants)[..] {
                    [winner] => Contest::WonBy(winner),
                    _ => Contest::Tied,
                };
                contests.insert(old, contest);
            }
        }
        contests
    }
}

/// Whether a change creates an object where the state has none. One that the refresh found deleted is still in the
/// state, and in the way of a move.
fn is_at_a_free_address(plan: &Plan, change: &ResourceChange) -> bool {
    change.action == Action::Create && change_at(&plan.drift, &change.address).is_none()
}

/// Narrows equal objects down to those whose addresses are most like `address`. A rename keeps every key, and the
/// rename of a module also keeps the names inside.
fn closest<'a>(address: &InstanceAddress, mut others: Vec<&'a InstanceAddress>) -> Vec<&'a InstanceAddress> {
    prefer(&mut others, |other| keys(other).eq(keys(address)));
    prefer(&mut others, |other| other.resource == address.resource);
    others
}

/// Keeps only the preferred addresses, if there are any.
fn prefer(addresses: &mut Vec<&InstanceAddress>, is_preferred: impl Fn(&InstanceAddress) -> bool) {
    if addresses.iter().any(|address| is_preferred(address)) {
        addresses.retain(|address| is_preferred(address));
    }
}

/// The keys that an address has, outermost first.
fn keys(address: &InstanceAddress) -> impl Iterator<Item = &InstanceKey> {
    let of_modules = address.module.steps().iter().map(|step| &step.key);
    of_modules.chain([&address.key]).filter(|key| !key.is_none())
}

/// Whether a `moved` block could make this move and disturb no other instance.
fn can_be_written(plan: &Plan, old: &InstanceAddress, new: &InstanceAddress) -> bool {
    let siblings = |address: &InstanceAddress| changes_of(&plan.changes, &address.module, &address.resource);
    let is_alone = |address| siblings(address).iter().all(|change| change.address == *address);

    // A block that has a key at neither end moves the whole resource.
    let moves_whole_resource = old.key.is_none() && new.key.is_none();
    if moves_whole_resource && !(is_alone(old) && is_alone(new)) {
        return false;
    }
    // A block that names a resource stops the move that is implied when `count` is added to it or taken away.
    siblings(new).first().is_none_or(|first| first.moved_from.is_none())
}
