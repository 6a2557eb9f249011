//! Runs a scenario's commands, each in a new bash, in one scratch folder and a clean environment.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::lab::{self, Server, Variables};
use crate::mask::Masks;
use crate::scenario::{Need, Scenario};
use crate::transcript::{Step, Transcript};

/// Only there to end a hang.
const STEP_LIMIT: Duration = Duration::from_secs(600);
/// Nothing listens here, so a request that strays from loopback fails on this machine.
const DEAD_END: &str = "http://127.0.0.1:9";

pub fn play(scenario: &Scenario) -> io::Result<String> {
    // Messages are wrapped before paths are masked, so the path must have one length everywhere.
    let scratch = tempfile::tempdir_in("/tmp")?;
    let top = terrane_os::fs::canonicalize(scratch.path())?;
    let work = top.join("work");
    lay_out(scenario, &top)?;
    let servers = start_servers(scenario, &top)?;
    let mut variables = environment(&top);
    variables.extend(servers.iter().flat_map(|server| server.variables.clone()));

    let masks = Masks::new(scenario, &top);
    let mut transcript = Transcript::default();
    for command in &scenario.commands {
        let (status, stdout, stderr) = shell(command, &work, &variables)?;
        if status == 11 || stderr.contains("panicked at") {
            return Err(io::Error::other(format!("`{command}` crashed:\n{stderr}")));
        }
        let state = fs::read(work.join("terraform.tfstate")).ok().filter(|_| !scenario.ignores_state);
        let state = masks.apply(&String::from_utf8_lossy(&state.unwrap_or_default()));
        transcript.add(Step { command, status, stdout: masks.apply(&stdout), stderr: masks.apply(&stderr), state });
    }
    Ok(transcript.text)
}

fn lay_out(scenario: &Scenario, top: &Path) -> io::Result<()> {
    for folder in ["work", "bin", "home"] {
        fs::create_dir(top.join(folder))?;
    }
    for (name, content) in &scenario.files {
        let path = top.join("work").join(name);
        fs::create_dir_all(path.parent().unwrap())?;
        fs::write(path, content)?;
    }
    let binary = std::env::var("TERRANE_TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_terrane").into());
    std::os::unix::fs::symlink(binary, top.join("bin/tf"))?;
    let mirror = lab::folder().filter(|_| scenario.needs.contains(&Need::Plugins)).map(|lab| {
        format!("provider_installation {{\n  filesystem_mirror {{ path = {:?} }}\n}}\n", lab.join("env/plugins"))
    });
    fs::write(top.join("home/cli.tfrc"), mirror.unwrap_or_default())
}

fn start_servers(scenario: &Scenario, top: &Path) -> io::Result<Vec<Server>> {
    let lab = || lab::folder().ok_or_else(|| io::Error::other("run this scenario under scripts/lab"));
    let mut servers = Vec::new();
    for need in &scenario.needs {
        match (need, lab()?) {
            (Need::Aws, lab) => servers.push(Server::aws(&lab)?),
            (Need::Ssh, _) => servers.push(Server::ssh(&top.join("ssh"))?),
            (Need::Kubernetes, lab) => servers.extend(Server::kubernetes(&lab, &top.join("kubernetes"))?),
            (Need::Vault, lab) => servers.push(Server::vault(&lab)?),
            (Need::Consul, lab) => servers.push(Server::consul(&lab, &top.join("consul"))?),
            (Need::Postgres, _) => servers.push(Server::postgres(&top.join("postgres"))?),
            (Need::Hcp, _) => servers.push(Server::hcp(&top.join("hcp"))?),
            (Need::Tools | Need::Plugins, _) => {}
        }
    }
    Ok(servers)
}

fn environment(top: &Path) -> Variables {
    let top = top.display();
    let mut variables = vec![
        ("PATH", format!("{top}/bin:/usr/local/bin:/usr/bin:/bin")),
        ("HOME", format!("{top}/home")),
        ("TF_CLI_CONFIG_FILE", format!("{top}/home/cli.tfrc")),
        ("PROJECT", concat!(env!("CARGO_MANIFEST_DIR"), "/../..").into()),
        ("SUPPORT", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support").into()),
        ("LANG", "C.UTF-8".into()),
        ("AWS_EC2_METADATA_DISABLED", "true".into()),
        ("AWS_ACCESS_KEY_ID", "testing".into()),
        ("AWS_SECRET_ACCESS_KEY", "testing".into()),
        ("AWS_REGION", "us-east-1".into()),
        ("AWS_ENDPOINT_URL", DEAD_END.into()),
        ("HTTPS_PROXY", DEAD_END.into()),
        ("NO_PROXY", "127.0.0.1,localhost".into()),
    ];
    variables.extend(lab::folder().map(|lab| ("LAB", lab.display().to_string())));
    variables
}

/// Output goes to files, not pipes, so that a process left in the background cannot hold the step open.
fn shell(command: &str, work: &Path, variables: &Variables) -> io::Result<(i32, String, String)> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut bash = Command::new("bash")
        .args(["-o", "pipefail", "-c", command])
        .current_dir(work)
        .env_clear()
        .envs(variables.iter().cloned())
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .process_group(0)
        .spawn()?;
    let group = Pid::from_raw(bash.id() as i32);
    let (sender, ended) = mpsc::channel();
    std::thread::spawn(move || sender.send(bash.wait()));
    let status = ended.recv_timeout(STEP_LIMIT);
    let _ = killpg(group, Signal::SIGKILL);
    let status = status.map_err(|_| io::Error::other(format!("`{command}` did not end")))??;
    let status = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or_default();
    Ok((status, read_back(stdout)?, read_back(stderr)?))
}

fn read_back(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
