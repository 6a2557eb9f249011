//! What every pass over a configuration shares: module instances, named values, providers and conditions.
//!
//! A pass brings its own way to handle resources and data sources, and leaves every other node to `Walk::evaluate`.

mod checks;
mod conditions;
mod deprecated;
mod ephemeral;
mod files;
mod frames;
mod functions;
mod instance;
mod named;
mod providers;
mod repetition;
mod scope;
mod stored;

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use petgraph::graph::DiGraph;
use terrane_config::Inputs;
use terrane_diagnostic::Diagnostic;
use terrane_functions::Library;
use terrane_model::{Event, Mode, Target};

pub use checks::Checks;
pub use conditions::Stage;
pub use files::{Files, Reader};
pub use frames::{Frame, gather};
pub use instance::{Instance, located};
pub use named::{unset, unstorable};
pub use providers::Sessions;
pub use repetition::{Each, check_total, for_each_value};
pub use scope::{BlockScope, OwnValue};
pub use stored::{Loaded, Origin, unmarked};

use crate::Context;
use crate::found::Diagnostics;
use crate::graph::{Graph, Kind, NodeId};
use crate::schedule::{Failed, Outcome, Schedule, Started};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Every variable and resource is unknown, and each block has one instance.
    Validate,
    /// Resources have their stored values, and no condition is checked.
    Inspect,
    /// Like an inspection, but what a plan cannot know stays unknown, such as `timestamp()`.
    Rehearse,
    Plan,
    /// Like a plan, but a failed condition only warns.
    Refresh,
    Apply,
}

impl Phase {
    fn only_looks(self) -> bool {
        matches!(self, Phase::Inspect | Phase::Rehearse)
    }
}

pub struct Walk<'a> {
    pub context: &'a Context<'a>,
    pub graph: &'a Graph<'a>,
    pub phase: Phase,
    pub checks: Checks,
    /// What a plan could not expand, each with the error that has not been reported yet.
    pub unexpanded: Mutex<Vec<(Target, Diagnostic)>>,
    inputs: &'a Inputs,
    sessions: &'a Sessions,
    timestamp: Option<&'a str>,
    files: Option<&'a Arc<Files>>,
    /// By `Reader`.
    libraries: [OnceLock<Library>; files::READERS],
    frames: frames::Frames,
    provider_functions: functions::ProviderFunctions,
    leases: ephemeral::Leases,
    diagnostics: Mutex<Diagnostics>,
}

/// What the walks of one command have in common.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub context: &'a Context<'a>,
    pub graph: &'a Graph<'a>,
    pub inputs: &'a Inputs,
    pub sessions: &'a Sessions,
    /// When the plan was made.
    pub timestamp: Option<&'a str>,
    /// Absent where nothing will be applied.
    pub files: Option<&'a Arc<Files>>,
}

impl<'a> Walk<'a> {
    pub fn new(setting: Setting<'a>, phase: Phase) -> Walk<'a> {
        let Setting { context, graph, inputs, sessions, timestamp, files } = setting;
        Walk {
            context,
            graph,
            phase,
            checks: Checks::default(),
            unexpanded: Mutex::default(),
            inputs,
            sessions,
            timestamp,
            files,
            libraries: Default::default(),
            frames: frames::Frames::new(graph),
            provider_functions: functions::ProviderFunctions::default(),
            leases: ephemeral::Leases::default(),
            diagnostics: Mutex::default(),
        }
    }

    /// Walks the graph of blocks. `block` handles resources and data sources, and `triggers` their action triggers.
    pub fn run<'w>(
        &'w self,
        selected: &[bool],
        block: &(dyn Fn(NodeId) -> Started<'w> + Sync),
        triggers: &(dyn Fn(NodeId) -> Outcome + Sync),
    ) -> Outcome {
        self.schedule(&self.graph.nodes, selected, &|_| 0, &|| false, &|node| match &self.graph.nodes[node].kind {
            Kind::Block(it) if self.phase == Phase::Validate || it.is_stored() => block(node),
            Kind::Triggers(resource) => triggers(*resource).map(|()| None),
            _ => self.evaluate(node).map(|()| None),
        })
    }

    /// Runs a graph, with open ephemeral resources kept alive meanwhile and closed afterwards.
    pub fn schedule<'w, N: Sync, E: Sync>(
        &self,
        graph: &DiGraph<N, E>,
        selected: &[bool],
        rank: &(dyn Fn(NodeId) -> u32 + Sync),
        halted: &(dyn Fn() -> bool + Sync),
        start: &(dyn Fn(NodeId) -> Started<'w> + Sync),
    ) -> Outcome {
        let stopped = || self.context.cancellation.is_cancelled() || halted();
        let parallelism = self.context.parallelism;
        let short_handed = &|workers, error| self.report(too_few_threads(workers, parallelism, &error));
        let schedule = Schedule { graph, selected, rank, parallelism, stopped: &stopped, short_handed };
        // Every graph begins with the nodes of the graph of blocks.
        let name = |node: NodeId| {
            self.graph.nodes.node_weight(node).map_or("(scheduling)".into(), |_| self.graph.name(node).to_string())
        };
        let outcome = self.with_leases(|| match self.context.profile {
            Some(profile) => {
                profile.pass((self.phase, schedule.parallelism), graph, &name, start, |start| schedule.run(start))
            }
            None => schedule.run(start),
        });
        if outcome.is_err() && self.context.cancellation.is_cancelled() {
            self.report(Diagnostic::error("Interrupted").detail("The run stopped before it was complete."));
        }
        outcome
    }

    /// Handles a node that is the same in every pass.
    pub fn evaluate(&self, node: NodeId) -> Outcome {
        let module = self.graph.nodes[node].module;
        match &self.graph.nodes[node].kind {
            Kind::ModuleStart => self.expand_module(module),
            Kind::Variable(variable) => self.set_in_each_frame(node, |frame| self.variable(node, frame, variable)),
            Kind::Local(local) => {
                self.set_in_each_frame(node, |frame| self.scope_of(node, frame).evaluate(&local.value))
            }
            Kind::Output(output) => self.set_in_each_frame(node, |frame| self.output(node, frame, output)),
            Kind::Check(check) => self.check(module, check),
            Kind::Provider(provider) => self.ok(self.configure(module, provider)),
            Kind::Block(block) if block.address.resource.mode == Mode::Ephemeral => self.open_all(node, block),
            Kind::Block(block) => self.configure_actions(node, block),
            Kind::ModuleEnd | Kind::Triggers(_) => Ok(()),
        }
    }

    pub fn emit(&self, event: Event) {
        self.context.observer.observe(&event);
    }

    pub fn report(&self, diagnostics: impl Into<Diagnostics>) {
        self.diagnostics.lock().extend(diagnostics.into());
    }

    /// Reports a failure, and passes on only that there was one.
    pub fn ok<T>(&self, result: Result<T, impl Into<Diagnostics>>) -> Outcome<T> {
        result.map_err(|failure| {
            self.report(failure);
            Failed
        })
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.lock().has_errors()
    }

    pub fn take_diagnostics(&self) -> Diagnostics {
        std::mem::take(&mut self.diagnostics.lock())
    }
}

fn too_few_threads(workers: usize, parallelism: usize, error: &std::io::Error) -> Diagnostic {
    Diagnostic::advice("The run had fewer threads than it wanted")
        .detail(format!("It did {workers} things at a time in place of {parallelism}: {error}."))
        .hint("Raise the limit on virtual memory (ulimit -v) or on processes (ulimit -u), or lower -parallelism.")
}

/// Runs all of them, so that every mistake is reported.
pub fn all(outcomes: impl IntoIterator<Item = Outcome>) -> Outcome {
    let failures = outcomes.into_iter().filter(Result::is_err).count();
    if failures == 0 { Ok(()) } else { Err(Failed) }
}
