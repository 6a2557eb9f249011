//! What an index in an address counts.

use std::fmt;

use terrane_config::{Config, Repetition};
use terrane_model::{InstanceAddress, InstanceKey, ModuleInstance, ModuleStep, Target};
use terrane_syntax::Expression;

/// A resource or a module call whose instances have indexes. It lies in one instance of its own module.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct CountedBlock(Target);

impl CountedBlock {
    /// Each index in an address, outermost first, with the block that it counts.
    pub fn all_around(address: &InstanceAddress) -> Vec<(CountedBlock, u64)> {
        let mut blocks = Vec::new();
        let steps = address.module.steps();
        for (depth, step) in steps.iter().enumerate() {
            if let InstanceKey::Index(index) = step.key {
                let unkeyed = ModuleStep { key: InstanceKey::None, ..step.clone() };
                let call = steps[..depth].iter().cloned().chain([unkeyed]).collect();
                blocks.push((CountedBlock(Target::Module(call)), index));
            }
        }
        if let InstanceKey::Index(index) = address.key {
            blocks.push((CountedBlock(Target::Resource(address.resource_address())), index));
        }
        blocks
    }

    pub fn is_module(&self) -> bool {
        matches!(self.0, Target::Module(_))
    }

    /// The module instance in which it is written.
    pub fn module(&self) -> ModuleInstance {
        match &self.0 {
            Target::Module(call) => call.parent().map_or_else(ModuleInstance::root, |(caller, _)| caller),
            resource => resource.module().clone(),
        }
    }

    /// The block's `count`, if the configuration still gives it one.
    pub fn count<'c>(&self, config: &'c Config) -> Option<&'c Expression> {
        match config.repetition(&self.0)? {
            (_, Repetition::Count(count)) => Some(count),
            _ => None,
        }
    }

    /// Takes an address that lies in this block to the same place at another index of the block.
    pub fn at_index(&self, address: &InstanceAddress, index: u64) -> InstanceAddress {
        let Target::Module(call) = &self.0 else {
            return InstanceAddress { key: InstanceKey::Index(index), ..address.clone() };
        };
        let mut steps = address.module.steps().to_vec();
        steps[call.steps().len() - 1].key = InstanceKey::Index(index);
        InstanceAddress { module: steps.into_iter().collect(), ..address.clone() }
    }
}

impl fmt::Display for CountedBlock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
