//! The progress of tests, as text or as events.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;
use terrane_config::{Suite, TestFile, TestRun};
use terrane_diagnostic::{Diagnostic, Errors, counted};
use terrane_model::Mode;
use terrane_operation::Project;
use terrane_render::{Paint, stream, text};
use terrane_testing::{FileReport, Leftovers, Listener, Produced, RunReport, Status, SuiteReport};

use crate::ui::Ui;

pub struct TestView<'a> {
    pub ui: &'a Ui,
    pub project: &'a Project,
    pub verbose: bool,
}

/// The members that say which file and run an event is about.
#[derive(Clone, Copy, Default, Serialize)]
struct Place<'a> {
    #[serde(rename = "@testfile", skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    #[serde(rename = "@testrun", skip_serializing_if = "Option::is_none")]
    run: Option<&'a str>,
}

fn name(status: Status) -> &'static str {
    match status {
        Status::Skip => "skip",
        Status::Pass => "pass",
        Status::Fail => "fail",
        Status::Error => "error",
    }
}

impl TestView<'_> {
    /// People see an error as a failure.
    fn painted_word(&self, status: Status) -> String {
        let paint = match status {
            Status::Skip => Paint::Faint,
            Status::Pass => Paint::Green,
            Status::Fail | Status::Error => Paint::Red,
        };
        self.ui.style().paint(paint, word_for(status)).to_string()
    }

    fn event(&self, kind: &str, message: &str, place: Place<'_>, body: impl Serialize) {
        #[derive(Serialize)]
        struct Members<'a, T> {
            #[serde(flatten)]
            place: Place<'a>,
            #[serde(flatten)]
            body: BTreeMap<&'a str, T>,
        }
        self.ui.events(|| stream::message(kind, message, &Members { place, body: [(kind, body)].into() }));
    }

    fn report(&self, place: Place<'_>, diagnostics: &[Diagnostic]) {
        self.ui.events(|| stream::diagnostics_with(diagnostics, &place));
        self.ui.show_as_text(diagnostics);
    }

    fn file_progress(&self, path: &str, word: &str, painted: &str, body: serde_json::Value) {
        self.event("test_file", &format!("{path}... {word}"), Place { file: Some(path), run: None }, body);
        self.ui.text(|| format!("{path}... {painted}\n"));
        self.ui.flush();
    }

    fn run_progress(&self, file: &TestFile, run: &str, word: &str, progress: &str) {
        let body = json!({"path": file.path, "run": run, "progress": progress, "elapsed": 0});
        self.event("test_run", &format!("  {run:?}... {word}"), Place { file: Some(&file.path), run: Some(run) }, body);
        self.ui.flush();
    }

    pub fn announce(&self, suite: &Suite) {
        let mut names = BTreeMap::new();
        for file in &suite.files {
            let runs: Vec<_> = file.runs.iter().map(|run| &run.name).collect();
            // Terraform writes null for an empty list.
            names.insert(&file.path, if runs.is_empty() { None } else { Some(runs) });
        }
        let total = suite.files.iter().map(|file| file.runs.len()).sum();
        let message = format!("Found {} and {}", counted(names.len(), "file"), counted(total, "run block"));
        self.event("test_abstract", &message, Place::default(), names);
    }

    pub fn summarise(&self, report: &SuiteReport) {
        let status = report.status;
        let count = |status| report.files.iter().flat_map(|file| &file.runs).filter(|run| run.status == status).count();
        let [passed, failed, errored, skipped] = [Status::Pass, Status::Fail, Status::Error, Status::Skip].map(count);
        let (paint, verdict) =
            if status == Status::Pass { (Paint::Green, "Success!") } else { (Paint::Red, "Failure!") };
        let skips = if skipped > 0 { format!(", {skipped} skipped") } else { String::new() };
        let counts = format!("{passed} passed, {} failed{skips}.", failed + errored);
        self.ui.text(|| format!("\n{} {counts}\n", self.ui.style().paint(paint, verdict)));
        let body =
            json!({"status": name(status), "passed": passed, "failed": failed, "errored": errored, "skipped": skipped});
        self.event("test_summary", &format!("{verdict} {counts}"), Place::default(), body);
    }

    fn show(&self, place: Place<'_>, produced: Produced<'_>) -> Result<(), Errors> {
        let schemas = &self.project.schemas()?;
        let ui = self.ui;
        if ui.wants_events() {
            let event = match produced {
                Produced::Plan(plan, config) => stream::test_plan(plan, config, schemas, &place)?,
                Produced::State(state) => stream::test_state(state, schemas, &place)?,
            };
            ui.events(|| event);
        }
        match produced {
            _ if ui.is_stream() => {}
            Produced::Plan(plan, _) => ui.line(text::plan(plan, schemas, ui.style())?),
            Produced::State(state) => ui.line(format_args!("\n{}", text::state(state, schemas, ui.style())?)),
        }
        Ok(())
    }
}

impl Listener for TestView<'_> {
    fn file_started(&self, file: &TestFile) {
        self.file_progress(
            &file.path,
            "in progress",
            "in progress",
            json!({"path": file.path, "progress": "starting"}),
        );
    }

    fn run_started(&self, file: &TestFile, run: &TestRun) {
        self.run_progress(file, &run.name, "in progress", "starting");
    }

    fn run_finished(&self, file: &TestFile, report: &RunReport, produced: Option<Produced<'_>>) {
        let place = Place { file: Some(&file.path), run: Some(&report.name) };
        let body =
            json!({"path": file.path, "run": report.name, "progress": "complete", "status": name(report.status)});
        self.event("test_run", &format!("  {:?}... {}", report.name, word_for(report.status)), place, body);
        self.ui.text(|| format!("  run {:?}... {}\n", report.name, self.painted_word(report.status)));
        if self.verbose
            && let Some(produced) = produced
            && let Err(failure) = self.show(place, produced)
        {
            self.report(place, &failure);
        }
        self.report(place, &report.diagnostics);
    }

    fn teardown_started(&self, file: &TestFile) {
        self.file_progress(
            &file.path,
            "tearing down",
            "tearing down",
            json!({"path": file.path, "progress": "teardown"}),
        );
    }

    fn destroying(&self, file: &TestFile, run: &TestRun) {
        self.run_progress(file, &run.name, "tearing down", "teardown");
    }

    fn destroy_failed(&self, file: &TestFile, run: &TestRun, leftovers: &Leftovers) {
        let place = Place { file: Some(&file.path), run: Some(&run.name) };
        let managed = leftovers.state.instances().filter(|(address, ..)| address.resource.mode == Mode::Managed);
        let left: Vec<_> = managed.map(|(address, ..)| address.to_string()).collect();
        let message = format!(
            "Terraform left some resources in state after executing {}/{}, they need to be cleaned up manually.",
            file.path, run.name
        );
        let listed: Vec<_> = left.iter().map(|address| json!({"instance": address})).collect();
        self.event("test_cleanup", &message, place, json!({"failed_resources": listed}));
        self.report(place, &leftovers.errors);
        let hint = match &leftovers.kept {
            Ok(path) => {
                let name = path.file_name().unwrap_or_default().display();
                format!("Their state is in {name}. Remove them with `terrane destroy -state={name}`.")
            }
            Err(error) => format!("Remove them by hand: their state could not be saved ({error})."),
        };
        let failure = Diagnostic::error(format!("The teardown of {} left objects behind", file.path));
        self.report(place, &[failure.detail(format!("These still exist: {}.", left.join(", "))).hint(hint)]);
    }

    fn file_finished(&self, report: &FileReport) {
        let body = json!({"path": report.path, "progress": "complete", "status": name(report.status)});
        self.file_progress(&report.path, word_for(report.status), &self.painted_word(report.status), body);
        self.report(Place { file: Some(&report.path), run: None }, &report.diagnostics);
    }
}

/// A line says "fail" for an error too.
fn word_for(status: Status) -> &'static str {
    name(status.min(Status::Fail))
}
