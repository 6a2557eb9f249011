//! The arguments of the pg backend, and the statements that they allow for setting up its table.

use terrane_diagnostic::Diagnostic;

use super::Postgres;
use super::address::Address;
use crate::backend::settings::{BackendContext, FlagOrVariable, Text, settings};
use crate::backend::{BackendStorage, Connect, StatePlace};

const USUAL_SCHEMA: &str = "terraform_remote_state";
const COLUMNS: &str =
    "id bigint NOT NULL DEFAULT nextval('public.global_states_id_seq') PRIMARY KEY, name text UNIQUE, data text";

settings! {
    pub struct PgSettings {
        conn_str: Text | "PG_CONN_STR",
        schema_name: Text | "PG_SCHEMA_NAME",
        skip_schema_creation: FlagOrVariable | "PG_SKIP_SCHEMA_CREATION",
        skip_table_creation: FlagOrVariable | "PG_SKIP_TABLE_CREATION",
        skip_index_creation: FlagOrVariable | "PG_SKIP_INDEX_CREATION",
    }
}

impl Connect for PgSettings {
    const NAME: &'static str = "pg";
    const PLACING: &'static [&'static str] = &["conn_str", "schema_name"];

    fn place(&self, context: &BackendContext, workspace: &str) -> Result<StatePlace, Diagnostic> {
        let schema = self.schema_name.get_or(USUAL_SCHEMA);
        Ok(StatePlace::new(format!("{} ({schema}, {workspace})", self.address(context)?)))
    }

    fn connect(&self, context: &BackendContext) -> Result<Box<dyn BackendStorage>, Diagnostic> {
        let address = self.address(context)?;
        let schema = format!("\"{}\"", self.schema_name.get_or(USUAL_SCHEMA).replace('"', "\"\""));
        let mut setup = Vec::new();
        if !self.skip_schema_creation.is_on()? {
            setup.push(format!("CREATE SCHEMA IF NOT EXISTS {schema}"));
        }
        let may_create_tables = !self.skip_table_creation.is_on()?;
        if may_create_tables {
            setup.push("CREATE SEQUENCE IF NOT EXISTS public.global_states_id_seq AS bigint".to_owned());
            setup.push(format!("CREATE TABLE IF NOT EXISTS {schema}.states ({COLUMNS})"));
        }
        if !self.skip_index_creation.is_on()? {
            setup.push(format!("CREATE UNIQUE INDEX IF NOT EXISTS states_by_name ON {schema}.states (name)"));
        }
        Ok(Box::new(Postgres { address, schema, setup, may_create_tables }))
    }
}

impl PgSettings {
    fn address(&self, context: &BackendContext) -> Result<Address, Diagnostic> {
        let address = Address::parse(&self.conn_str.get_or(""), &context.environment);
        address.map_err(|rule| self.conn_str.invalid(&rule.to_string()))
    }
}
