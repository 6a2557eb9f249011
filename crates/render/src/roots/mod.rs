//! Many roots at once: their plan in each view, the tables that end a run, and the list of them.

mod listing;
mod table;

use std::collections::BTreeSet;
use std::path::Path;

pub use listing::{LinkKind, ListedLink, ListedRoot, Listing};
pub use table::applied;
pub(crate) use table::{UNCHANGED, headline, planned, without_a_plan};
use terrane_config::Config;
use terrane_diagnostic::Diagnostic;
use terrane_model::schema::Schemas;
use terrane_model::{Fate, Name, Plan, Review};

use crate::json::writer::{Json, Members, array, object, raw};
use crate::{Paint, Style, json, stream, text};

pub struct RootPlan<'a> {
    pub name: &'a str,
    /// From where the command runs.
    pub folder: &'a Path,
    pub fate: Fate<PlanOfRoot<'a>>,
}

pub struct PlanOfRoot<'a> {
    pub plan: &'a Plan,
    pub config: &'a Config,
    pub schemas: Schemas,
    /// The outputs of other roots that its changes come from.
    pub causes: &'a BTreeSet<(String, Name)>,
    pub review: Option<&'a Review>,
}

impl PlanOfRoot<'_> {
    /// Each as `ROOT.OUTPUT`.
    pub(crate) fn named_causes(&self) -> Vec<String> {
        self.causes.iter().map(|(root, output)| format!("{root}.{output}")).collect()
    }
}

/// The others take only their line of the table.
pub(crate) fn with_changes<'r, 'a>(roots: &'r [RootPlan<'a>]) -> impl Iterator<Item = (&'a str, &'r PlanOfRoot<'a>)> {
    let planned = roots.iter().filter_map(|root| Some((root.name, root.fate.done()?)));
    planned.filter(|(_, planned)| planned.plan.has_changes_of_its_own())
}

/// The whole plan of each root that changes.
pub fn diffs(roots: &[RootPlan], style: Style) -> Result<String, Diagnostic> {
    let mut out = String::new();
    for (name, root) in with_changes(roots) {
        out += &heading(name, style);
        out += &text::plan(root.plan, &root.schemas, style)?;
    }
    Ok(out)
}

/// Takes the place of [`diffs`].
pub fn summaries(roots: &[RootPlan], style: Style) -> String {
    with_changes(roots).map(|(name, root)| summary(name, root.plan, style)).collect()
}

pub fn summary(name: &str, plan: &Plan, style: Style) -> String {
    heading(name, style) + &text::summary(plan, style)
}

/// The table of all the roots, and their totals.
pub fn conclusion(roots: &[RootPlan], style: Style) -> String {
    let rule = if with_changes(roots).next().is_some() { style.rule() } else { String::new() };
    format!("{rule}{}\n{}\n", table::planned(roots, style), style.paint(Paint::Bold, headline(roots)))
}

pub(crate) fn has_failed(roots: &[RootPlan]) -> bool {
    roots.iter().any(|root| matches!(root.fate, Fate::Failed) || root.fate.done().is_some_and(|root| root.plan.errored))
}

fn heading(name: &str, style: Style) -> String {
    let rest = "─".repeat(style.width.saturating_sub(name.chars().count() + 5));
    format!(
        "\n{} {} {}\n",
        style.paint(Paint::Faint, "──"),
        style.paint(Paint::Note, name),
        style.paint(Paint::Faint, rest)
    )
}

/// `show -json`. Each `plan` is as Terraform prints it, or null.
pub fn document(roots: &[RootPlan]) -> Result<String, Diagnostic> {
    let mut described = Vec::new();
    for root in roots {
        let plan = root.fate.done().map(|it| json::plan(it.plan, it.config, &it.schemas)).transpose()?;
        let plan = plan.as_deref().map_or("null", str::trim_end);
        described.push(object(|it| _ = write_status(it.add("name", root.name), root).add("plan", raw(plan))).to_text());
    }
    Ok(object(|it| _ = it.add("format_version", "1.0").add("roots", array(described.iter().map(raw)))).to_line())
}

/// Each root's events, and then one that says what became of it.
pub fn events(roots: &[RootPlan]) -> String {
    let mut out = String::new();
    for root in roots {
        let planned = root.fate.done().map(|it| stream::plan(it.plan, it.config, &it.schemas)).unwrap_or_default();
        let message = format!("{}: {}", root.name, status(&root.fate));
        let ended = stream::info("terrane_root_planned", message, |it| _ = write_status(it, root));
        out += &stream::of_root(root.name, &(planned + &ended));
    }
    out
}

/// One event for each root, with what became of its apply.
pub fn applied_events<T>(roots: &[(&str, Fate<T>)]) -> String {
    let mut out = String::new();
    for (name, fate) in roots {
        let status = word(fate, "applied");
        let fill = |it: &mut Members| _ = it.add("status", status).add("awaits", array(awaited(fate)));
        out += &stream::of_root(name, &stream::info("terrane_root_applied", format!("{name}: {status}"), fill));
    }
    out
}

fn write_status<'m, 'o>(it: &'m mut Members<'o>, root: &RootPlan) -> &'m mut Members<'o> {
    let causes = root.fate.done().into_iter().flat_map(|planned| planned.causes);
    let causes = causes.map(|(root, output)| object(move |it| _ = it.add("root", root).add("output", output)));
    it.add("status", status(&root.fate)).add("awaits", array(awaited(&root.fate))).add("causes", array(causes))
}

fn status(fate: &Fate<PlanOfRoot>) -> &'static str {
    match fate.done() {
        Some(root) if root.plan.errored => "failed",
        Some(root) if !root.plan.has_changes_of_its_own() => "unchanged",
        _ => word(fate, "changed"),
    }
}

fn word<T>(fate: &Fate<T>, if_done: &'static str) -> &'static str {
    match fate {
        Fate::Done(_) => if_done,
        Fate::Waiting(_) => "waiting",
        Fate::HeldBack(_) => "held_back",
        Fate::Failed => "failed",
        Fate::NotStarted => "not_started",
    }
}

fn awaited<T>(fate: &Fate<T>) -> &[String] {
    match fate {
        Fate::Waiting(roots) | Fate::HeldBack(roots) => roots,
        Fate::Done(_) | Fate::Failed | Fate::NotStarted => &[],
    }
}
