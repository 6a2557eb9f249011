//! The frames of a walk, and the value of each node in each of them.
//!
//! Invariant: a value is set once, before anything that waits for its node starts, so reading takes no lock.

use std::sync::OnceLock;

use terrane_config::ModuleCall;
use terrane_model::state::Output;
use terrane_model::{InstanceKey, ModuleInstance, ModulePath, Name};
use terrane_value::{Marks, Type, Value};

use super::frame::{Expansion, Frame, Released};
use crate::graph::{Graph, ModuleId, NodeId};
use crate::id::IdVec;

pub struct Values<'a> {
    graph: &'a Graph<'a>,
    root: Frame,
    /// A called module gets its expansion when the walk comes to its start.
    expansions: IdVec<ModuleId, OnceLock<Expansion>>,
}

impl<'a> Values<'a> {
    pub fn new(graph: &'a Graph<'a>) -> Values<'a> {
        Values { graph, root: Frame::root(graph), expansions: graph.modules.map(|_| OnceLock::new()) }
    }

    pub fn set_expansion(&self, expansion: Expansion) {
        self.expansions[expansion.module].get_or_init(|| expansion);
    }

    pub(super) fn expansion(&self, module: ModuleId) -> Option<&Expansion> {
        self.expansions[module].get()
    }

    /// A module that the walk has not come to has none.
    pub fn frames(&self, module: ModuleId) -> &[Frame] {
        if module == ModuleId::ROOT {
            return std::slice::from_ref(&self.root);
        }
        match self.expansion(module) {
            Some(expansion) => expansion.frames(),
            None => &[],
        }
    }

    /// The frames in which a node has a value.
    pub fn frames_of(&self, node: NodeId) -> &[Frame] {
        self.frames(self.graph.nodes[node].module)
    }

    pub fn frames_at(&self, path: &ModulePath) -> &[Frame] {
        match self.graph.module_id(path) {
            Some(module) => self.frames(module),
            None => &[],
        }
    }

    pub fn frame_at(&self, address: &ModuleInstance) -> Option<&Frame> {
        if address.is_root() {
            return Some(&self.root);
        }
        self.expansion(self.graph.module_id(&address.path())?)?.frame_at(address)
    }

    /// The call that may or may not make a module instance, as its own instances are not known.
    pub fn undecided_call(&self, address: &ModuleInstance) -> Option<&'a ModuleCall> {
        let (outer, _) = address.parent()?;
        let Some(frame) = self.frame_at(&outer) else { return self.undecided_call(&outer) };
        let module = self.graph.module_id(&address.path())?;
        let is_known = self.expansion(module)?.calls[frame.id].frames.is_some();
        if is_known { None } else { Some(self.graph.modules[module].caller?.call) }
    }

    pub fn caller_of(&self, frame: &Frame) -> Option<&Frame> {
        let module = self.graph.modules[frame.module].caller?.module;
        if module == ModuleId::ROOT {
            return Some(&self.root);
        }
        Some(&self.expansion(module)?.frames[frame.caller?])
    }

    pub fn set(&self, node: NodeId, frame: &Frame, value: Value) {
        frame.slots[self.graph.nodes[node].slot].get_or_init(|| value);
    }

    pub fn evaluated<'f>(&self, node: NodeId, frame: &'f Frame) -> Option<&'f Value> {
        frame.slots[self.graph.nodes[node].slot].get()
    }

    /// A node that the walk leaves out has an unknown value.
    pub(super) fn get(&self, node: NodeId, frame: &Frame) -> Value {
        self.evaluated(node, frame).cloned().unwrap_or_else(|| Value::unknown(Type::Dynamic))
    }

    /// Serves the references that name `key`, which need not wait for the block's other instances.
    pub fn release(&self, node: NodeId, frame: &Frame, key: &InstanceKey, released: Released) {
        frame.released.lock().insert((node, key.clone()), released);
    }

    pub(super) fn released_instance(&self, node: NodeId, frame: &Frame, key: &InstanceKey) -> Option<Value> {
        match frame.released.lock().get(&(node, key.clone())) {
            Some(Released::Instance(object)) => Some(object.clone()),
            _ => None,
        }
    }

    /// The value of a block, for a reference that goes on with `key`.
    pub(super) fn get_for_key(&self, node: NodeId, frame: &Frame, key: &InstanceKey) -> Value {
        if let Some(whole) = self.evaluated(node, frame) {
            return whole.clone();
        }
        match frame.released.lock().get(&(node, key.clone())) {
            Some(Released::Block(whole)) => whole.clone(),
            _ => Value::unknown(Type::Dynamic),
        }
    }

    /// The outputs of the root module that have been evaluated, as a state holds them.
    pub fn root_outputs(&self) -> Vec<(Name, Output)> {
        let root = self.graph.root();
        let mut outputs = Vec::new();
        for (name, config) in &root.config.outputs {
            if let Some(value) = self.evaluated(root.outputs[&**name], &self.root) {
                let value = value.without_marks_deep(Marks::ALL);
                outputs.push((name.clone(), Output { value, sensitive: config.sensitive }));
            }
        }
        outputs
    }
}
