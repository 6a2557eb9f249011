//! Installs a provider that runs in process, and that has only resource types.

use std::sync::Arc;

use terrane_diagnostic::Errors;
use terrane_model::schema::{Capabilities, FunctionSchema, ProviderSchema, Schema};
use terrane_model::{Mode, Name};
use terrane_provider::{Provider, ProviderFactory};

/// Each clone counts as a process.
pub trait Fake: Provider + Clone + 'static {
    fn schema_of(mode: Mode, type_name: &str) -> Option<Arc<Schema>>;

    fn factory(&self) -> Arc<dyn ProviderFactory> {
        Arc::new(Installed(self.clone()))
    }
}

struct Installed<P>(P);

impl<P: Fake> ProviderFactory for Installed<P> {
    fn schema(&self) -> Result<Arc<dyn ProviderSchema>, Errors> {
        Ok(Arc::new(Installed(self.0.clone())))
    }

    fn start(&self) -> Result<Arc<dyn Provider>, Errors> {
        Ok(Arc::new(self.0.clone()))
    }
}

impl<P: Fake> ProviderSchema for Installed<P> {
    fn provider(&self) -> Arc<Schema> {
        Arc::default()
    }

    fn provider_meta(&self) -> Option<Arc<Schema>> {
        None
    }

    fn resource(&self, mode: Mode, type_name: &str) -> Option<Arc<Schema>> {
        P::schema_of(mode, type_name)
    }

    fn type_names(&self, _: Mode) -> Vec<Name> {
        Vec::new()
    }

    fn function(&self, _: &str) -> Option<Arc<FunctionSchema>> {
        None
    }

    fn function_names(&self) -> Vec<Name> {
        Vec::new()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }
}
