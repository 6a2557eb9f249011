//! A plan taken apart: each line of the summary, with its own piece of the diff.

use terrane_diagnostic::Diagnostic;
use terrane_model::schema::Schemas;
use terrane_model::{Action, ActionInvocation, InstanceAddress, Plan, PlanMode, ResourceChange, TriggerEvent};

use super::summary::{Section, in_reading_order, notes};
use super::{Page, output_changes, shown_drift, write_output};
use crate::Style;
use crate::text::events::object;

pub struct Entry<'a> {
    pub section: Section,
    pub name: String,
    /// Outputs and actions have none.
    pub resource: Option<&'a InstanceAddress>,
    pub notes: String,
    pub diff: String,
}

/// In the summary's order, and then the drift.
pub fn entries<'a>(plan: &'a Plan, schemas: &Schemas, style: Style) -> Result<Vec<Entry<'a>>, Diagnostic> {
    let written = |write: &dyn Fn(&mut Page) -> Result<(), Diagnostic>| {
        let mut page = Page { out: String::new(), plan, schemas, style };
        write(&mut page).map(|()| page.out)
    };
    let mut entries = Vec::new();
    for change in in_reading_order(plan) {
        entries.push(of_resource(Section::of(change), change, notes(change), written(&|page| page.change(change))?));
    }
    for invocation in &plan.invocations {
        let (name, diff) = (invocation.address.to_string(), written(&|page| page.action(invocation))?);
        entries.push(Entry { section: Section::Invoke, name, resource: None, notes: occasion(invocation), diff });
    }
    for (output, compared) in output_changes(plan) {
        let (name, mut diff) = (format!("output.{}", output.name), String::new());
        write_output(&mut diff, output, &compared, 0, style);
        entries.push(Entry { section: Section::Output, name, resource: None, notes: String::new(), diff });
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
    Entry { section, name, resource: Some(&change.address), notes, diff }
}

fn occasion(invocation: &ActionInvocation) -> String {
    let Some(trigger) = &invocation.trigger else { return "as requested".into() };
    let (when, verb) = match trigger.event {
        TriggerEvent::BeforeCreate => ("before", "created"),
        TriggerEvent::AfterCreate => ("after", "created"),
        TriggerEvent::BeforeUpdate => ("before", "updated"),
        TriggerEvent::AfterUpdate => ("after", "updated"),
    };
    format!("{when} {} is {verb}", trigger.resource)
}
