//! The instances of `action` blocks, as a walk has evaluated them. They are never stored.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use terrane_model::{InstanceAddress, ProviderAddress};
use terrane_value::Value;

use crate::evaluation::Each;
use crate::graph::BlockId;

#[derive(Clone)]
pub struct ConfiguredAction {
    pub block: BlockId,
    /// The instance of the provider that is to run it.
    pub provider: ProviderAddress,
    pub each: Each,
    /// The value of its `config` block, with its marks. What rests on `caller` is unknown.
    pub config: Value,
}

#[derive(Default)]
pub struct Actions(Mutex<FxHashMap<InstanceAddress, ConfiguredAction>>);

impl Actions {
    pub fn add(&self, address: InstanceAddress, action: ConfiguredAction) {
        self.0.lock().insert(address, action);
    }

    pub fn get(&self, address: &InstanceAddress) -> Option<ConfiguredAction> {
        self.0.lock().get(address).cloned()
    }
}
