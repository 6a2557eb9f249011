//! The `drift` command, for one root or for many. No view of it holds a sensitive value.

mod json;
mod lines;
mod values;

pub use json::json;
use terrane_diagnostic::counted;
use terrane_explain::drift::{Drift, Noise};
use terrane_model::Fate;

use crate::roots::without_a_plan;
use crate::{Paint, Style};

/// GitHub takes 65,536 characters in a comment. The rest is for the lines around the list.
const MOST_MARKDOWN_BYTES: usize = 60_000;

pub enum Survey {
    One(Drift),
    /// By the names of the roots.
    Many(Vec<(String, Fate<Drift>)>),
}

impl Survey {
    fn checked(&self) -> Vec<&Drift> {
        match self {
            Survey::One(drift) => vec![drift],
            Survey::Many(roots) => roots.iter().filter_map(|(_, fate)| fate.done()).collect(),
        }
    }

    pub fn has_drift(&self) -> bool {
        self.checked().iter().any(|drift| !drift.objects.is_empty())
    }

    /// Whether every root was checked to its end.
    pub fn is_complete(&self) -> bool {
        match self {
            Survey::One(drift) => !drift.is_partial,
            Survey::Many(roots) => roots.iter().all(|(_, fate)| fate.done().is_some_and(|drift| !drift.is_partial)),
        }
    }

    /// Each object with its differences, under the name of its root.
    fn paragraphs(&self, style: Style) -> Vec<String> {
        let of_root = |drift: &Drift| drift.objects.iter().map(|object| lines::object(object, style)).collect();
        let roots = match self {
            Survey::One(drift) => return of_root(drift),
            Survey::Many(roots) => roots,
        };
        let mut paragraphs = Vec::new();
        for (name, fate) in roots {
            let remark = match fate.done() {
                None => format!(" was not checked: {}", without_a_plan(fate)),
                Some(drift) if drift.is_partial => " was checked only in part: failed".to_owned(),
                Some(drift) if drift.objects.is_empty() => continue,
                Some(_) => ":".to_owned(),
            };
            paragraphs.push(format!("{}\n", style.paint(Paint::Note, format!("Root {}{remark}", name.escape_debug()))));
            paragraphs.extend(fate.done().map(of_root).unwrap_or_default());
        }
        paragraphs
    }

    /// It has no text of the user's, so it is safe in any markup.
    fn headline(&self) -> String {
        let checked = self.checked();
        let mut scope = counted(checked.iter().map(|drift| drift.checked).sum(), "object");
        if let Survey::Many(_) = self {
            put!(scope, " in {}", counted(checked.len(), "root"));
        }
        let objects = || checked.iter().flat_map(|drift| &drift.objects);
        let deleted = objects().filter(|object| object.is_deleted).count();
        let changed = objects().count() - deleted;
        match (self.has_drift(), self.is_complete()) {
            (false, true) => format!("No drift in {scope}."),
            (false, false) => format!("The check is incomplete. It got to {scope}, and found nothing there."),
            (true, true) => format!("Drift: {changed} changed and {deleted} deleted, of {scope}."),
            (true, false) => {
                format!("Drift: {changed} changed and {deleted} deleted, of {scope}. The check is incomplete.")
            }
        }
    }

    fn noise(&self) -> Noise {
        let mut noise = Noise::default();
        for drift in self.checked() {
            noise += drift.noise;
        }
        noise
    }

    /// A line, or nothing.
    fn left_out(&self) -> String {
        let Noise { equivalent, computed, ignored, managed_elsewhere } = self.noise();
        let mut kinds = Vec::new();
        for (count, kind) in [
            (equivalent, "null against empty or the like"),
            (computed, "only computed"),
            (ignored, "under ignore_changes"),
            (managed_elsewhere, "managed by other resources"),
        ] {
            if count > 0 {
                kinds.push(format!("{count} {kind}"));
            }
        }
        if kinds.is_empty() { String::new() } else { format!("Left out as noise: {}.\n", kinds.join(", ")) }
    }
}

pub fn text(survey: &Survey, style: Style) -> String {
    let mut out = String::new();
    for paragraph in survey.paragraphs(style) {
        put!(out, "{paragraph}\n");
    }
    let paint = if survey.has_drift() || !survey.is_complete() { Paint::Warning } else { Paint::Good };
    put!(out, "{}\n{}", style.paint(paint, survey.headline()), survey.left_out());
    out
}

/// The user's text is all inside one fence. Each line there has words of ours, so none can close it.
pub fn markdown(survey: &Survey) -> String {
    let mut out = format!("### {}\n", survey.headline());
    let list = survey.paragraphs(Style::PLAIN).join("\n");
    let end = if list.len() <= MOST_MARKDOWN_BYTES {
        list.len()
    } else {
        list[..list.floor_char_boundary(MOST_MARKDOWN_BYTES)].rfind('\n').map_or(0, |newline| newline + 1)
    };
    let (shown, rest) = list.split_at(end);
    if !shown.is_empty() {
        out += "\n```diff\n";
        for line in shown.lines() {
            // The first column decides a line's colour.
            match line.split_at_checked(lines::INDENT.len() + 1) {
                Some((start, rest)) if start.starts_with(lines::INDENT) => {
                    put!(out, "{}{}{rest}\n", start.trim().replace('~', "!"), lines::INDENT)
                }
                _ => put!(out, "{line}\n"),
            }
        }
        out += "```\n";
    }
    if !rest.is_empty() {
        let more = counted(rest.lines().filter(|line| !line.is_empty()).count(), "more line");
        put!(out, "\n{more} did not fit here. `terrane drift` prints them all.\n");
    }
    let left_out = survey.left_out();
    if !left_out.is_empty() {
        put!(out, "\n{left_out}");
    }
    out
}

#[cfg(test)]
mod tests {
    use terrane_explain::drift::{Difference, Drifted, NextApply};
    use terrane_value::{Path, Value};

    use super::*;

    #[test]
    fn markdown_fits_a_comment_and_keeps_values_inside_its_fence() {
        let object = |index| Drifted {
            address: format!("t.a[{index}]").parse().unwrap(),
            is_deleted: false,
            next_apply: NextApply::Undo,
            differences: vec![Difference {
                path: Path::new().attribute("tags").index("\n```\n"),
                before: None,
                after: Some(Value::from("ö\n```\n# heading")),
                next_apply: NextApply::Undo,
                planned: None,
            }],
        };
        let page = markdown(&Survey::One(Drift { objects: (0..5000).map(object).collect(), ..Drift::default() }));
        assert!(page.len() < 65_536 && page.contains("5000 changed") && page.contains("more lines did not fit"));
        assert_eq!(page.lines().filter(|line| line.trim_start().starts_with("```")).count(), 2);
    }
}
