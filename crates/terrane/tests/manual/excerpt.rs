//! Output as a page shows it. A `…` stands for any text in its line, or for any lines if it is alone.

use regex::Regex;

pub const GAP: char = '…';

/// Whether the excerpt accounts for all of the output. Empty lines, and spaces at the end of a line, do not count.
pub fn fits(excerpt: &str, output: &str) -> bool {
    let mut pattern = String::from("^");
    for line in tidy(excerpt).lines() {
        if line.chars().eq([GAP]) {
            pattern += "(?:.*\n)*";
        } else {
            pattern += &regex::escape(line).replace(GAP, ".*");
            pattern.push('\n');
        }
    }
    pattern.push('$');
    Regex::new(&pattern).unwrap().is_match(&tidy(output))
}

fn tidy(text: &str) -> String {
    text.lines().map(str::trim_end).filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()
}

#[test]
fn only_a_gap_leaves_text_out() {
    let output = "one\n\ntwo (2) \r\nthree\n";
    for (excerpt, expected) in [
        ("one\ntwo (2)\nthree", true),
        ("…\ntwo (…)\n…", true),
        ("…\none\n…", true),
        ("one\nthree", false),
        ("one\ntwo (2)", false),
        ("one…three", false),
        ("…\nthree\n…\none\n…", false),
        ("o.e\n…", false),
    ] {
        assert_eq!(fits(excerpt, output), expected, "{excerpt}");
    }
}
