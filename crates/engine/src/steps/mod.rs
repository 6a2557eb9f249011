//! The graph of steps that carries a plan out: a pure function of the plan and the graph of blocks.

mod build;
mod changes;
mod invocations;
mod order;
mod step;
mod wanted;

pub use build::{Steps, check_order};
pub use changes::{ChangeId, OwnedChange};
pub use invocations::written_trigger;
pub use step::{Step, StepId};
pub use wanted::undecided_data;
