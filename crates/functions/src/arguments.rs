//! Shorthand for declaring parameters and reading arguments.

use terrane_eval::{Call, CallError, Function, Parameter, Returns};
use terrane_value::{Number, Type, Value, limits};

use crate::unfit::Unfit;

pub type CallResult<T = Value> = Result<T, CallError>;

pub fn string(name: &'static str) -> Parameter {
    Parameter::new(name, Type::String)
}

pub fn number(name: &'static str) -> Parameter {
    Parameter::new(name, Type::Number)
}

pub fn any(name: &'static str) -> Parameter {
    Parameter::new(name, Type::Dynamic)
}

pub fn list_of(name: &'static str, element: Type) -> Parameter {
    Parameter::new(name, Type::list(element))
}

/// A parameter that is handed whatever the caller has: null, unknown or untyped.
pub fn anything(name: &'static str) -> Parameter {
    any(name).allow_null().allow_unknown().allow_dynamic()
}

pub fn computed(compute: fn(&[Value]) -> CallResult<Type>) -> Returns {
    Returns::Computed(compute)
}

pub fn type_of_first() -> Returns {
    computed(|arguments| Ok(arguments[0].ty().clone()))
}

/// A function whose result is never null, as is true of most.
pub fn function(
    parameters: impl Into<Vec<Parameter>>,
    returns: impl Into<Returns>,
    implementation: impl Fn(&Call) -> CallResult + Send + Sync + 'static,
) -> Function {
    Function::new(parameters, returns, implementation).never_null()
}

/// A function from one string to another, whose errors are about that argument.
pub fn string_function(parameter: Parameter, change: fn(&str) -> Result<String, Unfit>) -> Function {
    function([parameter], Type::String, move |call| {
        change(call.text(0)).map(Value::from).map_err(|message| CallError::argument(0, message))
    })
}

/// Reads arguments that the parameters' types have already made sure of.
pub trait Arguments {
    fn all(&self) -> &[Value];

    fn text(&self, position: usize) -> &str {
        self.all()[position].as_str().unwrap_or_default()
    }

    fn number(&self, position: usize) -> Number {
        self.all()[position].as_number().cloned().unwrap_or_else(|| 0.into())
    }

    fn integer(&self, position: usize) -> CallResult<i64> {
        let whole = self.all()[position].as_i64();
        whole.ok_or_else(|| CallError::argument(position, "a whole number that fits in 64 bits is required"))
    }

    fn natural(&self, position: usize) -> CallResult<usize> {
        usize::try_from(self.integer(position)?).map_err(|_| CallError::argument(position, "it must not be negative"))
    }

    fn items(&self, position: usize) -> &[Value] {
        self.all()[position].elements().unwrap_or_default()
    }

    /// The elements of a wholly known list of strings, none of which may be null.
    fn strings(&self, position: usize) -> CallResult<Vec<&str>> {
        let items = self.items(position).iter().enumerate();
        items
            .map(|(at, item)| {
                item.as_str().ok_or_else(|| CallError::argument(position, format!("element {at} is null")))
            })
            .collect()
    }

    fn has_unknown(&self) -> bool {
        self.all().iter().any(Value::has_unknown)
    }
}

impl Arguments for Call<'_> {
    fn all(&self) -> &[Value] {
        self.arguments
    }
}

impl Arguments for [Value] {
    fn all(&self) -> &[Value] {
        self
    }
}

pub fn unknown_result(call: &Call) -> CallResult {
    Ok(Value::unknown(call.return_type.clone()))
}

/// The error for an argument of the wrong kind.
pub fn wrong_type<T>(arguments: &[Value], position: usize, wanted: &str) -> CallResult<T> {
    let given = arguments[position].ty().friendly_name();
    Err(CallError::argument(position, format!("{wanted} is required, but have {given}")))
}

/// The element type of a collection type, and `Dynamic` for any other.
pub fn element_type(ty: &Type) -> Type {
    ty.element_type().cloned().unwrap_or(Type::Dynamic)
}

pub fn is_sequence(ty: &Type) -> bool {
    matches!(ty, Type::List(_) | Type::Set(_) | Type::Tuple(_))
}

/// Whether it is certain how many elements a container has.
pub fn has_known_length(value: &Value) -> bool {
    !value.is_unknown() && !value.length().is_unknown()
}

pub fn string_list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
    Value::list(Type::String, items.into_iter().map(Into::into))
}

/// Refuses a string before it is built.
pub fn check_string_length(bytes: usize) -> CallResult<()> {
    limits::check_string_length(bytes).map_err(CallError::general)
}

/// Refuses a collection before it is built.
pub fn check_elements(count: usize) -> CallResult<()> {
    limits::check_elements(count).map_err(CallError::general)
}
