//! The operations on the state alone. They need no modules and no providers, and touch no real object.

mod between_roots;
mod editing;
mod edits;
mod stored;
mod taint;
mod workspaces;

pub use between_roots::{RootMove, move_to_root};
pub use editing::EditFiles;
pub use edits::{MoveRequest, Replaced, move_objects, remove_objects, replace_provider};
pub use stored::{existing_state, force_unlock, push_state, read_outputs, read_state};
pub use taint::{Mark, Marked, mark};
pub use workspaces::{Selected, Workspaces};
