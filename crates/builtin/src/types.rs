//! What each resource type, data source and function has to supply.

use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_model::schema::{Attribute, Block, Description, FunctionSchema, Parameter, Schema};
use terrane_provider::{FunctionFailure, MoveRequest, Problem};
use terrane_value::{Path, Type, Value};

/// What resource types and data sources have in common.
pub trait Described: Send + Sync {
    fn schema(&self) -> Schema;

    /// Checks what the schema cannot say. Any value may be unknown.
    fn validate(&self, _config: &Value) -> Vec<Problem> {
        Vec::new()
    }
}

pub trait ManagedResource: Described {
    /// Gives the planned object, and the attributes that force a replacement. `prior` is null for a create. A delete
    /// is not planned.
    fn plan(&self, prior: &Value, proposed: &Value, config: &Value) -> (Value, Vec<Path>);

    /// Creates or updates.
    fn write(&self, environment: &Environment, planned: &Value, config: &Value) -> Result<Value, Diagnostic>;

    /// It cannot fail, only warn.
    fn delete(&self, _environment: &Environment, _prior: &Value) -> Vec<Problem> {
        Vec::new()
    }

    fn exists(&self, _environment: &Environment, _current: &Value) -> Result<bool, Diagnostic> {
        Ok(true)
    }

    /// Gives `None` if the type cannot be imported.
    fn import(&self, _id: &Value) -> Option<Value> {
        None
    }

    /// Gives `None` if the type cannot take over this object.
    fn take_over(&self, _from: &MoveRequest<'_>) -> Result<Option<Value>, Diagnostic> {
        Ok(None)
    }
}

pub trait DataSource: Described {
    fn read(&self, environment: &Environment, config: &Value) -> Result<Value, Problem>;
}

/// A function of one argument, which is neither null nor holds an unknown.
pub struct BuiltInFunction {
    pub name: &'static str,
    pub summary: &'static str,
    pub parameter: (&'static str, Type),
    pub returns: Type,
    pub call: fn(&Environment, &Value) -> Result<Value, FunctionFailure>,
}

impl BuiltInFunction {
    pub fn schema(&self) -> FunctionSchema {
        let (name, ty) = self.parameter.clone();
        let description = Description::default();
        FunctionSchema {
            parameters: vec![Parameter {
                name: name.into(),
                ty,
                allows_null: false,
                allows_unknown: false,
                description,
            }],
            variadic: None,
            returns: self.returns.clone(),
            summary: self.summary.into(),
            description: Description::default(),
        }
    }

    pub fn call(&self, environment: &Environment, argument: &Value) -> Result<Value, FunctionFailure> {
        if argument.has_unknown() {
            return Ok(Value::unknown(self.returns.clone()).refine_not_null());
        }
        (self.call)(environment, argument)
    }
}

/// A function's failure, which is always the fault of its one argument.
pub fn bad_argument(message: impl Into<String>) -> FunctionFailure {
    FunctionFailure { message: message.into(), argument: Some(0) }
}

pub fn schema_of(attributes: impl IntoIterator<Item = (&'static str, Attribute)>) -> Schema {
    Schema { block: Block::new(attributes), ..Schema::default() }
}

pub fn string() -> Attribute {
    Attribute::new(Type::String)
}

pub fn deprecated(message: &str) -> Description {
    Description { deprecation: Some(message.into()), ..Description::default() }
}

/// An attribute of an object, or null if the object is.
pub fn member<'a>(object: &'a Value, name: &str) -> &'a Value {
    static ABSENT: Value = Value::null(Type::Dynamic);
    object.get(name).unwrap_or(&ABSENT)
}

/// The object with some attributes replaced.
pub fn updated(object: &Value, changes: &[(&str, Value)]) -> Value {
    let Some(entries) = object.entries() else { return object.clone() };
    let change = |name: &str| changes.iter().find(|(changed, _)| *changed == name).map(|(_, value)| value);
    entries.map(|name, value| change(name).unwrap_or(value).clone()).into()
}

/// A problem with one attribute of the block.
pub fn about(attribute: &str, diagnostic: Diagnostic) -> Problem {
    Problem { diagnostic, path: Some(Path::new().attribute(attribute)) }
}
