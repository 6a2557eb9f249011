//! State in a PostgreSQL table, one row for each workspace. The lock is an advisory lock, which ends with its session.

mod address;
mod session;
mod shelf;
mod tls;

use std::sync::Arc;

use address::Address;
use parking_lot::Mutex;
use session::Session;
use shelf::JournalTable;
use terrane_diagnostic::Diagnostic;
use tokio_postgres::Row;

use super::arguments::{Arguments, Shape, variable};
use super::{Fault, FaultKind, Fetched, Kind, Shelf, Slot, Storage, Tenure, Version};
use crate::lock::{Attempt, LockInfo};

/// The advisory lock that stands for every row that does not exist yet.
const CREATION: i64 = -1;

pub(super) const KIND: Kind = Kind {
    name: "pg",
    parameters: &[
        (Shape::Text, &["conn_str", "schema_name"]),
        (Shape::Flag, &["skip_schema_creation", "skip_table_creation", "skip_index_creation"]),
    ],
    required: &[],
    deprecated: &[],
    connect,
};

#[derive(Clone)]
struct Postgres {
    address: Address,
    /// Quoted.
    schema: String,
    /// Run if the table is missing.
    setup: Vec<String>,
    may_create_tables: bool,
}

fn connect(arguments: &Arguments) -> Result<Box<dyn Storage>, Diagnostic> {
    let text = arguments.text_or("conn_str", &["PG_CONN_STR"]).unwrap_or_default();
    let address =
        Address::parse(&text, &|name| variable(&[name])).map_err(|rule| arguments.invalid("conn_str", &rule))?;
    let name =
        arguments.text_or("schema_name", &["PG_SCHEMA_NAME"]).unwrap_or_else(|| "terraform_remote_state".to_owned());
    let schema = format!("\"{}\"", name.replace('"', "\"\""));
    let columns =
        "id bigint NOT NULL DEFAULT nextval('public.global_states_id_seq') PRIMARY KEY, name text UNIQUE, data text";
    let skips = |flag: &str| -> Result<bool, Diagnostic> {
        Ok(arguments.flag_or(flag, &[&format!("PG_{}", flag.to_uppercase())])? == Some(true))
    };
    let mut setup = Vec::new();
    for (skip, statement) in [
        ("skip_schema_creation", format!("CREATE SCHEMA IF NOT EXISTS {schema}")),
        ("skip_table_creation", "CREATE SEQUENCE IF NOT EXISTS public.global_states_id_seq AS bigint".to_owned()),
        ("skip_table_creation", format!("CREATE TABLE IF NOT EXISTS {schema}.states ({columns})")),
        ("skip_index_creation", format!("CREATE UNIQUE INDEX IF NOT EXISTS states_by_name ON {schema}.states (name)")),
    ] {
        if !skips(skip)? {
            setup.push(statement);
        }
    }
    Ok(Box::new(Postgres { address, schema, setup, may_create_tables: !skips("skip_table_creation")? }))
}

impl Postgres {
    fn session(&self) -> Result<Session, Fault> {
        let session = Session::open(&self.address)?;
        let table = format!("{}.states", self.schema);
        set_up(&session, &table, &self.setup)?;
        Ok(session)
    }
}

fn has_table(session: &Session, table: &str) -> Result<bool, Fault> {
    Ok(first(&session.query("SELECT to_regclass($1) IS NOT NULL", &[table])?)? == Some(true))
}

/// Runs the statements if the table is missing.
fn set_up(session: &Session, table: &str, statements: &[String]) -> Result<(), Fault> {
    if has_table(session, table)? {
        return Ok(());
    }
    // A statement may fail although all is well: the schema may exist without our right to create one, or another
    // run may be doing the same.
    let failures: Vec<Fault> = statements.iter().filter_map(|statement| session.query(statement, &[]).err()).collect();
    match (has_table(session, table)?, failures.into_iter().next()) {
        (false, Some(failure)) => Err(failure),
        _ => Ok(()),
    }
}

fn first<T: for<'a> tokio_postgres::types::FromSql<'a>>(rows: &[Row]) -> Result<Option<T>, Fault> {
    Ok(rows.first().map(|row| row.try_get(0)).transpose()?.flatten())
}

impl Storage for Postgres {
    fn workspaces(&self) -> Result<Option<Vec<String>>, Fault> {
        let rows =
            self.session()?.query(&format!("SELECT name FROM {}.states WHERE name IS NOT NULL", self.schema), &[])?;
        Ok(Some(rows.iter().map(|row| row.try_get(0)).collect::<Result<_, _>>()?))
    }

    fn slot(&self, workspace: &str) -> Result<Arc<dyn Slot>, Fault> {
        let location = format!("{} ({}.states, {workspace})", self.address, self.schema);
        let table = format!("{}.states", self.schema);
        let session = Arc::new(self.session()?);
        Ok(Arc::new(StateRow {
            journal: JournalTable::new(session.clone(), &self.schema, self.may_create_tables),
            session,
            table,
            name: workspace.to_owned(),
            location,
            held: Mutex::new(None),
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
    held: Mutex<Option<i64>>,
}

impl StateRow {
    fn id(&self) -> Result<Option<i64>, Fault> {
        first(&self.session.query(&format!("SELECT id::bigint FROM {} WHERE name = $1", self.table), &[&self.name])?)
    }

    /// A row's version is the transaction that last wrote it.
    fn put(&self, data: &str, over: Option<&Version>) -> Result<Version, Fault> {
        let table = &self.table;
        let rows = match over {
            Some(version) => self.session.query(
                &format!("UPDATE {table} SET data = $2 WHERE name = $1 AND xmin::text = $3 RETURNING xmin::text"),
                &[&self.name, data, &version.0],
            ),
            None => self.session.query(
                &format!("INSERT INTO {table} (name, data) VALUES ($1, $2) ON CONFLICT (name) DO NOTHING RETURNING xmin::text"),
                &[&self.name, data],
            ),
        };
        first(&rows?)?.map(Version).ok_or_else(|| Fault::from("the row has changed").of_kind(FaultKind::Conflict))
    }

    fn try_lock(&self, key: i64) -> Result<bool, Fault> {
        Ok(first(&self.session.query(&format!("SELECT pg_try_advisory_lock({key}::bigint)"), &[])?)? == Some(true))
    }

    fn release(&self, key: i64) -> Result<(), Fault> {
        self.session.query(&format!("SELECT pg_advisory_unlock({key}::bigint)"), &[]).map(drop)
    }
}

impl Slot for StateRow {
    fn location(&self) -> String {
        self.location.clone()
    }

    fn read(&self) -> Result<Option<Fetched>, Fault> {
        let statement = format!("SELECT coalesce(data::text, ''), xmin::text FROM {} WHERE name = $1", self.table);
        let rows = self.session.query(&statement, &[&self.name])?;
        let Some(row) = rows.first() else { return Ok(None) };
        Ok(Some(Fetched { bytes: row.try_get::<_, String>(0)?.into_bytes(), version: Version(row.try_get(1)?) }))
    }

    fn write(&self, bytes: &[u8], over: Option<&Version>) -> Result<Version, Fault> {
        let version = self.put(str::from_utf8(bytes).or(Err("the state is not text"))?, over)?;
        // Now that there is a row to lock, other workspaces need not wait for us.
        let mut held = self.held.lock();
        if *held == Some(CREATION)
            && let Some(id) = self.id()?
            && self.try_lock(id)?
        {
            *held = Some(id);
            self.release(CREATION)?;
        }
        Ok(version)
    }

    fn enforces_versions(&self) -> bool {
        true
    }

    fn delete(&self) -> Result<(), Fault> {
        self.session.query(&format!("DELETE FROM {} WHERE name = $1", self.table), &[&self.name]).map(drop)
    }

    fn lock(&self, _: &LockInfo) -> Result<Attempt, Fault> {
        // Others hold this one for a moment on their way to a row of their own, so a first refusal means little.
        let mut attempts = 0;
        while !self.try_lock(CREATION)? {
            attempts += 1;
            if attempts == 5 {
                return Ok(Attempt::Held(None));
            }
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        let mut key = Some(CREATION);
        if let Some(id) = self.id()? {
            key = self.try_lock(id)?.then_some(id);
            self.release(CREATION)?;
        }
        *self.held.lock() = key;
        Ok(if key.is_some() { Attempt::Taken } else { Attempt::Held(None) })
    }

    /// The lock lasts just as long as the session.
    fn tenure(&self) -> Tenure {
        if self.held.lock().is_none() {
            return Tenure::Unknown;
        }
        if self.session.query("SELECT 1", &[]).is_ok() { Tenure::Held } else { Tenure::Lost }
    }

    fn unlock(&self, _: &LockInfo) -> Result<(), Fault> {
        let mut held = self.held.lock();
        held.map_or(Ok(()), |key| self.release(key))?;
        *held = None;
        Ok(())
    }

    fn force_unlock(&self, _: &str) -> Result<(), Fault> {
        Err("PostgreSQL's lock ends with the session that holds it. Find that in pg_locks, and end it.".into())
    }

    fn shelf(&self) -> Option<&dyn Shelf> {
        Some(&self.journal)
    }
}
