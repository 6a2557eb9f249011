//! A plan taken apart: each line of the summary, with its own piece of the diff, in which long texts are abridged.

use terrane_diagnostic::Diagnostic;
use terrane_model::schema::Schemas;
use terrane_model::{Action, ActionInvocation, Plan, PlanMode, ResourceChange, TriggerEvent};

use super::summary::{Section, in_reading_order, notes};
use super::{Page, output_changes, shown_drift};
use crate::Style;
use crate::diff::Texts;
use crate::text::events::object;

pub struct Entry<'a> {
    pub section: Section,
    pub name: String,
    /// Outputs and actions have none.
    pub change: Option<&'a ResourceChange>,
    pub notes: String,
    pub diff: String,
}

/// In the summary's order, and then the drift.
pub fn entries<'a>(plan: &'a Plan, schemas: &Schemas, style: Style) -> Result<Vec<Entry<'a>>, Diagnostic> {
    let blank = || Page { out: String::new(), plan, schemas, style, texts: Texts::Abridged };
    let written = |write: &dyn Fn(&mut Page) -> Result<(), Diagnostic>| {
        let mut page = blank();
        write(&mut page).map(|()| page.out)
    };
    let mut entries = Vec::new();
    for change in in_reading_order(plan) {
        entries.push(of_resource(Section::of(change), change, notes(change), written(&|page| page.change(change))?));
    }
    for invocation in &plan.invocations {
        let (name, diff) = (invocation.address.to_string(), written(&|page| page.action(invocation))?);
        entries.push(Entry { section: Section::Invoke, name, change: None, notes: occasion(invocation), diff });
    }
    for (output, compared) in output_changes(plan) {
        let (name, mut page) = (format!("output.{}", output.name), blank());
        page.output(output, compared, 0);
        entries.push(Entry { section: Section::Output, name, change: None, notes: String::new(), diff: page.out });
    }
    if entries.is_empty() && plan.options.mode != PlanMode::RefreshOnly {
        return Ok(entries);
    }
    for (drift, relevant) in shown_drift(plan) {
        let diff = written(&|page| page.drifted(drift, relevant.clone()))?;
        let notes = if drift.action == Action::Delete { "has been deleted".into() } else { notes(drift) };
        if !diff.is_empty() {
            entries.push(of_resource(Section::Drift, drift, notes, diff));
        }
    }
    Ok(entries)
}

fn of_resource(section: Section, change: &ResourceChange, notes: String, diff: String) -> Entry<'_> {
    let name = object(&change.address, change.deposed).to_string();
    Entry { section, name, change: Some(change), notes, diff }
}

fn occasion(invocation: &ActionInvocation) -> String {
    let Some(trigger) = &invocation.trigger else { return "as requested".into() };
    let (when, verb) = match trigger.event {
        TriggerEvent::BeforeCreate => ("before", "created"),
        TriggerEvent::AfterCreate => ("after", "created"),
        TriggerEvent::BeforeUpdate => ("before", "updated"),
        TriggerEvent::AfterUpdate => ("after", "updated"),
        TriggerEvent::BeforeDestroy => ("before", "destroyed"),
        TriggerEvent::AfterDestroy => ("after", "destroyed"),
    };
    format!("{when} {} is {verb}", trigger.resource)
}
