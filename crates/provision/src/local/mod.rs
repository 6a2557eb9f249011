//! `local-exec`: a command on this machine.

use std::io::{self, PipeReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use terrane_environment::Environment;
use terrane_model::schema::{Attribute, Block};
use terrane_os::command::{Ending, Group, SHELL, is_ready};
use terrane_provider::{Cancellation, Problem, Provisioned, Provisioner, ProvisionerRun};
use terrane_value::{Type, Value};

use crate::arguments::{flag, optional, text, texts};
use crate::failure::{COMMAND_SUCCEEDED, Failure};
use crate::output::{Lines, PATIENCE};

pub const NAME: &str = "local-exec";
const QUIET: &str = "Suppressed by quiet=true";

pub struct LocalExec {
    schema: Block,
    environment: Environment,
}

impl LocalExec {
    pub fn new(environment: &Environment) -> LocalExec {
        let schema = Block::new([
            ("command", Attribute::new(Type::String).required()),
            ("interpreter", optional(Type::list(Type::String))),
            ("working_dir", optional(Type::String)),
            ("environment", optional(Type::map(Type::String))),
            ("quiet", optional(Type::Bool)),
        ]);
        LocalExec { schema, environment: environment.clone() }
    }
}

impl Provisioner for LocalExec {
    fn schema(&self) -> &Block {
        &self.schema
    }

    fn validate(&self, _config: &Value) -> Vec<Problem> {
        Vec::new()
    }

    fn describe(&self, config: &Value) -> String {
        if is_quiet(config) { QUIET } else { text(config, "command").unwrap_or_default() }.into()
    }

    fn run(&self, run: ProvisionerRun<'_>) -> Provisioned {
        let mut lines = Lines::new(run.output);
        let outcome = execute(&self.environment, &run, &mut lines);
        lines.finish();
        outcome.map_or_else(
            |failure| {
                let failure = failure.quoting("Command", self.describe(run.config));
                failure.quoting("Last output", lines.tail()).report(NAME, run.secret)
            },
            |()| COMMAND_SUCCEEDED,
        )
    }
}

fn is_quiet(config: &Value) -> bool {
    flag(config, "quiet") == Some(true)
}

fn execute(environment: &Environment, run: &ProvisionerRun<'_>, lines: &mut Lines<'_>) -> Result<(), Failure> {
    let words = words(run.config)?;
    let shown = if is_quiet(run.config) {
        format!("{NAME}: Executing: {QUIET}")
    } else {
        format!(
            "Executing: [{}]",
            words.iter().map(|word| terrane_value::text::quote(word)).collect::<Vec<_>>().join(" ")
        )
    };
    (run.output)(&shown);
    let (mut group, pipe) = spawn(command(environment, run.config, &words)?).map_err(|error| {
        Failure::new(format!("The command could not be started: {error}."))
            .quoting("Interpreter", words[0])
            .hint("The first element of `interpreter` must be a program on the PATH, or the path of one.")
    })?;
    match watch(&mut group, pipe, lines, run.cancellation) {
        Ok(Ending::Exited(0)) => Ok(()),
        Ok(Ending::Exited(status)) => Err(Failure::exited("command", status)),
        Ok(Ending::Signalled(signal)) => Err(Failure::new(format!("The command was ended by {signal}."))),
        Err(failure) => {
            group.end();
            Err(failure)
        }
    }
}

/// The program and its arguments.
fn words(config: &Value) -> Result<Vec<&str>, Failure> {
    let command = text(config, "command").ok_or_else(|| {
        Failure::new("The command is empty or null.").hint("To do nothing in some cases, make the command \"true\".")
    })?;
    let mut words: Vec<&str> = texts(config, "interpreter").flatten().collect();
    if words.is_empty() {
        words.extend(SHELL);
    }
    words.push(command);
    Ok(words)
}

fn command(environment: &Environment, config: &Value, words: &[&str]) -> Result<Command, Failure> {
    let mut command = terrane_os::limits::child(environment, words[0]);
    let environment = config.get("environment").and_then(Value::entries).into_iter().flatten();
    command.args(&words[1..]).envs(environment.filter_map(|(name, value)| Some((&**name, value.as_str()?))));
    if let Some(folder) = text(config, "working_dir") {
        if !Path::new(folder).is_dir() {
            return Err(Failure::new("The working folder does not exist.")
                .quoting("working_dir", folder)
                .hint("A relative path starts at the root module. Use path.module for a module's own folder."));
        }
        command.current_dir(folder);
    }
    Ok(command)
}

fn spawn(mut command: Command) -> io::Result<(Group, PipeReader)> {
    let (reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    Ok((Group::spawn(command)?, reader))
}

/// Reads until every holder of the pipe has closed it, background children too, and the command has ended.
fn watch(
    group: &mut Group,
    mut pipe: PipeReader,
    lines: &mut Lines<'_>,
    cancellation: &Cancellation,
) -> Result<Ending, Failure> {
    let lost = |error: io::Error| Failure::new(format!("The command could not be followed: {error}."));
    let (mut buffer, mut open, mut pause) = (vec![0; 64 << 10], true, Duration::from_micros(50));
    while !cancellation.is_cancelled() {
        let ending = group.check().map_err(lost)?;
        if open && is_ready(&pipe, PATIENCE) {
            let length = pipe.read(&mut buffer).map_err(lost)?;
            lines.push(&buffer[..length]);
            open = length > 0;
        } else if open {
            lines.flush();
        } else if let Some(ending) = ending {
            return Ok(ending);
        } else {
            std::thread::sleep(pause);
            pause = PATIENCE.min(pause * 2);
        }
    }
    Err(Failure::interrupted())
}

#[cfg(test)]
mod tests;
