//! Deletes, of current objects and of deposed ones.

use std::time::Instant;

use terrane_config::When;
use terrane_model::{DeposedKey, Event, ObjectId, Operation};
use terrane_provider::Remote;

use super::Applier;
use super::provision::{provision, provisioners_of};
use super::write::{Attempt, attempt};
use crate::found::Diagnostics;
use crate::plan::plan_delete;
use crate::walk::{Instance, Loaded};

impl Applier<'_> {
    pub(super) fn delete(&self, index: usize) -> Result<(), Diagnostics> {
        let (change, block) = (&self.plan.changes[index], self.walk.graph.block(self.steps.owners[index]));
        let (address, deposed) = (&change.address, change.deposed.or(self.progress[index].deposed.get().copied()));
        let Some((block, stored)) = block.zip(self.stored(address, deposed)) else { return Ok(()) };
        let instance = &self.walk.stored_instance(block, address.clone(), change.provider.clone())?;
        let loaded = instance.load(&stored)?;
        let private = if deposed.is_some() { plan_delete(instance, &loaded.remote)? } else { change.private.clone() };

        let (operation, started) = (Operation::Delete, Instant::now());
        self.walk.emit(Event::Started { address, deposed, operation, id: ObjectId::of(&loaded.remote.value) });
        let result = self.carry_out_delete(instance, deposed, &loaded, private);
        self.walk.emit(Event::Finished {
            address,
            deposed,
            operation,
            id: None,
            elapsed: started.elapsed(),
            failed: result.is_err(),
        });
        result
    }

    fn carry_out_delete(
        &self,
        instance: &Instance,
        deposed: Option<DeposedKey>,
        prior: &Loaded,
        private: Vec<u8>,
    ) -> Result<(), Diagnostics> {
        let value = &prior.remote.value;
        let provisions = provisioners_of(instance.block).iter().any(|provisioner| provisioner.when == When::Destroy);
        if provisions && deposed.is_none() && !prior.stored.tainted {
            self.ask_to_start()?;
            provision(instance, When::Destroy, value, &|| instance.alone(value))?;
        }
        self.announce(instance, deposed, Operation::Delete)?;
        let planned = Remote { value: instance.null(), private, identity: prior.remote.identity.clone() };
        let Attempt { object, errors } = attempt(instance, value, &planned, &planned.value);
        let left = match object {
            None => return Err(errors),
            Some(_) if !errors.has_errors() => return Ok(self.put(instance, deposed, None)?),
            Some(left) if left.value.is_null() => prior.stored.clone(),
            Some(left) => {
                instance.store(&Remote { value: instance.remarked(&left.value, value), ..left }, &prior.stored)?
            }
        };
        _ = self.put(instance, deposed, Some(left));
        Err(errors)
    }
}
