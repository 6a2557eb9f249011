//! A backend's arguments, as the backend reads them.

use std::path::PathBuf;

use serde_json::{Map, Value as Json};
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_net::Url;
use terrane_value::Type;

use super::Kind;

/// Every argument that Terraform's backend has, since the record in the data folder lists them all.
pub type Parameters = &'static [(Shape, &'static [&'static str])];

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    Flag,
    Number,
    List,
    Set,
    Map,
    Object(Parameters),
}

impl Shape {
    /// Every attribute of an object is optional.
    pub fn ty(self) -> Type {
        match self {
            Shape::Text => Type::String,
            Shape::Flag => Type::Bool,
            Shape::Number => Type::Number,
            Shape::List => Type::list(Type::String),
            Shape::Set => Type::set(Type::String),
            Shape::Map => Type::map(Type::String),
            Shape::Object(parameters) => Type::object_with_optional(
                each(parameters).map(|(name, shape)| (name, shape.ty())),
                each(parameters).map(|(name, _)| name),
            ),
        }
    }
}

pub fn each(parameters: Parameters) -> impl Iterator<Item = (&'static str, Shape)> {
    parameters.iter().flat_map(|(shape, names)| names.iter().map(|name| (*name, *shape)))
}

/// Values have the shapes of their parameters. An empty text counts as unset.
#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    pub(super) kind: &'static Kind,
    pub values: &'a Map<String, Json>,
    pub environment: &'a Environment,
}

pub fn variable(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| std::env::var(name).ok().filter(|text| !text.is_empty()))
}

impl<'a> Arguments<'a> {
    pub fn text(&self, name: &str) -> Option<String> {
        match self.values.get(name)? {
            Json::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
            other => Some(other.to_string()),
        }
    }

    /// The argument, or else the first of these environment variables that is set.
    pub fn text_or(&self, name: &str, variables: &[&str]) -> Option<String> {
        self.text(name).or_else(|| variable(variables))
    }

    pub fn required(&self, name: &str, variables: &[&str]) -> Result<String, Diagnostic> {
        self.text_or(name, variables).ok_or_else(|| {
            let alternative = variables.first().map(|variable| format!(", or set {variable}")).unwrap_or_default();
            Diagnostic::error(format!("The {} backend needs {name:?}", self.kind.name))
                .hint(format!("Set it in the block, or run `terrane init -backend-config={name}=VALUE`{alternative}."))
        })
    }

    pub fn flag(&self, name: &str) -> bool {
        self.values.get(name) == Some(&Json::Bool(true))
    }

    pub fn flag_or(&self, name: &str, variables: &[&str]) -> Result<Option<bool>, Diagnostic> {
        let parse = |text: String| match text.to_lowercase().as_str() {
            "true" | "t" | "1" => Ok(true),
            "false" | "f" | "0" => Ok(false),
            _ => Err(self.invalid(name, &format!("be true or false, also in {}", variables.join(" and ")))),
        };
        self.text_or(name, variables).map(parse).transpose()
    }

    pub fn number_or(&self, name: &str, variables: &[&str]) -> Result<Option<u32>, Diagnostic> {
        let parse = |text: String| text.parse().map_err(|_| self.invalid(name, "be a whole number, and not negative"));
        self.text_or(name, variables).map(parse).transpose()
    }

    pub fn list(&self, name: &str) -> Vec<String> {
        let items = self.values.get(name).and_then(Json::as_array).into_iter().flatten();
        items.filter_map(Json::as_str).map(str::to_owned).collect()
    }

    /// An object or a map.
    pub fn nested(&self, name: &str) -> Option<Arguments<'a>> {
        Some(Arguments { values: self.values.get(name)?.as_object()?, ..*self })
    }

    pub fn url(&self, name: &str, text: &str) -> Result<Url, Diagnostic> {
        let url = text.parse::<Url>().ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.ok_or_else(|| self.invalid(name, "be an address that starts with https:// or http://"))
    }

    /// The contents of the file that an argument names.
    pub fn file(&self, name: &str, path: &str) -> Result<String, Diagnostic> {
        let source = terrane_diagnostic::Source::read(&home_expanded(path));
        source
            .map(|source| source.text().to_owned())
            .map_err(|error| self.invalid(name, "name a file that can be read").detail(error.detail.clone()))
    }

    /// Never quotes the value, which may be a secret.
    pub fn invalid(&self, name: &str, rule: &str) -> Diagnostic {
        Diagnostic::error(format!("Invalid {name:?} for the {} backend", self.kind.name))
            .hint(format!("It must {rule}."))
    }

    pub fn unsupported(&self, what: &str, hint: &str) -> Diagnostic {
        Diagnostic::error(format!("Terrane's {} backend does not support {what}", self.kind.name)).hint(hint)
    }
}

pub fn home_expanded(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
