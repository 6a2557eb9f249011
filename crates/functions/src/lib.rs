//! The language's built-in functions, one file a family.
//!
//! Invariant: a result matches Terraform's in value, type, marks and unknown-ness, and byte for byte where it is text,
//! since it may already be stored in a resource. The evaluator handles nulls, unknowns and marks before a call, except
//! where a parameter asks for them.

mod arguments;
mod assumptions;
mod collections;
mod compression;
mod formats;
mod language;
mod library;
mod networks;
mod numeric;
mod signatures;
mod system;
mod text;
mod unfit;

pub use library::{Context, Library};
pub use system::{DiskRead, Witness};
