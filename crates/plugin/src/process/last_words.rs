//! What a plugin said before it ended.

use std::collections::VecDeque;
use std::fmt;

use super::log::LogLevel;

const MOST_LINES: usize = 50;
const MOST_CHARACTERS: usize = 400;

/// The start of a crash report, or else the last lines. Logs are left out: they may quote requests, and so secrets.
#[derive(Clone, Debug, Default)]
pub struct LastWords {
    lines: VecDeque<String>,
    crashed: bool,
}

impl LastWords {
    pub fn hear(&mut self, line: &str) {
        if !self.crashed && ["panic: ", "fatal error: "].iter().any(|start| line.starts_with(start)) {
            self.crashed = true;
            self.lines.clear();
        }
        let full = self.lines.len() == MOST_LINES;
        if self.crashed && full {
            return;
        }
        if !self.crashed && LogLevel::of(line).is_some() {
            return;
        }
        if full {
            self.lines.pop_front();
        }
        self.lines.push_back(line.chars().take(MOST_CHARACTERS).collect());
    }
}

/// Gives a paragraph to end an explanation with, or nothing.
impl fmt::Display for LastWords {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted: String = self.lines.iter().map(|line| format!("\n  {line}")).collect();
        if quoted.trim().is_empty() {
            return Ok(());
        }
        write!(f, "\n\nIts last words:\n{}", quoted.trim_end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(lines: impl IntoIterator<Item = String>) -> String {
        let mut words = LastWords::default();
        for line in lines {
            words.hear(&line);
        }
        words.to_string()
    }

    #[test]
    fn a_crash_keeps_its_beginning_and_anything_else_its_end() {
        let numbered = || (0..1000).map(|n| format!("line {n}."));
        let crash = after(["earlier".into(), "panic: nil map".into()].into_iter().chain(numbered()));
        assert!(crash.contains("panic: nil map\n  line 0.") && !crash.contains("earlier") && !crash.contains("999"));
        let other = after(numbered());
        assert!(other.ends_with("line 999.") && !other.contains("line 0."));
    }

    #[test]
    fn logs_are_never_quoted() {
        assert_eq!(after([r#"{"@level":"debug","@message":"password=x"}"#.into(), "[DEBUG] password=x".into()]), "");
    }
}
