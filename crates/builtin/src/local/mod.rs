//! The stand-in for `hashicorp/local`, without `local_command`.

mod file;

use std::io::ErrorKind;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_model::schema::{Attribute, Schema};
use terrane_provider::{FunctionFailure, Problem};
use terrane_value::{Type, Value};

use crate::provider::BuiltIn;
use crate::types::{BuiltInFunction, DataSource, Described, bad_argument, member, schema_of, string, updated};

pub fn provider() -> BuiltIn {
    BuiltIn::default()
        .with_resource("local_file", file::LocalFile(Secrecy::Plain))
        .with_resource("local_sensitive_file", file::LocalFile(Secrecy::Sensitive))
        .with_data("local_file", FileContent(Secrecy::Plain))
        .with_data("local_sensitive_file", FileContent(Secrecy::Sensitive))
        .with_functions([BuiltInFunction {
            name: "direxists",
            summary: "Tells whether a folder exists",
            parameter: ("path", Type::String),
            returns: Type::Bool,
            call: direxists,
        }])
}

#[derive(Clone, Copy, PartialEq)]
enum Secrecy {
    Plain,
    Sensitive,
}

impl Secrecy {
    fn content(self) -> Attribute {
        Attribute { sensitive: self == Secrecy::Sensitive, ..string() }
    }
}

const CHECKSUMS: [&str; 7] = [
    "id",
    "content_sha1",
    "content_md5",
    "content_sha256",
    "content_base64sha256",
    "content_sha512",
    "content_base64sha512",
];

fn id_of(content: &[u8]) -> String {
    hex::encode(Sha1::digest(content))
}

fn with_checksums(object: &Value, content: &[u8]) -> Value {
    let id = id_of(content);
    let sha256 = Sha256::digest(content);
    let sha512 = Sha512::digest(content);
    let checksums = [
        ("id", id.clone()),
        ("content_sha1", id),
        ("content_md5", hex::encode(Md5::digest(content))),
        ("content_sha256", hex::encode(sha256)),
        ("content_base64sha256", STANDARD.encode(sha256)),
        ("content_sha512", hex::encode(sha512)),
        ("content_base64sha512", STANDARD.encode(sha512)),
    ];
    updated(object, &checksums.map(|(name, checksum)| (name, Value::string(checksum))))
}

fn file_schema(own: impl IntoIterator<Item = (&'static str, Attribute)>) -> Schema {
    let checksums = CHECKSUMS.map(|name| (name, string().computed()));
    schema_of(own.into_iter().chain(checksums).chain([("filename", string().required())]))
}

/// Where this process finds the file that an object names.
fn located_file(environment: &Environment, object: &Value) -> PathBuf {
    environment.locate(member(object, "filename").as_str().unwrap_or_default())
}

/// The path is left out, as it may have come from a sensitive value. The engine shows the block that it is in.
fn failure(what: &str, error: std::io::Error) -> Diagnostic {
    Diagnostic::error(format!("Cannot {what}"))
        .detail(format!("{error}."))
        .hint("Check the permissions and the path, which is relative to the root module's folder.")
}

/// The data sources `local_file` and `local_sensitive_file`.
struct FileContent(Secrecy);

impl Described for FileContent {
    fn schema(&self) -> Schema {
        file_schema(["content", "content_base64"].map(|name| (name, self.0.content().computed())))
    }
}

impl DataSource for FileContent {
    fn read(&self, environment: &Environment, config: &Value) -> Result<Value, Problem> {
        let path = located_file(environment, config);
        let bytes = std::fs::read(path).map_err(|error| failure("read the local file", error))?;
        let text = Value::string(as_text(&bytes));
        let encoded = Value::string(STANDARD.encode(&bytes));
        Ok(with_checksums(&updated(config, &[("content", text), ("content_base64", encoded)]), &bytes))
    }
}

/// Puts one replacement character for each bad byte, as the original does; `from_utf8_lossy` merges some.
fn as_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text += &"\u{fffd}".repeat(chunk.invalid().len());
    }
    text
}

fn direxists(environment: &Environment, path: &Value) -> Result<Value, FunctionFailure> {
    match std::fs::metadata(environment.locate(path.as_str().unwrap_or_default())) {
        Ok(found) if found.is_dir() => Ok(true.into()),
        Ok(_) => Err(bad_argument("it exists, but is not a folder")),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false.into()),
        Err(error) => Err(bad_argument(format!("it cannot be examined: {error}"))),
    }
}
