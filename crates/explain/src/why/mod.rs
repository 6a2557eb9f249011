//! Traces a change to its roots.
//!
//! The configuration is evaluated twice: with the objects as the last apply left them, and as the plan foresees them.
//! Where an expression comes out differently, an object is the cause, and only the parts that differ are followed.
//! Where it does not, an input or the text has changed since. All that feed it are suspects, but for those that the
//! memory of the last apply rules out. A suspect is certain only if it is the one left.
//!
//! A trace goes back and forth between two halves. [`instance`] goes from what the plan does to the arguments that call
//! for it, and [`expression`] from an argument to the inputs and the instances that it reads.

mod cause;
mod evaluations;
mod expression;
mod finding;
mod instance;
mod plan_causes;
mod question;
mod root;
mod site;
mod statement;
mod suspects;
mod telling;
mod tracer;
mod unknown_sources;
mod upstream_causes;
mod value_pair;

use terrane_diagnostic::Diagnostic;
use terrane_engine::{Context, Stage};
use terrane_model::Plan;

use crate::upstream_secrets::with_upstream_secrets_marked;
pub use cause::{Cause, CauseKind, Certainty, Lead, Remembered};
pub use plan_causes::plan_causes;
pub use question::Question;
use tracer::Tracer;
pub use unknown_sources::name_unknown_sources;
pub use upstream_causes::upstream_causes;

/// One tree for each thing that the question names.
pub fn why(context: &Context, plan: &Plan, question: &Question) -> Result<Vec<Cause>, Diagnostic> {
    let plan = with_upstream_secrets_marked(context, plan.clone()).with_outputs_as_secret_as_inputs();
    let Some(stage) = Stage::new(context, &plan) else {
        return Err(Diagnostic::error("The plan cannot be explained")
            .detail("Its configuration does not fit the installed providers.")
            .hint("Run `terrane init`, and plan again."));
    };
    Tracer::new(context, &plan, &stage).answer(question)
}
