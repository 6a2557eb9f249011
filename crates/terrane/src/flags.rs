//! Flags that several commands share. Add a group to a command with `#[command(flatten)]`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use terrane_config::InputArgument;
use terrane_diagnostic::{OrReport, Reported};
use terrane_environment::Environment;
use terrane_install::Platform;
use terrane_operation::Invocation;
use terrane_store::StateFiles;

use crate::app::App;
use crate::arguments::boolean;
use crate::ui::JsonFile;

#[derive(Args, Clone, Debug)]
pub struct LockFlags {
    /// Do not lock the state. Unsafe if anyone else may use it meanwhile
    #[arg(long, default_value_t = true)]
    pub lock: bool,
    /// Keep trying this long for a lock that is held, such as 30s or 5m
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration)]
    pub lock_timeout: Duration,
}

#[derive(Args, Clone, Debug)]
pub struct InputFlag {
    /// Fail rather than ask for a missing value. TF_INPUT=0 does the same
    #[arg(long, default_value_t = true)]
    input: bool,
}

impl InputFlag {
    pub fn allowed(&self, environment: &Environment) -> bool {
        self.input && environment.setting("TF_INPUT").and_then(|text| boolean(&text)).unwrap_or(true)
    }
}

#[derive(Args, Clone, Debug)]
pub struct RemoteVersionFlag {
    /// Write the state even if its workspace in HCP Terraform runs another version of Terraform
    #[arg(long)]
    pub ignore_remote_version: bool,
}

impl RemoteVersionFlag {
    pub fn added_to<'a>(&self, invocation: Invocation<'a>) -> Invocation<'a> {
        Invocation { ignores_remote_version: self.ignore_remote_version, ..invocation }
    }
}

#[derive(Args, Clone, Debug)]
pub struct TestDirectoryFlag {
    /// Look for test files here too, in place of "tests"
    #[arg(long, value_name = "DIR", default_value = "tests")]
    pub test_directory: PathBuf,
}

#[derive(Args, Clone, Debug)]
pub struct PlatformFlags {
    /// A platform such as linux_amd64, in place of this machine's. May be repeated
    #[arg(long, value_name = "OS_ARCH")]
    platform: Vec<Platform>,
}

impl PlatformFlags {
    pub fn chosen(&self) -> Vec<Platform> {
        if self.platform.is_empty() { vec![Platform::current()] } else { self.platform.clone() }
    }
}

/// Other files for the local backend.
#[derive(Args, Clone, Debug, Default)]
pub struct StateFileFlags {
    /// Read and write this state file (local backend only)
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
    /// Write the new state here instead (local backend only)
    #[arg(long, value_name = "FILE")]
    pub state_out: Option<PathBuf>,
    /// Keep the old state here, or nowhere with "-" (local backend only)
    #[arg(long, value_name = "FILE")]
    pub backup: Option<PathBuf>,
}

impl From<StateFileFlags> for StateFiles {
    fn from(StateFileFlags { state, state_out, backup }: StateFileFlags) -> StateFiles {
        StateFiles { state, state_out, backup }
    }
}

/// `-var` and `-var-file` in the order typed, since the last value wins whichever flag gave it.
#[derive(Clone, Debug, Default)]
pub struct VariableFlags(pub Vec<InputArgument>);

impl Args for VariableFlags {
    fn augment_args(command: Command) -> Command {
        let repeated = |name: &'static str| Arg::new(name).long(name).action(ArgAction::Append);
        command
            .arg(repeated("var").value_name("NAME=VALUE").help("Set an input variable. May be repeated"))
            .arg(repeated("var-file").value_name("FILE").help("Set input variables from a file. May be repeated"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for VariableFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Vec::new();
        for (place, text) in placed(matches, "var") {
            flags.push((place, InputArgument::Assignment(text.clone())));
        }
        for (place, path) in placed(matches, "var-file") {
            flags.push((place, InputArgument::File(path.into())));
        }
        flags.sort_by_key(|(place, _)| *place);
        Ok(VariableFlags(flags.into_iter().map(|(_, flag)| flag).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

/// Each value of a flag, with its place on the command line.
fn placed<'a>(matches: &'a ArgMatches, name: &str) -> Vec<(usize, &'a String)> {
    match (matches.indices_of(name), matches.get_many::<String>(name)) {
        (Some(places), Some(values)) => places.zip(values).collect(),
        _ => Vec::new(),
    }
}

/// Go's durations: `90s`, `1h30m`, `1.5m`, or a bare `0`.
fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = if text == "0" { Some(jiff::SignedDuration::ZERO) } else { text.parse().ok() };
    parsed.and_then(|signed| signed.try_into().ok()).ok_or("it takes a duration with a unit, such as 30s or 5m")
}

#[cfg(test)]
mod tests {
    #[test]
    fn durations_need_a_unit() {
        for (text, milliseconds) in
            [("0", Some(0)), ("250ms", Some(250)), ("1m30s", Some(90_000)), ("1.5m", Some(90_000)), ("5", None)]
        {
            assert_eq!(super::duration(text).ok().map(|duration| duration.as_millis()), milliseconds, "{text}");
        }
    }
}

/// OpenTofu's. The command must also have `-json`.
#[derive(Args)]
pub struct JsonIntoFlag {
    /// Write what -json would print to this file, and print text as usual
    #[arg(long, value_name = "FILE", conflicts_with = "json")]
    json_into: Option<PathBuf>,
}

impl JsonIntoFlag {
    fn create(&self, app: &App) -> Result<Option<JsonFile>, Reported> {
        let path = self.json_into.as_ref().map(|path| app.environment.locate(path));
        path.map(|path| JsonFile::create(&path)).transpose().or_report(&app.sink)
    }

    /// For a command whose JSON is a stream. `json` is its other flag.
    pub fn start_events(&self, app: &App, json: bool) -> Result<(), Reported> {
        if json {
            app.ui.start_events();
        } else if let Some(file) = self.create(app)? {
            app.ui.copy_events_to(file);
        }
        Ok(())
    }

    /// For a command whose JSON is one document.
    pub fn write(&self, app: &App, document: impl FnOnce() -> Result<String, Reported>) -> Result<(), Reported> {
        if self.json_into.is_none() {
            return Ok(());
        }
        // The file is touched last, in case the command reads it.
        let document = document()?;
        if let Some(file) = self.create(app)? {
            file.write(&document);
            file.check().or_report(&app.sink)?;
        }
        Ok(())
    }
}
