//! What the names in an expression stand for, in one instance of one block.

use std::sync::Arc;

use terrane_config::Repetition;
use terrane_diagnostic::Diagnostic;
use terrane_eval::{Function, Functions, Reference, Scope, Subject};
use terrane_model::schema::Block;
use terrane_model::{InstanceKey, ResourceName};
use terrane_syntax::{Body, Expression};
use terrane_value::{Marks, Type, Value};

use super::deprecated::Deprecations;
use super::{Each, Frame, Phase, Reader, Walk};
use crate::found::Diagnostics;
use crate::graph::NodeId;

#[derive(Clone, Copy)]
pub struct BlockScope<'a> {
    pub walk: &'a Walk<'a>,
    /// Absent for an object whose module instance is gone.
    pub(super) frame: Option<&'a Frame>,
    pub(super) module: &'a terrane_config::Module,
    each: Option<&'a Each>,
    pub(super) own: Option<OwnValue<'a>>,
    pub(super) deprecations: Deprecations,
    reader: Reader,
}

/// The object that a provisioner or a postcondition belongs to.
#[derive(Clone, Copy)]
pub struct OwnValue<'a> {
    pub name: &'a ResourceName,
    pub object: &'a Value,
    /// All the instances of its block, as far as they are known.
    pub whole: &'a dyn Fn() -> Value,
}

impl<'a> Walk<'a> {
    pub fn scope(&'a self, frame: &'a Frame) -> BlockScope<'a> {
        BlockScope { frame: Some(frame), ..self.bare_scope(self.graph.modules[frame.module].config) }
    }

    /// For the expression of a variable, a local or an output.
    pub(super) fn scope_of(&'a self, node: NodeId, frame: &'a Frame) -> BlockScope<'a> {
        self.scope(frame).reading_as(self.files.map_or(Reader::Configuration, |files| files.reader_of(node)))
    }

    /// A scope without variables, locals or resources.
    pub fn bare_scope(&'a self, module: &'a terrane_config::Module) -> BlockScope<'a> {
        BlockScope {
            walk: self,
            frame: None,
            module,
            each: None,
            own: None,
            deprecations: Deprecations::Named,
            reader: Reader::Configuration,
        }
    }
}

impl<'a> BlockScope<'a> {
    pub fn with_each(self, each: &'a Each) -> BlockScope<'a> {
        BlockScope { each: Some(each), ..self }
    }

    pub fn with_own(self, own: OwnValue<'a>) -> BlockScope<'a> {
        BlockScope { own: Some(own), ..self }
    }

    pub fn reading_as(self, reader: Reader) -> BlockScope<'a> {
        BlockScope { reader, ..self }
    }

    pub(super) fn warning_of(self, deprecations: Deprecations) -> BlockScope<'a> {
        BlockScope { deprecations, ..self }
    }

    pub fn evaluate(&self, expression: &Expression) -> Result<Value, Diagnostics> {
        Ok(terrane_eval::evaluate(expression, self)?)
    }

    pub fn decode(&self, body: &Body, schema: &Block) -> Result<Value, Diagnostics> {
        Ok(terrane_eval::decode_body(body, schema, &self.warning_of(Deprecations::Contained))?)
    }

    pub fn instance_key(&self, expression: &Expression) -> Result<InstanceKey, Diagnostics> {
        let value = self.evaluate(expression)?;
        InstanceKey::from_value(&value).filter(|_| !value.has_marks()).ok_or_else(|| {
            Diagnostic::error("Invalid instance key")
                .at(expression.span())
                .detail("A key must be a string or a whole number that is known during the plan, and is not sensitive.")
                .hint("Base it on count.index, each.key, a variable or a local.")
                .into()
        })
    }

    pub fn declared(&self, subject: &Subject) -> Option<Value> {
        let frame = self.frame?;
        let index = &self.walk.graph.modules[frame.module];
        let node = match subject {
            Subject::Variable(name) => index.variables.get(&**name)?,
            Subject::Local(name) => index.locals.get(&**name)?,
            Subject::Resource { resource, key } => {
                return Some(self.walk.value_with(*index.resources.get(resource)?, frame, key));
            }
            Subject::Output(name) => index.outputs.get(&**name)?,
            Subject::Module { name, key, output } => {
                let child = *index.children.get(&**name)?;
                let is_key = key.is_none() && matches!(self.module.calls[name].repetition, Repetition::ForEach(_));
                return Some(self.walk.call_value(frame, child, output.as_ref().filter(|_| !is_key)));
            }
            _ => return None,
        };
        Some(self.walk.value(*node, frame))
    }

    /// Only validation has a block's scope without its `count` or `each`.
    fn repeated(&self, part: impl Fn(&Each) -> &Option<Value>, ty: Type) -> Option<Value> {
        self.each.map(|each| part(each).clone().unwrap_or_else(|| Value::unknown(ty)))
    }
}

impl Scope for BlockScope<'_> {
    fn value(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        let context = self.walk.context;
        let folder =
            |module: &terrane_config::Module| Some(Value::string(module.folder.to_string_lossy().replace('\\', "/")));
        let found = match (&reference.subject, self.own) {
            (Subject::SelfObject, own) => own.map(|own| own.object.clone()),
            (Subject::Resource { resource, .. }, Some(own)) if resource == own.name => Some((own.whole)()),
            (Subject::CountIndex, _) => self.repeated(|each| &each.key, Type::Number),
            (Subject::EachKey, _) => self.repeated(|each| &each.key, Type::String),
            (Subject::EachValue, _) => self.repeated(|each| &each.value, Type::Dynamic),
            (Subject::PathModule, _) => folder(self.module),
            (Subject::PathRoot, _) => folder(context.config.root()),
            (Subject::PathCwd, _) => Some(Value::from(&*context.environment.starting_folder().to_string_lossy())),
            (Subject::Workspace, _) => Some(Value::string(context.workspace)),
            (Subject::Applying, _) => Some(Value::bool(self.walk.phase == Phase::Apply).with_marks(Marks::EPHEMERAL)),
            (subject, _) => self.declared(subject),
        };
        found.ok_or_else(|| {
            Diagnostic::error(format!("Reference to undeclared {}", reference.subject))
                .detail("Nothing of this name can be seen from here.")
                .hint("Check the spelling, and that the module declares it.")
        })
    }

    fn note_use(&self, reference: &Reference, whole: &Value) {
        self.warn_of_deprecation(reference, whole);
    }

    fn functions(&self) -> Option<&dyn Functions> {
        Some(self.walk.library(self.reader))
    }

    fn provider_function(&self, provider: &str, name: &str) -> Result<Arc<Function>, Diagnostic> {
        self.walk.provider_function(self.module, provider, name)
    }
}
