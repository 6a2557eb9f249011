//! The lines of `-json` that tell a run's progress.

use std::fmt::Display;
use std::time::Duration;

use terrane_model::{ActionInvocation, Event, InstanceAddress, ObjectId, Operation};

use super::{address, info, list};
use crate::Overdue;
use crate::json::writer::{Members, object};
use crate::progress::{Call, Words, duration, whole_seconds};

/// Some events are not part of the stream.
pub fn event(event: &Event) -> Option<String> {
    Some(match *event {
        Event::RefreshStarted { address, id, .. } => hook("refresh_start", address, "Refreshing state...", id, |_| {}),
        Event::RefreshFinished { address, id, .. } => hook("refresh_complete", address, "Refresh complete", id, |_| {}),
        Event::Started { address, operation, id, .. } => started(address, Call::Resource(operation), id),
        // Terraform tells of a failed read only by its diagnostic.
        Event::Finished { operation: Operation::Read, failed: true, .. } => return None,
        Event::Finished { address, operation, id, elapsed, failed, .. } => {
            finished(address, Call::Resource(operation), id, elapsed, failed)
        }
        Event::EphemeralStarted { address, operation } => started(address, Call::Ephemeral(operation), None),
        Event::EphemeralFinished { address, operation, elapsed, failed } => {
            finished(address, Call::Ephemeral(operation), None, elapsed, failed)
        }
        Event::ProvisionerStarted { address, provisioner, .. } => {
            let message = format!("Provisioning with '{provisioner}'...");
            hook("provision_start", address, message, None, |it| _ = it.add("provisioner", provisioner))
        }
        Event::ProvisionerOutput { address, provisioner, line } => {
            let lines = line.split(['\r', '\n']).map(str::trim_end).filter(|line| !line.is_empty());
            let event = |line| {
                let message = format!("({provisioner}): {line}");
                hook("provision_progress", address, message, None, |it| {
                    _ = it.add("provisioner", provisioner).add("output", line)
                })
            };
            Some(lines.map(event).collect::<String>()).filter(|text| !text.is_empty())?
        }
        Event::ProvisionerFinished { address, provisioner, failed, .. } => {
            let outcome = if failed { "errored" } else { "complete" };
            let message = format!("({provisioner}) Provisioning {outcome}");
            hook(&format!("provision_{outcome}"), address, message, None, |it| _ = it.add("provisioner", provisioner))
        }
        Event::ListStarted { address, config } => list::started(address, config),
        Event::ListFinished { listing } => list::finished(listing),
        Event::ActionStarted { invocation } => action("action_start", invocation, "Action started", None),
        Event::ActionProgress { invocation, message } => {
            action("action_progress", invocation, message, Some("message"))
        }
        Event::ActionFinished { invocation, error: None } => {
            action("action_complete", invocation, "Action complete", None)
        }
        Event::ActionFinished { invocation, error: Some(error) } => {
            action("action_errored", invocation, error, Some("error"))
        }
        Event::ImportStarted { .. }
        | Event::ImportPrepared { .. }
        | Event::Imported { .. }
        | Event::Forgotten { .. }
        | Event::PlanStarted { .. }
        | Event::BlockPlanned
        | Event::PlanEnded
        | Event::ReadAheadStarted { .. }
        | Event::ReadAheadFinished { .. }
        | Event::Throttled { .. }
        | Event::EphemeralDeferred { .. } => return None,
    })
}

pub fn overdue(overdue: &Overdue) -> String {
    let (words, elapsed) = (words_of(overdue.call), overdue.elapsed);
    let message = format!("Still {}... [{} elapsed]", words.starting.to_lowercase(), duration(elapsed));
    hook(&kind(overdue.call, "progress"), &overdue.address, message, None, |it| {
        it.add("action", words.verb).add("elapsed_seconds", whole_seconds(elapsed));
    })
}

fn hook(
    kind: &str,
    resource: &InstanceAddress,
    message: impl Display,
    id: Option<ObjectId>,
    fill: impl FnOnce(&mut Members),
) -> String {
    let known_as = id.map(|id| format!(" [{}={}]", id.attribute, id.value)).unwrap_or_default();
    let details = object(|it| {
        it.add("resource", address(resource));
        fill(it);
        it.add_some("id_key", id.map(|id| id.attribute)).add_some("id_value", id.map(|id| id.value));
    });
    info(kind, format_args!("{resource}: {message}{known_as}"), |it| _ = it.add("hook", details))
}

/// The stream calls the read of a data source a refresh, though the terminal does not.
fn words_of(call: Call) -> Words {
    match call {
        Call::Resource(Operation::Read) => Words { starting: "Refreshing", noun: "Refresh", ..call.words() },
        _ => call.words(),
    }
}

fn kind(call: Call, stage: &str) -> String {
    format!("{}_{stage}", if matches!(call, Call::Resource(_)) { "apply" } else { "ephemeral_op" })
}

fn started(resource: &InstanceAddress, call: Call, id: Option<ObjectId>) -> String {
    let words = words_of(call);
    hook(&kind(call, "start"), resource, format_args!("{}...", words.starting), id, |it| {
        _ = it.add("action", words.verb)
    })
}

fn finished(resource: &InstanceAddress, call: Call, id: Option<ObjectId>, elapsed: Duration, failed: bool) -> String {
    let (words, outcome) = (words_of(call), if failed { "errored" } else { "complete" });
    let message = format!("{} {outcome} after {}", words.noun, duration(elapsed));
    let id = if failed { None } else { id };
    hook(&kind(call, outcome), resource, message, id, |it| {
        it.add("action", words.verb).add("elapsed_seconds", whole_seconds(elapsed));
    })
}

/// `member` names the member that holds `text`, if one does.
fn action(kind: &str, invocation: &ActionInvocation, text: &str, member: Option<&str>) -> String {
    let details = object(|it| {
        it.add("action", address(&invocation.address));
        if let Some(member) = member {
            _ = it.add(member, text);
        }
        let Some(trigger) = &invocation.trigger else {
            it.add("invoke", object(|_| {}));
            return;
        };
        let lifecycle = object(|it| {
            it.add("resource", address(&trigger.resource)).add("trigger_index", trigger.block_index);
            it.add("actions_index", trigger.list_index).add("trigger_event", &format!("{:?}", trigger.event));
        });
        it.add("lifecycle", lifecycle);
    });
    info(kind, format_args!("{}: {text}", invocation.address), |it| _ = it.add("hook", details))
}
