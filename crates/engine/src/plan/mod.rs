//! From a configuration and a state to a plan.

mod actions;
mod change;
mod data;
mod decide;
mod destroy;
mod imports;
mod jobs;
mod managed;
mod outputs;
mod planner;
mod relevant;
mod rounds;
mod skip_destroy;
mod undeclared;

use terrane_config::Inputs;
use terrane_diagnostic::Diagnostic;
use terrane_diagnostic::{OrReport, Reported, Sink};
use terrane_model::{Action, InstanceAddress, Plan, PlanMode, PlanOptions, Refresh, State};
use terrane_value::Value;

pub use actions::ActionCall;
pub use change::{Prior, plan_change, plan_delete};
pub use destroy::destroy_selection;
pub use skip_destroy::loses_its_mark;

use crate::found::Diagnostics;
use crate::graph::{Graph, Selection};
use crate::moves::Moves;
use crate::validate::validate_graph;
use crate::walk::{Files, Phase, Sessions, Setting, Walk, unset};
use crate::{Context, add_new, apply, concluded, tidy};
use planner::Planner;

/// Validates first. A plan that comes with errors is `errored`, and shows how far planning got.
pub fn plan(
    context: &Context,
    state: &State,
    options: &PlanOptions,
    inputs: &Inputs,
    sink: &Sink,
) -> Result<Plan, Reported> {
    Request { context, options, inputs, adoption: None, earlier: None }.plan(state, sink)
}

/// Plans what the `earlier` rounds, now applied, have postponed, and postpones what still cannot be expanded.
pub fn plan_round(
    context: &Context,
    state: &State,
    options: &PlanOptions,
    inputs: &Inputs,
    earlier: &[Plan],
    sink: &Sink,
) -> Result<Plan, Reported> {
    Request { context, options, inputs, adoption: None, earlier: Some(earlier) }.plan(state, sink)
}

/// The `import` command. It gives the state to write.
pub fn import(
    context: &Context,
    state: &State,
    inputs: &Inputs,
    address: &InstanceAddress,
    id: &str,
    sink: &Sink,
) -> Result<State, Reported> {
    let requested = &Value::string(id);
    imports::check_adoptable(context, state, address, requested).or_report(sink)?;
    let options = &PlanOptions { mode: PlanMode::RefreshOnly, refresh: Refresh::Skip, ..PlanOptions::default() };
    let request = Request { context, options, inputs, adoption: Some((address, requested)), earlier: None };
    let plan = request.plan(state, sink)?;
    sink.stop_if_errors()?;
    Ok(State { checks: state.checks.clone(), ..plan.prior_state })
}

#[derive(Clone, Copy)]
struct Request<'a> {
    context: &'a Context<'a>,
    options: &'a PlanOptions,
    inputs: &'a Inputs,
    /// The address and the id of an `import` command.
    adoption: Option<(&'a InstanceAddress, &'a Value)>,
    /// Present if the plan is a round, and may postpone.
    earlier: Option<&'a [Plan]>,
}

impl Request<'_> {
    fn plan(self, state: &State, sink: &Sink) -> Result<Plan, Reported> {
        let mut diagnostics = Diagnostics::new();
        let plan = self.attempt(state.clone(), &mut diagnostics);
        concluded(plan, tidy(diagnostics), sink)
    }

    fn attempt(self, mut state: State, diagnostics: &mut Diagnostics) -> Option<Plan> {
        let Request { context, options, inputs, adoption, .. } = self;
        diagnostics.extend(inputs.missing(context.config.root()).into_iter().map(unset));
        if diagnostics.has_errors() {
            return None;
        }
        // A journal that is replayed to its very end may leave resources without instances.
        state.resources.retain(|_, resource| !resource.instances.is_empty());
        // The command writes the state without showing a plan, so it must not carry out moves.
        let moves =
            if adoption.is_some() { Moves::default() } else { Moves::apply(context.config, &mut state, diagnostics) };
        let graph = &Graph::build_despite_references(context, &state, diagnostics)?;
        add_new(diagnostics, validate_graph(context, graph));
        diagnostics.extend(self.check_options(graph, &moves));
        if diagnostics.has_errors() {
            return None;
        }
        let timestamp = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let (sessions, files) = (&Sessions::default(), Files::for_plan());
        let setting = Setting { context, graph, inputs, sessions, timestamp: Some(&timestamp), files: Some(&files) };
        let mut plan = match options.mode {
            PlanMode::Destroy => destroy::plan(self, setting, &state, &moves, diagnostics),
            _ => self.walk(setting, &state, &moves, diagnostics),
        };
        diagnostics.extend(undeclared::forgetting_warning(&plan.changes));
        diagnostics.extend(skip_destroy::advice(&plan));
        if !diagnostics.has_errors() {
            diagnostics.ok(apply::check_order(graph, &plan));
        }
        self.note_variables(&mut plan);
        plan.prior_state.checks.clear();
        plan.errored = diagnostics.has_errors();
        plan.applyable = !plan.errored && has_effect(&plan);
        Some(Plan { timestamp, files: files.take_reads(), ..plan })
    }

    /// One pass over the configuration, in which every selected instance is refreshed and planned.
    fn walk(self, setting: Setting, state: &State, moves: &Moves, diagnostics: &mut Diagnostics) -> Plan {
        let phase = if self.options.mode == PlanMode::Normal { Phase::Plan } else { Phase::Refresh };
        let walk = Walk::new(setting, phase);
        let plan = Planner::new(&walk, self, state, moves).run();
        diagnostics.extend(walk.take_diagnostics());
        plan
    }

    fn check_options(self, graph: &Graph, moves: &Moves) -> Diagnostics {
        let mut found = graph.still_declared.clone();
        let selection = Selection::for_plan(graph, self.options);
        if self.options.invoke.is_empty() && selection.is_partial() {
            found.ok(moves.check_covered(|address| selection.names_instance(address)));
            found.push(
                Diagnostic::warning("Resource targeting is in effect")
                    .detail("This plan leaves out part of the configuration, so other changes may be pending.")
                    .hint("Run a plan without -target and -exclude afterwards."),
            );
        }
        found.extend(actions::check_invoked(graph, &self.options.invoke));
        if self.options.mode == PlanMode::Normal && !self.options.generate_config {
            found.extend(imports::check_configured(graph));
        }
        found
    }

    fn note_variables(self, plan: &mut Plan) {
        for (name, variable) in &self.context.config.root().variables {
            let given = self.inputs.values.get(name).map(|input| &input.value);
            if variable.ephemeral {
                plan.ephemeral_variables.extend(given.filter(|value| !value.is_null()).map(|_| name.clone()));
            } else {
                plan.variables.extend(given.or(variable.default.as_ref()).map(|value| (name.clone(), value.clone())));
            }
        }
    }
}

fn has_effect(plan: &Plan) -> bool {
    let changes = |it: &terrane_model::ResourceChange| {
        it.action != Action::NoOp || it.moved_from.is_some() || it.importing.is_some()
    };
    plan.changes.iter().any(changes)
        || plan.outputs.iter().any(|output| output.action != Action::NoOp)
        || !plan.invocations.is_empty()
        || plan.options.mode == PlanMode::RefreshOnly && !plan.drift.is_empty()
}
