//! A plan in one line a change, for a terminal or a pull request. It names attributes, and never shows a value.

use serde::Serialize;
use terrane_diagnostic::{Diagnostic, a_few};
use terrane_model::schema::Schemas;
use terrane_model::{Action, Plan, PlanMode, Reason, ResourceChange};
use terrane_value::Value;

use super::headings::{reason, symbol};
use super::{is_shown, output_changes, write_nothing_to_do};
use crate::text::events::object;
use crate::{Paint, Style, Tally};

const NAMED_ATTRIBUTES: usize = 6;

/// What cannot be undone comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize)]
pub enum Section {
    Destroy,
    Replace,
    Forget,
    Update,
    Create,
    Import,
    Move,
    Read,
    Invoke,
    Output,
    Drift,
}

impl Section {
    pub(super) fn of(change: &ResourceChange) -> Section {
        match change.action {
            Action::Delete => Section::Destroy,
            Action::Replace(_) => Section::Replace,
            Action::Forget => Section::Forget,
            Action::Update => Section::Update,
            Action::Create => Section::Create,
            Action::NoOp if change.importing.is_some() => Section::Import,
            Action::NoOp => Section::Move,
            Action::Read => Section::Read,
        }
    }
}

/// Takes the place of [`plan`](super::plan).
pub fn summary(plan: &Plan, style: Style) -> String {
    let mut out = lines(plan, style, |action| symbol(action, style).to_string());
    if out.is_empty() {
        write_nothing_to_do(&mut out, plan, style);
    } else {
        put!(out, "\n{} {}\n", style.paint(Paint::Bold, "Plan:"), Tally::of_plan(plan).planned());
    }
    out
}

/// The summary, with the whole diff folded below it.
pub fn markdown(plan: &Plan, schemas: &Schemas) -> Result<String, Diagnostic> {
    let lines = markdown_lines(plan);
    if lines.is_empty() {
        return Ok(format!("### {}", summary(plan, Style::PLAIN).trim_start()));
    }
    let headline = format!("Plan: {}", Tally::of_plan(plan).planned());
    Ok(markdown_page(&headline, plan.errored, &lines, &super::plan(plan, schemas, Style::PLAIN)?))
}

pub(crate) fn markdown_lines(plan: &Plan) -> String {
    // The first column decides a line's colour where diffs are highlighted.
    let marker = |action| match action {
        Action::Create => "+",
        Action::Delete | Action::Replace(_) => "-",
        Action::Update | Action::Forget => "!",
        Action::NoOp | Action::Read => " ",
    };
    lines(plan, Style::PLAIN, |action| marker(action).into())
}

/// Users' text may be in `lines` and `details`, which appear only inside code fences.
pub(crate) fn markdown_page(headline: &str, has_failed: bool, lines: &str, details: &str) -> String {
    let mut page = format!("### {headline}\n");
    if has_failed {
        page += "\n**Planning failed, so this plan is incomplete.**\n";
    }
    if !lines.trim().is_empty() {
        put!(page, "\n{}", fenced("diff", lines));
    }
    if !details.is_empty() {
        put!(page, "\n<details><summary>Full diff</summary>\n\n{}\n</details>\n", fenced("text", details));
    }
    page
}

fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest_run + 1).max(3));
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_matches('\n'))
}

fn lines(plan: &Plan, style: Style, marker: impl Fn(Action) -> String) -> String {
    let mut out = String::new();
    let heading =
        |out: &mut String, title: &str| put!(out, "\n{}\n", style.paint(Paint::Bold, format_args!("{title}:")));
    if plan.options.mode == PlanMode::RefreshOnly && !plan.drift.is_empty() {
        heading(&mut out, "Changed outside of Terraform");
        for change in &plan.drift {
            write_line(&mut out, change, &marker(change.action), style);
        }
    }
    let changes = in_reading_order(plan);
    for group in changes.chunk_by(|a, b| (Section::of(a), &a.address.module) == (Section::of(b), &b.address.module)) {
        let (section, module) = (Section::of(group[0]), &group[0].address.module);
        heading(&mut out, &if module.is_root() { format!("{section:?}") } else { format!("{section:?} in {module}") });
        for change in group {
            write_line(&mut out, change, &marker(change.action), style);
        }
    }
    if !plan.invocations.is_empty() {
        heading(&mut out, "Invoke");
    }
    for invocation in &plan.invocations {
        put!(out, "{} {}\n", marker(Action::NoOp), invocation.address);
    }
    for (at, (output, _)) in output_changes(plan).enumerate() {
        if at == 0 {
            heading(&mut out, "Outputs");
        }
        put!(out, "{} {}\n", marker(output.action), output.name);
    }
    out
}

fn write_line(out: &mut String, change: &ResourceChange, marker: &str, style: Style) {
    let notes = notes(change);
    put!(out, "{marker} {}", object(&change.address, change.deposed));
    if !notes.is_empty() {
        put!(out, "  {}", style.paint(Paint::Faint, format_args!("({notes})")));
    }
    out.push('\n');
}

pub(super) fn in_reading_order(plan: &Plan) -> Vec<&ResourceChange> {
    let mut changes: Vec<&ResourceChange> = plan.changes.iter().filter(|change| is_shown(change)).collect();
    changes.sort_by_key(|change| (Section::of(change), &change.address.module));
    changes
}

/// The cause, and what else happens to the object. It may be empty.
pub(super) fn notes(change: &ResourceChange) -> String {
    let mut notes = Vec::from_iter(cause(change));
    if let Some(from) = &change.moved_from {
        notes.push(format!("moved from {from}"));
    }
    if change.importing.is_some() && change.action != Action::NoOp {
        notes.push("imported first".into());
    }
    notes.join("; ")
}

fn cause(change: &ResourceChange) -> Option<String> {
    match (change.action, change.reason) {
        _ if change.deposed.is_some() => Some("left over from a failed replacement".into()),
        (_, Some(Reason::ReplaceBecauseTainted)) => Some("because it is tainted".into()),
        (_, Some(Reason::ReplaceByRequest)) => Some("as requested".into()),
        (_, Some(Reason::ReplaceByTriggers)) => Some("because of replace_triggered_by".into()),
        // A deeper step could be a key of a sensitive map.
        (Action::Replace(_), _) => {
            listed("forced by", change.replace_paths.iter().filter_map(|path| path.first()?.name()))
        }
        (Action::Update, _) => listed("changes", changed_attributes(&change.before, &change.after)),
        _ => reason(change),
    }
}

fn changed_attributes<'a>(before: &'a Value, after: &'a Value) -> impl Iterator<Item = &'a str> {
    after
        .entries()
        .into_iter()
        .flatten()
        .filter(|(name, value)| before.get(name) != Some(value))
        .map(|(name, _)| &**name)
}

fn listed<'a>(verb: &str, names: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut names: Vec<&str> = names.collect();
    names.sort_unstable();
    names.dedup();
    (!names.is_empty()).then(|| format!("{verb} {}", a_few(&names, NAMED_ATTRIBUTES)))
}
