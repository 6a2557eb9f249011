//! `count`, `for_each` and `enabled`: from an expression to instances.

use terrane_config::Repetition;
use terrane_diagnostic::{Diagnostic, Span};
use terrane_model::{InstanceKey, Target};
use terrane_syntax::Expression;
use terrane_value::{Kind, Marks, Type, Value, convert};

use super::{BlockScope, Phase};
use crate::found::Diagnostics;

pub const MAX_INSTANCES: u64 = 1_000_000;

/// `count.index` or `each.key`, and `each.value`. What is absent reads as unknown.
#[derive(Clone, Debug, Default)]
pub struct Each {
    pub key: Option<Value>,
    pub value: Option<Value>,
}

impl Each {
    /// All that is left of an instance that is no longer declared.
    pub fn of_key(key: &InstanceKey) -> Each {
        Each { key: key.to_value(), value: None }
    }
}

pub type Instances = Vec<(InstanceKey, Each)>;

impl BlockScope<'_> {
    /// In key order. Only an inspection puts up with not knowing them, and validation has one that stands for all.
    pub fn instances(&self, repetition: &Repetition) -> Result<Option<Instances>, Diagnostics> {
        self.expand(repetition, Diagnostics::from)
    }

    /// The same for a resource or a call, which a plan may be able to postpone. If so, it fails without a word.
    pub fn instances_of(
        &self,
        repetition: &Repetition,
        owner: impl FnOnce() -> Target,
    ) -> Result<Option<Instances>, Diagnostics> {
        self.expand(repetition, |error| {
            if self.walk.phase != Phase::Plan {
                return error.into();
            }
            self.walk.unexpanded.lock().push((owner(), error));
            Diagnostics::new()
        })
    }

    fn expand(
        &self,
        repetition: &Repetition,
        when_unknown: impl FnOnce(Diagnostic) -> Diagnostics,
    ) -> Result<Option<Instances>, Diagnostics> {
        if self.frame.is_some_and(|frame| self.walk.overridden_outputs(frame).is_some()) {
            return Ok(Some(Vec::new()));
        }
        let lone = || vec![(InstanceKey::None, Each::default())];
        let Some(expression) = repetition.expression() else { return Ok(Some(lone())) };
        let value = self.evaluate(expression)?;
        let (argument, instances) = match repetition {
            Repetition::Count(_) => ("count", counted(&value)),
            Repetition::ForEach(_) => ("for_each", keyed(&value)),
            _ => ("enabled", enabled(&value).map(|on| on.map(|on| if on { lone() } else { Vec::new() }))),
        };
        let invalid = |fault: Fault| fault.error(argument, expression);
        match (instances.map_err(invalid)?, self.walk.phase) {
            (_, Phase::Validate) => Ok(Some(lone())),
            (None, Phase::Plan | Phase::Refresh | Phase::Apply) => Err(when_unknown(invalid(not_known(argument)))),
            (instances, _) => Ok(instances),
        }
    }
}

/// Refuses what no `for_each` takes, even that of an `import` block.
pub fn for_each_value(value: &Value, expression: &Expression) -> Result<(), Diagnostic> {
    check_for_each(value).map_err(|fault| fault.error("for_each", expression))
}

pub fn check_total(instances: usize, block: &Span) -> Result<(), Diagnostic> {
    if instances as u64 <= MAX_INSTANCES {
        return Ok(());
    }
    let Fault(cause, hint) = too_many();
    Err(Diagnostic::error("Too many instances").at(block).detail(format!("This block {cause}.")).hint(hint))
}

/// What is wrong with an argument, and the way out.
struct Fault(String, &'static str);

impl Fault {
    fn error(self, argument: &str, expression: &Expression) -> Diagnostic {
        let error = Diagnostic::error(format!("Invalid {argument} argument")).at(expression.span());
        error.detail(format!("`{argument}` {}.", self.0)).hint(self.1)
    }
}

fn refuse<T>(cause: impl Into<String>, hint: &'static str) -> Result<T, Fault> {
    Err(Fault(cause.into(), hint))
}

fn too_many() -> Fault {
    Fault("makes more than 1,000,000 instances, which is the limit for one block".into(), "Split the block in several.")
}

fn not_known(argument: &str) -> Fault {
    let hint = match argument {
        "for_each" => {
            "Make the keys static and put the late results in the values, or first apply what it needs with -target."
        }
        _ => "Base it on variables or on configured arguments, or first apply what it needs with -target.",
    };
    Fault("depends on values that will be known only after an apply, so the instances cannot be planned".into(), hint)
}

fn check_lasting(value: &Value) -> Result<(), Fault> {
    if value.marks().contains(Marks::EPHEMERAL) {
        return refuse(
            "comes from an ephemeral value, but instances outlast the run",
            "Use a value that is not ephemeral.",
        );
    }
    Ok(())
}

fn counted(value: &Value) -> Result<Option<Instances>, Fault> {
    const HINT: &str = "Give a whole number from 0 up, such as length(var.names) or var.wanted ? 1 : 0.";
    check_lasting(value)?;
    let Ok(number) = convert(value, &Type::Number) else {
        return refuse(format!("is a {}, not a number", value.ty()), HINT);
    };
    match number.kind() {
        Kind::Unknown => Ok(None),
        Kind::Number(count) if count.is_negative() => refuse("is negative", HINT),
        Kind::Number(count) if !count.is_integer() => refuse("is not a whole number", HINT),
        Kind::Number(count) => {
            let count = count
                .as_usize()
                .map(|count| count as u64)
                .filter(|count| *count <= MAX_INSTANCES)
                .ok_or_else(too_many)?;
            let keys = (0..count).map(InstanceKey::Index);
            Ok(Some(keys.map(|key| (key.clone(), Each::of_key(&key))).collect()))
        }
        _ => refuse("is null", HINT),
    }
}

fn enabled(value: &Value) -> Result<Option<bool>, Fault> {
    check_lasting(value)?;
    match convert(value, &Type::Bool) {
        _ if value.is_sensitive() => {
            refuse("comes from a sensitive value, which a plan would reveal", "Use nonsensitive().")
        }
        Ok(on) if !on.is_null() => Ok(on.as_bool()),
        _ => refuse("is neither true nor false", "Give a condition, such as var.name != null."),
    }
}

fn check_for_each(value: &Value) -> Result<(), Fault> {
    check_lasting(value)?;
    if value.is_sensitive() {
        let hint = "Use keys that are not sensitive, or nonsensitive() if these are safe to show.";
        return refuse("comes from a sensitive value, and its keys would be shown in addresses", hint);
    }
    if value.is_null() { refuse("is null", "Give an empty map, {}, for no instances.") } else { Ok(()) }
}

fn keyed(value: &Value) -> Result<Option<Instances>, Fault> {
    check_for_each(value)?;
    match value.ty() {
        Type::Dynamic | Type::Map(_) | Type::Object(_) => {}
        Type::Set(_) if value.has_unknown() || value.element_count() == Some(0) => {}
        Type::Set(element) if **element != Type::String => {
            return refuse(
                format!("is a {}, but keys must be strings", value.ty()),
                "Convert each element with tostring().",
            );
        }
        Type::Set(_) if value.children().any(Value::is_null) => {
            return refuse("is a set that holds null", "Use compact().");
        }
        Type::Set(_) => {}
        ty @ (Type::List(_) | Type::Tuple(_)) => {
            let hint = "Wrap a list of strings in toset(…), or make a map: { for item in list : item.name => item }.";
            return refuse(format!("must be a map or a set of strings, and this is a {ty}"), hint);
        }
        ty => {
            return refuse(
                format!("must be a map or a set of strings, and this is a {ty}"),
                "Write toset([…]) for one key.",
            );
        }
    }
    if value.element_count().is_some_and(|count| count as u64 > MAX_INSTANCES) {
        return Err(too_many());
    }
    let instance = |key: &terrane_model::Name, value: &Value| {
        (InstanceKey::Key(key.clone()), Each { key: Some(Value::string(key.clone())), value: Some(value.clone()) })
    };
    Ok(match value.kind() {
        Kind::Map(entries) | Kind::Object(entries) => {
            Some(entries.iter().map(|(key, value)| instance(key, value)).collect())
        }
        Kind::Set(keys) => keys.iter().map(|key| Some(instance(key.as_shared_str()?, key))).collect(),
        _ => None,
    })
}
