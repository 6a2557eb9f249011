//! `remote-exec`: scripts on another machine.

use terrane_environment::Environment;
use terrane_model::schema::Block;
use terrane_provider::{Problem, Provisioned, Provisioner, ProvisionerRun};
use terrane_value::{Type, Value};

use crate::arguments::{exactly_one, is_set, optional, texts};
use crate::connection::{Connection, TargetPlatform};
use crate::failure::{COMMAND_SUCCEEDED, ProvisionFailure};
use crate::output::Lines;
use crate::ssh::{self, SshSession, UploadContent};

pub const NAME: &str = "remote-exec";
const SOURCES: [&str; 3] = ["inline", "script", "scripts"];

pub struct RemoteExec {
    schema: Block,
    environment: Environment,
}

impl RemoteExec {
    pub fn new(environment: &Environment) -> RemoteExec {
        let schema = Block::new([
            ("inline", optional(Type::list(Type::String))),
            ("script", optional(Type::String)),
            ("scripts", optional(Type::list(Type::String))),
        ]);
        RemoteExec { schema, environment: environment.clone() }
    }
}

impl Provisioner for RemoteExec {
    fn schema(&self) -> &Block {
        &self.schema
    }

    fn validate(&self, config: &Value) -> Vec<Problem> {
        exactly_one(NAME, config, &SOURCES)
    }

    fn describe(&self, config: &Value) -> String {
        let (_, elements) = sources(config);
        elements.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }

    fn run(&self, run: ProvisionerRun<'_>) -> Provisioned {
        let secret = run.secret || run.secret_connection.iter().any(|name| &**name == "script_path");
        match execute(&self.environment, &run) {
            Ok(()) => COMMAND_SUCCEEDED,
            Err(failure) => failure.into_result(NAME, secret),
        }
    }
}

/// The argument in use, and its commands or paths.
fn sources(config: &Value) -> (&'static str, Vec<Option<&str>>) {
    match SOURCES.into_iter().find(|name| is_set(config, name)).unwrap_or("script") {
        "script" => ("script", vec![config.get("script").and_then(Value::as_str)]),
        list => (list, texts(config, list).collect()),
    }
}

struct Script<'a> {
    /// An `inline` script has no path.
    path: Option<&'a str>,
    content: UploadContent,
}

/// Opens every script, so that a missing one is found before any has run.
fn scripts<'a>(environment: &Environment, config: &'a Value) -> Result<Vec<Script<'a>>, ProvisionFailure> {
    let (argument, elements) = sources(config);
    let mut texts = Vec::new();
    for element in elements {
        match element {
            Some(text) if !text.is_empty() => texts.push(text),
            _ => {
                return Err(ProvisionFailure::new(format!("`{argument}` holds an empty string or a null."))
                    .hint("compact(...) drops those from a list."));
            }
        }
    }
    if argument == "inline" {
        return Ok(vec![Script { path: None, content: UploadContent::text(&(texts.join("\n") + "\n")) }]);
    }
    let mut scripts = Vec::new();
    for path in texts {
        scripts.push(Script { path: Some(path), content: UploadContent::open(&environment.locate(path))? });
    }
    Ok(scripts)
}

fn execute(environment: &Environment, run: &ProvisionerRun<'_>) -> Result<(), ProvisionFailure> {
    let connection = Connection::of(environment, run)?;
    let scripts = scripts(environment, run.config)?;
    ssh::with_session(&connection, run, ssh::Announce::Everything, async |session| {
        for Script { path, content } in scripts {
            let mut lines = Lines::new(run.output);
            let outcome = run_script(session, &connection, content, &mut lines).await;
            lines.finish();
            outcome.map_err(|failure| {
                failure.quoting("Script", path.unwrap_or_default()).quoting("Last output", lines.tail())
            })?;
        }
        Ok(())
    })
}

async fn run_script(
    session: &SshSession,
    connection: &Connection,
    content: UploadContent,
    lines: &mut Lines<'_>,
) -> Result<(), ProvisionFailure> {
    // Terraform fails on these too, when it looks for a `#!`.
    if content.size < 2 {
        return Err(ProvisionFailure::new("The script is empty.").hint("To do nothing in some cases, run \"true\"."));
    }
    let path = connection.script_path.replace("%RAND%", &rand::random_range(0..i32::MAX).to_string());
    let has_folder = path.contains(['/', '\\']);
    let command = if has_folder { path.clone() } else { format!("./{path}") };
    let command = connection.platform.quote(&command)?;
    let terminal = match connection.platform {
        TargetPlatform::Unix => {
            session.upload(content.with_interpreter_line()?, &path).await?;
            if session.run(&format!("chmod 0777 {command}"), ssh::Terminal::None, lines).await? != 0 {
                return Err(
                    ProvisionFailure::new("The script could not be made executable.").quoting("Remote path", path)
                );
            }
            ssh::Terminal::Xterm
        }
        TargetPlatform::Windows => {
            session.upload(content, &path).await?;
            ssh::Terminal::None
        }
    };
    match session.run(&command, terminal, lines).await? {
        0 => {}
        126 => {
            let hint = "If its folder is mounted noexec, choose another with the connection's script_path.";
            return Err(ProvisionFailure::exited("script", 126).quoting("Remote path", path).hint(hint));
        }
        status => return Err(ProvisionFailure::exited("script", status).quoting("Remote path", path)),
    }
    // The script may hold secrets. It may also have begun a reboot, so a failure to empty it is not its failure.
    session.upload(UploadContent::text(""), &path).await.ok();
    Ok(())
}
