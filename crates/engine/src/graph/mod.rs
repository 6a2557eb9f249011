//! The graph of blocks: a pure function of the configuration, the schemas and the state.
//!
//! Instances appear while the graph is walked, never by rewriting it.

mod block;
mod build;
mod dependencies;
mod extension;
mod link;
mod list;
mod node;
mod reference;
mod removed;
mod select;
mod structure;
mod traversal;

pub use block::{Block, Declaration, ModuleImport};
pub use build::{build_graph, build_graph_despite_references};
pub use node::{BlockId, ModuleId, ModuleIndex, NodeId, NodeKind, ProviderNode, SlotId, Wait};
pub use select::Selection;
pub use structure::Graph;
