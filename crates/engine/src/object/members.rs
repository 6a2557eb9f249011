//! Ways to go through the members of an object beside its schema.

use terrane_model::Name;
use terrane_model::schema::{Attribute, Block, Nesting};
use terrane_value::{Type, Value};

/// The objects inside a nested block, or inside an attribute of nested type.
#[derive(Clone, Copy)]
pub struct Nested<'a> {
    pub nesting: Nesting,
    pub object: &'a Block,
}

impl<'a> Nested<'a> {
    pub fn of(schema: &'a Block, name: &str) -> Option<Nested<'a>> {
        if let Some(attribute) = schema.attributes.get(name) {
            return Nested::of_attribute(attribute);
        }
        let nested = schema.blocks.get(name)?;
        Some(Nested { nesting: nested.nesting, object: &nested.block })
    }

    pub fn of_attribute(attribute: &'a Attribute) -> Option<Nested<'a>> {
        let nested = attribute.nested.as_ref()?;
        Some(Nested { nesting: nested.nesting, object: &nested.object })
    }

    pub fn is_single(self) -> bool {
        matches!(self.nesting, Nesting::Single | Nesting::Group)
    }

    pub fn map(self, value: &Value, mut change: impl FnMut(&Value) -> Value) -> Value {
        if self.is_single() { change(value) } else { value.map_children(change) }
    }

    pub fn any(self, value: &Value, mut holds: impl FnMut(&Value) -> bool) -> bool {
        if self.is_single() { holds(value) } else { value.children().any(holds) }
    }
}

/// The object with each member replaced. A null or an unknown stays as it is.
pub fn map_members(object: &Value, change: impl FnMut(&Name, &Value) -> Value) -> Value {
    match object.entries() {
        Some(entries) => Value::from(entries.map(change)).with_marks(object.marks()),
        None => object.clone(),
    }
}

/// Below a null there is a null, and below an unknown an unknown.
pub fn member(object: &Value, name: &str) -> Value {
    if let Some(value) = object.get(name) {
        return value.clone();
    }
    let ty = object.ty().attribute(name).cloned().unwrap_or(Type::Dynamic);
    if object.is_unknown() { Value::unknown(ty) } else { Value::null(ty) }
}

/// The object with null for every attribute, at any depth, that `is_dropped` picks.
pub fn without_attributes(schema: &Block, object: &Value, is_dropped: &dyn Fn(&Attribute, &Value) -> bool) -> Value {
    map_members(object, |name, value| match (schema.attributes.get(name), Nested::of(schema, name)) {
        (Some(attribute), _) if is_dropped(attribute, value) => nulled(value),
        (_, Some(nested)) => nested.map(value, |inner| without_attributes(nested.object, inner, is_dropped)),
        _ => value.clone(),
    })
}

pub fn nulled(value: &Value) -> Value {
    Value::null(value.ty().clone())
}

/// Whether only the provider may set the attribute.
pub fn is_read_only(attribute: &Attribute) -> bool {
    attribute.computed && !attribute.optional
}

/// Whether two values are certainly equal, whatever their marks.
pub fn equal(a: &Value, b: &Value) -> bool {
    !a.has_unknown() && (a == b || a.known_equality(b) == Some(true))
}
