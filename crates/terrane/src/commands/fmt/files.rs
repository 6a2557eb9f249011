//! Which files are formatted, and how one is written back.

use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use terrane_diagnostic::{Diagnostic, Sink};
use terrane_environment::Environment;
use walkdir::{DirEntry, WalkDir};

const ENDINGS: [&str; 7] = [".tf", ".tofu", ".tfvars", ".tftest.hcl", ".tofutest.hcl", ".tfmock.hcl", ".tfquery.hcl"];

/// The files under each target in turn, by name. Hidden files and directories count only if they are targets.
pub fn find(environment: &Environment, targets: &[PathBuf], recursive: bool, sink: &Sink) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for target in targets {
        let walk = WalkDir::new(target).max_depth(if recursive { usize::MAX } else { 1 }).sort_by_file_name();
        for entry in walk.into_iter().filter_entry(is_visible) {
            match entry {
                Ok(entry) if entry.path().is_dir() => {}
                Ok(entry) if has_known_ending(&entry) => files.push(relative(entry.path(), environment.root())),
                Ok(entry) if entry.depth() == 0 => sink.report(not_for_formatting(entry.path())),
                Ok(_) => {}
                Err(error) => {
                    let path = error.path().unwrap_or(target).to_owned();
                    let cause = error.into_io_error().unwrap_or(io::ErrorKind::Other.into());
                    sink.report(failure("read", &path, &cause));
                }
            }
        }
    }
    files
}

fn is_visible(entry: &DirEntry) -> bool {
    entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
}

fn has_known_ending(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn not_for_formatting(path: &Path) -> Diagnostic {
    Diagnostic::error(format!("Cannot format {}", path.display()))
        .detail(format!("Only files that end in {} are formatted.", ENDINGS.join(", ")))
        .hint("For other HCL, pipe it through `terrane fmt -`.")
}

/// The shortest way from `here`, which is how files are listed.
fn relative(path: &Path, here: &Path) -> PathBuf {
    let mut full = PathBuf::new();
    for component in here.join(path).components() {
        if component == Component::ParentDir {
            full.pop();
        } else {
            full.push(component);
        }
    }
    let shared = here.components().zip(full.components()).take_while(|(ours, theirs)| ours == theirs).count();
    let up = here.components().skip(shared).map(|_| Component::ParentDir);
    let down = full.components().skip(shared);
    up.chain(down).collect()
}

pub struct Change {
    pub path: PathBuf,
    pub old: Vec<u8>,
    pub new: String,
}

impl Change {
    /// Writes in place, to keep links and the owner. The file is cut to length last, so a full disk loses nothing.
    pub fn write(&self) -> Result<(), Diagnostic> {
        let fill = |bytes: &[u8]| {
            let mut file = std::fs::OpenOptions::new().write(true).open(&self.path)?;
            file.write_all(bytes)?;
            file.set_len(bytes.len() as u64)
        };
        if let Err(error) = fill(self.new.as_bytes()) {
            let _ = fill(&self.old);
            return Err(failure("write", &self.path, &error));
        }
        Ok(())
    }
}

pub fn failure(verb: &str, path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("Cannot {verb} {}", path.display()))
        .detail(format!("{error}."))
        .hint("Check the path and its permissions.")
}
