//! `taint` and `untaint`.

use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, OrReport, Reported, Severity};
use terrane_model::history::{Step, StepAction};
use terrane_model::{InstanceAddress, Mode};
use terrane_store::edit;

use super::editing::Editing;
use crate::history::Edit;
use crate::loading::{Access, Invocation, Storage};

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Tainted,
    Sound,
}

#[derive(PartialEq)]
pub enum Marked {
    Done,
    /// There is no such instance, and that was allowed.
    Missing,
}

pub fn mark(
    invocation: &Invocation,
    address: &InstanceAddress,
    mark: Mark,
    allow_missing: bool,
    access: &Access,
) -> Result<Marked, Reported> {
    let sink = invocation.sink;
    if address.resource.mode != Mode::Managed {
        let refusal = Diagnostic::error(format!("{address} cannot be tainted"));
        return Err(sink.fail(refusal.detail("Only managed resources are replaced.")));
    }
    let (purpose, action) =
        if mark == Mark::Tainted { ("taint", StepAction::Taint) } else { ("untaint", StepAction::Untaint) };
    let storage = Storage::load(invocation)?;
    let store = storage.open_locked(access, purpose).or_report(sink)?;
    let mut editing = Editing::read(storage, store, &access.files, invocation)?;
    let state = editing.state.get_or_insert_default();
    let Some(object) = state.instance_mut(address).and_then(|instance| instance.current.as_mut()) else {
        let severity = if allow_missing { Severity::Warning } else { Severity::Error };
        sink.report(
            Diagnostic::new(severity, "No such resource instance")
                .detail(format!("The state has no current object at {address}."))
                .hint(edit::no_match_hint(state, address)),
        );
        sink.stop_if_errors()?;
        return Ok(Marked::Missing);
    };
    if mark == Mark::Sound && !object.tainted {
        let refusal = Diagnostic::error("Resource instance is not tainted");
        return Err(sink.fail(refusal.detail(format!("{address} has no mark to take off."))));
    }
    Arc::make_mut(object).tainted = mark == Mark::Tainted;
    editing.save(Edit::new(purpose, [Step::done(action, address.clone())]), sink)?;
    Ok(Marked::Done)
}
