//! Converting a value, once its type is known to allow it.

use super::Strictness::{self, Fallible, Lossless};
use super::possible::{check, map_element, mixed_elements, required_but_have, sequence_element};
use super::unify::unify;
use crate::{Entries, Marks, Number, ObjectType, PathStep, Refinements, Type, Value, ValueError, ValueKind};

type Converted = Result<Value, ValueError>;

pub(super) fn apply(value: &Value, wanted: &Type) -> Converted {
    if wanted.is_dynamic() || value.ty() == wanted {
        return Ok(value.clone());
    }
    let converted = match (value.kind(), wanted) {
        (ValueKind::Null, _) => Value::null(resolve(value.ty(), &wanted.without_optional())),
        (ValueKind::Unknown, _) => convert_unknown(value, wanted),
        (ValueKind::Bool(value), Type::String) => Value::string(value.to_string()),
        (ValueKind::Number(number), Type::String) => Value::string(number.to_string()),
        (ValueKind::String(text), Type::Number) => Number::parse(text)?.into(),
        (ValueKind::String(text), Type::Bool) => parse_bool(text)?.into(),
        (ValueKind::Tuple(items), Type::Tuple(types)) => Value::tuple(convert_items(items, types.iter())?),
        (ValueKind::Set(items), Type::List(_)) if value.has_unknown() && items.len() > 1 => {
            // Unknown elements may merge, so neither the length nor the order is certain.
            Value::unknown(resolve(value.ty(), &wanted.without_optional()))
        }
        (
            ValueKind::List(items) | ValueKind::Set(items) | ValueKind::Tuple(items),
            Type::List(element) | Type::Set(element),
        ) => to_sequence(value.ty(), items, wanted, element)?,
        (ValueKind::Map(entries) | ValueKind::Object(entries), Type::Map(element)) => {
            to_map(value.ty(), entries, element)?
        }
        (ValueKind::Map(entries) | ValueKind::Object(entries), Type::Object(object)) => {
            Value::object_of_type(wanted, to_attributes(value.ty(), entries, object)?)
        }
        _ => return Err(ValueError::new(required_but_have(wanted, value.ty()))),
    };
    Ok(converted.with_marks(value.marks()))
}

fn parse_bool(text: &str) -> Result<bool, ValueError> {
    match text {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(ValueError::new("a bool is required; only \"true\" and \"false\", in lowercase, convert to one")),
    }
}

fn convert_items<'a>(items: &[Value], types: impl Iterator<Item = &'a Type>) -> Result<Vec<Value>, ValueError> {
    let pairs = items.iter().zip(types).enumerate();
    pairs
        .map(|(position, (item, ty))| apply(item, ty).map_err(|error| error.inside(PathStep::index(position))))
        .collect()
}

fn convert_entries(entries: &Entries, ty: &Type) -> Result<Entries, ValueError> {
    entries.try_map(|key, value| apply(value, ty).map_err(|error| error.inside(PathStep::index(key.clone()))))
}

/// Most conversions in Terraform drop the marks of a null inside the value, and state shows which paths have marks.
fn unmark_null(value: Value) -> Value {
    if value.is_null() { value.without_marks(Marks::ALL) } else { value }
}

fn to_sequence(from: &Type, items: &[Value], wanted: &Type, element: &Type) -> Converted {
    let element = match from {
        Type::Tuple(types) => sequence_element(types, element, Fallible)?,
        Type::List(own) | Type::Set(own) if element.is_dynamic() => (**own).clone(),
        _ => element.clone(),
    };
    let mut items = convert_items(items, std::iter::repeat(&element))?;
    if !matches!((from, wanted), (Type::Tuple(_), Type::List(_))) {
        items = items.into_iter().map(unmark_null).collect();
    }
    if matches!(wanted, Type::Set(_)) {
        return Value::try_set(&element, items);
    }
    if matches!(from, Type::Tuple(_)) && !items.is_empty() && element.has_dynamic() {
        let shared = unify(items.iter().map(Value::ty), Fallible).ok_or_else(mixed_elements)?;
        items = convert_items(&items, std::iter::repeat(&shared))?;
    }
    Value::try_list(&element, items)
}

fn to_map(from: &Type, entries: &Entries, element: &Type) -> Converted {
    let (element, strictness): (Type, Strictness) = match from {
        Type::Object(object) => (map_element(object, element, Fallible)?, Fallible),
        Type::Map(own) if element.is_dynamic() => ((**own).clone(), Lossless),
        _ => (element.clone(), Lossless),
    };
    let mut entries = convert_entries(entries, &element)?;
    if (element.is_collection() || element.as_object().is_some()) && !entries.is_empty() && element.has_dynamic() {
        let shared = unify(entries.values().map(Value::ty), strictness).ok_or_else(mixed_elements)?;
        entries = convert_entries(&entries, &shared)?;
    }
    Value::try_map(&element, entries)
}

fn to_attributes(from: &Type, entries: &Entries, object: &ObjectType) -> Result<Entries, ValueError> {
    object.try_map(|name, ty| match entries.get(name) {
        Some(value) => {
            // The types of a map's optional attributes only matter when the key is there.
            let possible = from.element_type().map_or(Ok(()), |element| check(element, ty, Fallible));
            possible
                .and_then(|()| apply(value, ty))
                .map(unmark_null)
                .map_err(|error| error.inside(PathStep::Attribute(name.clone())))
        }
        None if object.is_optional(name) => Ok(Value::null(ty.without_optional())),
        None => Err(ValueError::new(format!("attribute {name:?} is required"))),
    })
}

fn convert_unknown(value: &Value, wanted: &Type) -> Value {
    let (mut min_length, max_length) = value.length_bounds();
    if matches!(wanted, Type::Set(_)) {
        min_length = min_length.min(1);
    }
    let refinements =
        Refinements { not_null: value.refinements().not_null, min_length, max_length, ..Refinements::NONE };
    Value::refined_unknown(resolve(value.ty(), &wanted.without_optional()), refinements)
}

/// `wanted`, with each `Dynamic` in it replaced by what `given` has in that place.
fn resolve(given: &Type, wanted: &Type) -> Type {
    let element = |wanted: &Type| {
        let given = match given {
            Type::Tuple(elements) => unify(elements.iter(), Fallible),
            Type::Object(object) => unify(object.values(), Fallible),
            _ => given.element_type().cloned(),
        };
        given.map_or_else(|| wanted.clone(), |given| resolve(&given, wanted))
    };
    match (given, wanted) {
        (_, Type::Dynamic) => given.clone(),
        _ if given.is_dynamic() || !wanted.has_dynamic() => wanted.clone(),
        (_, Type::List(wanted)) => Type::list(element(wanted)),
        (_, Type::Set(wanted)) => Type::set(element(wanted)),
        (_, Type::Map(wanted)) => Type::map(element(wanted)),
        (Type::Tuple(given), Type::Tuple(wanted)) if given.len() == wanted.len() => {
            Type::tuple(given.iter().zip(wanted.iter()).map(|(given, wanted)| resolve(given, wanted)))
        }
        (_, Type::Object(object)) => object
            .map(|name, wanted| match given.attribute(name).or(given.element_type()) {
                Some(given) => resolve(given, wanted),
                None => wanted.clone(),
            })
            .into(),
        _ => wanted.clone(),
    }
}
