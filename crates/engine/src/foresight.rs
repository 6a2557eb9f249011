//! Which parts of a plan rest on outputs that other roots have yet to change.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use terrane_diagnostic::{Diagnostic, Span};
use terrane_model::UpstreamRead;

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

    /// For each node as it starts. Nothing passes through a provider, since one that is configured has known settings.
    pub fn inherit(&self, graph: &Graph, node: NodeId) {
        let awaited = &mut *self.awaited.lock();
        let mut roots = BTreeSet::new();
        for first in graph.nodes.predecessors(node) {
            if let Some(inherited) = awaited.get(&first)
                && !matches!(graph.nodes[first].kind, NodeKind::Provider(_))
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
