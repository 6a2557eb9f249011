//! The pieces of journals, in a table of our own beside the states.

use std::sync::{Arc, OnceLock};

use super::session::Session;
use super::{first, has_table, set_up};
use crate::backend::{Fault, Shelf};

pub struct JournalTable {
    session: Arc<Session>,
    name: String,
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

impl Shelf for JournalTable {
    fn place(&self) -> String {
        format!("the table {}", self.name)
    }

    fn put_piece(&self, name: &str, bytes: &[u8]) -> Result<(), Fault> {
        if self.is_set_up.get().is_none() {
            set_up(&self.session, &self.name, &self.setup)?;
            self.is_set_up.get_or_init(|| ());
        }
        let data = str::from_utf8(bytes).or(Err("the piece is not text"))?;
        self.session.query(&format!("INSERT INTO {} (name, data) VALUES ($1, $2)", self.name), &[name, data]).map(drop)
    }

    fn get_piece(&self, name: &str) -> Result<Option<Vec<u8>>, Fault> {
        if !has_table(&self.session, &self.name)? {
            return Ok(None);
        }
        let rows = self.session.query(&format!("SELECT data FROM {} WHERE name = $1", self.name), &[name])?;
        Ok(first::<String>(&rows)?.map(String::into_bytes))
    }

    fn delete_piece(&self, name: &str) -> Result<(), Fault> {
        if !has_table(&self.session, &self.name)? {
            return Ok(());
        }
        self.session.query(&format!("DELETE FROM {} WHERE name = $1", self.name), &[name]).map(drop)
    }
}
