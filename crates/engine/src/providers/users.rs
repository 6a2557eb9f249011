//! Ends a provider once the last of its users is done, so that many configurations need not be in memory together.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::sessions::Sessions;
use crate::graph::{Block, Graph, NodeId};

pub struct ProviderUsers<'a> {
    sessions: &'a Sessions<'a>,
    /// How many users are not done, by the provider's node. A provider that is not here lasts until the walk ends.
    left: Mutex<FxHashMap<NodeId, usize>>,
}

impl<'a> ProviderUsers<'a> {
    /// `users` has a block once for each time that `note_done` will be told of it.
    pub fn new(graph: &Graph, sessions: &'a Sessions<'a>, users: impl Iterator<Item = &'a Block<'a>>) -> Self {
        let mut left = FxHashMap::default();
        for user in users {
            *left.entry(user.provider_node).or_default() += 1;
        }
        // An ephemeral resource is closed when the walk ends, and an action is called from other nodes than its own.
        for block in graph.blocks.iter().filter(|block| !block.is_stored()) {
            left.remove(&block.provider_node);
        }
        ProviderUsers { sessions, left: Mutex::new(left) }
    }

    pub fn note_done(&self, user: &Block) {
        let mut left = self.left.lock();
        let Some(count) = left.get_mut(&user.provider_node) else { return };
        *count -= 1;
        if *count == 0 {
            self.sessions.end(&user.provider);
        }
    }
}
