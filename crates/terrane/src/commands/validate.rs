//! `terrane validate`

use std::path::{Path, PathBuf};

use clap::Args;
use terrane_diagnostic::{OrReport, Reported, Severity, Sink};
use terrane_engine::Parallelism;
use terrane_operation::{Invocation, validate, validate_with_queries};
use terrane_render::{Paint, json};
use terrane_roots::validate_all;

use super::roots::{AllFlags, RootsView, refuse_with_many_roots};
use crate::app::App;
use crate::exit::Exit;
use crate::flags::{JsonIntoFlag, TestDirectoryFlag, VariableFlags};
use crate::ui::Format;

/// Check the configuration for mistakes
///
/// Needs no variable values, no state and no credentials, but does need the modules and providers:
/// `terrane init -backend=false` is enough.
#[derive(Args)]
#[command(after_help = "terrane validate
                        terrane validate -json | jq '.diagnostics[].summary'")]
pub struct Validate {
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    json_into: JsonIntoFlag,
    /// Leave out the test files
    #[arg(long)]
    no_tests: bool,
    #[command(flatten)]
    tests: TestDirectoryFlag,
    /// Check the query files too
    #[arg(long)]
    query: bool,
    #[command(flatten)]
    roots: AllFlags,
    #[command(flatten)]
    variables: VariableFlags,
    /// The configuration's directory, if not this one
    #[arg(default_value = ".")]
    dir: PathBuf,
}

impl Validate {
    pub fn run(self, app: &App) -> Result<Exit, Reported> {
        if self.json {
            app.ui.set_format(Format::Data);
        }
        let (verdict, found) = Sink::collect(|sink| self.check(app, sink));
        self.json_into.write(app, || Ok(json::validation(&found)))?;
        if self.json {
            app.ui.print(&json::validation(&found));
            return verdict.map(|()| Exit::Success);
        }
        app.ui.show(&found);
        verdict?;
        let has_warnings = found.iter().any(|diagnostic| diagnostic.severity == Severity::Warning);
        let caveat = if has_warnings { ", but there were some validation warnings as shown above" } else { "" };
        let success = app.ui.style().paint(Paint::Good, "Success!");
        app.ui.line(format_args!("{success} The configuration is valid{caveat}.\n"));
        Ok(Exit::Success)
    }

    fn check(&self, app: &App, sink: &Sink) -> Result<(), Reported> {
        let test_folder = if self.no_tests { None } else { Some(self.tests.test_directory.as_path()) };
        let invocation = Invocation { sink, ..app.invocation(&self.variables) };
        if !self.roots.is_set() {
            let check = if self.query { validate_with_queries } else { validate };
            return check(&invocation, &self.dir, test_folder, app.quiet_controls());
        }
        refuse_with_many_roots(&[("a directory", self.dir != Path::new(".")), ("-query", self.query)])
            .or_report(sink)?;
        let (repository, selection) = self.roots.selection.survey(&invocation)?;
        let mut view = RootsView::new(app, sink, Parallelism::default());
        view.word_of_success = Some("valid");
        view.with_crew(None, self.roots.roots_at_once, |crew| validate_all(&repository, &selection, test_folder, crew))
    }
}
