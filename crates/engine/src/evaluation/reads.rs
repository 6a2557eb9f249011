//! How a read of the disk is told apart: by who makes it, by what it asks for, and by what it gets.

use sha2::{Digest, Sha256};
use terrane_value::{Value, json};

/// The kind of block that calls a function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    /// Any that is not one of the following.
    Configuration,
    /// It may read a token that has been rotated, so its reads are not watched.
    Provider,
    /// A connection, an ephemeral resource, or a named value that no change of this apply uses. What only these read
    /// may change, and `try` excuses them.
    Incidental,
    /// What only provisioners read may change, with a warning.
    Provisioner,
}

/// `request` is the name of a function that reads the disk, and its arguments.
pub fn key_of_read(request: &[&str]) -> String {
    hex::encode(Sha256::digest(request.join("\0")))
}

/// The digest of a read that failed is empty.
pub fn digest_of(result: Option<&Value>) -> String {
    let Some(value) = result else { return String::new() };
    hex::encode(match value.as_str() {
        Some(text) => Sha256::digest(text),
        None => Sha256::digest(json::encode(value, value.ty()).unwrap_or_default()),
    })
}
