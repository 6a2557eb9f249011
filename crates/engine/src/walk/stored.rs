//! From a stored object to a value, through its provider, and back.

use std::sync::Arc;

use terrane_diagnostic::Diagnostic;
use terrane_model::state::{Attributes, Object};
use terrane_model::{DeposedKey, Event, InstanceKey, Name, ObjectId, ProviderSource, ResourceAddress, State};
use terrane_provider::{MoveRequest, Remote};
use terrane_value::{Marks, Type, Value, ValueError, json};

use super::{Frame, Instance, Walk, gather};
use crate::found::Diagnostics;
use crate::graph::NodeId;
use crate::object::{decode_stored, encode_stored, set_write_only_path, trim_to_schema, with_empty_blocks};

/// An object at its schema's present version. The value has its marks.
#[derive(Clone)]
pub struct Loaded {
    pub remote: Remote,
    /// Holds what the provider does not know of: the taint, the dependencies and so on.
    pub stored: Arc<Object>,
}

/// What an object was before a move gave it another type.
#[derive(Clone, Debug)]
pub struct Origin {
    pub provider: ProviderSource,
    pub type_name: Name,
}

impl Instance<'_> {
    pub fn load(&self, stored: &Arc<Object>) -> Result<Loaded, Diagnostics> {
        let version = self.block.schema.version;
        if stored.schema_version > version {
            return Err(self.newer("schema", stored.schema_version, version));
        }
        let attributes = match stored.schema_version == version {
            true => trim_to_schema(self.schema(), &stored.attributes),
            false => stored.attributes.clone(),
        };
        let value = self.upgrade(stored.schema_version, &attributes)?;
        self.storable(&value)?;
        let value = self.schema().mark_sensitive(&value.with_mark_at(Marks::SENSITIVE, &stored.sensitive_paths));
        Ok(Loaded {
            remote: Remote { value, private: stored.private.clone(), identity: self.identity(stored)? },
            stored: stored.clone(),
        })
    }

    /// Only providers on the old SDK take flat attributes. The others get them expanded by the present schema.
    fn upgrade(&self, version: u64, attributes: &Attributes) -> Result<Value, Diagnostics> {
        let ask = |attributes: &Attributes| self.accept(self.provider.upgrade(self.ty(), version, attributes));
        ask(attributes).or_else(|refusal| {
            let (Attributes::Flat(_), ty) = (attributes, self.schema().ty()) else { return Err(refusal) };
            let expanded = attributes.decode(ty).and_then(|value| json::encode(&value, ty));
            ask(&Attributes::Json(expanded.or(Err(refusal))?.into()))
        })
    }

    /// Has this instance's provider take over an object of another type.
    pub fn adopt(&self, stored: &Object, origin: &Origin) -> Result<Arc<Object>, Diagnostics> {
        if !self.block.capabilities.moves_resources {
            let error = Diagnostic::error("Unsupported move across resource types")
                .detail(format!(
                    "Provider {} cannot take over a {}.",
                    self.provider_address.source.short(),
                    origin.type_name
                ))
                .hint("Use a `removed` block and an `import` block in place of the `moved` one.");
            return Err(self.locate(error).into());
        }
        let request = MoveRequest { provider: &origin.provider, type_name: &origin.type_name, object: stored };
        let moved = self.accept(self.provider.move_resource(self.ty(), request))?;
        self.storable(&moved.value)?;
        self.store(&moved, stored)
    }

    fn identity(&self, stored: &Object) -> Result<Option<Value>, Diagnostics> {
        let Some((text, schema)) = stored.identity.as_ref().zip(self.block.schema.identity.as_ref()) else {
            return Ok(None);
        };
        let identity = match stored.identity_schema_version {
            version if version > schema.version => return Err(self.newer("identity schema", version, schema.version)),
            version if version < schema.version => {
                self.accept(self.provider.upgrade_identity(self.ty(), version, text))?
            }
            _ => json::decode(text, schema.block.ty()).map_err(|fault| {
                let error = Diagnostic::error("Unreadable identity in the state")
                    .detail(format!("It does not fit its schema: {fault}."));
                self.locate(error.hint("Use the provider version that wrote it."))
            })?,
        };
        Ok(Some(identity).filter(|identity| !identity.is_null()))
    }

    fn newer(&self, what: &str, stored: u64, known: u64) -> Diagnostics {
        let error = Diagnostic::error("Resource instance managed by newer provider version")
            .detail(format!(
                "{} is stored at {what} version {stored}, and the provider knows only {known}.",
                self.address
            ))
            .hint("Upgrade the provider with `terrane init -upgrade`.");
        self.locate(error).into()
    }

    /// Refuses a value that no state may hold.
    pub fn storable(&self, value: &Value) -> Result<(), Diagnostics> {
        self.conforming(value)?;
        let fault = match set_write_only_path(self.schema(), value) {
            Some(path) => ValueError { path, message: "it is write-only, and came back with a value".into() },
            None if value.has_unknown() => ValueError::new("it holds a value that is not known"),
            None => return Ok(()),
        };
        Err(self.breach("Provider produced an invalid object", fault))
    }

    /// The object as it is now. Its value is null if it is gone.
    pub fn refresh(&self, current: &Remote, deposed: Option<DeposedKey>) -> Result<Remote, Diagnostics> {
        let address = &self.address;
        self.walk.emit(Event::RefreshStarted { address, deposed, id: ObjectId::of(&current.value) });
        let read = self.accept(self.provider.read(self.ty(), &unmarked(current)))?;
        self.storable(&read.value)?;
        let value = self.remarked(&with_empty_blocks(self.schema(), &read.value), &current.value);
        self.walk.emit(Event::RefreshFinished { address, id: ObjectId::of(&value) });
        Ok(Remote { value, ..read })
    }

    /// Finds the object that an id or an identity names, and reads it.
    pub fn import(&self, requested: &Value, planned: bool) -> Result<Remote, Diagnostics> {
        let address = &self.address;
        self.walk.emit(Event::ImportStarted { address, requested, planned });
        let refuse = |summary: &str, detail: String| {
            let hint = "Check the id against the provider's documentation, and the provider's region and account.";
            Err(self.locate(Diagnostic::error(summary).detail(detail).hint(hint)).into())
        };
        let found = match <[Remote; 1]>::try_from(self.accept(self.provider.import(self.ty(), requested))?) {
            Ok([found]) if !found.value.is_null() => found,
            Ok(_) => return refuse("Import returned no object", format!("The provider found nothing for {address}.")),
            Err(all) => {
                return refuse(
                    "Import needs exactly one object",
                    format!("The provider found {} for {address}.", all.len()),
                );
            }
        };
        self.conforming(&found.value)?;
        if !planned {
            self.walk.emit(Event::ImportPrepared { address });
        }
        match self.refresh(&Remote { value: self.schema().mark_sensitive(&found.value), ..found }, None)? {
            read if read.value.is_null() => refuse(
                "Cannot import non-existent remote object",
                format!("The object that {address} should adopt does not exist."),
            ),
            read => Ok(read),
        }
    }

    pub fn store(&self, remote: &Remote, base: &Object) -> Result<Arc<Object>, Diagnostics> {
        let object = encode_stored(&self.block.schema, remote, base).map_err(|fault| {
            let error =
                Diagnostic::error("The object cannot be stored").detail(format!("For {}: {fault}.", self.address));
            self.locate(error.hint("State is JSON, which has no infinite numbers."))
        })?;
        Ok(Arc::new(Object { provider_key: self.provider_address.key.clone(), ..object }))
    }
}

pub fn unmarked(remote: &Remote) -> Remote {
    Remote {
        value: remote.value.without_marks_deep(Marks::ALL),
        private: remote.private.clone(),
        identity: remote.identity.clone(),
    }
}

impl Walk<'_> {
    /// The value of a block in one module instance. `fresh` comes in key order, and takes the place of what is stored;
    /// an instance without a value there is one that references must not see.
    pub fn block_value(
        &self,
        node: NodeId,
        frame: &Frame,
        state: &State,
        fresh: Vec<(InstanceKey, Option<Value>)>,
    ) -> Value {
        let Some((block, config)) = self.graph.block(node).and_then(|block| Some((block, block.config?))) else {
            return Value::unknown(Type::Dynamic);
        };
        let address = ResourceAddress { module: frame.address.clone(), resource: config.name.clone() };
        let stored = state.resources.get(&address).into_iter().flat_map(|resource| resource.instances.iter());
        let untouched = stored.filter(|(key, _)| fresh.binary_search_by(|(fresh, _)| fresh.cmp(key)).is_err());
        let decode = |object| decode_stored(&block.schema.block, object).unwrap_or(Value::unknown(Type::Dynamic));
        let mut all: Vec<_> =
            untouched.filter_map(|(key, it)| Some((key.clone(), decode(it.current.as_ref()?)))).collect();
        all.extend(fresh.into_iter().filter_map(|(key, value)| Some((key, value?))));
        all.sort_by(|a, b| a.0.cmp(&b.0));
        gather(&config.repetition, all)
    }
}
