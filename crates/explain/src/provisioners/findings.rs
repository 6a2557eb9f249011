//! Decides what one change means for the provisioners of its instance.

use terrane_config::When;
use terrane_model::state::Object;
use terrane_model::{Action, ReplaceOrder, ResourceChange};

use super::declared::Declared;

/// The advice on one block comes in the order of these variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finding {
    Skipped(SkipReason),
    /// The create-time provisioners have changed since the object was created.
    Edited,
    RunsOnDestroy,
    RunsOnCreate,
}

/// Why a deleted object's destroy-time provisioners do not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SkipReason {
    Tainted,
    Deposed,
    ReplacedCreateFirst,
    BlockGone,
    ProvisionersGone,
}

/// `object` is the one that the state has for the change.
pub fn findings(change: &ResourceChange, object: Option<&Object>, declared: Declared) -> Vec<Finding> {
    let mut findings = Vec::new();
    if matches!(change.action, Action::Create | Action::Replace(_)) && declared.has_any_at(When::Create) {
        findings.push(Finding::RunsOnCreate);
    }
    let Some(object) = object else { return findings };
    match change.action {
        action if action.deletes() => findings.extend(on_delete(change, object, declared)),
        Action::NoOp | Action::Update if is_edited(object, declared) => findings.push(Finding::Edited),
        _ => {}
    }
    findings
}

fn on_delete(change: &ResourceChange, object: &Object, declared: Declared) -> Option<Finding> {
    let has_some = declared.has_any_at(When::Destroy);
    let had_some = object.provisioners.as_ref().is_some_and(|memory| memory.on_destroy);
    if !has_some && !had_some {
        return None;
    }
    let finding = if change.deposed.is_some() {
        Finding::Skipped(SkipReason::Deposed)
    } else if object.tainted {
        Finding::Skipped(SkipReason::Tainted)
    } else if change.action == Action::Replace(ReplaceOrder::CreateFirst) {
        Finding::Skipped(SkipReason::ReplacedCreateFirst)
    } else if has_some {
        Finding::RunsOnDestroy
    } else if declared.resource.is_some() {
        Finding::Skipped(SkipReason::ProvisionersGone)
    } else {
        Finding::Skipped(SkipReason::BlockGone)
    };
    Some(finding)
}

fn is_edited(object: &Object, declared: Declared) -> bool {
    let Some(resource) = declared.resource else { return false };
    let Some(memory) = &object.provisioners else { return false };
    let Some(fingerprint) = &memory.created_with else { return false };
    declared.has_any_at(When::Create) && resource.provisioners_differ_from(fingerprint)
}
