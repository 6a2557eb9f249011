//! State in a PostgreSQL table, one row for each workspace. The lock is an advisory lock, which ends with its session.

mod address;
mod locks;
mod password_file;
mod pieces;
mod session;
mod settings;
mod tls;

use std::sync::Arc;

use address::Address;
use locks::AdvisoryLocks;
use pieces::JournalTable;
use session::Session;
pub(super) use settings::PgSettings;

use super::{BackendError, BackendErrorKind, BackendStorage, Fetched, LockStatus, PieceStore, Slot, Version};
use crate::lock::{LockAttempt, LockInfo};

#[derive(Clone)]
struct Postgres {
    address: Address,
    /// The schema's name, quoted for SQL.
    schema: String,
    /// With its schema, and quoted likewise.
    table: String,
    creation_keys: [i64; 2],
    /// The statements to run if the table is missing.
    setup: Vec<String>,
    may_create_tables: bool,
}

impl Postgres {
    fn session(&self) -> Result<Session, BackendError> {
        let session = Session::open(&self.address)?;
        session.set_up(&self.table, &self.setup)?;
        Ok(session)
    }
}

impl BackendStorage for Postgres {
    fn workspaces(&self) -> Result<Option<Vec<String>>, BackendError> {
        let rows = self.session()?.query(&format!("SELECT name FROM {} WHERE name IS NOT NULL", self.table), &[])?;
        Ok(Some(rows.iter().map(|row| row.try_get(0)).collect::<Result<_, _>>()?))
    }

    fn slot(&self, workspace: &str) -> Result<Arc<dyn Slot>, BackendError> {
        let table = self.table.clone();
        let location = format!("{} ({table}, {workspace})", self.address);
        let session = Arc::new(self.session()?);
        Ok(Arc::new(StateRow {
            journal: JournalTable::new(session.clone(), &self.schema, self.may_create_tables),
            locks: AdvisoryLocks::new(session.clone(), self.creation_keys),
            session,
            table,
            name: workspace.to_owned(),
            location,
        }))
    }
}

/// The session is never renewed: a new one would write without the lock.
struct StateRow {
    session: Arc<Session>,
    journal: JournalTable,
    table: String,
    name: String,
    location: String,
    locks: AdvisoryLocks,
}

impl StateRow {
    fn id(&self) -> Result<Option<i64>, BackendError> {
        self.session.query_value(&format!("SELECT id::bigint FROM {} WHERE name = $1", self.table), &[&self.name])
    }

    /// A row's version is the transaction that last wrote it.
    fn put(&self, data: &str, over: Option<&Version>) -> Result<Version, BackendError> {
        let table = &self.table;
        let written = match over {
            Some(version) => {
                let update = format!("UPDATE {table} SET data = $2 WHERE name = $1 AND xmin::text = $3");
                self.session.query_value(&format!("{update} RETURNING xmin::text"), &[&self.name, data, &version.0])?
            }
            None => {
                let insert = format!("INSERT INTO {table} (name, data) VALUES ($1, $2) ON CONFLICT (name) DO NOTHING");
                self.session.query_value(&format!("{insert} RETURNING xmin::text"), &[&self.name, data])?
            }
        };
        match written {
            Some(transaction) => Ok(Version(transaction)),
            None => Err(BackendError::from("the row has changed").of_kind(BackendErrorKind::Conflict)),
        }
    }
}

impl Slot for StateRow {
    fn location(&self) -> String {
        self.location.clone()
    }

    fn read(&self) -> Result<Option<Fetched>, BackendError> {
        let statement = format!("SELECT coalesce(data::text, ''), xmin::text FROM {} WHERE name = $1", self.table);
        let rows = self.session.query(&statement, &[&self.name])?;
        let Some(row) = rows.first() else { return Ok(None) };
        Ok(Some(Fetched { bytes: row.try_get::<_, String>(0)?.into_bytes(), version: Version(row.try_get(1)?) }))
    }

    fn write(&self, bytes: &[u8], over: Option<&Version>) -> Result<Version, BackendError> {
        let version = self.put(str::from_utf8(bytes).or(Err("the state is not text"))?, over)?;
        // Now that there is a row to lock, other workspaces need not wait for us.
        if self.locks.hold_creation()
            && let Some(id) = self.id()?
        {
            self.locks.trade_creation_for_row(id)?;
        }
        Ok(version)
    }

    fn enforces_versions(&self) -> bool {
        true
    }

    fn delete(&self) -> Result<(), BackendError> {
        self.session.query(&format!("DELETE FROM {} WHERE name = $1", self.table), &[&self.name])?;
        Ok(())
    }

    fn lock(&self, _: &LockInfo) -> Result<LockAttempt, BackendError> {
        if !self.locks.take_creation()? {
            return Ok(LockAttempt::Held(None));
        }
        if let Some(id) = self.id()?
            && !self.locks.trade_creation_for_row(id)?
        {
            self.locks.release()?;
            return Ok(LockAttempt::Held(None));
        }
        Ok(LockAttempt::Taken)
    }

    /// The lock lasts just as long as the session.
    fn lock_status(&self) -> LockStatus {
        if self.locks.hold_none() {
            return LockStatus::Unknown;
        }
        if self.session.query("SELECT 1", &[]).is_ok() { LockStatus::Held } else { LockStatus::Lost }
    }

    fn unlock(&self, _: &LockInfo) -> Result<(), BackendError> {
        self.locks.release()
    }

    fn force_unlock(&self, _: &str) -> Result<(), BackendError> {
        Err("PostgreSQL's lock ends with the session that holds it. Find that in pg_locks, and end it.".into())
    }

    fn piece_store(&self) -> Option<&dyn PieceStore> {
        Some(&self.journal)
    }
}
