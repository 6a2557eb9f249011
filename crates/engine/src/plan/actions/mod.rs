//! Which actions an apply will invoke.

mod invocation;
mod requested;
mod triggered;

pub use requested::{check_invoked, plan_invoked};
pub use triggered::{plan_triggers, set_off_by_delete};
