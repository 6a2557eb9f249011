//! How two values differ, line by line, in the notation of `console`.

use similar::{ChangeTag, TextDiff};
use terrane_value::{Marks, Value};

const CONTEXT_LINES: usize = 3;
const MOST_LINES: usize = 200;
const LONGEST_LINE: usize = 200;

/// It is absent if they read the same. What is secret on either side is hidden on both.
pub fn value_diff(left: &Value, right: &Value) -> Option<String> {
    let secrets: Vec<_> = [left, right].into_iter().flat_map(Value::marked_paths).map(|(path, _)| path).collect();
    let [old, new] = [left, right].map(|side| super::value(&side.with_mark_at(Marks::SENSITIVE, &secrets)));
    if old == new {
        return None;
    }
    let diff = TextDiff::from_lines(&old, &new);
    let mut lines = Vec::new();
    for group in diff.grouped_ops(CONTEXT_LINES) {
        if !lines.is_empty() {
            lines.push("  …".to_owned());
        }
        for operation in &group {
            let changes: Vec<_> = diff.iter_changes(operation).collect();
            let skipped = match &changes[..] {
                [removed, added] if removed.tag() != added.tag() => shared_start(removed.value(), added.value()),
                _ => 0,
            };
            for change in changes {
                let sign = match change.tag() {
                    ChangeTag::Delete => '-',
                    ChangeTag::Insert => '+',
                    ChangeTag::Equal => ' ',
                };
                lines.push(format!("{sign} {}", excerpt(change.value().trim_end_matches('\n'), skipped)));
            }
        }
    }
    if lines.len() > MOST_LINES {
        let more = lines.drain(MOST_LINES..).count();
        lines.push(format!("  (and {more} more lines)"));
    }
    Some(lines.join("\n") + "\n")
}

/// How many characters to leave out, so that the difference of two long lines shows.
fn shared_start(one: &str, other: &str) -> usize {
    let shared = one.chars().zip(other.chars()).take_while(|(a, b)| a == b).count();
    if shared > LONGEST_LINE / 2 { shared - LONGEST_LINE / 4 } else { 0 }
}

/// The text of a heredoc may hold what a terminal would obey, or would not show.
fn excerpt(line: &str, skipped: usize) -> String {
    let mut rest = line.chars().skip(skipped);
    let mut out = String::from(if skipped > 0 { "…" } else { "" });
    for character in rest.by_ref().take(LONGEST_LINE) {
        if character.is_control() {
            out.extend(character.escape_debug());
        } else {
            out.push(character);
        }
    }
    out.extend(rest.next().map(|_| '…'));
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_differs_is_shown_and_no_secret() {
        let secret = Value::from("pin").with_marks(Marks::SENSITIVE);
        let pair = |key: Value, size: i64| Value::object([("key", key), ("size", size.into())]);
        let long = |end: &str| Value::string("x".repeat(500) + end);
        let lead = "x".repeat(50);
        for (left, right, expected) in [
            (Value::from("1"), Value::from(1), Some("- \"1\"\n+ 1\n".to_owned())),
            ("a\nb".into(), "a\r\nb".into(), Some("  <<EOT\n- a\n+ a\\r\n  b\n  EOT\n".into())),
            (long("a"), long("b"), Some(format!("- …{lead}a\"\n+ …{lead}b\"\n"))),
            (secret.clone(), "pim".into(), None),
            (
                pair(secret, 1),
                pair("pin".into(), 2),
                Some("  {\n    \"key\" = (sensitive value)\n-   \"size\" = 1\n+   \"size\" = 2\n  }\n".into()),
            ),
        ] {
            assert_eq!(value_diff(&left, &right), expected);
        }
    }
}
