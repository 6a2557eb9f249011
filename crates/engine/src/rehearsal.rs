//! Evaluates a plan's configuration again, with other values for some objects. No provider is asked to plan.

use std::collections::BTreeMap;

use terrane_config::{IgnoreChanges, Input, InputOrigin, Inputs, Repetition, Resource};
use terrane_eval::{Bindings, Subject, evaluate_inside};
use terrane_model::{
    Action, InstanceAddress, InstanceKey, ModuleInstance, ModulePath, Plan, ResourceAddress, ResourceBlock,
    ResourceChange, change_at, changes_of, schema,
};
use terrane_syntax::Expression;
use terrane_value::{Marks, Path, PathStep, Value};

use crate::Context;
use crate::found::Diagnostics;
use crate::graph::{Block, Graph, Kind, NodeId};
use crate::object::{Fit, ignore_changes};
use crate::walk::{Each, Phase, Sessions, Setting, Walk};

/// What the rehearsals of one plan have in common.
pub struct Stage<'a> {
    context: &'a Context<'a>,
    plan: &'a Plan,
    graph: Graph<'a>,
    inputs: Inputs,
    sessions: Sessions,
}

/// Values for instances of one block, in place of the planned ones. An instance without a value is not there.
pub type Substitutes = BTreeMap<InstanceAddress, Option<Value>>;

/// What fails to evaluate is unknown, and nothing is reported: the plan has said what is wrong.
pub struct Rehearsal<'a> {
    walk: Walk<'a>,
    plan: &'a Plan,
}

/// A declared instance, with its configuration as it comes out in a rehearsal.
pub struct Configured<'a> {
    pub change: &'a ResourceChange,
    /// Without marks.
    pub config: Value,
    resource: &'a Resource,
    schema: &'a schema::Block,
}

impl<'a> Stage<'a> {
    pub fn new(context: &'a Context<'a>, plan: &'a Plan) -> Option<Stage<'a>> {
        let graph = Graph::build_despite_references(context, &Default::default(), &mut Diagnostics::new())?;
        let input = |value: &Value| Input { value: value.clone(), origin: InputOrigin::SavedPlan, span: None };
        let inputs = Inputs { values: plan.variables.iter().map(|(name, it)| (name.clone(), input(it))).collect() };
        Some(Stage { context, plan, graph, inputs, sessions: Sessions::default() })
    }

    pub fn schema(&self, block: &ResourceBlock) -> Option<&schema::Block> {
        Some(&self.graph.block(self.graph.configured_block(block)?)?.schema.block)
    }

    /// The resources whose pending changes put off the read of a data source.
    pub fn awaited_by(&self, block: &ResourceBlock) -> Vec<&ResourceBlock> {
        let awaited = self.graph.configured_block(block).into_iter().flat_map(|node| self.graph.wait_set(node));
        awaited.filter_map(|node| Some(&self.graph.block(node)?.address)).collect()
    }

    /// Asks for the substitutes of each block in turn, once all that the block refers to has been evaluated.
    pub fn rehearse<'s>(
        &'s self,
        mut substitutes: impl FnMut(&Rehearsal<'s>, &ResourceBlock) -> Substitutes,
    ) -> Rehearsal<'s> {
        let Stage { context, plan, graph, inputs, sessions } = self;
        let setting = Setting { context, graph, inputs, sessions, timestamp: Some(&plan.timestamp), files: None };
        let rehearsal = Rehearsal { walk: Walk::new(setting, Phase::Rehearse), plan };
        for node in graph.order.iter().copied() {
            match &graph.nodes[node].kind {
                Kind::Block(block) if block.is_stored() => {
                    rehearsal.publish(node, block, &substitutes(&rehearsal, &block.address));
                }
                Kind::Block(_) | Kind::Provider(_) | Kind::Check(_) => {}
                _ => _ = rehearsal.walk.evaluate(node),
            }
        }
        rehearsal
    }
}

impl<'a> Rehearsal<'a> {
    fn publish(&self, node: NodeId, block: &Block, substitutes: &Substitutes) {
        for frame in self.walk.frames_of(node) {
            let resource = ResourceAddress { module: frame.address.clone(), resource: block.address.resource.clone() };
            let planned = changes_of(&self.plan.changes, &resource.module, &resource.resource).iter();
            let planned = planned.filter(|it| it.deposed.is_none()).map(|it| (&it.address, it.outcome()));
            let given = substitutes.range(resource.instance(InstanceKey::None)..);
            let given = given.take_while(|(it, _)| it.module == frame.address).map(|(it, value)| (it, value.as_ref()));
            let fresh: BTreeMap<_, _> =
                planned.chain(given).map(|(it, value)| (it.key.clone(), value.cloned())).collect();
            let value = self.walk.block_value(node, frame, &self.plan.prior_state, fresh.into_iter().collect());
            self.walk.set_value(node, frame, value);
        }
    }

    pub fn instances_of(&self, module: &ModulePath) -> impl Iterator<Item = &ModuleInstance> {
        self.walk.graph.module_id(module).into_iter().flat_map(|id| self.walk.frames(id)).map(|frame| &frame.address)
    }

    /// A variable, a local, an output, or all the instances of a resource or a call.
    pub fn named(&self, module: &ModuleInstance, subject: &Subject) -> Option<Value> {
        self.walk.scope(self.walk.frame_at(module)?).declared(subject)
    }

    /// The `count` or `each` of one instance of a block in `module`.
    pub fn each(&self, module: &ModuleInstance, repetition: &Repetition, key: &InstanceKey) -> Each {
        let value = |for_each| {
            let collection = self.evaluate(module, &Each::default(), Bindings::new(), for_each)?;
            collection.get_path(&[PathStep::Index(key.to_value()?)])
        };
        match repetition {
            Repetition::ForEach(for_each) => Each { value: value(for_each), ..Each::of_key(key) },
            _ => Each::of_key(key),
        }
    }

    pub fn evaluate(&self, module: &ModuleInstance, each: &Each, bound: Bindings, it: &Expression) -> Option<Value> {
        evaluate_inside(it, &self.walk.scope(self.walk.frame_at(module)?).with_each(each), bound).ok()
    }

    /// The instances of a block whose change is `wanted`, in address order.
    pub fn configured(&self, block: &ResourceBlock, wanted: impl Fn(&ResourceChange) -> bool) -> Vec<Configured<'a>> {
        let (graph, mut found) = (self.walk.graph, Vec::new());
        let node = graph.configured_block(block);
        let Some((node, block)) = node.zip(node.and_then(|node| graph.block(node))) else { return found };
        let schema = &block.schema.block;
        for (resource, frame) in block.config.into_iter().cycle().zip(self.walk.frames_of(node)) {
            let changes = changes_of(&self.plan.changes, &frame.address, &resource.name);
            if !changes.iter().any(&wanted) {
                continue;
            }
            let scope = self.walk.scope(frame);
            for (key, each) in scope.instances(&resource.repetition).into_iter().flatten().flatten() {
                let address = InstanceAddress { module: frame.address.clone(), resource: resource.name.clone(), key };
                let Some(change) = change_at(changes, &address).filter(|change| wanted(change)) else { continue };
                let config = scope.with_each(&each).decode(&resource.body, schema).ok();
                let config = config.map(|config| config.without_marks_deep(Marks::ALL));
                found.extend(config.map(|config| Configured { change, config, resource, schema }));
            }
        }
        found
    }
}

impl Configured<'_> {
    /// Whether the instance would leave the object of another change as it is, were that its own.
    pub fn would_keep(&self, other: &ResourceChange) -> bool {
        self.fits(&self.config, other)
    }

    /// The same, if its unknown arguments turned out right.
    pub fn might_keep(&self, other: &ResourceChange) -> bool {
        let stored = |path: &Path, unknown: &Value| {
            other.before.get_path(path).filter(|it| unknown.is_unknown() && it.ty().conforms_to(unknown.ty()))
        };
        let hopeful = self
            .config
            .transform(&mut |path, value| stored(path, &value).map_or(value, |it| it.without_marks_deep(Marks::ALL)));
        self.fits(&hopeful, other)
    }

    fn fits(&self, config: &Value, other: &ResourceChange) -> bool {
        let [object, planned] = [&other.before, &self.change.after].map(|it| it.without_marks_deep(Marks::ALL));
        let ignored = &self.resource.lifecycle().ignore_changes;
        let config = ignore_changes(ignored, Some(self.schema), &object, config);
        let fit = Fit { is_planned_afresh: matches!(self.change.action, Action::Create | Action::Replace(_)) };
        other.provider == self.change.provider && fit.holds(self.schema, &config, &planned, &object)
    }

    /// The arguments that an object must have to the letter, to be kept.
    pub fn exact_arguments(&self) -> impl Iterator<Item = (&str, &Value)> {
        let ignores = !matches!(&self.resource.lifecycle().ignore_changes, IgnoreChanges::Paths(it) if it.is_empty());
        let is_exact = move |name: &str, value: &Value| {
            let is_stored = self.schema.attributes.get(name).is_some_and(|attribute| !attribute.write_only);
            !ignores && is_stored && value.ty().is_primitive() && !value.is_null()
        };
        let all = self.config.entries().into_iter().flatten().map(|(name, value)| (&**name, value));
        all.filter(move |(name, value)| is_exact(name, value))
    }
}
