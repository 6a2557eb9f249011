//! Which parts of a plan rest on outputs that other roots have yet to change.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use terrane_diagnostic::{Diagnostic, Span};
use terrane_eval::{Subject, references};
use terrane_model::UpstreamRead;
use terrane_syntax::Expression;

use crate::graph::{Graph, NodeId, NodeKind};

#[derive(Default)]
pub struct Foresight {
    reads: Mutex<Vec<UpstreamRead>>,
    /// The roots whose planned outputs each node comes after. Most nodes have none.
    awaited: Mutex<FxHashMap<NodeId, BTreeSet<String>>>,
}

impl Foresight {
    pub fn note_read(&self, read: UpstreamRead) {
        self.reads.lock().push(read);
    }

    pub fn take_reads(&self) -> Vec<UpstreamRead> {
        let mut reads = std::mem::take(&mut *self.reads.lock());
        reads.sort_by(|a, b| a.address.cmp(&b.address));
        reads
    }

    pub fn note_foreseen(&self, node: NodeId, root: &str) {
        self.awaited.lock().entry(node).or_default().insert(root.to_owned());
    }

    /// For each node as it starts.
    pub fn inherit(&self, graph: &Graph, node: NodeId) {
        let awaited = &mut *self.awaited.lock();
        let mut roots = BTreeSet::new();
        for first in graph.nodes.predecessors(node) {
            if let Some(inherited) = awaited.get(&first)
                && takes_values_from(graph, node, first)
            {
                roots.extend(inherited.iter().cloned());
            }
        }
        if !roots.is_empty() {
            awaited.insert(node, roots);
        }
    }

    pub fn reaches(&self, node: NodeId) -> bool {
        self.awaited.lock().contains_key(&node)
    }

    /// The error for a node that cannot do without an unknown value, if that may be another root's.
    pub fn wait_at(&self, node: NodeId, what_is_unknown: &str, span: Option<&Span>) -> Option<Diagnostic> {
        let roots = Vec::from_iter(self.awaited.lock().get(&node)?.iter().cloned());
        let names = roots.join(", ");
        let mut error = Diagnostic::error(format!("This root waits for {names}"))
            .detail(format!("{what_is_unknown} will be known only after that apply."))
            .hint(format!("Apply {names} first, and plan again. `terrane apply -all -converge` does that by itself."));
        error.span = span.cloned();
        error.awaited_roots = roots;
        Some(error)
    }
}

/// A provider that is configured has known settings. A module's instances matter inside it only through `each`.
fn takes_values_from(graph: &Graph, node: NodeId, first: NodeId) -> bool {
    match (&graph.nodes[first].kind, &graph.nodes[node].kind) {
        (NodeKind::Provider(_), _) => false,
        (NodeKind::ModuleStart, NodeKind::Output(_) | NodeKind::ModuleEnd) => true,
        (NodeKind::ModuleStart, NodeKind::Variable(variable)) => {
            let caller = graph.modules[graph.nodes[node].module].caller;
            let argument = caller.and_then(|caller| caller.call.arguments.get(&variable.name));
            argument.is_some_and(|argument| uses_each(&argument.value))
        }
        (NodeKind::ModuleStart, _) => false,
        _ => true,
    }
}

fn uses_each(expression: &Expression) -> bool {
    references(expression)
        .named
        .iter()
        .any(|reference| matches!(reference.subject, Subject::EachKey | Subject::EachValue))
}
