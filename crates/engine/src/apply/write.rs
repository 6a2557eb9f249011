//! Creates, updates and reads.

use std::sync::Arc;
use std::time::Instant;

use terrane_config::When;
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_model::state::Object;
use terrane_model::{Action, DeposedKey, Event, ObjectId, Operation, Record, ReplaceOrder, ResourceChange};
use terrane_provider::Remote;
use terrane_value::{Value, ValueError};

use super::applier::{Applier, Declared, Progress};
use super::attempt::{Attempt, attempt};
use super::ledger::Ledger;
use super::provision::provision;
use crate::instance::{Instance, Loaded, Prior, load, memory_of, plan_change, read_data, store, validated_config};
use crate::object::{equal, misfit};
use crate::steps::{ChangeId, OwnedChange};

pub fn write(applier: &Applier, id: ChangeId) -> Result<(), Reported> {
    let OwnedChange { change, block } = applier.steps.changes[id];
    let progress = &applier.progress[id];
    let Some(declared) = progress.declared.get() else {
        return Err(applier.walk.sink.fail(no_longer_declared(change)));
    };
    let key = change.address.key.clone();
    let instance = Instance::declared(applier.walk, block, declared.frame, key, declared.each.clone())?;
    let instance = &instance.carrying_out(change);
    let writer = Writer { applier, ledger: applier.ledger, id, change, progress, declared, instance };
    instance.check_preconditions()?;
    let value = match change.action {
        Action::NoOp => change.after.clone(),
        Action::Read => writer.read()?,
        _ => writer.create_or_update()?,
    };
    instance.check_postconditions(progress.written.get_or_init(|| value))
}

/// The write of one instance.
struct Writer<'w, 'a> {
    applier: &'w Applier<'a>,
    ledger: &'w Ledger<'w>,
    id: ChangeId,
    change: &'w ResourceChange,
    progress: &'w Progress<'a>,
    declared: &'w Declared<'a>,
    instance: &'w Instance<'w>,
}

impl Writer<'_, '_> {
    fn read(&self) -> Result<Value, Reported> {
        let config = self.known_config()?;
        // Where a check's read fails, Terraform stores the configuration (lifecycle/check-scoped-data).
        let value = read_data(self.instance, &config, || config.clone()).or_report(self.instance.walk.sink)?;
        self.put(Some(store(self.instance, &Remote::new(value.clone()), &Object::default())?))?;
        Ok(value)
    }

    fn create_or_update(&self) -> Result<Value, Reported> {
        let address = &self.change.address;
        let prior = match self.ledger.stored(address, None) {
            Some(stored) if self.change.action == Action::Update => Some(load(self.instance, &stored)?),
            _ => None,
        };
        let config = self.known_config()?;
        let Some(planned) = self.plan_again(&config, prior.as_ref())? else {
            return Ok(match prior {
                Some(prior) => prior.remote.value,
                None => self.change.after.clone(),
            });
        };
        if matches!(self.change.action, Action::Replace(ReplaceOrder::CreateFirst | ReplaceOrder::CreateThenForget)) {
            self.depose()?;
        }

        let context = self.instance.walk.context;
        let (operation, id) = match &prior {
            Some(prior) => (Operation::Update, ObjectId::of(&prior.remote.value)),
            None => (Operation::Create, None),
        };
        let started = Instant::now();
        context.emit(Event::Started { address, deposed: None, operation, id });
        let result = match &prior {
            Some(prior) => self.update(prior, &planned, &config),
            None => self.create(&planned, &config),
        };
        self.restore_unless_replaced();
        let id = result.as_ref().ok().and_then(ObjectId::of);
        let failed = result.is_err();
        context.emit(Event::Finished { address, deposed: None, operation, id, elapsed: started.elapsed(), failed });
        if result.is_ok() && self.change.action.forgets() {
            self.ledger.put(self.instance, self.progress.deposed.get().copied(), None)?;
            context.emit(Event::Forgotten { address });
        }
        result
    }

    fn known_config(&self) -> Result<Value, Reported> {
        let config = validated_config(self.instance, self.declared.config)?;
        if config.has_unknown() {
            let address = &self.change.address;
            let error = Diagnostic::error("Configuration contains unknown value")
                .detail(format!("{address} refers to an instance that this apply leaves out, or that does not exist."))
                .hint("Take that instance in with -target too, or apply without -target.");
            return Err(self.instance.fail(error));
        }
        Ok(config)
    }

    /// Plans once more, now that every value is known. Gives nothing if an update turns out to change nothing.
    fn plan_again(&self, config: &Value, prior: Option<&Loaded>) -> Result<Option<Remote>, Reported> {
        let object = prior.map(|prior| &prior.remote);
        let prior = Prior { object, tainted: false, forced: None, order: ReplaceOrder::DeleteFirst };
        let again = plan_change(self.instance, config, prior)?;
        let fault = match again.action {
            Action::Replace(_) => Some(ValueError::new("it was planned as an update, and would now be replaced")),
            _ => misfit(&self.change.after.unmark_deep().0, &again.after.value.unmark_deep().0),
        };
        if let Some(fault) = fault {
            let hint =
                "Make a new plan. If no file that the configuration reads has changed, report this to the provider.";
            let error = Diagnostic::error("Provider produced inconsistent final plan")
                .detail(format!("{} no longer comes out as it was planned: {fault}.", self.change.address))
                .hint(hint);
            return Err(self.instance.fail(error));
        }
        Ok(if again.action == Action::NoOp { None } else { Some(again.after) })
    }

    /// Sets the old object aside, under a key that none of the instance's objects has.
    fn depose(&self) -> Result<(), Reported> {
        let address = &self.change.address;
        let mut key = DeposedKey(rand::random());
        while self.ledger.stored(address, Some(key)).is_some() {
            key = DeposedKey(rand::random());
        }
        self.progress.deposed.get_or_init(|| key);
        let deposed = self.ledger.record(Record::Depose { address: address.clone(), key });
        if deposed.is_err() {
            _ = self.ledger.record(Record::Restore { address: address.clone(), key });
        }
        deposed
    }

    /// The old object takes its place again if no new one has resulted.
    fn restore_unless_replaced(&self) {
        let address = &self.change.address;
        if let Some(key) = self.progress.deposed.get()
            && self.ledger.stored(address, None).is_none()
        {
            _ = self.ledger.record(Record::Restore { address: address.clone(), key: *key });
        }
    }

    fn update(&self, prior: &Loaded, planned: &Remote, config: &Value) -> Result<Value, Reported> {
        // If only the sensitivity differs, the provider has nothing to do.
        let Attempt { object, outcome } = if equal(&planned.value, &prior.remote.value) {
            Attempt { object: Remote { value: planned.value.clone(), ..prior.remote.clone() }, outcome: Ok(()) }
        } else {
            self.ledger.announce(self.instance, None, Operation::Update)?;
            attempt(self.instance, &prior.remote.value, planned, config)?
        };
        let mut base = self.bookkeeping(Some(&prior.stored));
        if outcome.is_err() {
            // An update that failed may have left the object using what it used before.
            base.dependencies = prior.stored.dependencies.clone();
        }
        let stored = if object.value.is_null() { prior.stored.clone() } else { store(self.instance, &object, &base)? };
        self.put(Some(stored))?;
        outcome?;
        Ok(object.value)
    }

    /// The object is stored as tainted until its provisioners have finished.
    fn create(&self, planned: &Remote, config: &Value) -> Result<Value, Reported> {
        self.ledger.announce(self.instance, None, Operation::Create)?;
        let Attempt { object, outcome } = attempt(self.instance, &self.instance.null(), planned, config)?;
        if object.value.is_null() {
            self.put(None)?;
            return outcome.and(Ok(object.value));
        }
        let has_provisioners = self.instance.block.has_provisioners(When::Create);
        let base = Object { tainted: has_provisioners || outcome.is_err(), ..self.bookkeeping(None) };
        let stored = store(self.instance, &object, &base)?;
        self.put(Some(stored.clone()))?;
        outcome?;
        if has_provisioners {
            self.provision_new(&object.value)?;
            self.put(Some(Arc::new(Object { tainted: false, ..(*stored).clone() })))?;
        }
        Ok(object.value)
    }

    /// A provisioner that names its own block sees the new object in it.
    fn provision_new(&self, object: &Value) -> Result<(), Reported> {
        self.progress.written.get_or_init(|| object.clone());
        let Declared { config, frame, .. } = self.declared;
        let whole = || self.applier.block_value(self.instance.block, &config.repetition, frame);
        provision(self.instance, When::Create, object, &whole)
    }

    /// What is stored of an object beside the provider's word.
    fn bookkeeping(&self, prior: Option<&Object>) -> Object {
        let steps = self.applier.steps;
        Object {
            dependencies: steps.changes.configured_dependencies(self.id).clone(),
            create_before_destroy: steps.creating_first.contains(self.id),
            provisioners: memory_of(self.instance.block, prior),
            skip_destroy: self.instance.block.keeps_objects(),
            ..prior.cloned().unwrap_or_default()
        }
    }

    fn put(&self, object: Option<Arc<Object>>) -> Result<(), Reported> {
        self.ledger.put(self.instance, None, object)
    }
}

fn no_longer_declared(change: &ResourceChange) -> Diagnostic {
    let address = &change.address;
    Diagnostic::error("The instances have changed since the plan")
        .about(address)
        .detail(format!("`count` or `for_each` no longer makes {address}. A file that it reads may have changed."))
        .hint("Make a new plan.")
}
