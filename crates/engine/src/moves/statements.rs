//! Which moves there are, and in which order they run.

use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;
use terrane_config::{Config, Repetition};
use terrane_diagnostic::{Diagnostic, Span};
use terrane_model::{InstanceKey, ModulePath, State};

use super::pattern::{Part, Segment, covers, encloses, of_ends, of_instance, to_target};
use crate::digraph::shortest_loop;
use crate::found::Diagnostics;

#[derive(Clone)]
pub struct Statement {
    pub from: Vec<Segment>,
    pub to: Vec<Segment>,
    /// Where it is declared. An implied move is not.
    pub written: Option<(ModulePath, Span)>,
}

impl Statement {
    /// Where something that `from` covers goes. A wildcard keeps the key that it matched.
    pub fn destination(&self, place: &[Segment]) -> Vec<Segment> {
        let matched = |depth: usize| if depth + 1 == self.to.len() { self.from.len() - 1 } else { depth };
        let fill = |(depth, segment): (usize, &Segment)| Segment {
            part: segment.part.clone(),
            key: segment.key.clone().or_else(|| place[matched(depth)].key.clone()),
        };
        self.to.iter().enumerate().map(fill).chain(place[self.from.len()..].iter().cloned()).collect()
    }

    /// A chain runs from its start. A part moves before its whole leaves, and after its whole has arrived.
    fn follows(&self, other: &Statement) -> bool {
        let chained =
            self.from.len() == other.to.len() && covers(&self.from, &other.to) && !encloses(&other.to, &self.from);
        let after_arrival = encloses(&other.to, &self.from) || encloses(&other.to, &self.to);
        let before_leaving = encloses(&self.from, &other.from) || encloses(&self.from, &other.to);
        // A call that only changes its key encloses the moves inside it at both ends, and goes first.
        let only_rekeys = parts(&self.from) == parts(&self.to) && self.depth() < other.depth();
        chained || (after_arrival || before_leaving) && !only_rekeys
    }

    fn depth(&self) -> usize {
        self.written.as_ref().map_or(self.from.len() - 1, |(module, _)| module.names().len())
    }
}

fn parts(pattern: &[Segment]) -> Vec<Part> {
    pattern.iter().map(|segment| segment.part.clone()).collect()
}

/// Gives none if they contradict each other.
pub fn in_order(config: &Config, state: &State, diagnostics: &mut Diagnostics) -> Vec<Statement> {
    let mut statements = written(config);
    let conflicts = conflicts(&statements);
    statements.extend(implied(config, state, &statements));
    let graph = precedence(&statements);
    match toposort(&graph, None) {
        Ok(order) if conflicts.is_empty() => {
            return order.into_iter().map(|at| statements[at.index()].clone()).collect();
        }
        Ok(_) => diagnostics.extend(conflicts),
        Err(_) => diagnostics.push(circular(&graph, &statements)),
    }
    Vec::new()
}

fn written(config: &Config) -> Vec<Statement> {
    let blocks = config.nodes().flat_map(|node| node.module.moved.iter().map(move |moved| (&node.path, moved)));
    let statement = |(module, moved): (&ModulePath, &terrane_config::Moved)| {
        let [from, to] = of_ends(module, &moved.from.value, &moved.to.value);
        Statement { from, to, written: Some((module.clone(), moved.span.clone())) }
    };
    blocks.map(statement).collect()
}

fn implied(config: &Config, state: &State, written: &[Statement]) -> Vec<Statement> {
    let mut named: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for end in written.iter().flat_map(|statement| [&statement.from, &statement.to]) {
        named.entry(parts(end)).or_default().push(end);
    }
    let statement = |(address, resource): (&terrane_model::ResourceAddress, &terrane_model::state::Resource)| {
        let (old, new) = match config.resource(&address.block())?.repetition {
            Repetition::Count(_) => (InstanceKey::None, InstanceKey::Index(0)),
            Repetition::Single | Repetition::Enabled(_) => (InstanceKey::Index(0), InstanceKey::None),
            Repetition::ForEach(_) => return None,
        };
        resource.instances.get(&old)?;
        let [from, to] = [old, new].map(|key| of_instance(&address.instance(key)));
        let module = &from[..from.len() - 1];
        let is_named = named.get(&parts(&from)).is_some_and(|ends| ends.iter().any(|end| covers(module, end)));
        (!is_named).then_some(Statement { from, to, written: None })
    };
    state.resources.iter().filter_map(statement).collect()
}

/// Only statements with an end at or above one of another's can affect it, so only those are compared.
fn precedence(statements: &[Statement]) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    let mut by_end: FxHashMap<Vec<Part>, Vec<NodeIndex>> = FxHashMap::default();
    for statement in statements {
        let node = graph.add_node(());
        // Implied moves are of distinct single instances, and never affect each other.
        for end in [&statement.from, &statement.to].into_iter().filter(|_| statement.written.is_some()) {
            by_end.entry(parts(end)).or_default().push(node);
        }
    }
    for (node, statement) in graph.node_indices().zip(statements) {
        let ends = [parts(&statement.from), parts(&statement.to)];
        let prefixes = ends.iter().flat_map(|end| (1..=end.len()).map(move |length| &end[..length]));
        for other in prefixes.filter_map(|prefix| by_end.get(prefix)).flatten().copied().filter(|other| *other != node)
        {
            for (first, then) in [(node, other), (other, node)] {
                if statements[then.index()].follows(&statements[first.index()]) {
                    graph.add_edge(first, then, ());
                }
            }
        }
    }
    graph
}

fn conflicts(statements: &[Statement]) -> Diagnostics {
    let (mut by_source, mut by_destination) = (FxHashMap::default(), FxHashMap::default());
    let mut found = Diagnostics::new();
    for statement in statements {
        let Some((_, span)) = &statement.written else { continue };
        let (from, to) = (to_target(&statement.from), to_target(&statement.to));
        let error = |summary, detail: String| {
            Diagnostic::error(summary).at(span).detail(detail).hint("Remove or correct one block.")
        };
        let (destination, first) = *by_source.entry(&statement.from).or_insert((&statement.to, span));
        let (source, other) = *by_destination.entry(&statement.to).or_insert((&statement.from, span));
        if statement.from == statement.to {
            found.push(error("Redundant move statement", format!("This block moves {from} to where it is.")));
        } else if *destination != statement.to {
            let detail = format!(
                "This block moves {from} to {to}, and the one at {first} moves it to {}.",
                to_target(destination)
            );
            found.push(error("Ambiguous move statements", detail));
        } else if *source != statement.from {
            let detail =
                format!("This block moves {from} to {to}, and the one at {other} moves {} there.", to_target(source));
            found.push(error("Ambiguous move statements", detail));
        }
    }
    found
}

fn circular(graph: &DiGraph<(), ()>, statements: &[Statement]) -> Diagnostic {
    let on_loop =
        shortest_loop(graph).into_iter().filter_map(|edge| Some(&statements[graph.edge_endpoints(edge)?.0.index()]));
    let written: Vec<_> = on_loop.filter_map(|statement| Some((statement, &statement.written.as_ref()?.1))).collect();
    let lines =
        written.iter().map(|(it, span)| format!("\n  {} to {} ({span})", to_target(&it.from), to_target(&it.to)));
    let error = Diagnostic::error("Cyclic dependency in move statements")
        .detail(format!("These moves form a loop, so none has a last address:\n{}", lines.collect::<String>()))
        .hint("Remove the block that undoes an earlier move.");
    written.first().into_iter().fold(error, |error, (_, span)| error.at(span))
}
