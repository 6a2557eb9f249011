use std::error::Error;

use tokio::runtime::{Builder, Runtime};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use super::address::Address;
use crate::backend::{Fault, FaultKind};

/// One connection, driven only while a query waits on it.
pub struct Session {
    client: Client,
    runtime: Runtime,
}

impl Session {
    pub fn open(address: &Address) -> Result<Session, Fault> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (client, connection) = runtime.block_on(address.config.connect(address.tls.connector()?))?;
        runtime.spawn(connection);
        Ok(Session { client, runtime })
    }

    /// Prepares no named statement, which a connection pool might not keep.
    pub fn query(&self, statement: &str, texts: &[&str]) -> Result<Vec<Row>, Fault> {
        let parameters: Vec<_> = texts.iter().map(|text| (text as &(dyn ToSql + Sync), Type::TEXT)).collect();
        Ok(self.runtime.block_on(self.client.query_typed(statement, &parameters))?)
    }
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Fault {
        let is_denied = error.code() == Some(&SqlState::INSUFFICIENT_PRIVILEGE);
        let cause = match (error.as_db_error(), error.source()) {
            // Its detail may quote the row.
            (Some(refusal), _) => format!("the server says: {}", refusal.message()),
            (None, Some(cause)) => format!("{error}: {cause}"),
            (None, None) => error.to_string(),
        };
        Fault { cause, kind: if is_denied { FaultKind::Denied } else { FaultKind::Other } }
    }
}
