//! The changes that an apply makes to the state, one at a time.
//!
//! Invariant: an intent is recorded before the provider call that it describes begins.
//! An intent with no outcome therefore means "this object may exist", never "nothing happened".

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use terrane_diagnostic::Diagnostic;

use crate::state::{Call, Object, Output, Resource};
use crate::{CheckResult, DeposedKey, InstanceAddress, Name, ProviderAddress, ResourceAddress, State};

/// Where an apply records what it is about to do, and what it has done.
pub trait Journal: Send + Sync {
    /// Returns once the record would survive the death of this process. After a failure, no new work starts.
    ///
    /// Many threads call this, but never two for one instance at once.
    fn record(&self, record: &Record) -> Result<(), Diagnostic>;

    /// Asked before work that has no record: an action, or a destroy-time provisioner. It fails as an intent would.
    fn may_start(&self) -> Result<(), Diagnostic>;
}

/// One step of an apply.
#[derive(Clone, Debug)]
pub enum Record {
    /// The first record: the resources and outputs as the plan left them, moved, imported and refreshed.
    Baseline(Arc<State>),
    /// A call is about to start. The next `Object` record for the same object is its outcome.
    /// One that is `inert` changes nothing but the state, so it need not wait for its record to leave the machine.
    Intent { call: Call, inert: bool },
    /// What is now at an address, if anything. `provider` has no key: the object holds that.
    Object {
        address: InstanceAddress,
        deposed: Option<DeposedKey>,
        provider: ProviderAddress,
        object: Option<Arc<Object>>,
    },
    /// The current object makes way for its replacement.
    Depose { address: InstanceAddress, key: DeposedKey },
    /// No replacement came, so the deposed object is current again.
    Restore { address: InstanceAddress, key: DeposedKey },
    /// The last record.
    Results(Results),
}

/// What an apply knows only at its end.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Results {
    pub outputs: BTreeMap<Name, Output>,
    pub checks: Vec<CheckResult>,
    /// The resources that a failed apply lists although they have no instances.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub empty_resources: Vec<(ResourceAddress, ProviderAddress)>,
}

impl State {
    /// The one way in which both an apply and a replay change a state.
    pub fn apply(&mut self, record: &Record) {
        match record {
            Record::Baseline(planned) => {
                self.resources = planned.resources.clone();
                self.outputs = planned.outputs.clone();
            }
            Record::Intent { .. } => {}
            Record::Object { address, deposed, provider, object } => {
                self.set_object(address, *deposed, provider, object.clone());
            }
            Record::Depose { address, key } => {
                if let Some(instance) = self.instance_mut(address)
                    && let Some(object) = instance.current.take()
                {
                    instance.deposed.insert(*key, object);
                }
            }
            Record::Restore { address, key } => {
                if let Some(instance) = self.instance_mut(address)
                    && instance.current.is_none()
                {
                    instance.current = instance.deposed.remove(key);
                }
            }
            Record::Results(results) => {
                self.outputs = results.outputs.clone();
                self.checks = results.checks.clone();
                for (address, provider) in &results.empty_resources {
                    let empty = Resource { provider: provider.clone(), instances: Arc::default() };
                    self.resources.entry(address.clone()).or_insert(empty);
                }
            }
        }
    }
}
