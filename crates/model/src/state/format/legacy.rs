//! Versions 1 to 3, from before Terraform 0.12. Attributes stay flat, since only a schema can expand them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use terrane_value::{Type, Value, ValueKind, json};

use super::FormatError;
use super::fault::ObjectFault;
use crate::state::attributes::keys_below;
use crate::state::{Attributes, Object, Output, State};
use crate::{
    DeposedKey, InstanceAddress, InstanceKey, Mode, ModulePath, Name, ProviderAddress, ProviderSource, ResourceName,
};

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    serial: u64,
    #[serde(default)]
    lineage: String,
    #[serde(default)]
    modules: Vec<Module>,
}

#[derive(Deserialize)]
struct Module {
    /// Starts with "root".
    path: Vec<Name>,
    outputs: Option<BTreeMap<Name, Box<RawValue>>>,
    resources: Option<BTreeMap<String, Resource>>,
}

#[derive(Deserialize)]
struct Resource {
    primary: Option<StoredObject>,
    /// Version 1 keeps tainted objects apart.
    tainted: Option<Vec<StoredObject>>,
    deposed: Option<Vec<StoredObject>>,
    #[serde(default)]
    provider: String,
}

#[derive(Deserialize)]
struct StoredObject {
    #[serde(default)]
    id: String,
    attributes: Option<BTreeMap<String, String>>,
    meta: Option<serde_json::Map<String, serde_json::Value>>,
    #[serde(default)]
    tainted: bool,
}

pub fn read(text: &str, version: u64) -> Result<State, FormatError> {
    let file: File = serde_json::from_str(text)?;
    let mut state = State { lineage: file.lineage, serial: file.serial, ..State::default() };
    for module in file.modules {
        let path: ModulePath = module.path.into_iter().skip(1).collect();
        if path.is_root() {
            add_outputs(&mut state, module.outputs.unwrap_or_default(), version)?;
        }
        for (key, resource) in module.resources.into_iter().flatten() {
            let address =
                address(&path, &key).ok_or_else(|| FormatError(format!("{key:?} does not name a resource")))?;
            add_resource(&mut state, &address, resource, version).map_err(|fault| fault.at(&address))?;
        }
    }
    Ok(state)
}

fn add_outputs(state: &mut State, stored: BTreeMap<Name, Box<RawValue>>, version: u64) -> Result<(), FormatError> {
    for (name, json) in stored {
        let output = output(&json, version).ok_or_else(|| FormatError(format!("the output {name:?} is malformed")))?;
        if !output.value.is_null() {
            state.outputs.insert(name, output);
        }
    }
    Ok(())
}

fn add_resource(
    state: &mut State,
    address: &InstanceAddress,
    stored: Resource,
    version: u64,
) -> Result<(), ObjectFault> {
    if state.instance(address).is_some() {
        return Err(ObjectFault::ListedTwice);
    }
    let provider = provider(&stored.provider, &address.resource).ok_or(ObjectFault::MalformedProvider)?;
    // Without a primary object, the first tainted one is current. The other tainted ones count as deposed.
    let mut tainted = stored.tainted.into_iter().flatten().map(|object| StoredObject { tainted: true, ..object });
    let current = stored.primary.or_else(|| tainted.next()).map(|object| (None, object));
    let deposed = (1..).map(|key| Some(DeposedKey(key))).zip(stored.deposed.into_iter().flatten().chain(tainted));
    for (key, object) in current.into_iter().chain(deposed) {
        let object = object.upgrade(version).ok_or(ObjectFault::MalformedSchemaVersion)?;
        state.set_object(address, key, &provider, Some(Arc::new(object)));
    }
    Ok(())
}

/// From `TYPE.NAME`, with `data.` before or `.INDEX` after it.
fn address(module: &ModulePath, key: &str) -> Option<InstanceAddress> {
    let (mode, key) = match key.strip_prefix("data.") {
        Some(rest) => (Mode::Data, rest),
        None => (Mode::Managed, key),
    };
    let (type_name, name, key) = match *key.split('.').collect::<Vec<_>>() {
        [type_name, name] => (type_name, name, InstanceKey::None),
        [type_name, name, index] => (type_name, name, InstanceKey::Index(index.parse().ok()?)),
        _ => return None,
    };
    let resource = ResourceName { mode, type_name: type_name.into(), name: name.into() };
    Some(InstanceAddress { module: module.unkeyed_instance(), resource, key })
}

impl State {
    /// Before Terraform 0.13 providers had no namespaces. Each becomes the `configured` provider of its name, or
    /// else the one that the name implies.
    pub fn with_qualified_providers<'a>(
        mut self,
        configured: impl IntoIterator<Item = &'a ProviderSource> + Clone,
    ) -> State {
        for resource in self.resources.values_mut() {
            let source = &mut resource.provider.source;
            if &*source.namespace == "-" {
                let namesake = configured.clone().into_iter().find(|known| known.name == source.name);
                *source = namesake.cloned().unwrap_or_else(|| ProviderSource::implied(&source.name));
            }
        }
        self
    }
}

/// From a whole address, from `NAME.ALIAS`, or from the resource's type.
fn provider(text: &str, resource: &ResourceName) -> Option<ProviderAddress> {
    let by_type = resource.type_name.split('_').next().unwrap_or_default();
    unqualified_provider(text)
        .or_else(|| unqualified_provider(&format!("provider.{}", if text.is_empty() { by_type } else { text })))
}

/// `module.a.provider.aws.west`, as releases up to 0.12 wrote it. Its namespace is "-".
pub fn unqualified_provider(text: &str) -> Option<ProviderAddress> {
    let words: Vec<&str> = text.split('.').collect();
    let mut modules = Vec::new();
    let mut rest = words.as_slice();
    while let ["module", name, tail @ ..] = rest {
        modules.push(Name::from(*name));
        rest = tail;
    }
    let (name, alias) = match rest {
        ["provider", name] => (*name, None),
        ["provider", name, alias] => (*name, Some(Name::from(*alias))),
        _ => return None,
    };
    let source = if name == "terraform" { ProviderSource::implied(name) } else { format!("-/{name}").parse().ok()? };
    Some(ProviderAddress { module: modules.into_iter().collect(), source, alias, key: InstanceKey::None })
}

impl StoredObject {
    fn upgrade(self, version: u64) -> Option<Object> {
        let mut meta = self.meta.unwrap_or_default();
        let schema_version = match meta.remove("schema_version") {
            Some(serde_json::Value::String(text)) => text.parse().ok()?,
            Some(number) => number.as_u64()?,
            None => 0,
        };
        let mut attributes = self.attributes.unwrap_or_default();
        if !self.id.is_empty() {
            attributes.insert("id".to_owned(), self.id);
        }
        if version < 3 {
            tell_maps_from_lists(&mut attributes);
        }
        Some(Object {
            schema_version,
            attributes: Attributes::Flat(Arc::new(attributes)),
            private: if meta.is_empty() {
                Vec::new()
            } else {
                serde_json::Value::Object(meta).to_string().into_bytes()
            },
            tainted: self.tainted,
            ..Object::default()
        })
    }
}

/// Both were counted by `.#`; a map now has `.%`.
fn tell_maps_from_lists(attributes: &mut BTreeMap<String, String>) {
    let mut prefixes_of_maps = Vec::new();
    for key in attributes.keys() {
        if let Some(prefix) = key.strip_suffix('#')
            && prefix.ends_with('.')
            && keys_below(attributes, prefix).any(starts_with_a_name)
        {
            prefixes_of_maps.push(prefix.to_owned());
        }
    }
    for prefix in prefixes_of_maps {
        if let Some(count) = attributes.remove(&format!("{prefix}#")) {
            attributes.insert(format!("{prefix}%"), count);
        }
    }
}

/// Whether the first step of a key is neither a count, nor a list's index, nor a set's hash.
fn starts_with_a_name(key: &str) -> bool {
    let step = key.split('.').next().unwrap_or_default();
    step != "#" && step.trim_start_matches('~').parse::<i64>().is_err()
}

fn output(stored: &RawValue, version: u64) -> Option<Output> {
    let stored = json::decode_implied(stored.get()).ok()?;
    if version == 1 {
        return Some(Output { value: stored, sensitive: false });
    }
    let sensitive = stored.get("sensitive").and_then(Value::as_bool).unwrap_or(false);
    Some(Output { value: as_collections(stored.get("value")?), sensitive })
}

/// There were only lists and maps, so a tuple or an object remains just where its elements differ in type.
fn as_collections(value: &Value) -> Value {
    let value = value.map_children(as_collections);
    let first = value.children().next().map(|child| child.ty().clone());
    let common: Option<Type> = first.filter(|ty| value.children().all(|child| child.ty() == ty));
    match (value.kind(), common) {
        (ValueKind::Tuple(items), Some(ty)) => Value::list(ty, items.to_vec()),
        (ValueKind::Object(entries), Some(ty)) => {
            Value::map(ty, entries.iter().map(|(key, item)| (key.clone(), item.clone())))
        }
        _ => value,
    }
}
