use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read};
use std::process::Command;
use std::time::Duration;

use terrane_os::child::{SHELL, command, quiet_answer};
use terrane_os::conventions::environment_of_process;
use terrane_os::process::{Ending, ProcessGroup, is_ready};

/// Starts a second shell, which says that it is there and then waits for its input.
const WAITING_GRANDCHILD: &str =
    if cfg!(windows) { "cmd /C echo there^&set /p never=" } else { "sh -c 'echo there; read never'; :" };

fn shell(line: &str) -> Command {
    let [program, flag] = SHELL;
    let mut environment = environment_of_process(&std::env::current_dir().unwrap());
    // Without this, `scripts/emulate` would lead us to its own `cmd`.
    if let Some(windows) = environment.setting("systemroot") {
        environment = environment.with_variable("PATH", format!(r"{windows}\system32"));
    }
    let mut shell = command(&environment, program);
    shell.args([flag, line]);
    shell
}

/// The group, what it prints, and its input, which stays open as long as it is kept.
fn start(mut command: Command) -> (ProcessGroup, PipeReader, PipeWriter) {
    let ((output, their_output), (their_input, input)) = (io::pipe().unwrap(), io::pipe().unwrap());
    command.stdin(their_input).stdout(their_output);
    (ProcessGroup::spawn(command).unwrap(), output, input)
}

/// It returns only once every process that holds the pipe has gone.
fn rest_of(mut output: impl Read) -> String {
    let mut text = String::new();
    output.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn a_command_gives_its_output_and_its_status() {
    let (mut group, output, _input) = start(shell("echo hello&& exit 3"));
    while !is_ready(&output, Duration::from_secs(1)) {}
    assert_eq!(rest_of(output).trim_end(), "hello");
    while group.check().unwrap().is_none() {
        std::thread::yield_now();
    }
    assert_eq!(group.check().unwrap(), Some(Ending::Exited(3)));
    assert_eq!(quiet_answer(shell("echo hello"), Duration::from_secs(600)).unwrap().trim_end(), "hello");
}

#[test]
fn ending_a_group_ends_its_grandchildren() {
    let (group, output, _input) = start(shell(WAITING_GRANDCHILD));
    let mut output = BufReader::new(output);
    let mut line = String::new();
    output.read_line(&mut line).unwrap();
    assert_eq!(line.trim_end(), "there");
    group.end();
    assert!(is_ready(output.get_ref(), Duration::from_secs(600)));
    rest_of(output);
}

/// This test starts itself again, in the part of a Terrane with a child that waits.
#[cfg(windows)]
#[test]
fn no_descendant_outlives_a_kill() {
    if std::env::var_os("PLAY_THE_PARENT").is_some() {
        terrane_os::process::bind_descendants();
        shell(WAITING_GRANDCHILD).status().unwrap();
        return;
    }
    let ((output, their_output), (their_input, _input)) = (io::pipe().unwrap(), io::pipe().unwrap());
    let mut parent = Command::new(std::env::current_exe().unwrap())
        .arg("no_descendant_outlives_a_kill")
        .env("PLAY_THE_PARENT", "1")
        .stdin(their_input)
        .stdout(their_output)
        .spawn()
        .unwrap();
    let mut output = BufReader::new(output);
    assert!(output.by_ref().lines().any(|line| line.unwrap().trim_end().ends_with("there")));
    parent.kill().unwrap();
    parent.wait().unwrap();
    assert_eq!(rest_of(output), "");
}
