//! The schemas that runs share in memory, by package.
//!
//! Invariant: nothing here belongs to a run. It holds no variables, no way to launch a plugin, and no failure to
//! launch one.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use terrane_diagnostic::Errors;
use terrane_environment::Environment;
use terrane_model::schema::{FunctionSchema, Schema};

use super::decode;
use super::encoded::{EncodedSchemas, Section};
use crate::process::{Allowance, variables};

/// What decides a provider's schemas: its package, and the variables that may shape them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct PackageKey {
    pub package_hash: String,
    pub variables_digest: [u8; 32],
}

impl PackageKey {
    pub fn new(package_hash: &str, environment: &Environment) -> PackageKey {
        PackageKey { package_hash: package_hash.into(), variables_digest: variables::digest(environment) }
    }
}

/// Lets any number of runs read and decode each package's schemas only once. A clone is the same catalog.
#[derive(Clone, Default)]
pub struct SchemaCatalog {
    entries: Arc<Mutex<BTreeMap<PackageKey, CatalogEntry>>>,
    /// By the hash of the package, so that many runs together trade no more memory than one would.
    allowances: Arc<Mutex<BTreeMap<String, Allowance>>>,
}

impl SchemaCatalog {
    pub(crate) fn entry(&self, key: PackageKey) -> CatalogEntry {
        self.entries.lock().entry(key).or_default().clone()
    }

    pub(crate) fn allowance(&self, package_hash: &str) -> Allowance {
        self.allowances.lock().entry(package_hash.to_owned()).or_default().clone()
    }
}

/// The place for one package's schemas. It has a lock of its own, so that packages load side by side.
#[derive(Clone, Default)]
pub struct CatalogEntry(Arc<Mutex<Option<Arc<DecodedSchemas>>>>);

impl CatalogEntry {
    /// Others wait while `load` runs. If it fails, the next of them tries in its own way.
    pub fn get_or_load(
        &self,
        load: impl FnOnce() -> Result<EncodedSchemas, Errors>,
    ) -> Result<Arc<DecodedSchemas>, Errors> {
        let mut place = self.0.lock();
        if let Some(schemas) = &*place {
            return Ok(schemas.clone());
        }
        let schemas = Arc::new(DecodedSchemas::new(load()?));
        *place = Some(schemas.clone());
        Ok(schemas)
    }
}

/// The schemas have such an entry, but it was damaged on disk.
#[derive(Clone, Copy)]
pub struct Damaged;

/// Gives `None` if the provider has no such type or function.
pub type Lookup<T> = Result<Option<Arc<T>>, Damaged>;

/// One package's schemas, each decoded when it is first asked for.
pub struct DecodedSchemas {
    pub encoded: EncodedSchemas,
    /// There is a slot for each entry of `encoded`, at the same position.
    slots: Vec<DecodedEntry>,
}

/// An entry's section decides which of the two it fills.
#[derive(Clone, Default)]
struct DecodedEntry {
    schema: OnceLock<Result<Arc<Schema>, Damaged>>,
    function: OnceLock<Result<Arc<FunctionSchema>, Damaged>>,
}

impl DecodedSchemas {
    pub fn new(encoded: EncodedSchemas) -> DecodedSchemas {
        DecodedSchemas { slots: vec![DecodedEntry::default(); encoded.len()], encoded }
    }

    pub fn schema(&self, section: Section, name: &str) -> Lookup<Schema> {
        let Some(position) = self.encoded.position(section, name) else { return Ok(None) };
        let decode = || self.decode_schema(section, name).map(Arc::new).ok_or(Damaged);
        self.slots[position].schema.get_or_init(decode).clone().map(Some)
    }

    pub fn function(&self, name: &str) -> Lookup<FunctionSchema> {
        let Some(position) = self.encoded.position(Section::Function, name) else { return Ok(None) };
        let decode = || self.decode_function(name).map(Arc::new).ok_or(Damaged);
        self.slots[position].function.get_or_init(decode).clone().map(Some)
    }

    fn decode_schema(&self, section: Section, name: &str) -> Option<Schema> {
        let bytes = self.encoded.read_named(section, name)?;
        let mut schema = match section {
            Section::Action => decode::action(self.encoded.protocol, bytes).ok()?,
            _ => decode::schema(self.encoded.protocol, bytes).ok()?,
        };
        if section == Section::Resource
            && let Some(position) = self.encoded.position(Section::Identity, name)
        {
            schema.identity = Some(decode::identity(self.encoded.read(position)?).ok()?);
        }
        Some(schema)
    }

    fn decode_function(&self, name: &str) -> Option<FunctionSchema> {
        decode::function(self.encoded.read_named(Section::Function, name)?).ok()
    }
}
