//! Go's flag grammar: one dash or two, `-flag=value` or `-flag value`, `-switch` or `-switch=false`, the last of a
//! repeated flag wins, and flags end at the first other word.

use std::any::TypeId;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Command};
use terrane_diagnostic::{Diagnostic, closest};

use super::help::full_name;
use crate::commands::unsupported;

/// A flag without its dashes, or `None` for any other word.
pub fn flag_text(word: &str) -> Option<&str> {
    word.strip_prefix("--").or_else(|| word.strip_prefix('-')).filter(|rest| !rest.is_empty())
}

pub fn is_switch(flag: &Arg) -> bool {
    matches!(flag.get_action(), ArgAction::SetTrue)
}

pub fn parse(root: &Command, path: &[&str], command: &Command, words: &[String]) -> Result<ArgMatches, Diagnostic> {
    let mut line: Vec<String> = path.iter().map(|name| name.to_string()).collect();
    line.extend(rewrite(path, command, words)?);
    let parser = with_switch_values(root.clone(), path).no_binary_name(true).args_override_self(true);
    parser.disable_help_flag(true).try_get_matches_from(line).map_err(|error| usage_error(path, &error))
}

/// Spells every flag `--name=value`, and puts `--` before the other words.
fn rewrite(path: &[&str], command: &Command, words: &[String]) -> Result<Vec<String>, Diagnostic> {
    let mut line = Vec::new();
    let mut words = words.iter().peekable();
    while let Some(text) = words.peek().and_then(|word| flag_text(word)) {
        words.next();
        let (name, joined) = match text.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (text, None),
        };
        let flag = command.get_arguments().find(|flag| flag.get_long() == Some(name));
        let flag = flag.ok_or_else(|| unknown_flag(path, command, name))?;
        let value = match joined {
            Some(value) => value,
            None if is_switch(flag) => "true",
            None => words.next().ok_or_else(|| missing_value(flag, name))?,
        };
        // Scripts pass `-out=$UNSET`, which Go takes for no path at all.
        if !(value.is_empty() && flag.get_value_parser().type_id() == TypeId::of::<PathBuf>()) {
            line.push(format!("--{name}={value}"));
        }
    }
    words.next_if(|word| *word == "--");
    let rest: Vec<String> = words.cloned().collect();
    check_count(path, command, &rest)?;
    if !rest.is_empty() {
        line.push("--".into());
    }
    line.extend(rest);
    Ok(line)
}

fn check_count(path: &[&str], command: &Command, rest: &[String]) -> Result<(), Diagnostic> {
    let takes_many = command.get_positionals().any(|argument| matches!(argument.get_action(), ArgAction::Append));
    if takes_many {
        return Ok(());
    }
    let Some(extra) = rest.get(command.get_positionals().count()) else { return Ok(()) };
    let name = full_name(path);
    let hint = if extra.starts_with('-') {
        "Flags go before the other arguments.".to_string()
    } else if std::path::Path::new(extra).is_dir() {
        format!("To work in that directory, run: terrane -chdir={extra} {}", path.join(" "))
    } else {
        format!("Run `{name} -help` for its arguments.")
    };
    // What follows an equals sign may be a secret that was meant for -var.
    let shown = match extra.split_once('=') {
        Some((before, _)) => format!("{before}=..."),
        None => extra.clone(),
    };
    Err(Diagnostic::error(format!("Too many arguments for {name}")).detail(format!("{shown:?} is extra.")).hint(hint))
}

/// Lets the chosen command's `bool` flags take a value.
fn with_switch_values(command: Command, path: &[&str]) -> Command {
    match path {
        [name, rest @ ..] => command.mut_subcommand(name, |inner| with_switch_values(inner, rest)),
        [] => command.mut_args(|flag| if is_switch(&flag) { valued(flag) } else { flag }),
    }
}

fn valued(mut switch: Arg) -> Arg {
    if switch.get_default_values().is_empty() {
        switch = switch.default_value("false");
    }
    switch.action(ArgAction::Set).value_parser(|text: &str| boolean(text).ok_or("it takes true or false"))
}

pub fn boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Some(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Some(false),
        _ => None,
    }
}

fn unknown_flag(path: &[&str], command: &Command, name: &str) -> Diagnostic {
    let command_name = full_name(path);
    if let Some(refusal) = unsupported::flag_refusal(name) {
        return refusal;
    }
    let hint = if name == "chdir" {
        format!("It goes before the command: terrane -chdir=DIR {}", path.join(" "))
    } else if let Some(similar) = closest(name, command.get_arguments().filter_map(Arg::get_long)) {
        format!("Did you mean -{similar}?")
    } else {
        format!("Run `{command_name} -help` for its flags.")
    };
    Diagnostic::error(format!("{command_name} has no flag -{name}")).hint(hint)
}

fn missing_value(flag: &Arg, name: &str) -> Diagnostic {
    Diagnostic::error(format!("The -{name} flag needs a value")).hint(format!("Write {}", super::help::spelling(flag)))
}

pub fn usage_error(path: &[&str], error: &clap::Error) -> Diagnostic {
    let name = full_name(path);
    Diagnostic::error(format!("Wrong arguments for {name}"))
        .detail(cause_of(error))
        .hint(format!("Run `{name} -help` for its arguments."))
}

/// The first paragraph of clap's message as a sentence, with flags spelt as people type them.
fn cause_of(error: &clap::Error) -> String {
    let message = error.render().to_string();
    let cause = message.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    let mut cause = cause.split_whitespace().collect::<Vec<_>>().join(" ").replace("'--", "'-").replace(" --", " -");
    // To clap every flag takes a value, and a switch has its own name for a placeholder.
    for name in cause.clone().split(['\'', ' ']).filter_map(|word| word.strip_prefix('-')) {
        cause = cause.replace(&format!("-{name} <{}>", name.to_uppercase().replace('-', "_")), &format!("-{name}"));
    }
    if let Some(first_letter) = cause.get_mut(..1) {
        first_letter.make_ascii_uppercase();
    }
    cause + "."
}

#[cfg(test)]
mod tests {
    use clap::{Args, Command, FromArgMatches};

    #[derive(Args, Debug)]
    struct Sample {
        #[arg(long)]
        json: bool,
        #[arg(long, default_value_t = true)]
        lock: bool,
        #[arg(long)]
        out: Option<std::path::PathBuf>,
        #[arg(long)]
        target: Vec<String>,
        name: Option<String>,
    }

    fn parse(line: &str) -> String {
        let command = Sample::augment_args(Command::new("sample"));
        let root = Command::new("terrane").subcommand(command.clone());
        match super::parse(&root, &["sample"], &command, &shlex::split(line).unwrap()) {
            Ok(matches) => {
                let Sample { json, lock, out, target, name } =
                    Sample::from_arg_matches(matches.subcommand().unwrap().1).unwrap();
                format!("{json} {lock} {out:?} {target:?} {name:?}")
            }
            Err(error) => error.hint.clone().unwrap(),
        }
    }

    #[test]
    fn flags_follow_the_grammar_of_go() {
        for (line, expected) in [
            ("", "false true None [] None"),
            ("-json --lock=false", "true false None [] None"),
            ("-json=0 -lock false", r#"false true None [] Some("false")"#),
            ("-out a --out=b=c", r#"false true Some("b=c") [] None"#),
            ("-out= -json -json", "true true None [] None"),
            ("-target -x -target=y", r#"false true None ["-x", "y"] None"#),
            ("-- -json", r#"false true None [] Some("-json")"#),
            ("-", r#"false true None [] Some("-")"#),
            ("name -json", "Flags go before the other arguments."),
            ("-jsno", "Did you mean -json?"),
            ("-out", "Write -out=OUT"),
            ("-json=yes", "Run `terrane sample -help` for its arguments."),
        ] {
            assert_eq!(parse(line), expected, "{line}");
        }
    }
}
