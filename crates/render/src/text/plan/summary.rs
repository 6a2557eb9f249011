//! A plan in one line a change. It names attributes, and never shows a value.

use serde::Serialize;
use terrane_diagnostic::{a_few, counted};
use terrane_model::{Action, Plan, PlanMode, Reason, ResourceChange};
use terrane_value::Value;

use super::headings::{reason, symbol};
use super::{is_shown, output_changes, write_nothing_to_do};
use crate::text::events::object;
use crate::{Paint, Style, Tally};

const NAMED_ATTRIBUTES: usize = 6;

/// What cannot be undone comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize)]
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
    /// Whether an object goes, with what it holds.
    pub fn is_loss(self) -> bool {
        matches!(self, Section::Destroy | Section::Replace)
    }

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
    let mut out = lines(plan, style);
    if out.is_empty() {
        write_nothing_to_do(&mut out, plan, style);
    } else {
        let (label, totals) = headline(plan);
        put!(out, "\n{} {totals}\n", style.paint(Paint::Bold, label));
    }
    out
}

/// A label and the totals that follow it, for a plan that does something.
pub fn headline(plan: &Plan) -> (&'static str, String) {
    if plan.options.mode == PlanMode::RefreshOnly && plan.invocations.is_empty() {
        ("Refresh only:", refreshed(&[plan]))
    } else {
        ("Plan:", Tally::of_plan(plan).planned())
    }
}

/// The totals of refresh-only plans, which add, change and destroy nothing.
pub fn refreshed(plans: &[&Plan]) -> String {
    let (mut changed, mut deleted, mut moved, mut outputs) = (0, 0, 0, 0);
    for plan in plans {
        for drift in &plan.drift {
            changed += usize::from(drift.action == Action::Update);
            deleted += usize::from(drift.action == Action::Delete);
            moved += usize::from(drift.moved_from.is_some());
        }
        outputs += output_changes(plan).count();
    }
    let mut totals = format!("{changed} changed and {deleted} deleted outside of Terraform");
    if moved > 0 {
        put!(totals, ", {moved} to move");
    }
    if outputs > 0 {
        put!(totals, ", {} to update", counted(outputs, "output"));
    }
    totals + "."
}

fn lines(plan: &Plan, style: Style) -> String {
    let marker = |action| symbol(action, style).to_string();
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
    if change.action.forgets() && change.action != Action::Forget {
        notes.push("the old object is forgotten, not destroyed".into());
    }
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
