//! One instance of a block, with its provider at hand.

use std::sync::Arc;

use terrane_config::KeyedReference;
use terrane_diagnostic::{Diagnostic, Span};
use terrane_eval::locate;
use terrane_model::schema;
use terrane_model::{
    Action, Checkable, Event, InstanceAddress, InstanceKey, Mode, ObjectId, Operation, ProviderAddress,
    ResourceAddress, ResourceChange,
};
use terrane_provider::{Answer, Problem, Provider, Remote, ResourceType};
use terrane_syntax::Body;
use terrane_value::{Marks, Value, ValueError};

use super::{BlockScope, Each, Frame, OwnValue, Reader, Stage, Walk, gather, unstorable};
use crate::found::Diagnostics;
use crate::graph::Block;
use crate::object::without_write_only;

pub struct Instance<'a> {
    pub walk: &'a Walk<'a>,
    pub block: &'a Block<'a>,
    pub address: InstanceAddress,
    pub provider_address: ProviderAddress,
    pub provider: Arc<dyn Provider>,
    /// Absent for an object that is no longer declared.
    pub frame: Option<&'a Frame>,
    pub each: Each,
}

impl<'a> Walk<'a> {
    pub fn declared_instance(
        &'a self,
        block: &'a Block<'a>,
        frame: &'a Frame,
        key: InstanceKey,
        each: Each,
    ) -> Result<Instance<'a>, Diagnostics> {
        let address =
            ResourceAddress { module: frame.address.clone(), resource: block.address.resource.clone() }.instance(key);
        let provider = self.provider_for(block, frame, &each)?;
        Ok(Instance { frame: Some(frame), each, ..self.stored_instance(block, address, provider)? })
    }

    pub fn stored_instance(
        &'a self,
        block: &'a Block<'a>,
        address: InstanceAddress,
        provider_address: ProviderAddress,
    ) -> Result<Instance<'a>, Diagnostics> {
        self.context.profile.inspect(|profile| profile.name_job(&address));
        let about =
            |errors: Diagnostics| errors.into_iter().map(|error| error.about(&address)).collect::<Diagnostics>();
        let provider = self.session(&provider_address).map_err(about)?;
        let provider = self.context.policy.provider_of_instance(&address, &provider_address, provider);
        Ok(Instance {
            walk: self,
            block,
            each: Each::of_key(&address.key),
            address,
            provider_address,
            provider,
            frame: None,
        })
    }

    /// The result of a call that had no error. Its warnings are reported either way.
    pub(super) fn accept<T>(
        &self,
        answer: Answer<T>,
        locate: impl Fn(Problem) -> Diagnostic,
    ) -> Result<T, Diagnostics> {
        let failed = answer.has_errors();
        let diagnostics: Diagnostics = answer.problems.into_iter().map(locate).collect();
        match answer.result.filter(|_| !failed) {
            Some(result) if diagnostics.is_empty() => Ok(result),
            Some(result) => {
                self.report(diagnostics);
                Ok(result)
            }
            None if failed => Err(diagnostics),
            None => Err(Diagnostic::error("The provider gave neither a result nor an error").into()),
        }
    }
}

/// Points a provider's diagnostic at the attribute that it is about, or else at the block.
pub fn located(problem: Problem, body: Option<&Body>, schema: &schema::Block, block: Option<&Span>) -> Diagnostic {
    let attribute =
        problem.path.filter(|path| !path.is_empty()).zip(body).map(|(path, body)| locate(body, schema, &path));
    attribute.as_ref().or(block).into_iter().fold(problem.diagnostic, Diagnostic::or_at)
}

impl Instance<'_> {
    pub fn schema(&self) -> &schema::Block {
        &self.block.schema.block
    }

    pub fn ty(&self) -> ResourceType<'_> {
        let resource = &self.address.resource;
        ResourceType {
            mode: resource.mode,
            name: &resource.type_name,
            schema: &self.block.schema,
            meta: self.block.meta.as_ref(),
        }
    }

    pub fn null(&self) -> Value {
        Value::null(self.schema().ty().clone())
    }

    /// A change that does nothing to an object, for the caller to fill in.
    pub fn no_change(&self, before: Option<&Remote>) -> ResourceChange {
        let (value, identity) =
            before.map_or_else(|| (self.null(), None), |it| (it.value.clone(), it.identity.clone()));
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
        let module =
            || self.walk.context.config.module(&self.block.address.module).unwrap_or(self.walk.context.config.root());
        self.frame.map_or_else(|| self.walk.bare_scope(module()), |frame| self.walk.scope(frame)).with_each(&self.each)
    }

    pub fn accept<T>(&self, answer: Answer<T>) -> Result<T, Diagnostics> {
        self.walk.accept(answer, |problem| self.locate(problem))
    }

    pub fn locate(&self, problem: impl Into<Problem>) -> Diagnostic {
        let body = self.block.config.map(|config| &config.body);
        located(problem.into(), body, self.schema(), self.block.span()).about(&self.address)
    }

    /// The provider has broken its side of the protocol.
    pub fn breach(&self, summary: &str, fault: ValueError) -> Diagnostics {
        let detail = format!("Provider {} did so for {}: {fault}.", self.provider_address.source, self.address);
        let hint = "This is a fault in the provider: report it there, or try another version.";
        self.locate(Diagnostic::error(summary).detail(detail).hint(hint)).into()
    }

    /// Refuses an answer of the wrong type.
    pub fn conforming(&self, value: &Value) -> Result<(), Diagnostics> {
        if value.ty().conforms_to(self.schema().ty()) || value.is_null() {
            return Ok(());
        }
        let fault = value.ty().conformance_errors(self.schema().ty()).into_iter().next();
        fault.map_or(Ok(()), |fault| Err(self.breach("Provider produced an invalid object", fault)))
    }

    /// The value of the block's body, with its marks, once the provider has accepted it.
    pub fn validated_config(&self) -> Result<Value, Diagnostics> {
        let Some(config) = self.block.config else { return Ok(self.schema().empty_value()) };
        let reader = if config.name.mode == Mode::Ephemeral { Reader::Incidental } else { Reader::Configuration };
        let value = self.scope().reading_as(reader).decode(&config.body, self.schema())?;
        // Validation also sees blocks that will have no instances.
        if self.block.is_stored() && self.walk.phase != super::Phase::Validate {
            self.check_storable(&value)?;
        }
        if self.block.is_stored() && value.deep_marks().contains(Marks::EPHEMERAL) {
            let stored = without_write_only(self.schema(), &value).paths_marked(Marks::EPHEMERAL);
            if let Some(path) = stored.into_iter().next() {
                let diagnostic = Diagnostic::error("Invalid use of ephemeral value")
                    .detail("This argument is kept in the state, so it cannot take an ephemeral value.")
                    .hint("Use a write-only argument if the resource has one, or ephemeralasnull().");
                return Err(self.locate(Problem { diagnostic, path: Some(path) }).into());
            }
        }
        self.accept(self.provider.validate(self.ty(), &value.without_marks_deep(Marks::ALL)))?;
        Ok(value)
    }

    /// An object that the state could not hold must never be made.
    fn check_storable(&self, config: &Value) -> Result<(), Diagnostic> {
        if config.check_storable().is_ok() {
            return Ok(());
        }
        let stored = without_write_only(self.schema(), config);
        let Err(cause) = stored.check_storable() else { return Ok(()) };
        let culprit = stored.steps().find(|(_, argument)| argument.check_storable().is_err());
        let path = culprit.map(|(step, _)| vec![step].into());
        Err(self.locate(Problem { diagnostic: unstorable(&self.address, cause), path }))
    }

    /// An answer of the provider's, with the marks of what it was made from and those of the schema.
    pub fn remarked(&self, answer: &Value, from: &Value) -> Value {
        if !from.has_marks() {
            return self.schema().mark_sensitive(answer);
        }
        let paths = without_write_only(self.schema(), from).paths_marked(Marks::SENSITIVE);
        self.schema().mark_sensitive(&answer.with_mark_at(Marks::SENSITIVE, &paths))
    }

    pub fn preconditions(&self) -> Result<(), Diagnostics> {
        self.conditions(self.scope(), Stage::Before)
    }

    pub fn postconditions(&self, object: &Value) -> Result<(), Diagnostics> {
        let whole = || self.alone(object);
        self.conditions(
            self.scope().with_own(OwnValue { name: &self.address.resource, object, whole: &whole }),
            Stage::After,
        )
    }

    /// The value of the block, were this its only instance.
    pub fn alone(&self, object: &Value) -> Value {
        match self.block.config {
            Some(config) if self.walk.phase != super::Phase::Validate => {
                gather(&config.repetition, [(self.address.key.clone(), object.clone())])
            }
            _ => Value::unknown(terrane_value::Type::Dynamic),
        }
    }

    fn conditions(&self, scope: BlockScope, stage: Stage) -> Result<(), Diagnostics> {
        let Some((config, frame)) = self.block.config.zip(self.frame).filter(|_| self.block.conditions() > 0) else {
            return Ok(());
        };
        let lifecycle = config.lifecycle();
        let conditions =
            if matches!(stage, Stage::Before) { &lifecycle.preconditions } else { &lifecycle.postconditions };
        let (subject, key) = (Checkable::Resource(config.name.clone()), &self.address.key);
        self.walk.checks.expect((frame, &subject, key));
        self.walk.require(scope, (frame, &subject, key), conditions, stage)
    }

    pub fn check_protection(&self, action: Action) -> Result<(), Diagnostic> {
        let is_protected = self.block.config.is_some_and(|config| config.lifecycle().prevent_destroy);
        if !is_protected || !matches!(action, Action::Delete | Action::Replace(_)) {
            return Ok(());
        }
        let error = Diagnostic::error("Instance cannot be destroyed")
            .detail(format!("{} has `prevent_destroy`, and this plan would destroy it.", self.address))
            .hint("Undo the change that calls for it, leave it out with -target, or remove `prevent_destroy`.");
        Err(self.locate(error))
    }

    /// The instance that an entry of `replace_triggered_by` or `actions` names.
    pub fn referred(&self, reference: &KeyedReference) -> Result<InstanceAddress, Diagnostics> {
        let key = reference.key.as_ref().map(|key| self.scope().instance_key(key)).transpose()?.unwrap_or_default();
        Ok(InstanceAddress { module: self.address.module.clone(), resource: reference.resource.clone(), key })
    }

    /// Reads a data source whose configuration is known.
    pub fn read_data(&self, config: &Value) -> Result<Value, Diagnostics> {
        let (address, operation, started) = (&self.address, Operation::Read, std::time::Instant::now());
        self.walk.emit(Event::Started { address, deposed: None, operation, id: None });
        let result =
            self.accept(self.provider.read_data(self.ty(), &config.without_marks_deep(Marks::ALL))).and_then(|value| {
                self.conforming(&value)?;
                if value.is_null() || value.has_unknown() {
                    return Err(self.breach(
                        "Provider produced an invalid object",
                        ValueError::new("what it read is null or unknown"),
                    ));
                }
                Ok(self.remarked(&value, config))
            });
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

    /// A data source inside a check fails that check, and nothing else.
    pub fn excused_by_check<T>(&self, result: Result<T, Diagnostics>) -> Result<Option<T>, Diagnostics> {
        match (result, self.block.config.and_then(|config| config.check.clone()).zip(self.frame)) {
            (Err(errors), Some((check, frame))) => {
                let message = errors.iter().find(|it| it.is_error()).map(|it| format!("{}: {}", it.summary, it.detail));
                self.walk.checks.note(
                    (frame, &Checkable::Check(check), &InstanceKey::None),
                    terrane_model::CheckStatus::Fail,
                    message,
                );
                self.walk.report_for_check(errors);
                Ok(None)
            }
            (result, _) => result.map(Some),
        }
    }
}
