//! The blocks that no state holds, and that each walk evaluates afresh: ephemeral resources and actions.

use terrane_config::Resource;
use terrane_diagnostic::{OrReport, Reported};
use terrane_value::{Type, Value};

use super::each_frame::set_in_each_frame;
use crate::evaluation::gather;
use crate::graph::{Block, Declaration};
use crate::instance::{Instance, validated_config};
use crate::providers::ConfiguredAction;
use crate::walk::Walk;

/// Gives a block its value in each frame, from the values of its instances.
pub fn set_by_instance(
    walk: &Walk,
    block: &Block,
    value_of: impl Fn(&Instance, &Resource) -> Result<Value, Reported>,
) -> Result<(), Reported> {
    let Declaration::Declared(config) = block.declaration else { return Ok(()) };
    set_in_each_frame(walk, block.node, |frame| {
        let Some(instances) = walk.instances(frame, &config.repetition).or_report(walk.sink)? else {
            return Ok(Value::unknown(Type::Dynamic));
        };
        let mut values = Vec::new();
        for (key, each) in instances {
            let instance = Instance::declared(walk, block, frame, key.clone(), each)?;
            values.push((key, value_of(&instance, config)?));
        }
        Ok(gather(&config.repetition, values))
    })
}

/// Keeps the action for whatever invokes it, and gives its configuration.
pub fn configure_action(instance: &Instance, declared: &Resource) -> Result<Value, Reported> {
    let config = validated_config(instance, declared)?;
    let provider = instance.provider_address.clone();
    let action = ConfiguredAction { block: instance.block.id, provider, config: config.clone() };
    instance.walk.actions.add(instance.address.clone(), action);
    Ok(config)
}
