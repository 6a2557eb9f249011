//! The resources `local_file` and `local_sensitive_file`. Every change replaces them.

use std::fs;
use std::io::{self, ErrorKind, Write};

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD};
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_model::schema::{Attribute, Schema};
use terrane_os::fs::{create_folders_with_mode, create_with_mode};
use terrane_provider::Problem;
use terrane_value::{Path, Type, Value};

use super::{CHECKSUMS, Secrecy, failure, file_schema, id_of, located_file, with_checksums};
use crate::types::{Described, ManagedResource, about, deprecated, member, string, updated};

const CONTENTS: [&str; 4] = ["content", "content_base64", "sensitive_content", "source"];
const PERMISSIONS: [&str; 2] = ["directory_permission", "file_permission"];

pub struct LocalFile(pub(super) Secrecy);

impl Described for LocalFile {
    fn schema(&self) -> Schema {
        let mut attributes = vec![
            ("content", self.0.content().optional()),
            ("content_base64", self.0.content().optional()),
            ("source", string().optional()),
        ];
        attributes.extend(PERMISSIONS.map(|name| (name, string().optional().computed())));
        if self.0 == Secrecy::Plain {
            let description = deprecated("Use a local_sensitive_file resource.");
            attributes.push(("sensitive_content", Attribute { description, ..string().optional().sensitive() }));
        }
        file_schema(attributes)
    }

    fn validate(&self, config: &Value) -> Vec<Problem> {
        let mut problems = Vec::new();
        let set: Vec<_> = CONTENTS.into_iter().filter(|name| !member(config, name).is_null()).collect();
        if set.len() != 1 && !set.iter().any(|name| member(config, name).is_unknown()) {
            let wrong = Diagnostic::error("Invalid attribute combination")
                .detail(format!("A file has one content, and this block gives it {}.", set.len()))
                .hint("Set exactly one of content, content_base64 and source.");
            problems.extend(set.iter().map(|name| about(name, wrong.clone())));
            problems.push(wrong.into());
        }
        for name in PERMISSIONS {
            if member(config, name).as_str().is_some_and(|text| mode(text).is_none()) {
                let wrong = Diagnostic::error("Invalid file permission")
                    .detail("It must be three or four octal digits, and at most 0777.")
                    .hint("Write it as in \"0644\".");
                problems.push(about(name, wrong));
            }
        }
        problems
    }
}

impl ManagedResource for LocalFile {
    fn plan(&self, prior: &Value, proposed: &Value, config: &Value) -> (Value, Vec<Path>) {
        let default = if self.0 == Secrecy::Sensitive { "0700" } else { "0777" };
        let or_default = |value: &Value| if value.is_null() { default.into() } else { value.clone() };
        let planned = updated(proposed, &PERMISSIONS.map(|name| (name, or_default(member(config, name)))));
        if planned == *prior {
            return (planned, Vec::new());
        }
        let mut changed = Vec::new();
        for name in CONTENTS.into_iter().chain(PERMISSIONS).chain(["filename"]) {
            if !prior.is_null() && member(prior, name) != member(&planned, name) {
                changed.push(name);
            }
        }
        changed.sort_unstable();
        let planned = updated(&planned, &CHECKSUMS.map(|name| (name, Value::unknown(Type::String))));
        (planned, changed.into_iter().map(|name| Path::new().attribute(name)).collect())
    }

    fn write(&self, environment: &Environment, planned: &Value, _config: &Value) -> Result<Value, Diagnostic> {
        let content = content(environment, planned)?;
        let mode_in = |name| member(planned, name).as_str().and_then(mode).unwrap_or(0o700);
        write_file(
            &located_file(environment, planned),
            &content,
            mode_in("directory_permission"),
            mode_in("file_permission"),
        )
        .map_err(|error| failure("write the local file", error))?;
        Ok(with_checksums(planned, &content))
    }

    /// As in the original, a file that cannot be removed does not stop a destroy.
    fn delete(&self, environment: &Environment, prior: &Value) -> Vec<Problem> {
        match fs::remove_file(located_file(environment, prior)) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                let left = Diagnostic::advice("The local file was left behind").detail(format!("{error}."));
                vec![left.hint("Remove it yourself: it is no longer in the state.").into()]
            }
            _ => Vec::new(),
        }
    }

    /// A file with other content counts as gone, so that it is written again.
    fn exists(&self, environment: &Environment, current: &Value) -> Result<bool, Diagnostic> {
        match fs::read(located_file(environment, current)) {
            Ok(content) => Ok(member(current, "id").as_str() == Some(&id_of(&content))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(failure("read the local file", error)),
        }
    }
}

fn mode(text: &str) -> Option<u32> {
    u32::from_str_radix(text, 8).ok().filter(|mode| matches!(text.len(), 3 | 4) && *mode <= 0o777)
}

fn content(environment: &Environment, planned: &Value) -> Result<Vec<u8>, Diagnostic> {
    const AS_IN_GO: GeneralPurpose =
        GeneralPurpose::new(&base64::alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));
    let text = |name| member(planned, name).as_str();
    if let Some(encoded) = text("content_base64") {
        return AS_IN_GO.decode(encoded.replace(['\r', '\n'], "")).map_err(|_| {
            Diagnostic::error("Cannot write the local file")
                .detail("content_base64 is not valid base64.")
                .hint("Encode it with base64encode, or set content instead.")
        });
    }
    match text("source") {
        Some(source) => {
            fs::read(environment.locate(source)).map_err(|error| failure("read the local file's source", error))
        }
        None => Ok(text("sensitive_content").or(text("content")).unwrap_or_default().into()),
    }
}

/// The modes apply only to what is created, and are cut by the umask.
fn write_file(path: &std::path::Path, content: &[u8], folder_mode: u32, file_mode: u32) -> io::Result<()> {
    if let Some(parent) = path.parent()
        && !parent.exists()
    {
        create_folders_with_mode(parent, folder_mode)?;
    }
    create_with_mode(path, file_mode)?.write_all(content)
}
