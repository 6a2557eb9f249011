//! Follows `docs/tutorial.md` as its reader does.
//!
//! An `hcl` block is a file, which its first line names. A `console` block has commands, each with what it shows.

use std::fs;

use crate::excerpt::fits;
use crate::page::Page;
use crate::terminal::Terminal;

const QUESTION: &str = "  Enter a value: ";
const CONSOLE_PROMPT: &str = "> ";

#[test]
fn the_tutorial_shows_what_its_commands_print() {
    let terminal = Terminal::open();
    let blocks = Page::read("docs/tutorial.md").code_blocks();
    assert!(blocks.iter().any(|block| block.language == "console"));
    for block in blocks {
        match block.language.as_str() {
            "hcl" => save(&terminal, &block.text),
            "console" => {
                let steps = block.text.strip_prefix("$ ").expect("a console block starts with a command");
                for step in steps.split("\n$ ") {
                    let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
                    run(&terminal, command, shown);
                }
            }
            other => panic!("a {other:?} block would go unchecked:\n{}", block.text),
        }
    }
}

fn save(terminal: &Terminal, text: &str) {
    let name = text.lines().next().and_then(|line| line.strip_prefix("# ")).expect("a file starts with its name");
    fs::write(terminal.folder().join(name), text).unwrap();
    assert_eq!(terminal.terrane(&["fmt", "-check", name], "").status, Some(0), "not formatted:\n{text}");
}

/// There is no shell, since the reader's may be any: a command is plain words.
fn run(terminal: &Terminal, command: &str, shown: &str) {
    match command.split(' ').collect::<Vec<_>>().as_slice() {
        ["rm", file] => fs::remove_file(terminal.folder().join(file)).unwrap(),
        ["terrane", arguments @ ..] => {
            let (typed, printed) = separate_typing(shown);
            let outcome = terminal.terrane(arguments, &typed);
            assert!(fits(&printed, &outcome.screen), "`{command}` printed:\n{}\nand not:\n{printed}", outcome.screen);
            // A gap must not hide a failure. Status 2 only says that there is drift.
            let expected: &[_] = if printed.contains("Error: ") { &[Some(1)] } else { &[Some(0), Some(2)] };
            assert!(expected.contains(&outcome.status), "`{command}` gave {:?}:\n{}", outcome.status, outcome.screen);
        }
        _ => panic!("`{command}` may not work on every system"),
    }
}

/// A terminal shows what is typed among what is printed.
fn separate_typing(shown: &str) -> (String, String) {
    let (mut typed, mut printed) = (String::new(), String::new());
    for line in shown.split_inclusive('\n') {
        if let Some(answer) = line.strip_prefix(QUESTION) {
            typed += answer;
            printed += QUESTION;
            printed.push('\n');
        } else if let Some(expression) = line.strip_prefix(CONSOLE_PROMPT) {
            typed += expression;
        } else {
            printed += line;
        }
    }
    (typed, printed)
}
