//! A saved plan as one comment on a pull request.
//!
//! Invariant: users' text appears only inside code fences.

mod comment;
#[cfg(test)]
mod tests;

use terrane_diagnostic::Diagnostic;
use terrane_model::schema::Schemas;
use terrane_model::{Action, Level, Message, Plan, ReplaceOrder, Review};

use self::comment::{Comment, Topic};
use crate::Style;
use crate::review::{Digest, Group, Heading, Remark, Row};
use crate::roots::{self, RootPlan};
use crate::text::{self, Entry, Section};

/// A comment does not wrap what is fenced.
const PROSE: Style = Style { width: 100, ..Style::PLAIN };
/// A message gives this many of its places at once, and the rest further down.
const FIRST_PLACES: usize = 2;

pub fn plan(plan: &Plan, schemas: &Schemas, review: Option<&Review>) -> Result<String, Diagnostic> {
    Ok(comment(&Digest::of_plan(plan, schemas, review, plain_entries)?).fitted())
}

/// `messages` are those that are in no root's review.
pub fn roots(roots: &[RootPlan], messages: &[Message]) -> Result<String, Diagnostic> {
    let mut comment = comment(&Digest::of_roots(roots, messages, plain_entries)?);
    let table = roots::planned(roots, Style::PLAIN);
    let mut lines: Vec<&str> = table.trim().lines().collect();
    // A table that is too long loses its end.
    lines.sort_by_key(|line| line.ends_with(roots::UNCHANGED));
    for line in lines {
        comment.add(Topic::Roots, format!("{line}\n"));
    }
    Ok(comment.fitted())
}

/// A block of code that nothing in `text` can close.
pub(crate) fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(fence_length(text));
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_matches('\n'))
}

fn fence_length(text: &str) -> usize {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    (longest_run + 1).max(3)
}

fn plain_entries<'a>(plan: &'a Plan, schemas: &Schemas) -> Result<Vec<Entry<'a>>, Diagnostic> {
    text::entries(plan, schemas, Style::PLAIN)
}

fn comment(digest: &Digest) -> Comment {
    let mut opening = format!("### {}\n", digest.headline);
    if let Some(counting) = digest.counting() {
        put!(opening, "\n{counting}\n");
    }
    for notice in &digest.notices {
        put!(opening, "\n**{notice}**\n");
    }
    let mut comment = Comment::new(opening);
    for remark in &digest.remarks {
        add_remark(&mut comment, remark);
    }
    for group in &digest.groups {
        add_group(&mut comment, group);
    }
    comment
}

fn add_remark(comment: &mut Comment, remark: &Remark) {
    let Remark { level, title, places, prose, .. } = remark;
    let (first, further) = places.split_at(places.len().min(FIRST_PLACES));
    let mut text = format!("\n{level:?}: {title}\n");
    for place in first {
        put!(text, "\n{place}");
    }
    if !further.is_empty() {
        put!(text, "\n  (and {} more, under \"Further places\")\n", further.len());
    }
    if !prose.is_empty() {
        put!(text, "\n{}", PROSE.wrap(prose));
    }
    let topic = match level {
        Level::Error => Topic::Errors,
        Level::Warning => Topic::Warnings,
        Level::Note => Topic::Notes,
    };
    comment.add(topic, text);
    for place in further {
        comment.add(Topic::FurtherPlaces, format!("\n{level:?}: {title}\n{place}"));
    }
}

fn add_group(comment: &mut Comment, group: &Group) {
    let (topic, diffs) =
        if group.is_loss() { (Topic::Losses, Topic::DiffsOfLosses) } else { (Topic::OtherChanges, Topic::Diffs) };
    let lines = match &group.heading {
        Heading::Causes(lines) => lines.as_slice(),
        Heading::Kind(line) => std::slice::from_ref(line),
    };
    // The heading goes with the first row, so that neither is kept without the other.
    let mut text = String::from("\n");
    for line in lines {
        put!(text, "@@ {line} @@\n");
    }
    for row in &group.rows {
        comment.add(topic, std::mem::take(&mut text) + &summary_line(row));
        comment.add(diffs, diff(row));
    }
}

fn summary_line(row: &Row) -> String {
    let Entry { section, name, change, notes, .. } = &row.entry;
    // The first column decides a line's colour where diffs are highlighted.
    let marker = match section {
        Section::Destroy => "-",
        Section::Replace => "-/+",
        Section::Create => "+",
        Section::Forget | Section::Update | Section::Drift => "!",
        Section::Import | Section::Move | Section::Read | Section::Invoke | Section::Output => "",
    };
    let creates_first = change.is_some_and(|change| change.action == Action::Replace(ReplaceOrder::CreateFirst));
    let notes = [(row.undoes_drift, "undoes drift"), (!notes.is_empty(), notes), (creates_first, "creates first")];
    let notes: Vec<&str> = notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note).collect();
    let mut line = format!("{marker:3} {:7} {name}", format!("{section:?}").to_lowercase());
    if !notes.is_empty() {
        put!(line, "  ({})", notes.join("; "));
    }
    line + "\n"
}

fn diff(row: &Row) -> String {
    let mut text = String::from("\n");
    if let Some(root) = row.root {
        put!(text, "  # In {root}:\n");
    }
    if row.entry.section == Section::Output {
        put!(text, "  # {}\n", row.entry.name.rsplit(':').next().unwrap_or_default());
    }
    put!(text, "{}\n", row.entry.diff.trim_matches('\n'));
    for cause in &row.other_causes {
        put!(text, "  # {cause}\n");
    }
    text
}
