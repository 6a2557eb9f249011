//! Puts changes under their root causes where those are certain, and the rest under their kind and module.

use std::collections::HashMap;
use std::path::Path;

use terrane_diagnostic::{Diagnostic, a_few};
use terrane_model::{ResourceChange, RootCause};

use super::{Entries, Part, in_root};
use crate::text::{Entry, Section};

/// A heading has at most this many causes, and so have a row's notes.
const NAMED_CAUSES: usize = 3;

pub struct Group<'a> {
    pub heading: Heading,
    /// Either all of them destroy or replace, or none does.
    pub rows: Vec<Row<'a>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Heading {
    /// A sentence for each.
    Causes(Vec<String>),
    /// As in `Destroy in module.network`.
    Kind(String),
}

pub struct Row<'a> {
    pub root: Option<&'a str>,
    /// Its name starts with the root's.
    pub entry: Entry<'a>,
    pub undoes_drift: bool,
    /// A line for each cause that its heading does not give.
    pub other_causes: Vec<String>,
    certain_causes: Vec<String>,
    /// Whether those speak only of the object itself, such as that it is tainted.
    is_its_own_cause: bool,
}

impl Group<'_> {
    pub fn is_loss(&self) -> bool {
        self.rows[0].entry.section.is_loss()
    }
}

pub(super) fn rows<'a>(part: &Part<'a, '_>, entries: Entries) -> Result<Vec<Row<'a>>, Diagnostic> {
    let traced = part.review.into_iter().flat_map(|review| &review.causes.changes);
    let causes: HashMap<_, _> = traced.map(|it| ((&it.address, it.deposed), it.roots.as_slice())).collect();
    let mut rows = Vec::new();
    for entry in entries(part.plan, part.schemas)? {
        let planned = entry.change.filter(|_| entry.section != Section::Drift);
        let causes = planned.and_then(|change| causes.get(&(&change.address, change.deposed)).copied());
        rows.push(row(part, entry, causes.unwrap_or_default()));
    }
    Ok(rows)
}

fn row<'a>(part: &Part<'a, '_>, mut entry: Entry<'a>, causes: &[RootCause]) -> Row<'a> {
    let (root, folder) = (part.root.map(|root| root.name), part.root.map(|root| root.folder));
    let (certain, possible): (Vec<&RootCause>, Vec<_>) = causes.iter().partition(|cause| cause.is_certain);
    entry.name = in_root(root, &entry.name);
    if certain.is_empty() && !possible.is_empty() {
        let mut subjects: Vec<&str> = Vec::new();
        for cause in &possible {
            if !subjects.contains(&cause.subject.as_str()) {
                subjects.push(&cause.subject);
            }
        }
        let gap = if entry.notes.is_empty() { "" } else { "; " };
        put!(entry.notes, "{gap}possibly because of {}", a_few(&subjects, NAMED_CAUSES));
    }
    let is_own = |change: &ResourceChange| certain.iter().all(|cause| change.address.is_named_by(&cause.subject));
    Row {
        root,
        undoes_drift: causes.iter().any(|cause| cause.is_undone_drift),
        other_causes: possible.iter().map(|it| format!("Possible cause: {}", sentence(it, folder))).collect(),
        certain_causes: certain.iter().map(|cause| sentence(cause, folder)).collect(),
        is_its_own_cause: entry.change.is_some_and(is_own),
        entry,
    }
}

fn sentence(cause: &RootCause, folder: Option<&Path>) -> String {
    let RootCause { subject, statement, .. } = cause;
    match (&cause.place, folder) {
        (None, _) => format!("{subject} {statement}"),
        (Some(place), None) => format!("{subject} {statement} ({place})"),
        (Some(place), Some(folder)) => {
            format!("{subject} {statement} ({})", terrane_config::cleaned(&folder.join(place)).display())
        }
    }
}

/// A cause that leads both to losses and to other changes heads two groups, so that no loss comes after a lesser change.
pub(super) fn of(mut rows: Vec<Row<'_>>) -> Vec<Group<'_>> {
    rows.sort_by_key(|row| row.entry.section);
    let mut sharers: HashMap<_, usize> = HashMap::new();
    for row in &mut rows {
        row.certain_causes.sort();
        *sharers.entry((row.root, row.certain_causes.clone())).or_default() += 1;
    }
    let (mut groups, mut positions) = (Vec::<Group>::new(), HashMap::new());
    for mut row in rows {
        let causes = std::mem::take(&mut row.certain_causes);
        // A heading that only names the one row below it would add nothing.
        let is_headed = !causes.is_empty() && (!row.is_its_own_cause || sharers[&(row.root, causes.clone())] > 1);
        let heading = if is_headed { by_causes(&causes, row.root) } else { by_kind(&row) };
        let unsaid = causes.iter().skip(if is_headed { NAMED_CAUSES } else { 0 });
        row.other_causes.splice(0..0, unsaid.map(|cause| format!("Cause: {cause}")));
        let position = *positions.entry((row.entry.section.is_loss(), heading.clone())).or_insert(groups.len());
        match groups.get_mut(position) {
            Some(group) => group.rows.push(row),
            None => groups.push(Group { heading, rows: vec![row] }),
        }
    }
    groups
}

fn by_causes(causes: &[String], root: Option<&str>) -> Heading {
    let mut lines = Vec::new();
    for cause in causes.iter().take(NAMED_CAUSES) {
        lines.push(match root {
            _ if !lines.is_empty() => format!("and {cause}"),
            Some(root) => format!("In {root}, because {cause}"),
            None => format!("Because {cause}"),
        });
    }
    if causes.len() > NAMED_CAUSES {
        lines.push(format!("and {} more, given with each diff", causes.len() - NAMED_CAUSES));
    }
    Heading::Causes(lines)
}

fn by_kind(row: &Row) -> Heading {
    let kind = match row.entry.section {
        Section::Drift => "Changed outside of Terraform".into(),
        section => format!("{section:?}"),
    };
    let module = in_root(row.root, row.entry.change.map(|it| it.address.module.to_string()).unwrap_or_default());
    Heading::Kind(if module.is_empty() { kind } else { format!("{kind} in {module}") })
}
