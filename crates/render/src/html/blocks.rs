//! The page's graph: the blocks that change, and all that depend on them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use terrane_model::{ResourceBlock, State};

pub type Dependencies = BTreeMap<ResourceBlock, Vec<ResourceBlock>>;

#[derive(Serialize)]
pub struct Block {
    module: String,
    name: String,
    /// Positions in the same list.
    dependencies: Vec<usize>,
}

/// In address order, each with what it depends on.
pub struct Blocks(Vec<(ResourceBlock, Vec<ResourceBlock>)>);

impl Blocks {
    pub fn affected_by(changed: impl Iterator<Item = ResourceBlock>, configured: &Dependencies, state: &State) -> Self {
        let mut dependencies = of_removed_blocks(configured, state);
        dependencies.extend(configured.clone());
        let mut dependents: BTreeMap<&ResourceBlock, Vec<&ResourceBlock>> = BTreeMap::new();
        for (block, needed) in &dependencies {
            for needed in needed {
                dependents.entry(needed).or_default().push(block);
            }
        }
        let (mut affected, mut pending) = (Dependencies::new(), Vec::from_iter(changed));
        while let Some(block) = pending.pop() {
            affected.entry(block).or_insert_with_key(|block| {
                pending.extend(dependents.get(block).into_iter().flatten().copied().cloned());
                dependencies.get(block).cloned().unwrap_or_default()
            });
        }
        Blocks(affected.into_iter().collect())
    }

    pub fn position(&self, block: &ResourceBlock) -> Option<usize> {
        self.0.binary_search_by_key(&block, |(block, _)| block).ok()
    }

    pub fn listed(&self) -> Vec<Block> {
        let listed = self.0.iter().map(|(block, needed)| Block {
            module: block.module.to_string(),
            name: block.resource.to_string(),
            dependencies: needed.iter().filter_map(|needed| self.position(needed)).collect(),
        });
        listed.collect()
    }
}

/// Only the state knows what a removed block depended on. It lists indirect dependencies too, which are left out.
fn of_removed_blocks(configured: &Dependencies, state: &State) -> Dependencies {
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
        direct
    };
    let removed = stored.iter().filter(|(block, _)| !configured.contains_key(block));
    removed.map(|(block, all)| (block.clone(), direct(all))).collect()
}
