//! Help pages, with flags spelt as people type them.
//!
//! A command's doc comment is its description, and its `after_help` holds examples, one a line.

use clap::builder::StyledStr;
use clap::{Arg, ArgAction, Command};

use super::grammar::is_switch;

const WIDTH: usize = 80;
const MAX_TERM_WIDTH: usize = 24;

pub const GLOBAL_FLAGS: [(&str, &str); 5] = [
    ("-chdir=DIR", "Work in another directory. It goes before the command"),
    ("-compact-warnings", "Show only the summary of each warning"),
    ("-no-color", "Print no colour. NO_COLOR does the same"),
    ("-help", "Show this page, or a command's own. So does `terrane help COMMAND`"),
    ("-version", "Show the version"),
];

pub fn full_name(path: &[&str]) -> String {
    ["terrane"].iter().chain(path).copied().collect::<Vec<_>>().join(" ")
}

/// `-json`, `-lock=false`, `-out=FILE`, or `[NAME]` for an argument that is no flag.
pub fn spelling(argument: &Arg) -> String {
    let value = match argument.get_value_names() {
        Some([name, ..]) => name.to_string(),
        _ => argument.get_id().as_str().to_uppercase(),
    };
    let is_on = argument.get_default_values().iter().any(|default| default == "true");
    match argument.get_long() {
        Some(name) if is_switch(argument) && is_on => format!("-{name}=false"),
        Some(name) if is_switch(argument) => format!("-{name}"),
        Some(name) if value.contains('=') => format!("-{name} {value}"),
        Some(name) => format!("-{name}={value}"),
        None => {
            let more = if matches!(argument.get_action(), ArgAction::Append) { "..." } else { "" };
            if argument.is_required_set() { format!("{value}{more}") } else { format!("[{value}{more}]") }
        }
    }
}

/// What there is to say about a command, apart from any layout.
pub struct Page {
    pub usage: String,
    pub description: String,
    pub tables: Vec<(&'static str, Vec<(String, String)>)>,
    pub examples: Vec<String>,
}

impl Page {
    pub fn of(path: &[&str], command: &Command) -> Page {
        let commands: Vec<_> =
            shown_commands(command).map(|inner| (inner.get_name().to_string(), plain(inner.get_about()))).collect();
        let mut arguments = Vec::new();
        let mut flags = Vec::new();
        for argument in command.get_arguments().filter(|argument| !argument.is_hide_set()) {
            let table = if argument.is_positional() { &mut arguments } else { &mut flags };
            table.push((spelling(argument), plain(argument.get_long_help().or(argument.get_help()))));
        }
        if path.is_empty() {
            flags.extend(GLOBAL_FLAGS.map(|(flag, meaning)| (flag.to_string(), meaning.to_string())));
        }

        let mut usage = full_name(path);
        if !commands.is_empty() {
            usage += if path.is_empty() || command.is_subcommand_required_set() { " COMMAND" } else { " [COMMAND]" };
        }
        if !flags.is_empty() {
            usage += " [flags]";
        }
        for (name, _) in &arguments {
            usage += &format!(" {name}");
        }
        let mut tables = vec![("Commands", commands), ("Arguments", arguments), ("Flags", flags)];
        tables.retain(|(_, rows)| !rows.is_empty());
        Page {
            usage,
            description: plain(command.get_long_about().or(command.get_about())),
            tables,
            examples: plain(command.get_after_help()).lines().map(|line| line.trim().to_string()).collect(),
        }
    }
}

pub fn shown_commands(parent: &Command) -> impl Iterator<Item = &Command> {
    parent.get_subcommands().filter(|inner| !inner.is_hide_set())
}

fn plain(text: Option<&StyledStr>) -> String {
    text.map(ToString::to_string).unwrap_or_default()
}

pub fn render(path: &[&str], command: &Command) -> String {
    let page = Page::of(path, command);
    let mut text = format!("Usage: {}\n", page.usage);
    for paragraph in page.description.split("\n\n") {
        text += &format!("\n  {}\n", wrap(paragraph, 2));
    }
    for (title, rows) in &page.tables {
        text += &format!("\n{title}:\n");
        let width = rows.iter().map(|(term, _)| term.len()).filter(|width| *width <= MAX_TERM_WIDTH).max().unwrap_or(0);
        for (term, meaning) in rows {
            let gap = if term.len() > width { format!("\n{:1$}", "", width + 2) } else { String::new() };
            text += &format!("  {term:width$}{gap}  {}\n", wrap(meaning, width + 4));
        }
    }
    if !page.examples.is_empty() {
        text += &format!("\nExamples:\n  {}\n", page.examples.join("\n  "));
    }
    text
}

/// Breaks text that starts in column `indent`, and indents the later lines to match.
fn wrap(text: &str, indent: usize) -> String {
    let mut wrapped = String::new();
    let mut column = indent;
    for word in text.split_whitespace() {
        if column > indent && column + 1 + word.len() > WIDTH {
            wrapped += &format!("\n{:indent$}", "");
            column = indent;
        } else if column > indent {
            wrapped.push(' ');
            column += 1;
        }
        wrapped += word;
        column += word.len();
    }
    wrapped
}
