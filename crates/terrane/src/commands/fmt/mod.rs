//! `terrane fmt`

mod files;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use clap::Args;
use similar::TextDiff;
use terrane_diagnostic::{Diagnostic, Errors, Reported, Source};
use terrane_syntax::STACK_BYTES;

use crate::app::App;
use crate::exit::Exit;

/// Rewrite configuration files in the canonical style
///
/// It formats .tf, .tofu, .tfvars, test, mock and query files, but not JSON. It exits with 2 if a file cannot be
/// read or has a mistake, and under -check with 3 if one is not formatted.
#[derive(Args)]
#[command(after_help = "terrane fmt -recursive\nterrane fmt -check -diff modules/network")]
pub struct Fmt {
    /// Change nothing, and fail if a file is not formatted
    #[arg(long)]
    check: bool,
    /// Show the changes
    #[arg(long)]
    diff: bool,
    /// Do not name the files that change
    #[arg(long, default_value_t = true)]
    list: bool,
    /// Do not rewrite the files
    #[arg(long, default_value_t = true)]
    write: bool,
    /// Go into subdirectories too
    #[arg(long)]
    recursive: bool,
    /// Files or directories, or - for standard input
    #[arg(default_value = ".")]
    targets: Vec<PathBuf>,
}

/// What there is to say about one file.
struct FileReport {
    output: String,
    change: Option<files::Change>,
}

type Formatted = Result<FileReport, Errors>;

impl Fmt {
    pub fn run(mut self, app: &App) -> Result<Exit, Reported> {
        let from_input = self.targets.iter().any(|target| target == Path::new("-"));
        self.write &= !self.check && !from_input;
        self.list &= !from_input;
        let results = if from_input {
            vec![self.standard_input()]
        } else {
            self.all_files(&files::find(&app.environment, &self.targets, self.recursive, &app.sink))
        };
        let mut reports = Vec::new();
        for result in results {
            match result {
                Ok(report) => reports.push(report),
                Err(errors) => app.sink.report_all(errors),
            }
        }

        // Only now, because links can name one file twice, and it must not be read while it is written.
        if self.write {
            for change in reports.iter().filter_map(|report| report.change.as_ref()) {
                if let Err(error) = change.write() {
                    app.sink.report(error);
                }
            }
        }
        if !self.check || (self.list && !app.sink.has_errors()) {
            for report in &reports {
                app.ui.print(&report.output);
            }
        }
        Ok(if app.sink.has_errors() {
            Exit::UNFORMATTABLE
        } else if self.check && reports.iter().any(|report| report.change.is_some()) {
            Exit::Unformatted
        } else {
            Exit::Success
        })
    }

    fn standard_input(&self) -> Formatted {
        if self.targets.len() > 1 {
            return Err(Diagnostic::error("Cannot format both standard input and files")
                .hint("Give either - alone, or paths.")
                .into());
        }
        let mut bytes = Vec::new();
        std::io::stdin()
            .read_to_end(&mut bytes)
            .map_err(|error| files::failure("read", Path::new("<stdin>"), &error))?;
        self.format(Path::new("<stdin>"), bytes)
    }

    /// The results are in the order of `paths`.
    fn all_files(&self, paths: &[PathBuf]) -> Vec<Formatted> {
        let results: Vec<OnceLock<Formatted>> = paths.iter().map(|_| OnceLock::new()).collect();
        let next = AtomicUsize::new(0);
        let work = || loop {
            let position = next.fetch_add(1, Ordering::Relaxed);
            let Some(path) = paths.get(position) else { return };
            results[position].get_or_init(|| self.format(path, terrane_diagnostic::read_file(path)?));
        };
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(paths.len());
        std::thread::scope(|scope| {
            for _ in 1..threads {
                // If no thread can be started, this one does all the work.
                let _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
            }
            work();
        });
        results.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    fn format(&self, path: &Path, bytes: Vec<u8>) -> Formatted {
        let name = path.display();
        let source = Source::decode(name.to_string(), &bytes);
        let formatted = terrane_syntax::format(&source)?;
        let changed = formatted.as_bytes() != bytes;
        let mut output = if changed && self.list { format!("{name}\n") } else { String::new() };
        if changed && self.diff {
            let diff = TextDiff::from_lines(source.text(), &formatted);
            output += &diff.unified_diff().header(&format!("old/{name}"), &format!("new/{name}")).to_string();
        }
        if !(self.list || self.write || self.diff) {
            output.clone_from(&formatted);
        }
        let change = changed.then(|| files::Change { path: path.to_owned(), old: bytes, new: formatted });
        Ok(FileReport { output, change })
    }
}
