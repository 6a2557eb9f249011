//! Between values and the objects in a state.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Display;

use serde_json::value::RawValue;
use terrane_diagnostic::Diagnostic;
use terrane_model::schema::{Block, Nesting, Schema};
use terrane_model::state::{Attributes, Object};
use terrane_provider::Remote;
use terrane_value::limits::LimitError;
use terrane_value::{Marks, Type, Value, ValueError, json};

use super::members::map_members;

/// Stores what a provider said, with the rest taken from `base`.
pub fn encode_stored(schema: &Schema, remote: &Remote, base: &Object) -> Result<Object, ValueError> {
    let (plain, block) = schema.narrowed(remote.value.without_marks_deep(Marks::ALL).unknown_as_null());
    let identity = match (&remote.identity, &schema.identity) {
        (Some(identity), Some(schema)) => Some(json::encode(&identity.unknown_as_null(), schema.block.ty())?),
        _ => None,
    };
    Ok(Object {
        schema_version: schema.version,
        attributes: Attributes::Json(json::encode(&plain, block.ty())?.into()),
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
    if let Attributes::Json(text) = stored
        && let Some(text) = trimmed(text, schema.ty())
    {
        return Attributes::Json(text.into());
    }
    stored.clone()
}

/// Gives nothing if there is nothing to drop. Text of the wrong shape is left for the provider to refuse.
fn trimmed(text: &str, ty: &Type) -> Option<String> {
    if ty.element_type().is_some_and(Type::is_primitive) {
        return None;
    }
    match ty {
        Type::List(element) | Type::Set(element) => trimmed_array(text, element),
        Type::Object(_) | Type::Map(_) => trimmed_object(text, ty),
        _ => None,
    }
}

fn trimmed_array(text: &str, element_type: &Type) -> Option<String> {
    let elements: Vec<&RawValue> = serde_json::from_str(text).ok()?;
    let kept: Vec<_> = elements.into_iter().map(|element| trim(element, element_type)).collect();
    if !kept.iter().any(|element| matches!(element, Cow::Owned(_))) {
        return None;
    }
    serde_json::to_string(&kept).ok()
}

fn trimmed_object(text: &str, ty: &Type) -> Option<String> {
    let members: BTreeMap<String, &RawValue> = serde_json::from_str(text).ok()?;
    let mut kept = BTreeMap::new();
    for (name, member) in &members {
        if let Some(member_type) = ty.element_type().or_else(|| ty.attribute(name)) {
            kept.insert(name, trim(member, member_type));
        }
    }
    if kept.len() == members.len() && !kept.values().any(|member| matches!(member, Cow::Owned(_))) {
        return None;
    }
    serde_json::to_string(&kept).ok()
}

/// The result is borrowed if nothing was dropped.
fn trim<'j>(json: &'j RawValue, ty: &Type) -> Cow<'j, RawValue> {
    match trimmed(json.get(), ty).map(RawValue::from_string) {
        Some(Ok(shorter)) => Cow::Owned(shorter),
        _ => Cow::Borrowed(json),
    }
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

/// The object as a provider is to see it.
pub fn unmarked(remote: &Remote) -> Remote {
    Remote {
        value: remote.value.without_marks_deep(Marks::ALL),
        private: remote.private.clone(),
        identity: remote.identity.clone(),
    }
}

pub fn unstorable(subject: &dyn Display, cause: LimitError) -> Diagnostic {
    let hint = match cause {
        LimitError::Infinity => "Look for a division by zero.",
        _ => "Look for a value that is doubled or wrapped again at each step.",
    };
    Diagnostic::error("The state cannot hold this value").detail(format!("For {subject}: {cause}.")).hint(hint)
}
