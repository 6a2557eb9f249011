//! The page's graph: the blocks that change, and all that depend on them. Only those with instances are drawn.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde::Serialize;
use terrane_model::{DependencyGraph, ResourceBlock, State};

/// More edges than this between two groups of blocks go through a join.
const MOST_EDGES_WITHOUT_A_JOIN: usize = 100;

#[derive(Default, Serialize)]
pub struct Block {
    pub module: String,
    /// A join has none, and is never drawn. It stands for a block without instances, or between many blocks and the
    /// many that each of them depends on.
    name: String,
    /// Positions in the same list.
    pub dependencies: Vec<usize>,
}

type Needed = Arc<[ResourceBlock]>;

pub struct Blocks {
    /// In address order, each with what it depends on.
    affected: Vec<(ResourceBlock, Needed)>,
    /// Those that have an instance, or will.
    existing: HashSet<ResourceBlock>,
}

impl Blocks {
    pub fn affected_by(changed: &[ResourceBlock], configured: &DependencyGraph, state: &State) -> Self {
        let mut dependencies = of_removed_blocks(configured, state);
        dependencies.extend(configured.clone());
        let groups = by_shared_list(dependencies.iter());
        let mut groups_needing: HashMap<&ResourceBlock, Vec<usize>> = HashMap::new();
        for (position, (needed, _)) in groups.iter().enumerate() {
            for block in needed.iter() {
                groups_needing.entry(block).or_default().push(position);
            }
        }

        let (mut affected, mut groups_reached) = (DependencyGraph::new(), HashSet::new());
        let mut pending = changed.to_vec();
        while let Some(block) = pending.pop() {
            for &group in groups_needing.remove(&block).iter().flatten() {
                if groups_reached.insert(group) {
                    pending.extend(groups[group].1.iter().copied().cloned());
                }
            }
            let needed = dependencies.get(&block).cloned().unwrap_or_default();
            affected.insert(block, needed);
        }
        let stored = state.instances().map(|(address, ..)| address.block());
        Blocks { affected: affected.into_iter().collect(), existing: stored.chain(changed.to_vec()).collect() }
    }

    pub fn position(&self, block: &ResourceBlock) -> Option<usize> {
        self.affected.binary_search_by_key(&block, |(block, _)| block).ok()
    }

    pub fn listed(&self) -> Vec<Block> {
        let named = |block: &ResourceBlock| {
            if !self.existing.contains(block) {
                return Block::default();
            }
            Block { module: block.module.to_string(), name: block.resource.to_string(), dependencies: Vec::new() }
        };
        let mut listed: Vec<Block> = self.affected.iter().map(|(block, _)| named(block)).collect();
        for (needed, users) in by_shared_list(self.affected.iter().map(|(_, needed)| needed).enumerate()) {
            let mut dependencies: Vec<usize> = needed.iter().filter_map(|block| self.position(block)).collect();
            if dependencies.len().min(users.len()) > 1 && dependencies.len() * users.len() > MOST_EDGES_WITHOUT_A_JOIN {
                listed.push(Block { dependencies, ..Block::default() });
                dependencies = vec![listed.len() - 1];
            }
            for user in users {
                listed[user].dependencies = dependencies.clone();
            }
        }
        listed
    }
}

/// Each list once, with all that have it.
fn by_shared_list<'a, T>(users: impl Iterator<Item = (T, &'a Needed)>) -> Vec<(&'a Needed, Vec<T>)> {
    let mut groups = Vec::new();
    let mut positions = HashMap::new();
    for (user, needed) in users {
        let position = *positions.entry(Arc::as_ptr(needed)).or_insert(groups.len());
        if position == groups.len() {
            groups.push((needed, Vec::new()));
        }
        groups[position].1.push(user);
    }
    groups
}

/// Only the state knows what a removed block depended on. It lists indirect dependencies too, which are left out.
fn of_removed_blocks(configured: &DependencyGraph, state: &State) -> DependencyGraph {
    let mut stored: BTreeMap<ResourceBlock, BTreeSet<&ResourceBlock>> = BTreeMap::new();
    for (address, _, instance) in state.instances() {
        let needed = instance.objects().flat_map(|(_, object)| object.dependencies.iter());
        stored.entry(address.block()).or_default().extend(needed);
    }
    let direct = |all: &BTreeSet<&ResourceBlock>| {
        let mut nearest_first = Vec::from_iter(all.iter().copied());
        nearest_first.sort_by_cached_key(|block| Reverse(stored.get(block).map(BTreeSet::len)));
        let (mut direct, mut implied) = (Vec::new(), BTreeSet::<&ResourceBlock>::new());
        for block in nearest_first {
            if !implied.contains(block) {
                implied.extend(stored.get(block).into_iter().flatten());
                direct.push(block.clone());
            }
        }
        Needed::from(direct)
    };
    let removed = stored.iter().filter(|(block, _)| !configured.contains_key(block));
    let mut shared = HashMap::new();
    removed.map(|(block, all)| (block.clone(), shared.entry(all).or_insert_with(|| direct(all)).clone())).collect()
}
