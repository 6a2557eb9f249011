//! A provider's schemas: fetched whole once, cached on disk, and decoded one type at a time.

pub mod cache;
pub mod decode;
pub mod messages;
mod store;
#[cfg(test)]
mod tests;

use std::sync::{Arc, LazyLock, OnceLock};

use bytes::Bytes;
use terrane_diagnostic::Errors;
use terrane_model::schema::{Capabilities, FunctionSchema, ProviderSchema, Schema};
use terrane_model::{Mode, Name};

use self::messages::{IdentitySchemasResponse, ProviderSchemaResponse};
use self::store::Kind;
pub use self::store::Store;
use crate::process::Plugin;
use crate::protocol::Call;
use crate::protocol::grpc::Failure;
use crate::protocol::values::errors;

/// Asks a provider for all its schemas, and checks that each of them can be decoded.
pub fn fetch(plugin: &Plugin) -> Result<Store, Errors> {
    let mut schemas: ProviderSchemaResponse = plugin.call(Call::SCHEMA, &())?;
    errors(std::mem::take(&mut schemas.diagnostics))?;
    let identities = match plugin.connection.channel.call(plugin.url(Call::IDENTITY_SCHEMAS), &()) {
        Err(Failure::Unimplemented) => IdentitySchemasResponse::default(),
        answer => answer.map_err(|failure| plugin.explain(Call::IDENTITY_SCHEMAS, failure))?,
    };
    errors(identities.diagnostics)?;
    let store = Store::new(plugin.connection.protocol, schemas, identities.identities);
    check(&store).map_err(|fault| plugin.broke_contract(fault))?;
    Ok(store)
}

fn check(store: &Store) -> Result<(), String> {
    use Kind::{Action, DataSource, Ephemeral, Function, Identity, Provider, ProviderMeta, Resource};
    for kind in [Provider, ProviderMeta, Resource, DataSource, Ephemeral, Action, Identity, Function] {
        for name in store.names(kind) {
            let encoded = store.position(kind, name).and_then(|position| store.read(position)).unwrap_or_default();
            let decoded = match kind {
                Identity => decode::identity(encoded).map(drop),
                Function => decode::function(encoded).map(drop),
                Action => decode::action(store.protocol, encoded).map(drop),
                _ => decode::schema(store.protocol, encoded).map(drop),
            };
            let subject = if name.is_empty() { "its own block" } else { name };
            decoded.map_err(|fault| format!("The schema of {subject} cannot be read: {fault}."))?;
        }
    }
    Ok(())
}

type Refetch = Box<dyn FnOnce() -> Option<Store> + Send>;

pub struct Catalog {
    store: Store,
    /// Stands in for any entry that was damaged on disk.
    refetched: LazyLock<Option<Store>, Refetch>,
    /// Both by position in the store.
    schemas: Vec<OnceLock<Option<Arc<Schema>>>>,
    functions: Vec<OnceLock<Option<Arc<FunctionSchema>>>>,
}

impl Catalog {
    pub fn new(store: Store, refetch: impl FnOnce() -> Option<Store> + Send + 'static) -> Catalog {
        let (schemas, functions) = (vec![OnceLock::new(); store.len()], vec![OnceLock::new(); store.len()]);
        Catalog { store, refetched: LazyLock::new(Box::new(refetch)), schemas, functions }
    }

    /// Whether each process must be asked for the schemas before any other call.
    pub fn must_be_asked(&self) -> bool {
        !self.store.capabilities().schema_optional
    }

    fn encoded(&self, kind: Kind, name: &str) -> Option<Bytes> {
        self.store.read(self.store.position(kind, name)?).or_else(|| {
            let fresh = self.refetched.as_ref()?;
            fresh.read(fresh.position(kind, name)?)
        })
    }

    fn schema(&self, kind: Kind, name: &str) -> Option<Arc<Schema>> {
        let decode = || {
            let decode = if kind == Kind::Action { decode::action } else { decode::schema };
            let mut schema = decode(self.store.protocol, self.encoded(kind, name)?).ok()?;
            if kind == Kind::Resource {
                schema.identity = self.encoded(Kind::Identity, name).map(decode::identity).transpose().ok()?;
            }
            Some(Arc::new(schema))
        };
        self.schemas[self.store.position(kind, name)?].get_or_init(decode).clone()
    }
}

fn kind_of(mode: Mode) -> Kind {
    match mode {
        Mode::Managed => Kind::Resource,
        Mode::Data => Kind::DataSource,
        Mode::Ephemeral => Kind::Ephemeral,
        Mode::Action => Kind::Action,
    }
}

impl ProviderSchema for Catalog {
    fn provider(&self) -> Arc<Schema> {
        self.schema(Kind::Provider, "").unwrap_or_default()
    }

    fn provider_meta(&self) -> Option<Arc<Schema>> {
        self.schema(Kind::ProviderMeta, "")
    }

    fn resource(&self, mode: Mode, type_name: &str) -> Option<Arc<Schema>> {
        self.schema(kind_of(mode), type_name)
    }

    fn type_names(&self, mode: Mode) -> Vec<Name> {
        self.store.names(kind_of(mode)).map(Name::from).collect()
    }

    fn function(&self, name: &str) -> Option<Arc<FunctionSchema>> {
        let decode = || decode::function(self.encoded(Kind::Function, name)?).ok().map(Arc::new);
        self.functions[self.store.position(Kind::Function, name)?].get_or_init(decode).clone()
    }

    fn function_names(&self) -> Vec<Name> {
        self.store.names(Kind::Function).map(Name::from).collect()
    }

    fn capabilities(&self) -> Capabilities {
        let declared = self.store.capabilities();
        Capabilities {
            plans_destroy: declared.plan_destroy,
            moves_resources: declared.move_state,
            generates_config: declared.generate_config,
        }
    }
}
