//! Times the calls to providers.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use terrane_model::schema::FunctionSchema;
use terrane_model::state::Attributes;
use terrane_provider::{
    Answer, ApplyRequest, FunctionFailure, Lease, ListRequest, Listed, MoveRequest, Opened, PlanRequest, Planned,
    Provider, Remote, ResourceType, Written,
};
use terrane_value::Value;

use super::clock::{Clock, Slice};

#[derive(Clone)]
pub struct CallTimer {
    clock: Clock,
    slices: Arc<Mutex<Vec<Slice>>>,
}

impl CallTimer {
    pub fn new(clock: Clock) -> CallTimer {
        CallTimer { clock, slices: Arc::default() }
    }

    pub fn time<T>(&self, name: &str, call: impl FnOnce() -> T) -> T {
        let (result, slice) = self.clock.time(|| name.to_owned(), call);
        self.slices.lock().push(slice);
        result
    }

    /// The same provider, with each of its calls timed.
    pub fn watch(&self, provider: Arc<dyn Provider>) -> Arc<dyn Provider> {
        Arc::new(Watched { provider, timer: self.clone() })
    }

    pub fn slices(&self) -> MutexGuard<'_, Vec<Slice>> {
        self.slices.lock()
    }
}

struct Watched {
    provider: Arc<dyn Provider>,
    timer: CallTimer,
}

/// Writes methods that hand each call on, and time it under the method's name.
macro_rules! timed {
    ($($method:ident($($argument:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        fn $method(&self, $($argument: $ty),*) -> $result {
            self.timer.time(stringify!($method), || self.provider.$method($($argument),*))
        }
    )*};
}

impl Provider for Watched {
    timed! {
        validate_provider(config: &Value) -> Answer<()>;
        configure(config: &Value) -> Answer<()>;
        validate(ty: ResourceType, config: &Value) -> Answer<()>;
        upgrade(ty: ResourceType, version: u64, stored: &Attributes) -> Answer<Value>;
        read(ty: ResourceType, current: &Remote) -> Answer<Remote>;
        plan(ty: ResourceType, request: PlanRequest) -> Answer<Planned>;
        apply(ty: ResourceType, request: ApplyRequest) -> Answer<Written>;
        read_data(ty: ResourceType, config: &Value) -> Answer<Value>;
        import(ty: ResourceType, requested: &Value) -> Answer<Vec<Remote>>;
        generate_config(ty: ResourceType, object: &Value) -> Answer<Value>;
        move_resource(ty: ResourceType, from: MoveRequest) -> Answer<Remote>;
        upgrade_identity(ty: ResourceType, version: u64, stored: &str) -> Answer<Value>;
        open(ty: ResourceType, config: &Value) -> Answer<Opened>;
        renew(ty: ResourceType, lease: &Lease) -> Answer<Lease>;
        close(ty: ResourceType, lease: &Lease) -> Answer<()>;
        plan_action(ty: ResourceType, config: &Value) -> Answer<()>;
        invoke_action(ty: ResourceType, config: &Value, progress: &mut dyn FnMut(&str)) -> Answer<()>;
        validate_list(ty: ResourceType, request: &ListRequest) -> Answer<()>;
        list(ty: ResourceType, of: ResourceType, request: &ListRequest) -> Answer<Vec<Listed>>;
        call_function(name: &str, schema: &FunctionSchema, arguments: &[Value]) -> Result<Value, FunctionFailure>;
        stop() -> ();
    }
}
