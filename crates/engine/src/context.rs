//! What every entry point of the engine is given.

use std::sync::Arc;

use terrane_config::Config;
use terrane_diagnostic::{Diagnostic, Errors};
use terrane_environment::Environment;
use terrane_model::{Event, InstanceAddress, Observer, UpstreamRead};
use terrane_provider::{Cancellation, Provider, Providers, Provisioners};
use terrane_value::Value;

use crate::pacing::{Accounts, Parallelism};
use crate::policy::Policy;
use crate::profile::Profile;

pub struct Context<'a> {
    pub config: &'a Config,
    /// Must hold `terraform.io/builtin/terraform` too.
    pub providers: &'a Providers,
    pub provisioners: &'a dyn Provisioners,
    pub workspace: &'a str,
    pub environment: &'a Environment,
    pub parallelism: &'a Parallelism,
    pub observer: &'a dyn Observer,
    pub cancellation: &'a Cancellation,
    pub profile: Option<&'a Profile>,
    pub policy: Policy<'a>,
    /// For a root that is planned against the plans of others.
    pub upstreams: Option<&'a dyn Upstreams>,
    /// For a root that shares its pacing with others.
    pub accounts: Option<&'a Accounts>,
}

/// Knows which root a `terraform_remote_state` reads, and what that root's plan does to its outputs.
pub trait Upstreams: Sync {
    /// `config` is known, and has no marks. It gives `None` for a state that no known root writes.
    fn link(&self, address: &InstanceAddress, config: &Value) -> Result<Option<Link>, Diagnostic>;
}

pub struct Link {
    pub read: UpstreamRead,
    /// The data source's value once that root is applied, if it is not the one to be read now.
    pub foreseen: Option<Value>,
}

impl Context<'_> {
    pub(crate) fn emit(&self, event: Event) {
        self.observer.observe(&event);
    }

    /// Gets a provider's process, which may still be starting. A profile times that wait, and every later call.
    pub(crate) fn provider_process(
        &self,
        get: impl FnOnce(&Providers) -> Result<Arc<dyn Provider>, Errors>,
    ) -> Result<Arc<dyn Provider>, Errors> {
        match self.profile {
            Some(profile) => profile.watch_provider(|| get(self.providers)),
            None => get(self.providers),
        }
    }
}
