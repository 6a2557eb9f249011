//! An address that may name a module, a resource or an instance, and what it takes in.

use std::fmt;

use super::{InstanceAddress, ModuleInstance, ModulePath, ResourceAddress, ResourceBlock};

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

    pub fn contains(&self, address: &InstanceAddress) -> bool {
        match self {
            Target::Module(_) => self.contains_module(&address.module),
            Target::Resource(ours) => ours.resource == address.resource && ours.module == address.module,
            Target::Instance(ours) => ours == address,
        }
    }

    pub fn contains_module(&self, module: &ModuleInstance) -> bool {
        let Target::Module(ours) = self else { return false };
        let Some((last, leading)) = ours.steps().split_last() else { return true };
        let reached = module.steps().strip_prefix(leading).and_then(<[_]>::first);
        reached.is_some_and(|step| step.name == last.name && (last.key.is_none() || step.key == last.key))
    }

    /// Whether some instance of the block could be meant.
    pub fn touches(&self, block: &ResourceBlock) -> bool {
        match self {
            Target::Module(_) => self.touches_module(&block.module),
            Target::Resource(ResourceAddress { module, resource })
            | Target::Instance(InstanceAddress { module, resource, .. }) => {
                *resource == block.resource && module.is_instance_of(&block.module)
            }
        }
    }

    /// Whether some instance of the module could be meant as a whole.
    pub fn touches_module(&self, path: &ModulePath) -> bool {
        matches!(self, Target::Module(module) if module.path().contains(path))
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
