//! An address that may name a module, a resource or an instance, and what it takes in.

use std::collections::HashSet;
use std::fmt;

use super::{InstanceAddress, InstanceKey, ModuleInstance, ModulePath, ResourceAddress, ResourceBlock};

/// What a user can point at: with `-target`, in `state` commands, and in `moved` blocks.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    /// Without a key on its last step, every instance of that call.
    Module(ModuleInstance),
    Resource(ResourceAddress),
    /// Always has a key.
    Instance(InstanceAddress),
}

impl Target {
    pub fn module(&self) -> &ModuleInstance {
        match self {
            Target::Module(module) => module,
            Target::Resource(address) => &address.module,
            Target::Instance(address) => &address.module,
        }
    }

    /// Whether it names an instance of any resource or call.
    pub fn has_keys(&self) -> bool {
        matches!(self, Target::Instance(_)) || self.module().steps().iter().any(|step| !step.key.is_none())
    }

    pub fn contains(&self, address: &InstanceAddress) -> bool {
        match self {
            Target::Module(_) => self.contains_module(&address.module),
            Target::Resource(ours) => ours.resource == address.resource && ours.module == address.module,
            Target::Instance(ours) => ours == address,
        }
    }

    fn contains_module(&self, module: &ModuleInstance) -> bool {
        let Target::Module(ours) = self else { return false };
        let Some((last, leading)) = ours.steps().split_last() else { return true };
        let reached = module.steps().strip_prefix(leading).and_then(<[_]>::first);
        reached.is_some_and(|step| step.name == last.name && (last.key.is_none() || step.key == last.key))
    }
}

impl InstanceAddress {
    /// Every target that contains it: itself, its resource, and the module instances and calls around it.
    pub fn containers(&self) -> Vec<Target> {
        let mut containers = vec![Target::Resource(self.resource_address())];
        if !self.key.is_none() {
            containers.push(Target::Instance(self.clone()));
        }
        let mut module = self.module.clone();
        while let Some((caller, step)) = module.parent() {
            if !step.key.is_none() {
                containers.push(Target::Module(caller.child(&step.name, InstanceKey::None)));
            }
            containers.push(Target::Module(module));
            module = caller;
        }
        containers.push(Target::Module(module));
        containers
    }
}

/// Answers for any of its targets at once, however many they are.
#[derive(Default)]
pub struct TargetSet {
    targets: HashSet<Target>,
    blocks: HashSet<ResourceBlock>,
    modules: HashSet<ModulePath>,
}

impl TargetSet {
    pub fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }

    pub fn contains(&self, address: &InstanceAddress) -> bool {
        !self.is_empty() && address.containers().iter().any(|container| self.targets.contains(container))
    }

    /// Whether some instance of the block could be meant.
    pub fn touches(&self, block: &ResourceBlock) -> bool {
        let mut around = std::iter::successors(Some(block.module.clone()), |path| Some(path.parent()?.0));
        self.blocks.contains(block) || (!self.modules.is_empty() && around.any(|path| self.modules.contains(&path)))
    }
}

impl<'a> FromIterator<&'a Target> for TargetSet {
    fn from_iter<I: IntoIterator<Item = &'a Target>>(targets: I) -> TargetSet {
        let mut set = TargetSet::default();
        for target in targets {
            set.targets.insert(target.clone());
            match target {
                Target::Module(module) => set.modules.insert(module.path()),
                Target::Resource(address) => set.blocks.insert(address.block()),
                Target::Instance(address) => set.blocks.insert(address.block()),
            };
        }
        set
    }
}

impl From<InstanceAddress> for Target {
    fn from(address: InstanceAddress) -> Target {
        if address.key.is_none() { Target::Resource(address.resource_address()) } else { Target::Instance(address) }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Target::Module(module) => module.fmt(f),
            Target::Resource(address) => address.fmt(f),
            Target::Instance(address) => address.fmt(f),
        }
    }
}
