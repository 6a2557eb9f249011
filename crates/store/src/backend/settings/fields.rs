//! The types that a field of a backend's settings may have. A field knows its own name, and gives it in its errors.

use std::path::PathBuf;

use serde_json::Value as Json;
use terrane_diagnostic::{Diagnostic, Source};
use terrane_environment::Environment;
use terrane_net::Url;

use super::{Arguments, BackendContext, Owner, SettingsBlock, Shape};

/// The names of the environment variables that stand in for an argument, in order.
type Variables = &'static [&'static str];

pub trait Field {
    const SHAPE: Shape;

    fn read(name: &'static str, variables: Variables, arguments: &Arguments, context: &BackendContext) -> Self;
}

/// A string, from the block or else from a variable. An empty one counts as unset.
pub struct Text {
    name: &'static str,
    variables: Variables,
    written: Option<String>,
    context: BackendContext,
}

/// A bool that only the block can set.
pub struct Flag(bool);

/// A bool that a variable can set too, so that it may be malformed.
pub struct FlagOrVariable(Text);

/// A whole number that is not negative, from the block or else from a variable.
pub struct Number(Text);

/// A list of strings.
pub struct List(pub Vec<String>);

/// A set of strings.
pub struct Set(pub Vec<String>);

/// A map of strings.
pub struct Map(pub Vec<(String, String)>);

/// A value of any type, or `None` if it is not set.
pub struct Any(pub Option<Json>);

/// A nested block that may be written once. One that is left out reads like an empty one.
pub struct Block<S>(pub S);

impl Text {
    pub fn get(&self) -> Option<String> {
        match &self.written {
            Some(text) if !text.is_empty() => Some(text.clone()),
            _ => first_variable(&self.context.environment, self.variables),
        }
    }

    pub fn get_or(&self, usual: &str) -> String {
        self.get().unwrap_or_else(|| usual.to_owned())
    }

    /// For the rare argument that means something when it is empty.
    pub fn as_written(&self) -> Option<&str> {
        self.written.as_deref()
    }

    pub fn is_set(&self) -> bool {
        self.get().is_some()
    }

    pub fn required(&self) -> Result<String, Diagnostic> {
        self.get().ok_or_else(|| self.missing())
    }

    pub fn missing(&self) -> Diagnostic {
        let name = self.name;
        let alternative = match self.variables.first() {
            Some(variable) => format!(", or set {variable}"),
            None => String::new(),
        };
        let flag = match self.context.owner {
            Owner::Backend(_) => format!(", or run `terrane init -backend-config={name}=VALUE`"),
            Owner::KeyProvider(_) => String::new(),
        };
        Diagnostic::error(format!("The {} needs {name:?}", self.context.owner))
            .hint(format!("Set it in the block{flag}{alternative}."))
    }

    /// `rule` completes "It must".
    pub fn invalid(&self, rule: &str) -> Diagnostic {
        self.context.invalid(self.name, rule)
    }

    /// Parses an address that this argument has given, or has a part in.
    pub fn parse_url(&self, text: &str) -> Result<Url, Diagnostic> {
        self.context.url(self.name, text)
    }

    /// Reads a file that this argument names.
    pub fn read_file(&self, path: &str) -> Result<String, Diagnostic> {
        let environment = &self.context.environment;
        match Source::read(&environment.locate(home_expanded(environment, path))) {
            Ok(source) => Ok(source.text().to_owned()),
            Err(error) => Err(self.invalid("name a file that can be read").detail(error.detail.clone())),
        }
    }
}

impl Flag {
    pub fn is_on(&self) -> bool {
        self.0
    }
}

impl FlagOrVariable {
    pub fn get(&self) -> Result<Option<bool>, Diagnostic> {
        let Some(text) = self.0.get() else { return Ok(None) };
        match text.to_lowercase().as_str() {
            "true" | "t" | "1" => Ok(Some(true)),
            "false" | "f" | "0" => Ok(Some(false)),
            _ => Err(self.invalid(&format!("be true or false, also in {}", self.0.variables.join(" and ")))),
        }
    }

    pub fn is_on(&self) -> Result<bool, Diagnostic> {
        Ok(self.get()? == Some(true))
    }

    pub fn invalid(&self, rule: &str) -> Diagnostic {
        self.0.invalid(rule)
    }
}

impl Number {
    pub fn get_or(&self, usual: u32) -> Result<u32, Diagnostic> {
        let Some(text) = self.0.get() else { return Ok(usual) };
        text.parse().map_err(|_| self.0.invalid("be a whole number, and not negative"))
    }
}

impl Field for Text {
    const SHAPE: Shape = Shape::Text;

    fn read(name: &'static str, variables: Variables, arguments: &Arguments, context: &BackendContext) -> Text {
        let written = arguments.get(name).map(|value| match value {
            Json::String(text) => text.clone(),
            other => other.to_string(),
        });
        Text { name, variables, written, context: context.clone() }
    }
}

impl Field for Flag {
    const SHAPE: Shape = Shape::Flag;

    fn read(name: &'static str, variables: Variables, arguments: &Arguments, _: &BackendContext) -> Flag {
        debug_assert!(variables.is_empty(), "{name} has variables, so it has to be a FlagOrVariable");
        Flag(arguments.get(name) == Some(&Json::Bool(true)))
    }
}

impl Field for FlagOrVariable {
    const SHAPE: Shape = Shape::Flag;

    fn read(
        name: &'static str,
        variables: Variables,
        arguments: &Arguments,
        context: &BackendContext,
    ) -> FlagOrVariable {
        FlagOrVariable(Text::read(name, variables, arguments, context))
    }
}

impl Field for Number {
    const SHAPE: Shape = Shape::Number;

    fn read(name: &'static str, variables: Variables, arguments: &Arguments, context: &BackendContext) -> Number {
        Number(Text::read(name, variables, arguments, context))
    }
}

impl Field for List {
    const SHAPE: Shape = Shape::List;

    fn read(name: &'static str, _: Variables, arguments: &Arguments, _: &BackendContext) -> List {
        List(strings(arguments, name))
    }
}

impl Field for Set {
    const SHAPE: Shape = Shape::Set;

    fn read(name: &'static str, _: Variables, arguments: &Arguments, _: &BackendContext) -> Set {
        Set(strings(arguments, name))
    }
}

impl Field for Map {
    const SHAPE: Shape = Shape::Map;

    fn read(name: &'static str, _: Variables, arguments: &Arguments, _: &BackendContext) -> Map {
        let Some(Json::Object(entries)) = arguments.get(name) else { return Map(Vec::new()) };
        Map(entries.iter().filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect())
    }
}

impl Field for Any {
    const SHAPE: Shape = Shape::Any;

    fn read(name: &'static str, _: Variables, arguments: &Arguments, _: &BackendContext) -> Any {
        Any(arguments.get(name).and_then(|typed| typed.get("value")).cloned())
    }
}

impl<S: SettingsBlock> Field for Block<S> {
    const SHAPE: Shape = Shape::Block(S::PARAMETERS);

    fn read(name: &'static str, _: Variables, arguments: &Arguments, context: &BackendContext) -> Block<S> {
        Block(S::read(arguments.get(name).and_then(Json::as_object).unwrap_or(&Arguments::new()), context))
    }
}

/// An attribute that holds an object, which is `None` if it is not set.
impl<S: SettingsBlock> Field for Option<S> {
    const SHAPE: Shape = Shape::Object(S::PARAMETERS);

    fn read(name: &'static str, _: Variables, arguments: &Arguments, context: &BackendContext) -> Option<S> {
        Some(S::read(arguments.get(name)?.as_object()?, context))
    }
}

/// The nested blocks of one type, in the order in which they are written.
impl<S: SettingsBlock> Field for Vec<S> {
    const SHAPE: Shape = Shape::Blocks(S::PARAMETERS);

    fn read(name: &'static str, _: Variables, arguments: &Arguments, context: &BackendContext) -> Vec<S> {
        items(arguments, name).iter().filter_map(Json::as_object).map(|block| S::read(block, context)).collect()
    }
}

fn items<'a>(arguments: &'a Arguments, name: &str) -> &'a [Json] {
    match arguments.get(name) {
        Some(Json::Array(items)) => items,
        _ => &[],
    }
}

fn strings(arguments: &Arguments, name: &str) -> Vec<String> {
    items(arguments, name).iter().filter_map(Json::as_str).map(str::to_owned).collect()
}

/// The first of these variables that holds some text.
pub fn first_variable(environment: &Environment, names: &[&str]) -> Option<String> {
    let mut values = names.iter().filter_map(|name| environment.variable(name)?.to_str());
    values.find(|text| !text.is_empty()).map(str::to_owned)
}

/// Puts the home folder in place of a leading `~/`. The path has yet to be located.
pub fn home_expanded(environment: &Environment, path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), environment.home()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
