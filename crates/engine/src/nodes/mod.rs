//! What a walk does at each kind of node, and how it runs them all.
//!
//! Each kind of walk has its own way with resources and data sources, and leaves every other node to [`start_node`].

mod dispatch;
mod each_frame;
mod ephemeral;
mod outputs;
mod providers;
mod run;
mod stored;
mod unstored;
mod variables;

pub use dispatch::{evaluate, start_node};
pub use each_frame::set_in_each_frame;
pub use outputs::check_output_preconditions;
pub use providers::{configure_if_known, validate_provider};
pub use run::{Course, run_blocks, run_course};
pub use stored::{publish_stored, set_block_value};
pub use unstored::start_instances;
pub use variables::unset;
