//! Pure functions of an object and its schema.

mod contract;
mod fit;
mod generated;
mod ignored;
mod proposed;
mod secrets;
mod stored;

use terrane_model::Name;
use terrane_model::schema::{Block, Nesting};
use terrane_value::Value;

pub use contract::{misfit, plan_fault};
pub use fit::Fit;
pub use generated::config_from_state;
pub use ignored::ignore_changes;
pub use proposed::{proposed_object, unread_object};
pub use secrets::{same_sensitivity, set_write_only_path, without_write_only};
pub use stored::{decode_stored, encode_stored, trim_to_schema, with_empty_blocks};

/// The objects inside a nested block, or inside an attribute of nested type.
#[derive(Clone, Copy)]
struct Nested<'a> {
    nesting: Nesting,
    object: &'a Block,
}

impl Nested<'_> {
    fn of<'a>(schema: &'a Block, name: &str) -> Option<Nested<'a>> {
        match schema.attributes.get(name) {
            Some(attribute) => attribute.nested.as_ref().map(|it| Nested { nesting: it.nesting, object: &it.object }),
            None => schema.blocks.get(name).map(|it| Nested { nesting: it.nesting, object: &it.block }),
        }
    }

    fn is_single(self) -> bool {
        matches!(self.nesting, Nesting::Single | Nesting::Group)
    }

    fn map(self, value: &Value, mut change: impl FnMut(&Value) -> Value) -> Value {
        if self.is_single() { change(value) } else { value.map_children(change) }
    }

    fn any(self, value: &Value, mut holds: impl FnMut(&Value) -> bool) -> bool {
        if self.is_single() { holds(value) } else { value.children().any(holds) }
    }
}

/// The object with each member replaced. A null or an unknown stays as it is.
fn map_members(object: &Value, change: impl FnMut(&Name, &Value) -> Value) -> Value {
    object
        .entries()
        .map_or_else(|| object.clone(), |entries| Value::from(entries.map(change)).with_marks(object.marks()))
}

/// Below a null there is a null, and below an unknown an unknown.
fn member(object: &Value, name: &str) -> Value {
    object.get(name).cloned().unwrap_or_else(|| {
        let ty = object.ty().attribute(name).cloned().unwrap_or(terrane_value::Type::Dynamic);
        if object.is_unknown() { Value::unknown(ty) } else { Value::null(ty) }
    })
}

fn nulled(value: &Value) -> Value {
    Value::null(value.ty().clone())
}

/// Whether two values are certainly equal, whatever their marks.
pub fn equal(a: &Value, b: &Value) -> bool {
    !a.has_unknown() && (a == b || a.known_equality(b) == Some(true))
}

#[cfg(test)]
mod tests;
