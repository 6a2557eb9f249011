//! Lines up the instances of one block with the stored objects, to see which objects have left.

use std::collections::{BTreeMap, BTreeSet};

use terrane_engine::{Configured, Rehearsal, Substitutes};
use terrane_model::{Action, InstanceAddress, Name, Plan, ResourceBlock, ResourceChange, change_at};
use terrane_value::{Type, Value};

use super::counted_block::CountedBlock;
use super::prospects::{Prospect, Prospects};
use crate::moves::is_movable;
use crate::moves::resemblance::parts_of;
use crate::wording::{brief, is_secret};

/// Which of a block's objects stay.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pattern {
    /// For each index that stays, the one at which its object is stored. They are in rising order.
    pub sources: Vec<u64>,
    /// How many instances the state has.
    pub stored_count: u64,
}

impl Pattern {
    /// The stored indexes whose objects the configuration no longer describes.
    pub fn departed(&self) -> Vec<u64> {
        (0..self.stored_count).filter(|index| self.sources.binary_search(index).is_err()).collect()
    }
}

/// How the objects of a counted block have shifted.
pub struct Shift {
    pub pattern: Pattern,
    /// For an index whose object has left, an argument that tells it from the one that takes its place.
    pub labels: BTreeMap<u64, String>,
    pub effect: Effect,
}

/// What it would do to move the objects back.
#[derive(Default)]
pub struct Effect {
    /// The resources in which it saves an object from replacement.
    pub saves: BTreeSet<ResourceBlock>,
    /// Some moved object would be updated in place.
    pub updates: bool,
    /// What would be replaced with the moves as without them.
    pub still_replaces: Vec<InstanceAddress>,
    /// What stays at its address, and would be replaced because it refers to a moved object by its index.
    pub disturbs: Vec<InstanceAddress>,
    /// A moved object might be lost, which this plan keeps.
    pub is_harmful: bool,
}

impl Effect {
    /// Updates alone may be just what an edit asks for, unless the moves do away with all of them.
    pub fn shows_a_shift(&self) -> bool {
        !self.is_harmful && (!self.saves.is_empty() || (!self.updates && self.still_replaces.is_empty()))
    }
}

/// Instances of one resource whose addresses differ only in the index of `block`.
pub struct Row<'a> {
    pub plan: &'a Plan,
    pub block: CountedBlock,
    /// Each has its index in `block`. They are in address order.
    pub instances: Vec<(u64, Configured<'a>)>,
}

impl<'a> Row<'a> {
    /// By all their arguments, or else by those that force a replacement. `differences` compares an instance with the
    /// object of another change.
    pub fn align(
        &self,
        stored_count: u64,
        prospects: &Prospects,
        differences: fn(&Configured<'a>, &ResourceChange) -> Vec<Name>,
    ) -> Option<Shift> {
        let is_exact = |instance: &Configured<'a>, source: &ResourceChange| differences(instance, source).is_empty();
        let is_spared = |instance: &Configured<'a>, source: &ResourceChange| {
            !prospects.forces(instance, &source.before, &differences(instance, source))
        };
        let resource = self.instances.first()?.1.change.address.block();
        let mut sources = self.only_alignment(stored_count, is_exact);
        if sources.is_none() && prospects.knows_what_forces(&resource) {
            sources = self.only_alignment(stored_count, is_spared);
        }
        Some(self.shifted(Pattern { sources: sources?, stored_count }))
    }

    /// The one way to leave objects out so that the rest, in their order, suit the instances. There is no shift if
    /// there are several ways, or if only the last objects are left out.
    fn only_alignment(
        &self,
        stored_count: u64,
        suits: impl Fn(&Configured<'a>, &ResourceChange) -> bool,
    ) -> Option<Vec<u64>> {
        let fits =
            |instance: &Configured<'a>, index| self.stored_at(instance, index).is_some_and(|it| suits(instance, it));
        let instances = self.instances.iter().map(|(_, instance)| instance);
        let earliest = first_fits(instances.clone(), 0..stored_count, fits)?;
        let mut latest = first_fits(instances.rev(), (0..stored_count).rev(), fits)?;
        latest.reverse();
        (earliest == latest && self.is_whole() && !counts_from_zero(earliest.iter().copied())).then_some(earliest)
    }

    pub fn is_whole(&self) -> bool {
        counts_from_zero(self.instances.iter().map(|(index, _)| *index))
    }

    pub fn shifted(&self, pattern: Pattern) -> Shift {
        let label = |index| Some((index, self.label(&pattern.sources, index)?));
        Shift { labels: pattern.departed().into_iter().filter_map(label).collect(), pattern, effect: Effect::default() }
    }

    /// Whether the instances have more in common with the objects that a pattern gives them than with their own.
    pub fn is_closer_by(&self, pattern: &Pattern) -> bool {
        let (mut moved, mut unmoved) = (0, 0);
        for ((index, instance), source) in self.instances.iter().zip(&pattern.sources) {
            let wanted = parts_of(&instance.config);
            let shared = |index| {
                self.stored_at(instance, index).map_or(0, |it| wanted.intersection(&parts_of(&it.before)).count())
            };
            moved += shared(*source);
            unmoved += shared(*index);
        }
        moved > unmoved
    }

    /// Adds to the shift's effect, and gives the values that the shifted instances would have once it is undone.
    pub fn undo(&self, shift: &mut Shift, rehearsal: &Rehearsal, prospects: &mut Prospects) -> Substitutes {
        let Shift { pattern, effect, .. } = shift;
        let mut substitutes = Substitutes::new();
        for (index, instance) in &self.instances {
            let source_index = pattern.sources.get(*index as usize);
            if source_index == Some(index) {
                continue;
            }
            let ResourceChange { address, action, .. } = instance.change;
            let is_lost = matches!(action, Action::Replace(_));
            let source = source_index.and_then(|index| self.stored_at(instance, *index));
            let value = match source.map(|source| (prospects.of(rehearsal, instance, source), source)) {
                Some((Prospect::Kept, source)) => source.before.clone(),
                Some((Prospect::Updated(value), _)) => {
                    effect.updates = true;
                    value
                }
                Some((Prospect::Replaced, _)) if is_lost => {
                    effect.still_replaces.push(address.clone());
                    continue;
                }
                _ => {
                    effect.is_harmful = true;
                    break;
                }
            };
            if is_lost {
                effect.saves.insert(address.block());
            }
            substitutes.insert(address.clone(), Some(value));
        }
        substitutes
    }

    /// The change of the instance's counterpart at another index, if that has an object that can be moved.
    fn stored_at(&self, instance: &Configured, index: u64) -> Option<&'a ResourceChange> {
        let address = self.block.at_index(&instance.change.address, index);
        change_at(&self.plan.changes, &address).filter(|change| is_movable(self.plan, change))
    }

    /// Tells a departed object from the next one that stays, or else from the last.
    fn label(&self, sources: &[u64], departed: u64) -> Option<String> {
        let next = sources.partition_point(|source| *source < departed).min(sources.len().checked_sub(1)?);
        let (_, neighbour) = self.instances.get(next)?;
        let object = &self.stored_at(neighbour, departed)?.before;
        telling_argument(object, &neighbour.config, &self.stored_at(neighbour, sources[next])?.before)
    }
}

/// Gives each instance in turn the first of the remaining indexes that fits it.
fn first_fits<'r, 'a: 'r>(
    instances: impl Iterator<Item = &'r Configured<'a>>,
    mut indexes: impl Iterator<Item = u64>,
    fits: impl Fn(&Configured<'a>, u64) -> bool,
) -> Option<Vec<u64>> {
    let mut found = Vec::new();
    for instance in instances {
        found.push(indexes.find(|index| fits(instance, *index))?);
    }
    Some(found)
}

fn counts_from_zero(indexes: impl Iterator<Item = u64>) -> bool {
    indexes.zip(0..).all(|(index, place)| index == place)
}

/// The first plain value of an object that is no secret, and for which its neighbour has another: in its
/// configuration, and in the object that it would get.
fn telling_argument(object: &Value, neighbour: &Value, neighbours_object: &Value) -> Option<String> {
    let mut found = None;
    object.walk(&mut |path, value| {
        if found.is_none()
            && value.ty().is_primitive()
            && !value.has_marks()
            && let Some(other) = neighbour.get_path(path)
            && !other.is_null()
            && other != *value
            && neighbours_object.get_path(path) == Some(other)
        {
            found = Some(format!("{} = {}", path.to_string().trim_start_matches('.'), brief(value)));
        }
        // A path into a secret or a set would show its keys or its elements.
        !is_secret(value.marks()) && !matches!(value.ty(), Type::Set(_))
    });
    found
}
