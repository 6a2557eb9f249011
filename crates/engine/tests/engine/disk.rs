//! A real state file and journal for a simulated project, and the real replay of each prefix of that journal.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use parking_lot::Mutex;
use terrane_diagnostic::{Diagnostic, Sink};
use terrane_environment::Environment;
use terrane_model::{Journal, Record, State};
use terrane_store::{Backend, BackendConfig, Cipher, DataFolder, JournalSettings, JournaledWrite, StateFiles, Store};

use crate::cloud::Cloud;

const STATE: &str = "state";
const COPY: &str = "copy";

pub struct Disk(tempfile::TempDir);

/// A point at which the apply could have been killed.
pub struct Moment {
    pub record: Record,
    journal_length: usize,
    /// The ids of the things that existed.
    pub things: BTreeSet<String>,
}

pub struct Recording<'a> {
    disk: &'a Disk,
    cloud: Cloud,
    journal: JournaledWrite,
    pub moments: Mutex<Vec<Moment>>,
}

impl Disk {
    pub fn new() -> Disk {
        Disk(tempfile::tempdir().unwrap())
    }

    fn path(&self, state: &str, ending: &str) -> PathBuf {
        self.0.path().join(format!("{state}{ending}"))
    }

    fn store(&self, state: &str) -> Store {
        let backend = Backend::connect(
            &BackendConfig::default(),
            &DataFolder::new(&Environment::isolated(self.0.path()), "."),
            &Cipher::default(),
        );
        let files = StateFiles { state: Some(self.path(state, "")), state_out: None, backup: Some("-".into()) };
        backend.unwrap().open("default", &files).unwrap()
    }

    fn read(&self, state: &str) -> State {
        self.store(state).read(&Sink::ignoring()).unwrap().unwrap_or_default()
    }

    pub fn stored(&self) -> State {
        self.read(STATE)
    }

    /// No snapshot is taken, so every prefix is replayed on the state that the apply began with.
    pub fn begin(&self, cloud: &Cloud) -> Recording<'_> {
        let settings = JournalSettings { snapshot_pause: Some(Duration::MAX), ..JournalSettings::default() };
        let journal = self.store(STATE).begin(settings, &Sink::ignoring()).unwrap();
        fs::write(self.path(COPY, ""), fs::read(self.path(STATE, "")).unwrap_or_default()).unwrap();
        Recording { disk: self, cloud: cloud.clone(), journal, moments: Mutex::default() }
    }
}

impl Recording<'_> {
    /// What the next command would read.
    pub fn replay(&self, moment: &Moment) -> State {
        let journal = fs::read(self.disk.path(STATE, ".journal")).unwrap();
        fs::write(self.disk.path(COPY, ".journal"), &journal[..moment.journal_length]).unwrap();
        self.disk.read(COPY)
    }

    pub fn finish(self, state: &State) {
        self.journal.finish(state, &Sink::ignoring()).unwrap();
    }
}

impl Journal for Recording<'_> {
    fn record(&self, record: &Record) -> Result<(), Diagnostic> {
        let mut moments = self.moments.lock();
        let things = self.cloud.0.lock().things.keys().cloned().collect();
        self.journal.record(record)?;
        let journal_length = self.disk.path(STATE, ".journal").metadata().unwrap().len() as usize;
        moments.push(Moment { record: record.clone(), journal_length, things });
        Ok(())
    }

    fn may_start(&self) -> Result<(), Diagnostic> {
        self.journal.may_start()
    }
}
