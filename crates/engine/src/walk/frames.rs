//! Module instances, and the values inside each.
//!
//! Invariant: a value is set once, before anything that waits for its node starts, so reading takes no lock.

use std::ops::Range;
use std::sync::OnceLock;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use terrane_config::{Module, Output, Repetition};
use terrane_model::{InstanceKey, ModuleInstance, Name, Target};
use terrane_value::{Type, Value, convert};

use super::repetition::check_total;
use super::{Each, Phase, Walk, all};
use crate::found::Diagnostics;
use crate::graph::{Graph, Kind, ModuleId, NodeId};
use crate::schedule::Outcome;

/// One instance of a module.
pub struct Frame {
    pub address: ModuleInstance,
    pub module: ModuleId,
    /// The `count` or `each` of the call.
    pub each: Each,
    /// Its position among the frames of its module, and its caller's among those of the calling module.
    position: usize,
    caller: usize,
    slots: Box<[OnceLock<Value>]>,
    /// Blocks of which an apply has finished one instance, each as it would be with that instance alone.
    early: Mutex<FxHashMap<(NodeId, InstanceKey), Value>>,
}

pub struct Frames(Vec<OnceLock<Expansion>>);

#[derive(Default)]
struct Expansion {
    frames: Vec<Frame>,
    /// One for each frame of the calling module.
    calls: Vec<Call>,
    by_address: OnceLock<FxHashMap<ModuleInstance, usize>>,
}

struct Call {
    /// Absent while the instances are unknown.
    frames: Option<Range<usize>>,
    /// The value of the call, with one output or with all. It is gathered once, whatever its size.
    gathered: Mutex<FxHashMap<Option<Name>, Value>>,
}

impl Frames {
    pub fn new(graph: &Graph) -> Frames {
        Frames(graph.modules.iter().map(|_| OnceLock::new()).collect())
    }
}

impl Walk<'_> {
    pub fn frames(&self, module: ModuleId) -> &[Frame] {
        self.frames.0[module].get().map_or(&[], |expansion| &expansion.frames)
    }

    pub fn frames_of(&self, node: NodeId) -> &[Frame] {
        self.frames(self.graph.nodes[node].module)
    }

    pub fn frame_at(&self, address: &ModuleInstance) -> Option<&Frame> {
        let expansion = self.frames.0[self.graph.module_id(&address.path())?].get()?;
        let index = || expansion.frames.iter().map(|frame| (frame.address.clone(), frame.position)).collect();
        Some(&expansion.frames[*expansion.by_address.get_or_init(index).get(address)?])
    }

    pub fn caller_of(&self, frame: &Frame) -> Option<&Frame> {
        self.frames(self.graph.modules[frame.module].caller?.0).get(frame.caller)
    }

    /// A node that the run leaves out has an unknown value.
    pub fn value(&self, node: NodeId, frame: &Frame) -> Value {
        self.evaluated(node, frame).cloned().unwrap_or_else(|| Value::unknown(Type::Dynamic))
    }

    pub fn evaluated<'f>(&self, node: NodeId, frame: &'f Frame) -> Option<&'f Value> {
        frame.slots[self.graph.nodes[node].slot].get()
    }

    pub fn set_value(&self, node: NodeId, frame: &Frame, value: Value) {
        frame.slots[self.graph.nodes[node].slot].get_or_init(|| value);
    }

    /// The value for a reference with a constant key, which need not wait for the other instances.
    pub(super) fn value_with(&self, node: NodeId, frame: &Frame, key: &InstanceKey) -> Value {
        let early = || frame.early.lock().get(&(node, key.clone())).cloned();
        self.evaluated(node, frame).cloned().or_else(early).unwrap_or_else(|| Value::unknown(Type::Dynamic))
    }

    pub fn set_value_with(&self, node: NodeId, frame: &Frame, key: &InstanceKey, value: Value) {
        frame.early.lock().insert((node, key.clone()), value);
    }

    /// Nothing runs in a module instance whose outputs a test gives, though it is validated.
    pub(super) fn overridden_outputs(&self, frame: &Frame) -> Option<&Value> {
        if self.phase == Phase::Validate { None } else { self.context.policy.overridden_outputs(&frame.address) }
    }

    pub fn set_in_each_frame(&self, node: NodeId, value: impl Fn(&Frame) -> Result<Value, Diagnostics>) -> Outcome {
        let value = |frame| match (self.overridden_outputs(frame), &self.graph.nodes[node].kind) {
            (None, _) => value(frame),
            (Some(outputs), Kind::Output(output)) => {
                Ok(outputs.get(&output.name).cloned().unwrap_or(Value::null(Type::Dynamic)))
            }
            (Some(_), _) => Ok(Value::unknown(Type::Dynamic)),
        };
        let outcome = all(self
            .frames_of(node)
            .iter()
            .map(|frame| self.ok(value(frame)).map(|value| self.set_value(node, frame, value))));
        self.checks.reached(self.graph, node);
        // Validation goes on with an unknown, to find more mistakes.
        outcome.or_else(|failed| if self.phase == Phase::Validate { Ok(()) } else { Err(failed) })
    }

    pub(super) fn expand_module(&self, module: ModuleId) -> Outcome {
        let mut expansion = Expansion::default();
        let slots = || (0..self.graph.modules[module].slots).map(|_| OnceLock::new()).collect();
        let Some((parent, call)) = self.graph.modules[module].caller else {
            let address = ModuleInstance::root();
            expansion.frames.push(Frame {
                address,
                module,
                each: Each::default(),
                position: 0,
                caller: 0,
                slots: slots(),
                early: Mutex::default(),
            });
            self.frames.0[module].get_or_init(|| expansion);
            return Ok(());
        };
        for outer in self.frames(parent) {
            let whole = || Target::Module(outer.address.child(&call.name, InstanceKey::None));
            let instances = self.ok(self.scope(outer).instances_of(&call.repetition, whole))?;
            let (first, known) = (expansion.frames.len(), instances.is_some());
            for (key, each) in instances.into_iter().flatten() {
                let (address, position) = (outer.address.child(&call.name, key), expansion.frames.len());
                expansion.frames.push(Frame {
                    address,
                    module,
                    each,
                    position,
                    caller: outer.position,
                    slots: slots(),
                    early: Mutex::default(),
                });
            }
            self.ok(check_total(expansion.frames.len(), &call.span))?;
            expansion
                .calls
                .push(Call { frames: known.then_some(first..expansion.frames.len()), gathered: Mutex::default() });
        }
        self.frames.0[module].get_or_init(|| expansion);
        Ok(())
    }

    /// The value of `module.NAME` in `outer`. With `only`, the other outputs are left out, as they may not be ready.
    pub(super) fn call_value(&self, outer: &Frame, module: ModuleId, only: Option<&Name>) -> Value {
        let (index, expansion) = (&self.graph.modules[module], self.frames.0[module].get());
        let Some((expansion, (_, call))) = expansion.zip(index.caller) else { return Value::unknown(Type::Dynamic) };
        let Call { frames: Some(frames), gathered } = &expansion.calls[outer.position] else {
            return Value::unknown(Type::Dynamic);
        };
        // OpenTofu knows an instance only by its outputs, so one without any reads as switched off (tofu/enabled).
        if matches!(call.repetition, Repetition::Enabled(_)) && index.outputs.is_empty() {
            return Value::null(Type::Dynamic);
        }
        if self.phase == Phase::Validate {
            return unknown_call(&call.repetition, index.config);
        }
        let outputs = |frame: &Frame| match only.and_then(|name| Some((name, index.outputs.get(&**name)?))) {
            Some((name, node)) => Value::object([(name.clone(), self.value(*node, frame))]),
            None => Value::object(
                index.config.outputs.keys().map(|name| (name.clone(), self.value(index.outputs[&**name], frame))),
            ),
        };
        let key = |frame: &Frame| frame.address.steps().last().map(|step| step.key.clone()).unwrap_or_default();
        let instances = expansion.frames[frames.clone()].iter().map(|frame| (key(frame), outputs(frame)));
        let whole = || {
            let whole = gather(&call.repetition, instances);
            let ty = only.is_none().then(|| declared_type(&call.repetition, index.config));
            // A test may override outputs with values of other types.
            ty.filter(|ty| !ty.has_dynamic()).and_then(|ty| convert(&whole, &ty).ok()).unwrap_or(whole)
        };
        gathered.lock().entry(only.cloned()).or_insert_with(whole).clone()
    }
}

/// Where it leaves nothing open, a repeated call is a list or a map, and not a tuple or an object.
fn declared_type(repetition: &Repetition, module: &Module) -> Type {
    let of_output = |output: &Output| output.constraint.as_ref().map_or(Type::Dynamic, |it| it.ty().without_optional());
    let object = Type::object(module.outputs.iter().map(|(name, output)| (name.clone(), of_output(output))));
    match repetition {
        Repetition::Single | Repetition::Enabled(_) => object,
        Repetition::Count(_) => Type::list(object),
        Repetition::ForEach(_) => Type::map(object),
    }
}

fn unknown_call(repetition: &Repetition, module: &Module) -> Value {
    let ty = declared_type(repetition, module);
    // Terraform's validation assumes nothing of a repeated call whose outputs are typed only in part.
    let is_partly_typed = ty.has_dynamic() && module.outputs.values().any(|output| output.constraint.is_some());
    Value::unknown(if is_partly_typed && ty.is_collection() { Type::Dynamic } else { ty })
}

/// The value of a whole block. Instances come in key order; those whose key does not suit the block are passed over.
pub fn gather(repetition: &Repetition, instances: impl IntoIterator<Item = (InstanceKey, Value)>) -> Value {
    let mut instances = instances.into_iter();
    let unknown = Value::unknown(Type::Dynamic);
    let mut lone = |absent| instances.find(|(key, _)| key.is_none()).map_or(absent, |(_, value)| value);
    match repetition {
        Repetition::Single => lone(unknown),
        Repetition::Enabled(_) => lone(Value::null(Type::Dynamic)),
        Repetition::Count(_) => Value::tuple(instances.fold(Vec::new(), |mut elements, (key, value)| {
            if let InstanceKey::Index(index @ ..super::repetition::MAX_INSTANCES) = key {
                elements.resize(index as usize, unknown.clone());
                elements.push(value);
            }
            elements
        })),
        Repetition::ForEach(_) => Value::object(instances.filter_map(|(key, value)| match key {
            InstanceKey::Key(key) => Some((key, value)),
            _ => None,
        })),
    }
}
