//! Starts child processes in the surroundings of their run.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{io, thread};

use terrane_environment::Environment;

use crate::limits;
use crate::process::{Tether, deny_terminal, detach};

/// The program and the flag that run a line of shell.
pub const SHELL: [&str; 2] = if cfg!(windows) { ["cmd", "/C"] } else { ["/bin/sh", "-c"] };

/// Every child starts here: in its run's root, with its run's variables, and with the user's limit on open files.
///
/// The child reads a relative path, that of `program` too, from the folder where it starts. So a path that has been
/// located must go through [`path_from_root`].
#[expect(clippy::disallowed_methods, reason = "this is the wrapper")]
pub fn command(environment: &Environment, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(findable(environment, program.as_ref()));
    command.current_dir(environment.locate(".")).env_clear().envs(environment.variables());
    limits::restore_for(&mut command);
    command
}

#[cfg(unix)]
fn findable(_: &Environment, program: &OsStr) -> PathBuf {
    program.into()
}

/// Left alone, Windows would look from our own folder and not the child's, and only for `.exe`, where `az` is `az.cmd`.
#[cfg(windows)]
fn findable(environment: &Environment, program: &OsStr) -> PathBuf {
    let found = which::which_in(program, environment.variable("PATH"), environment.root());
    // `cmd` would take a forward slash in its own path for a flag.
    found.map_or_else(|_| program.into(), |found| found.components().collect())
}

/// How a child that starts in the root finds a path that has been located for this process.
pub fn path_from_root(environment: &Environment, located: &Path) -> io::Result<PathBuf> {
    let we_are_in_the_root = environment.locate(".") == Path::new(".");
    if we_are_in_the_root { Ok(located.to_owned()) } else { Environment::absolute(located) }
}

/// Runs a command to its end, with `input` on its standard input.
pub fn exchange(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let pipe = child.stdin.take();
    thread::scope(|scope| {
        // A command need not read its input, so a failed write says nothing.
        thread::Builder::new().spawn_scoped(scope, move || pipe.map(|mut pipe| pipe.write_all(input)))?;
        child.wait_with_output()
    })
}

/// Shows a page with the command in `BROWSER`, or else the system's own. It does not wait, and a machine may have none.
pub fn open_in_browser(environment: &Environment, address: &str) {
    let chosen = environment.setting("BROWSER");
    let mut opener;
    if cfg!(windows) {
        // `cmd` would act on the `&` and `%` of an address, so no shell is used.
        opener = command(environment, chosen.as_deref().unwrap_or("rundll32"));
        opener.args(chosen.is_none().then_some("url.dll,FileProtocolHandler"));
    } else {
        let usual = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
        let [shell, flag] = SHELL;
        opener = command(environment, shell);
        opener.args([flag, &format!("{} \"$1\"", chosen.as_deref().unwrap_or(usual)), shell]);
    }
    detach(opener.arg(address));
    let _ = opener.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
}

/// What a command prints, if it succeeds in time. It has no terminal, so it can ask nothing, and it leaves no child.
pub fn quiet_answer(mut command: Command, limit: Duration) -> Option<String> {
    deny_terminal(&mut command);
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let tether = Tether::to(child.id()).ok()?;
    let output = child.stdout.take()?;
    let (sender, receiver) = mpsc::channel();
    // Without a thread the sender is dropped, which counts as no answer.
    let _ = thread::Builder::new().spawn(move || sender.send(io::read_to_string(output)));
    let answer = receiver.recv_timeout(limit);
    if answer.is_err() {
        tether.kill_with_descendants();
    }
    child.wait().ok().filter(|status| status.success())?;
    answer.ok()?.ok()
}
