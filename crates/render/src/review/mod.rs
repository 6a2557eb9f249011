//! A saved plan of one root or many, in the order that a reviewer reads it. Markdown and the page both show this.

mod groups;
mod remarks;

use terrane_diagnostic::{Diagnostic, counted};
use terrane_model::schema::Schemas;
use terrane_model::{Message, Plan, PlanMode, Refresh, Review};

pub use self::groups::{Group, Heading, Row};
pub use self::remarks::Remark;
use crate::Style;
use crate::roots::{self, RootPlan};
use crate::text::{self, Entry, Section};

/// Takes a plan apart, with or without colour.
pub type Entries = for<'a> fn(&'a Plan, &Schemas) -> Result<Vec<Entry<'a>>, Diagnostic>;

/// Neither the headline nor a notice holds users' text, so they are safe in any markup.
pub struct Digest<'a> {
    pub headline: String,
    pub notices: Vec<String>,
    /// The gravest comes first.
    pub remarks: Vec<Remark>,
    /// Those that destroy or replace come first.
    pub groups: Vec<Group<'a>>,
}

/// One root's plan.
struct Part<'a, 's> {
    /// Absent unless there are many.
    root: Option<&'s RootPlan<'a>>,
    plan: &'a Plan,
    schemas: &'s Schemas,
    review: Option<&'a Review>,
}

impl<'a> Digest<'a> {
    pub fn of_plan(
        plan: &'a Plan,
        schemas: &Schemas,
        review: Option<&'a Review>,
        entries: Entries,
    ) -> Result<Digest<'a>, Diagnostic> {
        let part = Part { root: None, plan, schemas, review };
        let groups = groups::of(groups::rows(&part, entries)?);
        let headline = if groups.is_empty() {
            let mut verdict = String::new();
            text::write_nothing_to_do(&mut verdict, plan, Style::PLAIN);
            verdict.trim().into()
        } else {
            let (label, totals) = text::headline(plan);
            format!("{label} {totals}")
        };
        let remarks = remarks::of(review.into_iter().flat_map(|review| &review.messages));
        Ok(Digest { headline, notices: notices(&[part], plan.errored), remarks, groups })
    }

    /// `messages` are those that are in no root's review.
    pub fn of_roots(roots: &[RootPlan<'a>], messages: &[Message], entries: Entries) -> Result<Digest<'a>, Diagnostic> {
        let (mut parts, mut rows) = (Vec::new(), Vec::new());
        for root in roots {
            let Some(planned) = root.fate.done() else { continue };
            let part = Part { root: Some(root), plan: planned.plan, schemas: &planned.schemas, review: planned.review };
            if part.plan.has_changes_of_its_own() {
                rows.extend(groups::rows(&part, entries)?);
            }
            parts.push(part);
        }
        let of_roots = parts.iter().filter_map(|part| part.review).flat_map(|review| &review.messages);
        Ok(Digest {
            headline: roots::headline(roots),
            notices: notices(&parts, roots::has_failed(roots)),
            remarks: remarks::of(of_roots.chain(messages)),
            groups: groups::of(rows),
        })
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row<'a>> {
        self.groups.iter().flat_map(|group| &group.rows)
    }

    /// What the headline's totals leave unsaid, if anything is replaced.
    pub fn counting(&self) -> Option<String> {
        let count = |section| self.rows().filter(|row| row.entry.section == section).count();
        let (destroyed, replaced) = (count(Section::Destroy), count(Section::Replace));
        (replaced > 0).then(|| {
            format!(
                "{replaced} replaced, and {destroyed} destroyed for good. A replacement counts twice: once to add, \
                 and once to destroy."
            )
        })
    }
}

fn notices(parts: &[Part], has_failed: bool) -> Vec<String> {
    let any = |holds: fn(&Plan) -> bool| parts.iter().any(|part| holds(part.plan));
    let notices = [
        (has_failed, "Planning failed, so this plan is incomplete and cannot be applied."),
        (
            any(|plan| !plan.options.targets.is_empty() || !plan.options.excludes.is_empty()),
            "This plan was limited by -target or -exclude, so it may leave changes out.",
        ),
        (any(|plan| plan.options.mode == PlanMode::Destroy), "This is a destroy plan."),
        (
            any(|plan| plan.options.mode == PlanMode::RefreshOnly),
            "This is a refresh-only plan. It changes the state, and no object.",
        ),
        (
            any(|plan| plan.options.refresh == Refresh::Skip || plan.unrefreshed > 0),
            "Not every object was checked for drift.",
        ),
        (
            parts.iter().any(|part| part.review.is_none()),
            "An earlier release saved this plan, without its causes, warnings and errors.",
        ),
    ];
    let mut notices: Vec<String> = notices.into_iter().filter(|(holds, _)| *holds).map(|(_, it)| it.into()).collect();
    let untraced: usize = parts.iter().filter_map(|part| part.review).map(|review| review.causes.untraced).sum();
    if untraced > 0 {
        let changes = counted(untraced, "change");
        notices
            .push(format!("Causes were not worked out for {changes}. Ask terrane why -plan=FILE about any of them."));
    }
    notices
}

/// As `why -all` takes it.
pub fn in_root(root: Option<&str>, address: impl ToString) -> String {
    let address = address.to_string();
    match root {
        Some(root) if address.is_empty() => root.to_owned(),
        Some(root) => format!("{root}:{address}"),
        None => address,
    }
}
