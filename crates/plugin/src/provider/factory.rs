//! An installed or reattached provider, from which schemas and processes come.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use terrane_diagnostic::{Diagnostic, Errors};
use terrane_environment::Environment;
use terrane_model::ProviderSource;
use terrane_model::schema::ProviderSchema;
use terrane_provider::{Provider, ProviderFactory};

use super::RunningProvider;
use crate::process::reattach::{self, Reattachment};
use crate::process::{Plugin, Program};
use crate::protocol::Procedure;
use crate::schema::{self, CacheEntry, CatalogEntry, EncodedSchemas, PackageKey, PluginSchemas, SchemaCatalog};

/// One run's way to one provider.
pub struct PluginFactory {
    origin: PluginOrigin,
    /// No other run sees this entry, unless the provider is a package.
    catalog_entry: CatalogEntry,
    schemas: OnceLock<Result<Arc<PluginSchemas>, Errors>>,
    /// The process that served the schemas, until it is put to use.
    unused: Mutex<Option<Plugin>>,
}

/// All that it takes to get a new process and fresh schemas.
#[derive(Clone)]
struct PluginOrigin {
    title: Arc<str>,
    reach: Reach,
    cache: Option<CacheEntry>,
}

#[derive(Clone)]
enum Reach {
    Launch(Program),
    Attach(Environment, Reattachment),
}

impl PluginFactory {
    /// A provider whose schemas are fetched on every run, as one under development needs. `executable` has been
    /// located.
    pub fn new(environment: &Environment, source: &ProviderSource, executable: PathBuf) -> PluginFactory {
        let program = Program::new(environment, executable, &source.name, "5,6");
        PluginFactory::reached_by(source, Reach::Launch(program))
    }

    /// Shares the schemas with other runs: in memory through `catalog`, and on disk under `cache_folder`, which has
    /// been located. `package_hash` must change whenever the executable does.
    pub fn cached(mut self, catalog: &SchemaCatalog, cache_folder: &Path, package_hash: &str) -> PluginFactory {
        let key = PackageKey::new(package_hash, self.origin.environment());
        self.origin.cache = Some(CacheEntry::new(cache_folder, &key));
        self.catalog_entry = catalog.entry(key);
        if let Reach::Launch(program) = &mut self.origin.reach {
            program.allowance = catalog.allowance(package_hash);
        }
        self
    }

    /// The providers that `TF_REATTACH_PROVIDERS` names. They need no installing, and outrank installed ones.
    pub fn reattached(environment: &Environment) -> Result<BTreeMap<ProviderSource, PluginFactory>, Diagnostic> {
        let setting = environment.setting(reattach::VARIABLE).unwrap_or_default();
        let mut factories = BTreeMap::new();
        for (source, reattachment) in reattach::parse(&setting)? {
            let factory = PluginFactory::reached_by(&source, Reach::Attach(environment.clone(), reattachment));
            factories.insert(source, factory);
        }
        Ok(factories)
    }

    fn reached_by(source: &ProviderSource, reach: Reach) -> PluginFactory {
        PluginFactory {
            origin: PluginOrigin { title: format!("provider {source}").into(), reach, cache: None },
            catalog_entry: CatalogEntry::default(),
            schemas: OnceLock::new(),
            unused: Mutex::new(None),
        }
    }

    fn schemas(&self) -> Result<Arc<PluginSchemas>, Errors> {
        let load = || {
            let shared = self.catalog_entry.get_or_load(|| self.read_or_fetch())?;
            let origin = self.origin.clone();
            let refetch = move || origin.fetch().ok().map(|(encoded, _plugin)| encoded);
            Ok(Arc::new(PluginSchemas::new(shared, refetch)))
        };
        self.schemas.get_or_init(load).clone()
    }

    fn read_or_fetch(&self) -> Result<EncodedSchemas, Errors> {
        if let Some(cache) = &self.origin.cache
            && let Some(encoded) = cache.load()
        {
            return Ok(encoded);
        }
        let (encoded, plugin) = self.origin.fetch()?;
        *self.unused.lock() = Some(plugin);
        Ok(encoded)
    }
}

impl PluginOrigin {
    fn environment(&self) -> &Environment {
        match &self.reach {
            Reach::Launch(program) => &program.environment,
            Reach::Attach(environment, _) => environment,
        }
    }

    fn connect(&self) -> Result<Plugin, Diagnostic> {
        match &self.reach {
            Reach::Launch(program) => Plugin::launch(self.title.clone(), program),
            Reach::Attach(environment, reattachment) => Plugin::attach(self.title.clone(), environment, reattachment),
        }
    }

    /// Asks a new process for the schemas, and offers them to the cache.
    fn fetch(&self) -> Result<(EncodedSchemas, Plugin), Errors> {
        let plugin = self.connect()?;
        let encoded = schema::fetch(&plugin)?;
        if let Some(cache) = &self.cache {
            cache.save_if_large(&encoded);
        }
        Ok((encoded, plugin))
    }
}

impl ProviderFactory for PluginFactory {
    fn schema(&self) -> Result<Arc<dyn ProviderSchema>, Errors> {
        Ok(self.schemas()?)
    }

    fn start(&self) -> Result<Arc<dyn Provider>, Errors> {
        let schemas = self.schemas()?;
        if let Some(plugin) = self.unused.lock().take() {
            return Ok(Arc::new(RunningProvider::new(plugin, &*schemas)));
        }
        let plugin = self.origin.connect()?;
        if schemas.must_be_asked() {
            plugin.call::<()>(Procedure::SCHEMA, &())?;
        }
        Ok(Arc::new(RunningProvider::new(plugin, &*schemas)))
    }
}
