//! Writes version 4. The fields of each struct stand in the order in which Terraform writes its members.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Serialize, Serializer, ser};
use serde_json::value::RawValue;

use super::VERSION;
use super::checks::StoredCheck;
use super::extension::Extension;
use super::values::{StoredStep, stored_path};
use crate::TERRAFORM_VERSION;
use crate::state::{Attributes, Object, Output, ProvisionerMemory, Resource, State};
use crate::{DeposedKey, InstanceKey, Mode, Name, ProviderAddress, ResourceAddress, ResourceBlock};

#[derive(Serialize)]
struct File<'a> {
    version: u64,
    terraform_version: &'a str,
    serial: u64,
    lineage: &'a str,
    outputs: &'a BTreeMap<Name, Output>,
    resources: Vec<StoredResource<'a>>,
    check_results: Option<Vec<StoredCheck>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    terrane: Option<Extension>,
}

#[derive(Serialize)]
struct StoredResource<'a> {
    #[serde(skip_serializing_if = "String::is_empty")]
    module: String,
    mode: Mode,
    #[serde(rename = "type")]
    type_name: &'a str,
    name: &'a str,
    /// OpenTofu leaves it out when the objects name instances of the provider.
    #[serde(skip_serializing_if = "Option::is_none")]
    provider: Option<&'a ProviderAddress>,
    instances: Objects<'a>,
}

struct Objects<'a> {
    resource: &'a Resource,
    /// Each object names its provider, in place of the resource.
    name_providers: bool,
}

#[derive(Serialize)]
struct StoredObject<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    index_key: Option<&'a InstanceKey>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deposed: Option<DeposedKey>,
    #[serde(skip_serializing_if = "Option::is_none")]
    provider: Option<ProviderAddress>,
    schema_version: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    attributes: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attributes_flat: Option<&'a BTreeMap<String, String>>,
    sensitive_attributes: Vec<Vec<StoredStep>>,
    identity_schema_version: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    identity: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "String::is_empty")]
    private: String,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    dependencies: &'a [ResourceBlock],
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    create_before_destroy: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    skip_destroy: bool,
    /// This and the next are only for an object that is stored outside a state file.
    #[serde(skip_serializing_if = "Option::is_none")]
    provider_key: Option<&'a InstanceKey>,
    #[serde(skip_serializing_if = "Option::is_none")]
    provisioners: Option<&'a ProvisionerMemory>,
}

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut resources: Vec<_> = self.resources.iter().map(StoredResource::of).collect();
        // Within a module they are in order already.
        resources.sort_by(|a, b| a.module.cmp(&b.module));
        let file = File {
            version: VERSION,
            terraform_version: TERRAFORM_VERSION,
            serial: self.serial,
            lineage: &self.lineage,
            outputs: &self.outputs,
            resources,
            check_results: if self.checks.is_empty() {
                None
            } else {
                Some(self.checks.iter().map(StoredCheck::of).collect())
            },
            terrane: Extension::of(self),
        };
        file.serialize(serializer)
    }
}

impl<'a> StoredResource<'a> {
    fn of((address, resource): (&'a ResourceAddress, &'a Resource)) -> StoredResource<'a> {
        let mut objects = resource.instances.values().flat_map(|instance| instance.objects());
        let name_providers = objects.any(|(_, object)| !object.provider_key.is_none());
        StoredResource {
            module: address.module.to_string(),
            mode: address.resource.mode,
            type_name: &address.resource.type_name,
            name: &address.resource.name,
            provider: if name_providers { None } else { Some(&resource.provider) },
            instances: Objects { resource, name_providers },
        }
    }
}

impl Serialize for Objects<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use ser::SerializeSeq;
        let mut list = serializer.serialize_seq(None)?;
        for (key, instance) in self.resource.instances.iter() {
            for (deposed, object) in instance.objects() {
                let mut stored = StoredObject::of(object).map_err(ser::Error::custom)?;
                stored.index_key = key_if_any(key);
                stored.deposed = deposed;
                if self.name_providers {
                    stored.provider = Some(self.resource.provider.with_key(object.provider_key.clone()));
                }
                list.serialize_element(&stored)?;
            }
        }
        list.end()
    }
}

impl<'a> StoredObject<'a> {
    fn of(object: &'a Object) -> Result<StoredObject<'a>, serde_json::Error> {
        let (attributes, attributes_flat) = match &object.attributes {
            Attributes::Json(text) => (Some(serde_json::from_str(text)?), None),
            Attributes::Flat(map) => (None, Some(&**map)),
        };
        Ok(StoredObject {
            index_key: None,
            status: if object.tainted { Some("tainted") } else { None },
            deposed: None,
            provider: None,
            schema_version: object.schema_version,
            attributes,
            attributes_flat,
            sensitive_attributes: object.sensitive_paths.iter().map(stored_path).collect::<Result<_, _>>()?,
            identity_schema_version: object.identity_schema_version,
            identity: object.identity.as_deref().map(serde_json::from_str).transpose()?,
            private: BASE64_STANDARD.encode(&object.private),
            dependencies: &object.dependencies,
            create_before_destroy: object.create_before_destroy,
            skip_destroy: object.skip_destroy,
            provider_key: None,
            provisioners: None,
        })
    }
}

fn key_if_any(key: &InstanceKey) -> Option<&InstanceKey> {
    if key.is_none() { None } else { Some(key) }
}

/// As in a state file, with what the file keeps elsewhere added.
impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = StoredObject {
            provider_key: key_if_any(&self.provider_key),
            provisioners: self.provisioners.as_deref(),
            ..StoredObject::of(self).map_err(ser::Error::custom)?
        };
        stored.serialize(serializer)
    }
}
