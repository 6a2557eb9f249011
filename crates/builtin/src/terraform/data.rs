//! The resource `terraform_data`, which keeps a value in the state and manages nothing.

use std::sync::Arc;

use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_model::schema::{Attribute, Block, Extension, IdentitySchema, Schema};
use terrane_provider::MoveRequest;
use terrane_value::{Path, Type, Value};

use super::store;
use crate::null::NullResource;
use crate::provider::decode;
use crate::types::{Described, ManagedResource, member, schema_of, string, updated};

pub struct TerraformData;

impl TerraformData {
    fn with(&self, attributes: &[(&str, Value)]) -> Value {
        updated(&self.schema().block.empty_value(), attributes)
    }
}

impl Described for TerraformData {
    fn schema(&self) -> Schema {
        let any = || Attribute::new(Type::Dynamic);
        let schema = schema_of([
            ("id", string().computed()),
            ("input", any().optional()),
            ("output", any().computed()),
            ("triggers_replace", any().optional()),
        ]);
        let with = schema.block.clone().with_blocks([(store::NAME, store::schema())]);
        Schema {
            extension: Some(Arc::new(Extension { member: store::NAME.into(), with, without: schema.block.clone() })),
            identity: Some(IdentitySchema { version: 0, block: Block::new([("id", string().required())]) }),
            ..schema
        }
    }
}

impl ManagedResource for TerraformData {
    fn plan(&self, prior: &Value, proposed: &Value, config: &Value) -> (Value, Vec<Path>) {
        let changed = |name| member(prior, name) != member(proposed, name);
        let input = member(proposed, "input");
        let pending = || Value::unknown(input.ty().clone());
        let (stored, forcing) = store::plan(prior, proposed, config);
        let mut replace = Vec::from_iter(forcing);
        if !prior.is_null() && changed("triggers_replace") {
            replace.push(Path::new().attribute("triggers_replace"));
        }
        let planned = updated(proposed, &[(store::NAME, stored)]);
        if prior.is_null() || !replace.is_empty() {
            let output = if input.is_null() { input.clone() } else { pending() };
            let id = Value::unknown(Type::String).refine_not_null();
            (updated(&planned, &[("id", id), ("output", output)]), replace)
        } else if changed("input") {
            (updated(&planned, &[("output", pending())]), replace)
        } else {
            (planned, replace)
        }
    }

    fn write(&self, _environment: &Environment, planned: &Value, config: &Value) -> Result<Value, Diagnostic> {
        let id = member(planned, "id");
        let output = member(planned, "output");
        let new_id = || Value::string(uuid::Builder::from_random_bytes(rand::random()).into_uuid().to_string());
        let id = if id.is_unknown() { new_id() } else { id.clone() };
        let output = if output.is_unknown() { member(planned, "input") } else { output };
        Ok(updated(planned, &[("id", id), ("output", output.clone()), (store::NAME, store::write(planned, config))]))
    }

    fn import(&self, id: &Value) -> Option<Value> {
        Some(self.with(&[("id", id.clone())]))
    }

    fn take_over(&self, from: &MoveRequest<'_>) -> Result<Option<Value>, Diagnostic> {
        let is_null_resource =
            (&*from.provider.namespace, &*from.provider.name, from.type_name) == ("hashicorp", "null", "null_resource");
        if !is_null_resource {
            return Ok(None);
        }
        let old = decode(&NullResource.schema().block, &from.object.attributes)?;
        // The map becomes an object, as that is what the same braces give in `triggers_replace`.
        let triggers = match member(&old, "triggers").entries() {
            Some(entries) => entries.clone().into(),
            None => Value::null(Type::Dynamic),
        };
        Ok(Some(self.with(&[("id", member(&old, "id").clone()), ("triggers_replace", triggers)])))
    }
}
