//! Gives each orphan the `removed` block that speaks for it.

use rustc_hash::FxHashMap;
use terrane_config::{Config, Removed, RemovedTarget};
use terrane_diagnostic::{Diagnostic, Span};
use terrane_model::{ModulePath, ResourceBlock};

use super::block::Declaration;
use super::structure::Graph;

/// Also notes in the graph each `removed` block that names something still declared.
pub fn attach_removed_blocks(graph: &mut Graph, config: &Config) {
    let mut removals = Removals::default();
    for module in graph.modules.iter() {
        for removed in &module.config.removed {
            if let Some(declaration) = removals.add(module.path, removed, config) {
                graph.still_declared.push(still_declared(removed, declaration));
            }
        }
    }
    for ((address, _), block) in &graph.orphans {
        graph.blocks[*block].declaration = Declaration::Orphan { removed: removals.find(address) };
    }
}

/// The `removed` blocks, by the absolute address of what they remove.
#[derive(Default)]
struct Removals<'a> {
    resources: FxHashMap<ResourceBlock, &'a Removed>,
    modules: FxHashMap<ModulePath, &'a Removed>,
}

impl<'a> Removals<'a> {
    /// Gives the place where the target is still declared, if it is.
    fn add<'c>(&mut self, module: &ModulePath, removed: &'a Removed, config: &'c Config) -> Option<&'c Span> {
        match &removed.from.value {
            RemovedTarget::Resource(block) => {
                let block = ResourceBlock { module: joined(module, &block.module), resource: block.resource.clone() };
                let declared = config.resource(&block);
                self.resources.insert(block, removed);
                Some(&declared?.span)
            }
            RemovedTarget::Module(path) => {
                let path = joined(module, path);
                let declared = config.call(&path);
                self.modules.insert(path, removed);
                Some(&declared?.span)
            }
        }
    }

    /// The innermost block counts: one for the resource itself, or else one for the nearest module around it.
    fn find(&self, address: &ResourceBlock) -> Option<&'a Removed> {
        if let Some(removed) = self.resources.get(address) {
            return Some(removed);
        }
        let mut module = address.module.clone();
        loop {
            if let Some(removed) = self.modules.get(&module) {
                return Some(removed);
            }
            (module, _) = module.parent()?;
        }
    }
}

fn joined(outer: &ModulePath, inner: &ModulePath) -> ModulePath {
    outer.names().iter().chain(inner.names()).cloned().collect()
}

fn still_declared(removed: &Removed, declaration: &Span) -> Diagnostic {
    Diagnostic::error("A removed object is still declared")
        .at(declaration)
        .detail(format!("The `removed` block at {} says that this block is gone.", removed.span))
        .hint("Delete this block to remove the object, or the `removed` block to keep it.")
}
