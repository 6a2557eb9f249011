//! A run from end to end: load, lock, plan, approve, apply, save.
//!
//! Invariant: the state is read under the lock that then covers its writing, and a saved plan is applied only to the
//! very state that it was made from.
//!
//! Every operation starts from an [`Invocation`], and loads as much as it needs: a `Folder`, its `Root`, then `Storage`
//! for the state alone, a `Project` for the configuration with its providers, or a `Run` for both. One process can
//! hold many at once. This crate never prints or reads a terminal: it shows and asks through an [`Operator`].

mod history;
mod install;
mod loading;
mod review;
mod run;
mod saved;
mod state;

pub use install::{
    BackendRequest, InitOperator, InitRequest, InitStep, Initialised, LockRequest, MirrorRequest, get_modules, init,
    lock_providers, mirror_providers,
};
pub use loading::{
    Access, Controls, Folder, Forecast, Forecasts, Invocation, KeepError, Locking, PlannedOutputs, Project, Sources,
};
pub use review::{
    Requirements, Shown, Tests, dependency_graph, installed_modules, load_tests, past_runs, provider_requirements,
    provider_schemas, read_shown, state_schemas, validate, validate_with_queries,
};
pub use run::{
    APPLY_LOCK_PURPOSE, Applied, Generation, Inspection, Milestone, Operator, PLAN_LOCK_PURPOSE, PlanRequest, Rounds,
    Run, Setup, advice_on_ignored_flag, apply, apply_saved, drift, import, journal_settings, plan, query, refresh, why,
    why_saved, write_new_file,
};
pub use saved::{SavedPlan, Secrets, parse as parse_plan_file, read as read_plan_file, write as write_plan_file};
pub use state::{
    EditFiles, Mark, Marked, MoveRequest, Replaced, RootMove, Selected, Workspaces, existing_state, force_unlock, mark,
    move_objects, move_to_root, push_state, read_outputs, read_state, remove_objects, replace_provider,
};
