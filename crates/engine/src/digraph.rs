//! A directed graph whose nodes have typed ids. The graphs of blocks, of steps and of moves are all of this kind.
//!
//! An edge leads from what comes first to what waits for it.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::fmt::Write;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, EdgeReference, NodeIndex};
use petgraph::visit::EdgeRef;
use petgraph::{Direction, Incoming, Outgoing};
use rustc_hash::FxHashMap;
use terrane_diagnostic::{Diagnostic, Span};

use crate::id::{Id, IdSet, IdVec};
use crate::messages::placed;

/// From how many nodes the shortest loop is sought, which keeps the search linear.
const LOOP_STARTS: usize = 64;

/// `I` is the id of a node, `N` what a node holds, and `E` the label of an edge.
#[derive(Clone)]
pub struct Digraph<I, N, E> {
    inner: DiGraph<N, E>,
    id: PhantomData<I>,
}

pub struct Edge<'g, I, E> {
    pub first: I,
    pub then: I,
    pub label: &'g E,
}

impl<I: Id, N, E> Digraph<I, N, E> {
    /// The id that the next node will get.
    pub fn next_id(&self) -> I {
        I::at(self.inner.node_count())
    }

    pub fn add(&mut self, node: N) -> I {
        id_of(self.inner.add_node(node))
    }

    pub fn connect_with(&mut self, first: I, then: I, label: E) {
        self.inner.add_edge(index_of(first), index_of(then), label);
    }

    pub fn connect(&mut self, first: I, then: I)
    where
        E: Default,
    {
        self.connect_with(first, then, E::default());
    }

    pub fn ids(&self) -> impl Iterator<Item = I> + use<I, N, E> {
        (0..self.inner.node_count()).map(I::at)
    }

    /// A list with the default value for each node.
    pub fn table<T: Default>(&self) -> IdVec<I, T> {
        self.ids().map(|_| T::default()).collect()
    }

    /// The same nodes and edges, without what they hold.
    pub fn shape<M: Default>(&self) -> Digraph<I, M, ()> {
        Digraph { inner: self.inner.map(|_, _| M::default(), |_, _| ()), id: PhantomData }
    }

    /// What the node waits for directly.
    pub fn predecessors(&self, node: I) -> impl Iterator<Item = I> {
        self.neighbours(node, Incoming)
    }

    /// What waits for the node directly.
    pub fn successors(&self, node: I) -> impl Iterator<Item = I> {
        self.neighbours(node, Outgoing)
    }

    fn neighbours(&self, node: I, direction: Direction) -> impl Iterator<Item = I> {
        self.inner.neighbors_directed(index_of(node), direction).map(id_of)
    }

    /// In the order in which they were added.
    pub fn edges(&self) -> impl Iterator<Item = Edge<'_, I, E>> {
        self.inner.edge_references().map(edge_of)
    }

    pub fn edges_into(&self, node: I) -> impl Iterator<Item = Edge<'_, I, E>> {
        self.inner.edges_directed(index_of(node), Incoming).map(edge_of)
    }

    /// The given nodes, with all that they wait for.
    pub fn with_all_before(&self, nodes: impl IntoIterator<Item = I>) -> IdSet<I> {
        self.reach(nodes, Incoming)
    }

    /// The given nodes, with all that waits for them.
    pub fn with_all_after(&self, nodes: impl IntoIterator<Item = I>) -> IdSet<I> {
        self.reach(nodes, Outgoing)
    }

    fn reach(&self, nodes: impl IntoIterator<Item = I>, direction: Direction) -> IdSet<I> {
        let mut reached = IdSet::default();
        let mut pending: Vec<I> = nodes.into_iter().collect();
        while let Some(node) = pending.pop() {
            if reached.insert(node) {
                pending.extend(self.neighbours(node, direction));
            }
        }
        reached
    }

    /// Each node after all that it waits for. A graph with a loop has no such order.
    pub fn order(&self) -> Result<Vec<I>, HasLoop> {
        let order = toposort(&self.inner, None).or(Err(HasLoop))?;
        Ok(order.into_iter().map(id_of).collect())
    }

    /// For each node, the weight of the heaviest chain that begins with it. `order` is that of this graph.
    pub fn heights(&self, order: &[I], weight: impl Fn(I) -> u32) -> IdVec<I, u32> {
        let mut heights: IdVec<I, u32> = self.table();
        for &node in order.iter().rev() {
            let below = self.successors(node).map(|next| heights[next]).max().unwrap_or(0);
            heights[node] = below.saturating_add(weight(node));
        }
        heights
    }

    /// Removes each edge that lies on a loop, if its label lets it give way.
    pub fn break_loops(&mut self, gives_way: impl Fn(&E) -> bool) {
        let components = self.components();
        self.inner.retain_edges(|graph, edge| {
            let Some((first, then)) = graph.edge_endpoints(edge) else { return true };
            let is_on_loop = components[id_of(first)] == components[id_of(then)];
            !(is_on_loop && gives_way(&graph[edge]))
        });
    }

    /// For each node, a number that it shares with just the nodes that are on a loop with it.
    fn components(&self) -> IdVec<I, usize> {
        let mut numbers = self.table();
        for (number, component) in kosaraju_scc(&self.inner).into_iter().enumerate() {
            for node in component {
                numbers[id_of(node)] = number;
            }
        }
        numbers
    }

    /// The edges of the shortest loop, backwards: what one edge waits for is what waits in the next. Empty if there is
    /// no loop.
    pub fn shortest_loop(&self) -> Vec<Edge<'_, I, E>> {
        let components = self.components();
        let is_on_loop = |node: &I| self.successors(*node).any(|next| components[next] == components[*node]);
        let starts = self.ids().filter(is_on_loop).take(LOOP_STARTS);
        starts.filter_map(|start| self.loop_through(index_of(start))).min_by_key(Vec::len).unwrap_or_default()
    }

    /// Searches breadth first until it is back at the start, and then retraces its way.
    fn loop_through(&self, start: NodeIndex) -> Option<Vec<Edge<'_, I, E>>> {
        let mut came_by = FxHashMap::default();
        let mut pending = VecDeque::from([start]);
        while !came_by.contains_key(&start) {
            for edge in self.inner.edges(pending.pop_front()?) {
                if let Entry::Vacant(unvisited) = came_by.entry(edge.target()) {
                    unvisited.insert(edge);
                    pending.push_back(edge.target());
                }
            }
        }
        let mut edge = came_by[&start];
        let mut edges = vec![edge_of(edge)];
        while edge.source() != start {
            edge = came_by[&edge.source()];
            edges.push(edge_of(edge));
        }
        Some(edges)
    }

    /// Describes the shortest loop. Nodes without a name only join others, and are passed over.
    pub fn cycle_error(&self, name: impl Fn(I) -> Option<String>, place: impl Fn(&E) -> Option<&Span>) -> Diagnostic {
        let mut names = Vec::new();
        let mut places = Vec::new();
        for edge in self.shortest_loop() {
            if let Some(name) = name(edge.then) {
                names.push(name);
                places.push(place(edge.label));
            }
        }
        let mut detail = String::from("Each of these waits for the next, so none can go first:\n");
        for (position, name) in names.iter().enumerate() {
            let next = &names[(position + 1) % names.len()];
            _ = write!(detail, "\n  {name} waits for {next}");
            if let Some(span) = places[position] {
                _ = write!(detail, " ({span})");
            }
        }
        let hint = "Remove one of these references, or move the value that both sides need into a local or a \
                    resource of its own.";
        let error = Diagnostic::error(format!("Cycle: {}", names.join(", "))).detail(detail).hint(hint);
        placed(error, places.into_iter().flatten().next())
    }
}

pub struct HasLoop;

fn id_of<I: Id>(index: NodeIndex) -> I {
    I::at(index.index())
}

fn index_of<I: Id>(id: I) -> NodeIndex {
    NodeIndex::new(id.position())
}

fn edge_of<I: Id, E>(edge: EdgeReference<'_, E>) -> Edge<'_, I, E> {
    Edge { first: id_of(edge.source()), then: id_of(edge.target()), label: edge.weight() }
}

impl<I, N, E> Default for Digraph<I, N, E> {
    fn default() -> Digraph<I, N, E> {
        Digraph { inner: DiGraph::new(), id: PhantomData }
    }
}

impl<I: Id, N, E> Index<I> for Digraph<I, N, E> {
    type Output = N;

    fn index(&self, node: I) -> &N {
        &self.inner[index_of(node)]
    }
}

impl<I: Id, N, E> IndexMut<I> for Digraph<I, N, E> {
    fn index_mut(&mut self, node: I) -> &mut N {
        &mut self.inner[index_of(node)]
    }
}

#[cfg(test)]
impl Digraph<usize, (), ()> {
    pub fn of_edges(edges: &[(u32, u32)]) -> Digraph<usize, (), ()> {
        Digraph { inner: DiGraph::from_edges(edges), id: PhantomData }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortest_of_several_loops_is_found() {
        let graph = Digraph::of_edges(&[(0, 1), (1, 2), (2, 3), (3, 0), (3, 2), (3, 4)]);
        let waiting: Vec<_> = graph.shortest_loop().iter().map(|edge| edge.then).collect();
        assert_eq!(waiting, [2, 3]);
    }
}
