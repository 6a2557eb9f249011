//! Validates, plans and applies a configuration.
//!
//! Validation and planning walk a graph of blocks, and an apply walks a graph of steps. One scheduler runs both, and
//! one evaluator serves both. The engine reports events, and knows no terminal, socket or state file.

mod apply;
mod digraph;
mod found;
mod graph;
mod inspect;
mod moves;
mod object;
mod plan;
mod policy;
mod profile;
mod rehearsal;
mod schedule;
mod validate;
mod walk;

use terrane_config::Config;
use terrane_diagnostic::{Diagnostic, Reported, Sink, Span};
use terrane_environment::Environment;
use terrane_model::Observer;
use terrane_provider::{Cancellation, Providers, Provisioners};

use crate::found::Diagnostics;
pub use apply::{apply, planned_inputs};
pub use inspect::{dependency_graph, inspect};
pub use plan::{import, plan, plan_round};
pub use policy::{Overrides, Policy, ProviderOverride};
pub use profile::Profile;
pub use rehearsal::{Configured, Rehearsal, Stage, Substitutes};
pub use validate::validate;
pub use walk::Each;

pub struct Context<'a> {
    pub config: &'a Config,
    /// Must hold `terraform.io/builtin/terraform` too.
    pub providers: &'a Providers,
    pub provisioners: &'a dyn Provisioners,
    pub workspace: &'a str,
    pub environment: &'a Environment,
    pub parallelism: usize,
    pub observer: &'a dyn Observer,
    pub cancellation: &'a Cancellation,
    pub profile: Option<&'a Profile>,
    pub policy: Policy<'a>,
}

/// Reports what was found. A result is absent only beside an error.
fn concluded<T>(result: Option<T>, found: Diagnostics, sink: &Sink) -> Result<T, Reported> {
    sink.report_all(found);
    match result {
        Some(result) => Ok(result),
        None => sink.stop_if_errors().and_then(|()| Err(sink.fail(Diagnostic::error("The run was interrupted")))),
    }
}

/// Adds what evaluation found, less its stumbles over the wrong references that building the graph has reported.
fn add_new(reported: &mut Diagnostics, found: Diagnostics) {
    let wrong: Vec<_> = reported.iter().filter(|it| it.is_error()).filter_map(|it| it.span.clone()).collect();
    let overlap = |a: &Span, b: &Span| {
        a.source().name() == b.source().name() && a.bytes().start < b.bytes().end && b.bytes().start < a.bytes().end
    };
    reported
        .extend(found.into_iter().filter(|it| !it.span.iter().any(|span| wrong.iter().any(|at| overlap(span, at)))));
}

/// Puts diagnostics in the order of the source, whatever the threads did, and drops repeats.
///
/// Validation finds a block's warnings without an instance key, and the plan then finds them for each instance.
fn tidy(diagnostics: Diagnostics) -> Diagnostics {
    let mut all: Vec<_> = diagnostics.into_iter().collect();
    all.sort_by_cached_key(|it| {
        let place = it.span.as_ref().map(|span| (span.source().name().to_owned(), span.bytes().start));
        (place, it.summary.clone(), it.detail.clone(), it.address.clone())
    });
    all.dedup_by(|later, earlier| {
        let alike = (later.severity, &later.span, &later.summary, &later.detail)
            == (earlier.severity, &earlier.span, &earlier.summary, &earlier.detail);
        alike && (later.address == earlier.address || earlier.address.is_none())
    });
    all.into_iter().collect()
}
