//! Shell completion, by the protocol of bash's `complete -C`: the shell runs the binary with the line so far in
//! `COMP_LINE`, and reads candidates. Terraform speaks it too, so a completion set up for it keeps working.

use clap::{Arg, Command};

use super::grammar::{flag_text, is_switch};
use super::names::Subject;
use super::{HELP, find_command, help};

/// Gives the names that a folder has. The folder is that of `-chdir`.
pub type LookUp<'a> = &'a dyn Fn(Subject, Option<&str>) -> Vec<String>;

/// What could finish the last word of `line`, which starts with the program's name. When there is nothing, the shell
/// offers file names.
pub fn candidates(root: &Command, line: &str, look_up: LookUp) -> Vec<String> {
    let (typed, partial, _) = split(line);
    let (global, words) = typed.split_at(typed.iter().take_while(|word| word.starts_with('-')).count());
    let directory = global.iter().find_map(|flag| flag_text(flag)?.strip_prefix("chdir="));
    let asks_for_help = words.first().is_some_and(|word| word == HELP);
    let words = &words[usize::from(asks_for_help)..];
    let (path, command) = find_command(root, words);
    let flag_named = |word: &str| {
        command.get_arguments().find(|flag| flag.get_long().is_some() && flag.get_long() == flag_text(word))
    };
    let values_of = |flag: &Arg| subject_of_flag(flag).map(|subject| look_up(subject, directory)).unwrap_or_default();

    let mut candidates: Vec<String> =
        if let Some(flag) = words.last().and_then(|word| flag_named(word)).filter(|flag| !is_switch(flag)) {
            values_of(flag)
        } else if let Some((name, _)) = partial.split_once('=')
            && let Some(flag) = flag_named(name).filter(|flag| !is_switch(flag))
        {
            values_of(flag).into_iter().map(|value| format!("{name}={value}")).collect()
        } else if partial.starts_with('-') {
            flags(command, &path).into_iter().map(without_placeholder).collect()
        } else if let Some(subject) = subject_of_arguments(&path).filter(|_| !asks_for_help) {
            look_up(subject, directory)
        } else if path.len() == words.len() {
            let help = (path.is_empty() && !asks_for_help).then_some(HELP);
            help::shown_commands(command).map(Command::get_name).chain(help).map(String::from).collect()
        } else {
            Vec::new()
        };
    candidates.retain(|word| word.starts_with(&partial));
    candidates.sort();
    candidates.dedup();
    candidates
}

fn subject_of_flag(flag: &Arg) -> Option<Subject> {
    match flag.get_long()? {
        "target" | "exclude" => Some(Subject::Addresses),
        "replace" => Some(Subject::StoredAddresses),
        _ => None,
    }
}

fn subject_of_arguments(path: &[&str]) -> Option<Subject> {
    match path {
        ["workspace", "select" | "delete"] => Some(Subject::Workspaces),
        ["taint" | "untaint"] | ["state", "show"] => Some(Subject::StoredAddresses),
        ["why" | "history" | "import"] | ["state", "list" | "mv" | "rm" | "identities"] => Some(Subject::Addresses),
        _ => None,
    }
}

/// The finished words after the program's name, the last word as the shell will read it, and the quote open in that.
fn split(line: &str) -> (Vec<String>, String, Option<char>) {
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
    let mut characters = line.trim_start().chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (None | Some('"'), '\\') => word.extend(characters.next()),
            (None, '\'' | '"') => quote = Some(character),
            (None, _) if character.is_whitespace() => {
                words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)))
            }
            _ => word.push(character),
        }
    }
    if words.is_empty() { (words, String::new(), None) } else { (words.split_off(1), word, quote) }
}

/// Bash replaces only `word`, which begins after an equals sign or an open quote, and inserts a candidate as it is.
pub fn for_bash(candidates: Vec<String>, line: &str, word: &str) -> Vec<String> {
    let (_, kept, quote) = split(line.strip_suffix(word).unwrap_or(line));
    let kept = if line.ends_with(word) { kept } else { String::new() };
    let quoted = |text: &str| {
        let mut out = String::new();
        for character in text.chars() {
            let is_plain = character.is_alphanumeric() || "-_.=[]/,@+".contains(character);
            match quote {
                Some('\'') if character == '\'' => out.push_str(r"'\''"),
                Some('"') if "\"\\$`".contains(character) => out.extend(['\\', character]),
                None if !is_plain => out.extend(['\\', character]),
                _ => out.push(character),
            }
        }
        out
    };
    candidates.iter().filter_map(|candidate| candidate.strip_prefix(&kept)).map(quoted).collect()
}

fn flags(command: &Command, path: &[&str]) -> Vec<String> {
    let own = command.get_arguments().filter(|flag| !flag.is_positional() && !flag.is_hide_set());
    let mut flags: Vec<_> = own.map(help::spelling).collect();
    for (flag, _) in help::GLOBAL_FLAGS {
        // Only -chdir must come before the command.
        if path.is_empty() || !flag.starts_with("-chdir") {
            flags.push(flag.to_owned());
        }
    }
    flags
}

/// `-out=FILE` is offered as `-out`, and `-lock=false` whole. `-chdir` alone cannot take its value as the next word.
fn without_placeholder(spelling: String) -> String {
    match spelling.split_once(['=', ' ']) {
        Some(("-chdir", _)) => "-chdir=".into(),
        Some((name, value)) if value != "false" => name.into(),
        _ => spelling,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offered(line: &str) -> Vec<String> {
        let look_up = |subject, directory: Option<&str>| match subject {
            Subject::Workspaces => vec![directory.unwrap_or("default").to_owned(), "prod".into()],
            Subject::StoredAddresses => vec![r#"a.b["x $y"]"#.into()],
            Subject::Addresses => vec!["a.b".into(), "module.m".into()],
        };
        candidates(&crate::arguments::definition(), line, &look_up)
    }

    #[test]
    fn commands_their_own_flags_and_the_names_that_they_take_are_offered() {
        for (line, expected) in [
            ("terrane val", "validate"),
            ("terrane -chdir=site pl", "plan"),
            ("terrane providers sc", "schema"),
            ("terrane plan -lo", "-lock-timeout -lock=false"),
            ("terrane plan -lock=", "-lock=false"),
            ("terrane plan -json -va", "-var -var-file"),
            ("terrane -ch", "-chdir="),
            ("terrane plan -chd", ""),
            ("terrane apply sav", ""),
            ("terrane he", "help"),
            ("terrane help state m", "mv"),
            ("terrane help taint ", ""),
            ("terrane workspace select ", "default prod"),
            ("terrane -chdir='a b' workspace delete -force a", "a b"),
            ("terrane workspace new ", ""),
            ("terrane plan -target=m", "-target=module.m"),
            ("terrane plan -target ", "a.b module.m"),
            ("terrane state mv -state ", ""),
            ("terrane state mv a.b mo", "module.m"),
            (r#"terrane taint 'a.b["x "#, r#"a.b["x $y"]"#),
        ] {
            assert_eq!(offered(line).join(" "), expected, "{line}");
        }
    }

    #[test]
    fn bash_gets_only_the_word_that_it_replaces_quoted_as_that_began() {
        for (line, word, expected) in [
            ("terrane plan -target=m", "m", "module.m"),
            ("terrane plan -ref", "-ref", "-refresh-only -refresh=false"),
            ("terrane taint a", "a", r#"a.b[\"x\ \$y\"]"#),
            ("terrane taint 'a", "a", r#"a.b["x $y"]"#),
            (r#"terrane plan -replace="a"#, "a", r#"a.b[\"x \$y\"]"#),
        ] {
            assert_eq!(for_bash(offered(line), line, word).join(" "), expected, "{line}");
        }
    }
}
