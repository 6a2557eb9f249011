mod junit;
mod view;

use std::path::PathBuf;

use clap::Args;
use terrane_config::{GivenValues, Suite, cleaned};
use terrane_diagnostic::{Diagnostic, Diagnostics, did_you_mean};
use terrane_operation::{Project, Root};
use terrane_render::stream;
use terrane_testing::{Runner, Status};

use crate::app::{App, Exit, Outcome};
use crate::flags::{DEFAULT_PARALLELISM, TestDirectoryFlag, VariableFlags};
use crate::ui::Format;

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
    /// Also write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit_xml: Option<PathBuf>,
    /// How many operations a run may have in flight
    #[arg(long, value_name = "N", default_value_t = DEFAULT_PARALLELISM as u32, value_parser = clap::value_parser!(u32).range(1..))]
    parallelism: u32,
    #[arg(long, hide = true)]
    cloud_run: Option<String>,
    #[command(flatten)]
    tests: TestDirectoryFlag,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Test {
    pub fn run(self, app: &App) -> Outcome {
        if self.json {
            app.ui.set_format(Format::Events);
            app.ui.print(&stream::version());
        }
        if self.cloud_run.is_some() {
            let refusal = Diagnostic::error("Terrane does not support -cloud-run");
            return Err(refusal.hint("Leave the flag out, to run the tests on this machine.").into());
        }
        let (project, suite, given) = app.attempt(|diagnostics| self.load(app, diagnostics))?;
        let view = view::View { ui: &app.ui, project: &project, verbose: self.verbose };
        let runner = Runner {
            project: &project,
            given: &given,
            parallelism: self.parallelism as usize,
            cancellation: app.cancellation(),
            listener: &view,
        };
        view.announce(&suite);
        let reports: Vec<_> = suite.files.iter().map(|file| runner.run_file(file)).collect();
        let least = if runner.cancellation.is_cancelled() { Status::Error } else { Status::Pass };
        let status = reports.iter().map(|report| report.status).fold(least, Status::max);
        view.summarise(status, &reports);
        self.junit_xml.iter().try_for_each(|path| junit::write(path, &reports))?;
        Ok(if status == Status::Pass { Exit::Success } else { Exit::Failure })
    }

    fn load(&self, app: &App, diagnostics: &mut Diagnostics) -> Option<(Project, Suite, GivenValues)> {
        let (root, given) = Root::load_for_tests(&self.variables.0, diagnostics)?;
        let mut project = app.project(root, diagnostics)?;
        let paths = self.tests.files(diagnostics)?;
        let suite = project.load_tests(&self.filtered(paths, diagnostics), diagnostics)?;
        Some((project, suite, given))
    }

    fn filtered(&self, mut paths: Vec<PathBuf>, diagnostics: &mut Diagnostics) -> Vec<PathBuf> {
        let wanted: Vec<_> = self.filter.iter().map(|path| cleaned(path)).collect();
        for unknown in wanted.iter().filter(|path| !paths.contains(path)) {
            let similar = did_you_mean(&unknown.to_string_lossy(), paths.iter().map(|path| path.to_string_lossy()));
            diagnostics.push(
                Diagnostic::advice("Unknown test file")
                    .detail(format!("-filter names {}, which is not among the test files.", unknown.display()))
                    .hint(
                        similar
                            .unwrap_or("Give its path from the root module, and its folder in -test-directory.".into()),
                    ),
            );
        }
        paths.retain(|path| wanted.is_empty() || wanted.contains(path));
        paths
    }
}
