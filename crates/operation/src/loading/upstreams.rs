//! Plans a root against what other roots will output, and sees that they did before it is applied.

use std::collections::BTreeMap;

use terrane_builtin::{RemoteStateRequest, StateReader};
use terrane_diagnostic::{Diagnostic, Reported, Sink};
use terrane_engine::{Link, Upstreams, misfit};
use terrane_model::{Action, InstanceAddress, Name, Plan, State, UpstreamRead, change_at};
use terrane_store::{BackendConfig, StatePlace};
use terrane_value::{Type, Value, ValueKind};

use super::project::Project;

/// Knows the roots that write states.
pub trait Forecasts: Sync {
    /// It gives `None` if no known root writes that state.
    fn at(&self, place: &StatePlace) -> Result<Option<Forecast>, Diagnostic>;

    /// What there is to say of their use, once a plan is made.
    fn advice(&self) -> Option<Diagnostic> {
        None
    }
}

#[derive(Clone)]
pub struct Forecast {
    pub root: String,
    /// The names of its sensitive outputs.
    pub secrets: Vec<Name>,
    /// Absent if its state is to be read as it is stored.
    pub planned: Option<PlannedOutputs>,
}

/// What a root's state will hold once its plan is applied.
#[derive(Clone)]
pub struct PlannedOutputs {
    values: BTreeMap<Name, Value>,
    pub changing: Vec<Name>,
    /// Of the state that the plan was made from. The lineage is empty if there was none.
    lineage: String,
    serial: u64,
    /// The plan is another command's, so nothing here ensures that it is applied first.
    is_saved: bool,
}

impl PlannedOutputs {
    pub fn of(plan: &Plan) -> PlannedOutputs {
        let State { lineage, serial, outputs, .. } = &plan.prior_state;
        let mut values: BTreeMap<_, _> =
            outputs.iter().map(|(name, output)| (name.clone(), output.value.clone())).collect();
        let mut changing = Vec::new();
        for output in plan.outputs.iter().filter(|output| output.action != Action::NoOp) {
            changing.push(output.name.clone());
            if output.after.is_null() {
                values.remove(&output.name);
            } else {
                values.insert(output.name.clone(), output.after.unmark_deep().0);
            }
        }
        PlannedOutputs { values, changing, lineage: lineage.clone(), serial: *serial, is_saved: false }
    }

    pub(crate) fn of_saved(plan: &Plan) -> PlannedOutputs {
        PlannedOutputs { is_saved: true, ..PlannedOutputs::of(plan) }
    }

    /// Whether a reader would find something else after the apply than now.
    pub fn differ_from_stored(&self) -> bool {
        !self.changing.is_empty() || self.lineage.is_empty()
    }
}

pub(crate) struct Linker<'a> {
    pub project: &'a Project,
    pub forecasts: &'a dyn Forecasts,
}

impl Upstreams for Linker<'_> {
    fn link(&self, address: &InstanceAddress, config: &Value) -> Result<Option<Link>, Diagnostic> {
        let request = RemoteStateRequest::of(config);
        let backend = BackendConfig::from_value(request.backend, &request.settings)?;
        let place = backend.place(request.workspace, &self.project.folder.environment)?;
        let Some(Forecast { root, secrets, planned }) = self.forecasts.at(&place)? else { return Ok(None) };
        let read = UpstreamRead { address: address.clone(), root, secrets, changing: Vec::new(), serial_before: None };
        let Some(planned) = planned.filter(PlannedOutputs::differ_from_stored) else {
            return Ok(Some(Link { read, foreseen: None }));
        };

        // This also shows now, and not halfway through the apply, that the reader may read the state.
        let stored = read_state(self.project, &request)?.unwrap_or_default();
        if planned.is_saved && (stored.serial != planned.serial || stored.lineage != planned.lineage) {
            return Err(Diagnostic::error(format!("The saved plan of {} is stale", read.root))
                .detail("Its state has changed since that plan was made.")
                .hint("If that plan has been applied, leave its -upstream out. If not, plan that root again."));
        }
        // Another server may have a state under the same name.
        if stored.lineage != planned.lineage {
            return Ok(None);
        }
        let serial_before = planned.is_saved.then_some(planned.serial);
        let read = UpstreamRead { changing: planned.changing, serial_before, ..read };
        Ok(Some(Link { read, foreseen: Some(request.answer(planned.values)) }))
    }
}

fn read_state(project: &Project, request: &RemoteStateRequest) -> Result<Option<State>, Diagnostic> {
    project.installed.other_states.read(request.backend, &request.settings, request.workspace)
}

/// The apply reads these again, but by then it may have destroyed what they were to replace.
pub(crate) fn check_foreseen_reads(project: &Project, plan: &Plan, sink: &Sink) -> Result<(), Reported> {
    for read in &plan.upstream_reads {
        if let Some(change) = change_at(&plan.changes, &read.address).filter(|change| change.is_foreseen_read())
            && let Err(finding) = check_read(project, read, &change.after.unmark_deep().0)
        {
            sink.report(finding.about(&read.address));
        }
    }
    sink.stop_if_errors()
}

fn check_read(project: &Project, read: &UpstreamRead, planned: &Value) -> Result<(), Diagnostic> {
    let root = &read.root;
    let request = RemoteStateRequest::of(planned);
    let is_applied =
        |state: &State| state.open_apply.is_none() && read.serial_before.is_none_or(|before| state.serial > before);
    let Some(state) = read_state(project, &request)?.filter(is_applied) else {
        return Err(Diagnostic::error(format!("The plan of {root} has not been applied"))
            .detail("This plan was made against what that one will output. Nothing was changed.")
            .hint(format!("Apply the plan of {root} first, or plan this root again without it.")));
    };
    let actual = request.answer(state.outputs.into_iter().map(|(name, output)| (name, output.value)));
    let Some(name) = first_broken_promise(planned, &actual) else { return Ok(()) };
    let summary = format!("The outputs of {root} are not those that were planned");
    let cause = format!("Its output {name:?} does not fit what this plan was made against.");
    if read.serial_before.is_some() {
        // Another plan may have been applied there.
        return Err(Diagnostic::error(summary)
            .detail(format!("{cause} Nothing was changed."))
            .hint("Plan this root again."));
    }
    // This run has applied that very plan, so a provider has not kept its word. Within one root that stops nothing.
    Err(Diagnostic::advice(summary)
        .detail(format!("{cause} A change that this makes different will fail."))
        .hint("Plan again afterwards, to see whether anything is left to do."))
}

/// An output that was not known may have turned out null, and is then not stored.
fn first_broken_promise(planned: &Value, actual: &Value) -> Option<Name> {
    let (planned, actual) = (planned.get("outputs")?, actual.get("outputs")?);
    let null = Value::null(Type::Dynamic);
    let mut names = planned.entries()?.iter().chain(actual.entries()?.iter()).map(|(name, _)| name);
    let is_broken = |name: &&Name| match (planned.get(name).unwrap_or(&null), actual.get(name)) {
        (promised, None) if promised.is_unknown() => promised.is_certainly_not_null(),
        (promised, value) => !is_kept(promised, value.unwrap_or(&null)),
    };
    names.find(is_broken).cloned()
}

/// Most providers plan null for what they then store as empty, or the reverse.
fn is_kept(promised: &Value, actual: &Value) -> bool {
    let is_nothing = |value: &Value| {
        let zeros = [Value::from(""), Value::from(false), Value::from(0_u64)];
        value.is_null() || value.element_count() == Some(0) || zeros.contains(value)
    };
    if !promised.is_unknown() && (promised.is_null() || actual.is_null()) {
        return is_nothing(promised) && is_nothing(actual);
    }
    let is_kept_in_parts = || match (promised.kind(), actual.kind()) {
        (ValueKind::Set(promised), ValueKind::Set(actual)) => {
            promised.iter().all(|promised| actual.iter().any(|actual| is_kept(promised, actual)))
                && actual.iter().all(|actual| promised.iter().any(|promised| is_kept(promised, actual)))
        }
        _ => {
            promised.element_count().is_some_and(|count| actual.element_count() == Some(count))
                && promised.steps().all(|(step, part)| actual.child(&step).is_some_and(|other| is_kept(part, other)))
        }
    };
    misfit(promised, actual).is_none() || is_kept_in_parts()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_outputs_must_stay_and_unknown_ones_may_be_anything_of_their_type() {
        let read = |outputs: &[(&str, &Value)]| {
            let outputs = outputs.iter().map(|&(name, value)| (name, value.clone()));
            Value::object([("outputs", Value::object(outputs))])
        };
        let (one, two, unknown) = (&Value::from("1"), &Value::from("2"), &Value::unknown(Type::String));
        let inside = |part: Value| Value::object([("id", one.clone()), ("note", part)]);
        let (unset, empty, set) = (&inside(Value::null(Type::String)), &inside("".into()), &inside("x".into()));
        for (planned, actual, broken) in [
            (read(&[("a", unset)]), read(&[("a", empty), ("b", &Value::from(false))]), None),
            (read(&[("a", unset)]), read(&[("a", set)]), Some("a")),
            (read(&[("a", one), ("b", unknown)]), read(&[("a", one), ("b", two)]), None),
            (read(&[("a", unknown)]), read(&[]), None),
            (read(&[("a", &unknown.clone().refine_not_null())]), read(&[]), Some("a")),
            (read(&[("a", unknown)]), read(&[("a", &Value::from(true))]), Some("a")),
            (read(&[("a", one)]), read(&[("a", two)]), Some("a")),
            (read(&[("a", one)]), read(&[]), Some("a")),
            (read(&[]), read(&[("a", one)]), Some("a")),
        ] {
            assert_eq!(first_broken_promise(&planned, &actual).as_deref(), broken, "{planned:?} {actual:?}");
        }
    }
}
