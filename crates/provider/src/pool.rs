//! Hands out the schemas and the processes of a run's providers, and starts as few as it can.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::thread;

use parking_lot::Mutex;
use terrane_diagnostic::{Diagnostic, Errors};
use terrane_model::ProviderSource;
use terrane_model::schema::{ProviderSchema, Schemas};

use crate::{Provider, ProviderFactory};

type Started = Result<Arc<dyn Provider>, Errors>;

/// The providers of a run, each with at most one spare process that nothing has configured yet.
///
/// Validation borrows the spare, and the first configuration then takes it, so the two share one launch.
#[derive(Default)]
pub struct Providers {
    entries: BTreeMap<ProviderSource, Arc<PooledProvider>>,
}

struct PooledProvider {
    factory: Arc<dyn ProviderFactory>,
    schema: OnceLock<Result<Arc<dyn ProviderSchema>, Errors>>,
    spare: Mutex<Option<Started>>,
    for_functions: Mutex<Option<Started>>,
}

impl PooledProvider {
    fn spare(&self) -> Started {
        self.spare.lock().get_or_insert_with(|| self.factory.start()).clone()
    }
}

impl Providers {
    pub fn insert(&mut self, source: ProviderSource, factory: Arc<dyn ProviderFactory>) {
        let entry = PooledProvider {
            factory,
            schema: OnceLock::new(),
            spare: Mutex::new(None),
            for_functions: Mutex::new(None),
        };
        self.entries.insert(source, Arc::new(entry));
    }

    pub fn sources(&self) -> impl Iterator<Item = &ProviderSource> {
        self.entries.keys()
    }

    /// Starts a spare process in the background.
    pub fn warm_up(&self, source: &ProviderSource) {
        if source.is_language_builtin() {
            return;
        }
        if let Some(entry) = self.entries.get(source).cloned() {
            thread::spawn(move || drop(entry.spare()));
        }
    }

    pub fn schema(&self, source: &ProviderSource) -> Result<Arc<dyn ProviderSchema>, Errors> {
        let entry = self.entry(source)?;
        entry.schema.get_or_init(|| entry.factory.schema()).clone()
    }

    pub fn schemas(&self) -> Result<Schemas, Errors> {
        self.entries.keys().map(|source| Ok((source.clone(), self.schema(source)?))).collect()
    }

    /// The spare process, for calls that need no configuration.
    pub fn for_validation(&self, source: &ProviderSource) -> Started {
        self.entry(source)?.spare()
    }

    /// A process that is never configured, so that a function's result cannot depend on when it is called.
    pub fn for_functions(&self, source: &ProviderSource) -> Started {
        let entry = self.entry(source)?;
        entry.for_functions.lock().get_or_insert_with(|| entry.factory.start()).clone()
    }

    /// A process of the caller's own, to configure.
    pub fn take(&self, source: &ProviderSource) -> Started {
        let entry = self.entry(source)?;
        let spare = entry.spare.lock().take();
        match spare {
            Some(started) => started,
            None => entry.factory.start(),
        }
    }

    /// Ends the processes that no walk holds. Others start when they are needed.
    pub fn end_idle(&self) {
        for entry in self.entries.values() {
            *entry.spare.lock() = None;
            *entry.for_functions.lock() = None;
        }
    }

    fn entry(&self, source: &ProviderSource) -> Result<&PooledProvider, Diagnostic> {
        match self.entries.get(source) {
            Some(entry) => Ok(entry),
            None => Err(Diagnostic::error(format!("Provider {source} is not installed"))
                .hint("Run `terrane init` to install it.")),
        }
    }
}
