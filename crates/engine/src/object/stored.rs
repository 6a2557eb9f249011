//! Between values and the objects in a state.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::value::RawValue;
use terrane_model::schema::{Block, Nesting, Schema};
use terrane_model::state::{Attributes, Object};
use terrane_provider::Remote;
use terrane_value::{Marks, Type, Value, ValueError, json};

use super::map_members;

/// Stores what a provider said, with the rest taken from `base`.
pub fn encode_stored(schema: &Schema, remote: &Remote, base: &Object) -> Result<Object, ValueError> {
    let plain = remote.value.without_marks_deep(Marks::ALL).unknown_as_null();
    let identity = remote.identity.as_ref().zip(schema.identity.as_ref());
    let identity =
        identity.map(|(value, schema)| json::encode(&value.unknown_as_null(), schema.block.ty())).transpose()?;
    Ok(Object {
        schema_version: schema.version,
        attributes: Attributes::Json(json::encode(&plain, schema.block.ty())?.into()),
        sensitive_paths: remote.value.paths_marked(Marks::SENSITIVE),
        private: remote.private.clone(),
        identity_schema_version: schema.identity.as_ref().map_or(0, |identity| identity.version),
        identity: identity.map(Into::into),
        ..base.clone()
    })
}

/// Reads an object without its provider, which works only at the schema's own version.
pub fn decode_stored(schema: &Block, object: &Object) -> Option<Value> {
    let value = trim_to_schema(schema, &object.attributes).decode(schema.ty()).ok()?;
    Some(schema.mark_sensitive(&value.with_mark_at(Marks::SENSITIVE, &object.sensitive_paths)))
}

/// Drops attributes that the schema no longer has. Providers remove them without raising the version.
pub fn trim_to_schema(schema: &Block, stored: &Attributes) -> Attributes {
    match stored {
        Attributes::Json(text) => {
            trimmed(text, schema.ty()).map_or(stored.clone(), |text| Attributes::Json(text.into()))
        }
        Attributes::Flat(_) => stored.clone(),
    }
}

/// Gives nothing if there is nothing to drop. Text of the wrong shape is left for the provider to refuse.
fn trimmed(text: &str, ty: &Type) -> Option<String> {
    match ty {
        _ if ty.element_type().is_some_and(Type::is_primitive) => None,
        Type::List(element) | Type::Set(element) => {
            let mut elements: Vec<Cow<RawValue>> =
                serde_json::from_str::<Vec<_>>(text).ok()?.into_iter().map(Cow::Borrowed).collect();
            let changed = elements.iter_mut().filter_map(|raw| trim(raw, element)).count() > 0;
            changed.then(|| serde_json::to_string(&elements).ok())?
        }
        Type::Object(_) | Type::Map(_) => {
            let members: BTreeMap<String, &RawValue> = serde_json::from_str(text).ok()?;
            let (mut kept, mut changed) = (BTreeMap::new(), false);
            for (name, mut raw) in members.iter().map(|(name, raw)| (name, Cow::Borrowed(*raw))) {
                if let Some(ty) = ty.element_type().or_else(|| ty.attribute(name)) {
                    changed |= trim(&mut raw, ty).is_some();
                    kept.insert(name, raw);
                }
            }
            (changed || kept.len() < members.len()).then(|| serde_json::to_string(&kept).ok())?
        }
        _ => None,
    }
}

fn trim(raw: &mut Cow<RawValue>, ty: &Type) -> Option<()> {
    *raw = Cow::Owned(RawValue::from_string(trimmed(raw.get(), ty)?).ok()?);
    Some(())
}

/// Lists and sets of blocks are never null, though the old SDK reads them back so.
pub fn with_empty_blocks(schema: &Block, object: &Value) -> Value {
    if schema.blocks.is_empty() {
        return object.clone();
    }
    map_members(object, |name, value| match schema.blocks.get(name) {
        Some(nested) if nested.block.ty().has_dynamic() || nested.nesting == Nesting::Map => value.clone(),
        Some(nested) if value.is_null() => nested.empty_value(),
        Some(nested) if matches!(nested.nesting, Nesting::Single | Nesting::Group) => {
            with_empty_blocks(&nested.block, value)
        }
        Some(nested) => value.map_children(|element| with_empty_blocks(&nested.block, element)),
        None => value.clone(),
    })
}
