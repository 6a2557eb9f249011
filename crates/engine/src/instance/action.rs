//! An instance of an action, ready to be planned or invoked.

use std::fmt::Display;

use terrane_diagnostic::{Diagnostic, Errors};
use terrane_model::InstanceAddress;
use terrane_value::Value;

use super::handle::Instance;
use crate::providers::ConfiguredAction;
use crate::walk::Walk;

pub struct ActionCall<'a> {
    pub instance: Instance<'a>,
    /// The configuration as the walk has evaluated it, with its marks.
    pub config: Value,
}

impl<'a> ActionCall<'a> {
    pub fn find(walk: &'a Walk<'a>, address: &InstanceAddress) -> Result<ActionCall<'a>, Errors> {
        let ConfiguredAction { block, provider, config } =
            walk.actions.get(address).ok_or_else(|| no_such_action(address))?;
        Ok(ActionCall { instance: Instance::at(walk, &walk.graph.blocks[block], address.clone(), provider)?, config })
    }
}

pub fn no_such_action(address: &dyn Display) -> Diagnostic {
    Diagnostic::error("No such action")
        .detail(format!("The configuration declares no action {address}."))
        .hint("Write action.TYPE.NAME, with a key if the block has `count` or `for_each`.")
}
