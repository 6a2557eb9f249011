//! `terrane test`

mod junit;
mod view;

use std::path::PathBuf;

use clap::Args;
use terrane_diagnostic::{Diagnostic, OrReport, Reported};
use terrane_engine::{Overall, Parallelism};
use terrane_operation::load_tests;
use terrane_testing::{Runner, Status};

use self::view::TestView;
use crate::app::App;
use crate::exit::Exit;
use crate::flags::{JsonIntoFlag, TestDirectoryFlag, VariableFlags};

/// Run the .tftest.hcl files
///
/// Each file's runs plan or apply the configuration from an empty state, and check their assertions. Unless its
/// providers are mocked this creates real objects, which are destroyed when the file ends.
#[derive(Args)]
#[command(after_help = "terrane test
                        terrane test -filter=tests/network.tftest.hcl -verbose
                        terrane test -junit-xml=report.xml")]
pub struct Test {
    /// Run only this file. May be repeated
    #[arg(long, value_name = "FILE")]
    filter: Vec<PathBuf>,
    /// Show each run's plan or state
    #[arg(long)]
    verbose: bool,
    /// Print JSON events, one a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    json_into: JsonIntoFlag,
    /// Also write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit_xml: Option<PathBuf>,
    /// How many operations a run may have in flight
    #[arg(long, value_name = "N", default_value_t = Parallelism::USUAL_SLOTS as u32, value_parser = clap::value_parser!(u32).range(1..))]
    parallelism: u32,
    #[arg(long, hide = true)]
    cloud_run: Option<String>,
    #[command(flatten)]
    tests: TestDirectoryFlag,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Test {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        self.json_into.start_events(app, self.json)?;
        if self.cloud_run.is_some() {
            let refusal = Diagnostic::error("Terrane does not support -cloud-run");
            return Err(app.fail(refusal.hint("Leave the flag out, to run the tests on this machine.")));
        }
        let tests = load_tests(&app.invocation(&self.variables), &self.tests.test_directory, &self.filter)?;
        app.checkpoint()?;
        let view = TestView { ui: &app.ui, project: &tests.project, verbose: self.verbose };
        let parallelism = &Parallelism::of(Overall::Fixed(self.parallelism as usize));
        let runner = Runner { tests: &tests, parallelism, cancellation: app.cancellation(), listener: &view };
        view.announce(&tests.suite);
        let report = runner.run_suite();
        view.summarise(&report);
        if let Some(path) = &self.junit_xml {
            junit::write(path, &report.files).or_report(&app.sink)?;
        }
        Ok(if report.status == Status::Pass { Exit::Success } else { Exit::Failure })
    }
}
