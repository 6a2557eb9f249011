//! Clones with the user's own `git`, so that their keys, helpers and `insteadOf` rules apply.
//!
//! Invariant: nothing from a source address can become an option. The address follows `--`, a depth is a number,
//! and a ref that starts with a dash is refused.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use base64::Engine;
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;

use super::address::RemotePackage;
use crate::files::cannot;
use crate::remote::failure;

/// Inside a git hook these name the user's own repository, which must not be touched.
const REPOSITORY_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];

pub(super) fn clone(environment: &Environment, package: &RemotePackage, folder: &Path) -> Result<(), Diagnostic> {
    let reference = package.parameter("ref");
    if reference.as_ref().is_some_and(|name| name.starts_with('-')) {
        return Err(failure("A ref cannot start with a dash.").hint("Name a branch, a tag or a commit."));
    }
    let depth = package.parameter("depth").map(|text| text.parse::<u32>()).transpose();
    let depth = depth.map_err(|_| failure("The depth must be a whole number."))?.filter(|depth| *depth > 0);
    let depth = depth.map(|depth| format!("--depth={depth}"));
    let git = Git { environment, package, key: package.parameter("sshkey").map(|text| key_file(&text)).transpose()? };

    let query =
        package.url_without(&["ref", "depth", "sshkey"]).query().map_or(String::new(), |query| format!("?{query}"));
    let mut clone = git.command();
    clone.args(["clone", "--quiet"]).args(&depth);
    if let (Some(name), Some(_)) = (&reference, &depth) {
        clone.arg(format!("--branch={name}"));
    }
    git.run(clone.arg("--").arg(format!("{}{query}", package.base())).arg(folder))?;
    if let (Some(name), None) = (&reference, &depth) {
        git.run(git.command().current_dir(folder).args(["checkout", "--quiet", name, "--"]))?;
    }
    if folder.join(".gitmodules").exists() {
        git.run(
            git.command()
                .current_dir(folder)
                .args(["submodule", "update", "--quiet", "--init", "--recursive"])
                .args(&depth),
        )?;
    }
    Ok(())
}

struct Git<'a> {
    environment: &'a Environment,
    package: &'a RemotePackage,
    key: Option<tempfile::NamedTempFile>,
}

impl Git<'_> {
    fn command(&self) -> Command {
        let mut command = terrane_os::limits::child(self.environment, "git");
        command.stdin(Stdio::null());
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        if let Some(key) = &self.key {
            // git gives this to a shell, so the path travels in a variable.
            let mut ssh =
                std::env::var_os("GIT_SSH_COMMAND").filter(|it| !it.is_empty()).unwrap_or(OsString::from("ssh"));
            ssh.push(" -i \"$TERRANE_SSH_KEY_FILE\"");
            command.env("GIT_SSH_COMMAND", ssh).env("TERRANE_SSH_KEY_FILE", key.path());
        }
        command
    }

    fn run(&self, command: &mut Command) -> Result<(), Diagnostic> {
        let output = command.output().map_err(|error| {
            failure(format!("git cannot be started: {error}."))
                .hint("Install git, and make sure that it is on the PATH.")
        })?;
        if output.status.success() {
            return Ok(());
        }
        let url = &self.package.url;
        let login = &url[url::Position::BeforeUsername..url::Position::BeforeHost];
        let mut said = String::from_utf8_lossy(&output.stderr).trim().replace('\n', "\n  ");
        if !login.is_empty() && (url.password().is_some() || url.scheme() != "ssh") {
            said = said.replace(login, "");
        }
        Err(failure(format!("git could not fetch {}:\n  {said}", self.package.redacted())).hint(
            "Check the address and the ref, and that git can clone it by hand. With a depth, a ref cannot be a commit.",
        ))
    }
}

/// A query string turns the plus signs of Base64 into spaces.
fn key_file(encoded: &str) -> Result<tempfile::NamedTempFile, Diagnostic> {
    let key = base64::engine::general_purpose::STANDARD.decode(encoded.replace(' ', "+"));
    let key = key.map_err(|_| failure("The sshkey parameter is not Base64."))?;
    let file = tempfile::NamedTempFile::new().and_then(|mut file| file.write_all(&key).map(|()| file));
    file.map_err(cannot("write to", &std::env::temp_dir()))
}
