//! Evaluates a plan's configuration again, with other values for some objects. That alone asks no provider to plan.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use terrane_config::{Input, InputOrigin, Inputs, Repetition};
use terrane_diagnostic::Sink;
use terrane_eval::{Bindings, Subject, evaluate_inside};
use terrane_model::{
    InstanceAddress, InstanceKey, ModuleInstance, ModulePath, Plan, ProviderAddress, ResourceBlock, ResourceChange,
    State, change_at, changes_of, schema,
};
use terrane_syntax::Expression;
use terrane_value::{Marks, PathStep, Value};

use super::configured::Configured;
use crate::context::Context;
use crate::evaluation::{Each, Files, block_value};
use crate::graph::{Block, Declaration, Graph, NodeKind, build_graph_despite_references};
use crate::nodes::evaluate;
use crate::providers::Sessions;
use crate::rules::Rules;
use crate::walk::{Setting, Walk};

/// What the rehearsals of one plan have in common.
pub struct Stage<'a> {
    context: &'a Context<'a>,
    plan: &'a Plan,
    graph: Graph<'a>,
    inputs: Inputs,
    sessions: Sessions<'a>,
    /// Nothing is reported: the plan has said what is wrong.
    sink: Sink,
}

/// Values for instances of one block, in place of the planned ones. An instance without a value is not there.
pub type Substitutes = BTreeMap<InstanceAddress, Option<Value>>;

/// One evaluation of the whole configuration. What fails to evaluate is unknown.
pub struct Rehearsal<'a> {
    pub(super) walk: Walk<'a>,
    plan: &'a Plan,
    /// The providers that a trial has needed, and whether each could be configured.
    pub(super) providers_ready: Mutex<BTreeMap<ProviderAddress, bool>>,
}

impl<'a> Stage<'a> {
    /// There is no stage for a configuration whose graph cannot be built.
    pub fn new(context: &'a Context<'a>, plan: &'a Plan) -> Option<Stage<'a>> {
        let sink = Sink::ignoring();
        let graph = build_graph_despite_references(context, &State::default(), &sink).ok()?;
        let mut inputs = Inputs::default();
        for (name, value) in &plan.variables {
            let input = Input { value: value.clone(), origin: InputOrigin::SavedPlan, span: None };
            inputs.values.insert(name.clone(), input);
        }
        Some(Stage { context, plan, graph, inputs, sessions: Sessions::new(context), sink })
    }

    pub fn schema(&self, block: &ResourceBlock) -> Option<&schema::Block> {
        Some(&self.graph.declared_block(block)?.schema.block)
    }

    /// The resources whose pending changes put off the read of a data source.
    pub fn awaited_by(&self, block: &ResourceBlock) -> Vec<&ResourceBlock> {
        let Some(block) = self.graph.declared_block(block) else { return Vec::new() };
        self.graph.wait_set(block).into_iter().map(|awaited| &awaited.address).collect()
    }

    /// The resources and data sources that a block depends on, however indirectly.
    pub fn dependencies(&self, block: &ResourceBlock) -> Arc<[ResourceBlock]> {
        self.graph.declared_block(block).map(|block| self.graph.stored_dependencies(block)).unwrap_or_default()
    }

    /// Asks for the substitutes of each block in turn, once all that the block refers to has been evaluated.
    pub fn rehearse<'s>(
        &'s self,
        mut substitutes: impl FnMut(&Rehearsal<'s>, &ResourceBlock) -> Substitutes,
    ) -> Rehearsal<'s> {
        let Stage { context, plan, graph, inputs, sessions, sink } = self;
        let plan_timestamp = Some(plan.timestamp.as_str());
        let setting = Setting { context, graph, inputs, sessions, plan_timestamp, files: &Files::Unwatched, sink };
        let rehearsal =
            Rehearsal { walk: Walk::new(setting, &Rules::REHEARSE), plan, providers_ready: Mutex::default() };
        for &node in &graph.order {
            let is_check = matches!(graph.nodes[node].kind, NodeKind::Check(_));
            if let Some(block) = graph.stored_block_at(node) {
                rehearsal.publish(block, &substitutes(&rehearsal, &block.address));
            } else if !is_check {
                _ = evaluate(&rehearsal.walk, node);
            }
        }
        rehearsal
    }
}

impl<'a> Rehearsal<'a> {
    fn publish(&self, block: &Block, substitutes: &Substitutes) {
        let Declaration::Declared(config) = block.declaration else { return };
        for frame in self.walk.values().frames_of(block.node) {
            let mut fresh = BTreeMap::new();
            for change in changes_of(&self.plan.changes, &frame.address, &config.name) {
                if change.deposed.is_none() {
                    fresh.insert(change.address.key.clone(), change.outcome().cloned());
                }
            }
            let from_here_on = substitutes.range(block.address_in(&frame.address).instance(InstanceKey::None)..);
            for (address, value) in from_here_on.take_while(|(address, _)| address.module == frame.address) {
                fresh.insert(address.key.clone(), value.clone());
            }
            let fresh = fresh.into_iter().collect();
            let value = block_value(block, &config.repetition, &frame.address, &self.plan.prior_state, fresh);
            self.walk.values().set(block.node, frame, value);
        }
    }

    pub fn instances_of(&self, module: &ModulePath) -> impl Iterator<Item = &ModuleInstance> {
        self.walk.values().frames_at(module).iter().map(|frame| &frame.address)
    }

    /// The instances that the configuration gives a block, as far as they are known.
    pub fn declared_instances(&self, block: &ResourceBlock) -> Vec<InstanceAddress> {
        let mut found = Vec::new();
        let Some(block) = self.walk.graph.declared_block(block) else { return found };
        let Declaration::Declared(resource) = block.declaration else { return found };
        for frame in self.walk.values().frames_of(block.node) {
            let instances = self.walk.known_instances(frame, &resource.repetition).unwrap_or_default();
            found.extend(instances.into_iter().map(|(key, _)| block.address_in(&frame.address).instance(key)));
        }
        found
    }

    /// A variable, a local, an output, or all the instances of a resource or a call.
    pub fn named(&self, module: &ModuleInstance, subject: &Subject) -> Option<Value> {
        self.walk.scope(self.walk.values().frame_at(module)?).declared(subject)
    }

    /// The `count` or `each` of one instance of a block in `module`.
    pub fn each(&self, module: &ModuleInstance, repetition: &Repetition, key: &InstanceKey) -> Each {
        let mut each = Each::of_key(key);
        if let Repetition::ForEach(for_each) = repetition
            && let Some(collection) = self.evaluate(module, &Each::default(), Bindings::new(), for_each)
            && let Some(key) = key.to_value()
        {
            each.value = collection.get_path(&[PathStep::Index(key)]);
        }
        each
    }

    pub fn evaluate(
        &self,
        module: &ModuleInstance,
        each: &Each,
        bound: Bindings,
        expression: &Expression,
    ) -> Option<Value> {
        let scope = self.walk.scope(self.walk.values().frame_at(module)?).with_each(each);
        evaluate_inside(expression, &scope, bound).ok()
    }

    /// The instances of a block whose change is `wanted`, in address order.
    pub fn configured(&self, block: &ResourceBlock, wanted: impl Fn(&ResourceChange) -> bool) -> Vec<Configured<'a>> {
        let mut found = Vec::new();
        let Some(block) = self.walk.graph.declared_block(block) else { return found };
        let Declaration::Declared(resource) = block.declaration else { return found };
        let schema = &block.schema.block;
        for frame in self.walk.values().frames_of(block.node) {
            let changes = changes_of(&self.plan.changes, &frame.address, &resource.name);
            if !changes.iter().any(&wanted) {
                continue;
            }
            let address = block.address_in(&frame.address);
            for (key, each) in self.walk.known_instances(frame, &resource.repetition).unwrap_or_default() {
                if let Some(change) = change_at(changes, &address.instance(key))
                    && wanted(change)
                    && let Ok(config) = self.walk.scope(frame).with_each(&each).decode(&resource.body, schema)
                {
                    let sensitive_paths = config.paths_marked(Marks::SENSITIVE);
                    let config = config.without_marks_deep(Marks::ALL);
                    found.push(Configured { change, config, sensitive_paths, resource, schema });
                }
            }
        }
        found
    }
}
