//! Starts child processes in the surroundings of their run.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use terrane_environment::Environment;

use crate::limits;

/// The program and the flag that run a line of shell.
pub const SHELL: [&str; 2] = ["/bin/sh", "-c"];

/// Every child starts here: in its run's root, with its run's variables, and with the user's limit on open files.
///
/// The child reads a relative path, that of `program` too, from the folder where it starts. So a path that has been
/// located must go through [`path_from_root`].
#[expect(clippy::disallowed_methods, reason = "this is the wrapper")]
pub fn command(environment: &Environment, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(environment.locate(".")).env_clear().envs(environment.variables());
    limits::restore_for(&mut command);
    command
}

/// How a child that starts in the root finds a path that has been located for this process.
pub fn path_from_root(environment: &Environment, located: &Path) -> io::Result<PathBuf> {
    let we_are_in_the_root = environment.locate(".") == Path::new(".");
    if we_are_in_the_root { Ok(located.to_owned()) } else { Environment::absolute(located) }
}
