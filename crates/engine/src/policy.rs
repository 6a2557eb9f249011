//! The rules that differ between a real run and a run of a test file.

use std::sync::Arc;

use terrane_diagnostic::Errors;
use terrane_model::{InstanceAddress, ModuleInstance, ProviderAddress};
use terrane_provider::Provider;
use terrane_value::Value;

/// The default is the policy of a real run.
#[derive(Clone, Copy, Default)]
pub struct Policy<'a> {
    overrides: Option<&'a dyn Overrides>,
    /// A test may look at the ephemeral outputs of a module that is meant to be called.
    pub(crate) allows_ephemeral_root_outputs: bool,
    /// A test has to clean up all that it has made.
    pub(crate) destroy_ignores_prevent_destroy: bool,
}

/// What a test puts in place of parts of a configuration.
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
    /// The provider is never configured.
    Mocked,
    /// These take the place of the provider's block. Their errors count only if the provider is needed.
    Settings(Result<Value, Errors>),
}

impl<'a> Policy<'a> {
    pub fn for_test(overrides: &'a dyn Overrides) -> Policy<'a> {
        Policy {
            overrides: Some(overrides),
            allows_ephemeral_root_outputs: true,
            destroy_ignores_prevent_destroy: true,
        }
    }

    pub(crate) fn provider_override(&self, address: &ProviderAddress) -> Option<&'a ProviderOverride> {
        self.overrides?.provider(address)
    }

    pub(crate) fn is_mocked(&self, address: &ProviderAddress) -> bool {
        matches!(self.provider_override(address), Some(ProviderOverride::Mocked))
    }

    /// What answers for one instance: `real`, unless it is overridden.
    pub(crate) fn provider_of_instance(
        &self,
        address: &InstanceAddress,
        provider: &ProviderAddress,
        real: Arc<dyn Provider>,
    ) -> Arc<dyn Provider> {
        match self.overrides {
            Some(overrides) => overrides.instance(address, provider, real),
            None => real,
        }
    }

    pub(crate) fn overridden_outputs(&self, module: &ModuleInstance) -> Option<&'a Value> {
        self.overrides?.module_outputs(module)
    }
}
