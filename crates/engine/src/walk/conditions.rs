//! Validations, preconditions, postconditions and assertions.

use terrane_config::{Check, Condition};
use terrane_diagnostic::{Diagnostic, Severity, Span};
use terrane_model::{CheckStatus, Checkable, InstanceKey};
use terrane_value::{Marks, Type, Value, convert};

use super::{BlockScope, Frame, Phase, Walk};
use crate::found::Diagnostics;
use crate::graph::ModuleId;
use crate::schedule::Outcome;

#[derive(Clone, Copy)]
pub enum Stage<'a> {
    /// With the place where the variable got its value.
    Validation(&'a Span),
    Before,
    After,
    Output,
    Assertion,
}

/// The object whose conditions they are.
pub type Checked<'a> = (&'a Frame, &'a Checkable, &'a InstanceKey);

impl Walk<'_> {
    /// Checks every condition, and notes the results. One that is not known yet passes for now.
    pub fn require(
        &self,
        scope: BlockScope,
        checked: Checked,
        conditions: &[Condition],
        stage: Stage,
    ) -> Result<(), Diagnostics> {
        let mut failures = Diagnostics::new();
        for condition in conditions.iter().filter(|_| !self.phase.only_looks()) {
            let verdict = failures.ok(verdict(scope, condition));
            let (status, message) = verdict.unwrap_or((CheckStatus::Error, None));
            let is_decisive = self.phase != Phase::Validate || !matches!(stage, Stage::Assertion);
            if status == CheckStatus::Fail && is_decisive {
                let failure = failure(checked, condition, stage, message.as_deref());
                let failure = terrane_eval::with_involved(failure, &condition.condition, &scope);
                match stage {
                    Stage::Assertion => self.report_for_check(failure.into()),
                    Stage::Before | Stage::After | Stage::Output if self.phase == Phase::Refresh => {
                        self.report(as_warning(failure))
                    }
                    _ => failures.push(failure),
                }
            }
            if status == CheckStatus::Unknown && self.phase == Phase::Plan && matches!(stage, Stage::Assertion) {
                let warning =
                    Diagnostic::warning("Check block assertion known after apply").at(condition.condition.span());
                self.report_for_check(
                    warning.detail("The condition depends on values that only the apply can tell.").into(),
                );
            }
            self.checks.note(checked, status, message);
        }
        if failures.is_empty() { Ok(()) } else { Err(failures) }
    }

    /// Whatever goes wrong in a `check` block only warns.
    pub(super) fn report_for_check(&self, mut findings: Diagnostics) {
        findings.iter_mut().for_each(|finding| finding.from_check = true);
        self.report(findings.into_iter().map(as_warning).collect::<Diagnostics>());
    }

    pub(super) fn check(&self, module: ModuleId, check: &Check) -> Outcome {
        let subject = Checkable::Check(check.name.clone());
        let outcome = super::all(self.frames(module).iter().map(|frame| {
            let checked = (frame, &subject, &InstanceKey::None);
            if self.overridden_outputs(frame).is_some() || self.checks.has_failed(checked) {
                return Ok(());
            }
            self.ok(self.require(self.scope(frame), checked, &check.assertions, Stage::Assertion))
        }));
        self.checks.reached_subject(self.graph.modules[module].path, subject);
        outcome
    }
}

fn as_warning(mut diagnostic: Diagnostic) -> Diagnostic {
    diagnostic.severity = Severity::Warning;
    diagnostic
}

/// The status, and for a failure its message, unless that is secret or not known.
fn verdict(scope: BlockScope, condition: &Condition) -> Result<(CheckStatus, Option<String>), Diagnostics> {
    let mut errors = Diagnostics::new();
    let (holds, message) =
        (errors.ok(scope.evaluate(&condition.condition)), errors.ok(scope.evaluate(&condition.error_message)));
    let (Some(holds), Some(message)) = (holds, message) else { return Err(errors) };
    let holds = converted(&holds, &Type::Bool, condition.condition.span(), "A condition must be true or false")?;
    if holds.as_bool() != Some(false) {
        return Ok((if holds.is_unknown() { CheckStatus::Unknown } else { CheckStatus::Pass }, None));
    }
    let message =
        converted(&message, &Type::String, condition.error_message.span(), "An error message must be a string")?;
    let shown = message.as_str().filter(|_| !message.marks().intersects(Marks::SENSITIVE | Marks::EPHEMERAL));
    Ok((CheckStatus::Fail, shown.map(|text| text.trim().to_owned())))
}

fn converted(value: &Value, ty: &Type, place: &Span, rule: &str) -> Result<Value, Diagnostic> {
    convert(value, ty).ok().filter(|value| !value.is_null()).ok_or_else(|| {
        let found = if value.is_null() { "null".to_owned() } else { format!("another {}", value.ty()) };
        Diagnostic::error("Invalid condition")
            .at(place)
            .detail(format!("{rule}, and this is {found}."))
            .hint(format!("Make it a {ty}."))
    })
}

fn failure((frame, subject, key): Checked, condition: &Condition, stage: Stage, message: Option<&str>) -> Diagnostic {
    let message = message.unwrap_or("The error message is not shown, as it is sensitive, ephemeral or not known yet.");
    let summary = match stage {
        Stage::Validation(_) => "Invalid value for variable",
        Stage::Before => "Resource precondition failed",
        Stage::After => "Resource postcondition failed",
        Stage::Output => "Module output value precondition failed",
        Stage::Assertion => "Check block assertion failed",
    };
    let error = Diagnostic::error(summary).detail(message).about(format!("{}{subject}{key}", frame.address.prefix()));
    match stage {
        Stage::Validation(place) => error.at(place).hint(format!("The rule is at {}.", condition.span)),
        _ => error.at(condition.condition.span()),
    }
}
