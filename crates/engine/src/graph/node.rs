//! The nodes and edges of the graph of blocks, and the index of each module's names.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use terrane_config::{Check, Local, Module, ModuleCall, Output, ProviderConfig, Repetition, Variable};
use terrane_diagnostic::Span;
use terrane_model::schema::Schema;
use terrane_model::{InstanceKey, ModulePath, Name, ProviderAddress, ResourceName};

use crate::id::{IdVec, id_type};

id_type! {
    pub struct NodeId
}

id_type! {
    /// A module at one place in the tree of calls, whatever its instances.
    pub struct ModuleId
}

id_type! {
    pub struct BlockId
}

id_type! {
    /// The place of a node's value among the values of a module instance.
    pub struct SlotId
}

impl ModuleId {
    pub const ROOT: ModuleId = ModuleId(0);
}

impl SlotId {
    /// For a node that never has a value.
    pub const UNUSED: SlotId = SlotId(0);
}

pub struct Node<'a> {
    /// Where its expressions are evaluated. An orphan has none, and counts as the root's.
    pub module: ModuleId,
    pub slot: SlotId,
    pub kind: NodeKind<'a>,
}

pub enum NodeKind<'a> {
    /// Works out the module's instances. Everything inside waits for it.
    ModuleStart,
    /// Waits for everything inside.
    ModuleEnd,
    Variable(&'a Variable),
    Local(&'a Local),
    Output(&'a Output),
    Check(&'a Check),
    Provider(Box<ProviderNode<'a>>),
    Block(BlockId),
    /// The action triggers of a resource. They stand apart so that an action may refer to that resource.
    Triggers(BlockId),
}

pub struct ProviderNode<'a> {
    pub address: ProviderAddress,
    /// Absent for a default configuration that the root module only implies.
    pub config: Option<&'a ProviderConfig>,
    pub schema: Arc<Schema>,
}

/// The label of an edge: why one node waits for another.
#[derive(Default)]
pub struct Wait {
    /// Where the reference is, if there is one.
    pub place: Option<Span>,
    /// The constant key by which the reference names one instance of a resource, if it does.
    pub key: InstanceKey,
}

/// The nodes of one module, by the names that its expressions use.
pub struct ModuleIndex<'a> {
    pub path: &'a ModulePath,
    pub config: &'a Module,
    /// Absent for the root.
    pub caller: Option<Caller<'a>>,
    pub start: NodeId,
    pub end: NodeId,
    /// The node whose value each slot holds.
    pub slots: IdVec<SlotId, NodeId>,
    pub variables: FxHashMap<&'a str, NodeId>,
    pub locals: FxHashMap<&'a str, NodeId>,
    pub outputs: FxHashMap<&'a str, NodeId>,
    pub resources: FxHashMap<&'a ResourceName, BlockId>,
    pub children: FxHashMap<&'a str, ModuleId>,
    /// What the call names in `depends_on`.
    pub(super) waits_for: Vec<NodeId>,
}

#[derive(Clone, Copy)]
pub struct Caller<'a> {
    /// The module that holds the call.
    pub module: ModuleId,
    pub call: &'a ModuleCall,
}

impl ModuleIndex<'_> {
    /// The output that a reference to this module's call names, given the key and the name that follow the call's.
    ///
    /// In `module.a.b`, the `b` is an instance key, and no output, if the call has `for_each`.
    pub fn named_output<'n>(&self, key: &InstanceKey, name: Option<&'n Name>) -> Option<&'n Name> {
        let has_for_each = self.caller.is_some_and(|caller| matches!(caller.call.repetition, Repetition::ForEach(_)));
        if has_for_each && key.is_none() { None } else { name }
    }
}
