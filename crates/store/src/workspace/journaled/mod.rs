//! A state while an apply changes it. The engine's threads append to the journal, and take their intents to the
//! backend. In the background one thread syncs the journal, one stores snapshots, and one sends outcomes.

mod finish;
mod recorder;
mod sender;
mod snapshots;
mod watch;

use std::collections::HashMap;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;
use recorder::Recorder;
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_model::state::Object;
use terrane_model::{InstanceAddress, Journal, Record, State};

use super::Persister;
use crate::journal::{CallLedger, Entry};

/// The pause after a snapshot, or after reading the state again, is at least this many times what that took. So each
/// stays under 5% of a run.
const PAUSE_PER_WORK: u32 = 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct JournalSettings {
    /// Keeps the journal out of the backend.
    pub stays_local: bool,
    /// The least time between two snapshots, in place of the usual one.
    pub snapshot_pause: Option<Duration>,
}

/// The journal of one apply. Dropped without `finish`, it leaves its file for the next command.
pub struct JournaledWrite {
    recorder: Arc<Recorder>,
    /// The state that the journal began on.
    base: State,
    threads: Vec<JoinHandle<()>>,
    /// Objects that were journaled as tainted, and whose provisioners are running.
    provisioning: Mutex<HashMap<InstanceAddress, Arc<Object>>>,
    ledger: Mutex<CallLedger>,
    /// Says where a state is rescued that cannot be saved.
    environment: Environment,
}

impl JournaledWrite {
    pub(super) fn begin(
        persister: Arc<Mutex<Persister>>,
        settings: JournalSettings,
        environment: &Environment,
    ) -> Result<JournaledWrite, Diagnostic> {
        let base = persister.lock().current();
        let mut write = JournaledWrite {
            recorder: Arc::new(Recorder::new(persister, settings)?),
            base,
            threads: Vec::new(),
            provisioning: Mutex::default(),
            ledger: Mutex::default(),
            environment: environment.clone(),
        };
        write.start_thread(Recorder::keep_syncing)?;
        write.start_thread(Recorder::keep_saving)?;
        if write.recorder.sender.is_some() {
            write.start_thread(Recorder::keep_sending)?;
        }
        Ok(write)
    }

    fn start_thread(&mut self, task: fn(&Recorder)) -> Result<(), Diagnostic> {
        let recorder = self.recorder.clone();
        let thread = std::thread::Builder::new().spawn(move || task(&recorder)).map_err(|error| {
            Diagnostic::error("Cannot start a thread").detail(format!("{error}.")).hint("Raise the limit on processes.")
        })?;
        self.threads.push(thread);
        Ok(())
    }

    fn stop_threads(&mut self) {
        self.recorder.tell_threads_to_stop();
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }

    /// The call does not begin unless its intent has been written, so the ledger follows the file.
    fn record_intent(&self, intent: Entry) -> Result<(), Diagnostic> {
        self.recorder.refuse_if_unfit()?;
        self.recorder.append(intent.clone())?;
        self.ledger.lock().follow(&intent);
        Ok(())
    }

    /// The change has happened even if it cannot be written, so the ledger comes before the file.
    fn record_change(&self, record: &Record) -> Result<(), Diagnostic> {
        let entry = self.entry_for(record);
        self.ledger.lock().follow(&entry);
        self.recorder.append(entry)?;
        if let Record::Object { address, deposed: None, object: Some(object), .. } = record
            && object.tainted
        {
            self.provisioning.lock().insert(address.clone(), object.clone());
        }
        Ok(())
    }

    /// Spares the journal a second copy of each object that has provisioners.
    fn entry_for(&self, record: &Record) -> Entry {
        if let Record::Object { address, deposed: None, object, .. } = record
            && let Some(tainted) = self.provisioning.lock().remove(address)
            && object.as_deref() == Some(&Object { tainted: false, ..(*tainted).clone() })
        {
            return Entry::Untaint(address.clone());
        }
        Entry::of(record, &self.base)
    }
}

impl Journal for JournaledWrite {
    fn record(&self, record: &Record) -> Result<(), Diagnostic> {
        let Record::Intent { call, inert } = record else { return self.record_change(record) };
        self.record_intent(Entry::Intent(call.clone()))?;
        if *inert {
            return Ok(());
        }
        self.recorder.deliver();
        self.may_start()
    }

    fn may_start(&self) -> Result<(), Diagnostic> {
        self.recorder.watch.look();
        self.recorder.refuse_if_unfit()
    }
}

impl Drop for JournaledWrite {
    fn drop(&mut self) {
        self.stop_threads();
    }
}

/// Lets a test say when snapshots are taken.
#[cfg(test)]
impl JournaledWrite {
    pub(super) fn without_threads(mut self) -> JournaledWrite {
        self.stop_threads();
        self
    }

    pub(super) fn snapshot_now(&self) {
        let _ = self.recorder.snapshot();
    }
}
