//! Says in which repository a mirror has each provider.

use std::fmt;

use terrane_diagnostic::{Diagnostic, Errors, Source};
use terrane_eval::{PlainScope, evaluate};
use terrane_model::ProviderSource;
use terrane_value::{Type, Value};

use super::Repository;
use crate::remote::failure;

/// The names that a template has for the parts of a provider's address, in their order there.
pub(crate) const PARTS: [&str; 3] = ["hostname", "namespace", "type"];

#[derive(Clone, Debug, PartialEq)]
pub struct RepositoryTemplate {
    /// In HCL.
    text: String,
    /// The one host that the mirror is for, if the template does not tell hosts apart.
    pub(crate) only_host: Option<String>,
}

impl RepositoryTemplate {
    pub(crate) fn new(text: &str) -> Result<RepositoryTemplate, Diagnostic> {
        let template = RepositoryTemplate { text: text.to_owned(), only_host: None };
        template.render(PARTS.map(|part| (part, Value::unknown(Type::String)))).map_err(|errors| {
            Diagnostic::error("Invalid template for an OCI mirror")
                .detail(format!("{}. {}", errors[0].summary, errors[0].detail).trim_end())
                .hint("It may refer to hostname, namespace and type.")
        })?;
        Ok(template)
    }

    /// From one that is written as in `example.com/{namespace}/{type}`.
    pub fn from_uri_template(text: &str) -> Result<RepositoryTemplate, Diagnostic> {
        RepositoryTemplate::new(&text.replace("${", "{").replace('{', "${"))
    }

    pub(crate) fn refers_to(&self, part: &str) -> bool {
        let others = PARTS.into_iter().filter(|other| *other != part);
        self.render(others.map(|other| (other, Value::unknown(Type::String)))).is_err()
    }

    /// `None` for the same provider at the other public registry, where the mirror is for one of them.
    pub(crate) fn repository_of(&self, provider: &ProviderSource) -> Result<Option<Repository>, Diagnostic> {
        if self.only_host.as_ref().is_some_and(|host| **host != *provider.host) {
            return Ok(None);
        }
        let parts = [&*provider.host, &provider.namespace, &provider.name].map(Value::from);
        let unusable = |cause: &str| {
            failure(format!("The OCI mirror's template gives no address for {provider}: {cause}."))
                .hint("Correct the template, or exclude this provider from the mirror.")
        };
        let address = self.render(PARTS.into_iter().zip(parts)).map_err(|errors| unusable(&errors[0].summary))?;
        address.as_str().ok_or_else(|| unusable("its result is not a string"))?.parse().map(Some)
    }

    fn render(&self, parts: impl IntoIterator<Item = (&'static str, Value)>) -> Result<Value, Errors> {
        let template = terrane_syntax::parse_template(&Source::new("repository_template", self.text.as_str()))?;
        let variables = parts.into_iter().map(|(name, value)| (name.into(), value)).collect();
        evaluate(&template, &PlainScope { variables, functions: None })
    }
}

impl fmt::Display for RepositoryTemplate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
