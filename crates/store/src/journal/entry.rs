//! The lines of a journal, and their meaning.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use terrane_model::state::{Call, Object, Output};
use terrane_model::{DeposedKey, InstanceAddress, Name, ProviderAddress, Record, Results, State};

/// Tells one stored state from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub serial: u64,
    length: usize,
    crc32: u32,
}

impl Fingerprint {
    pub fn of(serial: u64, text: &str) -> Fingerprint {
        Fingerprint { serial, length: text.len(), crc32: crc32fast::hash(text.as_bytes()) }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub lineage: String,
    /// The state that was stored when the journal began, if any.
    pub base: Option<Fingerprint>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Change {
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
        changes: Vec<Change>,
        outputs: BTreeMap<Name, Output>,
    },
    Intent(Call),
    Object(Change),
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
                Entry::Baseline { changes: changes(base, &planned), outputs: planned.outputs.clone() }
            }
            Record::Intent { call, .. } => Entry::Intent(call),
            Record::Object { address, deposed, provider, object } => {
                Entry::Object(Change { address, deposed, provider, object })
            }
            Record::Depose { address, key } => Entry::Depose { address, key },
            Record::Restore { address, key } => Entry::Restore { address, key },
            Record::Results(results) => Entry::Results(results),
        }
    }

    pub fn apply_to(self, state: &mut State) {
        match self {
            Entry::Baseline { changes, outputs } => {
                changes.into_iter().for_each(|change| Entry::Object(change).apply_to(state));
                state.outputs = outputs;
            }
            Entry::Object(Change { address, deposed, provider, object }) => {
                state.set_object(&address, deposed, &provider, object)
            }
            Entry::Untaint(address) => {
                if let Some(object) = state.instance_mut(&address).and_then(|instance| instance.current.as_mut()) {
                    Arc::make_mut(object).tainted = false;
                }
            }
            Entry::Depose { address, key } => state.apply(&Record::Depose { address, key }),
            Entry::Restore { address, key } => state.apply(&Record::Restore { address, key }),
            Entry::Results(results) => state.apply(&Record::Results(results)),
            Entry::Intent(_) | Entry::Snapshot { .. } => {}
        }
    }
}

/// Removals come first.
fn changes(from: &State, to: &State) -> Vec<Change> {
    let mut changes = Vec::new();
    for (address, provider, instance) in from.instances() {
        for (deposed, _) in instance.objects().filter(|(deposed, _)| to.object(&address, *deposed).is_none()) {
            changes.push(Change { address: address.clone(), deposed, provider: provider.clone(), object: None });
        }
    }
    for (address, provider, instance) in to.instances() {
        let same_provider =
            from.resources.get(&address.resource_address()).is_some_and(|old| old.provider == *provider);
        for (deposed, object) in instance.objects() {
            if !same_provider || from.object(&address, deposed) != Some(object) {
                changes.push(Change {
                    address: address.clone(),
                    deposed,
                    provider: provider.clone(),
                    object: Some(object.clone()),
                });
            }
        }
    }
    changes
}
