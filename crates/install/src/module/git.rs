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
    let depth = depth_option(package)?;
    let key = package.parameter("sshkey").map(|text| key_file(environment, &text)).transpose()?;
    let git = Git { environment, package, key };
    let destination = terrane_os::child::path_from_root(environment, folder).map_err(cannot("find", folder))?;

    let mut address = package.base().to_owned();
    if let Some(query) = package.url_without(&["ref", "depth", "sshkey"]).query() {
        address += &format!("?{query}");
    }
    let mut clone = git.command();
    clone.args(["clone", "--quiet"]).args(&depth);
    if let (Some(name), Some(_)) = (&reference, &depth) {
        clone.arg(format!("--branch={name}"));
    }
    git.run(clone.arg("--").arg(address).arg(destination))?;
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

/// The option for a shallow clone, if the address asks for one. A depth of zero means the whole history.
fn depth_option(package: &RemotePackage) -> Result<Option<String>, Diagnostic> {
    let Some(text) = package.parameter("depth") else { return Ok(None) };
    match text.parse::<u32>() {
        Ok(0) => Ok(None),
        Ok(depth) => Ok(Some(format!("--depth={depth}"))),
        Err(_) => Err(failure("The depth must be a whole number.")),
    }
}

struct Git<'a> {
    environment: &'a Environment,
    package: &'a RemotePackage,
    key: Option<tempfile::NamedTempFile>,
}

impl Git<'_> {
    fn command(&self) -> Command {
        let mut command = terrane_os::child::command(self.environment, "git");
        command.stdin(Stdio::null());
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        if let Some(key) = &self.key {
            // git gives this to a shell, so the path travels in a variable.
            let mut ssh = match self.environment.variable("GIT_SSH_COMMAND") {
                Some(chosen) if !chosen.is_empty() => chosen.to_owned(),
                _ => OsString::from("ssh"),
            };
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
fn key_file(environment: &Environment, encoded: &str) -> Result<tempfile::NamedTempFile, Diagnostic> {
    let key = base64::engine::general_purpose::STANDARD.decode(encoded.replace(' ', "+"));
    let key = key.map_err(|_| failure("The sshkey parameter is not Base64."))?;
    let folder = environment.temporary_folder();
    let mut file = terrane_os::fs::private_scratch_file(folder).map_err(cannot("write to", folder))?;
    file.write_all(&key).map_err(cannot("write to", folder))?;
    Ok(file)
}
