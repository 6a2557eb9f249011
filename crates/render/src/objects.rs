//! Finds the schemas of what is shown, and reads stored objects by them.

use std::sync::Arc;

use terrane_diagnostic::Diagnostic;
use terrane_model::schema::{Schema, Schemas};
use terrane_model::state::Object;
use terrane_model::{InstanceAddress, Mode, ProviderSource, ResourceName, State};
use terrane_value::{Marks, Value};

pub fn schema_of(
    schemas: &Schemas,
    provider: &ProviderSource,
    resource: &ResourceName,
) -> Result<Arc<Schema>, Diagnostic> {
    let ResourceName { mode, type_name, .. } = resource;
    schemas.get(provider).and_then(|schema| schema.resource(*mode, type_name)).ok_or_else(|| {
        Diagnostic::error(format!("Cannot show {resource}"))
            .detail(format!("The installed {} provider has no {} type {type_name:?}.", provider.short(), mode.noun()))
            .hint("Run `terrane init` with the provider version that made it.")
    })
}

pub fn current_object<'a>(
    state: &'a State,
    address: &InstanceAddress,
) -> Result<(&'a ProviderSource, &'a Object), Diagnostic> {
    match (state.resources.get(&address.resource_address()), state.object(address, None)) {
        (Some(resource), Some(object)) => Ok((&resource.provider.source, object)),
        _ => Err(Diagnostic::error(format!("No instance found for {address}"))
            .detail("The address must name exactly one instance in the state.")
            .hint("Run `terrane state list` to see them all.")),
    }
}

/// With its sensitive parts marked.
pub fn stored_value(address: &InstanceAddress, object: &Object, schema: &Schema) -> Result<Value, Diagnostic> {
    let outdated = |cause: String| {
        Diagnostic::error(format!("Cannot show {address}"))
            .detail(format!("It was stored by another version of its provider: {cause}."))
            .hint("Run `terrane apply -refresh-only` to bring it up to date, or read it with `terrane state pull`.")
    };
    if object.schema_version != schema.version && address.resource.mode == Mode::Managed {
        return Err(outdated(format!("its schema has version {}, not {}", object.schema_version, schema.version)));
    }
    let value = object.attributes.decode(schema.widest().ty()).map_err(|error| outdated(error.to_string()))?;
    let (value, block) = schema.narrowed(value);
    Ok(block.mark_sensitive(&value.with_mark_at(Marks::SENSITIVE, &object.sensitive_paths)))
}
