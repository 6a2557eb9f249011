//! What every entry point of the engine is given.

use std::sync::Arc;

use terrane_config::Config;
use terrane_diagnostic::Errors;
use terrane_environment::Environment;
use terrane_model::{Event, Observer};
use terrane_provider::{Cancellation, Provider, Providers, Provisioners};

use crate::pacing::Parallelism;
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
