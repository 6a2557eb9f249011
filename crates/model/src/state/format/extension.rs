//! The state's `terrane` key. Terraform and OpenTofu drop it, so it may vanish at any time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::state::{Call, Memory, OpenApply, OpenMove, ProvisionerMemory, State};
use crate::{DeposedKey, InstanceAddress};

/// Version 2 adds what the recovery of an apply needs, and 3 that of a move. A key has the lowest that holds it.
const LATEST_VERSION: u64 = 3;

#[derive(Default, Serialize, Deserialize)]
pub struct Extension {
    version: u64,
    /// By [`object_name`].
    pub provisioners: BTreeMap<String, Arc<ProvisionerMemory>>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub in_doubt: BTreeSet<Call>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open_apply: Option<OpenApply>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub open_moves: Vec<OpenMove>,
    /// It has a version of its own, since a release that does not know it loses nothing by dropping it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_apply: Option<String>,
}

impl Extension {
    /// `None` if there is nothing to remember.
    pub fn of(state: &State) -> Option<Extension> {
        let provisioners = remembered_provisioners(state);
        let version = if !state.open_moves.is_empty() {
            3
        } else if !state.in_doubt.is_empty() || state.open_apply.is_some() {
            2
        } else if !provisioners.is_empty() || state.last_apply.is_some() {
            1
        } else {
            return None;
        };
        Some(Extension {
            version,
            provisioners,
            in_doubt: state.in_doubt.clone(),
            open_apply: state.open_apply.clone(),
            open_moves: state.open_moves.clone(),
            last_apply: state.last_apply.as_ref().map(Memory::to_text),
        })
    }

    /// `None` if it is damaged, or from a later release.
    pub fn read(raw: &RawValue) -> Option<Extension> {
        let extension: Extension = serde_json::from_str(raw.get()).ok()?;
        if (1..=LATEST_VERSION).contains(&extension.version) { Some(extension) } else { None }
    }
}

pub fn object_name(address: &InstanceAddress, deposed: Option<DeposedKey>) -> String {
    match deposed {
        Some(key) => format!("{address} {key}"),
        None => address.to_string(),
    }
}

fn remembered_provisioners(state: &State) -> BTreeMap<String, Arc<ProvisionerMemory>> {
    let mut remembered = BTreeMap::new();
    for (address, resource) in &state.resources {
        for (key, instance) in resource.instances.iter() {
            for (deposed, object) in instance.objects() {
                if let Some(memory) = &object.provisioners {
                    remembered.insert(object_name(&address.instance(key.clone()), deposed), memory.clone());
                }
            }
        }
    }
    remembered
}
