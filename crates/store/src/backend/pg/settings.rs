//! The arguments of the pg backend, and the statements that they allow for setting up its table.

use terrane_diagnostic::Diagnostic;

use super::Postgres;
use super::address::Address;
use super::locks::creation_keys;
use crate::backend::settings::{BackendContext, FlagOrVariable, Text, settings};
use crate::backend::{BackendStorage, Connect, StatePlace};

const USUAL_SCHEMA: &str = "terraform_remote_state";
const USUAL_TABLE: &str = "states";
const COLUMNS: &str =
    "id bigint NOT NULL DEFAULT nextval('public.global_states_id_seq') PRIMARY KEY, name text UNIQUE, data text";

settings! {
    pub struct PgSettings {
        conn_str: Text | "PG_CONN_STR",
        schema_name: Text | "PG_SCHEMA_NAME",
        table_name: Text | "PG_TABLE_NAME" => of_opentofu(),
        index_name: Text | "PG_INDEX_NAME" => of_opentofu(),
        skip_schema_creation: FlagOrVariable | "PG_SKIP_SCHEMA_CREATION",
        skip_table_creation: FlagOrVariable | "PG_SKIP_TABLE_CREATION",
        skip_index_creation: FlagOrVariable | "PG_SKIP_INDEX_CREATION",
    }
}

impl Connect for PgSettings {
    const NAME: &'static str = "pg";
    const PLACING: &'static [&'static str] = &["conn_str", "schema_name", "table_name"];

    fn place(&self, context: &BackendContext, workspace: &str) -> Result<StatePlace, Diagnostic> {
        let mut holder = self.schema_name.get_or(USUAL_SCHEMA);
        if let Some(table) = self.table_name.get().filter(|table| table != USUAL_TABLE) {
            holder += &format!(".{}", quoted(&table));
        }
        Ok(StatePlace::new(format!("{} ({holder}, {workspace})", self.address(context)?)))
    }

    fn connect(&self, context: &BackendContext) -> Result<Box<dyn BackendStorage>, Diagnostic> {
        let address = self.address(context)?;
        let (schema_name, table_name) = (self.schema_name.get_or(USUAL_SCHEMA), self.table_name.get_or(USUAL_TABLE));
        let schema = quoted(&schema_name);
        // The usual name stays bare, since a journal's file is named after it.
        let table = if table_name == USUAL_TABLE { USUAL_TABLE.to_owned() } else { quoted(&table_name) };
        let table = format!("{schema}.{table}");
        let mut setup = Vec::new();
        if !self.skip_schema_creation.is_on()? {
            setup.push(format!("CREATE SCHEMA IF NOT EXISTS {schema}"));
        }
        let may_create_tables = !self.skip_table_creation.is_on()?;
        if may_create_tables {
            setup.push("CREATE SEQUENCE IF NOT EXISTS public.global_states_id_seq AS bigint".to_owned());
            setup.push(format!("CREATE TABLE IF NOT EXISTS {table} ({COLUMNS})"));
        }
        if !self.skip_index_creation.is_on()? {
            let index = quoted(&self.index_name.get_or("states_by_name"));
            setup.push(format!("CREATE UNIQUE INDEX IF NOT EXISTS {index} ON {table} (name)"));
        }
        let creation_keys = creation_keys(&schema_name, &table_name);
        Ok(Box::new(Postgres { address, schema, table, creation_keys, setup, may_create_tables }))
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl PgSettings {
    fn address(&self, context: &BackendContext) -> Result<Address, Diagnostic> {
        let address = Address::parse(&self.conn_str.get_or(""), &context.environment);
        address.map_err(|rule| self.conn_str.invalid(&rule.to_string()))
    }
}
