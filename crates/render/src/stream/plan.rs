//! The lines of `-json` that tell a plan.

use terrane_config::Config;
use terrane_model::schema::Schemas;
use terrane_model::{Action, ActionInvocation, Plan, Reason, ResourceChange};

use super::{address, info, summary};
use crate::Tally;
use crate::json::writer::{Json, map, object};
use crate::json::{reason_name, write_importing};
use crate::text::{is_shown, resource_block};

/// Drift, changes, action invocations, the summary and outputs.
pub fn plan(plan: &Plan, config: &Config, schemas: &Schemas) -> String {
    let mut out = String::new();
    for drift in &plan.drift {
        let message = format!("{}: Drift detected ({})", drift.address, action_of(drift));
        out += &info("resource_drift", message, |it| _ = it.add("change", change(drift, None)));
    }
    for planned in plan.changes.iter().filter(|change| is_shown(change)) {
        // Writing the file reports a block that cannot be generated.
        out += &planned_change(planned, resource_block(planned, config, schemas).ok().flatten().as_ref());
    }
    for planned in &plan.invocations {
        let message = format!("planned action invocation: {}", planned.address);
        out += &info("planned_action_invocation", message, |it| _ = it.add("invocation", invocation(planned)));
    }
    let tally = Tally::of_plan(plan);
    out += &summary(&tally, "plan", &format!("Plan: {}", tally.planned()));
    if !plan.outputs.is_empty() {
        let outputs = plan.outputs.iter().map(|output| {
            (
                &output.name,
                object(|it| _ = it.add("sensitive", output.sensitive).add("action", action_name(output.action))),
            )
        });
        out += &info("outputs", format!("Outputs: {}", plan.outputs.len()), |it| _ = it.add("outputs", map(outputs)));
    }
    out
}

/// What the apply of a saved plan begins with.
pub fn saved_plan(plan: &Plan) -> String {
    let changes = plan.changes.iter().filter(|change| is_shown(change) && change.action != Action::NoOp);
    changes.map(|change| planned_change(change, None)).collect()
}

fn planned_change(planned: &ResourceChange, generated: Option<&String>) -> String {
    let message = format!("{}: Plan to {}", planned.address, action_of(planned));
    info("planned_change", message, |it| _ = it.add("change", change(planned, generated)))
}

fn action_name(action: Action) -> &'static str {
    match action {
        Action::NoOp => "noop",
        Action::Create => "create",
        Action::Read => "read",
        Action::Update => "update",
        Action::Replace(_) => "replace",
        Action::Delete => "delete",
        Action::Forget => "remove",
    }
}

fn action_of(change: &ResourceChange) -> &'static str {
    match change.action {
        Action::NoOp if change.importing.is_some() => "import",
        Action::NoOp if change.moved_from.is_some() => "move",
        action => action_name(action),
    }
}

fn change(change: &ResourceChange, generated: Option<&String>) -> impl Json {
    let reason = change.reason.map(|reason| match reason {
        Reason::ReplaceBecauseTainted => "tainted".into(),
        Reason::ReplaceBecauseCannotUpdate => "cannot_update".into(),
        Reason::ReplaceByRequest => "requested".into(),
        Reason::ReplaceByTriggers => "replace_triggered_by".into(),
        other => reason_name(other),
    });
    object(move |it| {
        it.add("resource", address(&change.address))
            .add_some("previous_resource", change.moved_from.as_ref().map(address));
        it.add("action", action_of(change)).add_some("reason", reason.as_ref());
        it.add_some(
            "importing",
            change.importing.as_ref().map(|importing| object(|it| write_importing(it, importing))),
        );
        it.add_some("generated_config", generated);
    })
}

fn invocation(invocation: &ActionInvocation) -> impl Json {
    object(|it| {
        it.add("action_addr", address(&invocation.address));
        let Some(trigger) = &invocation.trigger else {
            it.add("action_trigger", object(|_| {}));
            return;
        };
        let described = object(|it| {
            it.add("triggering_resource", address(&trigger.resource))
                .add("triggering_event", &format!("{:?}", trigger.event));
            it.add("action_trigger_block_index", trigger.block_index).add("actions_list_index", trigger.list_index);
        });
        it.add("lifecycle_trigger", described);
    })
}
