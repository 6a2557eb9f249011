//! Checks the conditions of an object, and decides what a failure costs.

use terrane_config::Condition;
use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported, Severity, Sink, Span};
use terrane_eval::with_involved;
use terrane_model::CheckStatus;

use super::message::ErrorMessage;
use super::tally::{Owner, Tally};
use super::verdict::{Verdict, judge};
use crate::evaluation::BlockScope;
use crate::graph::Graph;
use crate::halt::try_all;
use crate::rules::Rules;

pub struct Conditions<'a> {
    rules: &'a Rules,
    sink: &'a Sink,
    pub tally: Tally<'a>,
}

#[derive(Clone, Copy)]
pub enum ConditionRole<'a> {
    /// Holds the place where the variable got its value.
    Validation(&'a Span),
    Precondition,
    Postcondition,
    OutputPrecondition,
    Assertion,
}

impl<'a> Conditions<'a> {
    pub fn new(graph: &'a Graph<'a>, rules: &'a Rules, sink: &'a Sink) -> Conditions<'a> {
        Conditions { rules, sink, tally: Tally::new(graph) }
    }

    /// Checks every condition, and notes the results. One that is not known yet passes for now.
    pub fn require(
        &self,
        conditions: &[Condition],
        role: ConditionRole,
        owner: Owner,
        scope: &BlockScope,
    ) -> Result<(), Reported> {
        if !self.rules.checks_conditions {
            return Ok(());
        }
        try_all(conditions, |condition| self.require_one(condition, role, owner, scope))
    }

    fn require_one(
        &self,
        condition: &Condition,
        role: ConditionRole,
        owner: Owner,
        scope: &BlockScope,
    ) -> Result<(), Reported> {
        let verdict = self.verdict(condition, role, scope).or_report(self.sink);
        let has_failed = verdict == Ok(Verdict::Fails);
        // The message is evaluated even if the condition holds, so that a mistake in it shows early.
        let message = ErrorMessage::new(condition, scope.evaluate(&condition.error_message));
        let review = self.review_message(&message, role, has_failed).or_report(self.sink);
        match review.and(verdict) {
            Ok(verdict) => self.tally.note(owner, verdict.status(), if has_failed { message.text() } else { None }),
            Err(_) => self.tally.note(owner, CheckStatus::Error, None),
        }
        match verdict? {
            Verdict::Holds => {}
            Verdict::NotKnownYet => {
                if matches!(role, ConditionRole::Assertion) && self.rules.warns_of_unknown_assertions {
                    self.report_for_check(known_after_apply(condition));
                }
            }
            Verdict::Fails => {
                let mut failure = failure(condition, role, &message);
                // An instance that only stands for the real ones has no address.
                if self.rules.has_real_instances() {
                    failure = failure.about(format!("{}{}{}", owner.module.prefix(), owner.subject, owner.key));
                }
                self.report_failure(scope.claim(with_involved(failure, &condition.condition, scope)), role)?;
            }
        }
        review
    }

    /// A failure that would stop the walk does not count if missing instances may have caused it.
    fn verdict(&self, condition: &Condition, role: ConditionRole, scope: &BlockScope) -> Result<Verdict, Errors> {
        let condition = &condition.condition;
        let verdict = scope.despite_gaps(|scope| judge(condition, scope))?;
        if verdict == Verdict::Fails
            && self.failure_is_error(role)
            && scope.avoiding_gaps().is_some_and(|scope| judge(condition, &scope) == Ok(Verdict::NotKnownYet))
        {
            scope.gaps().excuse(Some(condition.span()));
            return Ok(Verdict::NotKnownYet);
        }
        Ok(verdict)
    }

    fn failure_is_error(&self, role: ConditionRole) -> bool {
        match role {
            ConditionRole::Assertion => false,
            ConditionRole::Validation(_) => true,
            _ => !self.rules.failed_conditions_only_warn,
        }
    }

    /// Terraform looks closely at a validation's message only if it is needed, and at a resource's only in a plan.
    fn review_message(&self, message: &ErrorMessage, role: ConditionRole, has_failed: bool) -> Result<(), Errors> {
        let warning = match role {
            ConditionRole::Validation(_) if has_failed => return message.check_can_be_shown(),
            ConditionRole::Validation(_) => return message.check_evaluates(),
            ConditionRole::Precondition | ConditionRole::Postcondition if !self.rules.has_real_instances() => {
                return message.check_evaluates();
            }
            _ => message.review(has_failed && self.rules.has_real_instances())?,
        };
        match (warning, role) {
            (Some(warning), ConditionRole::Assertion) => self.report_for_check(warning),
            (warning, _) => self.sink.report_all(warning),
        }
        Ok(())
    }

    fn report_failure(&self, failure: Diagnostic, role: ConditionRole) -> Result<(), Reported> {
        match role {
            ConditionRole::Assertion if self.rules.warns_of_failed_assertions => self.report_for_check(failure),
            ConditionRole::Assertion => {}
            _ if self.failure_is_error(role) => return Err(self.sink.fail(failure)),
            _ => self.sink.report(as_warning(failure)),
        }
        Ok(())
    }

    /// Fails a `check` block whose data source could not be read.
    pub fn fail_check(&self, check: Owner, errors: Errors) {
        let first = errors.iter().find(|found| found.is_error());
        self.tally.note(check, CheckStatus::Fail, first.map(|error| format!("{}: {}", error.summary, error.detail)));
        for error in errors {
            self.report_for_check(error);
        }
    }

    /// Whatever goes wrong in a `check` block only warns.
    fn report_for_check(&self, mut finding: Diagnostic) {
        finding.from_check = true;
        self.sink.report(as_warning(finding));
    }
}

fn as_warning(mut diagnostic: Diagnostic) -> Diagnostic {
    diagnostic.severity = Severity::Warning;
    diagnostic.module = None;
    diagnostic
}

fn known_after_apply(assertion: &Condition) -> Diagnostic {
    Diagnostic::warning("Check block assertion known after apply")
        .at(assertion.condition.span())
        .detail("The condition depends on values that only the apply can tell.")
}

fn failure(condition: &Condition, role: ConditionRole, message: &ErrorMessage) -> Diagnostic {
    let summary = match role {
        ConditionRole::Validation(_) => "Invalid value for variable",
        ConditionRole::Precondition => "Resource precondition failed",
        ConditionRole::Postcondition => "Resource postcondition failed",
        ConditionRole::OutputPrecondition => "Module output value precondition failed",
        ConditionRole::Assertion => "Check block assertion failed",
    };
    let error = Diagnostic::error(summary).detail(message.text_or_excuse());
    match role {
        ConditionRole::Validation(place) => error.at(place).hint(format!("The rule is at {}.", condition.span)),
        _ => error.at(condition.condition.span()),
    }
}
