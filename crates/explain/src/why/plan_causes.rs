//! The root causes of a plan's changes, to be saved with it.

use terrane_engine::{Context, Stage};
use terrane_model::{Action, ChangeCauses, Mode, Plan, PlanCauses, PlanMode, ResourceChange, RootCause, change_at};

use super::cause::{Cause, CauseKind, Certainty};
use super::site::Site;
use super::tracer::Tracer;
use crate::upstream_secrets::with_upstream_secrets_marked;

const MOST_CHANGES: usize = 500;
/// No further change is traced once this many expressions have been.
const MOST_STEPS: usize = 200_000;

/// The gravest changes are traced first, and the rest of a large plan only counted.
pub fn plan_causes(context: &Context, plan: &Plan) -> PlanCauses {
    if !has_something_to_explain(plan) {
        return PlanCauses::default();
    }
    let plan = with_upstream_secrets_marked(context, plan.clone()).with_outputs_as_secret_as_inputs();
    let mut changes: Vec<&ResourceChange> = plan.changes.iter().filter(|change| is_traced(change)).collect();
    changes.sort_by_cached_key(|change| urgency(&plan, change));
    let mut causes = PlanCauses { changes: Vec::new(), untraced: changes.len() };
    let Some(stage) = Stage::new(context, &plan) else { return causes };
    let mut tracer = Tracer::new(context, &plan, &stage);
    let mut steps = 0;
    for change in changes.into_iter().take(MOST_CHANGES) {
        let finding = tracer.change(&Site::new(change.address.module.clone()), change);
        let roots = finding.map(|finding| roots_of(&tracer.tell(&finding), change)).unwrap_or_default();
        causes.changes.push(ChangeCauses { address: change.address.clone(), deposed: change.deposed, roots });
        causes.untraced -= 1;
        steps += tracer.begin_another_answer();
        if steps >= MOST_STEPS {
            break;
        }
    }
    causes
}

/// A destroy is its own cause, and so is a first apply.
fn has_something_to_explain(plan: &Plan) -> bool {
    let had_objects = !plan.drift.is_empty()
        || plan.prior_state.instances().any(|(address, ..)| address.resource.mode == Mode::Managed);
    plan.options.mode == PlanMode::Normal && had_objects && plan.changes.iter().any(is_traced)
}

fn is_traced(change: &ResourceChange) -> bool {
    match change.action {
        Action::NoOp => false,
        Action::Delete => change.address.resource.mode == Mode::Managed,
        _ => true,
    }
}

/// The lowest comes first.
fn urgency(plan: &Plan, change: &ResourceChange) -> u8 {
    match change.action {
        Action::Delete | Action::Replace(_) => 0,
        _ if change_at(&plan.drift, &change.address).is_some() => 1,
        Action::Update | Action::Forget => 2,
        _ => 3,
    }
}

fn roots_of(tree: &Cause, change: &ResourceChange) -> Vec<RootCause> {
    let mut roots = Vec::new();
    for certainty in [Certainty::Certain, Certainty::Possible] {
        for root in tree.roots(certainty) {
            roots.push(RootCause {
                subject: root.subject.clone(),
                statement: root.statement.clone(),
                place: root.span.as_ref().map(|span| format!("{}:{}", span.source().name(), span.start().line)),
                is_certain: certainty == Certainty::Certain,
                is_undone_drift: root.kind == CauseKind::Drift && change.address.is_named_by(&root.subject),
            });
        }
    }
    roots
}
