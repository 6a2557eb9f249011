//! A backend in memory, which can be made to misbehave.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::backend::{BackendError, BackendErrorKind, Fetched, LockStatus, PieceStore, Slot, Version};
use crate::lock::{LockAttempt, LockInfo};

#[derive(Default)]
pub struct Server(pub Mutex<Contents>);

#[derive(Default)]
pub struct Contents {
    /// Every state that was stored.
    pub versions: Vec<Vec<u8>>,
    pub pieces: BTreeMap<String, Vec<u8>>,
    pub is_down: bool,
    pub refuses_pieces: bool,
    pub has_lost_lock: bool,
    /// The next write is carried out, and reported as failed.
    pub loses_an_answer: bool,
    /// It sorts the members of what it is given, and knows no conditions.
    pub is_a_document_store: bool,
    /// As behind a proxy that drops the header.
    pub hides_versions: bool,
}

impl Contents {
    fn version(&self) -> Option<Version> {
        if self.versions.is_empty() {
            return None;
        }
        Some(Version(if self.hides_versions { String::new() } else { self.versions.len().to_string() }))
    }

    fn answer(&self) -> Result<(), BackendError> {
        if self.is_down { Err("it has gone".into()) } else { Ok(()) }
    }

    fn allow_pieces(&self) -> Result<(), BackendError> {
        if self.refuses_pieces {
            Err(BackendError::from("forbidden").of_kind(BackendErrorKind::Denied))
        } else {
            self.answer()
        }
    }
}

impl Slot for Server {
    fn location(&self) -> String {
        "remote".to_owned()
    }

    fn read(&self) -> Result<Option<Fetched>, BackendError> {
        let contents = self.0.lock();
        contents.answer()?;
        let Some(version) = contents.version() else { return Ok(None) };
        Ok(Some(Fetched { bytes: contents.versions.last().unwrap().clone(), version }))
    }

    fn write(&self, bytes: &[u8], over: Option<&Version>) -> Result<Version, BackendError> {
        let mut contents = self.0.lock();
        contents.answer()?;
        if contents.is_a_document_store {
            contents.versions.push(serde_json::to_vec(&serde_json::from_slice::<serde_json::Value>(bytes)?)?);
        } else if contents.version().as_ref() == over {
            contents.versions.push(bytes.to_vec());
        } else {
            return Err(BackendError::from("it has changed").of_kind(BackendErrorKind::Conflict));
        }
        if std::mem::take(&mut contents.loses_an_answer) {
            return Err("timeout".into());
        }
        Ok(contents.version().unwrap())
    }

    fn enforces_versions(&self) -> bool {
        !self.0.lock().is_a_document_store
    }

    fn delete(&self) -> Result<(), BackendError> {
        unreachable!()
    }

    fn lock(&self, _: &LockInfo) -> Result<LockAttempt, BackendError> {
        Ok(LockAttempt::Taken)
    }

    fn lock_status(&self) -> LockStatus {
        if self.0.lock().has_lost_lock { LockStatus::Lost } else { LockStatus::Held }
    }

    fn force_unlock(&self, _: &str) -> Result<(), BackendError> {
        self.0.lock().answer()
    }

    fn piece_store(&self) -> Option<&dyn PieceStore> {
        Some(self)
    }
}

impl PieceStore for Server {
    fn place(&self) -> String {
        "pieces".to_owned()
    }

    fn put_piece(&self, name: &str, bytes: &[u8]) -> Result<(), BackendError> {
        // Lets pieces overtake each other.
        std::thread::yield_now();
        let mut contents = self.0.lock();
        contents.allow_pieces()?;
        assert!(contents.pieces.insert(name.to_owned(), bytes.to_vec()).is_none());
        Ok(())
    }

    fn get_piece(&self, name: &str) -> Result<Option<Vec<u8>>, BackendError> {
        let contents = self.0.lock();
        contents.allow_pieces()?;
        Ok(contents.pieces.get(name).cloned())
    }

    fn delete_piece(&self, name: &str) -> Result<(), BackendError> {
        let mut contents = self.0.lock();
        contents.allow_pieces()?;
        contents.pieces.remove(name);
        Ok(())
    }
}
