//! What the graph knows of the objects that a `list` block finds.

use std::sync::Arc;

use terrane_diagnostic::Diagnostic;
use terrane_eval::Reference;
use terrane_model::schema::{ProviderSchema, Schema};
use terrane_model::{Mode, ResourceName};
use terrane_value::Type;

/// The schema of the managed type that has a list's name. A block of another mode has none.
pub fn listed_schema(block: &ResourceName, schemas: &dyn ProviderSchema) -> Result<Option<Arc<Schema>>, Diagnostic> {
    if block.mode != Mode::List {
        return Ok(None);
    }
    match schemas.resource(Mode::Managed, &block.type_name) {
        Some(schema) if schema.identity.is_some() => Ok(Some(schema)),
        _ => Err(Diagnostic::error("Invalid list resource type")
            .detail(format!("Its provider has no resource type {:?} with an identity.", block.type_name))
            .hint("This is a fault in the provider: report it there, or try another version.")),
    }
}

/// What a reference may read of a list. As in Terraform, that leaves out its `config`.
pub fn type_of_results(listed: &Schema) -> Type {
    let identity = listed.identity.as_ref().map_or(Type::Dynamic, |identity| identity.block.ty().clone());
    let result =
        Type::object([("display_name", Type::String), ("identity", identity), ("state", listed.block.ty().clone())]);
    Type::object([("data", Type::list(result))])
}

/// Terraform lets a `for` expression or a splat read the name, but no plain reference.
pub fn refuse_display_name(reference: &Reference) -> Result<(), Diagnostic> {
    match reference.rest() {
        [_data, _index, step, ..] if step.attribute().is_some_and(|name| &**name == "display_name") => {
            Err(Diagnostic::error("Invalid reference to a list's result")
                .detail("After an index, only `identity` and `state` can be read.")
                .hint("Write data[*].display_name, or use a `for` expression."))
        }
        _ => Ok(()),
    }
}
