//! `-profile`: a trace of the run, and a table of where its time went.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use terrane_diagnostic::{Diagnostic, Severity};
use terrane_engine::Profile;

use crate::ui::Ui;

/// The trace is written however the command ends, since a failed run can be slow too.
pub struct Profiling<'a> {
    pub profile: Profile,
    ui: &'a Ui,
    path: PathBuf,
    file: BufWriter<File>,
}

impl<'a> Profiling<'a> {
    pub fn start(ui: &'a Ui, path: &Path) -> Result<Profiling<'a>, Diagnostic> {
        let file = File::create(path).map_err(|error| unwritable(Severity::Error, path, &error))?;
        Ok(Profiling { profile: Profile::default(), ui, path: path.to_owned(), file: BufWriter::new(file) })
    }

    fn write(&mut self) -> io::Result<()> {
        self.profile.write_trace(&mut self.file)?;
        self.file.flush()
    }
}

impl Drop for Profiling<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.write() {
            return self.ui.show(&[unwritable(Severity::Advice, &self.path, &error)]);
        }
        let summary = self.profile.summary();
        let hint = format!("Open {} in Perfetto to see each call and each limit.", self.path.display());
        if self.ui.is_stream() {
            self.ui.show(&[Diagnostic::note("Where the time went").detail(summary).hint(hint)]);
        } else {
            self.ui.note(format_args!("\n{summary}\n{hint}"));
        }
    }
}

fn unwritable(severity: Severity, path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::new(severity, format!("Cannot write {}", path.display()))
        .detail(format!("{error}."))
        .hint("Give -profile a file in a directory that exists and has room.")
}
