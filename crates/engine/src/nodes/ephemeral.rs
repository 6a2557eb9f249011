//! Opens ephemeral resources, renews them while the walk lasts, and closes them at its end.

use std::time::Instant;

use parking_lot::Mutex;
use terrane_config::Resource;
use terrane_diagnostic::{OrReport, Reported};
use terrane_model::{EphemeralOperation, Event, Mode};
use terrane_provider::{Answer, Lease};
use terrane_value::{Marks, Value};

use crate::halt::{Halt, try_all};
use crate::instance::{Instance, validated_config};
use crate::object::unread_object;
use crate::providers::OpenResource;
use crate::walk::Walk;

/// An instance whose configuration is not known yet stays closed.
pub fn open_instance(instance: &Instance, declared: &Resource) -> Result<Value, Reported> {
    instance.check_preconditions()?;
    let config = validated_config(instance, declared)?;
    let value = if config.has_unknown() {
        instance.walk.context.emit(Event::EphemeralDeferred { address: &instance.address });
        unread_object(instance.schema(), &config)
    } else {
        open(instance, &config)?
    };
    // The schema's sensitive attributes are only ephemeral, which hides them as well.
    let sensitive = config.paths_marked(Marks::SENSITIVE);
    let value = value.with_mark_at(Marks::SENSITIVE, &sensitive).with_marks(Marks::EPHEMERAL);
    instance.check_postconditions(&value)?;
    Ok(value)
}

fn open(instance: &Instance, config: &Value) -> Result<Value, Reported> {
    let config = config.without_marks_deep(Marks::ALL);
    let opened = call(instance, EphemeralOperation::Open, || instance.provider.open(instance.ty(), &config))?;
    instance.walk.leases.add(OpenResource {
        block: instance.block.id,
        address: instance.address.clone(),
        provider: instance.provider_address.clone(),
        lease: Mutex::new(opened.lease),
    });
    instance.check_conforms(&opened.value).or_report(instance.walk.sink)?;
    Ok(opened.value)
}

/// Keeps alive what `work` opens, and closes it afterwards.
pub fn with_leases(walk: &Walk, work: impl FnOnce() -> Result<(), Halt>) -> Result<(), Halt> {
    if !walk.graph.blocks.iter().any(|block| block.mode() == Mode::Ephemeral) {
        return work();
    }
    let renew_or_give_up = |resource: &OpenResource| match renew(walk, resource) {
        Ok(lease) => *resource.lease.lock() = lease,
        Err(_reported) => resource.lease.lock().renew_at = None,
    };
    let outcome = walk.leases.renewing(renew_or_give_up, work);
    try_all(walk.leases.take_for_closing(), |resource| close(walk, &resource))?;
    outcome
}

fn renew(walk: &Walk, resource: &OpenResource) -> Result<Lease, Reported> {
    let instance = instance_of(walk, resource)?;
    let lease = resource.lease.lock().clone();
    call(&instance, EphemeralOperation::Renew, || instance.provider.renew(instance.ty(), &lease))
}

fn close(walk: &Walk, resource: &OpenResource) -> Result<(), Reported> {
    let instance = instance_of(walk, resource)?;
    let lease = resource.lease.lock().clone();
    call(&instance, EphemeralOperation::Close, || instance.provider.close(instance.ty(), &lease))
}

fn instance_of<'a>(walk: &'a Walk<'a>, resource: &OpenResource) -> Result<Instance<'a>, Reported> {
    let block = &walk.graph.blocks[resource.block];
    Instance::at(walk, block, resource.address.clone(), resource.provider.clone()).or_report(walk.sink)
}

/// Makes a call to the provider, between the events that announce it.
fn call<T>(instance: &Instance, operation: EphemeralOperation, ask: impl FnOnce() -> Answer<T>) -> Result<T, Reported> {
    let Instance { walk, address, .. } = instance;
    let started = Instant::now();
    walk.context.emit(Event::EphemeralStarted { address, operation });
    let result = instance.accept(ask());
    let failed = result.is_err();
    walk.context.emit(Event::EphemeralFinished { address, operation, elapsed: started.elapsed(), failed });
    result
}
