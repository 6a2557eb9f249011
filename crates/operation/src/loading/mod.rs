//! The steps from a folder on disk to something that the engine or the store can work on.

mod folder;
mod invocation;
mod needs;
mod project;
mod providers;
mod root;
mod sources;
mod storage;
mod upstreams;

pub use folder::Folder;
pub use invocation::Invocation;
pub use project::{Controls, KeepError, Project};
pub use providers::Installed;
pub use root::{Root, gather_inputs};
pub use sources::{ModuleSupply, Sources, test_files};
pub use storage::{Access, Locking, Storage, declared_backend, encryption};
pub use upstreams::{Forecast, Forecasts, PlannedOutputs};
pub(crate) use upstreams::{Linker, check_foreseen_reads};
