//! From the words of a command line to a command.
//!
//! Commands declare their flags with clap. Terraform's grammar is Go's, which clap does not speak, so `grammar`
//! rewrites the words first, and `help` prints the flags the way people type them.

mod completion;
mod environment;
mod grammar;
pub mod help;
mod names;

pub use grammar::boolean;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{FromArgMatches, Subcommand};
use terrane_diagnostic::{Diagnostic, did_you_mean};
use terrane_environment::Environment;

use crate::commands::{Command, unsupported};
use crate::exit::Exit;
use crate::ui::Presentation;

/// `terrane help plan` is `terrane plan -help`.
const HELP: &str = "help";

pub struct CommandLine {
    /// Known even when the rest is wrong, so that the error obeys `-no-color`.
    pub presentation: Presentation,
    pub request: Result<Request, Diagnostic>,
}

pub enum Request {
    Help { text: String, exit: Exit },
    Run { command: Box<Command>, directory: Option<PathBuf> },
}

/// Every command and flag.
pub fn definition() -> clap::Command {
    Command::augment_subcommands(clap::Command::new("terrane"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .long_about(None)
        .disable_help_subcommand(true)
}

pub fn read(words: Vec<OsString>, environment: &Environment) -> CommandLine {
    let mut presentation = Presentation::default();
    let request = match environment.setting("COMP_LINE") {
        Some(line) => Ok(complete(&line, &words, environment)),
        None => text(words).and_then(|words| interpret(words, environment, &mut presentation)),
    };
    CommandLine { presentation, request }
}

fn complete(line: &str, words: &[OsString], environment: &Environment) -> Request {
    let cursor = environment.setting("COMP_POINT").and_then(|point| point.parse().ok()).unwrap_or(line.len());
    let line: String = line.chars().take(cursor).collect();
    let look_up = |subject, directory: Option<&str>| names::look_up(subject, directory, environment);
    let mut candidates = completion::candidates(&definition(), &line, &look_up);
    // Only bash says which word it will replace, and only bash leaves the quoting to us.
    if let Some(word) = words.get(1).and_then(|word| word.to_str()) {
        candidates = completion::for_bash(candidates, &line, word);
    }
    Request::Help { text: candidates.into_iter().map(|word| word + "\n").collect(), exit: Exit::Success }
}

fn text(words: Vec<OsString>) -> Result<Vec<String>, Diagnostic> {
    let not_text = |word: OsString| {
        Diagnostic::error(format!("The argument {} is not valid UTF-8", word.display()))
            .hint("Use a UTF-8 locale, or rename the file.")
    };
    words.into_iter().map(|word| word.into_string().map_err(not_text)).collect()
}

fn interpret(
    mut words: Vec<String>,
    environment: &Environment,
    presentation: &mut Presentation,
) -> Result<Request, Diagnostic> {
    take_presentation(&mut words, presentation);
    let directory = take_directory(&mut words)?;
    if take_switch(&mut words, &["v", "version"]) {
        words.retain(|word| word.starts_with('-'));
        words.insert(0, "version".into());
    }
    let is_help_command = words.first().is_some_and(|word| word == HELP);
    if is_help_command {
        words.remove(0);
    }
    let wants_help = take_switch(&mut words, &["h", "help"]);

    if let Some(refusal) = words.first().and_then(|name| unsupported::refusal(name)) {
        return Err(refusal);
    }

    let root = definition();
    let (path, command) = find_command(&root, &words);
    let typed = &words[path.len()..];
    let help = |exit| Ok(Request::Help { text: help::render(&path, command), exit });
    match typed.first() {
        _ if wants_help => return help(Exit::Success),
        None if is_help_command => return help(Exit::Success),
        Some(_) if is_help_command && !command.has_subcommands() => return help(Exit::Success),
        None if path.is_empty() => return help(Exit::NoCommand),
        None if command.is_subcommand_required_set() => return help(Exit::Failure),
        Some(word) if is_help_command || path.is_empty() || command.is_subcommand_required_set() => {
            return Err(unknown_command(&path, command, word));
        }
        _ => {}
    }

    let mut arguments = environment::extra_arguments(&path, environment)?;
    take_presentation(&mut arguments, presentation);
    arguments.extend_from_slice(typed);
    let matches = grammar::parse(&root, &path, command, &arguments)?;
    let command = Command::from_arg_matches(&matches).map_err(|error| grammar::usage_error(&path, &error))?;
    Ok(Request::Run { command: Box::new(command), directory })
}

/// Wrappers pass these two to any command, in any place.
fn take_presentation(words: &mut Vec<String>, presentation: &mut Presentation) {
    presentation.no_color |= take_switch(words, &["no-color", "no-color=true"]);
    presentation.compact_warnings |= take_switch(words, &["compact-warnings", "compact-warnings=true"]);
    take_switch(words, &["no-color=false", "compact-warnings=false"]);
}

/// Removes every use of a switch before any `--`, and says whether there was one.
fn take_switch(words: &mut Vec<String>, names: &[&str]) -> bool {
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    let is_named = |word: &mut String| grammar::flag_text(word).is_some_and(|name| names.contains(&name));
    let taken: Vec<_> = words.extract_if(..end, is_named).collect();
    !taken.is_empty()
}

fn take_directory(words: &mut Vec<String>) -> Result<Option<PathBuf>, Diagnostic> {
    let before_command = words.iter().take_while(|word| word.starts_with('-')).count();
    let mut directory = None;
    for word in words.extract_if(..before_command, |word| word.trim_start_matches('-').starts_with("chdir")) {
        match grammar::flag_text(&word).and_then(|flag| flag.strip_prefix("chdir=")) {
            Some(path) if !path.is_empty() => directory = Some(path.into()),
            _ => {
                return Err(Diagnostic::error("The -chdir flag needs a directory")
                    .hint("Join them with an equals sign: terrane -chdir=DIR plan"));
            }
        }
    }
    Ok(directory)
}

/// The leading words that name a command, and that command.
pub fn find_command<'a>(root: &'a clap::Command, words: &[String]) -> (Vec<&'a str>, &'a clap::Command) {
    let mut path = Vec::new();
    let mut command = root;
    while let Some(inner) = words.get(path.len()).and_then(|word| command.find_subcommand(word)) {
        path.push(inner.get_name());
        command = inner;
    }
    (path, command)
}

fn unknown_command(path: &[&str], parent: &clap::Command, word: &str) -> Diagnostic {
    let parent_name = help::full_name(path);
    if word.ends_with("install-autocomplete") {
        return Diagnostic::error(format!("Terrane does not support {word}"))
            .detail("It leaves your shell's files to you.")
            .hint("Run `terrane completion -help` for the line to add.");
    }
    if word.starts_with('-') {
        return Diagnostic::error(format!("Expected a command, not the flag {word}"))
            .hint(format!("Flags follow their command: {parent_name} COMMAND {word}"));
    }
    let hint = did_you_mean(word, parent.get_subcommands().map(clap::Command::get_name))
        .unwrap_or_else(|| format!("Run `{parent_name} -help` for the commands."));
    Diagnostic::error(format!("{parent_name} has no command named {word:?}")).hint(hint)
}
