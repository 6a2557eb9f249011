//! The planned deletes whose objects could be moved, indexed so that a create need not be compared with each.

use std::collections::{BTreeSet, HashMap, HashSet};

use terrane_model::{Action, InstanceAddress, InstanceKey, ModuleInstance, Name, Plan, ResourceChange};

use super::likeness::keys_of;
use crate::moves::is_movable;
use crate::moves::resemblance::{Part, Parts, parts_of};

/// A create is compared with every delete that has something in common with it and with at most this many others.
const FEW: usize = 12;

pub struct Delete<'a> {
    /// The number that the caller has given to its root.
    pub root: usize,
    pub plan: &'a Plan,
    pub change: &'a ResourceChange,
    pub parts: Parts,
}

/// A position among the deletes.
pub type DeleteId = usize;
/// A position among the groups.
type GroupId = usize;

#[derive(Default)]
pub struct Deletes<'a> {
    all: Vec<Delete<'a>>,
    /// Each is in rising order.
    groups: Vec<Vec<DeleteId>>,
    by_trait: HashMap<(Name, Trait), GroupId>,
    /// What two groups have in common. A thousand creates may ask for the same.
    overlaps: HashMap<(GroupId, GroupId), GroupId>,
}

/// What some deletes of one type have in common.
#[derive(PartialEq, Eq, Hash)]
enum Trait {
    Type,
    Part(Part),
    Keys(Vec<InstanceKey>),
    Module(ModuleInstance),
    Name(Name),
}

fn traits_of(address: &InstanceAddress) -> [Trait; 3] {
    [Trait::Keys(keys_of(address)), Trait::Module(address.module.clone()), Trait::Name(address.resource.name.clone())]
}

#[derive(Default)]
pub struct Candidates {
    pub ids: BTreeSet<DeleteId>,
    /// More deletes than these are just as like the create.
    pub is_cut: bool,
}

impl<'a> Deletes<'a> {
    pub fn of(plans: impl IntoIterator<Item = (usize, &'a Plan)>) -> Deletes<'a> {
        let plans: Vec<_> = plans.into_iter().collect();
        let changes = plans.iter().flat_map(|(_, plan)| &plan.changes);
        let creates = changes.filter(|change| change.action == Action::Create);
        let created_types: HashSet<_> = creates.map(|change| &change.address.resource.type_name).collect();
        let mut deletes = Deletes::default();
        for (root, plan) in plans {
            let moved = plan.changes.iter().filter(|change| change.moved_from.is_some());
            let moved_resources: HashSet<_> = moved.map(|change| change.address.resource_address()).collect();
            for change in &plan.changes {
                if change.action == Action::Delete
                    && created_types.contains(&change.address.resource.type_name)
                    && is_movable(plan, change)
                    && !moved_resources.contains(&change.address.resource_address())
                {
                    deletes.insert(Delete { root, plan, change, parts: parts_of(&change.before) });
                }
            }
        }
        deletes
    }

    fn insert(&mut self, delete: Delete<'a>) {
        let address = &delete.change.address;
        for shared in delete.parts.iter().cloned().map(Trait::Part).chain(traits_of(address)).chain([Trait::Type]) {
            let group = self.by_trait.entry((address.resource.type_name.clone(), shared)).or_insert_with(|| {
                self.groups.push(Vec::new());
                self.groups.len() - 1
            });
            self.groups[*group].push(self.all.len());
        }
        self.all.push(delete);
    }

    pub fn get(&self, id: DeleteId) -> &Delete<'a> {
        &self.all[id]
    }

    pub fn iter(&self) -> impl Iterator<Item = &Delete<'a>> {
        self.all.iter()
    }

    pub fn has_type(&self, type_name: &Name) -> bool {
        self.by_trait.contains_key(&(type_name.clone(), Trait::Type))
    }

    /// The deletes that have most in common with a create, and all that share something rare with it.
    pub fn candidates(&mut self, new: &InstanceAddress, parts: &Parts) -> Candidates {
        let group_with = |shared| self.by_trait.get(&(new.resource.type_name.clone(), shared)).copied();
        let Some(mut closest) = group_with(Trait::Type) else { return Candidates::default() };
        let mut sharing: Vec<_> = parts.iter().cloned().map(Trait::Part).filter_map(group_with).collect();
        sharing.sort_by_key(|group| (self.groups[*group].len(), *group));
        sharing.extend(traits_of(new).into_iter().filter_map(group_with));

        let mut ids = BTreeSet::new();
        for group in [closest].into_iter().chain(sharing) {
            if self.groups[group].len() <= FEW {
                ids.extend(&self.groups[group]);
            }
            if self.groups[closest].len() > FEW {
                closest = self.narrowed(closest, group);
            }
        }
        ids.extend(self.groups[closest].iter().take(FEW));
        Candidates { ids, is_cut: self.groups[closest].len() > FEW }
    }

    /// Those of a group that are in another too, or else all of it.
    fn narrowed(&mut self, group: GroupId, other: GroupId) -> GroupId {
        *self.overlaps.entry((group, other)).or_insert_with(|| {
            let mut both = [&self.groups[group], &self.groups[other]];
            both.sort_by_key(|members| members.len());
            let common: Vec<_> = both[0].iter().copied().filter(|id| both[1].binary_search(id).is_ok()).collect();
            if common.is_empty() || common.len() == self.groups[group].len() {
                return group;
            }
            self.groups.push(common);
            self.groups.len() - 1
        })
    }
}
