//! The `-json` event stream: one object a line, each with a message for people and a `type`.

mod events;
mod list;
mod plan;

use std::collections::BTreeMap;
use std::fmt::Display;

pub use events::{event, overdue};
pub use plan::{plan, saved_plan};
use serde::Serialize;
use terrane_config::Config;
use terrane_diagnostic::{Diagnostic, Severity};
use terrane_model::schema::Schemas;
use terrane_model::state::Output;
use terrane_model::{InstanceAddress, Mode, Name, Plan, PlanMode, State, TERRAFORM_VERSION};

use crate::Tally;
use crate::json::diagnostics::describe;
use crate::json::verbose;
use crate::json::writer::{Json, Members, map, object, string};
use crate::snippet::Outlines;

fn line(level: &str, kind: &str, message: impl Display, fill: impl FnOnce(&mut Members)) -> String {
    let event = object(|it| {
        it.add("@level", level).add("@message", string(message)).add("@module", "terraform.ui");
        it.add("@timestamp", &format!("{:.6}", jiff::Timestamp::now()));
        fill(it);
        it.add("type", kind);
    });
    event.to_line()
}

pub(crate) fn info(kind: &str, message: impl Display, fill: impl FnOnce(&mut Members)) -> String {
    line("info", kind, message, fill)
}

/// The first line of every stream.
pub fn version() -> String {
    info("version", format!("Terraform {TERRAFORM_VERSION}"), |it| {
        _ = it.add("terraform", TERRAFORM_VERSION).add("ui", "1.3")
    })
}

/// Has each of these events say which of many roots it is about.
pub fn of_root(root: &str, events: &str) -> String {
    let opening = format!(r#"{{"terrane_root":{},"#, string(root).to_text());
    events.split_inclusive('\n').map(|event| event.replacen('{', &opening, 1)).collect()
}

pub fn log(message: &str) -> String {
    info("log", message, |_| {})
}

/// An event of any other type. `members` must serialise to an object.
pub fn message(kind: &str, text: &str, members: &impl Serialize) -> String {
    info(kind, text, |it| _ = it.merge(&serde_json::to_string(members).unwrap_or_default()))
}

pub fn diagnostics(diagnostics: &[Diagnostic]) -> String {
    diagnostics_with(diagnostics, &BTreeMap::<(), ()>::new())
}

/// `members` must serialise to an object, and go into each event.
pub fn diagnostics_with(diagnostics: &[Diagnostic], members: &impl Serialize) -> String {
    let members = serde_json::to_string(members).unwrap_or_default();
    let mut outlines = Outlines::default();
    let event = |diagnostic: &Diagnostic| {
        let (level, kind, label) = match diagnostic.severity {
            Severity::Error => ("error", "diagnostic", "Error"),
            Severity::Warning => ("warn", "diagnostic", "Warning"),
            Severity::Advice => ("warn", "terrane_advice", "Warning"),
            Severity::Note => ("info", "terrane_advice", "Note"),
        };
        let message = format!("{label}: {}", diagnostic.summary);
        line(level, kind, message, |it| _ = it.merge(&members).add("diagnostic", describe(diagnostic, &mut outlines)))
    };
    diagnostics.iter().map(event).collect()
}

/// What a run of a test file planned. `members` must serialise to an object, and go into the event.
pub fn test_plan(
    plan: &Plan,
    config: &Config,
    schemas: &Schemas,
    members: &impl Serialize,
) -> Result<String, Diagnostic> {
    Ok(verbose_event("plan", verbose::planned(plan, config, schemas)?, members))
}

/// The state that a run of a test file left. `members` are as for [`test_plan`].
pub fn test_state(state: &State, schemas: &Schemas, members: &impl Serialize) -> Result<String, Diagnostic> {
    Ok(verbose_event("state", verbose::applied(state, schemas)?, members))
}

fn verbose_event(noun: &str, body: impl Json, members: &impl Serialize) -> String {
    let kind = format!("test_{noun}");
    let members = serde_json::to_string(members).unwrap_or_default();
    info(&kind, format!("-verbose flag enabled, printing {noun}"), |it| _ = it.merge(&members).add(&kind, body))
}

pub fn applied(tally: &Tally, mode: PlanMode) -> String {
    summary(tally, if mode == PlanMode::Destroy { "destroy" } else { "apply" }, &tally.applied(mode))
}

fn summary(tally: &Tally, operation: &str, message: &str) -> String {
    let changes = object(|it| {
        it.add("add", tally.added)
            .add("change", tally.changed)
            .add("import", tally.imported)
            .add("remove", tally.destroyed);
        it.add("action_invocation", tally.invoked).add("operation", operation);
    });
    info("change_summary", message, |it| _ = it.add("changes", changes))
}

pub fn outputs(outputs: &BTreeMap<Name, Output>) -> String {
    let described = outputs.iter().map(|(name, Output { value, sensitive })| {
        let shown = if *sensitive { None } else { Some(value) };
        (name, object(move |it| _ = it.add("sensitive", *sensitive).add("type", value.ty()).add_some("value", shown)))
    });
    info("outputs", format!("Outputs: {}", outputs.len()), |it| _ = it.add("outputs", map(described)))
}

/// The address of a resource or an action, in parts.
fn address(address: &InstanceAddress) -> impl Json {
    let InstanceAddress { module, resource, key } = address;
    let [whole, type_key, name_key, key_key] = match resource.mode {
        Mode::Action => ["action", "action_type", "action_name", "action_key"],
        _ => ["resource", "resource_type", "resource_name", "resource_key"],
    };
    object(move |it| {
        it.add("addr", string(address)).add("module", string(module)).add(whole, &format!("{resource}{key}"));
        it.add_some("implied_provider", resource.type_name.split('_').next());
        it.add(type_key, &resource.type_name).add(name_key, &resource.name).add(key_key, key);
    })
}
