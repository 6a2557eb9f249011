//! Asks git which files differ from a revision.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_install::{LOCK_FILE, PIN_FILE};
use terrane_os::fs::real_path;

pub struct Changes {
    /// The top of the repository, as a real path.
    pub top: PathBuf,
    /// Absolute. A file that was renamed is here by both its names, and a submodule by its folder.
    pub files: Vec<PathBuf>,
}

/// Those of the working tree, whether committed, staged or not yet tracked.
pub fn changed_files(environment: &Environment, revision: &str) -> Result<Changes, Diagnostic> {
    let run = |arguments: &[&str]| git(environment, arguments).map_err(|cause| failure(revision, &cause));
    let top = real_path(Path::new(run(&["rev-parse", "--show-toplevel"])?.trim_end_matches('\n')));
    let differing =
        run(&["diff", "--name-only", "-z", "--no-renames", "--no-relative", "--end-of-options", revision, "--"])?;
    let untracked = run(&["ls-files", "--others", "--exclude-standard", "--full-name", "-z", "--", ":/"])?;
    // `init` writes these in every root of a repository that does not keep them.
    let is_left_by_init = |name: &&str| [LOCK_FILE, PIN_FILE].iter().any(|lock| Path::new(name).ends_with(lock));
    let names =
        differing.split_terminator('\0').chain(untracked.split_terminator('\0').filter(|name| !is_left_by_init(name)));
    Ok(Changes { files: names.map(|name| top.join(name)).collect(), top })
}

/// The error is what git said, or why it did not start.
fn git(environment: &Environment, arguments: &[&str]) -> Result<String, String> {
    let mut command = terrane_os::child::command(environment, "git");
    let output = command
        .args(arguments)
        .stdin(Stdio::null())
        .output()
        .map_err(|error| format!("It does not start: {error}."))?;
    if !output.status.success() {
        return Err(format!("It says: {}", String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn failure(revision: &str, cause: &str) -> Diagnostic {
    Diagnostic::error(format!("git cannot tell what has changed since {revision}"))
        .detail(cause)
        .hint("Give -changed a revision of this repository, such as origin/main. A shallow clone may have to fetch it.")
}
