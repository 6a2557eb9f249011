//! The root module and everything that it calls.

mod checks;
mod computed_providers;
mod finder;
mod load;
mod providers;
mod requirements;
mod snapshot;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use finder::{FoundModule, LocalModules, ModuleFinder, ModuleRequest, cleaned, local_folder, path_value};
pub use providers::{ProviderKey, ResolvedProvider};
pub use requirements::Requirements;
pub use snapshot::Snapshot;
use terrane_diagnostic::Spanned;
use terrane_model::{ModuleInstance, ModulePath, ResourceBlock, Target};

use crate::{Constraints, Module, ModuleCall, ProviderConfig, Repetition, Resource, Version};

/// Always holds a root. After errors, the modules that could not be loaded are absent.
#[derive(Clone, Debug)]
pub struct Config {
    nodes: BTreeMap<ModulePath, ModuleNode>,
}

/// A module at one place in the tree. Calls of the same folder share their `Module`.
#[derive(Clone, Debug)]
pub struct ModuleNode {
    pub path: ModulePath,
    pub module: Arc<Module>,
    /// The call's `source`, evaluated. Absent for the root.
    pub source: Option<Spanned<String>>,
    /// The call's `version`, evaluated: as written, and parsed.
    pub wanted_version: Option<(String, Constraints)>,
    /// The version in use, for a module from a registry.
    pub version: Option<Version>,
}

impl Config {
    fn of_root(module: Arc<Module>) -> Config {
        let root = ModuleNode { path: ModulePath::root(), module, source: None, wanted_version: None, version: None };
        Config { nodes: BTreeMap::from([(ModulePath::root(), root)]) }
    }

    pub fn root(&self) -> &Module {
        &self.nodes[&ModulePath::root()].module
    }

    /// The same tree with other `provider` blocks in its root, as a test file gives them.
    pub fn with_root_providers(&self, providers: impl IntoIterator<Item = ProviderConfig>) -> Config {
        let mut config = self.clone();
        for provider in providers {
            config.nodes.entry(ModulePath::root()).and_modify(|root| {
                Arc::make_mut(&mut root.module).providers.insert(provider.name.clone(), provider);
            });
        }
        config
    }

    pub fn node(&self, path: &ModulePath) -> Option<&ModuleNode> {
        self.nodes.get(path)
    }

    pub fn module(&self, path: &ModulePath) -> Option<&Module> {
        self.node(path).map(|node| &*node.module)
    }

    /// Depth first: each module before those that it calls, and siblings by name.
    pub fn nodes(&self) -> impl Iterator<Item = &ModuleNode> {
        self.nodes.values()
    }

    /// The block that calls a module. The root has none.
    pub fn call(&self, path: &ModulePath) -> Option<&ModuleCall> {
        let (parent, name) = path.parent()?;
        self.module(&parent)?.calls.get(name)
    }

    pub fn resource(&self, block: &ResourceBlock) -> Option<&Resource> {
        self.module(&block.module)?.resources.get(&block.resource)
    }

    /// What makes the instances of a resource or a call, and the module instance in which that is evaluated.
    pub fn repetition(&self, target: &Target) -> Option<(ModuleInstance, &Repetition)> {
        let block = match target {
            Target::Module(module) => return Some((module.parent()?.0, &self.call(&module.path())?.repetition)),
            Target::Resource(resource) => resource.block(),
            Target::Instance(instance) => instance.block(),
        };
        Some((target.module().clone(), &self.resource(&block)?.repetition))
    }
}
