//! The state's `terrane` key. Terraform and OpenTofu drop it, so it may vanish at any time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::state::{Call, OpenApply, ProvisionerMemory, State};
use crate::{DeposedKey, InstanceAddress};

/// Version 2 adds what recovery needs. A key without that is still written as version 1.
const LATEST_VERSION: u64 = 2;

#[derive(Default, Serialize, Deserialize)]
pub struct Extension {
    version: u64,
    /// By [`object_name`].
    pub provisioners: BTreeMap<String, Arc<ProvisionerMemory>>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub in_doubt: BTreeSet<Call>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open_apply: Option<OpenApply>,
}

impl Extension {
    /// `None` if there is nothing to remember.
    pub fn of(state: &State) -> Option<Extension> {
        let provisioners = remembered_provisioners(state);
        let serves_recovery = !state.in_doubt.is_empty() || state.open_apply.is_some();
        if provisioners.is_empty() && !serves_recovery {
            return None;
        }
        Some(Extension {
            version: if serves_recovery { LATEST_VERSION } else { 1 },
            provisioners,
            in_doubt: state.in_doubt.clone(),
            open_apply: state.open_apply.clone(),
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
