//! Shell completion, by the protocol of bash's `complete -C`: the shell runs the binary with the line so far in
//! `COMP_LINE`, and reads candidates. Terraform speaks it too, so a completion set up for it keeps working.

use clap::Command;

use super::{find_command, help};

/// What could finish the last word of `line`, which starts with the program's name. When there is nothing, the shell
/// offers file names.
pub fn candidates(root: &Command, line: &str) -> Vec<String> {
    let (before, partial) = line.rsplit_once(char::is_whitespace).unwrap_or((line, ""));
    let words = before.split_whitespace().skip(1).skip_while(|word| word.starts_with('-'));
    let words: Vec<String> = words.map(String::from).collect();
    let (path, command) = find_command(root, &words);

    let spellings = if partial.starts_with('-') {
        flags(command, &path)
    } else if path.len() == words.len() {
        help::shown_commands(command).map(|inner| inner.get_name().to_owned()).collect()
    } else {
        Vec::new()
    };
    let mut candidates: Vec<_> = spellings.into_iter().map(without_placeholder).collect();
    candidates.retain(|word| word.starts_with(partial));
    candidates.sort();
    candidates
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
    #[test]
    fn commands_and_their_own_flags_are_offered() {
        let root = crate::arguments::definition();
        for (line, expected) in [
            ("terrane val", "validate"),
            ("terrane -chdir=site pl", "plan"),
            ("terrane providers sc", "schema"),
            ("terrane plan -lo", "-lock-timeout -lock=false"),
            ("terrane plan -json -va", "-var -var-file"),
            ("terrane -ch", "-chdir="),
            ("terrane plan -chd", ""),
            ("terrane apply sav", ""),
        ] {
            assert_eq!(super::candidates(&root, line).join(" "), expected, "{line}");
        }
    }
}
