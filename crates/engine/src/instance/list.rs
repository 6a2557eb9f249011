//! Evaluates the arguments of a `list` block, and has its provider validate them.

use terrane_config::Resource;
use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported};
use terrane_provider::{ListRequest, Problem};
use terrane_syntax::Expression;
use terrane_value::{Marks, Value, convert};

use super::config::evaluated_config;
use super::handle::Instance;

pub const DEFAULT_LIST_LIMIT: u64 = 100;

pub struct ListArguments {
    /// With its marks.
    pub config: Value,
    pub request: ListRequest,
}

/// `limit` or `include_resource`.
struct Setting {
    name: &'static str,
    /// What it takes, in words.
    wanted: &'static str,
    default: Value,
    allows: fn(&Value) -> bool,
}

impl ListArguments {
    /// They are known, unless the instance only stands for others.
    pub fn validated(instance: &Instance, declared: &Resource) -> Result<Self, Reported> {
        let (sink, settings) = (instance.walk.sink, declared.list());
        let config = list_config(instance, declared);
        let include_resource = Setting::include_resource().value(instance, settings.include_resource.as_ref());
        let include_resource = include_resource.or_report(sink);
        let limit = Setting::limit().value(instance, settings.limit.as_ref()).or_report(sink)?;
        let (config, include_resource) = (config?, include_resource?);
        let request = ListRequest { config: config.without_marks_deep(Marks::ALL), include_resource, limit };
        instance.accept(instance.provider.validate_list(instance.ty(), &request))?;
        Ok(ListArguments { config, request })
    }
}

fn list_config(instance: &Instance, declared: &Resource) -> Result<Value, Reported> {
    if !declared.list().has_config
        && let Some((name, _)) = instance.schema().attributes.iter().find(|(_, attribute)| attribute.required)
    {
        return Err(instance.fail(
            Diagnostic::error("Missing config block")
                .detail(format!("A list of {} needs the argument {name:?}.", declared.name.type_name))
                .hint(format!("Add config {{ {name} = … }} to this block.")),
        ));
    }
    let config = evaluated_config(instance, declared)?;
    if instance.walk.rules.has_real_instances()
        && let Some((step, _)) = config.steps().find(|(_, argument)| argument.has_unknown())
    {
        return Err(instance.fail(Problem { diagnostic: not_known("config"), path: Some(vec![step].into()) }));
    }
    Ok(instance.schema().mark_sensitive(&config))
}

impl Setting {
    fn include_resource() -> Setting {
        Setting { name: "include_resource", wanted: "true or false", default: false.into(), allows: |it| !it.is_null() }
    }

    fn limit() -> Setting {
        Setting {
            name: "limit",
            wanted: "a whole number from 0 up",
            default: DEFAULT_LIST_LIMIT.into(),
            allows: |it| it.as_i64().is_some_and(|limit| limit >= 0),
        }
    }

    /// Has no marks.
    fn value(self, instance: &Instance, expression: Option<&Expression>) -> Result<Value, Errors> {
        let Some(expression) = expression else { return Ok(self.default) };
        let written = instance.scope().evaluate(expression)?.without_marks_deep(Marks::ALL);
        let mistake = match convert(&written, self.default.ty()) {
            Ok(value) if value.is_unknown() && instance.walk.rules.has_real_instances() => not_known(self.name),
            Ok(value) if value.is_unknown() || (self.allows)(&value) => return Ok(value),
            _ => Diagnostic::error(format!("Invalid {:?} argument", self.name))
                .detail(format!("It takes {}.", self.wanted))
                .hint("Correct the value, or leave the argument out."),
        };
        Err(mistake.at(expression.span()).about(&instance.address).into())
    }
}

fn not_known(name: &str) -> Diagnostic {
    Diagnostic::error(format!("The {name} of a list is not known"))
        .detail("It rests on a value that only an apply can give, and a query applies nothing.")
        .hint("Apply the configuration first, or use a variable here.")
}
