//! What the names in an expression stand for, in one instance of one block.

use std::sync::Arc;

use terrane_config::{Module, path_value};
use terrane_diagnostic::{Diagnostic, Errors};
use terrane_eval::{Function, Functions, Memo, Reference, Scope, Subject};
use terrane_model::{InstanceKey, ResourceName, schema};
use terrane_syntax::{Body, Expression};
use terrane_value::{Marks, Type, Value};

use super::calls::call_value;
use super::deprecated::{Deprecations, Usage};
use super::evaluator::Evaluator;
use super::frame::Frame;
use super::gaps::Gaps;
use super::reads::Reader;
use super::repetition::Each;
use crate::graph::NodeId;
use crate::messages::in_module;

#[derive(Clone, Copy)]
pub struct BlockScope<'a> {
    evaluator: &'a Evaluator<'a>,
    /// Absent for an object that is no longer declared.
    frame: Option<&'a Frame>,
    module: &'a Module,
    each: Option<&'a Each>,
    own: Option<OwnValue<'a>>,
    caller: Option<&'a Value>,
    deprecations: Deprecations,
    reader: Reader,
    /// The node that is being evaluated, if `each` may be made from what that waits for.
    node: Option<NodeId>,
    /// Whatever rests on a gap reads as unknown.
    avoids_gaps: bool,
}

/// The object that a provisioner or a postcondition belongs to.
#[derive(Clone, Copy)]
pub struct OwnValue<'a> {
    pub name: &'a ResourceName,
    pub object: &'a Value,
    /// Gives all the instances of its block, as far as they are known.
    pub whole: &'a dyn Fn() -> Value,
}

impl<'a> BlockScope<'a> {
    pub fn in_frame(evaluator: &'a Evaluator<'a>, frame: &'a Frame) -> BlockScope<'a> {
        let module = evaluator.graph.modules[frame.module].config;
        BlockScope { frame: Some(frame), ..BlockScope::without_frame(evaluator, module) }
    }

    /// A scope without variables, locals or resources.
    pub fn without_frame(evaluator: &'a Evaluator<'a>, module: &'a Module) -> BlockScope<'a> {
        BlockScope {
            evaluator,
            frame: None,
            module,
            each: None,
            own: None,
            caller: None,
            deprecations: Deprecations::Named,
            reader: Reader::Configuration,
            node: None,
            avoids_gaps: false,
        }
    }

    pub fn with_each(self, each: &'a Each) -> BlockScope<'a> {
        BlockScope { each: Some(each), ..self }
    }

    pub fn with_own(self, own: OwnValue<'a>) -> BlockScope<'a> {
        BlockScope { own: Some(own), ..self }
    }

    pub fn with_caller(self, caller: &'a Value) -> BlockScope<'a> {
        BlockScope { caller: Some(caller), ..self }
    }

    pub fn reading_as(self, reader: Reader) -> BlockScope<'a> {
        BlockScope { reader, ..self }
    }

    pub fn warning_of(self, deprecations: Deprecations) -> BlockScope<'a> {
        BlockScope { deprecations, ..self }
    }

    pub fn for_node(self, node: NodeId) -> BlockScope<'a> {
        BlockScope { node: Some(node), ..self }
    }

    pub fn gaps(&self) -> &'a Gaps {
        &self.evaluator.gaps
    }

    /// The scope for a second try, if the walk allows one.
    pub fn avoiding_gaps(self) -> Option<BlockScope<'a>> {
        self.evaluator.rules.tolerates_gaps.then_some(BlockScope { avoids_gaps: true, ..self })
    }

    /// Gives the errors of `work`, unless missing instances alone have caused them.
    pub fn despite_gaps<T>(&self, work: impl Fn(&BlockScope) -> Result<T, Errors>) -> Result<T, Errors> {
        let outcome = work(self).or_else(|errors| {
            let Some(second_try) = self.avoiding_gaps() else { return Err(errors) };
            let result = work(&second_try)?;
            self.gaps().excuse(errors.iter().find_map(|error| error.span.as_ref()));
            Ok(result)
        });
        outcome.map_err(|errors| errors.map(|error| self.claim(error)))
    }

    /// Has an error name this instance of the module.
    pub fn claim(&self, error: Diagnostic) -> Diagnostic {
        match self.frame {
            Some(frame) => in_module(error, self.evaluator.context.config, &frame.address),
            None => error,
        }
    }

    pub fn evaluate(&self, expression: &Expression) -> Result<Value, Errors> {
        self.despite_gaps(|scope| terrane_eval::evaluate(expression, scope))
    }

    pub fn decode(&self, body: &Body, schema: &schema::Block) -> Result<Value, Errors> {
        self.warning_of(Deprecations::Contained).despite_gaps(|scope| terrane_eval::decode_body(body, schema, scope))
    }

    /// The key of an address that the configuration spells out. Without an expression there is no key.
    pub fn instance_key(&self, expression: Option<&Expression>) -> Result<InstanceKey, Errors> {
        let Some(expression) = expression else { return Ok(InstanceKey::None) };
        let value = self.evaluate(expression)?;
        match InstanceKey::from_value(&value) {
            Some(key) if !value.has_marks() => Ok(key),
            _ => Err(Diagnostic::error("Invalid instance key")
                .at(expression.span())
                .detail("A key must be a string or a whole number that is known during the plan, and is not sensitive.")
                .hint("Base it on count.index, each.key, a variable or a local.")
                .into()),
        }
    }

    /// The value of a variable, a local, an output, a resource or a call, if the module declares it.
    pub fn declared(&self, subject: &Subject) -> Option<Value> {
        let Evaluator { graph, values, .. } = self.evaluator;
        let frame = self.frame?;
        let index = &graph.modules[frame.module];
        Some(match subject {
            Subject::Variable(name) => values.get(*index.variables.get(&**name)?, frame),
            Subject::Local(name) => values.get(*index.locals.get(&**name)?, frame),
            Subject::Output(name) => values.get(*index.outputs.get(&**name)?, frame),
            Subject::Resource { resource, key } => {
                values.get_for_key(graph.block_named(frame.module, resource)?.node, frame, key)
            }
            Subject::Module { name, key, output } => {
                let child = *index.children.get(&**name)?;
                call_value(self.evaluator, frame, child, graph.modules[child].named_output(key, output.as_ref()))
            }
            _ => return None,
        })
    }

    fn rests_on_gap(&self, subject: &Subject) -> bool {
        let Some(frame) = self.frame else { return false };
        let graph = self.evaluator.graph;
        let index = &graph.modules[frame.module];
        let node = match subject {
            Subject::Variable(name) => index.variables.get(&**name).copied(),
            Subject::Local(name) => index.locals.get(&**name).copied(),
            Subject::Resource { resource, .. } => graph.block_named(frame.module, resource).map(|block| block.node),
            Subject::Module { name, key, output } => index.children.get(&**name).map(|child| {
                let child = &graph.modules[*child];
                let output = child.named_output(key, output.as_ref()).and_then(|name| child.outputs.get(&**name));
                output.copied().unwrap_or(child.end)
            }),
            Subject::EachValue => self.node,
            _ => None,
        };
        node.is_some_and(|node| self.gaps().reaches(node))
    }

    fn look_up(&self, subject: &Subject) -> Option<Value> {
        if self.avoids_gaps && self.rests_on_gap(subject) {
            return Some(Value::unknown(Type::Dynamic));
        }
        let Evaluator { context, rules, .. } = self.evaluator;
        let or_unknown = |value: &Option<Value>, ty| value.clone().unwrap_or_else(|| Value::unknown(ty));
        Some(match (subject, self.own) {
            (Subject::SelfObject, own) => own?.object.clone(),
            (Subject::Resource { resource, .. }, Some(own)) if resource == own.name => (own.whole)(),
            (Subject::Caller, _) => self.caller?.clone(),
            (Subject::CountIndex, _) => or_unknown(&self.each?.key, Type::Number),
            (Subject::EachKey, _) => or_unknown(&self.each?.key, Type::String),
            (Subject::EachValue, _) => or_unknown(&self.each?.value, Type::Dynamic),
            (Subject::PathModule, _) => path_value(&self.module.folder),
            (Subject::PathRoot, _) => path_value(&context.config.root().folder),
            (Subject::PathCwd, _) => path_value(context.environment.starting_folder()),
            (Subject::Workspace, _) => Value::string(context.workspace),
            (Subject::Applying, _) => Value::bool(rules.is_applying).with_marks(Marks::EPHEMERAL),
            _ => self.declared(subject)?,
        })
    }
}

impl Scope for BlockScope<'_> {
    fn value(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        self.look_up(&reference.subject).ok_or_else(|| {
            Diagnostic::error(format!("Reference to undeclared {}", reference.subject))
                .detail("Nothing of this name can be seen from here.")
                .hint("Check the spelling, and that the module declares it.")
        })
    }

    fn instance(&self, reference: &Reference) -> Option<Value> {
        let Subject::Resource { resource, key } = &reference.subject else { return None };
        if key.is_none() || self.own.is_some_and(|own| own.name == resource) {
            return None;
        }
        let frame = self.frame?;
        let block = self.evaluator.graph.block_named(frame.module, resource)?;
        self.evaluator.values.released_instance(block.node, frame, key)
    }

    fn memo(&self) -> Option<&Memo> {
        Some(&self.evaluator.memos[self.frame?.module])
    }

    fn note_use(&self, reference: &Reference, whole: Option<&Value>) {
        let Evaluator { graph, rules, warnings, .. } = self.evaluator;
        if !rules.warns_of_deprecated_values || self.deprecations == Deprecations::Ignored {
            return;
        }
        let Some(frame) = self.frame else { return };
        let usage = Usage { graph, sink: warnings, module: frame.module, reference, deprecations: self.deprecations };
        usage.warn_of_deprecation(whole, self.own.map(|own| own.name));
    }

    fn functions(&self) -> Option<&dyn Functions> {
        Some(self.evaluator.functions.library(self.reader))
    }

    fn provider_function(&self, provider: &str, name: &str) -> Result<Arc<Function>, Diagnostic> {
        self.evaluator.functions.of_provider(self.module, provider, name)
    }
}
