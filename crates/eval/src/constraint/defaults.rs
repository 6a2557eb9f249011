//! The defaults of `optional()`, which fill in absent and null attributes from the outside in.

use std::collections::BTreeMap;
use std::sync::Arc;

use terrane_value::{Type, Value, ValueKind, convert, unify};

/// An attribute's name, its own default, and the defaults inside it.
type Attribute = (Arc<str>, Option<Value>, Defaults);

/// Follows the shape of a type, as far down as there are any defaults.
#[derive(Clone, Debug)]
pub(super) enum Defaults {
    None,
    Each(Arc<Defaults>),
    Positions(Arc<[Defaults]>),
    Attributes(Arc<[Attribute]>),
}

impl Defaults {
    pub fn of_each(inner: Defaults) -> Defaults {
        if inner.is_none() { Defaults::None } else { Defaults::Each(Arc::new(inner)) }
    }

    pub fn of_positions(inner: Vec<Defaults>) -> Defaults {
        if inner.iter().all(Defaults::is_none) { Defaults::None } else { Defaults::Positions(inner.into()) }
    }

    pub fn of_attributes(mut attributes: Vec<Attribute>) -> Defaults {
        attributes.retain(|(_, default, inner)| default.is_some() || !inner.is_none());
        if attributes.is_empty() { Defaults::None } else { Defaults::Attributes(attributes.into()) }
    }

    fn is_none(&self) -> bool {
        matches!(self, Defaults::None)
    }

    /// A value of the wrong shape is left for conversion to refuse.
    pub fn apply(&self, value: &Value) -> Value {
        let filled = match (self, value.elements(), value.entries()) {
            (Defaults::Each(inner), Some(elements), _) => {
                sequence_like(value, elements.iter().map(|element| inner.apply(element)).collect())
            }
            (Defaults::Positions(inner), Some(elements), _) if inner.len() == elements.len() => {
                sequence_like(value, inner.iter().zip(elements).map(|(inner, element)| inner.apply(element)).collect())
            }
            (Defaults::Each(inner), _, Some(entries)) => {
                mapping_like(value, entries.iter().map(|(key, element)| (key.clone(), inner.apply(element))).collect())
            }
            (Defaults::Attributes(attributes), _, Some(entries)) => {
                let mut entries: BTreeMap<_, _> = entries.as_slice().iter().cloned().collect();
                for (name, default, inner) in attributes.iter() {
                    let filled = fill(entries.get(name), default.as_ref()).map(|value| inner.apply(&value));
                    entries.extend(filled.map(|value| (name.clone(), value)));
                }
                mapping_like(value, entries)
            }
            _ => return value.clone(),
        };
        filled.with_marks(value.marks())
    }
}

fn fill(given: Option<&Value>, default: Option<&Value>) -> Option<Value> {
    match (given, default) {
        (Some(given), Some(default)) if given.is_unknown() && !default.is_null() => {
            Some(given.clone().refine_not_null())
        }
        (Some(given), Some(_)) if given.is_null() => default.cloned(),
        _ => given.or(default).cloned(),
    }
}

/// The kind of container that `original` is, if the new elements can still share a type, and otherwise a tuple.
fn sequence_like(original: &Value, elements: Vec<Value>) -> Value {
    let build = match original.kind() {
        _ if elements.is_empty() => return original.clone(),
        ValueKind::List(_) => Value::try_list,
        ValueKind::Set(_) => Value::try_set,
        _ => return Value::tuple(elements),
    };
    let collection = unified(elements.iter()).and_then(|(ty, unified)| build(&ty, unified).ok());
    collection.unwrap_or_else(|| Value::tuple(elements))
}

/// Likewise for a map, and otherwise an object.
fn mapping_like(original: &Value, entries: BTreeMap<Arc<str>, Value>) -> Value {
    match original.kind() {
        _ if entries.is_empty() => original.clone(),
        ValueKind::Map(_) => unified(entries.values())
            .and_then(|(ty, unified)| Value::try_map(&ty, entries.keys().cloned().zip(unified).collect()).ok())
            .unwrap_or_else(|| Value::object(entries)),
        _ => Value::object(entries),
    }
}

fn unified<'a>(values: impl Iterator<Item = &'a Value> + Clone) -> Option<(Type, Vec<Value>)> {
    let ty = unify(&values.clone().map(|value| value.ty().clone()).collect::<Vec<_>>())?;
    let converted = values.map(|value| convert(value, &ty).ok()).collect::<Option<_>>()?;
    Some((ty, converted))
}
