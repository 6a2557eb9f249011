//! What a schema says must not be shown or stored.

use terrane_model::schema::Block;
use terrane_value::{Marks, Path, PathStep, Value};

use super::members::{Nested, without_attributes};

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
    for (name, value) in object.entries()? {
        if value.is_null() && !value.has_marks() {
            continue;
        }
        if let Some(inner) = set_write_only_path_in_member(schema, name, value) {
            return Some(std::iter::once(PathStep::Attribute(name.clone())).chain(inner).collect());
        }
    }
    None
}

fn set_write_only_path_in_member(schema: &Block, name: &str, value: &Value) -> Option<Path> {
    if schema.attributes.get(name).is_some_and(|attribute| attribute.write_only) {
        return Some(Path::new());
    }
    let nested = Nested::of(schema, name)?;
    if nested.is_single() {
        set_write_only_path(nested.object, value)
    } else {
        value.children().find_map(|element| set_write_only_path(nested.object, element))
    }
}
