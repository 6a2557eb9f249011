//! Finds the objects that a plan would destroy or change although the configuration still describes them, only at
//! another address.
//!
//! The configuration is rehearsed block by block. An instance that is matched takes its old object's value, so what
//! refers to it is judged as it would be after the move, when its id is no longer unknown.

mod handover;
mod matching;
mod renames;
mod resemblance;
mod shifts;
mod transfers;

use terrane_model::{Plan, ResourceChange};

pub use handover::{Handover, hand_over};
pub use matching::Asking;
pub use renames::{Leftovers, Suggestions, rename_hint, suggest_moves};
pub use shifts::shift_advice;
pub use transfers::{Transfer, TransferSearch};

/// Whether a change has an object that could simply be given another address.
fn is_movable(plan: &Plan, change: &ResourceChange) -> bool {
    let is_sound = plan.prior_state.object(&change.address, None).is_some_and(|object| !object.tainted);
    is_sound && change.deposed.is_none() && change.moved_from.is_none() && change.importing.is_none()
}
