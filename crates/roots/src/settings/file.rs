//! `terrane.toml` as it is written, with the place of each value.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use terrane_diagnostic::{Diagnostic, Source};
use toml::Spanned;

pub type Text = Spanned<String>;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SettingsFile {
    #[serde(default)]
    pub skip: Vec<Text>,
    #[serde(default)]
    pub roots: Vec<Section>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Section {
    #[serde(rename = "match")]
    pub pattern: Text,
    #[serde(default)]
    pub var_files: Vec<Text>,
    #[serde(default)]
    pub optional_var_files: Vec<Text>,
    #[serde(default)]
    pub backend_files: Vec<Text>,
    #[serde(default)]
    pub backend: BTreeMap<String, Spanned<Scalar>>,
    #[serde(default)]
    pub env: BTreeMap<Text, Text>,
    #[serde(default)]
    pub after: Vec<Text>,
    pub workspaces: Option<Spanned<Vec<Text>>>,
    pub environments: Option<Spanned<Vec<Text>>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string, a whole number, true or false")]
pub enum Scalar {
    Text(String),
    Number(i64),
    Switch(bool),
}

impl Scalar {
    pub fn text(&self) -> String {
        match self {
            Scalar::Text(text) => text.clone(),
            Scalar::Number(number) => number.to_string(),
            Scalar::Switch(switch) => switch.to_string(),
        }
    }
}

pub fn parse(source: &Arc<Source>) -> Result<SettingsFile, Diagnostic> {
    toml::from_str(source.text()).map_err(|error| {
        Diagnostic::error("Invalid terrane.toml")
            .at(&source.span(error.span().unwrap_or_default()))
            .detail(format!("It cannot be read here: {}.", error.message().trim_end()))
            .hint("The file has a `skip` list and [[roots]] tables, each with a `match` and its settings.")
    })
}
