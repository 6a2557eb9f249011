//! The calls for a `list` block, whose results come as a stream.

use std::ops::ControlFlow;

use terrane_diagnostic::Diagnostic;
use terrane_provider::{ListRequest, Listed, ResourceType};
use terrane_value::Type;

use super::exchange::Exchange;
use crate::process::Plugin;
use crate::protocol::values::encode;
use crate::protocol::{Procedure, messages as wire};

pub fn validate(exchange: &mut Exchange<'_>, ty: ResourceType<'_>, request: &ListRequest) -> Result<(), Diagnostic> {
    let request = wire::ValidateListRequest {
        type_name: ty.name.into(),
        config: encode(&request.config, ty.schema.block.ty())?,
        include_resource: encode(&request.include_resource, &Type::Bool)?,
        limit: encode(&request.limit, &Type::Number)?,
    };
    exchange.call::<wire::Verdict>(Procedure::VALIDATE_LIST, &request).map(drop)
}

pub fn gather(
    plugin: &Plugin,
    exchange: &mut Exchange<'_>,
    ty: ResourceType<'_>,
    of: ResourceType<'_>,
    request: &ListRequest,
) -> Result<Vec<Listed>, Diagnostic> {
    let request = wire::ListRequest {
        type_name: ty.name.into(),
        config: encode(&request.config, ty.schema.block.ty())?,
        include_resource: request.include_resource.as_bool().unwrap_or_default(),
        limit: request.limit.as_i64().unwrap_or_default(),
    };
    let mut received = Received { events: Vec::new(), room: request.limit };
    plugin.stream(Procedure::LIST, &request, |event| received.add(event))?;

    let mut found = Vec::new();
    for event in received.events {
        let is_result = is_result(&event);
        let event = exchange.accept(event)?;
        if !is_result {
            continue;
        }
        let identity = exchange.identity(of, event.identity)?;
        if identity.is_null() {
            return Err(plugin.broke_contract(format!("It has listed a {} without an identity.", of.name)));
        }
        let object = exchange.value(of, event.object.filter(|_| request.include_resource))?;
        found.push(Listed { display_name: event.display_name, identity, object });
    }
    Ok(found)
}

/// A stream up to its limit or its first error. Not every provider stops there by itself.
struct Received {
    events: Vec<wire::ListEvent>,
    /// How many more results are wanted.
    room: i64,
}

impl Received {
    fn add(&mut self, event: wire::ListEvent) -> ControlFlow<()> {
        if self.room == 0 {
            return ControlFlow::Break(());
        }
        if is_result(&event) {
            self.room -= 1;
        }
        let is_last = self.room == 0 || has_error(&event);
        self.events.push(event);
        if is_last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

/// An event may only carry a warning.
fn is_result(event: &wire::ListEvent) -> bool {
    !has_error(event) && (event.identity.is_some() || event.diagnostics.is_empty())
}

fn has_error(event: &wire::ListEvent) -> bool {
    event.diagnostics.iter().any(|diagnostic| diagnostic.severity != wire::SEVERITY_WARNING)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `r` is a result, `w` a warning and `e` an error.
    fn event(letter: char) -> wire::ListEvent {
        let problem = |severity| vec![wire::Diagnostic { severity, ..Default::default() }];
        match letter {
            'r' => wire::ListEvent { identity: Some(wire::Identity::default()), ..Default::default() },
            'w' => wire::ListEvent { diagnostics: problem(wire::SEVERITY_WARNING), ..Default::default() },
            _ => wire::ListEvent { diagnostics: problem(1), ..Default::default() },
        }
    }

    #[test]
    fn a_stream_is_read_up_to_its_limit_or_its_first_error() {
        for (sent, limit, kept) in [("rrr", 2, "rr"), ("wrwrr", 2, "wrwr"), ("rer", 5, "re"), ("rr", 0, "")] {
            let mut received = Received { events: Vec::new(), room: limit };
            _ = sent.chars().try_for_each(|letter| received.add(event(letter)));
            assert_eq!(received.events, kept.chars().map(event).collect::<Vec<_>>(), "{sent} up to {limit}");
        }
    }
}
