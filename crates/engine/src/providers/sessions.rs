//! Provider configurations, each with a process of its own.

use std::sync::Arc;
use std::thread;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use terrane_diagnostic::{Diagnostic, Errors};
use terrane_model::{InstanceKey, ProviderAddress};
use terrane_provider::{Answer, Provider, Subscription};
use terrane_value::Value;

use crate::context::Context;

/// The walks of one command share these, so a later walk keeps each provider whose configuration has not changed.
pub struct Sessions<'a> {
    context: &'a Context<'a>,
    /// Every address is served by the spare process of its provider, which is not configured.
    is_for_validation: bool,
    configured: RwLock<FxHashMap<ProviderAddress, Session>>,
}

struct Session {
    config: Value,
    provider: Arc<dyn Provider>,
    _stop_on_cancel: Subscription,
}

impl<'a> Sessions<'a> {
    pub fn new(context: &'a Context<'a>) -> Sessions<'a> {
        Sessions { context, is_for_validation: false, configured: RwLock::default() }
    }

    pub fn for_validation(context: &'a Context<'a>) -> Sessions<'a> {
        Sessions { is_for_validation: true, ..Sessions::new(context) }
    }

    /// Gives the address a process with this configuration. `accept` judges each answer of the provider.
    pub fn configure(
        &self,
        address: ProviderAddress,
        config: Value,
        accept: &dyn Fn(Answer<()>) -> Result<(), Errors>,
    ) -> Result<(), Errors> {
        if self.configured.read().get(&address).is_some_and(|session| session.config == config) {
            return Ok(());
        }
        let provider = self.context.provider_process(|providers| providers.take(&address.source))?;
        accept(provider.validate_provider(&config))?;
        accept(provider.configure(&config))?;
        let to_stop = provider.clone();
        // Stopping blocks, and must not hold up whoever cancels.
        let subscription = self.context.cancellation.on_cancel(move || drop(thread::spawn(move || to_stop.stop())));
        self.configured.write().insert(address, Session { config, provider, _stop_on_cancel: subscription });
        Ok(())
    }

    /// Ends the processes of a provider block, with all its instances.
    pub fn end(&self, block: &ProviderAddress) {
        self.configured.write().retain(|address, _| address.with_key(InstanceKey::None) != *block);
    }

    pub fn get(&self, address: &ProviderAddress) -> Result<Arc<dyn Provider>, Errors> {
        if self.is_for_validation || self.context.policy.is_mocked(address) {
            return self.context.provider_process(|providers| providers.for_validation(&address.source));
        }
        match self.configured.read().get(address) {
            Some(session) => Ok(session.provider.clone()),
            None => Err(not_present(address).into()),
        }
    }
}

fn not_present(address: &ProviderAddress) -> Diagnostic {
    Diagnostic::error("Provider instance not present")
        .detail(format!("There is no {address}."))
        .hint("Keep a provider's key in its `for_each` until an apply has destroyed the objects that use it.")
}
