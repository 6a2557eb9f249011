//! Paths as text. Nothing here looks at the files that they name.

use std::path::PathBuf;
use std::sync::Arc;

use terrane_eval::CallError;
use terrane_value::Type;

use super::with_context;
use crate::arguments::{Arguments, CallResult, string, string_function};
use crate::{Context, Library};

pub fn define(library: &mut Library, context: &Arc<Context>) {
    library.add(
        "basename",
        "Gives the last part of a path.",
        string_function(string("path"), |path| Ok(basename(path).into())),
    );
    library.add(
        "dirname",
        "Gives a path without its last part.",
        string_function(string("path"), |path| Ok(clean(path.trim_end_matches(|character| character != '/')))),
    );
    library.add(
        "pathexpand",
        "Replaces a leading ~ with the home folder.",
        with_context(context, [string("path")], Type::String, |context, call| {
            Ok(expand_home(context, call.text(0))?.into())
        })
        .never_null(),
    );
    library.add(
        "abspath",
        "Makes a path absolute.",
        with_context(context, [string("path")], Type::String, |context, call| {
            Ok(clean(&context.environment.root().join(call.text(0)).to_string_lossy()).into())
        })
        .never_null(),
    );
}

fn basename(path: &str) -> &str {
    path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(if path.is_empty() { "." } else { "/" })
}

/// The shortest path that reads the same: no `.`, no doubled or final slash, and `..` only at the start.
pub fn clean(path: &str) -> String {
    let is_absolute = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || (parts.pop_if(|last| *last != "..").is_none() && !is_absolute) {
            parts.push(part);
        }
    }
    match parts.join("/") {
        joined if is_absolute => format!("/{joined}"),
        joined if joined.is_empty() => ".".to_owned(),
        joined => joined,
    }
}

fn expand_home(context: &Context, path: &str) -> CallResult<String> {
    let Some(rest) = path.strip_prefix('~') else { return Ok(path.to_owned()) };
    if !rest.is_empty() && !rest.starts_with(['/', '\\']) {
        return Err(CallError::argument(0, "~ can only stand for your own home folder"));
    }
    let home = context.environment.home().ok_or_else(|| CallError::argument(0, "there is no home folder; set HOME"))?;
    Ok(clean(&format!("{}/{rest}", home.display())))
}

/// The file that a function's first argument names.
pub fn resolve(context: &Context, path: &str) -> CallResult<PathBuf> {
    let path = expand_home(context, path)?;
    Ok(context.environment.locate(clean(&path)))
}
