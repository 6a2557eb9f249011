//! A folder of configuration to a typed module tree, and the values given for its root variables.
//!
//! Invariant: a `Config` loaded without errors has passed every check that needs neither a provider's schema nor the
//! meaning of a reference. Those, and conflicts between `moved` blocks, are left to the engine.
//!
//! A command goes through three steps: `Module::load` for the root, `GivenValues::gather` for its `Inputs`, then `Config::load`.

mod decode;
mod files;
mod inputs;
mod module;
mod releases;
mod statics;
mod suite;
mod tree;
mod version;

pub use files::configuration_files;
pub use inputs::{GivenValues, Input, InputArgument, InputOrigin, Inputs};
pub use module::*;
pub use releases::reported_version;
pub use statics::{StaticScope, StaticValues};
pub use suite::{Helper, MockProvider, MockValues, Override, Suite, TestCommand, TestFile, TestRun};
pub use tree::{
    Config, FoundModule, LocalModules, ModuleFinder, ModuleNode, ModuleRequest, ProviderKey, Requirements,
    ResolvedProvider, Snapshot, cleaned, local_folder, path_value,
};
pub use version::{Constraints, Version, VersionError};
