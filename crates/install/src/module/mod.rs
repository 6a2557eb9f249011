//! Modules: their source addresses, how each kind is fetched, and the record of what is installed.

mod address;
mod bucket;
mod fetch;
mod git;
mod install;
mod manifest;
mod oci;
mod registry;

pub use manifest::{InstalledModules, ModuleRecord};
