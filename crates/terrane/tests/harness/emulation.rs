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

static WINDOWS_WORDING: LazyLock<Table> = LazyLock::new(|| {
    table(&[
        (r"\\+", "/"),
        (r#"/?"cmd/?" /?"/C/?""#, "SHELL"),
        (r#"/?"/bin/sh/?" /?"-c/?""#, "SHELL"),
        (r"((File|Path) not found\.|No such file or directory) \(os error [23]\)", "NOT FOUND"),
    ])
});

/// Takes from a transcript what Windows words otherwise than Linux: the direction of a slash in a message, the shell,
/// the system's errors, and so where the lines of an error break. The state stays as it is.
pub fn without_windows_wording(transcript: &str) -> String {
    let mut plain = String::new();
    for line in unwrapped(transcript).lines() {
        let mut line = line.to_owned();
        if !line.starts_with("[state]") {
            for (pattern, replacement) in WINDOWS_WORDING.iter() {
                line = pattern.replace_all(&line, *replacement).into_owned();
            }
        }
        plain += &(line + "\n");
    }
    plain
}

/// Joins each run of unindented lines on standard error.
fn unwrapped(transcript: &str) -> String {
    static BREAK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\n! (\S)").unwrap());
    BREAK.replace_all(transcript, " $1").replace(" Error: ", "\n! Error: ")
}
