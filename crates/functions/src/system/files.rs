//! Reading and hashing files. What they hold is never transcoded.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::sync::Arc;

use terrane_eval::{Call, CallError};
use terrane_value::Type;
use terrane_value::limits::MAX_STRING_BYTES;

use super::add_reader;
use super::paths::resolve;
use crate::arguments::{Arguments, CallResult, check_string_length, string};
use crate::formats::base64;
use crate::formats::hashes::{HASHES, Hash};
use crate::{Context, Library};

pub fn define(library: &mut Library, context: &Arc<Context>) {
    let mut add = |naming, returns, read: fn(&Context, &Call) -> CallResult| {
        add_reader(library, context, naming, (vec![string("path")], returns), read);
    };
    add(("file", "Reads a file of UTF-8 text."), Type::String, |context, call| Ok(read_text(context, call)?.into()));
    add(("filebase64", "Reads a file, and gives its bytes in Base64."), Type::String, |context, call| {
        Ok(base64::encode(read_bytes(context, call.text(0))?).into())
    });
    add(("fileexists", "Tells whether there is a file at a path."), Type::Bool, exists);
    for Hash { of_file, compute, .. } in HASHES {
        add_reader(library, context, of_file, (vec![string("path")], Type::String), move |context, call| {
            let mut file = BufReader::with_capacity(1 << 16, open(context, call.text(0))?);
            Ok(compute(&mut file).map_err(|error| unreadable(call.text(0), &error))?.into())
        });
    }
}

fn unreadable(path: &str, error: &io::Error) -> CallError {
    let problem = match error.kind() {
        ErrorKind::NotFound => format!(
            "there is no file at {path:?}; files are read while planning, so one that a resource makes must come from \
             that resource's attributes"
        ),
        _ => format!("cannot read {path:?}: {error}"),
    };
    CallError::argument(0, problem)
}

fn open(context: &Context, path: &str) -> CallResult<File> {
    File::open(resolve(context, path)?).map_err(|error| unreadable(path, &error))
}

fn read_bytes(context: &Context, path: &str) -> CallResult<Vec<u8>> {
    let mut bytes = Vec::new();
    open(context, path)?
        .take(MAX_STRING_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(path, &error))?;
    check_string_length(bytes.len())?;
    Ok(bytes)
}

pub fn read_text(context: &Context, call: &Call) -> CallResult<String> {
    let path = call.text(0);
    String::from_utf8(read_bytes(context, path)?).map_err(|_| {
        CallError::argument(0, format!("{path:?} is not UTF-8 text; save it as UTF-8, or read it with filebase64"))
    })
}

fn exists(context: &Context, call: &Call) -> CallResult {
    let path = call.text(0);
    match resolve(context, path)?.metadata() {
        Ok(found) if found.is_file() => Ok(true.into()),
        Ok(found) if found.is_dir() => Err(CallError::argument(0, format!("{path:?} is a folder, not a file"))),
        Ok(_) => Err(CallError::argument(0, format!("{path:?} is a device, pipe or socket, not a file"))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false.into()),
        Err(error) => Err(unreadable(path, &error)),
    }
}
