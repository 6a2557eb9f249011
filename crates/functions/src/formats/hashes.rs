//! Digests, and the identifiers made from them.

use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use terrane_eval::{Call, CallError};
use terrane_value::Type;
use uuid::Uuid;

use super::base64;
use crate::Library;
use crate::arguments::{Arguments, CallResult, function, string};

type Hashed = std::io::Result<String>;

/// A digest and its spelling, which is offered both for strings and for files.
pub struct Hash {
    of_string: (&'static str, &'static str),
    pub of_file: (&'static str, &'static str),
    pub compute: fn(&mut dyn std::io::BufRead) -> Hashed,
}

macro_rules! hash {
    ($name:literal, $title:literal, $digest:ty, $spelling:literal, $spell:path) => {
        Hash {
            of_string: ($name, concat!("Gives the ", $title, " digest of a string, in ", $spelling, ".")),
            of_file: (concat!("file", $name), concat!("Gives the ", $title, " digest of a file, in ", $spelling, ".")),
            compute: |input| digest::<$digest>(input).map($spell),
        }
    };
}

pub const HASHES: [Hash; 6] = [
    hash!("md5", "MD5", Md5, "hexadecimal", hex::encode),
    hash!("sha1", "SHA-1", Sha1, "hexadecimal", hex::encode),
    hash!("sha256", "SHA-256", Sha256, "hexadecimal", hex::encode),
    hash!("sha512", "SHA-512", Sha512, "hexadecimal", hex::encode),
    hash!("base64sha256", "SHA-256", Sha256, "Base64", base64::encode),
    hash!("base64sha512", "SHA-512", Sha512, "Base64", base64::encode),
];

fn digest<D: Digest>(input: &mut dyn std::io::BufRead) -> std::io::Result<Vec<u8>> {
    let mut digest = D::new();
    loop {
        let chunk = input.fill_buf()?;
        if chunk.is_empty() {
            return Ok(digest.finalize().to_vec());
        }
        digest.update(chunk);
        let length = chunk.len();
        input.consume(length);
    }
}

pub fn define(library: &mut Library) {
    for Hash { of_string: (name, description), compute, .. } in HASHES {
        let hash = move |call: &Call| Ok(compute(&mut call.text(0).as_bytes()).map_err(CallError::general)?.into());
        library.add(name, description, function([string("str")], Type::String, hash));
    }
    library.add(
        "uuidv5",
        "Gives the UUID that a name has in a namespace.",
        function([string("namespace"), string("name")], Type::String, uuidv5),
    );
}

fn uuidv5(call: &Call) -> CallResult {
    let namespace = match call.text(0) {
        "dns" => Uuid::NAMESPACE_DNS,
        "url" => Uuid::NAMESPACE_URL,
        "oid" => Uuid::NAMESPACE_OID,
        "x500" => Uuid::NAMESPACE_X500,
        other => other.parse().map_err(|_| CallError::argument(0, "it must be dns, url, oid, x500 or a UUID"))?,
    };
    Ok(Uuid::new_v5(&namespace, call.text(1).as_bytes()).to_string().into())
}
