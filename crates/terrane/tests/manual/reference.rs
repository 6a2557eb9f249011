//! `docs/commands.md` is the help of every command.

use std::fs;

use crate::page::Page;
use crate::terminal::Terminal;

const OPENING: &str = "\
# Commands

<!-- Made from the help. To rewrite it: ACCEPT=1 cargo test --test manual -->

This is what `terrane help COMMAND` prints, for each command. [The command line](command-line.md) has what they share:
how flags are written, the environment and exit statuses.
";

#[test]
fn the_command_reference_is_the_help() {
    let terminal = Terminal::open();
    let links: Vec<_> =
        commands_in(&help(&terminal, &[])).iter().map(|name| format!("[{name}](#terrane-{name})")).collect();
    let rows: Vec<_> = links.chunks(3).map(|row| row.join(" · ")).collect();
    let current = format!("{OPENING}\n{}\n{}", rows.join(" ·\n"), sections(&terminal, &[]));

    let page = Page::read("docs/commands.md");
    if std::env::var_os("ACCEPT").is_some() {
        fs::write(&page.path, current).unwrap();
        return;
    }
    let difference = similar::TextDiff::from_lines(&page.text, &current).unified_diff().to_string();
    assert!(page.text == current, "{difference}\nIf that is right, run the same command with ACCEPT=1.");
}

/// The section of a command, and then those of the commands inside it.
fn sections(terminal: &Terminal, path: &[&str]) -> String {
    let help = help(terminal, path);
    let level = if path.len() < 2 { "##" } else { "###" };
    let name = [&["terrane"], path].concat().join(" ");
    let mut text = format!("\n{level} {name}\n\n```text\n{help}```\n");
    for inner in commands_in(&help) {
        text += &sections(terminal, &[path, &[inner]].concat());
    }
    text
}

fn help(terminal: &Terminal, path: &[&str]) -> String {
    let outcome = terminal.terrane(&[&["help"], path].concat(), "");
    assert_eq!(outcome.status, Some(0), "{}", outcome.screen);
    outcome.screen
}

fn commands_in(help: &str) -> Vec<&str> {
    let rows = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    // A description that goes on to another line is indented further.
    rows.filter(|row| !row.starts_with("   ")).filter_map(|row| row.split_whitespace().next()).collect()
}
