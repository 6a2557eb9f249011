//! The lines of a journal. Each is a compact form of a [`Record`], and a replay turns it back into one.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use terrane_model::state::{Call, Object, Output};
use terrane_model::{DeposedKey, InstanceAddress, Name, ProviderAddress, Record, Results, State};

/// Tells one stored state from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    serial: u64,
    length: usize,
    crc32: u32,
}

impl Fingerprint {
    pub fn of(serial: u64, text: &str) -> Fingerprint {
        Fingerprint { serial, length: text.len(), crc32: crc32fast::hash(text.as_bytes()) }
    }

    /// That of the text which Terrane would write for this state.
    pub fn as_written(state: &State) -> Option<Fingerprint> {
        Some(Fingerprint::of(state.serial, &state.to_json().ok()?))
    }
}

/// Says which state a journal belongs to.
#[derive(Serialize, Deserialize)]
pub struct JournalHeader {
    pub lineage: String,
    /// The state that was stored when the journal began, if any.
    pub base: Option<Fingerprint>,
}

/// What is now at an address, if anything.
#[derive(Clone, Serialize, Deserialize)]
pub struct ObjectChange {
    pub address: InstanceAddress,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deposed: Option<DeposedKey>,
    provider: ProviderAddress,
    pub object: Option<Arc<Object>>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// All that the plan changed. It is one line, so that no prefix holds half of a move.
    Baseline {
        changes: Vec<ObjectChange>,
        outputs: BTreeMap<Name, Output>,
    },
    Intent(Call),
    Object(ObjectChange),
    /// The provisioners have finished, and nothing else about the object has changed.
    Untaint(InstanceAddress),
    Depose {
        address: InstanceAddress,
        key: DeposedKey,
    },
    Restore {
        address: InstanceAddress,
        key: DeposedKey,
    },
    Results(Results),
    /// A state that is about to be stored, and that holds the first so many entries.
    Snapshot {
        state: Fingerprint,
        entries: usize,
    },
}

impl Entry {
    /// `base` is the state that the journal began on.
    pub fn of(record: &Record, base: &State) -> Entry {
        match record.clone() {
            Record::Baseline(planned) => {
                Entry::Baseline { changes: changes_between(base, &planned), outputs: planned.outputs.clone() }
            }
            Record::Intent { call, .. } => Entry::Intent(call),
            Record::Object { address, deposed, provider, object } => {
                Entry::Object(ObjectChange { address, deposed, provider, object })
            }
            Record::Depose { address, key } => Entry::Depose { address, key },
            Record::Restore { address, key } => Entry::Restore { address, key },
            Record::Results(results) => Entry::Results(results),
        }
    }

    /// Changes the state as the apply changed its own, by the same [`State::apply`].
    pub fn replay_on(self, state: &mut State) {
        if let Some(record) = self.into_record(state) {
            state.apply(&record);
        }
    }

    /// The record that this stands for, given the state before it. `None` if it changes nothing.
    fn into_record(self, before: &State) -> Option<Record> {
        match self {
            Entry::Baseline { changes, outputs } => {
                let mut planned = State { resources: before.resources.clone(), outputs, ..State::default() };
                for change in changes {
                    planned.apply(&change.into_record());
                }
                Some(Record::Baseline(Arc::new(planned)))
            }
            Entry::Object(change) => Some(change.into_record()),
            Entry::Untaint(address) => {
                let provider = before.resources.get(&address.resource_address())?.provider.clone();
                let untainted = Object { tainted: false, ..Object::clone(before.object(&address, None)?) };
                Some(Record::Object { address, deposed: None, provider, object: Some(Arc::new(untainted)) })
            }
            Entry::Depose { address, key } => Some(Record::Depose { address, key }),
            Entry::Restore { address, key } => Some(Record::Restore { address, key }),
            Entry::Results(results) => Some(Record::Results(results)),
            Entry::Intent(_) | Entry::Snapshot { .. } => None,
        }
    }
}

impl ObjectChange {
    fn into_record(self) -> Record {
        let ObjectChange { address, deposed, provider, object } = self;
        Record::Object { address, deposed, provider, object }
    }
}

/// Removals come first.
fn changes_between(from: &State, to: &State) -> Vec<ObjectChange> {
    let mut changes = Vec::new();
    for (address, provider, instance) in from.instances() {
        for (deposed, _) in instance.objects() {
            if to.object(&address, deposed).is_none() {
                changes.push(ObjectChange {
                    address: address.clone(),
                    deposed,
                    provider: provider.clone(),
                    object: None,
                });
            }
        }
    }
    for (address, provider, instance) in to.instances() {
        let same_provider =
            from.resources.get(&address.resource_address()).is_some_and(|old| old.provider == *provider);
        for (deposed, object) in instance.objects() {
            if !same_provider || from.object(&address, deposed) != Some(object) {
                let object = Some(object.clone());
                changes.push(ObjectChange { address: address.clone(), deposed, provider: provider.clone(), object });
            }
        }
    }
    changes
}
