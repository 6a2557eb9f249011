//! `local-exec`: a command on this machine.

use std::io::{self, PipeReader, Read};
use std::process::{Command, Stdio};
use std::time::Duration;

use terrane_environment::Environment;
use terrane_model::schema::{Attribute, Block};
use terrane_os::child::SHELL;
use terrane_os::process::{Ending, ProcessGroup, is_ready};
use terrane_provider::{Cancellation, Problem, Provisioned, Provisioner, ProvisionerRun};
use terrane_value::{Type, Value};

use crate::arguments::{flag, optional, text, texts};
use crate::failure::{COMMAND_SUCCEEDED, ProvisionFailure};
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
        let shown = if is_quiet(config) { QUIET } else { text(config, "command").unwrap_or_default() };
        shown.to_owned()
    }

    fn run(&self, run: ProvisionerRun<'_>) -> Provisioned {
        let mut lines = Lines::new(run.output);
        let outcome = execute(&self.environment, &run, &mut lines);
        lines.finish();
        match outcome {
            Ok(()) => COMMAND_SUCCEEDED,
            Err(failure) => {
                let failure = failure.quoting("Command", self.describe(run.config));
                failure.quoting("Last output", lines.tail()).into_result(NAME, run.secret)
            }
        }
    }
}

fn is_quiet(config: &Value) -> bool {
    flag(config, "quiet") == Some(true)
}

fn execute(environment: &Environment, run: &ProvisionerRun<'_>, lines: &mut Lines<'_>) -> Result<(), ProvisionFailure> {
    let words = words(run.config)?;
    if is_quiet(run.config) {
        (run.output)(&format!("{NAME}: Executing: {QUIET}"));
    } else {
        let quoted: Vec<_> = words.iter().map(|word| terrane_value::text::quote(word)).collect();
        (run.output)(&format!("Executing: [{}]", quoted.join(" ")));
    }
    let (mut group, pipe) = spawn(command(environment, run.config, &words)?).map_err(|error| {
        ProvisionFailure::new(format!("The command could not be started: {error}."))
            .quoting("Interpreter", words[0])
            .hint("The first element of `interpreter` must be a program on the PATH, or the path of one.")
    })?;
    match watch(&mut group, pipe, lines, run.cancellation) {
        Ok(Ending::Exited(0)) => Ok(()),
        Ok(Ending::Exited(status)) => Err(ProvisionFailure::exited("command", status)),
        Ok(Ending::Signalled(signal)) => Err(ProvisionFailure::new(format!("The command was ended by {signal}."))),
        Err(failure) => {
            group.end();
            Err(failure)
        }
    }
}

/// The program and its arguments.
fn words(config: &Value) -> Result<Vec<&str>, ProvisionFailure> {
    let command = text(config, "command").ok_or_else(|| {
        ProvisionFailure::new("The command is empty or null.")
            .hint("To do nothing in some cases, make the command \"true\".")
    })?;
    let mut words: Vec<&str> = texts(config, "interpreter").flatten().collect();
    if words.is_empty() {
        words.extend(SHELL);
    }
    words.push(command);
    Ok(words)
}

/// An interpreter with a relative path is found from the folder where the command starts, so it is not located.
fn command(environment: &Environment, config: &Value, words: &[&str]) -> Result<Command, ProvisionFailure> {
    let mut command = terrane_os::child::command(&place(environment, config)?, words[0]);
    command.args(&words[1..]);
    for (name, value) in config.get("environment").and_then(Value::entries).into_iter().flatten() {
        if let Some(text) = value.as_str() {
            command.env(&**name, text);
        }
    }
    Ok(command)
}

fn place(environment: &Environment, config: &Value) -> Result<Environment, ProvisionFailure> {
    let Some(written) = text(config, "working_dir") else { return Ok(environment.clone()) };
    if !environment.locate(written).is_dir() {
        return Err(ProvisionFailure::new("The working folder does not exist.")
            .quoting("working_dir", written)
            .hint("A relative path starts at the root module. Use path.module for a module's own folder."));
    }
    Ok(environment.in_folder(written.as_ref()))
}

fn spawn(mut command: Command) -> io::Result<(ProcessGroup, PipeReader)> {
    let (reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    Ok((ProcessGroup::spawn(command)?, reader))
}

/// Reads until every holder of the pipe has closed it, background children too, and the command has ended.
fn watch(
    group: &mut ProcessGroup,
    mut pipe: PipeReader,
    lines: &mut Lines<'_>,
    cancellation: &Cancellation,
) -> Result<Ending, ProvisionFailure> {
    let lost = |error: io::Error| ProvisionFailure::new(format!("The command could not be followed: {error}."));
    let mut buffer = vec![0; 64 << 10];
    let mut open = true;
    let mut pause = Duration::from_micros(50);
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
    Err(ProvisionFailure::interrupted())
}

#[cfg(test)]
mod tests;
