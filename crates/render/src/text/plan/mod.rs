//! A plan for people: drift, changes, the summary line and outputs.

mod entries;
mod headings;
mod summary;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

pub(crate) use entries::{Entry, entries};
use headings::{Cause, LEGEND, symbol, write_heading};
pub use summary::summary;
pub(crate) use summary::{Section, headline, refreshed};
use terrane_diagnostic::Diagnostic;
use terrane_model::schema::{Block, Schemas};
use terrane_model::{
    Action, ActionInvocation, InstanceAddress, Mode, OutputChange, Plan, PlanMode, ResourceChange, ResourceName,
    change_at,
};
use terrane_value::{Path, Type, Value};

use super::attribute_name;
use crate::diff::{Change, Diff, Pair, Printer, Texts, View, compare_block, compare_untyped};
use crate::objects::schema_of;
use crate::{Paint, Style, Tally};

/// Everything but the closing note on how to apply it.
pub fn plan(plan: &Plan, schemas: &Schemas, style: Style) -> Result<String, Diagnostic> {
    let mut page = Page { out: String::new(), plan, schemas, style, texts: Texts::Whole };
    let changes: Vec<&ResourceChange> = plan.changes.iter().filter(|change| is_shown(change)).collect();
    let outputs: Vec<_> = output_changes(plan).collect();
    let is_empty = changes.is_empty() && outputs.is_empty() && plan.invocations.is_empty();
    let is_refresh_only = plan.options.mode == PlanMode::RefreshOnly;

    let has_drift = (is_refresh_only || !is_empty) && page.drift()?;
    if has_drift && is_empty && !plan.errored {
        return Ok(page.out);
    }
    if has_drift {
        page.out += &style.rule();
    }
    if is_empty {
        write_nothing_to_do(&mut page.out, plan, style);
    }
    if !changes.is_empty() || !plan.invocations.is_empty() {
        page.changes(&changes)?;
    }
    if !outputs.is_empty() {
        page.out += "\nChanges to Outputs:\n";
        let width = plan.outputs.iter().map(|output| attribute_name(&output.name).len()).max().unwrap_or(0);
        for (output, diff) in outputs {
            page.output(output, diff, width);
        }
        if changes.iter().all(|change| change.action == Action::NoOp) && plan.invocations.is_empty() && !plan.errored {
            page.prose(
                "You can apply this plan to save these new output values to the Terraform state, without changing any \
                 real infrastructure.",
            );
        }
    }
    Ok(page.out)
}

pub(crate) fn is_shown(change: &ResourceChange) -> bool {
    match change.action {
        Action::NoOp => change.moved_from.is_some() || change.importing.is_some(),
        Action::Delete => change.address.resource.mode == Mode::Managed,
        _ => true,
    }
}

pub(super) fn write_block_header(out: &mut String, resource: &ResourceName) {
    put!(out, "{} \"{}\" \"{}\" ", resource.mode.keyword(), resource.type_name, resource.name);
}

struct Page<'a> {
    out: String,
    plan: &'a Plan,
    schemas: &'a Schemas,
    style: Style,
    texts: Texts,
}

impl Page<'_> {
    fn prose(&mut self, paragraph: &str) {
        put!(self.out, "\n{}", self.style.wrap(paragraph));
    }

    /// Returns whether there was any to show. Outside a refresh-only plan, that is only what led to a change.
    fn drift(&mut self) -> Result<bool, Diagnostic> {
        let (plan, style, start) = (self.plan, self.style, self.out.len());
        let is_refresh_only = plan.options.mode == PlanMode::RefreshOnly;
        let (note, title) = (style.paint(Paint::Note, "Note:"), "Objects have changed outside of Terraform");
        put!(self.out, "\n{note} {}\n", style.paint(Paint::Bold, title));
        self.prose("Terraform detected these changes since the last apply, and they may have affected this plan:");

        let introduced = self.out.len();
        for (drift, relevant) in shown_drift(plan) {
            self.drifted(drift, relevant)?;
        }
        if self.out.len() == introduced {
            self.out.truncate(start);
            return Ok(false);
        }
        self.prose(match is_refresh_only {
            true => {
                "This is a refresh-only plan. Applying it records these values in the state, and changes no object."
            }
            false => {
                "The plan below may undo them, unless the configuration now agrees or lists them in ignore_changes."
            }
        });
        Ok(true)
    }

    /// Writes nothing if the relevant paths are as they were.
    fn drifted(&mut self, drift: &ResourceChange, relevant: Option<Vec<&Path>>) -> Result<(), Diagnostic> {
        let schema = schema_of(self.schemas, &drift.provider.source, &drift.address.resource)?;
        let mut pair = Pair::new(&drift.before, &drift.after);
        if let Some(paths) = &relevant {
            pair = pair.only_at(paths.iter().copied().collect());
        }
        let diff = compare_block(pair, schema.widest());
        if relevant.is_none() || diff.change != Change::Same {
            self.open_resource(drift, Cause::Drift);
            self.diff(diff, View::Changes);
        }
        Ok(())
    }

    fn diff(&mut self, diff: Diff, view: View) {
        Printer::print_with(self.texts, &mut self.out, diff, view, self.style);
        self.out.push('\n');
    }

    fn output(&mut self, output: &OutputChange, diff: Diff, width: usize) {
        put!(self.out, "{} {:width$} = ", diff.change.symbol(self.style), attribute_name(&output.name));
        self.diff(diff, View::Changes);
    }

    fn open_resource(&mut self, change: &ResourceChange, cause: Cause) {
        self.out.push('\n');
        write_heading(&mut self.out, change, cause, self.style);
        put!(self.out, "{} ", symbol(change.action, self.style));
        write_block_header(&mut self.out, &change.address.resource);
    }

    fn legend(&mut self, changes: &[&ResourceChange]) {
        let used: Vec<_> = LEGEND.iter().filter(|(action, _)| changes.iter().any(|it| it.action == *action)).collect();
        if !used.is_empty() {
            self.prose(
                "Terraform used the selected providers to generate the following execution plan. Resource actions are \
                 indicated with the following symbols:",
            );
        }
        for (action, meaning) in used {
            put!(self.out, "{} {meaning}\n", symbol(*action, self.style));
        }
    }

    fn changes(&mut self, changes: &[&ResourceChange]) -> Result<(), Diagnostic> {
        let (plan, style) = (self.plan, self.style);
        self.legend(changes);
        self.out.push_str(match plan.errored {
            true => "\nTerraform planned the following actions, but then encountered a problem:\n",
            false => "\nTerraform will perform the following actions:\n",
        });
        let mut triggered: HashMap<_, Vec<&ActionInvocation>> = HashMap::new();
        for invocation in &plan.invocations {
            let object = invocation.trigger.as_ref().map(|trigger| (&trigger.resource, trigger.deposed));
            triggered.entry(object).or_default().push(invocation);
        }
        for change in changes {
            self.change(change)?;
            if let Some(invocations) = triggered.get_mut(&Some((&change.address, change.deposed))) {
                self.triggered_actions(invocations)?;
            }
        }
        put!(self.out, "\n{} {}\n", style.paint(Paint::Bold, "Plan:"), Tally::of_plan(plan).planned());
        if let Some(invocations) = triggered.get(&None) {
            self.out.push_str("\nTerraform will invoke the following action(s):\n");
            for invocation in invocations {
                put!(
                    self.out,
                    "\n  {} will be invoked\n",
                    style.paint(Paint::Bold, format_args!("# {}", invocation.address))
                );
                if let Some(caller) = &invocation.caller {
                    put!(self.out, "  # (called by {caller})\n");
                }
                self.action(invocation)?;
            }
        }
        Ok(())
    }

    fn change(&mut self, change: &ResourceChange) -> Result<(), Diagnostic> {
        let schema = schema_of(self.schemas, &change.provider.source, &change.address.resource)?;
        if change.is_foreseen_read() {
            self.foreseen_read(change, &schema.block);
            return Ok(());
        }
        let after = &schema.widest().mark_sensitive(if change.action == Action::Forget {
            &change.before
        } else {
            &change.after
        });
        let pair = Pair::new(&change.before, after).forcing_replacement_at(change.replace_paths.iter().collect());
        let view = if change.importing.is_some() { View::Whole } else { View::Changes };
        self.open_resource(change, Cause::Plan);
        self.diff(compare_block(pair, schema.widest()), view);
        Ok(())
    }

    /// Only what is new in the outputs is of interest, and the backend's settings may hold a key.
    fn foreseen_read(&mut self, change: &ResourceChange, schema: &Block) {
        let earlier = change_at(&self.plan.rereads, &change.address).map_or(&change.before, |reread| &reread.before);
        let (before, after) = (only_outputs(earlier), only_outputs(&change.after));
        let pair = Pair::new(&before, &after);
        self.open_resource(change, Cause::Plan);
        self.diff(compare_block(pair, schema), View::Changes);
    }

    fn triggered_actions(&mut self, invocations: &mut [&ActionInvocation]) -> Result<(), Diagnostic> {
        let order = |invocation: &ActionInvocation| {
            invocation
                .trigger
                .as_ref()
                .map_or((false, 0, 0), |trigger| (!trigger.event.is_before(), trigger.block_index, trigger.list_index))
        };
        invocations.sort_by_key(|invocation| order(invocation));
        for group in invocations.chunk_by(|a, b| order(a).0 == order(b).0) {
            let when = if order(group[0]).0 { "after" } else { "before" };
            let heading = format!("# Actions to be invoked {when} this change in order:");
            put!(self.out, "\n    {}\n", self.style.paint(Paint::Bold, heading));
            group.iter().try_for_each(|invocation| self.action(invocation))?;
        }
        Ok(())
    }

    fn action(&mut self, invocation: &ActionInvocation) -> Result<(), Diagnostic> {
        let schema = schema_of(self.schemas, &invocation.provider.source, &invocation.address.resource)?;
        self.out.push_str("    ");
        write_block_header(&mut self.out, &invocation.address.resource);
        self.out.push('{');
        if !invocation.config.is_null() {
            self.out.push_str("\n        config ");
            let nothing = Value::null(Type::Dynamic);
            let diff = compare_block(Pair::new(&nothing, &invocation.config), &schema.block);
            Printer::print(&mut self.out, &diff, View::State, 2, self.style);
        }
        self.out.push_str("\n    }\n");
        Ok(())
    }
}

fn only_outputs(read: &Value) -> Value {
    let Some(attributes) = read.entries() else { return read.clone() };
    let kept = |name: &str, value: &Value| if name == "outputs" { value.clone() } else { Value::null(Type::Dynamic) };
    Value::object(attributes.iter().map(|(name, value)| (name.clone(), kept(name, value))))
}

/// Each drifted object with the paths that led to a change, or with `None` in a refresh-only plan, where all count.
fn shown_drift(plan: &Plan) -> Vec<(&ResourceChange, Option<Vec<&Path>>)> {
    if plan.options.mode == PlanMode::RefreshOnly {
        return plan.drift.iter().map(|drift| (drift, None)).collect();
    }
    let mut relevant: HashMap<&InstanceAddress, Vec<&Path>> = HashMap::new();
    for attribute in &plan.relevant_attributes {
        relevant.entry(&attribute.address).or_default().push(&attribute.path);
    }
    plan.drift.iter().filter_map(|drift| Some((drift, Some(relevant.get(&drift.address)?.clone())))).collect()
}

pub(crate) fn write_nothing_to_do(out: &mut String, plan: &Plan, style: Style) {
    let (paint, verdict, rest) = match plan.options.mode {
        _ if plan.errored => (Paint::Bad, "Planning failed.", "The errors say why."),
        PlanMode::Normal => (Paint::Good, "No changes.", "Your infrastructure matches the configuration."),
        PlanMode::RefreshOnly => (Paint::Good, "No changes.", "Your infrastructure still matches the configuration."),
        PlanMode::Destroy => (Paint::Good, "No changes.", "No objects need to be destroyed."),
    };
    put!(out, "\n{} {}\n", style.paint(paint, verdict), style.paint(Paint::Bold, rest));
}

fn output_changes(plan: &Plan) -> impl Iterator<Item = (&OutputChange, Diff<'_>)> {
    let diffs = plan.outputs.iter().filter(|output| output.action != Action::NoOp).map(|output| {
        (output, compare_untyped(Pair::new(&output.before, &output.after).sensitive_if(output.sensitive)))
    });
    diffs.filter(|(_, diff)| diff.change != Change::Same)
}
