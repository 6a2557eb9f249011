//! A state while an apply changes it. The engine's threads append to the journal, and take their intents to the
//! backend. In the background one thread syncs the journal, one stores snapshots, and one sends outcomes.

mod courier;
mod finish;
mod snapshots;
mod watch;

use std::collections::HashMap;
use std::sync::{Arc, Once};
use std::thread::JoinHandle;
use std::time::Duration;

use courier::Courier;
use parking_lot::{Condvar, Mutex};
use snapshots::{Snapshots, Unsaved};
use terrane_diagnostic::Diagnostic;
use terrane_model::state::Object;
use terrane_model::{InstanceAddress, Journal, Record, State};
use watch::Watch;

use super::Keeper;
use crate::backend::Slot;
use crate::journal::{Account, Entry, JournalFile};

/// Bounds what a power cut can take.
const SYNC_PAUSE: Duration = Duration::from_millis(100);
/// How long an outcome waits for an intent to travel with.
const OUTCOME_PAUSE: Duration = Duration::from_millis(250);
/// How often the clock is read for the next snapshot.
const SNAPSHOT_TICK: Duration = Duration::from_millis(50);
/// Keeps snapshots, and reading the state again, each under 5% of a run.
const PAUSE_PER_WORK: u32 = 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct JournalSettings {
    /// Keeps the journal out of the backend.
    pub stays_local: bool,
    /// The least time between two snapshots, in place of the usual one.
    pub snapshot_pause: Option<Duration>,
}

/// Dropped without `finish`, it leaves its journal for the next command.
pub struct JournaledWrite {
    shared: Arc<Shared>,
    base: State,
    threads: Vec<JoinHandle<()>>,
    /// Objects that were journaled as tainted, and whose provisioners are running.
    provisioning: Mutex<HashMap<InstanceAddress, Arc<Object>>>,
    account: Mutex<Account>,
}

struct Shared {
    settings: JournalSettings,
    file: JournalFile,
    slot: Arc<dyn Slot>,
    keeper: Arc<Mutex<Keeper>>,
    watch: Watch,
    unsaved: Mutex<Unsaved>,
    snapshots: Mutex<Snapshots>,
    courier: Option<Courier>,
    /// The snapshot that tells readers to look for pieces.
    opening: Once,
    sync_failure: Mutex<Option<Diagnostic>>,
    stopping: Mutex<bool>,
    stop: Condvar,
}

impl JournaledWrite {
    pub(super) fn begin(keeper: Arc<Mutex<Keeper>>, settings: JournalSettings) -> Result<JournaledWrite, Diagnostic> {
        let base = keeper.lock().current();
        let mut write = JournaledWrite {
            shared: Arc::new(Shared::new(keeper, settings)?),
            base,
            threads: Vec::new(),
            provisioning: Mutex::default(),
            account: Mutex::default(),
        };
        write.start_thread(Shared::keep_syncing)?;
        write.start_thread(Shared::keep_saving)?;
        if write.shared.courier.is_some() {
            write.start_thread(Shared::keep_sending)?;
        }
        Ok(write)
    }

    fn start_thread(&mut self, task: fn(&Shared)) -> Result<(), Diagnostic> {
        let shared = self.shared.clone();
        let thread = std::thread::Builder::new().spawn(move || task(&shared)).map_err(|error| {
            Diagnostic::error("Cannot start a thread").detail(format!("{error}.")).hint("Raise the limit on processes.")
        })?;
        self.threads.push(thread);
        Ok(())
    }

    fn stop_threads(&mut self) {
        *self.shared.stopping.lock() = true;
        self.shared.stop.notify_all();
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }

    /// An intent counts only if it can be written.
    fn record_intent(&self, intent: Entry, inert: bool) -> Result<(), Diagnostic> {
        self.shared.refuse_if_unfit()?;
        self.shared.append(intent.clone())?;
        self.account.lock().follow(&intent);
        if inert {
            return Ok(());
        }
        self.shared.deliver();
        self.may_start()
    }

    /// Any other record counts even if it cannot be written.
    fn record_change(&self, record: &Record) -> Result<(), Diagnostic> {
        let entry = self.entry(record);
        self.account.lock().follow(&entry);
        self.shared.append(entry)?;
        if let Record::Object { address, deposed: None, object: Some(object), .. } = record
            && object.tainted
        {
            self.provisioning.lock().insert(address.clone(), object.clone());
        }
        Ok(())
    }

    /// Spares the journal a second copy of each object that has provisioners.
    fn entry(&self, record: &Record) -> Entry {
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
        match record {
            Record::Intent { call, inert } => self.record_intent(Entry::Intent(call.clone()), *inert),
            _ => self.record_change(record),
        }
    }

    fn may_start(&self) -> Result<(), Diagnostic> {
        self.shared.watch.look();
        self.shared.refuse_if_unfit()
    }
}

impl Drop for JournaledWrite {
    fn drop(&mut self) {
        self.stop_threads();
    }
}

impl Shared {
    fn new(shared_keeper: Arc<Mutex<Keeper>>, settings: JournalSettings) -> Result<Shared, Diagnostic> {
        let mut keeper = shared_keeper.lock();
        let settings = JournalSettings { stays_local: settings.stays_local || keeper.journal_stays_local, ..settings };
        let slot = keeper.slot.clone();
        let courier =
            if settings.stays_local { None } else { Courier::new(slot.clone(), &keeper.cipher, keeper.lineage()) };
        Ok(Shared {
            settings,
            file: keeper.begin_journal()?,
            keeper: shared_keeper.clone(),
            watch: Watch::new(slot.clone(), shared_keeper.clone()),
            slot,
            unsaved: Mutex::default(),
            snapshots: Mutex::new(Snapshots::new(keeper.current())),
            courier,
            opening: Once::new(),
            sync_failure: Mutex::default(),
            stopping: Mutex::default(),
            stop: Condvar::new(),
        })
    }

    fn refuse_if_unfit(&self) -> Result<(), Diagnostic> {
        if let Some(failure) = self.sync_failure.lock().clone() {
            return Err(failure);
        }
        self.watch.refuse_if_ousted()
    }

    /// The courier gets an entry last, so no piece holds one that the next snapshot would lack.
    fn append(&self, entry: Entry) -> Result<(), Diagnostic> {
        self.file.append(entry, |entry, number| {
            let shelved = self.courier.as_ref().map(|courier| (courier, entry.clone()));
            let mut unsaved = self.unsaved.lock();
            unsaved.entries.push(entry);
            unsaved.through = number;
            drop(unsaved);
            if let Some((courier, entry)) = shelved {
                courier.add(number, entry);
            }
        })
    }

    /// Takes all that is recorded to the backend, if that can hold it.
    fn deliver(&self) {
        let Some(courier) = &self.courier else { return };
        if !courier.is_needed() {
            return;
        }
        self.opening.call_once(|| {
            if let Err(failure) = self.snapshot() {
                courier
                    .give_up(format!("the state could not be marked for it. {}", failure.detail.trim_end_matches('.')));
            }
        });
        courier.deliver(&self.watch);
    }

    /// False once it is time to stop.
    fn rest(&self, pause: Duration) -> bool {
        let mut stopping = self.stopping.lock();
        self.stop.wait_while_for(&mut stopping, |stopping| !*stopping, pause);
        !*stopping
    }

    fn keep_syncing(&self) {
        let mut synced = 0;
        while self.rest(SYNC_PAUSE) {
            let entries = self.file.entries();
            if entries > synced {
                if let Err(failure) = self.file.sync() {
                    *self.sync_failure.lock() = Some(failure);
                }
                if synced == 0 {
                    self.file.sync_name();
                }
                synced = entries;
            }
        }
    }

    fn keep_saving(&self) {
        while self.rest(SNAPSHOT_TICK) {
            self.snapshot_if_due();
        }
    }

    fn keep_sending(&self) {
        while self.rest(OUTCOME_PAUSE) {
            self.deliver();
        }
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
        let _ = self.shared.snapshot();
    }
}
