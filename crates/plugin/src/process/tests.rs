//! Launches shell scripts in place of plugins.

use std::io::Write;
use std::path::Path;

use super::*;

/// Gives the explanation of why the script is no plugin.
fn launch_script(environment: &Environment, script: &str) -> String {
    // The shell writes the file: a thread that forked while we held it open would make it too busy to run.
    let mut writer = terrane_os::child::command(environment, "/bin/sh")
        .args(["-c", "cat > plugin && chmod +x plugin"])
        .stdin(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    write!(writer.stdin.take().unwrap(), "#!/bin/sh\n{script}\n").unwrap();
    assert!(writer.wait().unwrap().success());
    let executable = environment.locate("plugin");
    let program = Program::new(environment, executable, "x", "5");
    Plugin::launch("provider x".into(), &program).err().unwrap().detail.clone()
}

#[test]
fn a_plugin_has_the_root_the_variables_and_the_log_of_its_run() {
    for fruit in ["plum", "pear"] {
        let root = tempfile::tempdir().unwrap();
        let environment = Environment::isolated(root.path())
            .with_variable("FRUIT", fruit)
            .with_variable("TF_LOG", "debug")
            .with_variable("TF_LOG_PATH", "log");
        // Cargo sets the second variable for this process, and the run does not have it.
        launch_script(&environment, "echo $FRUIT$CARGO_MANIFEST_DIR > made; echo ripe $FRUIT >&2");
        let read = |name| std::fs::read_to_string(root.path().join(name)).unwrap();
        assert_eq!(read("made"), format!("{fruit}\n"));
        assert_eq!(read("log").split_once(' ').unwrap().1, format!("[DEBUG] plugin: ripe {fruit}\n"));
    }
}

#[test]
fn a_program_that_is_no_plugin_is_explained_and_its_socket_folder_removed() {
    for (script, expected) in [
        ("echo oh >&2; exit 3", "Its process ended (exit status: 3).\n\nIts last words:\n\n  oh"),
        ("echo hello; exec sleep 600", "It printed \"hello\" in place of a plugin's greeting."),
        ("echo '1|5|unix|absent|grpc|'", "It accepts no connection: No such file or directory (os error 2)."),
    ] {
        let root = tempfile::tempdir().unwrap();
        let script = format!("printf %s \"$PLUGIN_UNIX_SOCKET_DIR\" > folder; {script}");
        assert_eq!(launch_script(&Environment::isolated(root.path()), &script), expected);
        let socket_folder = std::fs::read_to_string(root.path().join("folder")).unwrap();
        assert!(socket_folder.contains("terrane-") && !Path::new(&socket_folder).exists(), "{script}");
    }
}
