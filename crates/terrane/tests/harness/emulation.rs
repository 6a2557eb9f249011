//! Playing the scenarios with a build for another system, as `scripts/emulate` does. The harness itself runs natively.

use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;

use crate::mask::{Table, table};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Emulated {
    Arm,
    Windows,
}

pub static EMULATED: LazyLock<Option<Emulated>> =
    LazyLock::new(|| Some(std::env::var("TERRANE_TEST_SYSTEM").ok()?.parse().unwrap()));

impl FromStr for Emulated {
    type Err = String;

    fn from_str(name: &str) -> Result<Emulated, String> {
        match name {
            "arm" => Ok(Emulated::Arm),
            "windows" => Ok(Emulated::Windows),
            _ => Err(format!("unknown system: {name}")),
        }
    }
}

/// What either system says, and one word for both.
static WORDING: LazyLock<Table> = LazyLock::new(|| {
    table(&[
        (r#"\\?"cmd\\?" \\?"/C\\?"|\\?"/bin/sh\\?" \\?"-c\\?""#, "SHELL"),
        (r"((File|Path) not found\.|No such file or directory|Not a directory) \(os error (2|3|20)\)", "NOT FOUND"),
        (r"Access denied\. \(os error 5\)|Is a directory \(os error 21\)", "NOT A FILE"),
        // Wine gives this mode to a file with a private access list, and 644 to others.
        (r"^(750|600)\b", "PRIVATE"),
        (r"^(-rwxr-x---|-rw-------)", "PRIVATE"),
    ])
});

static BACKSLASHES: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\+").unwrap());

/// Takes from a transcript what Windows words otherwise than Linux: the table above, and so where the lines of an error
/// break, and the direction of a slash anywhere but in the state.
pub fn without_windows_wording(transcript: &str) -> String {
    let mut plain = String::new();
    for line in unwrapped(transcript).lines() {
        let mut line = line.to_owned();
        for (pattern, replacement) in WORDING.iter() {
            line = pattern.replace_all(&line, *replacement).into_owned();
        }
        if !line.starts_with("[state]") {
            line = BACKSLASHES.replace_all(&line, "/").into_owned();
        }
        plain += &(line + "\n");
    }
    plain
}

/// Joins each run of unindented lines on standard error.
fn unwrapped(transcript: &str) -> String {
    let is_prose = |line: &str| line.starts_with("! ") && !line.starts_with("!  ");
    let lines: Vec<&str> = transcript.lines().collect();
    let runs = lines.chunk_by(|above, below| is_prose(above) && is_prose(below));
    runs.map(|run| run.join("\n").replace("\n!", "") + "\n").collect()
}
