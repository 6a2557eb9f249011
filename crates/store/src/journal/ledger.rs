//! Follows a journal's entries, to say which calls are in flight and which objects they have written.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use terrane_model::state::{Attributes, Call, Object};
use terrane_model::{DeposedKey, InstanceAddress, Operation, State};

use super::Entry;

/// Where one object is in a state.
pub type Place = (InstanceAddress, Option<DeposedKey>);

/// Pairs each intent with its outcome.
#[derive(Default)]
pub struct CallLedger {
    in_flight: BTreeMap<Place, Operation>,
    /// What each finished call left at its place, in order.
    finished: Vec<(Place, Option<Arc<Object>>)>,
}

/// What an apply did, and a state does not show.
pub struct MissingWork {
    pub written: BTreeMap<Place, Arc<Object>>,
    pub in_flight: BTreeSet<Call>,
}

impl CallLedger {
    pub fn starting_with(calls: &BTreeSet<Call>) -> CallLedger {
        let in_flight = calls.iter().map(|call| ((call.address.clone(), call.deposed), call.operation)).collect();
        CallLedger { in_flight, finished: Vec::new() }
    }

    pub fn follow(&mut self, entry: &Entry) {
        match entry {
            Entry::Intent(call) => {
                self.in_flight.insert((call.address.clone(), call.deposed), call.operation);
            }
            Entry::Object(change) => {
                if let Some((place, _)) = self.in_flight.remove_entry(&(change.address.clone(), change.deposed)) {
                    self.finished.push((place, change.object.clone()));
                }
            }
            _ => {}
        }
    }

    pub fn has_seen_a_call(&self) -> bool {
        !self.in_flight.is_empty() || !self.finished.is_empty()
    }

    pub fn in_flight(&self) -> BTreeSet<Call> {
        let mut calls = BTreeSet::new();
        for ((address, deposed), operation) in &self.in_flight {
            calls.insert(Call { address: address.clone(), deposed: *deposed, operation: *operation });
        }
        calls
    }

    /// Updates and deletes of objects that the state has are left out, since a refresh finds those.
    pub fn missing_from(&self, state: &State) -> MissingWork {
        let mut written = BTreeMap::new();
        for (place, object) in &self.finished {
            if let Some(object) = object
                && !has_object(state, place, object)
            {
                written.insert(place.clone(), object.clone());
            } else {
                written.remove(place);
            }
        }
        MissingWork { written, in_flight: &self.in_flight() - &state.in_doubt }
    }
}

impl MissingWork {
    pub fn is_empty(&self) -> bool {
        self.written.is_empty() && self.in_flight.is_empty()
    }

    /// To a state that lacks it, an object that was written is one more that may exist.
    pub fn into_calls(self) -> BTreeSet<Call> {
        let mut calls = self.in_flight;
        for (address, deposed) in self.written.into_keys() {
            calls.insert(Call { address, deposed, operation: Operation::Create });
        }
        calls
    }
}

/// An object with the same id counts, whatever has changed about it.
fn has_object(state: &State, (address, deposed): &Place, object: &Object) -> bool {
    let Some(stored) = state.object(address, *deposed) else { return false };
    stored.attributes == object.attributes || id_of(stored).is_some_and(|id| id_of(object) == Some(id))
}

pub fn id_of(object: &Object) -> Option<String> {
    #[derive(serde::Deserialize)]
    struct Identified {
        id: String,
    }
    let Attributes::Json(text) = &object.attributes else { return None };
    Some(serde_json::from_str::<Identified>(text).ok()?.id)
}
