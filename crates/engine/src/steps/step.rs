//! One unit of work in an apply.

use terrane_model::ActionInvocation;

use super::changes::ChangeId;
use crate::graph::{BlockId, NodeId};
use crate::id::{Id, id_type};

id_type! {
    pub struct StepId
}

impl StepId {
    /// The graph of steps begins with one step for each node of the graph of blocks, in the same order.
    pub fn evaluating(node: NodeId) -> StepId {
        StepId::at(node.position())
    }
}

#[derive(Clone, Copy, Default)]
pub enum Step<'a> {
    /// For a resource or a data source, it gathers the value once the writes are done.
    Evaluate(NodeId),
    /// Works out `count` and `each` for the writes of a block.
    Expand(BlockId),
    /// Passes on the instance of this change, once it is written, to the references that name it by its key. It does
    /// so in every instance of the module.
    Release(ChangeId),
    /// A create, an update or a read, or the conditions of a no-op.
    Write(ChangeId),
    Delete(ChangeId),
    Invoke(&'a ActionInvocation),
    /// Does nothing, and only joins other steps.
    #[default]
    Gate,
}
