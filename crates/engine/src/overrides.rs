use std::sync::Arc;

use crate::found::Diagnostics;
use terrane_model::{InstanceAddress, ModuleInstance, ProviderAddress};
use terrane_provider::Provider;
use terrane_value::Value;

/// What a test puts in place of parts of a configuration. A test's destroy also ignores `prevent_destroy`.
pub trait Overrides: Sync {
    fn provider(&self, address: &ProviderAddress) -> Option<&ProviderOverride>;

    /// What answers for one instance, which may be `real` itself.
    fn instance(
        &self,
        address: &InstanceAddress,
        provider: &ProviderAddress,
        real: Arc<dyn Provider>,
    ) -> Arc<dyn Provider>;

    /// An object of outputs, for a module instance in which nothing is to run.
    fn module_outputs(&self, module: &ModuleInstance) -> Option<&Value>;
}

pub enum ProviderOverride {
    /// It is never configured.
    Mocked,
    /// In place of the value of its block.
    Settings(Result<Value, Diagnostics>),
}
