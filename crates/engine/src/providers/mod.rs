//! What a walk holds of its providers: a session with each, and what their ephemeral resources and actions need.

mod actions;
mod answer;
mod leases;
mod sessions;
mod users;

pub use actions::{Actions, ConfiguredAction};
pub use answer::{argument_of, located, no_answer, unpack};
pub use leases::{Leases, OpenResource};
pub use sessions::Sessions;
pub use users::ProviderUsers;
