//! Pairs planned creates with the planned deletes whose objects they describe, in one root or between roots.
//!
//! [`Deletes`] finds a few candidates for a create, and the [`Judge`] says what a plan would do with each. One that
//! would be kept as it is can be a match. One that would be updated needs a further sign that it is the same object,
//! since some types can be updated into any other of their kind. The search gives each object to its best claim.

mod deletes;
mod judge;
mod likeness;
mod search;

pub use deletes::{Delete, Deletes};
pub use judge::{Asking, Fitness};
pub use search::{Match, Matching, Pairing};
