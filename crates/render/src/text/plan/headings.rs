//! The comment lines above a resource's diff, and the symbol beside it.

use std::fmt::{self, Display};

use terrane_model::{Action, InstanceKey, Reason, ReplaceOrder, ResourceChange};

use crate::diff::Change;
use crate::text::events::{identifier, object};
use crate::{Paint, Style};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Plan,
    Drift,
}

pub const LEGEND: [(Action, &str); 7] = [
    (Action::Create, "create"),
    (Action::Update, "update in-place"),
    (Action::Delete, "destroy"),
    (Action::Replace(ReplaceOrder::DeleteFirst), "destroy and then create replacement"),
    (Action::Replace(ReplaceOrder::CreateFirst), "create replacement and then destroy"),
    (Action::Replace(ReplaceOrder::CreateThenForget), "create replacement and then forget"),
    (Action::Read, "read (data resources)"),
];

pub fn symbol(action: Action, style: Style) -> impl Display {
    fmt::from_fn(move |f| {
        let (plus, minus) = (style.paint(Paint::Green, '+'), style.paint(Paint::Red, '-'));
        match action {
            Action::NoOp => Change::Same.symbol(style).fmt(f),
            Action::Create => Change::Added.symbol(style).fmt(f),
            Action::Update => Change::Changed.symbol(style).fmt(f),
            Action::Delete => Change::Removed.symbol(style).fmt(f),
            Action::Replace(ReplaceOrder::DeleteFirst) => write!(f, "{minus}/{plus}"),
            Action::Replace(ReplaceOrder::CreateFirst) => write!(f, "{plus}/{minus}"),
            Action::Replace(ReplaceOrder::CreateThenForget) => write!(f, "{plus}/{}", style.paint(Paint::Red, '.')),
            Action::Read => write!(f, " {}", style.paint(Paint::Cyan, "<=")),
            Action::Forget => write!(f, " {}", style.paint(Paint::Red, '.')),
        }
    })
}

pub fn write_heading(out: &mut String, change: &ResourceChange, cause: Cause, style: Style) {
    let margin = if change.action == Action::Forget { " " } else { "  " };
    let name = object(&change.address, change.deposed);
    if let (Action::NoOp, Some(from)) = (change.action, &change.moved_from) {
        put!(
            out,
            "{} has moved to {}\n",
            style.paint(Paint::Bold, format_args!("  # {from}")),
            style.paint(Paint::Bold, name)
        );
        return;
    }
    let (before, stressed, after) = fate(change, cause);
    put!(out, "{} {before}", style.paint(Paint::Bold, format_args!("{margin}# {name}")));
    if !stressed.is_empty() {
        put!(out, "{}{after}", style.paint(Paint::Bad, stressed));
    }
    out.push('\n');

    let mut note = |text: &dyn Display| put!(out, "{margin}# ({text})\n");
    if let Some(reason) = &reason(change) {
        note(reason);
    }
    if change.deposed.is_some() && cause == Cause::Plan {
        note(&"left over from a partially-failed replacement of this instance");
    }
    if let Some(from) = &change.moved_from {
        note(&format_args!("moved from {from}"));
    }
    let Some(importing) = &change.importing else { return };
    match (change.action, importing.requested.as_str()) {
        (Action::NoOp, _) if importing.generated_config.is_some() => note(&"config will be generated"),
        (Action::NoOp, _) => {}
        (_, Some(_)) => note(&format_args!("imported from \"{}\"", identifier(&importing.requested))),
        (_, None) => note(&"will be imported first"),
    }
    if change.action.deletes() {
        put!(out, "  # {}\n", style.paint(Paint::Yellow, "Warning: this will destroy the imported resource"));
    }
}

/// What follows the address: the words before those in red, those, and the words after.
fn fate(change: &ResourceChange, cause: Cause) -> (&'static str, &'static str, &'static str) {
    match (change.action, change.reason) {
        (Action::Delete, _) if cause == Cause::Drift => ("has been deleted", "", ""),
        _ if cause == Cause::Drift => ("has changed", "", ""),
        (Action::NoOp, _) => ("will be imported", "", ""),
        (Action::Create, _) => ("will be created", "", ""),
        (Action::Read, _) => ("will be read during apply", "", ""),
        (Action::Update, _) => ("will be updated in-place", "", ""),
        (Action::Replace(_), Some(Reason::ReplaceBecauseTainted)) => ("is tainted, so must be ", "replaced", ""),
        (Action::Replace(_), Some(Reason::ReplaceByRequest)) => ("will be ", "replaced", ", as requested"),
        (Action::Replace(_), Some(Reason::ReplaceByTriggers)) => {
            ("will be ", "replaced", " due to changes in replace_triggered_by")
        }
        (Action::Replace(_), _) => ("must be ", "replaced", ""),
        (Action::Delete, _) => ("will be ", "destroyed", ""),
        (Action::Forget, _) if change.deposed.is_some() => {
            ("will be removed from Terraform state, but ", "will not be destroyed", "")
        }
        (Action::Forget, _) => ("will no longer be managed by Terraform, but ", "will not be destroyed", ""),
    }
}

pub fn reason(change: &ResourceChange) -> Option<String> {
    let (address, key) = (&change.address, &change.address.key);
    if change.action == Action::Forget && change.reason != Some(Reason::ForgotBecauseLifecycleDestroyInState) {
        return change.deposed.is_none().then(|| "destroy = false is set in the configuration".into());
    }
    if change.action == Action::Replace(ReplaceOrder::CreateThenForget) {
        return Some("destroy = false is set in the configuration, so the old object will not be destroyed".into());
    }
    Some(match change.reason? {
        Reason::ReadBecauseConfigUnknown => "config refers to values not yet known".into(),
        Reason::ReadBecauseDependencyPending => "depends on a resource or a module with changes pending".into(),
        Reason::ReadBecauseUpstreamChanges => "reads a root whose outputs will change".into(),
        Reason::ReadBecauseCheckNested => "config will be reloaded to verify a check block".into(),
        Reason::DeleteBecauseNoResourceConfig => format!("because {} is not in configuration", address.resource),
        Reason::DeleteBecauseNoModule => format!("because {} is not in configuration", address.module),
        Reason::DeleteBecauseNoMoveTarget => {
            format!("because {} was moved to {address}, which is not in configuration", change.moved_from.as_ref()?)
        }
        Reason::DeleteBecauseWrongRepetition => match key {
            InstanceKey::None => "because resource uses count or for_each".into(),
            InstanceKey::Index(_) => "because resource does not use count".into(),
            InstanceKey::Key(_) => "because resource does not use for_each".into(),
        },
        Reason::DeleteBecauseCountIndex => format!("because index {key} is out of range for count"),
        Reason::DeleteBecauseEachKey => format!("because key {key} is not in for_each map"),
        Reason::DeleteBecauseEnabledFalse => "because enabled is false".into(),
        Reason::ForgotBecauseLifecycleDestroyInState => "because the state marks it with skip_destroy".into(),
        Reason::ReplaceBecauseTainted
        | Reason::ReplaceBecauseCannotUpdate
        | Reason::ReplaceByRequest
        | Reason::ReplaceByTriggers => return None,
    })
}
