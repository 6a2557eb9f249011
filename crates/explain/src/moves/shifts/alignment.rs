//! Lines up the instances of one block with the stored objects, to see which objects have left.

use std::collections::BTreeMap;

use terrane_engine::{Configured, Substitutes};
use terrane_model::{Plan, Reason, ResourceChange, change_at};
use terrane_value::{Type, Value};

use super::counted_block::CountedBlock;
use crate::moves::is_movable;
use crate::wording::{brief, is_secret};

/// How the objects of a counted block have shifted.
pub struct Shift {
    /// For each index that stays, the one at which its object is stored. They are in rising order.
    pub sources: Vec<u64>,
    /// How many instances the state has.
    pub stored_count: u64,
    /// For an index whose object has left, an argument that tells it from the one that takes its place.
    pub labels: BTreeMap<u64, String>,
}

impl Shift {
    /// The stored indexes whose objects the configuration no longer describes.
    pub fn departed(&self) -> Vec<u64> {
        (0..self.stored_count).filter(|index| self.sources.binary_search(index).is_err()).collect()
    }
}

/// Instances of one resource whose addresses differ only in the index of `block`.
pub struct Row<'a> {
    pub block: CountedBlock,
    /// Each has its index in `block`. They are in address order.
    pub instances: Vec<(u64, Configured<'a>)>,
}

/// Says whether an instance would leave the object of another change as it is.
type Keeps = fn(&Configured, &ResourceChange) -> bool;

pub fn would_keep(instance: &Configured, source: &ResourceChange) -> bool {
    let is_forced = matches!(instance.change.reason, Some(Reason::ReplaceByRequest | Reason::ReplaceByTriggers));
    !is_forced && instance.would_keep(source)
}

/// Gives unknown arguments the benefit of the doubt.
pub fn might_keep(instance: &Configured, source: &ResourceChange) -> bool {
    instance.might_keep(source)
}

impl Row<'_> {
    /// The one way to leave objects out so that the rest, in their order, are what the configuration asks for. There
    /// is no shift if there are several ways, or if only the last objects are left out.
    pub fn align(&self, plan: &Plan, stored_count: u64, keeps: Keeps) -> Option<Shift> {
        let fits = |instance: &Configured, index| {
            self.stored_at(plan, instance, index).is_some_and(|source| keeps(instance, source))
        };
        let instances = self.instances.iter().map(|(_, instance)| instance);
        let earliest = first_fits(instances.clone(), 0..stored_count, fits)?;
        let mut latest = first_fits(instances.rev(), (0..stored_count).rev(), fits)?;
        latest.reverse();

        let is_whole_row = counts_from_zero(self.instances.iter().map(|(index, _)| *index));
        if earliest != latest || !is_whole_row || counts_from_zero(earliest.iter().copied()) {
            return None;
        }
        let mut shift = Shift { sources: earliest, stored_count, labels: BTreeMap::new() };
        for index in shift.departed() {
            if let Some(label) = self.label(plan, &shift.sources, index) {
                shift.labels.insert(index, label);
            }
        }
        Some(shift)
    }

    /// The objects that the shifted instances would have, once the shift is undone. It is `None` unless each of them
    /// would then keep its object.
    pub fn after_moves(&self, plan: &Plan, shift: &Shift) -> Option<Substitutes> {
        let mut substitutes = Substitutes::new();
        for (index, instance) in &self.instances {
            let source_index = *shift.sources.get(*index as usize)?;
            if source_index == *index {
                continue;
            }
            let source = self.stored_at(plan, instance, source_index)?;
            if !would_keep(instance, source) {
                return None;
            }
            substitutes.insert(instance.change.address.clone(), Some(source.before.clone()));
        }
        Some(substitutes)
    }

    /// The change of the instance's counterpart at another index, if that has an object that can be moved.
    fn stored_at<'p>(&self, plan: &'p Plan, instance: &Configured, index: u64) -> Option<&'p ResourceChange> {
        let address = self.block.at_index(&instance.change.address, index);
        change_at(&plan.changes, &address).filter(|change| is_movable(plan, change))
    }

    /// Tells a departed object from the next one that stays, or else from the last.
    fn label(&self, plan: &Plan, sources: &[u64], departed: u64) -> Option<String> {
        let next = sources.partition_point(|source| *source < departed);
        let (_, neighbour) = self.instances.get(next).or(self.instances.last())?;
        let object = &self.stored_at(plan, neighbour, departed)?.before;
        telling_argument(object, &neighbour.config)
    }
}

/// Gives each instance in turn the first of the remaining indexes that fits it.
fn first_fits<'r, 'a: 'r>(
    instances: impl Iterator<Item = &'r Configured<'a>>,
    mut indexes: impl Iterator<Item = u64>,
    fits: impl Fn(&Configured, u64) -> bool,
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

/// The first plain value of an object that its neighbour's configuration sets otherwise, and that is no secret.
fn telling_argument(object: &Value, neighbour: &Value) -> Option<String> {
    let mut found = None;
    object.walk(&mut |path, value| {
        if found.is_none()
            && value.ty().is_primitive()
            && !value.has_marks()
            && let Some(other) = neighbour.get_path(path)
            && !other.is_null()
            && !other.is_unknown()
            && other != *value
        {
            found = Some(format!("{} = {}", path.to_string().trim_start_matches('.'), brief(value)));
        }
        // A path into a secret or a set would show its keys or its elements.
        !is_secret(value.marks()) && !matches!(value.ty(), Type::Set(_))
    });
    found
}
