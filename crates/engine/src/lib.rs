//! Validates, plans and applies a configuration.
//!
//! Validation and planning walk a graph of blocks, and an apply walks a graph of steps. One scheduler runs both, and
//! one evaluator serves both. The engine reports events, and knows no terminal, socket or state file.
//!
//! The modules below stand in layers, the lowest first. No two of them import each other, and a test sees to that.

// What knows nothing of a configuration.
mod digraph;
mod halt;
mod id;
mod messages;
mod pacing;
mod profile;
mod schedule;

// What the caller hands in, and the rules of each kind of walk.
mod context;
mod policy;
mod rules;

// Pure functions of the configuration, the schemas, the state and the plan.
mod graph;
mod moves;
mod object;
mod skip_destroy;
mod steps;

// The parts of a walk, and the walk that holds them.
mod conditions;
mod evaluation;
mod foresight;
mod providers;
mod walk;

// What more than one kind of walk does with an instance, with a node, and with the whole graph.
mod instance;
mod nodes;
mod validation;

// The entry points. None of them imports another.
mod apply;
mod inspect;
mod plan;
mod validate;

pub use apply::{apply, planned_inputs};
pub use conditions::ErrorMessage;
pub use context::{Context, Link, Upstreams};
pub use evaluation::{Each, Repeated, for_each_keys, key_of_read, repeat};
pub use inspect::{Configured, Rehearsal, Stage, Substitutes, Trial, Trials, dependency_graph, inspect};
pub use object::misfit;
pub use pacing::{Accounts, Overall, Parallelism};
pub use plan::{Generate, import, plan, plan_round, query, refresh};
pub use policy::{Overrides, Policy, ProviderOverride};
pub use profile::Profile;
pub use validate::validate;
