use parking_lot::Mutex;

use super::*;

/// Runs a command, and cancels it when it prints "ready".
fn run(command: &str, secret: bool) -> (Vec<String>, Provisioned) {
    let (seen, cancellation) = (Mutex::new(Vec::new()), Cancellation::default());
    let output = |line: &str| {
        seen.lock().push(line.to_owned());
        if line == "ready" {
            cancellation.cancel();
        }
    };
    let outcome = LocalExec::new(&Environment::isolated("/".as_ref())).run(ProvisionerRun {
        config: &Value::object([("command", Value::string(command))]),
        connection: &Value::null(Type::Dynamic),
        secret,
        secret_connection: &[],
        output: &output,
        cancellation: &cancellation,
    });
    (seen.into_inner(), outcome)
}

#[test]
fn both_outputs_share_one_pipe_and_input_is_empty() {
    let (lines, outcome) = run("cat; echo a; echo b >&2; printf c", false);
    assert_eq!(lines, [r#"Executing: ["/bin/sh" "-c" "cat; echo a; echo b >&2; printf c"]"#, "a", "b", "c"]);
    assert_eq!((outcome.exit_status, outcome.failure), (Some(0), None));
}

#[test]
fn a_failure_quotes_the_command_unless_it_is_secret() {
    for secret in [false, true] {
        let outcome = run("echo plum; exit 3", secret).1;
        let detail = &outcome.failure.unwrap().detail;
        assert_eq!(
            (outcome.exit_status, detail.contains("status 3"), detail.contains("plum")),
            (Some(3), true, !secret)
        );
    }
}

#[test]
fn cancelling_ends_children_that_ignore_an_interrupt() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("pipe");
    nix::unistd::mkfifo(&pipe, nix::sys::stat::Mode::S_IRWXU).unwrap();
    let command = format!("(trap '' INT; echo alive; echo ready >&2; exec sleep 600) > '{}' & wait", pipe.display());
    // The read ends only when the child that holds the pipe has.
    let reader = std::thread::spawn(move || std::fs::read_to_string(pipe).unwrap());
    assert_eq!(run(&command, false).1.failure.unwrap().detail.lines().next(), Some("It was interrupted."));
    assert_eq!(reader.join().unwrap(), "alive\n");
}
