//! One instance of a block, and the conversations with its provider that more than one kind of walk has.

mod action;
mod change;
mod config;
mod data;
mod decide;
mod handle;
mod list;
mod protection;
mod provisioners;
mod stored;

pub use action::{ActionCall, configure_action, no_such_action};
pub use change::{Prior, plan_change, plan_create, plan_delete, plan_update};
pub use config::{evaluated_config, validate, validated_config};
pub use data::{ask_for_data, read_data};
pub use handle::Instance;
pub use list::{DEFAULT_LIST_LIMIT, ListArguments};
pub use protection::{check_protection, protection_in};
pub use provisioners::{ProvisionerSettings, check_connections, foresee_provisioners, memory_of};
pub use stored::{Loaded, adopt, import, load, read, refresh, store};
