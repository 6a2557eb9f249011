//! The tables that end a plan and an apply of many roots: one line for each.

use terrane_diagnostic::{a_few, counted};
use terrane_model::{Action, Fate, Plan, PlanMode};

use super::{RootPlan, has_failed, with_changes};
use crate::{Paint, Style, Tally, text};

pub const UNCHANGED: &str = "no changes";
const MOST_NAMED: usize = 4;
/// The columns after these appear only if some root has a count for them.
const ALWAYS_SHOWN: usize = 3;
const PLANNED: [&str; 9] = ["Add", "Change", "Destroy", "Import", "Move", "Forget", "Invoke", "Drift", "Outputs"];
const APPLIED: [&str; 5] = ["Added", "Changed", "Destroyed", "Imported", "Invoked"];

struct Row<'a> {
    name: &'a str,
    /// A row without any has its note in their place.
    counts: Vec<usize>,
    note: String,
    paint: Paint,
}

impl<'a> Row<'a> {
    fn saying(name: &'a str, paint: Paint, note: impl Into<String>) -> Row<'a> {
        Row { name, counts: Vec::new(), note: note.into(), paint }
    }

    fn of<T>(name: &'a str, fate: &Fate<T>, if_done: impl FnOnce(&T) -> Row<'a>) -> Row<'a> {
        match fate {
            Fate::Done(result) => if_done(result),
            Fate::Failed => Row::saying(name, Paint::Red, without_a_plan(fate)),
            _ => Row::saying(name, Paint::Yellow, without_a_plan(fate)),
        }
    }
}

/// It follows the root's name, and is empty if the root is done.
pub fn without_a_plan<T>(fate: &Fate<T>) -> String {
    match fate {
        Fate::Done(_) => String::new(),
        Fate::Waiting(roots) => format!("waits for {}", a_few(roots, MOST_NAMED)),
        Fate::HeldBack(roots) => format!("held back by {}", a_few(roots, MOST_NAMED)),
        Fate::Failed => "failed".into(),
        Fate::NotStarted => "not started".into(),
    }
}

pub fn planned(roots: &[RootPlan], style: Style) -> String {
    let mut rows = Vec::new();
    for &RootPlan { name, ref fate, .. } in roots {
        rows.push(Row::of(name, fate, |root| {
            if root.plan.errored {
                return Row::saying(name, Paint::Red, "failed");
            }
            if !root.plan.has_changes_of_its_own() {
                return Row::saying(name, Paint::Faint, UNCHANGED);
            }
            let causes = root.named_causes();
            Row { name, counts: counts_of(root.plan).into(), note: a_few(&causes, MOST_NAMED), paint: Paint::Cyan }
        }));
    }
    table(rows, &PLANNED, "Caused by", style)
}

fn counts_of(plan: &Plan) -> [usize; PLANNED.len()] {
    let Tally { added, changed, destroyed, imported, invoked } = Tally::of_plan(plan);
    let moved = plan.changes.iter().filter(|change| change.moved_from.is_some()).count();
    let forgotten = plan.changes.iter().filter(|change| change.action.forgets()).count();
    let drifted = if plan.options.mode == PlanMode::RefreshOnly { plan.drift.len() } else { 0 };
    let outputs = plan.outputs.iter().filter(|output| output.action != Action::NoOp).count();
    [added, changed, destroyed, imported, moved, forgotten, invoked, drifted, outputs]
}

/// It has no name of a root, so it is safe in any markup.
pub fn headline(roots: &[RootPlan]) -> String {
    let changed: Vec<_> = with_changes(roots).filter(|(_, root)| !root.plan.errored).collect();
    let unplanned = roots.iter().filter(|root| root.fate.done().is_none_or(|root| root.plan.errored)).count();
    let verb = if has_failed(roots) { "could not be planned" } else { "cannot be planned yet" };
    let rest = if unplanned == 0 { String::new() } else { format!(" {} {verb}.", counted(unplanned, "root")) };
    match (changed.len(), roots.len() - unplanned) {
        (0, 0) if roots.is_empty() => "No changes. No root is affected.".into(),
        (0, 0) => rest.trim_start().into(),
        (0, planned) => format!("No changes in {}.{rest}", counted(planned, "root")),
        (count, _) => {
            let plans: Vec<&Plan> = changed.iter().map(|(_, root)| root.plan).collect();
            let (label, totals) = match plans[0].options.mode {
                PlanMode::RefreshOnly => ("Refresh only,", text::refreshed(&plans)),
                _ => ("Plan", plans.into_iter().map(Tally::of_plan).sum::<Tally>().planned()),
            };
            let share = if count < roots.len() { format!("{count} of ") } else { String::new() };
            format!("{label} for {share}{}: {totals}{rest}", counted(roots.len(), "root"))
        }
    }
}

/// Each root has what was done in it, even if it then failed.
pub fn applied(roots: &[(&str, Fate<()>)], done_in: impl Fn(&str) -> Tally, style: Style) -> String {
    let mut rows = Vec::new();
    for &(name, ref fate) in roots {
        let mut row = Row::of(name, fate, |()| Row::saying(name, Paint::Faint, "no object changed"));
        let tally = done_in(name);
        if tally != Tally::default() {
            row.counts = vec![tally.added, tally.changed, tally.destroyed, tally.imported, tally.invoked];
            row.note = without_a_plan(fate);
        }
        rows.push(row);
    }
    table(rows, &APPLIED, "", style)
}

fn table(mut rows: Vec<Row>, titles: &[&str], last_title: &str, style: Style) -> String {
    if rows.is_empty() {
        return String::new();
    }
    // The end of the table is what stays on the screen.
    rows.sort_by_key(|row| !row.counts.is_empty() || row.paint != Paint::Faint);
    let counted: Vec<_> = rows.iter().filter(|row| !row.counts.is_empty()).collect();
    let is_shown = |&column: &usize| counted.iter().any(|row| column < ALWAYS_SHOWN || row.counts[column] > 0);
    let columns: Vec<usize> = (0..titles.len()).filter(is_shown).collect();
    let width = rows.iter().map(|row| row.name.chars().count()).chain(["Root".len()]).max().unwrap_or(0);

    let mut header = format!("{:width$}", "Root");
    for &column in &columns {
        put!(header, "  {}", titles[column]);
    }
    if counted.iter().any(|row| !row.note.is_empty()) {
        put!(header, "  {last_title}");
    }
    let mut out = String::from("\n");
    if !columns.is_empty() {
        put!(out, "{}\n", style.paint(Paint::Bold, header.trim_end()));
    }
    for Row { name, counts, note, paint } in &rows {
        put!(out, "{name:width$}");
        for &column in columns.iter().filter(|_| !counts.is_empty()) {
            put!(out, "  {:>1$}", counts[column], titles[column].len());
        }
        if !note.is_empty() {
            put!(out, "  {}", style.paint(*paint, note));
        }
        out.push('\n');
    }
    out
}
