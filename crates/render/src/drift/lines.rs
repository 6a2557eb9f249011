//! One drifted object, with a line for each difference.

use terrane_explain::drift::{Difference, Drifted, NextApply};
use terrane_value::{Path, PathStep};

use super::values::{contrasted, one_line};
use crate::{Paint, Style};

/// Before the sign of each difference.
pub const INDENT: &str = "  ";

pub fn object(object: &Drifted, style: Style) -> String {
    let found = if object.is_deleted { "was deleted" } else { "has changed" };
    let outlook = match object.next_apply {
        NextApply::Keep if object.is_deleted => "would not create it again",
        NextApply::Recreate => "would create it again",
        NextApply::Undo => "would undo that",
        NextApply::Keep => "would keep that",
        NextApply::Change => "would change it to something else",
        NextApply::Replace => "would replace it",
        NextApply::Destroy => "would destroy it",
        NextApply::Mixed => "would update it",
        NextApply::Unknown => "may or may not undo that",
    };
    let mut out = format!("{} {found}. The next apply {outlook}.\n", style.paint(Paint::Bold, &object.address));
    for difference in &object.differences {
        write_difference(&mut out, difference, style);
        if difference.next_apply != object.next_apply || difference.planned.is_some() {
            put!(out, "  {}", style.paint(Paint::Faint, format_args!("({})", fate(difference))));
        }
        out.push('\n');
    }
    out
}

fn write_difference(out: &mut String, difference: &Difference, style: Style) {
    let (paint, sign, values) = match (&difference.before, &difference.after) {
        (Some(before), Some(after)) => (Paint::Yellow, '~', contrasted(before, after).join(" -> ")),
        (Some(before), None) => (Paint::Red, '-', one_line(before)),
        (None, after) => (Paint::Green, '+', after.as_ref().map(one_line).unwrap_or_default()),
    };
    put!(out, "{INDENT}{} {}: {values}", style.paint(paint, sign), place(&difference.path));
}

fn fate(difference: &Difference) -> String {
    match (&difference.planned, difference.next_apply) {
        (Some(planned), _) => format!("would become {}", one_line(planned)),
        (None, NextApply::Undo) => "would be undone".into(),
        (None, NextApply::Keep) => "would be kept".into(),
        (None, _) => "known after apply".into(),
    }
}

/// As in `tags["Name"]`. A key of a JSON document may hold any character.
pub fn place(path: &Path) -> String {
    let mut out = String::new();
    for step in path.iter() {
        match step {
            PathStep::Attribute(name) if !terrane_syntax::is_identifier(name) => {
                put!(out, "{}", PathStep::index(name.clone()))
            }
            _ => put!(out, "{step}"),
        }
    }
    out.trim_start_matches('.').into()
}
