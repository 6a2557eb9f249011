//! The configuration that is written for an imported object.

use terrane_model::schema::{Attribute, Block};
use terrane_value::Value;

use super::members::{is_read_only, map_members, nulled, without_attributes};

/// The arguments that describe an imported object, for a provider that cannot say so itself.
pub fn config_from_state(schema: &Block, object: &Value) -> Value {
    let settable = without_attributes(schema, object, &|attribute, value| {
        // The old SDK stores an empty string for an argument that is not set.
        let is_unset = attribute.optional && value.as_str() == Some("");
        is_read_only(attribute) || attribute.description.deprecation.is_some() || is_unset
    });
    // It also declares `id` optional, and then refuses a value for it.
    let computes_id = schema.attributes.get("id").is_some_and(|id| id.computed);
    map_members(&settable, |name, value| if computes_id && &**name == "id" { nulled(value) } else { value.clone() })
}

/// What the generated file says, which has null in place of each secret.
pub fn as_written(schema: &Block, generated: &Value) -> Value {
    without_attributes(schema, generated, &is_secret)
}

pub fn is_secret(attribute: &Attribute, value: &Value) -> bool {
    attribute.sensitive || value.is_sensitive() || (attribute.nested.is_none() && value.has_marks())
}
