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
use crate::process::{Plugin, Program, reattach};
use crate::protocol::Call;
use crate::schema::cache::CacheEntry;
use crate::schema::{self, Catalog, Store};

/// The schemas that runs share.
#[derive(Clone, Default)]
pub struct SchemaCatalog {}

pub struct PluginFactory {
    origin: Origin,
    catalog: OnceLock<Result<Arc<Catalog>, Errors>>,
    /// The process that served the schemas, until it is put to use.
    unused: Mutex<Option<Plugin>>,
}

#[derive(Clone)]
struct Origin {
    title: Arc<str>,
    reach: Reach,
    cache: Option<CacheEntry>,
}

#[derive(Clone)]
enum Reach {
    Launch(Program),
    Attach(reattach::Target),
}

impl PluginFactory {
    /// A provider whose schemas are fetched on every run, as one under development needs.
    pub fn new(environment: &Environment, source: &ProviderSource, executable: PathBuf) -> PluginFactory {
        let program = Program {
            environment: environment.clone(),
            executable,
            short_name: source.name.to_string(),
            protocols: "5,6",
        };
        PluginFactory::reached_by(source, Reach::Launch(program))
    }

    /// Keeps the schemas under `cache_folder`. `package_hash` must change whenever the executable does.
    pub fn cached(mut self, _catalog: &SchemaCatalog, cache_folder: &Path, package_hash: &str) -> PluginFactory {
        self.origin.cache = Some(CacheEntry::new(cache_folder, package_hash));
        self
    }

    /// The providers that `TF_REATTACH_PROVIDERS` names. They need no installing, and outrank installed ones.
    pub fn reattached(environment: &Environment) -> Result<BTreeMap<ProviderSource, PluginFactory>, Diagnostic> {
        let setting = environment.setting(reattach::VARIABLE).unwrap_or_default();
        let targets = reattach::parse(&setting)?.into_iter();
        Ok(targets
            .map(|(source, target)| (source.clone(), PluginFactory::reached_by(&source, Reach::Attach(target))))
            .collect())
    }

    fn reached_by(source: &ProviderSource, reach: Reach) -> PluginFactory {
        let origin = Origin { title: format!("provider {source}").into(), reach, cache: None };
        PluginFactory { origin, catalog: OnceLock::new(), unused: Mutex::new(None) }
    }

    fn catalog(&self) -> Result<Arc<Catalog>, Errors> {
        let load = || {
            let store = match self.origin.cache.as_ref().and_then(CacheEntry::load) {
                Some(store) => store,
                None => {
                    let (store, plugin) = self.origin.fetch()?;
                    *self.unused.lock() = Some(plugin);
                    store
                }
            };
            let origin = self.origin.clone();
            Ok(Arc::new(Catalog::new(store, move || Some(origin.fetch().ok()?.0))))
        };
        self.catalog.get_or_init(load).clone()
    }
}

impl Origin {
    fn connect(&self) -> Result<Plugin, Diagnostic> {
        match &self.reach {
            Reach::Launch(program) => Plugin::launch(self.title.clone(), program),
            Reach::Attach(target) => Plugin::attach(self.title.clone(), target),
        }
    }

    fn fetch(&self) -> Result<(Store, Plugin), Errors> {
        let plugin = self.connect()?;
        let store = schema::fetch(&plugin)?;
        if let Some(cache) = &self.cache {
            cache.save(&store).ok();
        }
        Ok((store, plugin))
    }
}

impl ProviderFactory for PluginFactory {
    fn schema(&self) -> Result<Arc<dyn ProviderSchema>, Errors> {
        Ok(self.catalog()?)
    }

    fn start(&self) -> Result<Arc<dyn Provider>, Errors> {
        let catalog = self.catalog()?;
        if let Some(plugin) = self.unused.lock().take() {
            return Ok(Arc::new(RunningProvider::new(plugin, &*catalog)));
        }
        let plugin = self.origin.connect()?;
        if catalog.must_be_asked() {
            plugin.call::<()>(Call::SCHEMA, &())?;
        }
        Ok(Arc::new(RunningProvider::new(plugin, &*catalog)))
    }
}
