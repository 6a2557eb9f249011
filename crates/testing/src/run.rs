//! One run: plan, apply, and assert.

use terrane_config::{Config, Inputs, Module, TestCommand, TestRun};
use terrane_diagnostic::{Diagnostic, Reported, Sink, Source};
use terrane_engine::{Context, Parallelism, Policy};
use terrane_eval::{Names, Reference, Scope, Variables};
use terrane_model::{Journal, ModuleInstance, Plan, PlanMode, PlanOptions, Record, State};
use terrane_operation::{Controls, Project};
use terrane_provider::Cancellation;
use terrane_syntax::parse_traversal;
use terrane_value::{Marks, Type, Value};

use crate::assertions;
use crate::expectations::Expectations;
use crate::mocks::Substitutes;
use crate::report::{Leftovers, Status};
use crate::scope::{FileValues, Finished, TestScope};

/// All that the engine needs for a run, with every expression of the test file evaluated.
pub struct Prepared<'a> {
    project: &'a Project,
    parallelism: &'a Parallelism,
    pub run: &'a TestRun,
    pub config: Config,
    variables: Variables,
    inputs: Inputs,
    substitutes: Substitutes,
}

pub struct Executed {
    pub status: Status,
    pub plan: Option<Plan>,
    /// Present once an apply has begun, whatever came of it.
    pub state: Option<State>,
    /// Present if the run got as far as its assertions.
    pub outputs: Option<Value>,
}

/// A test's states live in memory.
struct Unrecorded;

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
        project: &'a Project,
        parallelism: &'a Parallelism,
        run: &'a TestRun,
        values: &FileValues<'_>,
        sink: &Sink,
    ) -> Result<Prepared<'a>, Reported> {
        let config = run.config(&project.config);
        let scope = TestScope { values, module: config.root(), finished: None };
        let variables = scope.run_variables(run, sink);
        let inputs = scope.inputs(run, &variables, sink);
        let (config, substitutes) = Substitutes::new(run, &project.config, project.providers(), &scope, sink);
        sink.stop_if_errors()?;
        Ok(Prepared { project, parallelism, run, config, variables, inputs, substitutes })
    }

    fn context<'c>(&'c self, cancellation: &'c Cancellation) -> Context<'c> {
        let controls = Controls::new(self.parallelism, cancellation);
        Context { config: &self.config, policy: Policy::for_test(&self.substitutes), ..self.project.context(controls) }
    }

    pub fn execute(
        &self,
        prior: &State,
        values: &FileValues<'_>,
        cancellation: &Cancellation,
        sink: &Sink,
    ) -> Executed {
        let context = &self.context(cancellation);
        let mut expectations = Expectations::new(self.run, &self.config);
        let (plan, planning) =
            Sink::collect(|sink| terrane_engine::plan(context, prior, &self.run.options, &self.inputs, sink));
        let mut executed = Executed { status: Status::Error, plan: plan.ok(), state: None, outputs: None };
        match self.run.command {
            TestCommand::Plan => {
                sink.report_all(expectations.sift(planning));
                if !sink.has_errors() {
                    sink.report_all(expectations.unmet());
                }
            }
            TestCommand::Apply => {
                sink.report_all(expectations.sift_before_apply(planning));
                if let Some(plan) = &executed.plan
                    && !plan.errored
                {
                    let (state, applying) =
                        Sink::collect(|sink| terrane_engine::apply(context, plan, &self.inputs, &Unrecorded, sink));
                    sink.report_all(expectations.sift(applying));
                    executed.state = Some(state);
                }
            }
        }
        if sink.has_errors() {
            return executed;
        }
        let (status, outputs) = self.conclude(context, &executed, prior, values, sink);
        executed.status = status;
        executed.outputs = Some(outputs);
        // After an apply the state is sound, so the file can go on.
        for unmet in expectations.unmet() {
            sink.report(unmet);
            executed.status = executed.status.max(Status::Fail);
        }
        executed
    }

    /// Checks the assertions, and gives their verdict with the outputs.
    fn conclude(
        &self,
        context: &Context,
        executed: &Executed,
        prior: &State,
        values: &FileValues<'_>,
        sink: &Sink,
    ) -> (Status, Value) {
        let (state, plan) = match &executed.state {
            Some(applied) => (applied, None),
            None => (prior, executed.plan.as_ref()),
        };
        let assert = |_: &Module, module: &dyn Scope| {
            let outputs = self.outputs(module, executed.state.as_ref());
            let finished = Finished { module, variables: &self.variables, outputs: &outputs };
            let scope = TestScope { values, module: self.config.root(), finished: Some(finished) };
            (assertions::check(&self.run.assertions, &scope, sink), outputs)
        };
        match Sink::collect(|evaluating| {
            terrane_engine::inspect(context, state, plan, &self.inputs, &ModuleInstance::root(), evaluating, assert)
        }) {
            // What evaluation has to say was reported by the plan, or was expected.
            (Ok(verdict), _) => verdict,
            (Err(_), found) => {
                sink.report_all(found);
                (Status::Error, Value::empty_object())
            }
        }
    }

    /// Stored values come first, since evaluating `uuid()` or `timestamp()` again would give others.
    fn outputs(&self, module: &dyn Scope, applied: Option<&State>) -> Value {
        let mut outputs = Vec::new();
        for name in self.config.root().outputs.keys() {
            let value = match applied.and_then(|state| state.outputs.get(name)) {
                Some(stored) if stored.sensitive => stored.value.clone().with_marks(Marks::SENSITIVE),
                Some(stored) => stored.value.clone(),
                None => evaluated_output(module, name).unwrap_or(Value::null(Type::Dynamic)),
            };
            outputs.push((name.clone(), value));
        }
        Value::object(outputs)
    }

    /// Gives what could not be destroyed. It is not cancelled by the interrupt that ended the runs.
    pub fn destroy(&self, state: State) -> Option<Leftovers> {
        let cancellation = Cancellation::default();
        let context = self.context(&cancellation);
        let options = PlanOptions { mode: PlanMode::Destroy, ..PlanOptions::default() };
        let (state, mut errors) =
            Sink::collect(|sink| match terrane_engine::plan(&context, &state, &options, &self.inputs, sink) {
                Ok(plan) if !plan.errored => terrane_engine::apply(&context, &plan, &self.inputs, &Unrecorded, sink),
                _ => state,
            });
        errors.retain(Diagnostic::is_error);
        if errors.is_empty() {
            return None;
        }
        Some(Leftovers { kept: self.project.keep_test_state(&state), state, errors })
    }
}

fn evaluated_output(module: &dyn Scope, name: &str) -> Option<Value> {
    let traversal = parse_traversal(&Source::new("", format!("output.{name}"))).ok()?;
    module.value(&Reference::parse_with(&traversal, Names::Test).ok()?).ok()
}
