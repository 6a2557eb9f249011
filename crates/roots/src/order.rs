//! Which roots come before which, once those that read each other are taken as one.

use std::collections::BTreeSet;

use petgraph::graph::{DiGraph, NodeIndex};

/// For each root, by its position, those that it reads or is told to follow.
pub type Edges = Vec<BTreeSet<usize>>;

pub struct Order {
    /// The edges that lie in no circle.
    pub before: Edges,
    /// Roots that read each other, however indirectly, have the same number.
    circle: Vec<usize>,
    /// From 0. The roots of one wave wait only for earlier waves.
    pub wave: Vec<usize>,
    /// By wave, and then by position.
    pub sequence: Vec<usize>,
}

impl Order {
    pub fn of(edges: &Edges) -> Order {
        let mut graph = DiGraph::<(), ()>::new();
        let nodes: Vec<NodeIndex> = edges.iter().map(|_| graph.add_node(())).collect();
        for (reader, upstreams) in edges.iter().enumerate() {
            graph.extend_with_edges(upstreams.iter().map(|&upstream| (nodes[reader], nodes[upstream])));
        }
        let count = edges.len();
        let mut order = Order {
            before: vec![BTreeSet::new(); count],
            circle: vec![usize::MAX; count],
            wave: vec![0; count],
            sequence: (0..count).collect(),
        };
        // Each comes after all that it has an edge to.
        for (number, members) in petgraph::algo::kosaraju_scc(&graph).iter().enumerate() {
            order.add_circle(number, &members.iter().map(|node| node.index()).collect::<Vec<_>>(), edges);
        }
        order.sequence.sort_by_key(|&root| order.wave[root]);
        order
    }

    fn add_circle(&mut self, number: usize, members: &[usize], edges: &Edges) {
        for &member in members {
            self.circle[member] = number;
        }
        let mut wave = 0;
        for &member in members {
            for &upstream in edges[member].iter().filter(|&&upstream| self.circle[upstream] != number) {
                self.before[member].insert(upstream);
                wave = wave.max(self.wave[upstream] + 1);
            }
        }
        for &member in members {
            self.wave[member] = wave;
        }
    }

    pub fn share_a_circle(&self, one: usize, other: usize) -> bool {
        self.circle[one] == self.circle[other]
    }

    /// Those of two roots or more, each in order.
    pub fn circles(&self) -> Vec<Vec<usize>> {
        let mut circles = vec![Vec::new(); self.circle.len()];
        for (root, &number) in self.circle.iter().enumerate() {
            circles[number].push(root);
        }
        circles.retain(|members| members.len() > 1);
        circles.sort();
        circles
    }

    /// For each root, the nearest roots before it that take part. The order holds through those that do not.
    pub fn among(&self, takes_part: impl Fn(usize) -> bool) -> Edges {
        let mut nearest = vec![BTreeSet::new(); self.before.len()];
        for &root in &self.sequence {
            for &upstream in &self.before[root] {
                let found = if takes_part(upstream) { BTreeSet::from([upstream]) } else { nearest[upstream].clone() };
                nearest[root].extend(found);
            }
        }
        nearest
    }
}

pub fn reversed(edges: &Edges) -> Edges {
    let mut reversed = vec![BTreeSet::new(); edges.len()];
    for (reader, upstreams) in edges.iter().enumerate() {
        for &upstream in upstreams {
            reversed[upstream].insert(reader);
        }
    }
    reversed
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edges(lists: &[&[usize]]) -> Edges {
        lists.iter().map(|list| list.iter().copied().collect()).collect()
    }

    #[test]
    fn a_circle_shares_a_wave_and_its_inner_edges_order_nothing() {
        let order = Order::of(&edges(&[&[1], &[2], &[1, 3], &[3], &[]]));
        assert_eq!(order.wave, [2, 1, 1, 0, 0]);
        assert_eq!(order.sequence, [3, 4, 1, 2, 0]);
        assert_eq!(order.before, edges(&[&[1], &[], &[3], &[], &[]]));
        assert_eq!(order.circles(), [[1, 2]]);
    }

    #[test]
    fn the_order_holds_through_a_root_that_is_left_out() {
        let order = Order::of(&edges(&[&[], &[0], &[1], &[2]]));
        assert_eq!(order.among(|root| root != 1 && root != 2)[3], BTreeSet::from([0]));
    }

    #[test]
    fn a_long_chain_needs_no_deep_stack() {
        let chain: Edges = (0..100_000_usize).map(|root| root.checked_sub(1).into_iter().collect()).collect();
        assert_eq!(Order::of(&chain).wave.last(), Some(&99_999));
    }
}
