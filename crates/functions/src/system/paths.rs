//! Paths as text. Nothing here looks at the files that they name.

use std::path::PathBuf;
use std::sync::Arc;

use terrane_eval::CallError;
use terrane_os::paths::PATHS;
use terrane_value::Type;

use super::with_context;
use crate::arguments::{Arguments, CallResult, string, string_function};
use crate::{Context, Library};

pub fn define(library: &mut Library, context: &Arc<Context>) {
    library.add(
        "basename",
        "Gives the last part of a path.",
        string_function(string("path"), |path| Ok(PATHS.base_name(path))),
    );
    library.add(
        "dirname",
        "Gives a path without its last part.",
        string_function(string("path"), |path| Ok(PATHS.folder_name(path))),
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
            Ok(PATHS.clean(&context.environment.root().join(call.text(0)).to_string_lossy()).into())
        })
        .never_null(),
    );
}

fn expand_home(context: &Context, path: &str) -> CallResult<String> {
    let Some(rest) = path.strip_prefix('~') else { return Ok(path.to_owned()) };
    if !rest.is_empty() && !rest.starts_with(['/', '\\']) {
        return Err(CallError::argument(0, "~ can only stand for your own home folder"));
    }
    let home = context.environment.home().ok_or_else(|| CallError::argument(0, "there is no home folder; set HOME"))?;
    Ok(PATHS.with_own_separators(&PATHS.clean(&format!("{}/{rest}", home.display()))))
}

/// The file that a function's first argument names.
pub fn resolve(context: &Context, path: &str) -> CallResult<PathBuf> {
    let path = expand_home(context, path)?;
    Ok(context.environment.locate(PATHS.clean(&path)))
}
