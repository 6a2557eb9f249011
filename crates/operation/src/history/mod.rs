//! The history of a folder: one private file for each apply, encrypted when the state is.

mod recorder;
#[cfg(test)]
mod tests;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use terrane_diagnostic::{Diagnostic, Diagnostics};
use terrane_model::history::{Outcome, PastRun, VERSION};
use terrane_model::{Observer, PlanMode};
use terrane_store::Cipher;

use self::recorder::Recorder;

const MOST_RUNS: usize = 200;
const MOST_BYTES: u64 = 32 << 20;
/// A run under way is saved this often, so that a killed one leaves a record too.
const SAVE_INTERVAL: Duration = Duration::from_secs(1);

pub struct History {
    folder: PathBuf,
    cipher: Cipher,
}

impl History {
    pub(crate) fn new(data_folder: &Path, cipher: &Cipher) -> History {
        History { folder: data_folder.join("history"), cipher: cipher.clone() }
    }

    /// Records what `work` reports, which `observer` hears as well. A failure to record never stops the work.
    pub(crate) fn record<T>(
        &self,
        workspace: &str,
        mode: PlanMode,
        observer: &dyn Observer,
        diagnostics: &mut Diagnostics,
        work: impl FnOnce(&dyn Observer, &mut Diagnostics) -> T,
    ) -> T {
        self.encrypt_anew(diagnostics);
        let now = jiff::Timestamp::now();
        let path = self.folder.join(format!("{}-{}.json", now.strftime("%Y%m%dT%H%M%S%.6fZ"), std::process::id()));
        let run = PastRun {
            version: VERSION,
            started: format!("{now:.0}"),
            who: terrane_store::who(),
            workspace: workspace.into(),
            mode,
            outcome: Outcome::Unfinished,
            duration_ms: 0,
            steps: Vec::new(),
            omitted_steps: 0,
        };
        let recorder = Recorder::new(run, observer);
        let result = std::thread::scope(|scope| {
            let (_working, done) = mpsc::channel::<()>();
            let (recorder, path) = (&recorder, &path);
            scope.spawn(move || {
                while done.recv_timeout(SAVE_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    recorder.news().map(|run| self.save(path, &run));
                }
            });
            work(recorder, diagnostics)
        });
        let outcome = if diagnostics.has_errors() { Outcome::Failed } else { Outcome::Succeeded };
        if let Err(error) = self.save(&path, &recorder.finish(outcome)).and_then(|()| self.forget_the_oldest()) {
            let advice = Diagnostic::advice("This run is missing from the history");
            diagnostics.push(advice.detail(format!("Cannot write to {}: {error}.", self.folder.display())));
        }
        result
    }

    /// The runs, oldest first. One that cannot be read is reported and passed over.
    pub fn runs(&self, diagnostics: &mut Diagnostics) -> Vec<PastRun> {
        let mut unreadable = |path: &Path, cause: String| {
            diagnostics.push(Diagnostic::advice(format!("Cannot read {}", path.display())).detail(cause));
        };
        let files = self.files().unwrap_or_else(|error| {
            if error.kind() != io::ErrorKind::NotFound {
                unreadable(&self.folder, format!("{error}."));
            }
            Vec::new()
        });
        files.iter().filter_map(|path| self.load(path).map_err(|cause| unreadable(path, cause)).ok()).collect()
    }

    fn load(&self, path: &Path) -> Result<PastRun, String> {
        #[derive(serde::Deserialize)]
        struct Versioned {
            version: u32,
        }
        let stored = fs::read(path).map_err(|error| format!("{error}."))?;
        let plain =
            self.cipher.decrypt_if_encrypted(stored).map_err(|error| format!("{}. {}", error.summary, error.detail))?;
        match serde_json::from_slice(&plain) {
            Ok(Versioned { version }) if version > VERSION => Err("A later release of Terrane wrote it.".into()),
            _ => serde_json::from_slice(&plain).map_err(|error| format!("It is damaged: {error}.")),
        }
    }

    fn save(&self, path: &Path, run: &PastRun) -> io::Result<()> {
        self.write(path, serde_json::to_vec(run)?)
    }

    /// Brings every run that can be read under the present key, so that none stays in clear, and none is locked out
    /// when a `fallback` goes. They then share one salt, so reading them derives one key.
    ///
    /// Whatever writes the state calls this, since that is when the state takes the present key.
    pub fn encrypt_anew(&self, diagnostics: &mut Diagnostics) {
        if self.cipher.is_configured()
            && self.folder.exists()
            && let Err(error) = self.rewrite_all()
        {
            let advice = Diagnostic::advice("Earlier runs in the history keep their old encryption, or lack of it");
            diagnostics.push(advice.detail(format!("Cannot rewrite {}: {error}.", self.folder.display())));
        }
    }

    fn rewrite_all(&self) -> io::Result<()> {
        for path in self.files()? {
            if let Ok(plain) = self.cipher.decrypt_if_encrypted(fs::read(&path)?) {
                self.write(&path, plain)?;
            }
        }
        Ok(())
    }

    fn write(&self, path: &Path, plain: Vec<u8>) -> io::Result<()> {
        let stored = self.cipher.encrypt(plain).map_err(|error| io::Error::other(error.summary.clone()))?;
        fs::create_dir_all(&self.folder)?;
        // A temporary file is readable by its owner alone, and stays so.
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&stored)?;
        Ok(file.persist(path).map(drop)?)
    }

    /// Oldest first, since a name begins with its time.
    fn files(&self) -> io::Result<Vec<PathBuf>> {
        let mut files = fs::read_dir(&self.folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        files.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
        files.sort();
        Ok(files)
    }

    fn forget_the_oldest(&self) -> io::Result<()> {
        let mut bytes = 0;
        for (newer, path) in self.files()?.iter().rev().enumerate() {
            bytes += fs::metadata(path).map_or(0, |metadata| metadata.len());
            if newer >= MOST_RUNS || bytes > MOST_BYTES {
                // Another workspace's run may have just removed it.
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}
