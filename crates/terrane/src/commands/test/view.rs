//! The progress of tests, as text or as events.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;
use terrane_config::{Suite, TestFile, TestRun};
use terrane_diagnostic::{Diagnostic, Diagnostics};
use terrane_model::Mode;
use terrane_model::schema::Schemas;
use terrane_operation::Project;
use terrane_render::{Paint, json, stream, text};
use terrane_testing::{FileReport, Leftovers, Listener, Produced, RunReport, Status};

use crate::ui::{Format, Ui};

pub struct View<'a> {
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

type Document = BTreeMap<String, Box<RawValue>>;

fn name(status: Status) -> &'static str {
    match status {
        Status::Skip => "skip",
        Status::Pass => "pass",
        Status::Fail => "fail",
        Status::Error => "error",
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl View<'_> {
    fn is_stream(&self) -> bool {
        self.ui.format() == Format::Events
    }

    /// People see an error as a failure.
    fn word(&self, status: Status) -> String {
        let paint = match status {
            Status::Skip => Paint::Faint,
            Status::Pass => Paint::Green,
            Status::Fail | Status::Error => Paint::Red,
        };
        let word = name(status.min(Status::Fail));
        if self.is_stream() { word.into() } else { self.ui.style().paint(paint, word).to_string() }
    }

    fn event(&self, kind: &str, message: &str, place: Place<'_>, body: impl Serialize) {
        #[derive(Serialize)]
        struct Members<'a, T> {
            #[serde(flatten)]
            place: Place<'a>,
            #[serde(flatten)]
            body: BTreeMap<&'a str, T>,
        }
        if self.is_stream() {
            self.ui.print(&stream::message(kind, message, &Members { place, body: [(kind, body)].into() }));
        }
    }

    fn report(&self, place: Place<'_>, diagnostics: &[Diagnostic]) {
        match self.is_stream() {
            true => self.ui.print(&stream::diagnostics_with(diagnostics, &place)),
            false => self.ui.report(diagnostics),
        }
    }

    fn file_progress(&self, path: &str, word: &str, body: serde_json::Value) {
        let line = format!("{path}... {word}");
        match self.is_stream() {
            true => self.event("test_file", &line, Place { file: Some(path), run: None }, body),
            false => self.ui.line(line),
        }
        self.ui.flush();
    }

    fn run_progress(&self, file: &TestFile, run: &str, word: &str, progress: &str) {
        let body = json!({"path": file.path, "run": run, "progress": progress, "elapsed": 0});
        self.event("test_run", &format!("  {run:?}... {word}"), Place { file: Some(&file.path), run: Some(run) }, body);
        self.ui.flush();
    }

    pub fn announce(&self, suite: &Suite) {
        let runs = |file: &TestFile| {
            Some(file.runs.iter().map(|run| run.name.clone()).collect::<Vec<_>>()).filter(|it| !it.is_empty())
        };
        let names: BTreeMap<_, _> = suite.files.iter().map(|file| (&file.path, runs(file))).collect();
        let total = suite.files.iter().map(|file| file.runs.len()).sum();
        let message = format!("Found {} and {}", counted(names.len(), "file"), counted(total, "run block"));
        self.event("test_abstract", &message, Place::default(), names);
    }

    pub fn summarise(&self, status: Status, reports: &[FileReport]) {
        let count = |status| reports.iter().flat_map(|report| &report.runs).filter(|run| run.status == status).count();
        let [passed, failed, errored, skipped] = [Status::Pass, Status::Fail, Status::Error, Status::Skip].map(count);
        let (paint, verdict) =
            if status == Status::Pass { (Paint::Green, "Success!") } else { (Paint::Red, "Failure!") };
        let skips = if skipped > 0 { format!(", {skipped} skipped") } else { String::new() };
        let counts = format!("{passed} passed, {} failed{skips}.", failed + errored);
        if !self.is_stream() {
            return self.ui.line(format_args!("\n{} {counts}", self.ui.style().paint(paint, verdict)));
        }
        let body =
            json!({"status": name(status), "passed": passed, "failed": failed, "errored": errored, "skipped": skipped});
        self.event("test_summary", &format!("{verdict} {counts}"), Place::default(), body);
    }

    fn show(&self, place: Place<'_>, produced: Produced<'_>) -> Result<(), Diagnostics> {
        let (schemas, style) = (self.project.installed.providers.schemas()?, self.ui.style());
        match produced {
            _ if self.is_stream() => self.show_as_event(place, produced, &schemas)?,
            Produced::Plan(plan, _) => self.ui.line(text::plan(plan, &schemas, style)?),
            Produced::State(state) => self.ui.line(format_args!("\n{}", text::state(state, &schemas, style)?)),
        }
        Ok(())
    }

    fn show_as_event(&self, place: Place<'_>, produced: Produced<'_>, schemas: &Schemas) -> Result<(), Diagnostic> {
        let (noun, mut shown) = match produced {
            Produced::Plan(plan, config) => {
                let kept = ["output_changes", "resource_changes", "resource_drift", "relevant_attributes"];
                ("plan", members(&json::plan(plan, config, schemas)?, "plan", &kept))
            }
            Produced::State(state) => {
                let mut shown = members(&json::state(Some(state), schemas)?, "state", &["values"]);
                let values = shown.remove("values").map(|values| document(values.get()));
                ("state", shown.into_iter().chain(values.unwrap_or_default()).collect())
            }
        };
        shown.extend(members(&json::provider_schemas(schemas), "provider", &["provider_schemas"]));
        self.event(&format!("test_{noun}"), &format!("-verbose flag enabled, printing {noun}"), place, shown);
        Ok(())
    }
}

fn document(text: &str) -> Document {
    serde_json::from_str(text).unwrap_or_default()
}

/// Some members of one of our documents, and its `format_version` under a prefix.
fn members(text: &str, prefix: &str, kept: &[&str]) -> Document {
    let renamed = |(name, value): (String, _)| match &*name {
        "format_version" => Some((format!("{prefix}_{name}"), value)),
        other => kept.contains(&other).then_some((name, value)),
    };
    document(text).into_iter().filter_map(renamed).collect()
}

impl Listener for View<'_> {
    fn file_started(&self, file: &TestFile) {
        self.file_progress(&file.path, "in progress", json!({"path": file.path, "progress": "starting"}));
    }

    fn run_started(&self, file: &TestFile, run: &TestRun) {
        self.run_progress(file, &run.name, "in progress", "starting");
    }

    fn run_finished(&self, file: &TestFile, report: &RunReport, produced: Option<Produced<'_>>) {
        let place = Place { file: Some(&file.path), run: Some(&report.name) };
        let line = format!("{:?}... {}", report.name, self.word(report.status));
        let body =
            json!({"path": file.path, "run": report.name, "progress": "complete", "status": name(report.status)});
        match self.is_stream() {
            true => self.event("test_run", &format!("  {line}"), place, body),
            false => self.ui.line(format_args!("  run {line}")),
        }
        if let Some(Err(failure)) = produced.filter(|_| self.verbose).map(|produced| self.show(place, produced)) {
            self.report(place, &failure);
        }
        self.report(place, &report.diagnostics);
    }

    fn teardown_started(&self, file: &TestFile) {
        self.file_progress(&file.path, "tearing down", json!({"path": file.path, "progress": "teardown"}));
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
        self.report(place, &leftovers.diagnostics);
        let hint = match self.project.keep_test_state(&leftovers.state) {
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
        self.file_progress(&report.path, &self.word(report.status), body);
        self.report(Place { file: Some(&report.path), run: None }, &report.diagnostics);
    }
}
