//! The files of a suite, one after another: each file's runs in order, then its teardown.

use std::time::Instant;

use terrane_config::{TestCommand, TestFile, TestRun};
use terrane_diagnostic::{Diagnostic, Reported, Sink};
use terrane_engine::Parallelism;
use terrane_model::State;
use terrane_operation::Tests;
use terrane_provider::Cancellation;

use crate::report::{FileReport, Listener, Produced, RunReport, Status, SuiteReport};
use crate::run::{Executed, Prepared};
use crate::scope::FileValues;
use crate::variables::{can_start, check_all};

pub struct Runner<'a> {
    pub tests: &'a Tests,
    pub parallelism: &'a Parallelism,
    pub cancellation: &'a Cancellation,
    pub listener: &'a dyn Listener,
}

/// A state, with the last run that applied to it, whose configuration and variables will destroy it.
struct Applied<'a> {
    key: &'a str,
    state: State,
    by: Prepared<'a>,
}

impl<'a> Runner<'a> {
    pub fn run_suite(&self) -> SuiteReport {
        let mut status = Status::Pass;
        let mut files = Vec::new();
        for file in &self.tests.suite.files {
            let report = self.run_file(file);
            status = status.max(report.status);
            files.push(report);
        }
        if self.cancellation.is_cancelled() {
            status = Status::Error;
        }
        SuiteReport { status, files }
    }

    fn run_file(&self, file: &'a TestFile) -> FileReport {
        self.listener.file_started(file);
        let (mut values, mut diagnostics) = Sink::collect(|sink| FileValues::new(file, self.tests, sink));
        let mut status = Status::Pass;
        if self.cancellation.is_cancelled() {
            status = Status::Skip;
        } else if diagnostics.iter().any(Diagnostic::is_error) {
            status = Status::Error;
        }
        let root = &self.tests.project.config;
        let mut states = Vec::new();
        let mut runs = Vec::new();
        for run in &file.runs {
            if status != Status::Error && !can_start(run, root, &values) {
                status = Status::Error;
            }
            let report = if status == Status::Error || self.cancellation.is_cancelled() {
                self.skip(file, run)
            } else {
                self.run(file, run, &mut values, &mut states)
            };
            status = status.max(report.status);
            runs.push(report);
        }
        if let Err(errors) = check_all(root, &values) {
            diagnostics.extend(errors);
            status = Status::Error;
        }
        diagnostics.extend(values.take_warnings());
        diagnostics.extend(file.idle_overrides(root));
        if !file.runs.is_empty() {
            status = status.max(self.tear_down(file, states));
        }
        let report = FileReport { path: file.path.clone(), status, runs, diagnostics };
        self.listener.file_finished(&report);
        report
    }

    fn skip(&self, file: &TestFile, run: &TestRun) -> RunReport {
        let report = RunReport { name: run.name.clone(), status: Status::Skip, diagnostics: Vec::new(), timing: None };
        self.listener.run_finished(file, &report, None);
        report
    }

    fn run(
        &self,
        file: &TestFile,
        run: &'a TestRun,
        values: &mut FileValues<'_>,
        states: &mut Vec<Applied<'a>>,
    ) -> RunReport {
        self.listener.run_started(file, run);
        let started_at = jiff::Timestamp::now();
        let started = Instant::now();
        let (result, mut diagnostics) = Sink::collect(|sink| self.execute(run, values, states, sink));
        diagnostics.extend(values.take_warnings_in(run));
        let timing = Some((started_at, started.elapsed()));
        let mut report = RunReport { name: run.name.clone(), status: Status::Error, diagnostics, timing };
        let Ok((prepared, executed)) = result else {
            self.listener.run_finished(file, &report, None);
            return report;
        };
        report.status = executed.status;
        let produced = match run.command {
            TestCommand::Plan => executed.plan.as_ref().map(|plan| Produced::Plan(plan, &prepared.config)),
            TestCommand::Apply => executed.state.as_ref().map(Produced::State),
        };
        self.listener.run_finished(file, &report, produced);

        if let Some(outputs) = executed.outputs {
            values.runs.insert(run.name.clone(), outputs);
        }
        if let Some(state) = executed.state {
            let key = state_key(run);
            states.retain(|applied| applied.key != key);
            states.push(Applied { key, state, by: prepared });
        }
        report
    }

    fn execute(
        &self,
        run: &'a TestRun,
        values: &FileValues<'_>,
        states: &[Applied<'a>],
        sink: &Sink,
    ) -> Result<(Prepared<'a>, Executed), Reported> {
        let prepared = Prepared::new(&self.tests.project, self.parallelism, run, values, sink)?;
        let prior = match states.iter().find(|applied| applied.key == state_key(run)) {
            Some(applied) => &applied.state,
            None => &State::default(),
        };
        let executed = prepared.execute(prior, values, self.cancellation, sink);
        Ok((prepared, executed))
    }

    /// The state that was applied last goes first. It gives `Error` if anything is left, and otherwise no verdict.
    fn tear_down(&self, file: &TestFile, states: Vec<Applied<'_>>) -> Status {
        self.listener.teardown_started(file);
        let mut status = Status::Skip;
        for Applied { state, by, .. } in states.into_iter().rev() {
            if state.resources.is_empty() {
                continue;
            }
            self.listener.destroying(file, by.run);
            if let Some(leftovers) = by.destroy(state) {
                self.listener.destroy_failed(file, by.run, &leftovers);
                status = Status::Error;
            }
        }
        status
    }
}

/// Runs share a state if they name the same key or, without one, the same module.
fn state_key(run: &TestRun) -> &str {
    match (&run.state_key, &run.helper) {
        (Some(key), _) => key,
        (None, Some(helper)) => &helper.source,
        (None, None) => "",
    }
}
