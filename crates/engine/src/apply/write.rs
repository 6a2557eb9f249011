//! Creates, updates and reads.

use std::sync::Arc;
use std::time::Instant;

use terrane_config::When;
use terrane_diagnostic::Diagnostic;
use terrane_model::state::Object;
use terrane_model::{
    Action, DeposedKey, Event, InstanceKey, ObjectId, Operation, Record, ReplaceOrder, ResourceChange,
};
use terrane_provider::{ApplyRequest, Remote, Written};
use terrane_value::{Marks, Value, ValueError};

use super::Applier;
use super::provision::{memory_of, provision, provisioners_of};
use crate::found::Diagnostics;
use crate::object::{equal, misfit, without_write_only};
use crate::plan::{Prior, plan_change};
use crate::schedule::Outcome;
use crate::walk::{Instance, Loaded, unmarked};

const INCONSISTENT_RESULT: &str = "Provider produced inconsistent result after apply";

/// What a call to change an object came to.
pub(super) struct Attempt {
    /// Absent if the provider never answered. Its value is null if there is no object.
    pub object: Option<Remote>,
    pub errors: Diagnostics,
}

impl Applier<'_> {
    pub(super) fn write(&self, index: usize) -> Result<(), Diagnostics> {
        let (change, block) = (&self.plan.changes[index], self.walk.graph.block(self.steps.owners[index]));
        let (block, (frame, each)) =
            block.zip(self.progress[index].declared.get()).ok_or_else(|| no_longer_declared(change))?;
        let instance = &self.walk.declared_instance(block, frame, change.address.key.clone(), each.clone())?;
        instance.preconditions()?;
        let value = match change.action {
            Action::NoOp => change.after.clone(),
            Action::Read => self.read(instance)?,
            _ => self.create_or_update(instance, index)?,
        };
        instance.postconditions(self.progress[index].written.get_or_init(|| value))
    }

    fn read(&self, instance: &Instance) -> Result<Value, Diagnostics> {
        let config = known_config(instance)?;
        // Where a check's read fails, Terraform stores the configuration (lifecycle/check-scoped-data).
        let value = instance.excused_by_check(instance.read_data(&config))?.unwrap_or(config);
        self.put(instance, None, Some(instance.store(&Remote::new(value.clone()), &Object::default())?))?;
        Ok(value)
    }

    pub(super) fn put(&self, instance: &Instance, deposed: Option<DeposedKey>, object: Option<Arc<Object>>) -> Outcome {
        if object.is_none() {
            self.reached.lock().insert(instance.address.resource_address(), None);
        }
        let provider = instance.provider_address.with_key(InstanceKey::None);
        self.record(Record::Object { address: instance.address.clone(), deposed, provider, object })
    }

    fn create_or_update(&self, instance: &Instance, index: usize) -> Result<Value, Diagnostics> {
        let change = &self.plan.changes[index];
        let stored = self.stored(&change.address, None).filter(|_| change.action == Action::Update);
        let prior = stored.map(|stored| instance.load(&stored)).transpose()?;
        let config = known_config(instance)?;
        let Some(planned) = plan_again(instance, change, &config, prior.as_ref())? else {
            return Ok(prior.map_or_else(|| change.after.clone(), |prior| prior.remote.value));
        };
        let (address, operation) =
            (&change.address, if prior.is_some() { Operation::Update } else { Operation::Create });
        if change.action == Action::Replace(ReplaceOrder::CreateFirst) {
            self.depose(index)?;
        }
        let (started, id) = (Instant::now(), prior.as_ref().and_then(|prior| ObjectId::of(&prior.remote.value)));
        self.walk.emit(Event::Started { address, deposed: None, operation, id });
        let result = match &prior {
            Some(prior) => self.update(instance, index, prior, &planned, &config),
            None => self.create(instance, index, &planned, &config),
        };
        if let Some(key) = self.progress[index].deposed.get().filter(|_| self.stored(address, None).is_none()) {
            _ = self.record(Record::Restore { address: address.clone(), key: *key });
        }
        let id = result.as_ref().ok().and_then(ObjectId::of);
        self.walk.emit(Event::Finished {
            address,
            deposed: None,
            operation,
            id,
            elapsed: started.elapsed(),
            failed: result.is_err(),
        });
        result
    }

    fn depose(&self, index: usize) -> Outcome {
        let address = &self.plan.changes[index].address;
        let mut keys = std::iter::repeat_with(|| DeposedKey(rand::random()));
        let key = *self.progress[index]
            .deposed
            .get_or_init(|| keys.find(|key| self.stored(address, Some(*key)).is_none()).unwrap_or(DeposedKey(0)));
        self.record(Record::Depose { address: address.clone(), key })
            .inspect_err(|_| _ = self.record(Record::Restore { address: address.clone(), key }))
    }

    /// What is stored of an object beside the provider's word.
    fn bookkeeping(&self, instance: &Instance, index: usize, prior: Option<&Loaded>) -> Object {
        let (node, prior) = (self.steps.owners[index], prior.map(|prior| &*prior.stored));
        Object {
            dependencies: self.steps.blocks[&node].dependencies.clone(),
            create_before_destroy: self.steps.creates_first[index],
            provisioners: memory_of(instance.block, prior),
            ..prior.cloned().unwrap_or_default()
        }
    }

    fn update(
        &self,
        instance: &Instance,
        index: usize,
        prior: &Loaded,
        planned: &Remote,
        config: &Value,
    ) -> Result<Value, Diagnostics> {
        let base = self.bookkeeping(instance, index, Some(prior));
        // If only the sensitivity differs, the provider has nothing to do.
        let Attempt { object, errors } = if equal(&planned.value, &prior.remote.value) {
            Attempt {
                object: Some(Remote { value: planned.value.clone(), ..prior.remote.clone() }),
                errors: Diagnostics::new(),
            }
        } else {
            self.announce(instance, None, Operation::Update)?;
            attempt(instance, &prior.remote.value, planned, config)
        };
        let Some(object) = object else { return Err(errors) };
        // An update that failed may have left the object using what it used before.
        let base =
            if errors.has_errors() { Object { dependencies: prior.stored.dependencies.clone(), ..base } } else { base };
        let stored = if object.value.is_null() { prior.stored.clone() } else { instance.store(&object, &base)? };
        if self.put(instance, None, Some(stored)).is_err() || errors.has_errors() {
            Err(errors)
        } else {
            Ok(object.value)
        }
    }

    /// The object is stored as tainted until its provisioners have finished.
    fn create(
        &self,
        instance: &Instance,
        index: usize,
        planned: &Remote,
        config: &Value,
    ) -> Result<Value, Diagnostics> {
        self.announce(instance, None, Operation::Create)?;
        let Attempt { object, errors } = attempt(instance, &instance.null(), planned, config);
        let Some(object) = object else { return Err(errors) };
        let provisions = provisioners_of(instance.block).iter().any(|it| it.when == When::Create);
        let base = Object { tainted: provisions || errors.has_errors(), ..self.bookkeeping(instance, index, None) };
        let stored = (!object.value.is_null()).then(|| instance.store(&object, &base)).transpose()?;
        if self.put(instance, None, stored.clone()).is_err() || errors.has_errors() {
            return Err(errors);
        }
        if let Some(stored) = stored.filter(|_| provisions) {
            self.provision_new(instance, index, &object.value)?;
            self.put(instance, None, Some(Arc::new(Object { tainted: false, ..(*stored).clone() })))?;
        }
        Ok(object.value)
    }

    fn provision_new(&self, instance: &Instance, index: usize, object: &Value) -> Result<(), Diagnostics> {
        self.progress[index].written.get_or_init(|| object.clone());
        let whole = || {
            instance
                .frame
                .map_or_else(|| instance.alone(object), |frame| self.block_value(self.steps.owners[index], frame))
        };
        provision(instance, When::Create, object, &whole)
    }
}

fn no_longer_declared(change: &ResourceChange) -> Diagnostic {
    Diagnostic::error("The instances have changed since the plan")
        .about(&change.address)
        .detail(format!(
            "`count` or `for_each` no longer makes {}. A file that it reads may have changed.",
            change.address
        ))
        .hint("Make a new plan.")
}

fn known_config(instance: &Instance) -> Result<Value, Diagnostics> {
    let config = instance.validated_config()?;
    if config.has_unknown() {
        let error = Diagnostic::error("Configuration contains unknown value")
            .detail(format!(
                "{} refers to an instance that this apply leaves out, or that does not exist.",
                instance.address
            ))
            .hint("Take that instance in with -target too, or apply without -target.");
        return Err(instance.locate(error).into());
    }
    Ok(config)
}

/// Plans once more, now that every value is known. Gives nothing if an update turns out to change nothing.
fn plan_again(
    instance: &Instance,
    change: &ResourceChange,
    config: &Value,
    prior: Option<&Loaded>,
) -> Result<Option<Remote>, Diagnostics> {
    let object = prior.map(|prior| &prior.remote);
    let again = plan_change(
        instance,
        config,
        Prior { object, tainted: false, forced: None, order: ReplaceOrder::DeleteFirst },
    )?;
    let fault = match again.action {
        Action::Replace(_) => Some(ValueError::new("it was planned as an update, and would now be replaced")),
        _ => misfit(&change.after.unmark_deep().0, &again.after.value.unmark_deep().0),
    };
    let Some(fault) = fault else { return Ok((again.action != Action::NoOp).then_some(again.after)) };
    let error = Diagnostic::error("Provider produced inconsistent final plan")
        .detail(format!("{} no longer comes out as it was planned: {fault}.", instance.address))
        .hint("Make a new plan. If no file that the configuration reads has changed, report this to the provider.");
    Err(instance.locate(error).into())
}

/// Makes the call. Whatever came back is made fit to store, even beside errors, so that no object is lost.
pub(super) fn attempt(instance: &Instance, prior: &Value, planned: &Remote, config: &Value) -> Attempt {
    let plain = |value: &Value| value.without_marks_deep(Marks::ALL);
    let request = ApplyRequest { prior: &plain(prior), planned: &unmarked(planned), config: &plain(config) };
    let answer = instance.provider.apply(instance.ty(), request);
    let mut errors: Diagnostics = answer.problems.into_iter().map(|problem| instance.locate(problem)).collect();
    let Some(Written { object, legacy }) =
        answer.result.filter(|it| errors.ok(instance.conforming(&it.object.value)).is_some())
    else {
        errors.push(instance.locate(outcome_unknown(instance)));
        return Attempt { object: None, errors };
    };
    if !errors.has_errors() {
        errors.ok(check_result(instance, &planned.value, &object.value, legacy));
    }
    if !errors.has_errors() {
        instance.walk.report(std::mem::take(&mut errors));
    }
    let value = without_write_only(instance.schema(), &object.value.unknown_as_null());
    Attempt { object: Some(Remote { value: instance.remarked(&value, &planned.value), ..object }), errors }
}

fn check_result(instance: &Instance, planned: &Value, result: &Value, legacy: bool) -> Result<(), Diagnostics> {
    instance.storable(result)?;
    let fault = match (planned.is_null(), result.is_null()) {
        (true, false) => Some(ValueError::new("it should be gone, and still exists")),
        (false, true) => Some(ValueError::new("it should exist, and is absent")),
        _ if legacy => None,
        _ => misfit(&planned.unmark_deep().0, result),
    };
    fault.map_or(Ok(()), |fault| Err(instance.breach(INCONSISTENT_RESULT, fault)))
}

fn outcome_unknown(instance: &Instance) -> Diagnostic {
    Diagnostic::warning("The outcome of a change is not known")
        .detail(format!(
            "The provider gave no usable answer for {}, so the change may or may not have happened.",
            instance.address
        ))
        .hint("Look for the object before the next apply, and import it if it exists and is not in the state.")
}
