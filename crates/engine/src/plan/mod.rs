//! From a configuration and a state to a plan.

mod actions;
mod ahead;
mod assemble;
mod block;
mod course;
mod data;
mod destroy;
mod early;
mod expand;
mod generated;
mod imports;
mod jobs;
mod managed;
mod open_moves;
mod options;
mod outputs;
mod planner;
mod prior;
mod query;
mod relevant;
mod replace_triggers;
mod request;
mod rounds;
mod run;
mod undeclared;

use std::sync::Arc;

use terrane_config::Inputs;
use terrane_diagnostic::{OrReport, Reported, Sink};
use terrane_model::{InstanceAddress, Listing, Plan, PlanMode, PlanOptions, Refresh, ResourceChange, State};
use terrane_value::Value;

use self::destroy::plan_destroy;
use self::open_moves::protect_open_moves;
use self::options::check_options;
pub use self::query::Generate;
use self::query::{Query, list_targets};
use self::request::{Adoption, Request};
use self::run::walk_and_plan;
use self::undeclared::warn_of_forgetting;
use crate::context::Context;
use crate::evaluation::{FileLog, Files};
use crate::graph::Graph;
use crate::messages::report_tidily;
use crate::moves::Moves;
use crate::nodes::unset;
use crate::providers::Sessions;
use crate::skip_destroy::advise_of_marks;
use crate::steps::check_order;
use crate::validation::validated_graph;
use crate::walk::Setting;

/// Validates first. A plan that comes with errors is `errored`, and shows how far planning got.
pub fn plan(
    context: &Context,
    state: &State,
    options: &PlanOptions,
    inputs: &Inputs,
    sink: &Sink,
) -> Result<Plan, Reported> {
    let request = Request::of(options);
    report_tidily(sink, |sink| check_and_plan(context, state, inputs, request, sink))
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
    let request = Request { earlier_rounds: Some(earlier), ..Request::of(options) };
    report_tidily(sink, |sink| check_and_plan(context, state, inputs, request, sink))
}

/// The `refresh` command. It gives the state to write.
pub fn refresh(
    context: &Context,
    state: &State,
    options: &PlanOptions,
    inputs: &Inputs,
    sink: &Sink,
) -> Result<State, Reported> {
    let request = Request { is_for_state: true, ..Request::of(options) };
    let plan = report_tidily(sink, |sink| check_and_plan(context, state, inputs, request, sink))?;
    sink.stop_if_errors()?;
    Ok(plan.prior_state)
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
    let adoption = Adoption { address, id: &Value::string(id) };
    imports::check_adoptable(context, state, adoption).or_report(sink)?;
    let options = &PlanOptions { mode: PlanMode::RefreshOnly, refresh: Refresh::Skip, ..PlanOptions::default() };
    let request = Request { adoption: Some(adoption), is_for_state: true, ..Request::of(options) };
    let plan = report_tidily(sink, |sink| check_and_plan(context, state, inputs, request, sink))?;
    sink.stop_if_errors()?;
    Ok(State { checks: state.checks.clone(), ..plan.prior_state })
}

/// The `query` command: a plan of the lists and of what they need, without a refresh. It gives what each list has
/// found, even if others have failed.
pub fn query(context: &Context, state: &State, inputs: &Inputs, generate: Generate, sink: &Sink) -> Vec<Listing> {
    let Ok(targets) = list_targets(context.config).or_report(sink) else { return Vec::new() };
    let options = &PlanOptions { targets, refresh: Refresh::Skip, ..PlanOptions::default() };
    let query = Query::new(generate);
    let request = Request { query: Some(&query), ..Request::of(options) };
    _ = report_tidily(sink, |sink| check_and_plan(context, state, inputs, request, sink));
    query.into_listings()
}

/// Fails if planning could not begin. `sink` has had no error so far.
fn check_and_plan(
    context: &Context,
    state: &State,
    inputs: &Inputs,
    request: Request,
    sink: &Sink,
) -> Result<Plan, Reported> {
    sink.report_all(inputs.missing(context.config.root()).into_iter().map(unset));
    sink.stop_if_errors()?;
    let mut state = state.clone();
    // A journal that is replayed to its very end may leave resources without instances.
    state.resources.retain(|_, resource| !resource.instances.is_empty());
    // A refresh-only apply stores null for an output that it cannot know. To a plan that is no output.
    state.outputs.retain(|_, output| !output.value.is_null());
    // The `import` command writes the state without showing a plan, so it must not carry out moves.
    let moves =
        if request.adoption.is_some() { Moves::default() } else { Moves::apply(context.config, &mut state, sink) };
    let graph = &validated_graph(context, &state, sink)?;
    if request.query.is_none() {
        check_options(graph, request.options, &moves, sink);
    }
    sink.stop_if_errors()?;

    let timestamp = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let file_log = Arc::new(FileLog::default());
    let files = &Files::Logged(file_log.clone());
    let sessions = &Sessions::new(context);
    let setting = Setting { context, graph, inputs, sessions, plan_timestamp: Some(&timestamp), files, sink };
    let mut plan = match request.options.mode {
        PlanMode::Destroy => plan_destroy(setting, request, &state, &moves),
        PlanMode::Normal | PlanMode::RefreshOnly => walk_and_plan(setting, request, &state, &moves),
    };
    sink.report_all(file_log.take_advice());
    note_variables(context, inputs, &mut plan);
    conclude(graph, &mut plan, sink);
    Ok(Plan { timestamp, files: file_log.take(), ..plan })
}

/// A plan holds the value of each variable, but only the name of an ephemeral one.
fn note_variables(context: &Context, inputs: &Inputs, plan: &mut Plan) {
    for (name, variable) in &context.config.root().variables {
        let given = inputs.values.get(name).map(|input| &input.value);
        if variable.ephemeral {
            if given.is_some_and(|value| !value.is_null()) {
                plan.ephemeral_variables.push(name.clone());
            }
        } else if let Some(value) = given.or(variable.default.as_ref()) {
            plan.variables.insert(name.clone(), value.clone());
        }
    }
}

/// Looks at the plan as a whole, and says whether it can be applied.
fn conclude(graph: &Graph, plan: &mut Plan, sink: &Sink) {
    warn_of_forgetting(&plan.changes, sink);
    advise_of_marks(graph, plan, sink);
    protect_open_moves(plan, sink);
    if !sink.has_errors()
        && let Err(error) = check_order(graph, plan)
    {
        sink.report(error);
    }
    plan.prior_state.checks.clear();
    plan.errored = sink.has_errors();
    plan.applyable = !plan.errored && has_effect(plan);
}

fn has_effect(plan: &Plan) -> bool {
    plan.has_changes_of_its_own() || plan.changes.iter().any(ResourceChange::is_foreseen_read)
}
