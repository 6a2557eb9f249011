//! Carries out a plan, step by step, and journals each change to the state as it happens.

mod delete;
mod order;
mod provision;
mod recheck;
mod steps;
mod write;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use terrane_config::{Config, Input, InputOrigin, Inputs, When};
use terrane_diagnostic::Diagnostic;
use terrane_diagnostic::Sink;
use terrane_model::state::Call;
use terrane_model::{
    Action, DeposedKey, Event, InstanceAddress, InstanceKey, Journal, Mode, Operation, Plan, PlanMode, ProviderAddress,
    Record, ResourceAddress, Results, State,
};
use terrane_value::{Marks, Value};

pub use provision::{ProvisionerSettings, check_connections, memory_of, provisioners_of, read_provisioners_files};

use crate::found::Diagnostics;
use crate::graph::{Block, Graph, NodeId};
use crate::plan::{ActionCall, destroy_selection, loses_its_mark};
use crate::schedule::{Failed, Outcome};
use crate::walk::{Each, Files, Frame, Instance, Phase, Sessions, Setting, Walk, gather};
use crate::{Context, tidy};
use steps::{Step, Steps};

/// Gives the state that the journal has been told of, even if it could not keep it.
///
/// `inputs` is read for ephemeral variables only: the others come from the plan.
pub fn apply(context: &Context, plan: &Plan, inputs: &Inputs, journal: &dyn Journal, sink: &Sink) -> State {
    let mut diagnostics = Diagnostics::new();
    let inputs = diagnostics.ok(planned_inputs(context.config, plan, inputs));
    let mut found = Diagnostics::new();
    let graph = Graph::build(context, &plan.prior_state, &mut found);
    // The plan has given the warnings.
    diagnostics.extend(found.into_iter().filter(Diagnostic::is_error));
    let steps = graph.as_ref().and_then(|graph| diagnostics.ok(Steps::new(graph, plan)));
    let (Some(inputs), Some(graph), Some(steps)) = (&inputs, &graph, &steps) else {
        sink.report_all(diagnostics);
        return plan.prior_state.clone();
    };
    let (sessions, files) = (
        &Sessions::default(),
        Files::for_apply(context.environment, &plan.files, recheck::used_values(graph, plan, steps)),
    );
    let setting = Setting { context, graph, inputs, sessions, timestamp: Some(&plan.timestamp), files: Some(&files) };
    let walk = Walk::new(setting, Phase::Apply);
    let progress = plan.changes.iter().map(|_| Progress::default()).collect();
    let applier = Applier {
        walk: &walk,
        plan,
        steps,
        journal,
        state: Mutex::new(plan.prior_state.clone()),
        progress,
        halted: AtomicBool::new(false),
        reached: Mutex::default(),
    };
    applier.run();
    walk.report(files.take_warnings());
    sink.report_all(tidy(walk.take_diagnostics()));
    applier.state.into_inner()
}

/// Refuses a plan whose steps could not be put in order. Without a delete, they follow the configuration.
pub fn check_order(graph: &Graph, plan: &Plan) -> Result<(), Diagnostic> {
    let deletes = plan.changes.iter().any(|change| matches!(change.action, Action::Delete | Action::Replace(_)));
    if deletes || !plan.invocations.is_empty() { Steps::new(graph, plan).map(drop) } else { Ok(()) }
}

/// The plan's variables, with the ephemeral ones from `given`.
pub fn planned_inputs(config: &Config, plan: &Plan, given: &Inputs) -> Result<Inputs, Diagnostic> {
    let variables = &config.root().variables;
    if let Some(name) = plan.ephemeral_variables.iter().find(|name| !given.values.contains_key(*name)) {
        let error = Diagnostic::error("No value for required variable")
            .detail(format!("var.{name} is ephemeral, so the plan does not hold the value that it was given."))
            .hint("Set it again for the apply.");
        return Err(variables.get(name).into_iter().fold(error, |error, variable| error.at(&variable.span)));
    }
    let mut inputs = given.clone();
    inputs.values.retain(|name, _| variables.get(name).is_some_and(|variable| variable.ephemeral));
    let planned = |value: &Value| Input { value: value.clone(), origin: InputOrigin::SavedPlan, span: None };
    inputs.values.extend(plan.variables.iter().map(|(name, value)| (name.clone(), planned(value))));
    Ok(inputs)
}

struct Applier<'a> {
    walk: &'a Walk<'a>,
    plan: &'a Plan,
    steps: &'a Steps,
    journal: &'a dyn Journal,
    state: Mutex<State>,
    /// By change.
    progress: Vec<Progress<'a>>,
    halted: AtomicBool,
    /// Resources that the apply has come to, each with its provider, or with none once it has lost an object.
    reached: Mutex<FxHashMap<ResourceAddress, Option<ProviderAddress>>>,
}

#[derive(Default)]
struct Progress<'a> {
    declared: OnceLock<(&'a Frame, Each)>,
    /// Where the old object went when its replacement was made first.
    deposed: OnceLock<DeposedKey>,
    written: OnceLock<Value>,
}

impl<'a> Applier<'a> {
    fn run(&self) {
        if self.record(Record::Baseline(Arc::new(self.baseline()))).is_err() {
            return;
        }
        self.walk.checks.expect_planned(&self.plan.checks);
        let (rank, halted) = (|step: NodeId| self.steps.heights[step.index()], || self.halted.load(Ordering::Relaxed));
        let early = self.evaluate_early();
        let outcome = self.walk.schedule(&self.steps.graph, &self.steps.selected, &rank, &halted, &|step| {
            early.get(&step).copied().unwrap_or_else(|| self.perform(self.steps.graph[step])).map(|()| None)
        });
        if self.plan.options.mode == PlanMode::Destroy && outcome.is_ok() {
            self.drop_data_sources();
        }
        let mut results = self.results();
        if outcome.is_err() && self.plan.options.mode == PlanMode::Normal {
            results.empty_resources = self.empty_resources();
        }
        _ = self.record(Record::Results(results));
    }

    /// After a failure Terraform's state lists them without instances (lifecycle/precondition), and so does ours.
    fn empty_resources(&self) -> Vec<(ResourceAddress, ProviderAddress)> {
        let state = self.state.lock();
        let reached = std::mem::take(&mut *self.reached.lock()).into_iter();
        let empty = reached.filter(|(address, _)| !state.resources.contains_key(address));
        empty.filter_map(|(address, provider)| Some((address, provider?))).collect()
    }

    fn reach(&self, block: &Block, frame: &Frame) {
        let address = ResourceAddress { module: frame.address.clone(), resource: block.address.resource.clone() };
        self.reached.lock().entry(address).or_insert_with(|| Some(block.provider.clone()));
    }

    /// The state with all that needs no provider: the plan has moved and imported, and forgetting is left.
    fn baseline(&self) -> State {
        let mut state = self.plan.prior_state.clone();
        for change in &self.plan.changes {
            if let Some(importing) = &change.importing {
                // By now the provider has filled in the optional parts of an identity.
                let found = change.before_identity.as_ref().filter(|_| importing.requested.as_str().is_none());
                let requested = found.unwrap_or(&importing.requested);
                self.walk.emit(Event::Imported { address: &change.address, requested });
            }
            if change.action == Action::Forget {
                state.set_object(&change.address, change.deposed, &change.provider.with_key(Default::default()), None);
                self.walk.emit(Event::Forgotten { address: &change.address });
            }
            if loses_its_mark(self.plan, change)
                && let Some(object) = state.instance_mut(&change.address).and_then(|it| it.current.as_mut())
            {
                Arc::make_mut(object).skip_destroy = false;
            }
        }
        state
    }

    fn drop_data_sources(&self) {
        let (graph, state) = (self.walk.graph, &self.plan.prior_state);
        let selection = destroy_selection(graph, &self.plan.options, state);
        for (address, provider, _) in state.instances().filter(|(address, ..)| address.resource.mode == Mode::Data) {
            if graph.configured_block(&address.block()).map_or(!selection.is_partial(), |node| selection.has(node)) {
                _ = self.record(Record::Object { address, deposed: None, provider: provider.clone(), object: None });
            }
        }
    }

    fn results(&self) -> Results {
        let mut outputs = self.plan.prior_state.outputs.clone();
        self.plan.outputs.iter().filter(|it| it.action == Action::Delete).for_each(|it| drop(outputs.remove(&it.name)));
        outputs.extend(self.walk.root_outputs());
        outputs.retain(|_, output| !output.value.is_null());
        outputs.values_mut().for_each(|output| output.value = output.value.unknown_as_null());
        Results { outputs, checks: self.walk.checks.results(self.walk.graph), empty_resources: Vec::new() }
    }

    /// After a failure nothing new starts, but what is under way goes on being noted in the state.
    fn record(&self, record: Record) -> Outcome {
        self.state.lock().apply(&record);
        self.journal.record(&record).map_err(|error| self.halt(error))
    }

    /// The call may begin only if this succeeds.
    fn announce(&self, instance: &Instance, deposed: Option<DeposedKey>, operation: Operation) -> Outcome {
        let call = Call { address: instance.address.clone(), deposed, operation };
        let announced = self.record(Record::Intent { call, inert: is_inert(instance, operation) });
        if announced.is_err() {
            // The intent may be in the journal all the same, and nothing must seem to be in flight.
            _ = self.put(instance, deposed, self.stored(&instance.address, deposed));
        }
        announced
    }

    /// For work that the journal has no record for.
    fn ask_to_start(&self) -> Outcome {
        self.journal.may_start().map_err(|error| self.halt(error))
    }

    fn halt(&self, error: Diagnostic) -> Failed {
        if !self.halted.swap(true, Ordering::Relaxed) {
            self.walk.report(error);
        }
        Failed
    }

    fn perform(&self, step: Step) -> Outcome {
        match step {
            Step::Evaluate(node) if self.walk.graph.block(node).is_some_and(|block| block.is_stored()) => {
                self.publish(node);
                self.walk.ok(self.recheck_data(node))
            }
            Step::Evaluate(node) => self.keep_planned_output(node).unwrap_or_else(|| self.walk.evaluate(node)),
            Step::Expand(node) => self.walk.ok(self.expand(node)),
            Step::Release(change) => {
                self.release(self.steps.owners[change], &self.plan.changes[change].address.key);
                Ok(())
            }
            Step::Write(change) => self.walk.ok(self.write(change)),
            Step::Delete(change) => self.walk.ok(self.delete(change)),
            Step::Invoke(invocation) => self.walk.ok(self.invoke(invocation)),
            Step::Gate => Ok(()),
        }
    }

    /// The changes of a block's current objects in one module instance.
    fn changes_in(&self, node: NodeId, frame: &Frame) -> &[usize] {
        let all = self.steps.blocks.get(&node).map_or(&[][..], |block| &block.current);
        let module = |change: &usize| &self.plan.changes[*change].address.module;
        let rest = &all[all.partition_point(|change| *module(change) < frame.address)..];
        &rest[..rest.partition_point(|change| *module(change) == frame.address)]
    }

    fn change_of(&self, changes: &[usize], key: &InstanceKey) -> Option<usize> {
        changes.binary_search_by(|change| self.plan.changes[*change].address.key.cmp(key)).ok().map(|at| changes[at])
    }

    fn expand(&self, node: NodeId) -> Result<(), Diagnostics> {
        let Some((block, config)) = self.walk.graph.block(node).and_then(|block| Some((block, block.config?))) else {
            return Ok(());
        };
        for frame in self.walk.frames_of(node) {
            self.reach(block, frame);
            let changes = self.changes_in(node, frame);
            for (key, each) in self.walk.scope(frame).instances(&config.repetition)?.into_iter().flatten() {
                if let Some(index) = self.change_of(changes, &key) {
                    self.progress[index].declared.get_or_init(|| (frame, each));
                }
            }
        }
        Ok(())
    }

    fn publish(&self, node: NodeId) {
        let Some(block) = self.walk.graph.block(node).filter(|block| block.config.is_some()) else { return };
        for frame in self.walk.frames_of(node) {
            self.reach(block, frame);
            self.walk.set_value(node, frame, self.block_value(node, frame));
        }
    }

    fn release(&self, node: NodeId, key: &InstanceKey) {
        let Some(config) = self.walk.graph.block(node).and_then(|block| block.config) else { return };
        for frame in self.walk.frames_of(node) {
            let value = match self.change_of(self.changes_in(node, frame), key) {
                Some(index) => gather(&config.repetition, self.outcome(index).map(|value| (key.clone(), value))),
                None => self.block_value(node, frame),
            };
            self.walk.set_value_with(node, frame, key, value);
        }
    }

    /// References never see an object that awaits deletion, except in a destroy, where providers may need it.
    fn block_value(&self, node: NodeId, frame: &Frame) -> Value {
        let changes = if self.plan.options.mode == PlanMode::Destroy { &[] } else { self.changes_in(node, frame) };
        let fresh = changes.iter().map(|index| (self.plan.changes[*index].address.key.clone(), self.outcome(*index)));
        self.walk.block_value(node, frame, &self.plan.prior_state, fresh.collect())
    }

    fn outcome(&self, index: usize) -> Option<Value> {
        let change = &self.plan.changes[index];
        change.outcome().map(|planned| self.progress[index].written.get().unwrap_or(planned).clone())
    }

    fn invoke(&self, index: usize) -> Result<(), Diagnostics> {
        let invocation = &self.plan.invocations[index];
        let ActionCall { instance, config } = ActionCall::find(self.walk, &invocation.address)?;
        self.ask_to_start()?;
        self.walk.emit(Event::ActionStarted { invocation });
        let mut progress = |message: &str| self.walk.emit(Event::ActionProgress { invocation, message });
        let result = instance.accept(instance.provider.invoke_action(
            instance.ty(),
            &config.without_marks_deep(Marks::ALL),
            &mut progress,
        ));
        let error = result.as_ref().err().and_then(|errors| errors.first()).map(|error| error.summary.as_str());
        self.walk.emit(Event::ActionFinished { invocation, error });
        result
    }

    fn stored(
        &self,
        address: &InstanceAddress,
        deposed: Option<DeposedKey>,
    ) -> Option<Arc<terrane_model::state::Object>> {
        self.state.lock().object(address, deposed).cloned()
    }
}

/// Whether an operation changes nothing but the state.
fn is_inert(instance: &Instance, operation: Operation) -> bool {
    let source = &instance.provider_address.source;
    let has_no_object = matches!(
        (&*source.namespace, &*source.name, &*instance.address.resource.type_name),
        ("builtin", "terraform", "terraform_data") | ("hashicorp", "null", "null_resource")
    );
    let provisions = provisioners_of(instance.block).iter().any(|provisioner| provisioner.when == When::Create);
    has_no_object && !(provisions && operation == Operation::Create)
}

/// The failure has been reported already.
impl From<Failed> for Diagnostics {
    fn from(_: Failed) -> Diagnostics {
        Diagnostics::new()
    }
}
