//! How advice writes lists, values and commands.

use std::fmt::Display;

use terrane_diagnostic::counted;
use terrane_value::text::shortened;
use terrane_value::{Marks, Value, ValueKind, text};

/// Lists end here, with a count of the rest.
pub const MOST_LISTED: usize = 20;
/// A longer string or number is cut.
pub const MOST_CHARACTERS: usize = 60;

/// Writes the items indented, one to a line.
pub fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let mut lines = Vec::new();
    for item in items.by_ref().take(MOST_LISTED) {
        lines.push(format!("  {item}"));
    }
    let more = items.count();
    if more > 0 {
        lines.push(format!("  and {more} more"));
    }
    lines.join("\n")
}

pub fn is_secret(marks: Marks) -> bool {
    marks.intersects(Marks::SENSITIVE | Marks::EPHEMERAL)
}

/// A value in a few words. Nothing inside a collection is shown.
pub fn brief(value: &Value) -> String {
    match value.kind() {
        ValueKind::Unknown => "(known after apply)".into(),
        _ if is_secret(value.marks()) => "(sensitive value)".into(),
        ValueKind::Null => "null".into(),
        ValueKind::Bool(flag) => flag.to_string(),
        ValueKind::Number(number) => shortened(&number.to_string(), MOST_CHARACTERS),
        ValueKind::String(string) => text::quote(&shortened(string, MOST_CHARACTERS)),
        ValueKind::List(items) | ValueKind::Set(items) | ValueKind::Tuple(items) => {
            format!("[{}]", counted(items.len(), "item"))
        }
        ValueKind::Map(entries) | ValueKind::Object(entries) => format!("{{{}}}", counted(entries.len(), "key")),
    }
}

#[cfg(test)]
mod tests {
    use terrane_value::Type;

    use super::*;

    #[test]
    fn a_list_counts_what_is_beyond_its_limit() {
        assert_eq!(listed(["a", "b"]), "  a\n  b");
        for (count, last_line) in [(20, "  20"), (21, "  and 1 more"), (25, "  and 5 more")] {
            assert_eq!(listed(1..=count).lines().last(), Some(last_line));
        }
    }

    #[test]
    fn a_brief_value_is_short_and_keeps_secrets() {
        for (value, expected) in [
            (Value::null(Type::String), "null"),
            (Value::from(true), "true"),
            (Value::from(12_i64), "12"),
            (Value::string("a\"b"), r#""a\"b""#),
            (Value::string("ö".repeat(60)), &format!("\"{}\"", "ö".repeat(60))),
            (Value::string("ö".repeat(61)), &format!("\"{}…\"", "ö".repeat(60))),
            (Value::unknown(Type::String), "(known after apply)"),
            (Value::string("secret").with_marks(Marks::SENSITIVE), "(sensitive value)"),
            (Value::string("secret").with_marks(Marks::EPHEMERAL), "(sensitive value)"),
        ] {
            assert_eq!(brief(&value), expected);
        }
    }
}
