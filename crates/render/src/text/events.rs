//! Progress lines.

use std::fmt::{self, Display};

use terrane_model::{ActionInvocation, DeposedKey, Event, InstanceAddress, ObjectId, PlanMode};
use terrane_value::{Value, ValueKind};

use crate::progress::{Call, duration};
use crate::{Overdue, Paint, Style, Tally};

/// Some events have no line.
pub fn event(event: &Event, style: Style) -> Option<String> {
    let bold = |text: fmt::Arguments| format!("{}\n", style.paint(Paint::Bold, text));
    let started = |object: &dyn Display, call: Call, id| {
        bold(format_args!("{object}: {}...{}", call.words().starting, known_as(id)))
    };
    let finished = |address, call: Call, elapsed, id| {
        bold(format_args!("{address}: {} complete after {}{}", call.words().noun, duration(elapsed), known_as(id)))
    };
    Some(match *event {
        Event::RefreshStarted { address, deposed, id } => {
            bold(format_args!("{}: Refreshing state...{}", object(address, deposed), known_as(id)))
        }
        Event::Started { address, deposed, operation, id } => {
            started(&object(address, deposed), Call::Resource(operation), id)
        }
        Event::Finished { address, operation, id, elapsed, failed: false, .. } => {
            finished(address, Call::Resource(operation), elapsed, id)
        }
        Event::EphemeralStarted { address, operation } => started(address, Call::Ephemeral(operation), None),
        Event::EphemeralFinished { address, operation, elapsed, failed: false } => {
            finished(address, Call::Ephemeral(operation), elapsed, None)
        }
        Event::EphemeralDeferred { address } => bold(format_args!("{address}: Configuration unknown, deferring...")),
        Event::ImportStarted { address, requested, planned: true } => {
            bold(format_args!("{address}: Preparing import... [{}]", request(requested)))
        }
        Event::ImportStarted { address, requested, planned: false } => {
            bold(format_args!("{address}: Importing from ID {}...", terrane_value::text::quote(requested.as_str()?)))
        }
        Event::ImportPrepared { address } => {
            let prepared = format!("{address}: Import prepared!\n  Prepared {} for import", address.resource.type_name);
            format!("{}\n", style.paint(Paint::Green, prepared))
        }
        Event::Imported { address, requested } => {
            let request = request(requested);
            bold(format_args!("{address}: Importing... [{request}]"))
                + &bold(format_args!("{address}: Import complete [{request}]"))
        }
        Event::ProvisionerStarted { address, provisioner, .. } => {
            bold(format_args!("{address}: Provisioning with '{provisioner}'..."))
        }
        Event::ProvisionerOutput { address, provisioner, line } => {
            let prefix = format!("{address} ({provisioner}):");
            let lines = line.split(['\r', '\n']).map(str::trim_end).filter(|line| !line.is_empty());
            Some(lines.map(|line| format!("{} {line}\n", style.paint(Paint::Bold, &prefix))).collect::<String>())
                .filter(|text| !text.is_empty())?
        }
        Event::ListFinished { listing } => return super::listing::results(listing),
        Event::ActionStarted { invocation } => bold(format_args!("Action started: {}", action(invocation))),
        Event::ActionProgress { invocation, message } => {
            format!("{} {message}\n", style.paint(Paint::Bold, format_args!("Action {}:", action(invocation))))
        }
        Event::ActionFinished { invocation, error: None } => {
            format!("{}\n", style.paint(Paint::Good, format_args!("Action complete: {}", action(invocation))))
        }
        Event::ActionFinished { invocation, error: Some(error) } => {
            format!("{}\n", style.paint(Paint::Bad, format_args!("Action failed: {} - {error}", action(invocation))))
        }
        Event::Finished { .. }
        | Event::EphemeralFinished { .. }
        | Event::RefreshFinished { .. }
        | Event::ListStarted { .. }
        | Event::PlanStarted { .. }
        | Event::BlockPlanned
        | Event::PlanEnded
        | Event::ReadAheadStarted { .. }
        | Event::ReadAheadFinished { .. }
        | Event::Throttled { .. }
        | Event::Forgotten { .. }
        | Event::ProvisionerFinished { .. } => return None,
    })
}

pub fn overdue(overdue: &Overdue, style: Style) -> String {
    let Overdue { address, deposed, call, id, elapsed } = overdue;
    let id = id.as_ref().map(|id| format!("{id}, ")).unwrap_or_default();
    let (doing, minutes, seconds) =
        (call.words().starting.to_lowercase(), elapsed.as_secs() / 60, elapsed.as_secs() % 60);
    let line = format!("{}: Still {doing}... [{id}{minutes:02}m{seconds:02}s elapsed]", object(address, *deposed));
    format!("{}\n", style.paint(Paint::Bold, line))
}

/// Has each of these lines say which of many roots it is about.
pub fn of_root(root: &str, lines: &str, style: Style) -> String {
    lines.lines().map(|line| format!("{} {line}\n", style.paint(Paint::Cyan, format_args!("[{root}]")))).collect()
}

pub fn applied(tally: &Tally, mode: PlanMode, style: Style) -> String {
    format!("\n{}\n", style.paint(Paint::Good, tally.applied(mode)))
}

pub(super) fn object(address: &InstanceAddress, deposed: Option<DeposedKey>) -> impl Display {
    fmt::from_fn(move |f| match deposed {
        Some(key) => write!(f, "{address} (deposed object {key})"),
        None => address.fmt(f),
    })
}

fn known_as(id: Option<ObjectId>) -> impl Display {
    fmt::from_fn(move |f| id.iter().try_for_each(|id| write!(f, " [{}={}]", id.attribute, id.value)))
}

/// As in `id=i-123` or `identity=name=a,region=b`.
fn request(requested: &Value) -> String {
    format!("{}={}", if requested.entries().is_some() { "identity" } else { "id" }, identifier(requested))
}

pub(super) fn identifier(value: &Value) -> String {
    match value.kind() {
        _ if value.is_sensitive() => "(sensitive value)".into(),
        ValueKind::String(text) => text.into(),
        ValueKind::Number(number) => number.to_string(),
        ValueKind::Bool(flag) => flag.to_string(),
        ValueKind::Null => "<null>".into(),
        ValueKind::Unknown => "<unknown>".into(),
        ValueKind::List(items) | ValueKind::Set(items) | ValueKind::Tuple(items) => {
            format!("[{}]", items.iter().map(identifier).collect::<Vec<_>>().join(","))
        }
        ValueKind::Map(entries) | ValueKind::Object(entries) => {
            entries.iter().map(|(name, part)| format!("{name}={}", identifier(part))).collect::<Vec<_>>().join(",")
        }
    }
}

fn action(invocation: &ActionInvocation) -> String {
    let trigger = invocation.trigger.as_ref().map_or("CLI".into(), |trigger| trigger.resource.to_string());
    format!("{} (triggered by {trigger})", invocation.address)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use terrane_model::Operation;
    use terrane_value::Type;

    use super::*;

    #[test]
    fn events_read_as_terraforms_progress_lines() {
        let (address, deposed) = (&"a.b".parse().unwrap(), Some(DeposedKey(0xbeef)));
        let (id, elapsed) = (Some(ObjectId { attribute: "id", value: "x" }), Duration::from_secs(61));
        let identity = &Value::object([("name", Value::from("n")), ("region", Value::null(Type::String))]);
        let finished = |failed| Event::Finished { address, deposed, operation: Operation::Update, id, elapsed, failed };
        for (given, expected) in [
            (
                Event::Started { address, deposed, operation: Operation::Delete, id },
                "a.b (deposed object 0000beef): Destroying... [id=x]\n",
            ),
            (finished(false), "a.b: Modifications complete after 1m1s [id=x]\n"),
            (finished(true), ""),
            (
                Event::ImportStarted { address, requested: identity, planned: true },
                "a.b: Preparing import... [identity=name=n,region=<null>]\n",
            ),
            (Event::ProvisionerOutput { address, provisioner: "p", line: " 1% \r\r2%" }, "a.b (p):  1%\na.b (p): 2%\n"),
        ] {
            assert_eq!(event(&given, Style::PLAIN).unwrap_or_default(), expected);
        }
    }
}
