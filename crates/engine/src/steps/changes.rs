//! The changes of a plan, each with the block that sees to it.

use std::ops::Index;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use terrane_diagnostic::Diagnostic;
use terrane_model::{Action, InstanceKey, ModuleInstance, Plan, ResourceBlock, ResourceChange, Trigger};

use crate::graph::{Block, BlockId, Graph};
use crate::id::{Id, IdVec, id_type};

id_type! {
    /// The place of a change in its plan.
    pub struct ChangeId
}

pub struct Changes<'a> {
    pub all: IdVec<ChangeId, OwnedChange<'a>>,
    by_block: FxHashMap<BlockId, BlockChanges>,
}

#[derive(Clone, Copy)]
pub struct OwnedChange<'a> {
    pub change: &'a ResourceChange,
    pub block: &'a Block<'a>,
}

struct BlockChanges {
    /// The changes of its current objects, in address order.
    current: Vec<ChangeId>,
    dependencies: Arc<[ResourceBlock]>,
}

impl<'a> Changes<'a> {
    pub fn of(graph: &'a Graph<'a>, plan: &'a Plan) -> Result<Changes<'a>, Diagnostic> {
        let mut changes = Changes { all: IdVec::default(), by_block: FxHashMap::default() };
        for change in &plan.changes {
            let block = graph.owner(&change.address.block(), &change.provider).ok_or_else(|| stray(change))?;
            let id = changes.all.push(OwnedChange { change, block });
            let first = || BlockChanges { current: Vec::new(), dependencies: graph.stored_dependencies(block) };
            let of_block = changes.by_block.entry(block.id).or_insert_with(first);
            if change.deposed.is_none() {
                of_block.current.push(id);
            }
        }
        Ok(changes)
    }

    /// What the configuration has the object of a change depend on.
    pub fn configured_dependencies(&self, change: ChangeId) -> &Arc<[ResourceBlock]> {
        &self.by_block[&self[change].block.id].dependencies
    }

    /// The changes of a block's current objects in one module instance, in key order.
    pub fn in_module(&self, block: &Block, module: &ModuleInstance) -> &[ChangeId] {
        let Some(BlockChanges { current, .. }) = self.by_block.get(&block.id) else { return &[] };
        let module_of = |id: &ChangeId| &self[*id].change.address.module;
        let rest = &current[current.partition_point(|id| module_of(id) < module)..];
        &rest[..rest.partition_point(|id| module_of(id) == module)]
    }

    /// The change that a trigger belongs to.
    pub fn set_off(&self, trigger: &Trigger) -> Option<ChangeId> {
        let wanted = (&trigger.resource, trigger.deposed);
        let position = self.all.as_slice().binary_search_by(|it| (&it.change.address, it.change.deposed).cmp(&wanted));
        Some(ChangeId::at(position.ok()?))
    }

    /// Searches a list that [`Changes::in_module`] gave.
    pub fn with_key(&self, among: &[ChangeId], key: &InstanceKey) -> Option<ChangeId> {
        let position = among.binary_search_by(|id| self[*id].change.address.key.cmp(key)).ok()?;
        Some(among[position])
    }
}

impl<'a> Index<ChangeId> for Changes<'a> {
    type Output = OwnedChange<'a>;

    fn index(&self, id: ChangeId) -> &OwnedChange<'a> {
        &self.all[id]
    }
}

impl OwnedChange<'_> {
    pub fn needs_write(&self) -> bool {
        self.change.outcome().is_some() && (self.change.action != Action::NoOp || self.block.has_conditions())
    }
}

fn stray(change: &ResourceChange) -> Diagnostic {
    Diagnostic::error("The plan does not fit its configuration")
        .detail(format!("Neither the configuration nor the state has {}.", change.address))
        .hint("Make a new plan.")
}
