//! Deletes, of current objects and of deposed ones.

use std::time::Instant;

use terrane_config::When;
use terrane_diagnostic::{OrReport, Reported};
use terrane_model::{DeposedKey, Event, ObjectId, Operation, TriggerEvent};
use terrane_provider::Remote;

use super::applier::Applier;
use super::attempt::{Attempt, attempt};
use super::invoke::invoke_around_delete;
use super::ledger::Ledger;
use super::provision::provision;
use crate::instance::{Instance, Loaded, load, plan_delete, store};
use crate::steps::{ChangeId, OwnedChange};

pub fn delete(applier: &Applier, id: ChangeId) -> Result<(), Reported> {
    let Applier { walk, ledger, .. } = applier;
    let OwnedChange { change, block } = applier.steps.changes[id];
    let address = &change.address;
    // A replacement that was made first has deposed the old object.
    let deposed = change.deposed.or(applier.progress[id].deposed.get().copied());
    let Some(stored) = ledger.stored(address, deposed) else { return Ok(()) };
    let instance = &Instance::at(walk, block, address.clone(), change.provider.clone()).or_report(walk.sink)?;
    let prior = load(instance, &stored)?;
    let private = if deposed.is_some() { plan_delete(instance, &prior.remote)? } else { change.private.clone() };

    invoke_around_delete(applier, id, TriggerEvent::BeforeDestroy)?;
    let operation = Operation::Delete;
    let started = Instant::now();
    walk.context.emit(Event::Started { address, deposed, operation, id: ObjectId::of(&prior.remote.value) });
    let result = carry_out(ledger, instance, deposed, &prior, private);
    let failed = result.is_err();
    walk.context.emit(Event::Finished { address, deposed, operation, id: None, elapsed: started.elapsed(), failed });
    result?;
    invoke_around_delete(applier, id, TriggerEvent::AfterDestroy)
}

fn carry_out(
    ledger: &Ledger,
    instance: &Instance,
    deposed: Option<DeposedKey>,
    prior: &Loaded,
    private: Vec<u8>,
) -> Result<(), Reported> {
    let value = &prior.remote.value;
    if instance.block.has_provisioners(When::Destroy) && deposed.is_none() && !prior.stored.tainted {
        ledger.ask_to_start()?;
        provision(instance, When::Destroy, value, &|| instance.alone(value))?;
    }
    ledger.announce(instance, deposed, Operation::Delete)?;
    let planned = Remote { value: instance.null(), private, identity: prior.remote.identity.clone() };
    let Attempt { object: left, outcome } = attempt(instance, value, &planned, &planned.value)?;
    if outcome.is_ok() {
        return ledger.put(instance, deposed, None);
    }
    // After a failure the object stays in the state, even if the provider says that it is gone.
    let kept = if left.value.is_null() {
        prior.stored.clone()
    } else {
        store(instance, &Remote { value: instance.remarked(&left.value, value), ..left }, &prior.stored)?
    };
    ledger.put(instance, deposed, Some(kept))?;
    outcome
}
