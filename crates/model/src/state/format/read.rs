//! Version 4, from any release since Terraform 0.12. Unknown members are dropped, as Terraform drops them, and named.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, de};
use serde_ignored::Path;
use serde_json::value::RawValue;

use super::checks::StoredCheck;
use super::extension::{Extension, object_name};
use super::fault::ObjectFault;
use super::layout::compact;
use super::values::{StoredStep, read_path};
use super::{Decoded, FormatError, legacy};
use crate::state::{Attributes, Object, Output, ProvisionerMemory, State};
use crate::{
    DeposedKey, InstanceAddress, InstanceKey, Mode, ModuleInstance, Name, ProviderAddress, ResourceAddress,
    ResourceBlock, ResourceName,
};

#[derive(Deserialize)]
pub struct File {
    pub version: u64,
    #[serde(default)]
    serial: u64,
    #[serde(default)]
    lineage: String,
    outputs: Option<BTreeMap<Name, Output>>,
    resources: Option<Vec<StoredResource>>,
    check_results: Option<Vec<StoredCheck>>,
    terrane: Option<Box<RawValue>>,
    #[serde(skip)]
    unknown_members: BTreeSet<String>,
}

/// Members that Terraform writes, or once wrote, and has no use for when it reads.
const NEEDLESS_MEMBERS: [&str; 3] = ["terraform_version", "resources[].each", "resources[].instances[].depends_on"];

#[derive(Deserialize)]
struct StoredResource {
    #[serde(default)]
    module: String,
    mode: StoredMode,
    #[serde(rename = "type")]
    type_name: Name,
    name: Name,
    provider: Option<String>,
    instances: Option<Vec<StoredObject>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredMode {
    Managed,
    Data,
}

#[derive(Deserialize, PartialEq)]
enum Status {
    #[serde(rename = "")]
    Ready,
    #[serde(rename = "tainted")]
    Tainted,
}

#[derive(Deserialize)]
struct StoredObject {
    #[serde(default)]
    index_key: InstanceKey,
    status: Option<Status>,
    deposed: Option<DeposedKey>,
    provider: Option<ProviderAddress>,
    #[serde(default)]
    schema_version: u64,
    attributes: Option<Box<RawValue>>,
    attributes_flat: Option<BTreeMap<String, String>>,
    sensitive_attributes: Option<Vec<Vec<StoredStep>>>,
    #[serde(default)]
    identity_schema_version: u64,
    identity: Option<Box<RawValue>>,
    private: Option<String>,
    dependencies: Option<Box<RawValue>>,
    #[serde(default)]
    create_before_destroy: bool,
    #[serde(default)]
    skip_destroy: bool,
    #[serde(default)]
    provider_key: InstanceKey,
    provisioners: Option<Arc<ProvisionerMemory>>,
}

/// Gathers a file's resources, and parses each provider's address only once.
#[derive(Default)]
struct ResourceReader {
    state: State,
    provisioners: BTreeMap<String, Arc<ProvisionerMemory>>,
    providers: HashMap<String, ProviderAddress>,
    dependencies: Dependencies,
}

impl File {
    pub fn parse(text: &str) -> Result<File, serde_json::Error> {
        let mut unknown_members = BTreeSet::new();
        let mut json = serde_json::Deserializer::from_str(text);
        let file: File = serde_ignored::deserialize(&mut json, |path| {
            unknown_members.insert(member_name(&path));
        })?;
        json.end()?;
        unknown_members.retain(|member| !NEEDLESS_MEMBERS.contains(&member.as_str()));
        Ok(File { unknown_members, ..file })
    }

    pub fn decode(mut self) -> Result<Decoded, FormatError> {
        let extension = self.terrane.as_deref().and_then(Extension::read);
        if self.terrane.is_some() && extension.is_none() {
            self.unknown_members.insert("terrane".to_owned());
        }
        let Extension { provisioners, in_doubt, open_apply, open_moves, last_apply, .. } =
            extension.unwrap_or_default();
        let mut reader = ResourceReader { provisioners, ..ResourceReader::default() };
        for resource in self.resources.into_iter().flatten() {
            reader.add_resource(resource)?;
        }
        let state = State {
            lineage: self.lineage,
            serial: self.serial,
            resources: reader.state.resources,
            outputs: self.outputs.into_iter().flatten().collect(),
            checks: self.check_results.into_iter().flatten().filter_map(StoredCheck::into_result).collect(),
            in_doubt,
            open_apply,
            open_moves,
            last_apply: last_apply.as_deref().and_then(crate::state::Memory::from_text),
        };
        Ok(Decoded { state, unknown_members: self.unknown_members })
    }
}

/// Without positions, so that a member that every object has is named once.
fn member_name(path: &Path) -> String {
    match path {
        Path::Root => String::new(),
        Path::Map { parent: Path::Root, key } => key.clone(),
        Path::Map { parent, key } => format!("{}.{key}", member_name(parent)),
        Path::Seq { parent, .. } => format!("{}[]", member_name(parent)),
        Path::Some { parent } | Path::NewtypeStruct { parent } | Path::NewtypeVariant { parent } => member_name(parent),
    }
}

impl ResourceReader {
    fn add_resource(&mut self, stored: StoredResource) -> Result<(), FormatError> {
        let mode = match stored.mode {
            StoredMode::Managed => Mode::Managed,
            StoredMode::Data => Mode::Data,
        };
        let resource = ResourceName { mode, type_name: stored.type_name, name: stored.name };
        let module = match stored.module.as_str() {
            "" => ModuleInstance::root(),
            text => text
                .parse()
                .map_err(|error| FormatError(format!("the module {text:?} of {resource} is wrong: {error}")))?,
        };
        let address = ResourceAddress { module, resource };
        let shared = stored.provider.map(|text| self.provider(text, &address)).transpose()?;
        for object in stored.instances.into_iter().flatten() {
            let address = address.instance(object.index_key.clone());
            self.add_object(&address, shared.as_ref(), object).map_err(|fault| fault.at(&address))?;
        }
        Ok(())
    }

    fn provider(&mut self, text: String, of: &ResourceAddress) -> Result<ProviderAddress, FormatError> {
        if let Some(known) = self.providers.get(&text) {
            return Ok(known.clone());
        }
        let parsed = text.parse().or_else(|error| legacy::unqualified_provider(&text).ok_or(error));
        let parsed = parsed.map_err(|error| FormatError(format!("the provider of {of} is wrong: {error}")))?;
        Ok(self.providers.entry(text).or_insert(parsed).clone())
    }

    /// `shared` is the resource's provider, which an object of OpenTofu's may replace with an instance of its own.
    fn add_object(
        &mut self,
        address: &InstanceAddress,
        shared: Option<&ProviderAddress>,
        mut stored: StoredObject,
    ) -> Result<(), ObjectFault> {
        let deposed = stored.deposed;
        if self.state.object(address, deposed).is_some() {
            return Err(ObjectFault::ListedTwice);
        }
        let mut provider = stored.provider.take().or_else(|| shared.cloned()).ok_or(ObjectFault::NoProvider)?;
        stored.provider_key = std::mem::take(&mut provider.key);
        if !self.provisioners.is_empty() {
            stored.provisioners = self.provisioners.remove(&object_name(address, deposed));
        }
        let object = stored.into_object(&mut self.dependencies)?;
        self.state.set_object(address, deposed, &provider, Some(Arc::new(object)));
        Ok(())
    }
}

impl StoredObject {
    fn into_object(self, dependencies: &mut Dependencies) -> Result<Object, ObjectFault> {
        let attributes = match (self.attributes, self.attributes_flat) {
            (Some(json), _) => Attributes::Json(compact(json.get()).into()),
            (None, Some(flat)) => Attributes::Flat(Arc::new(flat)),
            (None, None) => Attributes::default(),
        };
        let paths = self.sensitive_attributes.iter().flatten().map(|steps| read_path(steps));
        Ok(Object {
            schema_version: self.schema_version,
            attributes,
            sensitive_paths: paths.collect::<Option<_>>().ok_or(ObjectFault::MalformedSensitivePath)?,
            private: BASE64_STANDARD
                .decode(self.private.unwrap_or_default())
                .map_err(|_| ObjectFault::MalformedPrivateData)?,
            identity_schema_version: self.identity_schema_version,
            identity: self.identity.map(|json| compact(json.get()).into()),
            dependencies: match self.dependencies {
                Some(list) => dependencies.read(list)?,
                None => Arc::default(),
            },
            tainted: self.status == Some(Status::Tainted),
            create_before_destroy: self.create_before_destroy,
            skip_destroy: self.skip_destroy,
            provider_key: self.provider_key,
            provisioners: self.provisioners,
        })
    }
}

/// Dependencies are transitive, so the same addresses, and often the same lists, come again and again.
#[derive(Default)]
struct Dependencies {
    addresses: HashMap<String, ResourceBlock>,
    last: Option<(Box<RawValue>, Arc<[ResourceBlock]>)>,
}

impl Dependencies {
    fn read(&mut self, raw: Box<RawValue>) -> Result<Arc<[ResourceBlock]>, ObjectFault> {
        #[derive(Deserialize)]
        struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

        if let Some((last, list)) = &self.last
            && last.get() == raw.get()
        {
            return Ok(list.clone());
        }
        let texts: Vec<Text> = serde_json::from_str(raw.get()).map_err(|_| ObjectFault::MalformedDependencies)?;
        let list: Arc<[_]> = texts.iter().map(|text| self.address(&text.0)).collect::<Result<_, _>>()?;
        self.last = Some((raw, list.clone()));
        Ok(list)
    }

    fn address(&mut self, text: &str) -> Result<ResourceBlock, ObjectFault> {
        if let Some(known) = self.addresses.get(text) {
            return Ok(known.clone());
        }
        let block: ResourceBlock =
            text.parse().map_err(|cause| ObjectFault::WrongDependency { text: text.to_owned(), cause })?;
        self.addresses.insert(text.to_owned(), block.clone());
        Ok(block)
    }
}

impl<'de> Deserialize<'de> for State {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<State, D::Error> {
        Ok(File::deserialize(deserializer)?.decode().map_err(de::Error::custom)?.state)
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Object, D::Error> {
        let object = StoredObject::deserialize(deserializer)?.into_object(&mut Dependencies::default());
        object.map_err(|fault| de::Error::custom(format!("an object {fault}")))
    }
}
