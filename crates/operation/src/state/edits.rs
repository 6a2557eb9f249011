//! `state mv`, `state rm` and `state replace-provider`.

use terrane_diagnostic::{Diagnostic, Guesses, OrReport, Reported, Severity};
use terrane_model::history::{Step, StepAction};
use terrane_model::{InstanceAddress, ProviderSource, ResourceAddress, Target};
use terrane_store::edit;

use super::editing::{EditFiles, Editing};
use super::stored::existing_state;
use crate::history::Edit;
use crate::loading::{Invocation, Locking};

pub struct MoveRequest<'a> {
    pub from: &'a Target,
    pub to: &'a Target,
    pub source: EditFiles<'a>,
    /// Without a file of its own, the objects stay in the source state.
    pub destination: EditFiles<'a>,
    pub dry_run: bool,
}

pub fn move_objects(invocation: &Invocation, request: &MoveRequest, locking: Option<&Locking>) -> Result<(), Reported> {
    const PURPOSE: &str = "state-mv";
    let sink = invocation.sink;
    let mut source = Editing::open(invocation, request.source, locking, PURPOSE)?;
    let mut other = None;
    if let Some(path) = request.destination.state
        && !source.is_in(&invocation.environment.locate(path))
    {
        other = Some(Editing::open(invocation, request.destination, locking, PURPOSE)?);
    }
    let out_of = existing_state(source.state.as_mut()).or_report(sink)?;
    let into = other.as_mut().map(|other| other.state.get_or_insert_default());
    let moves = edit::move_objects(out_of, into, request.from, request.to).or_report(sink)?;
    terrane_store::transfer::check_none_is_marked(out_of, &moves).or_report(sink)?;
    if request.dry_run {
        return Ok(());
    }
    let Some(other) = other else { return source.save(moved(StepAction::Move, &moves), sink) };
    // The destination comes first: a failure in between leaves an object in both states, and never in neither.
    other.save(moved(StepAction::MoveIn, &moves), sink)?;
    source.save(moved(StepAction::MoveOut, &moves), sink)
}

pub(super) fn moved(action: StepAction, moves: &[edit::Move]) -> Edit {
    let step = |(old, new): &edit::Move| Step { from: Some(old.clone()), ..Step::done(action, new.clone()) };
    Edit::new("state mv", moves.iter().map(step))
}

/// Gives the instances that were forgotten, or would be. It fails if there are none, unless it is a dry run.
pub fn remove_objects(
    invocation: &Invocation,
    targets: &[Target],
    files: EditFiles,
    dry_run: bool,
    locking: Option<&Locking>,
) -> Result<Vec<InstanceAddress>, Reported> {
    let sink = invocation.sink;
    let mut editing = Editing::open(invocation, files, locking, "state-rm")?;
    let state = existing_state(editing.state.as_mut()).or_report(sink)?;
    let mut matched = Vec::new();
    let mut unmatched = Vec::new();
    for (target, instances) in targets.iter().zip(edit::matching(state, targets)) {
        if instances.is_empty() {
            unmatched.push(target);
        }
        matched.extend(instances);
    }
    let severity = if matched.is_empty() && !dry_run { Severity::Error } else { Severity::Advice };
    let guesses = Guesses::default();
    for target in unmatched {
        let hint = guesses.make(|| Some(edit::no_match_hint(state, target)));
        sink.report(matches_nothing(severity, target, hint));
    }
    sink.stop_if_errors()?;

    let mut removed = Vec::new();
    for address in matched {
        // Two targets may name one instance.
        if state.remove_instance(&address).is_some() {
            removed.push(address);
        }
    }
    if !dry_run {
        let steps = removed.iter().map(|address| Step::done(StepAction::Forget, address.clone()));
        editing.save(Edit::new("state rm", steps), sink)?;
    }
    Ok(removed)
}

fn matches_nothing(severity: Severity, target: &Target, hint: Option<String>) -> Diagnostic {
    let summary = if severity == Severity::Error { "Invalid target address" } else { "An address matches nothing" };
    Diagnostic::new(severity, summary)
        .detail(format!("No matching objects found for {target}."))
        .hint(hint.unwrap_or_else(|| "Check the address.".to_owned()))
}

pub enum Replaced {
    NothingMatches,
    Declined,
    /// How many resources have the new provider.
    Done(usize),
}

/// `confirm` is given the resources that would change, if there are any.
pub fn replace_provider(
    invocation: &Invocation,
    from: &ProviderSource,
    to: &ProviderSource,
    files: EditFiles,
    locking: Option<&Locking>,
    confirm: impl FnOnce(&[ResourceAddress]) -> bool,
) -> Result<Replaced, Reported> {
    let mut editing = Editing::open(invocation, files, locking, "state-replace-provider")?;
    let state = existing_state(editing.state.as_mut()).or_report(invocation.sink)?;
    let changed = edit::replace_provider(state, from, to);
    if changed.is_empty() {
        return Ok(Replaced::NothingMatches);
    }
    if !confirm(&changed) {
        return Ok(Replaced::Declined);
    }
    let instances = changed
        .iter()
        .flat_map(|resource| state.resources[resource].instances.keys().map(|key| resource.instance(key.clone())));
    let steps = instances.map(|address| Step::done(StepAction::ReplaceProvider, address));
    let edit = Edit::new("state replace-provider", steps).detail(format!("{from} to {to}"));
    editing.save(edit, invocation.sink)?;
    Ok(Replaced::Done(changed.len()))
}
