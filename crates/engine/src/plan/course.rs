//! The graph that a plan runs: that of the blocks, with a node before each block whose objects are read ahead.
//!
//! Such a node waits for the block's provider, and for whatever behind the block may open the way to its objects, as a
//! tunnel does. It waits for nothing else.

use terrane_model::Mode;

use super::ahead::is_read_ahead;
use super::planner::Planner;
use crate::digraph::Digraph;
use crate::graph::{Block, BlockId, Graph, NodeId};
use crate::id::{IdSet, IdVec};
use crate::pacing::retries_when_throttled;

/// Reading ahead, and what leads to it, goes before all else: it takes a slot only to start.
const WEIGHT_OF_READING_AHEAD: u32 = 1 << 16;

/// It begins with the nodes of the graph of blocks, under the same ids.
pub struct PlanCourse {
    pub nodes: Digraph<NodeId, Stop, ()>,
    pub selected: IdSet<NodeId>,
    /// The weight of the longest chain that begins with each node.
    pub heights: IdVec<NodeId, u32>,
}

#[derive(Clone, Copy, Default)]
pub enum Stop {
    /// The node of the graph of blocks that has the same id.
    #[default]
    Node,
    ReadAhead(BlockId),
    /// Does nothing, and only joins other nodes.
    Gate,
}

impl PlanCourse {
    pub fn new(planner: &Planner) -> PlanCourse {
        let graph = planner.walk.graph;
        let mut builder =
            Builder { graph, nodes: graph.nodes.shape(), selected: planner.selection.nodes.clone(), order: Vec::new() };
        // For each node, one that is done when every opener behind it is.
        let mut open_ways: IdVec<NodeId, Option<NodeId>> = graph.nodes.table();
        for &node in graph.order.iter().filter(|node| planner.selection.has(**node)) {
            open_ways[node] = builder.join_openers(node, &open_ways);
            if let Some(block) = graph.block_at(node).filter(|block| is_read_ahead(planner, block)) {
                let awaited = open_ways[node].into_iter().chain([block.provider_node]);
                let reading = builder.add(Stop::ReadAhead(block.id), awaited);
                builder.nodes.connect(reading, node);
            }
            builder.order.push(node);
        }
        let Builder { nodes, selected, order, .. } = builder;
        let heights = nodes.heights(&order, |node| match nodes[node] {
            Stop::Node => graph.block_at(node).is_some().into(),
            Stop::ReadAhead(_) => WEIGHT_OF_READING_AHEAD,
            Stop::Gate => 0,
        });
        PlanCourse { nodes, selected, heights }
    }
}

struct Builder<'a> {
    graph: &'a Graph<'a>,
    nodes: Digraph<NodeId, Stop, ()>,
    selected: IdSet<NodeId>,
    /// Each node after all that it waits for.
    order: Vec<NodeId>,
}

impl Builder<'_> {
    fn add(&mut self, stop: Stop, awaited: impl IntoIterator<Item = NodeId>) -> NodeId {
        let node = self.nodes.add(stop);
        for first in awaited {
            self.nodes.connect(first, node);
        }
        self.selected.insert(node);
        self.order.push(node);
        node
    }

    fn join_openers(&mut self, node: NodeId, open_ways: &IdVec<NodeId, Option<NodeId>>) -> Option<NodeId> {
        let mut awaited = Vec::new();
        for first in self.graph.nodes.predecessors(node) {
            let is_opener = self.graph.block_at(first).is_some_and(may_open_the_way);
            awaited.extend(if is_opener { Some(first) } else { open_ways[first] });
        }
        awaited.sort_unstable();
        awaited.dedup();
        match *awaited {
            [] => None,
            [only] => Some(only),
            _ => Some(self.add(Stop::Gate, awaited)),
        }
    }
}

/// The data sources of the large clouds only ask. Any other may start a process, or write a file of credentials.
fn may_open_the_way(block: &Block) -> bool {
    match block.mode() {
        Mode::Ephemeral => true,
        Mode::Data => !retries_when_throttled(&block.provider.source),
        Mode::Managed | Mode::Action | Mode::List => false,
    }
}
