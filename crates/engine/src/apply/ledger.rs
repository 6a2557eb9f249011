//! The state of an apply, which changes only by the records that also go to the journal.
//!
//! Invariant: once the journal has failed nothing new starts, but what is under way goes on being noted in the state.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use terrane_config::When;
use terrane_diagnostic::{Diagnostic, Reported, Sink};
use terrane_model::state::{Call, Object};
use terrane_model::{
    DeposedKey, InstanceAddress, InstanceKey, Journal, Operation, ProviderAddress, Record, ResourceAddress, State,
};

use crate::instance::Instance;

pub struct Ledger<'a> {
    journal: &'a dyn Journal,
    sink: &'a Sink,
    state: Mutex<State>,
    /// Only the first failure of the journal is reported.
    journal_failure: OnceLock<Reported>,
    reached: Mutex<FxHashMap<ResourceAddress, Reached>>,
}

/// What is known of a resource that the apply has come to.
enum Reached {
    With(ProviderAddress),
    LostAnObject,
}

impl<'a> Ledger<'a> {
    pub fn new(state: State, journal: &'a dyn Journal, sink: &'a Sink) -> Ledger<'a> {
        Ledger { journal, sink, state: Mutex::new(state), journal_failure: OnceLock::new(), reached: Mutex::default() }
    }

    pub fn into_state(self) -> State {
        self.state.into_inner()
    }

    pub fn stored(&self, address: &InstanceAddress, deposed: Option<DeposedKey>) -> Option<Arc<Object>> {
        self.state.lock().object(address, deposed).cloned()
    }

    /// The state takes the record even if the journal does not.
    pub fn record(&self, record: Record) -> Result<(), Reported> {
        self.state.lock().apply(&record);
        self.journal.record(&record).map_err(|error| self.halt(error))
    }

    /// Records an object, or that it is gone.
    pub fn put(
        &self,
        instance: &Instance,
        deposed: Option<DeposedKey>,
        object: Option<Arc<Object>>,
    ) -> Result<(), Reported> {
        if object.is_none() {
            self.reached.lock().insert(instance.address.resource_address(), Reached::LostAnObject);
        }
        let provider = instance.provider_address.with_key(InstanceKey::None);
        self.record(Record::Object { address: instance.address.clone(), deposed, provider, object })
    }

    /// Records the intent to call a provider. The call may begin only if this succeeds.
    pub fn announce(
        &self,
        instance: &Instance,
        deposed: Option<DeposedKey>,
        operation: Operation,
    ) -> Result<(), Reported> {
        let call = Call { address: instance.address.clone(), deposed, operation };
        let announced = self.record(Record::Intent { call, inert: is_inert(instance, operation) });
        if announced.is_err() {
            // The intent may be in the journal all the same, and nothing must seem to be in flight.
            _ = self.put(instance, deposed, self.stored(&instance.address, deposed));
        }
        announced
    }

    /// Asks leave for work that the journal has no record for.
    pub fn ask_to_start(&self) -> Result<(), Reported> {
        self.journal.may_start().map_err(|error| self.halt(error))
    }

    fn halt(&self, error: Diagnostic) -> Reported {
        *self.journal_failure.get_or_init(|| self.sink.fail(error))
    }

    pub fn is_halted(&self) -> bool {
        self.journal_failure.get().is_some()
    }

    /// Notes that the apply has come to a resource.
    pub fn reach(&self, address: ResourceAddress, provider: &ProviderAddress) {
        self.reached.lock().entry(address).or_insert_with(|| Reached::With(provider.clone()));
    }

    /// The resources that the apply has come to, and that have no object although they have lost none.
    pub fn take_empty_resources(&self) -> Vec<(ResourceAddress, ProviderAddress)> {
        let state = self.state.lock();
        let mut empty = Vec::new();
        for (address, reached) in std::mem::take(&mut *self.reached.lock()) {
            if let Reached::With(provider) = reached
                && !state.resources.contains_key(&address)
            {
                empty.push((address, provider));
            }
        }
        empty
    }
}

/// Whether an operation changes nothing but the state.
fn is_inert(instance: &Instance, operation: Operation) -> bool {
    let source = &instance.provider_address.source;
    let has_no_object = matches!(
        (&*source.namespace, &*source.name, &*instance.address.resource.type_name),
        ("builtin", "terraform", "terraform_data") | ("hashicorp", "null", "null_resource")
    );
    let provisions = operation == Operation::Create && instance.block.has_provisioners(When::Create);
    has_no_object && !provisions
}
