//! What two addresses say about whether they are of one object.

use std::collections::{HashMap, HashSet};

use terrane_model::{InstanceAddress, InstanceKey, ModuleInstance};

use super::deletes::Delete;

/// Its fields come in the order of their weight.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Likeness {
    /// They are the same place in a module that other objects show to be renamed.
    pub is_in_renamed_module: bool,
    /// A rename keeps every key.
    has_same_keys: bool,
    /// A rename keeps the name or the module, and a move between roots may keep both.
    same_names: u8,
}

/// The keys of an address, outermost first.
pub fn keys_of(address: &InstanceAddress) -> Vec<InstanceKey> {
    let of_modules = address.module.steps().iter().map(|step| &step.key);
    of_modules.chain([&address.key]).filter(|key| !key.is_none()).cloned().collect()
}

/// A module instance of a root, and the one that takes its place.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Rename {
    from: (usize, ModuleInstance),
    to: ModuleInstance,
}

impl Rename {
    /// The one that would take a delete's address to `new`, if any would.
    fn between(delete: &Delete, new: &InstanceAddress) -> Option<Rename> {
        let old = &delete.change.address;
        if old.resource != new.resource || old.key != new.key {
            return None;
        }
        let (mut from, mut to) = (old.module.steps(), new.module.steps());
        while let ([old_callers @ .., old_step], [new_callers @ .., new_step]) = (from, to)
            && old_step == new_step
        {
            (from, to) = (old_callers, new_callers);
        }
        Some(Rename { from: (delete.root, from.iter().cloned().collect()), to: to.iter().cloned().collect() })
    }
}

#[derive(Default, PartialEq)]
pub struct RenamedModules(HashSet<Rename>);

impl RenamedModules {
    /// A module is renamed if more of its objects are `matched` at their places in another than speak against that:
    /// by a match elsewhere, or by being `refused` at their places.
    pub fn shown_by<'a>(
        matched: impl Iterator<Item = (&'a Delete<'a>, &'a InstanceAddress)>,
        refused: impl Iterator<Item = (&'a Delete<'a>, &'a InstanceAddress)>,
    ) -> RenamedModules {
        let (mut votes, mut leaving, mut arriving) = (HashMap::new(), HashMap::new(), HashMap::new());
        for rename in matched.filter_map(|(delete, new)| Rename::between(delete, new)) {
            *leaving.entry(rename.from.clone()).or_insert(0) += 1;
            *arriving.entry(rename.to.clone()).or_insert(0) += 1;
            *votes.entry(rename).or_insert(0) += 1;
        }
        let mut refusals = HashMap::new();
        for rename in refused.filter_map(|(delete, new)| Rename::between(delete, new)) {
            *refusals.entry(rename).or_insert(0) += 1;
        }
        votes.retain(|rename, votes: &mut usize| {
            let elsewhere = leaving[&rename.from] + arriving[&rename.to] - 2 * *votes;
            *votes > elsewhere + refusals.get(rename).unwrap_or(&0)
        });
        RenamedModules(votes.into_keys().collect())
    }

    pub fn likeness(&self, delete: &Delete, new: &InstanceAddress) -> Likeness {
        let old = &delete.change.address;
        Likeness {
            is_in_renamed_module: Rename::between(delete, new).is_some_and(|rename| self.0.contains(&rename)),
            has_same_keys: keys_of(old) == keys_of(new),
            same_names: u8::from(old.resource == new.resource) + u8::from(old.module == new.module),
        }
    }
}
