//! An instance of an action, ready to be planned or invoked.

use std::fmt::Display;

use terrane_config::Resource;
use terrane_diagnostic::{Diagnostic, OrReport, Reported, Span};
use terrane_model::InstanceAddress;
use terrane_value::Value;

use super::config::validated_config;
use super::handle::Instance;
use crate::graph::Declaration;
use crate::messages::placed;
use crate::providers::ConfiguredAction;
use crate::walk::Walk;

pub struct ActionCall<'a> {
    pub instance: Instance<'a>,
    /// With its marks.
    pub config: Value,
}

/// Keeps the action for whatever invokes it, and gives its configuration.
pub fn configure_action(instance: &Instance, declared: &Resource) -> Result<Value, Reported> {
    let config = validated_config(instance, declared)?;
    let (provider, each) = (instance.provider_address.clone(), instance.each().clone());
    let action = ConfiguredAction { block: instance.block.id, provider, each, config: config.clone() };
    instance.walk.actions.add(instance.address.clone(), action);
    Ok(config)
}

impl<'a> ActionCall<'a> {
    /// The action as the walk has evaluated it. One that refers to `caller` is evaluated again, with that.
    pub fn find(
        walk: &'a Walk<'a>,
        address: &InstanceAddress,
        named_at: Option<&Span>,
        caller: impl FnOnce() -> Result<Value, Reported>,
    ) -> Result<ActionCall<'a>, Reported> {
        let Some(ConfiguredAction { block, provider, each, config }) = walk.actions.get(address) else {
            return Err(walk.sink.fail(placed(no_such_action(address), named_at)));
        };
        let block = &walk.graph.blocks[block];
        if block.uses_caller()
            && let Declaration::Declared(declared) = block.declaration
            && let Some(frame) = walk.values().frame_at(&address.module)
        {
            let mut instance = Instance::declared(walk, block, frame, address.key.clone(), each)?;
            instance.caller = caller()?;
            return Ok(ActionCall { config: validated_config(&instance, declared)?, instance });
        }
        Ok(ActionCall { instance: Instance::at(walk, block, address.clone(), provider).or_report(walk.sink)?, config })
    }
}

pub fn no_such_action(address: &dyn Display) -> Diagnostic {
    Diagnostic::error("No such action")
        .detail(format!("The configuration declares no action {address}."))
        .hint("Write action.TYPE.NAME, with a key if the block has `count` or `for_each`.")
}
