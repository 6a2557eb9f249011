//! One instance of a block, with its scope and its provider at hand.

use std::sync::Arc;

use terrane_config::{Condition, KeyedReference, ProviderKey};
use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported, Sink};
use terrane_model::{Action, Checkable, InstanceAddress, InstanceKey, ProviderAddress, ResourceChange, schema};
use terrane_provider::{Answer, Problem, Provider, Remote, ResourceType};
use terrane_value::{Marks, Type, Value, ValueError, convert};

use crate::conditions::{ConditionRole, Owner};
use crate::evaluation::{BlockScope, Each, Frame, OwnValue, gather};
use crate::graph::{Block, Declaration};
use crate::object::{set_write_only_path, without_write_only};
use crate::providers::{argument_of, located, unpack};
use crate::walk::Walk;

pub const INVALID_OBJECT: &str = "Provider produced an invalid object";

#[derive(Clone)]
pub struct Instance<'a> {
    pub walk: &'a Walk<'a>,
    /// The walk's, unless the instance is read ahead.
    pub(super) sink: &'a Sink,
    pub block: &'a Block<'a>,
    pub address: InstanceAddress,
    pub provider_address: ProviderAddress,
    pub provider: Arc<dyn Provider>,
    /// Absent for an instance that is known only by its address.
    frame: Option<&'a Frame>,
    each: Each,
    /// What `caller` is in an action. It is unknown until something invokes that.
    pub(super) caller: Value,
    /// The private data of the approved plan, when an apply plans the change again.
    pub(super) planned_private: &'a [u8],
}

impl<'a> Instance<'a> {
    /// An instance that the configuration makes. Its block says which provider serves it.
    pub fn declared(
        walk: &'a Walk<'a>,
        block: &'a Block<'a>,
        frame: &'a Frame,
        key: InstanceKey,
        each: Each,
    ) -> Result<Instance<'a>, Reported> {
        let provider = match &block.provider_key {
            Some(key) => choose_provider(walk, block, key, frame, &each).or_report(walk.sink)?,
            None => block.provider.clone(),
        };
        let address = InstanceAddress { module: frame.address.clone(), resource: block.address.resource.clone(), key };
        let instance = Instance::at(walk, block, address, provider).or_report(walk.sink)?;
        Ok(Instance { frame: Some(frame), each, ..instance })
    }

    /// An instance whose address and provider are given, as by a state or a plan.
    pub fn at(
        walk: &'a Walk<'a>,
        block: &'a Block<'a>,
        address: InstanceAddress,
        provider_address: ProviderAddress,
    ) -> Result<Instance<'a>, Errors> {
        if let Some(profile) = walk.context.profile {
            profile.name_job(&address);
        }
        let real = walk.sessions.get(&provider_address).map_err(|errors| errors.map(|error| error.about(&address)))?;
        let provider = walk.context.policy.provider_of_instance(&address, &provider_address, real);
        Ok(Instance {
            walk,
            sink: walk.sink,
            block,
            each: Each::of_key(&address.key),
            address,
            provider_address,
            provider,
            frame: None,
            caller: Value::unknown(Type::Dynamic),
            planned_private: &[],
        })
    }

    /// The same instance, seeing the names of its module. There is none if the module's instance is gone.
    pub fn in_its_module(&self) -> Option<Instance<'a>> {
        let frame = self.frame.or_else(|| self.walk.values().frame_at(&self.address.module))?;
        Some(Instance { frame: Some(frame), ..self.clone() })
    }

    pub fn carrying_out(self, change: &'a ResourceChange) -> Instance<'a> {
        Instance { planned_private: &change.private, ..self }
    }

    pub(super) fn each(&self) -> &Each {
        &self.each
    }

    /// The same instance, for a caller that holds back what loading and reading its object report.
    pub fn reporting_to(&self, sink: &'a Sink) -> Instance<'a> {
        Instance { sink, ..self.clone() }
    }

    pub fn schema(&self) -> &schema::Block {
        &self.block.schema.block
    }

    pub fn ty(&self) -> ResourceType<'_> {
        ResourceType {
            mode: self.block.mode(),
            name: &self.address.resource.type_name,
            schema: &self.block.schema,
            meta: self.block.provider_meta.as_ref(),
        }
    }

    pub fn null(&self) -> Value {
        Value::null(self.schema().ty().clone())
    }

    /// A change that does nothing to an object, for the caller to fill in.
    pub fn no_change(&self, before: Option<&Remote>) -> ResourceChange {
        let (value, identity) = match before {
            Some(object) => (object.value.clone(), object.identity.clone()),
            None => (self.null(), None),
        };
        ResourceChange {
            address: self.address.clone(),
            moved_from: None,
            deposed: None,
            provider: self.provider_address.clone(),
            action: Action::NoOp,
            reason: None,
            before: value.clone(),
            after: value,
            before_identity: identity.clone(),
            after_identity: identity,
            replace_paths: Vec::new(),
            private: Vec::new(),
            importing: None,
        }
    }

    pub fn scope(&self) -> BlockScope<'_> {
        let scope = match self.frame {
            Some(frame) => self.walk.scope(frame),
            None => {
                let config = self.walk.context.config;
                let module = config.module(&self.block.address.module).unwrap_or(config.root());
                BlockScope::without_frame(&self.walk.evaluator, module)
            }
        };
        scope.for_node(self.block.node).with_each(&self.each).with_caller(&self.caller)
    }

    /// The scope in which `self` is `object`, and the name of the block gives `whole`.
    pub fn scope_with_self<'s>(&'s self, object: &'s Value, whole: &'s dyn Fn() -> Value) -> BlockScope<'s> {
        self.scope().with_own(OwnValue { name: &self.address.resource, object, whole })
    }

    /// The value of the block, were this its only instance.
    pub fn alone(&self, object: &Value) -> Value {
        match self.block.declaration {
            Declaration::Declared(config) if self.walk.rules.has_real_instances() => {
                gather(&config.repetition, [(self.address.key.clone(), object.clone())])
            }
            _ => Value::unknown(Type::Dynamic),
        }
    }

    /// The instance that an entry of `replace_triggered_by` or `actions` names.
    pub fn referred(&self, reference: &KeyedReference) -> Result<InstanceAddress, Reported> {
        let key = self.scope().instance_key(reference.key.as_ref()).or_report(self.sink)?;
        Ok(InstanceAddress { module: self.address.module.clone(), resource: reference.resource.clone(), key })
    }

    /// The result of a call that had no error. All that the provider said is reported.
    pub fn accept<T>(&self, answer: Answer<T>) -> Result<T, Reported> {
        self.unpack(answer).or_report(self.sink)
    }

    /// The same, for a caller that may excuse or reword the errors.
    pub fn unpack<T>(&self, answer: Answer<T>) -> Result<T, Errors> {
        unpack(answer, self.sink, |problem| self.locate(problem))
    }

    /// Gives a problem the address of this instance, and a place in its block.
    pub fn locate(&self, problem: impl Into<Problem>) -> Diagnostic {
        let mut problem = problem.into();
        let body = match self.block.declaration {
            Declaration::Declared(config) => Some(&config.body),
            Declaration::Orphan { .. } => {
                // A block may be generated for it, once the plan is complete.
                problem.diagnostic.argument = argument_of(&problem);
                None
            }
        };
        self.scope().claim(located(problem, body, self.schema(), self.block.span()).about(&self.address))
    }

    /// Reports an error about this instance.
    pub fn fail(&self, problem: impl Into<Problem>) -> Reported {
        self.sink.fail(self.locate(problem))
    }

    /// The error for a provider that has broken its side of the protocol.
    pub fn breach(&self, summary: &str, fault: ValueError) -> Diagnostic {
        let detail = format!("Provider {} did so for {}: {fault}.", self.provider_address.source, self.address);
        let hint = "This is a fault in the provider: report it there, or try another version.";
        self.locate(Diagnostic::error(summary).detail(detail).hint(hint))
    }

    /// Refuses an answer of the wrong type.
    pub fn check_conforms(&self, value: &Value) -> Result<(), Diagnostic> {
        if value.ty().conforms_to(self.schema().ty()) || value.is_null() {
            return Ok(());
        }
        match value.ty().conformance_errors(self.schema().ty()).into_iter().next() {
            Some(fault) => Err(self.breach(INVALID_OBJECT, fault)),
            None => Ok(()),
        }
    }

    /// Refuses an answer that no state may hold.
    pub fn check_storable(&self, value: &Value) -> Result<(), Diagnostic> {
        self.check_conforms(value)?;
        let fault = match set_write_only_path(self.schema(), value) {
            Some(path) => ValueError { path, message: "it is write-only, and came back with a value".into() },
            None if value.has_unknown() => ValueError::new("it holds a value that is not known"),
            None => return Ok(()),
        };
        Err(self.breach(INVALID_OBJECT, fault))
    }

    /// An answer of the provider's, with the marks of what it was made from and those of the schema.
    pub fn remarked(&self, answer: &Value, from: &Value) -> Value {
        if !from.has_marks() {
            return self.schema().mark_sensitive(answer);
        }
        let paths = without_write_only(self.schema(), from).paths_marked(Marks::SENSITIVE);
        self.schema().mark_sensitive(&answer.with_mark_at(Marks::SENSITIVE, &paths))
    }

    pub fn check_preconditions(&self) -> Result<(), Reported> {
        self.require(self.block.preconditions(), ConditionRole::Precondition, self.scope())
    }

    pub fn check_postconditions(&self, object: &Value) -> Result<(), Reported> {
        let whole = || self.alone(object);
        self.require(self.block.postconditions(), ConditionRole::Postcondition, self.scope_with_self(object, &whole))
    }

    fn require(&self, conditions: &[Condition], role: ConditionRole, scope: BlockScope) -> Result<(), Reported> {
        if !self.block.has_conditions() {
            return Ok(());
        }
        let subject = Checkable::Resource(self.address.resource.clone());
        let owner = Owner { module: &self.address.module, subject: &subject, key: &self.address.key };
        self.walk.conditions.tally.expect(owner);
        self.walk.conditions.require(conditions, role, owner, &scope)
    }
}

/// Chooses among the instances of a provider that has `for_each`.
fn choose_provider(
    walk: &Walk,
    block: &Block,
    key: &ProviderKey,
    frame: &Frame,
    each: &Each,
) -> Result<ProviderAddress, Errors> {
    // The key may be written in a call further out, where it sees the `count` or `each` of that call.
    let mut frame = frame;
    let mut each = each;
    while frame.address.steps().len() > key.module.names().len()
        && let Some(caller) = walk.values().caller_of(frame)
    {
        each = &frame.each;
        frame = caller;
    }
    let value = walk.scope(frame).with_each(each).evaluate(&key.expression)?;
    if !walk.rules.has_real_instances() {
        return Ok(block.provider.clone());
    }
    let place = key.expression.span();
    let chosen = match convert(&value, &Type::String) {
        Ok(text) if !text.has_marks() => InstanceKey::from_value(&text),
        _ => None,
    };
    let Some(chosen) = chosen else {
        return Err(Diagnostic::error("Invalid provider instance key")
            .at(place)
            .detail("The key must be a string that is known during the plan, and neither sensitive nor ephemeral.")
            .hint("Base it on each.key, a variable or a local.")
            .into());
    };
    let address = block.provider.with_key(chosen);
    walk.sessions.get(&address).map_err(|errors| errors.map(|error| error.at(place)))?;
    Ok(address)
}
