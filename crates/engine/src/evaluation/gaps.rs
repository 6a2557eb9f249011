//! The instances that the configuration asks for and the state lacks, in a walk that creates none.
//!
//! Invariant: what can be evaluated from the objects that exist is, as in Terraform. Only where that fails, and so
//! where Terraform would stop, is it evaluated again with whatever rests on a gap taken as unknown.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use terrane_diagnostic::{Diagnostic, Span, bullets};

use crate::graph::{Graph, NodeId};
use crate::id::IdVec;

const PLACES_SHOWN: usize = 10;

pub struct Gaps {
    /// It is set before anything that waits for the node starts.
    reached: IdVec<NodeId, AtomicBool>,
    idle_providers: Mutex<FxHashSet<NodeId>>,
    /// The places at which the walk has gone on in spite of a gap.
    excused: Mutex<Vec<Span>>,
}

impl Gaps {
    pub fn new(graph: &Graph) -> Gaps {
        Gaps { reached: graph.nodes.table(), idle_providers: Mutex::default(), excused: Mutex::default() }
    }

    /// Notes that a block or a call lacks instances, or does not know which it has.
    pub fn open_at(&self, node: NodeId) {
        self.reached[node].store(true, Ordering::Release);
    }

    /// For a node that is about to start. A block's value is not made from its provider's settings.
    pub fn inherit(&self, graph: &Graph, node: NodeId) {
        if graph.nodes.predecessors(node).any(|earlier| self.reaches(earlier) && !graph.is_provider(earlier)) {
            self.open_at(node);
        }
    }

    /// Whether a node has a gap, or is made from one that has.
    pub fn reaches(&self, node: NodeId) -> bool {
        self.reached[node].load(Ordering::Acquire)
    }

    /// Notes a provider that is left unconfigured, and so can serve none of its blocks.
    pub fn leave_idle(&self, provider: NodeId) {
        self.idle_providers.lock().insert(provider);
    }

    pub fn is_idle(&self, provider: NodeId) -> bool {
        self.reaches(provider) && self.idle_providers.lock().contains(&provider)
    }

    pub fn excuse(&self, place: Option<&Span>) {
        self.excused.lock().extend(place.cloned());
    }

    pub fn has_excused(&self) -> bool {
        !self.excused.lock().is_empty()
    }

    pub fn advice(&self) -> Option<Diagnostic> {
        let excused = self.excused.lock();
        let mut lines: Vec<_> = excused.iter().map(|place| (place.source().name(), place.start().line)).collect();
        if lines.is_empty() {
            return None;
        }
        lines.sort_unstable();
        lines.dedup();
        let places = bullets(lines.iter().map(|(file, line)| format!("{file} line {line}")), PLACES_SHOWN);
        let advice = Diagnostic::note("Part of the configuration needs objects that do not exist yet")
            .detail(format!("What depends on these lines stays as the state has it:{places}"))
            .hint("The next apply works them out.");
        Some(advice)
    }
}
