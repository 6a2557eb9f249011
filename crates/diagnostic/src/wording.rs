//! Counts and lists, as messages give them.

use std::borrow::Borrow;
use std::fmt::Display;

/// `1 file`, `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

/// As in `a, b and 3 more`.
pub fn a_few(names: &[impl Borrow<str>], most: usize) -> String {
    match names.len().saturating_sub(most) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names[..most].join(", ")),
    }
}

/// Starts a new line for each of the first `most` items, and counts the rest. It is empty if there are no items.
pub fn bullets(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut list = String::new();
    for item in items.by_ref().take(most) {
        list += &format!("\n  - {item}");
    }
    let more = items.count();
    if more > 0 {
        list += &format!("\n  - and {more} more");
    }
    list
}

/// Quotes a word for the shell. Single quotes leave the double quotes of an address readable.
pub fn shell_word(text: impl Display) -> String {
    format!("'{}'", text.to_string().replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::{bullets, counted, shell_word};

    #[test]
    fn a_shell_word_survives_both_kinds_of_quote() {
        for (text, expected) in [("a[0]", "'a[0]'"), (r#"a["b"]"#, r#"'a["b"]'"#), ("it's", r"'it'\''s'")] {
            assert_eq!(shell_word(text), expected);
        }
    }

    #[test]
    fn only_one_is_singular() {
        assert_eq!([0, 1, 2].map(|count| counted(count, "file")), ["0 files", "1 file", "2 files"]);
    }

    #[test]
    fn items_beyond_the_limit_are_counted() {
        for (count, expected) in [(0, ""), (2, "\n  - 0\n  - 1"), (5, "\n  - 0\n  - 1\n  - and 3 more")] {
            assert_eq!(bullets(0..count, 2), expected);
        }
    }
}
