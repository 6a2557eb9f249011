//! One run: plan, apply, and assert.

use terrane_config::{Condition, Config, Inputs, TestCommand, TestRun};
use terrane_diagnostic::{Diagnostic, Diagnostics, Source};
use terrane_engine::Context;
use terrane_eval::{Names, Reference, Scope, Variables, evaluate, with_involved};
use terrane_model::{Event, Journal, Observer, Plan, PlanMode, PlanOptions, Record, State};
use terrane_operation::Controls;
use terrane_provider::Cancellation;
use terrane_syntax::{BinaryOperator, Expression, ExpressionKind, parse_traversal};
use terrane_value::{Marks, Type, Value, convert, json};

use crate::expectations::Expectations;
use crate::mocks::Substitutes;
use crate::scope::{FileValues, Finished, TestScope};
use crate::{Leftovers, Runner, Status};

/// All that the engine needs for a run, with every expression of the test file evaluated.
pub struct Prepared<'a> {
    runner: &'a Runner<'a>,
    pub run: &'a TestRun,
    pub config: Config,
    variables: Variables,
    inputs: Inputs,
    substitutes: Substitutes,
}

#[derive(Default)]
pub struct Outcome {
    /// Absent if the run did not get as far as its assertions.
    pub status: Option<Status>,
    pub plan: Option<Plan>,
    /// Present once an apply has begun, whatever came of it.
    pub state: Option<State>,
    pub outputs: Option<Value>,
}

/// A test shows no progress, and its states live in memory.
struct Unrecorded;

impl Observer for Unrecorded {
    fn observe(&self, _event: &Event<'_>) {}
}

impl Journal for Unrecorded {
    fn may_start(&self) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn record(&self, _record: &Record) -> Result<(), Diagnostic> {
        Ok(())
    }
}

impl<'a> Prepared<'a> {
    pub fn new(
        runner: &'a Runner<'a>,
        run: &'a TestRun,
        values: &FileValues<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Option<Prepared<'a>> {
        let config = run.helper.as_ref().and_then(|helper| helper.config.as_ref()).unwrap_or(&runner.project.config);
        let scope = TestScope { values, module: config.root(), finished: None };
        let variables = scope.run_variables(run, diagnostics);
        let inputs = scope.inputs(run, &variables, diagnostics);
        let (config, substitutes) =
            Substitutes::new(run, config, &runner.project.installed.providers, &scope, diagnostics);
        (!diagnostics.has_errors()).then_some(Prepared { runner, run, config, variables, inputs, substitutes })
    }

    fn context<'c>(&'c self, cancellation: &'c Cancellation) -> Context<'c> {
        let controls =
            Controls { parallelism: self.runner.parallelism, observer: &Unrecorded, cancellation, profile: None };
        Context { config: &self.config, overrides: Some(&self.substitutes), ..self.runner.project.context(controls) }
    }

    pub fn execute(&self, prior: &State, values: &FileValues<'_>, diagnostics: &mut Diagnostics) -> Outcome {
        let (context, mut outcome) = (self.context(self.runner.cancellation), Outcome::default());
        let mut expectations = Expectations::new(self.run, &self.config);
        let (plan, planning) = terrane_engine::plan(&context, prior, &self.run.options, &self.inputs);
        match (self.run.command, &plan) {
            (TestCommand::Plan, _) => {
                diagnostics.extend(expectations.sift(planning));
                diagnostics.extend(expectations.unmet().filter(|_| !diagnostics.has_errors()).collect::<Vec<_>>());
            }
            (TestCommand::Apply, Some(plan)) if !planning.has_errors() => {
                let applied = terrane_engine::apply(&context, plan, &self.inputs, &Unrecorded);
                diagnostics.extend(expectations.sift_before_apply(planning));
                diagnostics.extend(expectations.sift(applied.diagnostics));
                outcome.state = Some(applied.state);
            }
            (TestCommand::Apply, _) => diagnostics.extend(expectations.sift_before_apply(planning)),
        }
        outcome.plan = plan;
        if !diagnostics.has_errors() {
            self.conclude(&mut outcome, prior, values, diagnostics);
            // After an apply the state is sound, so the file can go on.
            for unmet in expectations.unmet() {
                diagnostics.push(unmet);
                outcome.status = outcome.status.max(Some(Status::Fail));
            }
        }
        outcome
    }

    /// Reads the outputs, and checks the assertions.
    fn conclude(&self, outcome: &mut Outcome, prior: &State, values: &FileValues<'_>, diagnostics: &mut Diagnostics) {
        let (state, plan) = outcome.state.as_ref().map_or((prior, outcome.plan.as_ref()), |state| (state, None));
        let context = self.context(self.runner.cancellation);
        // What evaluation has to say was reported by the plan, or was expected.
        let inspected = terrane_engine::inspect(&context, state, plan, &self.inputs, |module, _| {
            let outputs = self.outputs(module, outcome.state.as_ref());
            let finished = Finished { module, variables: &self.variables, outputs: &outputs };
            let scope = TestScope { values, module: self.config.root(), finished: Some(finished) };
            let mut failures = Diagnostics::new();
            let verdicts = self.run.assertions.iter().map(|assertion| match failure_of(assertion, &scope) {
                Ok(None) => Status::Pass,
                Ok(Some(failure)) => {
                    failures.push(failure);
                    Status::Fail
                }
                Err(errors) => {
                    failures.extend(errors);
                    Status::Error
                }
            });
            (verdicts.fold(Status::Pass, Status::max), failures, outputs)
        });
        let (status, failures, outputs) =
            inspected.unwrap_or_else(|errors| (Status::Error, errors, Value::empty_object()));
        diagnostics.extend(failures);
        (outcome.status, outcome.outputs) = (Some(status), Some(outputs));
    }

    /// Stored values come first, since evaluating `uuid()` or `timestamp()` again would give others.
    fn outputs(&self, module: &dyn Scope, applied: Option<&State>) -> Value {
        Value::object(self.config.root().outputs.keys().map(|name| {
            let stored = applied.and_then(|state| state.outputs.get(name)).map(|output| {
                output.value.clone().with_marks(if output.sensitive { Marks::SENSITIVE } else { Marks::NONE })
            });
            let evaluated = || {
                let traversal = parse_traversal(&Source::new("", format!("output.{name}"))).ok()?;
                module.value(&Reference::parse_with(&traversal, Names::Test).ok()?).ok()
            };
            (name.clone(), stored.or_else(evaluated).unwrap_or(Value::null(Type::Dynamic)))
        }))
    }

    /// It is not cancelled by the interrupt that ended the runs.
    pub fn destroy(&self, state: State) -> Result<(), Box<Leftovers>> {
        let cancellation = Cancellation::default();
        let context = self.context(&cancellation);
        let options = PlanOptions { mode: PlanMode::Destroy, ..PlanOptions::default() };
        let (state, diagnostics) = match terrane_engine::plan(&context, &state, &options, &self.inputs) {
            (Some(plan), planning) if !planning.has_errors() => {
                let applied = terrane_engine::apply(&context, &plan, &self.inputs, &Unrecorded);
                (applied.state, applied.diagnostics)
            }
            (_, planning) => (state, planning),
        };
        let diagnostics: Diagnostics = diagnostics.into_iter().filter(Diagnostic::is_error).collect();
        if diagnostics.is_empty() { Ok(()) } else { Err(Box::new(Leftovers { state, diagnostics })) }
    }
}

fn failure_of(assertion: &Condition, scope: &dyn Scope) -> Result<Option<Diagnostic>, Diagnostics> {
    let about =
        |diagnostic: Diagnostic| with_involved(diagnostic.at(assertion.condition.span()), &assertion.condition, scope);
    let (holds, message) = (evaluate(&assertion.condition, scope)?, evaluate(&assertion.error_message, scope)?);
    if holds.is_unknown() {
        let unknown = Diagnostic::error("Unknown condition value")
            .detail("The condition depends on a value that is known only after an apply.")
            .hint("Use command = apply, or give the value in an override or mock with override_during = plan.");
        return Err(about(unknown).into());
    }
    let holds = convert(&holds, &Type::Bool).ok().and_then(|holds| holds.as_bool()).ok_or_else(|| {
        about(
            Diagnostic::error("Invalid condition")
                .detail("It must be true or false.")
                .hint("Compare the value with something."),
        )
    })?;
    if holds {
        return Ok(None);
    }
    let message = convert(&message, &Type::String).ok();
    let message = message.filter(|message| !message.marks().intersects(Marks::SENSITIVE | Marks::EPHEMERAL));
    let message = message.as_ref().and_then(Value::as_str).map(str::trim);
    let message = message.unwrap_or("The error message is not shown: it is sensitive, not known yet, or not a string.");
    let failure = about(Diagnostic::error("Test assertion failed").detail(message));
    Ok(Some(with_both_sides(failure, &assertion.condition, scope)))
}

/// Shows all that `a == b` compared: collections are otherwise only counted, and may differ in type alone.
fn with_both_sides(mut failure: Diagnostic, condition: &Expression, scope: &dyn Scope) -> Diagnostic {
    const MAX_CHARACTERS: usize = 400;
    let ExpressionKind::Binary(left, rest) = condition.kind() else { return failure };
    let [(BinaryOperator::Equal, right)] = &rest[..] else { return failure };
    for (side, expression) in [("the left side", left), ("the right side", right)] {
        if let Ok(value) = evaluate(expression, scope)
            && !value.has_marks()
            && let Ok(mut text) = json::encode(&value, value.ty())
        {
            if let Some((end, _)) = text.char_indices().nth(MAX_CHARACTERS) {
                text.replace_range(end.., "…");
            }
            failure = failure.involving(side, format!("is {text} ({})", value.ty().friendly_name()));
        }
    }
    failure
}
