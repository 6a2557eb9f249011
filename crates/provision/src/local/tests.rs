//! Runs real commands through `local-exec`.

use parking_lot::Mutex;

use super::*;

fn run(command: &str, secret: bool) -> (Vec<String>, Provisioned) {
    run_in(&Environment::isolated("/".as_ref()), &Value::object([("command", Value::string(command))]), secret)
}

/// Runs a command, and cancels it when it prints "ready".
fn run_in(environment: &Environment, config: &Value, secret: bool) -> (Vec<String>, Provisioned) {
    let seen = Mutex::new(Vec::new());
    let cancellation = Cancellation::default();
    let output = |line: &str| {
        seen.lock().push(line.to_owned());
        if line == "ready" {
            cancellation.cancel();
        }
    };
    let outcome = LocalExec::new(environment).run(ProvisionerRun {
        config,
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
fn a_command_has_the_root_and_the_variables_of_its_run() {
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir(root.path().join("inner")).unwrap();
    terrane_os::fs::symlink("/bin/sh", root.path().join("shell")).unwrap();
    let environment = Environment::isolated(root.path()).with_variable("FRUIT", "plum");
    // Cargo sets the second variable for this process, and the run does not have it.
    let command = r#""command": "echo $FRUIT$CARGO_MANIFEST_DIR > made""#;
    for (arguments, made) in [
        (r#""quiet": false"#, "made"),
        (r#""interpreter": ["./shell", "-c"]"#, "made"),
        (r#""working_dir": "inner""#, "inner/made"),
        (r#""working_dir": "inner", "interpreter": ["../shell", "-c"]"#, "inner/made"),
    ] {
        let config = terrane_value::json::decode_implied(&format!("{{{command}, {arguments}}}")).unwrap();
        assert_eq!(run_in(&environment, &config, false).1.failure, None, "{arguments}");
        assert_eq!(std::fs::read_to_string(root.path().join(made)).unwrap(), "plum\n", "{arguments}");
        std::fs::remove_file(root.path().join(made)).unwrap();
    }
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
    assert_eq!(run(&format!("mkfifo '{}'", pipe.display()), false).1.failure, None);
    let command = format!("(trap '' INT; echo alive; echo ready >&2; exec sleep 600) > '{}' & wait", pipe.display());
    // The read ends only when the child that holds the pipe has.
    let reader = std::thread::spawn(move || std::fs::read_to_string(pipe).unwrap());
    assert_eq!(run(&command, false).1.failure.unwrap().detail.lines().next(), Some("It was interrupted."));
    assert_eq!(reader.join().unwrap(), "alive\n");
}
