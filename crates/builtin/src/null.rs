//! The stand-in for `hashicorp/null`.

use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_model::schema::{Attribute, Schema};
use terrane_provider::Problem;
use terrane_value::{Path, Type, Value};

use crate::provider::BuiltIn;
use crate::types::{DataSource, Described, ManagedResource, deprecated, member, schema_of, string, updated};

pub fn provider() -> BuiltIn {
    BuiltIn::default().with_resource("null_resource", NullResource).with_data("null_data_source", NullDataSource)
}

fn string_map() -> Attribute {
    Attribute::new(Type::map(Type::String))
}

fn random_digits() -> Value {
    Value::string((rand::random::<u64>() >> 1).to_string())
}

pub struct NullResource;

impl Described for NullResource {
    fn schema(&self) -> Schema {
        schema_of([("id", string().computed()), ("triggers", string_map().optional())])
    }
}

impl ManagedResource for NullResource {
    fn plan(&self, prior: &Value, proposed: &Value, _config: &Value) -> (Value, Vec<Path>) {
        if prior == proposed {
            return (prior.clone(), Vec::new());
        }
        let replace = if prior.is_null() { Vec::new() } else { vec![Path::new().attribute("triggers")] };
        (updated(proposed, &[("id", Value::unknown(Type::String))]), replace)
    }

    fn write(&self, _environment: &Environment, planned: &Value, _config: &Value) -> Result<Value, Diagnostic> {
        Ok(if planned.has_unknown() { updated(planned, &[("id", random_digits())]) } else { planned.clone() })
    }
}

struct NullDataSource;

impl Described for NullDataSource {
    fn schema(&self) -> Schema {
        let mut schema = schema_of([
            ("has_computed_default", string().optional().computed()),
            ("id", Attribute { description: deprecated("It is always the same."), ..string().computed() }),
            ("inputs", string_map().optional()),
            ("outputs", string_map().computed()),
            ("random", string().computed()),
        ]);
        schema.block.description = deprecated("Use locals, or a terraform_data resource.");
        schema
    }
}

impl DataSource for NullDataSource {
    fn read(&self, _environment: &Environment, config: &Value) -> Result<Value, Problem> {
        let default = member(config, "has_computed_default").as_str().unwrap_or("default");
        let outputs = member(config, "inputs").clone();
        Ok(updated(
            config,
            &[
                ("has_computed_default", default.into()),
                ("id", "static".into()),
                ("outputs", outputs),
                ("random", random_digits()),
            ],
        ))
    }
}
