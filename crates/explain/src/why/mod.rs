//! Traces a change to its roots.
//!
//! The configuration is evaluated twice: with the objects as the last apply left them, and as the plan foresees them.
//! Where an expression comes out differently, an object is the cause, and only the parts that differ are followed.
//! Where it does not, an input or the text has changed since. No state says which, so all that feed it are listed.

mod attributes;
mod cause;
mod change;
mod existence;
mod expression;
mod loops;
mod names;
mod question;
mod tracer;
mod values;

use terrane_config::Inputs;
use terrane_diagnostic::Diagnostic;
use terrane_engine::{Context, Stage};
use terrane_model::Plan;

pub use cause::{Cause, Certainty, Kind};
pub use question::Question;
use tracer::{Focus, Site, Tracer};

use crate::wording::listed;

/// One tree for each thing that the question names. `inputs` says where root variables were set, if that is known.
pub fn why(
    context: &Context,
    plan: &Plan,
    inputs: Option<&Inputs>,
    question: &Question,
) -> Result<Vec<Cause>, Diagnostic> {
    let plan = &plan.clone().with_outputs_as_secret_as_inputs();
    let stage = Stage::new(context, plan).ok_or_else(|| {
        Diagnostic::error("The plan cannot be explained")
            .detail("Its configuration does not fit the installed providers.")
            .hint("Run `terrane init`, and plan again.")
    })?;
    Tracer::new(context.config, plan, inputs, &stage).answer(question)
}

/// Adds to each error about a `count` or `for_each` that is not known yet where the unknown value comes from.
pub fn name_unknown_sources(context: &Context, plan: &Plan, diagnostics: &mut [Diagnostic]) {
    let is_wanted = plan.errored && !plan.postponed.is_empty();
    let Some(stage) = is_wanted.then(|| Stage::new(context, plan)).flatten() else { return };
    for target in &plan.postponed {
        let Some((module, repetition)) = context.config.repetition(target) else { continue };
        let Some(expression) = repetition.expression() else { continue };
        let mut tracer = Tracer::new(context.config, plan, None, &stage);
        let causes = tracer.trace(&Site::new(module).seeking(Focus::Unknown), expression, &[]);
        let mut sources = Vec::new();
        causes.iter().for_each(|cause| collect_sources(cause, &mut sources));
        let is_its_error = |it: &&mut Diagnostic| it.is_error() && it.span.as_ref() == Some(expression.span());
        if let Some(error) = diagnostics.iter_mut().find(is_its_error).filter(|_| !sources.is_empty()) {
            error.detail = format!("{} The unknown value comes from:\n{}", error.detail, listed(&sources));
        }
    }
}

/// The nearest attributes and functions that are unknown of themselves.
fn collect_sources(cause: &Cause, sources: &mut Vec<String>) {
    match (cause.kind, &cause.span) {
        (Kind::Computed | Kind::Function | Kind::Change, Some(span)) => {
            sources.push(format!("{} ({span})", cause.subject))
        }
        _ => cause.causes.iter().for_each(|cause| collect_sources(cause, sources)),
    }
}
