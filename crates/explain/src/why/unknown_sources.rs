//! Says where the unknown value in a `count` or a `for_each` comes from.

use std::collections::HashSet;

use terrane_diagnostic::Diagnostic;
use terrane_engine::{Context, Stage};
use terrane_model::Plan;

use super::cause::CauseKind;
use super::finding::Finding;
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
        let mut tracer = Tracer::new(context, plan, &stage);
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
fn nearest_sources(findings: &[Finding]) -> Vec<String> {
    let mut sources = Vec::new();
    let mut visited = HashSet::new();
    let mut pending: Vec<_> = findings.iter().rev().collect();
    while let Some(Finding { line, below, .. }) = pending.pop() {
        if matches!(line.kind, CauseKind::Computed | CauseKind::Function | CauseKind::Change | CauseKind::Upstream)
            && let Some(span) = &line.span
        {
            let source = format!("{} ({span})", line.subject);
            if !sources.contains(&source) {
                sources.push(source);
            }
        } else if visited.insert(below.as_ptr()) {
            pending.extend(below.iter().rev());
        }
    }
    sources
}
