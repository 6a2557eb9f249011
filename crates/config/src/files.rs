//! Which files of a folder are configuration. Paths here are relative to the root, as users and saved plans know them.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, OrReport, Sink, Source, read_file};
use terrane_environment::Environment;
use terrane_os::paths::with_slashes;

/// OpenTofu's extension, and the one that it hides.
const EXTENSIONS: [(&str, &str); 2] = [(".tofu", ".tf"), (".tofu.json", ".tf.json")];

/// The files directly in a folder whose names pass a test, in name order. Those of `.` have no `./` before them.
pub(crate) fn files_in(
    environment: &Environment,
    folder: &Path,
    wanted: impl Fn(&str) -> bool,
) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in std::fs::read_dir(environment.locate(folder))? {
        let name = entry?.file_name();
        if wanted(&name.to_string_lossy()) {
            paths.push(if folder == Path::new(".") { name.into() } else { with_slashes(folder.join(name)) });
        }
    }
    paths.retain(|path| !environment.locate(path).is_dir());
    paths.sort();
    Ok(paths)
}

/// The visible files with one of these extensions, less those that an OpenTofu twin hides.
pub(crate) fn files_with_twins(
    environment: &Environment,
    folder: &Path,
    extensions: [(&str, &str); 2],
) -> io::Result<Vec<PathBuf>> {
    let mut paths = files_in(environment, folder, |name| {
        !name.starts_with('.') && extensions.iter().any(|(tofu, plain)| name.ends_with(tofu) || name.ends_with(plain))
    })?;
    let hidden_by = |path: &PathBuf| {
        let path = path.to_string_lossy();
        extensions.iter().find_map(|(tofu, plain)| Some(format!("{}{plain}", path.strip_suffix(tofu)?)))
    };
    let hidden: BTreeSet<String> = paths.iter().filter_map(hidden_by).collect();
    paths.retain(|path| !hidden.contains(&*path.to_string_lossy()));
    Ok(paths)
}

pub fn configuration_files(environment: &Environment, folder: &Path) -> io::Result<Vec<PathBuf>> {
    files_with_twins(environment, folder, EXTENSIONS)
}

pub(crate) fn query_files(environment: &Environment, folder: &Path) -> io::Result<Vec<PathBuf>> {
    files_in(environment, folder, |name| !name.starts_with('.') && is_query(name))
}

pub(crate) fn is_query(path: &str) -> bool {
    path.ends_with(".tfquery.hcl") || path.ends_with(".tfquery.json")
}

pub(crate) fn unreadable_folder(folder: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error("Unreadable module directory")
        .detail(format!("Cannot list {}: {error}.", folder.display()))
        .hint("Check the path and the folder's permissions.")
}

/// The files that can be read. Each is named by its path as given, wherever the root is.
pub(crate) fn read_sources(environment: &Environment, paths: &[PathBuf], sink: &Sink) -> Vec<Arc<Source>> {
    let mut sources = Vec::new();
    for path in paths {
        if let Ok(bytes) = read_file(&environment.locate(path)).or_report(sink) {
            sources.push(Source::decode(path.to_string_lossy(), &bytes));
        }
    }
    sources
}

pub(crate) fn is_override(path: &str) -> bool {
    let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
    let stem = EXTENSIONS.iter().find_map(|(tofu, plain)| name.strip_suffix(tofu).or(name.strip_suffix(plain)));
    stem.is_some_and(|stem| stem == "override" || stem.ends_with("_override"))
}

pub(crate) fn is_for_opentofu(path: &str) -> bool {
    EXTENSIONS.iter().any(|(tofu, _)| path.ends_with(tofu))
}
