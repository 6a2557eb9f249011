//! Says where the unknown value in a `count` or a `for_each` comes from.

use terrane_diagnostic::Diagnostic;
use terrane_engine::{Context, Stage};
use terrane_model::Plan;

use super::cause::{Cause, CauseKind};
use super::site::{Focus, Site};
use super::tracer::Tracer;
use crate::wording::listed;

/// Adds the sources to each error about a `count` or `for_each` that is not known yet.
pub fn name_unknown_sources(context: &Context, plan: &Plan, diagnostics: &mut [Diagnostic]) {
    if !plan.errored || plan.postponed.is_empty() {
        return;
    }
    let Some(stage) = Stage::new(context, plan) else { return };
    for target in &plan.postponed {
        let Some((module, repetition)) = context.config.repetition(target) else { continue };
        let Some(expression) = repetition.expression() else { continue };
        let mut tracer = Tracer::new(context.config, plan, None, &stage);
        let sources = nearest_sources(&tracer.trace(&Site::new(module).seeking(Focus::Unknown), expression, &[]));
        if sources.is_empty() {
            continue;
        }
        let mut errors = diagnostics.iter_mut().filter(|diagnostic| diagnostic.is_error());
        if let Some(error) = errors.find(|error| error.span.as_ref() == Some(expression.span())) {
            error.detail = format!("{} The unknown value comes from:\n{}", error.detail, listed(sources));
        }
    }
}

/// The nearest attributes, functions and instances that are unknown of themselves.
fn nearest_sources(causes: &[Cause]) -> Vec<String> {
    let mut sources = Vec::new();
    for cause in causes {
        if matches!(cause.kind, CauseKind::Computed | CauseKind::Function | CauseKind::Change | CauseKind::Upstream)
            && let Some(span) = &cause.span
        {
            sources.push(format!("{} ({span})", cause.subject));
        } else {
            sources.extend(nearest_sources(&cause.causes));
        }
    }
    sources
}
