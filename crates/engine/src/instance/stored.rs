//! From a stored object to a value, through its provider, and back.

use std::cmp::Ordering;
use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported};
use terrane_model::state::{Attributes, Object};
use terrane_model::{DeposedKey, Event, ObjectId};
use terrane_provider::{MoveRequest, Remote};
use terrane_value::{Marks, Value, json};

use super::handle::Instance;
use crate::moves::Origin;
use crate::object::{encode_stored, trim_to_schema, unmarked, with_empty_blocks};

/// An object at its schema's present version. The value has its marks.
pub struct Loaded {
    pub remote: Remote,
    /// Holds what the provider does not know of: the taint, the dependencies and so on.
    pub stored: Arc<Object>,
}

pub fn load(instance: &Instance, stored: &Arc<Object>) -> Result<Loaded, Reported> {
    let known = instance.block.schema.version;
    let attributes = match stored.schema_version.cmp(&known) {
        Ordering::Greater => return Err(refuse_newer(instance, "schema", stored.schema_version, known)),
        Ordering::Equal => trim_to_schema(instance.schema(), &stored.attributes),
        Ordering::Less => stored.attributes.clone(),
    };
    let value = upgrade(instance, stored.schema_version, &attributes).or_report(instance.sink)?;
    instance.check_storable(&value).or_report(instance.sink)?;
    let value = instance.schema().mark_sensitive(&value.with_mark_at(Marks::SENSITIVE, &stored.sensitive_paths));
    let remote = Remote { value, private: stored.private.clone(), identity: load_identity(instance, stored)? };
    Ok(Loaded { remote, stored: stored.clone() })
}

/// Only providers on the old SDK take flat attributes. The others get them expanded by the present schema.
fn upgrade(instance: &Instance, version: u64, attributes: &Attributes) -> Result<Value, Errors> {
    let ask = |attributes: &Attributes| instance.unpack(instance.provider.upgrade(instance.ty(), version, attributes));
    let answer = ask(attributes);
    let ty = instance.schema().ty();
    if answer.is_err()
        && matches!(attributes, Attributes::Flat(_))
        && let Ok(value) = attributes.decode(ty)
        && let Ok(expanded) = json::encode(&value, ty)
    {
        return ask(&Attributes::Json(expanded.into()));
    }
    answer
}

fn load_identity(instance: &Instance, stored: &Object) -> Result<Option<Value>, Reported> {
    let (Some(text), Some(schema)) = (&stored.identity, &instance.block.schema.identity) else { return Ok(None) };
    let version = stored.identity_schema_version;
    let identity = match version.cmp(&schema.version) {
        Ordering::Greater => return Err(refuse_newer(instance, "identity schema", version, schema.version)),
        Ordering::Less => instance.accept(instance.provider.upgrade_identity(instance.ty(), version, text))?,
        Ordering::Equal => json::decode(text, schema.block.ty()).map_err(|fault| {
            let error = Diagnostic::error("Unreadable identity in the state")
                .detail(format!("It does not fit its schema: {fault}."))
                .hint("Use the provider version that wrote it.");
            instance.fail(error)
        })?,
    };
    Ok(if identity.is_null() { None } else { Some(identity) })
}

fn refuse_newer(instance: &Instance, what: &str, stored: u64, known: u64) -> Reported {
    let address = &instance.address;
    let error = Diagnostic::error("Resource instance managed by newer provider version")
        .detail(format!("{address} is stored at {what} version {stored}, and the provider knows only {known}."))
        .hint("Upgrade the provider with `terrane init -upgrade`.");
    instance.fail(error)
}

/// Has the instance's provider take over an object of another type.
pub fn adopt(instance: &Instance, stored: &Object, origin: &Origin) -> Result<Arc<Object>, Reported> {
    if !instance.block.capabilities.moves_resources {
        let provider = instance.provider_address.source.short();
        let error = Diagnostic::error("Unsupported move across resource types")
            .detail(format!("Provider {provider} cannot take over a {}.", origin.type_name))
            .hint("Use a `removed` block and an `import` block in place of the `moved` one.");
        return Err(instance.fail(error));
    }
    let request = MoveRequest { provider: &origin.provider, type_name: &origin.type_name, object: stored };
    let moved = instance.accept(instance.provider.move_resource(instance.ty(), request))?;
    instance.check_storable(&moved.value).or_report(instance.sink)?;
    store(instance, &moved, stored)
}

/// The object as it is now. Its value is null if it is gone.
pub fn read(instance: &Instance, current: &Remote) -> Result<Remote, Reported> {
    let read = instance.accept(instance.provider.read(instance.ty(), &unmarked(current)))?;
    instance.check_storable(&read.value).or_report(instance.sink)?;
    let value = instance.remarked(&with_empty_blocks(instance.schema(), &read.value), &current.value);
    Ok(Remote { value, ..read })
}

/// The same between the events that announce it. They come now even for an object that was `read_ahead`.
pub fn refresh(
    instance: &Instance,
    current: &Remote,
    deposed: Option<DeposedKey>,
    read_ahead: Option<Remote>,
) -> Result<Remote, Reported> {
    let Instance { walk, address, .. } = instance;
    walk.context.emit(Event::RefreshStarted { address, deposed, id: ObjectId::of(&current.value) });
    let was_read_ahead = read_ahead.is_some();
    let found = match read_ahead {
        Some(found) => found,
        None => read(instance, current)?,
    };
    walk.context.emit(Event::RefreshFinished { address, id: ObjectId::of(&found.value), was_read_ahead });
    Ok(found)
}

/// Finds the object that an id or an identity names, and reads it. `planned` is false for the `import` command.
pub fn import(instance: &Instance, requested: &Value, planned: bool) -> Result<Remote, Reported> {
    let Instance { walk, address, .. } = instance;
    let refuse = |summary: &str, detail: String| {
        let hint = "Check the id against the provider's documentation, and the provider's region and account.";
        Err(instance.fail(Diagnostic::error(summary).detail(detail).hint(hint)))
    };
    walk.context.emit(Event::ImportStarted { address, requested, planned });
    let all = instance.accept(instance.provider.import(instance.ty(), requested))?;
    let count = all.len();
    let Ok([found]) = <[Remote; 1]>::try_from(all) else {
        return refuse("Import needs exactly one object", format!("The provider found {count} for {address}."));
    };
    if found.value.is_null() {
        return refuse("Import returned no object", format!("The provider found nothing for {address}."));
    }
    instance.check_conforms(&found.value).or_report(instance.sink)?;
    if !planned {
        walk.context.emit(Event::ImportPrepared { address });
    }
    let read =
        refresh(instance, &Remote { value: instance.schema().mark_sensitive(&found.value), ..found }, None, None)?;
    if read.value.is_null() {
        let detail = format!("The object that {address} should adopt does not exist.");
        return refuse("Cannot import non-existent remote object", detail);
    }
    Ok(read)
}

/// The object as a state holds it. What the provider does not know of comes from `base`.
pub fn store(instance: &Instance, remote: &Remote, base: &Object) -> Result<Arc<Object>, Reported> {
    let object = encode_stored(&instance.block.schema, remote, base).map_err(|fault| {
        let error = Diagnostic::error("The object cannot be stored")
            .detail(format!("For {}: {fault}.", instance.address))
            .hint("State is JSON, which has no infinite numbers.");
        instance.fail(error)
    })?;
    Ok(Arc::new(Object { provider_key: instance.provider_address.key.clone(), ..object }))
}
