//! Which resources lie behind each node, worked out once for the whole graph.

use std::sync::Arc;

use terrane_model::Mode;

use super::block::Block;
use super::node::{BlockId, Node, NodeId, Wait};
use crate::digraph::Digraph;
use crate::id::{IdVec, id_type};

id_type! {
    /// The place of a resource in the order of addresses as text, which is how a state lists dependencies.
    struct Rank
}

pub struct Dependencies {
    resources: IdVec<Rank, BlockId>,
    /// For each node, all the resources that it waits for, however indirectly. Each list is sorted.
    behind: IdVec<NodeId, Arc<[Rank]>>,
}

impl Dependencies {
    /// `order` has each node after all that it waits for.
    pub fn of(nodes: &Digraph<NodeId, Node, Wait>, order: &[NodeId], blocks: &IdVec<BlockId, Block>) -> Dependencies {
        let mut sorted: Vec<_> = blocks.iter().filter(|block| block.mode() != Mode::Action).collect();
        sorted.sort_by_cached_key(|block| block.address.to_string());
        let mut resources = IdVec::default();
        let mut ranks: IdVec<NodeId, Option<Rank>> = nodes.table();
        for block in sorted {
            ranks[block.node] = Some(resources.push(block.id));
        }

        let mut behind: IdVec<NodeId, Arc<[Rank]>> = nodes.table();
        for &node in order {
            let leads_to_resources = |input: &NodeId| ranks[*input].is_some() || !behind[*input].is_empty();
            let mut inputs: Vec<_> = nodes.predecessors(node).filter(leads_to_resources).collect();
            inputs.sort_unstable();
            inputs.dedup();
            behind[node] = match *inputs {
                [] => continue,
                // A chain of named values shares one list.
                [only] if ranks[only].is_none() => behind[only].clone(),
                _ => {
                    let mut all = Vec::new();
                    for input in inputs {
                        all.extend_from_slice(&behind[input]);
                        all.extend(ranks[input]);
                    }
                    all.sort();
                    all.dedup();
                    all.into()
                }
            };
        }
        Dependencies { resources, behind }
    }

    pub fn behind(&self, node: NodeId) -> impl Iterator<Item = BlockId> {
        self.behind[node].iter().map(|rank| self.resources[*rank])
    }
}
