//! What a value says, apart from how a provider happens to spell it.

use terrane_model::schema::Block;
use terrane_value::{Value, ValueKind, json};

pub fn is_empty(value: &Value) -> bool {
    value.is_null() || value.as_str() == Some("") || value.element_count() == Some(0)
}

/// Whether it is what the old SDK may give for something that is not set.
pub fn is_zero(value: &Value) -> bool {
    match value.kind() {
        ValueKind::Bool(flag) => !flag,
        ValueKind::Number(_) => value.as_i64() == Some(0),
        ValueKind::Object(members) => members.into_iter().all(|(_, member)| is_zero(member)),
        ValueKind::List([only]) | ValueKind::Set([only]) => only.ty().as_object().is_some() && is_zero(only),
        _ => is_empty(value),
    }
}

/// The object or the list that a string holds as JSON.
pub fn document(value: &Value) -> Option<Value> {
    let text = value.as_str().filter(|text| text.trim_start().starts_with(['{', '[']))?;
    json::decode_implied(text).ok()
}

/// The schema of the objects in a member, if it has one.
pub fn nested<'a>(schema: Option<&'a Block>, name: &str) -> Option<&'a Block> {
    match schema?.attributes.get(name) {
        Some(attribute) => Some(&attribute.nested.as_ref()?.object),
        None => Some(&schema?.blocks.get(name)?.block),
    }
}

pub fn is_only_computed(schema: Option<&Block>, name: &str) -> bool {
    let attribute = schema.and_then(|schema| schema.attributes.get(name));
    attribute.is_some_and(|attribute| attribute.computed && !attribute.optional)
}

/// Two values have one essence if they differ only in what is unset, only computed, or the layout of JSON.
///
/// `schema` is that of the value, or of its elements. The text may hold secrets.
pub fn essence(value: &Value, schema: Option<&Block>) -> String {
    let mut parts = Vec::new();
    match value.kind() {
        ValueKind::Object(members) => {
            for (name, member) in members {
                if !is_zero(member) && !is_only_computed(schema, name) {
                    parts.push(format!("{name:?}={}", essence(member, nested(schema, name))));
                }
            }
        }
        ValueKind::Map(entries) => {
            parts.extend(entries.into_iter().map(|(key, entry)| format!("{key:?}={}", essence(entry, schema))));
        }
        ValueKind::List(items) | ValueKind::Tuple(items) => parts.extend(items.iter().map(|it| essence(it, schema))),
        ValueKind::Set(items) => {
            parts.extend(items.iter().map(|item| essence(item, schema)));
            parts.sort();
        }
        ValueKind::Null => return "null".into(),
        _ => return format!("{:?}", document(value).unwrap_or_else(|| value.unmark().0)),
    }
    format!("({})", parts.join(","))
}
