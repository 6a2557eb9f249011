//! The values of one walk, and the scopes in which its expressions are evaluated.

mod calls;
mod deprecated;
mod evaluator;
mod file_log;
mod file_review;
mod files;
mod frame;
mod functions;
mod gaps;
mod gather;
mod reads;
mod repetition;
mod scope;
mod values;

pub use deprecated::Deprecations;
pub use evaluator::Evaluator;
pub use file_log::FileLog;
pub use file_review::FileReview;
pub use files::Files;
pub use frame::{Expansion, Frame, Released};
pub use functions::FunctionTable;
pub use gaps::Gaps;
pub use gather::{block_value, gather, has_instance};
pub use reads::{Reader, key_of_read};
pub use repetition::{Each, Instances, Repeated, check_for_each, check_total, for_each_keys, lone_instance, repeat};
pub use scope::{BlockScope, OwnValue};
pub use values::Values;
