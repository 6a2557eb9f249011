//! The pieces of journals, in a table of our own beside the states.

use std::sync::{Arc, OnceLock};

use super::session::Session;
use crate::backend::{BackendError, PieceStore};

pub struct JournalTable {
    session: Arc<Session>,
    name: String,
    /// The statements to run before the first piece, if the table is missing.
    setup: Vec<String>,
    is_set_up: OnceLock<()>,
}

impl JournalTable {
    /// `schema` is quoted.
    pub fn new(session: Arc<Session>, schema: &str, may_create: bool) -> JournalTable {
        let name = format!("{schema}.terrane_journal");
        let create = format!("CREATE TABLE IF NOT EXISTS {name} (name text PRIMARY KEY, data text NOT NULL)");
        let setup = if may_create { vec![create] } else { Vec::new() };
        JournalTable { session, name, setup, is_set_up: OnceLock::new() }
    }
}

impl PieceStore for JournalTable {
    fn place(&self) -> String {
        format!("the table {}", self.name)
    }

    fn put_piece(&self, name: &str, bytes: &[u8]) -> Result<(), BackendError> {
        if self.is_set_up.get().is_none() {
            self.session.set_up(&self.name, &self.setup)?;
            self.is_set_up.get_or_init(|| ());
        }
        let data = str::from_utf8(bytes).or(Err("the piece is not text"))?;
        self.session.query(&format!("INSERT INTO {} (name, data) VALUES ($1, $2)", self.name), &[name, data])?;
        Ok(())
    }

    fn get_piece(&self, name: &str) -> Result<Option<Vec<u8>>, BackendError> {
        if !self.session.has_table(&self.name)? {
            return Ok(None);
        }
        let statement = format!("SELECT data FROM {} WHERE name = $1", self.name);
        Ok(self.session.query_value(&statement, &[name])?.map(String::into_bytes))
    }

    fn delete_piece(&self, name: &str) -> Result<(), BackendError> {
        if !self.session.has_table(&self.name)? {
            return Ok(());
        }
        self.session.query(&format!("DELETE FROM {} WHERE name = $1", self.name), &[name])?;
        Ok(())
    }
}
