//! What is known to exist. Objects are shared, so a clone copies only the maps.

mod attributes;
mod compare;
mod format;
mod memory;
mod recovery;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use format::{Decoded, FormatError, indented};
pub use memory::Memory;
pub use recovery::{Call, MoveSide, OpenApply, OpenMove, Pieces};
use terrane_value::{Path, Value};

use crate::{
    CheckResult, DeposedKey, InstanceAddress, InstanceKey, Name, ProviderAddress, ResourceAddress, ResourceBlock,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    /// Empty until the state is first written.
    pub lineage: String,
    pub serial: u64,
    /// Only the last state of a failed apply holds a resource without instances, and reading it back drops that.
    pub resources: BTreeMap<ResourceAddress, Resource>,
    /// Only the root module's outputs are stored.
    pub outputs: BTreeMap<Name, Output>,
    pub checks: Vec<CheckResult>,
    /// The calls of earlier applies whose outcomes were never learnt.
    pub in_doubt: BTreeSet<Call>,
    pub open_apply: Option<OpenApply>,
    pub open_moves: Vec<OpenMove>,
    /// It may be missing or old, and is no reason to write the state.
    pub last_apply: Option<Memory>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    /// Known, and without marks.
    pub value: Value,
    pub sensitive: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    /// Has no key: each object holds its own.
    pub provider: ProviderAddress,
    /// Never holds an instance without objects. The copies of a state share it until one of them changes it.
    pub instances: Arc<BTreeMap<InstanceKey, Instance>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Instance {
    pub current: Option<Arc<Object>>,
    pub deposed: BTreeMap<DeposedKey, Arc<Object>>,
}

impl Instance {
    /// The current object first.
    pub fn objects(&self) -> impl Iterator<Item = (Option<DeposedKey>, &Arc<Object>)> {
        let deposed = self.deposed.iter().map(|(key, object)| (Some(*key), object));
        self.current.iter().map(|object| (None, object)).chain(deposed)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object {
    pub schema_version: u64,
    pub attributes: Attributes,
    pub sensitive_paths: Vec<Path>,
    pub private: Vec<u8>,
    pub identity_schema_version: u64,
    /// The provider's identity for the object, as JSON.
    pub identity: Option<Arc<str>>,
    /// All that it depends on, however indirectly, sorted as text.
    pub dependencies: Arc<[ResourceBlock]>,
    pub tainted: bool,
    pub create_before_destroy: bool,
    /// OpenTofu's mark on an object that was last applied with `destroy = false`.
    pub skip_destroy: bool,
    /// The instance of a provider block with `for_each`.
    pub provider_key: InstanceKey,
    /// Kept under the state's `terrane` key, so it may be missing, and is no reason to write the state.
    pub provisioners: Option<Arc<ProvisionerMemory>>,
}

/// Stored as it came, since only its provider can read an old schema version.
#[derive(Clone, Debug, PartialEq)]
pub enum Attributes {
    /// JSON, without white space between its tokens.
    Json(Arc<str>),
    /// From before Terraform 0.12.
    Flat(Arc<BTreeMap<String, String>>),
}

impl Default for Attributes {
    fn default() -> Attributes {
        Attributes::Json("{}".into())
    }
}

/// What the block of an object said about provisioners.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct ProvisionerMemory {
    pub on_destroy: bool,
    /// A salted digest of the create-time provisioners, as they were written when the object was made.
    pub created_with: Option<String>,
}

impl State {
    /// Whether it has neither resources nor outputs, so that overwriting it loses nothing.
    pub fn is_blank(&self) -> bool {
        self.resources.is_empty() && self.outputs.is_empty()
    }

    pub fn instance(&self, address: &InstanceAddress) -> Option<&Instance> {
        self.resources.get(&address.resource_address())?.instances.get(&address.key)
    }

    pub fn instance_mut(&mut self, address: &InstanceAddress) -> Option<&mut Instance> {
        Arc::make_mut(&mut self.resources.get_mut(&address.resource_address())?.instances).get_mut(&address.key)
    }

    pub fn object(&self, address: &InstanceAddress, deposed: Option<DeposedKey>) -> Option<&Arc<Object>> {
        let instance = self.instance(address)?;
        match deposed {
            Some(key) => instance.deposed.get(&key),
            None => instance.current.as_ref(),
        }
    }

    /// Every instance with its provider, in address order.
    pub fn instances(&self) -> impl Iterator<Item = (InstanceAddress, &ProviderAddress, &Instance)> {
        self.resources.iter().flat_map(|(address, resource)| {
            resource
                .instances
                .iter()
                .map(|(key, instance)| (address.instance(key.clone()), &resource.provider, instance))
        })
    }

    /// Stores or drops one object.
    pub fn set_object(
        &mut self,
        address: &InstanceAddress,
        deposed: Option<DeposedKey>,
        provider: &ProviderAddress,
        object: Option<Arc<Object>>,
    ) {
        self.edit_instance(address, provider, |instance| match (deposed, object) {
            (None, object) => instance.current = object,
            (Some(key), Some(object)) => {
                instance.deposed.insert(key, object);
            }
            (Some(key), None) => {
                instance.deposed.remove(&key);
            }
        });
    }

    /// Puts an instance with all its objects at an address.
    pub fn set_instance(&mut self, address: &InstanceAddress, provider: &ProviderAddress, instance: Instance) {
        self.edit_instance(address, provider, |stored| *stored = instance);
    }

    pub fn remove_instance(&mut self, address: &InstanceAddress) -> Option<(ProviderAddress, Instance)> {
        let provider = self.resources.get(&address.resource_address())?.provider.clone();
        let instance = self.edit_instance(address, &provider, std::mem::take);
        if instance == Instance::default() { None } else { Some((provider, instance)) }
    }

    /// Makes the instance if it is missing, and drops it and its resource if the edit leaves them empty.
    fn edit_instance<T>(
        &mut self,
        address: &InstanceAddress,
        provider: &ProviderAddress,
        edit: impl FnOnce(&mut Instance) -> T,
    ) -> T {
        let mut entry = match self.resources.entry(address.resource_address()) {
            Entry::Occupied(entry) => entry,
            Entry::Vacant(entry) => {
                entry.insert_entry(Resource { provider: provider.clone(), instances: Arc::default() })
            }
        };
        let resource = entry.get_mut();
        // An equal address may be spelt with the other public registry, and state keeps its spelling.
        if resource.provider != *provider {
            resource.provider = provider.clone();
        }
        let instances = Arc::make_mut(&mut resource.instances);
        let instance = instances.entry(address.key.clone()).or_default();
        let result = edit(instance);
        if instance.objects().next().is_none() {
            instances.remove(&address.key);
        }
        if instances.is_empty() {
            entry.remove();
        }
        result
    }
}
