//! Finds the provisioners that the configuration declares for a block.

use std::collections::HashMap;

use terrane_config::{Config, Provisioner, RemovedTarget, Resource, When};
use terrane_model::ResourceBlock;

pub struct Declarations<'a> {
    config: &'a Config,
    in_removed_blocks: HashMap<ResourceBlock, &'a [Provisioner]>,
}

impl<'a> Declarations<'a> {
    pub fn new(config: &'a Config) -> Declarations<'a> {
        let mut in_removed_blocks = HashMap::new();
        for node in config.nodes() {
            for removed in &node.module.removed {
                let RemovedTarget::Resource(relative) = &removed.from.value else { continue };
                let module = node.path.names().iter().chain(relative.module.names()).cloned().collect();
                let block = ResourceBlock { module, resource: relative.resource.clone() };
                in_removed_blocks.insert(block, &*removed.provisioners);
            }
        }
        Declarations { config, in_removed_blocks }
    }

    pub fn of(&self, block: &ResourceBlock) -> Declared<'a> {
        let resource = self.config.resource(block);
        let provisioners = match resource {
            Some(resource) => &*resource.provisioners,
            None => self.in_removed_blocks.get(block).copied().unwrap_or_default(),
        };
        Declared { provisioners, resource }
    }
}

/// The provisioners of a `resource` block, or of the `removed` block that stands for it.
#[derive(Clone, Copy)]
pub struct Declared<'a> {
    provisioners: &'a [Provisioner],
    /// The `resource` block, if the configuration still has it.
    pub resource: Option<&'a Resource>,
}

impl<'a> Declared<'a> {
    pub fn at(self, when: When) -> impl Iterator<Item = &'a Provisioner> {
        self.provisioners.iter().filter(move |provisioner| provisioner.when == when)
    }

    pub fn has_any_at(self, when: When) -> bool {
        self.at(when).next().is_some()
    }
}
