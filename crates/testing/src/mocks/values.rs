//! Values for the attributes that a provider would have computed.

use std::hash::{DefaultHasher, Hash, Hasher};

use terrane_model::schema::{Attribute, Block, Nesting};
use terrane_value::{PathStep, Type, Value, ValueError, convert};

/// Which computed attributes get a value.
#[derive(Clone, Copy, PartialEq)]
pub enum Fill {
    Nothing,
    Nulls,
    NullsAsUnknown,
    Unknowns,
}

/// `given` is an object of the values to use. One for a nested block applies to each block of that type.
/// Write-only attributes always become null, as in any provider's answer.
pub fn filled(
    schema: &Block,
    object: &Value,
    given: Option<&Value>,
    fill: Fill,
    seed: u64,
) -> Result<Value, ValueError> {
    let Some(entries) = object.entries() else { return Ok(object.clone()) };
    let entries = entries.try_map(|name, value| {
        let given = given.and_then(|given| given.get(name));
        let seed = derived(seed, name);
        let result = match (schema.attributes.get(name), schema.blocks.get(name)) {
            (Some(attribute), _) => attribute_filled(attribute, value, given, fill, seed),
            (_, Some(nested)) => each_filled(nested.nesting, &nested.block, value, given, fill, seed),
            _ => Ok(value.clone()),
        };
        result.map_err(|error| error.inside(PathStep::Attribute(name.clone())))
    })?;
    Ok(entries.into())
}

fn attribute_filled(
    attribute: &Attribute,
    value: &Value,
    given: Option<&Value>,
    fill: Fill,
    seed: u64,
) -> Result<Value, ValueError> {
    match (fill, &attribute.nested) {
        _ if attribute.write_only => Ok(Value::null(attribute.ty.clone())),
        (Fill::NullsAsUnknown, _) if attribute.computed && value.is_null() => Ok(Value::unknown(attribute.ty.clone())),
        (Fill::Nulls, _) if attribute.computed && value.is_null() => made_up(&attribute.ty, given, seed),
        (Fill::Unknowns, _) if value.is_unknown() => made_up(&attribute.ty, given, seed),
        (_, Some(nested)) => each_filled(nested.nesting, &nested.object, value, given, fill, seed),
        _ => Ok(value.clone()),
    }
}

fn each_filled(
    nesting: Nesting,
    schema: &Block,
    value: &Value,
    given: Option<&Value>,
    fill: Fill,
    seed: u64,
) -> Result<Value, ValueError> {
    if matches!(nesting, Nesting::Single | Nesting::Group) {
        return filled(schema, value, given, fill, seed);
    }
    // A set's elements have no lasting position, so they share their strings.
    let step = usize::from(nesting != Nesting::Set);
    let mut position = 0;
    try_map_children(value, |element| {
        position += step;
        filled(schema, element, given, fill, derived(seed, position))
    })
}

fn try_map_children(
    value: &Value,
    mut change: impl FnMut(&Value) -> Result<Value, ValueError>,
) -> Result<Value, ValueError> {
    let mut changed = value.children().map(&mut change).collect::<Result<Vec<_>, _>>()?.into_iter();
    Ok(value.map_children(|unchanged| changed.next().unwrap_or_else(|| unchanged.clone())))
}

/// What was given, with whatever its objects leave out made up by type.
fn made_up(ty: &Type, given: Option<&Value>, seed: u64) -> Result<Value, ValueError> {
    let elements = match ty {
        Type::Map(_) => None,
        _ => given.and_then(Value::elements).zip(ty.element_type()),
    };
    let value = match (ty, given, given.and_then(Value::entries)) {
        (Type::Object(attributes), None, _) | (Type::Object(attributes), _, Some(_)) => Value::from(
            attributes.try_map(|name, ty| made_up(ty, given.and_then(|given| given.get(name)), derived(seed, name)))?,
        ),
        (Type::Map(element), _, Some(entries)) => {
            entries.try_map(|key, entry| made_up(element, Some(entry), derived(seed, key)))?.into()
        }
        _ if let Some((elements, ty)) = elements => {
            let elements =
                elements.iter().enumerate().map(|(position, item)| made_up(ty, Some(item), derived(seed, position)));
            Value::tuple(elements.collect::<Result<Vec<_>, _>>()?)
        }
        (_, Some(given), _) => given.clone(),
        (Type::String, ..) => Value::string(word(seed)),
        (Type::Number, ..) => 0.into(),
        (Type::Bool, ..) => false.into(),
        (Type::List(_) | Type::Set(_), ..) => Value::tuple([]),
        (Type::Map(_), ..) => Value::empty_object(),
        _ => Value::null(ty.clone()),
    };
    convert(&value, ty)
}

fn derived(seed: u64, step: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    (seed, step).hash(&mut hasher);
    hasher.finish()
}

/// Eight letters and digits.
fn word(seed: u64) -> String {
    (0..8).filter_map(|place| char::from_digit((seed / 36u64.pow(place) % 36) as u32, 36)).collect()
}

#[cfg(test)]
mod tests {
    use terrane_diagnostic::Source;
    use terrane_eval::{TypeConstraint, evaluate_constant};
    use terrane_syntax::{Expression, parse_expression};
    use terrane_value::convert;

    use super::{made_up, word};

    fn parsed(text: &str) -> Expression {
        parse_expression(&Source::new("test", text)).unwrap()
    }

    #[test]
    fn what_is_not_given_is_made_up_by_type() {
        for (ty, given, expected) in [
            (
                "object({ a = number, b = bool, c = set(string), d = map(bool) })",
                None,
                Some("{ a = 0, b = false, c = [], d = {} }"),
            ),
            (
                "list(object({ a = number, b = bool }))",
                Some(r#"[{ a = "3", other = 1 }]"#),
                Some("[{ a = 3, b = false }]"),
            ),
            ("map(object({ a = number }))", Some("{ k = {} }"), Some("{ k = { a = 0 } }")),
            ("string", Some("null"), Some("null")),
            ("any", None, Some("null")),
            ("number", Some(r#""many""#), None),
        ] {
            let ty = TypeConstraint::parse(&parsed(ty)).unwrap().ty().clone();
            let value = |text| evaluate_constant(&parsed(text)).unwrap();
            let expected = expected.map(|text| convert(&value(text), &ty).unwrap());
            assert_eq!(made_up(&ty, given.map(value).as_ref(), 1).ok(), expected, "{ty}");
        }
        assert_eq!([0, 37, u64::MAX].map(word), ["00000000", "11000000", "fsgs4621"]);
    }
}
