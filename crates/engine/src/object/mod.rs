//! Pure functions of an object and its schema.

mod contract;
mod fit;
mod generated;
mod ignored;
mod members;
mod proposed;
mod secrets;
mod stored;
#[cfg(test)]
mod tests;

pub use contract::{misfit, plan_fault};
pub use fit::Fit;
pub use generated::{as_written, config_from_state, is_secret};
pub use ignored::ignore_changes;
pub use members::{Nested, equal};
pub use proposed::{proposed_object, unread_object};
pub use secrets::{same_sensitivity, set_write_only_path, without_write_only};
pub use stored::{decode_stored, encode_stored, trim_to_schema, unmarked, unstorable, with_empty_blocks};
