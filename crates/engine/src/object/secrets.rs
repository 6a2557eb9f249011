//! What a schema says must not be shown or stored.

use terrane_model::schema::Block;
use terrane_value::{Marks, Path, PathStep, Value};

use super::Nested;
use super::proposed::without_attributes;

pub fn same_sensitivity(a: &Value, b: &Value) -> bool {
    a.paths_marked(Marks::SENSITIVE) == b.paths_marked(Marks::SENSITIVE)
}

pub fn without_write_only(schema: &Block, object: &Value) -> Value {
    match set_write_only_path(schema, object) {
        Some(_) => without_attributes(schema, object, &|attribute, _| attribute.write_only),
        None => object.clone(),
    }
}

/// The first write-only attribute that is not a plain null.
pub fn set_write_only_path(schema: &Block, object: &Value) -> Option<Path> {
    object.entries()?.iter().filter(|(_, value)| !value.is_null() || value.has_marks()).find_map(|(name, value)| {
        let inner = match Nested::of(schema, name) {
            _ if schema.attributes.get(name).is_some_and(|attribute| attribute.write_only) => Path::new(),
            Some(nested) if nested.is_single() => set_write_only_path(nested.object, value)?,
            Some(nested) => value.children().find_map(|element| set_write_only_path(nested.object, element))?,
            None => return None,
        };
        Some(std::iter::once(PathStep::Attribute(name.clone())).chain(inner).collect())
    })
}
