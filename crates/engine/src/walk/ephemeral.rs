//! Ephemeral resources, which stay open until the walk ends, and the settings of actions. Neither is ever stored.

use std::sync::Arc;
use std::thread;
use std::time::{Instant, SystemTime};

use parking_lot::{Condvar, Mutex};
use terrane_model::{EphemeralOperation, Event, InstanceAddress, Mode, ProviderAddress};
use terrane_provider::Lease;
use terrane_value::{Marks, Type, Value};

use super::{Instance, Walk, gather};
use crate::found::Diagnostics;
use crate::graph::{Block, NodeId};
use crate::object::unread_object;
use crate::schedule::Outcome;

#[derive(Default)]
pub struct Leases {
    state: Mutex<LeaseState>,
    changed: Condvar,
}

#[derive(Default)]
struct LeaseState {
    /// In the order of opening, so each comes after those that it was made from.
    open: Vec<Arc<Held>>,
    walking: bool,
}

struct Held {
    node: NodeId,
    address: InstanceAddress,
    provider: ProviderAddress,
    lease: Mutex<Lease>,
}

/// Ends the renewals however the walk ends.
struct Walking<'a>(&'a Leases);

impl Drop for Walking<'_> {
    fn drop(&mut self) {
        self.0.state.lock().walking = false;
        self.0.changed.notify_all();
    }
}

impl Walk<'_> {
    pub(super) fn open_all(&self, node: NodeId, block: &Block) -> Outcome {
        self.set_by_instance(node, block, |instance| {
            instance.preconditions()?;
            let config = instance.validated_config()?;
            let value = if config.has_unknown() {
                self.emit(Event::EphemeralDeferred { address: &instance.address });
                unread_object(instance.schema(), &config)
            } else {
                self.open(node, instance, &config)?
            };
            // The schema's sensitive attributes are only ephemeral, which hides them as well.
            let sensitive = config.paths_marked(Marks::SENSITIVE);
            let value = value.with_mark_at(Marks::SENSITIVE, &sensitive).with_marks(Marks::EPHEMERAL);
            instance.postconditions(&value).map(|()| value)
        })
    }

    /// An action's value is its configuration, with the key of the provider that is to run it.
    pub(super) fn configure_actions(&self, node: NodeId, block: &Block) -> Outcome {
        self.set_by_instance(node, block, |instance| {
            let provider_key = instance.provider_address.key.to_value().unwrap_or(Value::null(Type::String));
            Ok(Value::tuple([instance.validated_config()?, provider_key]))
        })
    }

    fn set_by_instance(
        &self,
        node: NodeId,
        block: &Block,
        value: impl Fn(&Instance) -> Result<Value, Diagnostics>,
    ) -> Outcome {
        let Some(config) = block.config else { return Ok(()) };
        self.set_in_each_frame(node, |frame| {
            let Some(instances) = self.scope(frame).instances(&config.repetition)? else {
                return Ok(Value::unknown(Type::Dynamic));
            };
            let one = |(key, each)| {
                let instance = self.declared_instance(block, frame, key, each)?;
                Ok((instance.address.key.clone(), value(&instance)?))
            };
            Ok(gather(&config.repetition, instances.into_iter().map(one).collect::<Result<Vec<_>, Diagnostics>>()?))
        })
    }

    fn open(&self, node: NodeId, instance: &Instance, config: &Value) -> Result<Value, Diagnostics> {
        let opened = announced(instance, EphemeralOperation::Open, || {
            instance.accept(instance.provider.open(instance.ty(), &config.without_marks_deep(Marks::ALL)))
        })?;
        let (address, provider) = (instance.address.clone(), instance.provider_address.clone());
        self.leases.state.lock().open.push(Arc::new(Held { node, address, provider, lease: Mutex::new(opened.lease) }));
        self.leases.changed.notify_all();
        instance.conforming(&opened.value).map(|()| opened.value)
    }

    pub(super) fn with_leases(&self, walk: impl FnOnce() -> Outcome) -> Outcome {
        if !self.graph.blocks().any(|(_, block)| block.address.resource.mode == Mode::Ephemeral) {
            return walk();
        }
        self.leases.state.lock().walking = true;
        let outcome = thread::scope(|scope| {
            let _walking = Walking(&self.leases);
            scope.spawn(|| self.keep_renewing());
            walk()
        });
        let open = std::mem::take(&mut self.leases.state.lock().open);
        let close = |held: &Arc<Held>| {
            self.call_on(held, EphemeralOperation::Close, |it, lease| it.accept(it.provider.close(it.ty(), lease)))
        };
        super::all(open.iter().rev().map(close)).and(outcome)
    }

    fn keep_renewing(&self) {
        let mut state = self.leases.state.lock();
        while state.walking {
            let due = state
                .open
                .iter()
                .filter_map(|held| Some((held.lease.lock().renew_at?, held.clone())))
                .min_by_key(|(at, _)| *at);
            match due.map(|(at, held)| (at.duration_since(SystemTime::now()), held)) {
                None => self.leases.changed.wait(&mut state),
                Some((Ok(wait), _)) => _ = self.leases.changed.wait_for(&mut state, wait),
                Some((Err(_), held)) => parking_lot::MutexGuard::unlocked(&mut state, || self.renew(&held)),
            }
        }
    }

    fn renew(&self, held: &Held) {
        let renewed =
            self.call_on(held, EphemeralOperation::Renew, |it, lease| it.accept(it.provider.renew(it.ty(), lease)));
        let mut lease = held.lease.lock();
        *lease = renewed.unwrap_or_else(|_| Lease { renew_at: None, ..lease.clone() });
    }

    fn call_on<T>(
        &self,
        held: &Held,
        operation: EphemeralOperation,
        call: impl FnOnce(&Instance, &Lease) -> Result<T, Diagnostics>,
    ) -> Outcome<T> {
        let block = self.graph.block(held.node).ok_or(crate::schedule::Failed)?;
        let instance = self.ok(self.stored_instance(block, held.address.clone(), held.provider.clone()))?;
        let lease = held.lease.lock().clone();
        self.ok(announced(&instance, operation, || call(&instance, &lease)))
    }
}

fn announced<T>(
    instance: &Instance,
    operation: EphemeralOperation,
    call: impl FnOnce() -> Result<T, Diagnostics>,
) -> Result<T, Diagnostics> {
    let (address, started) = (&instance.address, Instant::now());
    instance.walk.emit(Event::EphemeralStarted { address, operation });
    let result = call();
    instance.walk.emit(Event::EphemeralFinished {
        address,
        operation,
        elapsed: started.elapsed(),
        failed: result.is_err(),
    });
    result
}
