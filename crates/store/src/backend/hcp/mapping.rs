//! Which of an organization's workspaces a configuration uses, and what it calls them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;
use terrane_diagnostic::Diagnostic;

use crate::DEFAULT_WORKSPACE;

#[derive(Clone, PartialEq)]
pub struct Organization {
    pub host: String,
    pub name: String,
}

pub enum Mapping {
    /// `name` in a `cloud` block: one workspace, under its own name.
    Named(String),
    /// `tags` in a `cloud` block: all that have them, under their own names.
    Tagged(Tags),
    /// `name` in a `remote` backend: one workspace, which is called `default`.
    AsDefault(String),
    /// `prefix` in a `remote` backend: all that begin with it, and are called by the rest.
    Prefixed(String),
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Tags {
    Names(Vec<String>),
    Pairs(BTreeMap<String, String>),
}

impl Organization {
    pub fn location_of(&self, workspace: &str) -> String {
        format!("{}/{}/{workspace}", self.host, self.name)
    }
}

impl Mapping {
    /// What the configuration calls its workspace, if it has just one.
    pub fn only_workspace(&self) -> Option<&str> {
        match self {
            Mapping::Named(name) => Some(name),
            Mapping::AsDefault(_) => Some(DEFAULT_WORKSPACE),
            Mapping::Tagged(_) | Mapping::Prefixed(_) => None,
        }
    }

    pub fn name_on_server(&self, workspace: &str) -> Result<String, Diagnostic> {
        match self {
            Mapping::Named(name) | Mapping::AsDefault(name) if self.only_workspace() == Some(workspace) => {
                Ok(name.clone())
            }
            Mapping::Named(name) | Mapping::AsDefault(name) => {
                Err(Diagnostic::error(format!("The configuration has no workspace {workspace:?}"))
                    .detail(format!("Its workspaces block names one alone, {name:?}."))
                    .hint(
                        "Run `terrane init` to select that. For several, give tags or a prefix in place of the name.",
                    ))
            }
            _ if workspace == DEFAULT_WORKSPACE => Err(Diagnostic::error("There is no default workspace")
                .detail("With tags or a prefix, every workspace has a name of its own.")
                .hint("Give a name to `terrane workspace select` or `terrane workspace new`.")),
            Mapping::Tagged(_) => Ok(workspace.to_owned()),
            Mapping::Prefixed(prefix) => Ok(format!("{prefix}{workspace}")),
        }
    }

    /// What the configuration would call a workspace of the server's, if it could use that.
    pub fn name_here(&self, on_server: &str) -> Option<String> {
        let name = match self {
            Mapping::Named(name) | Mapping::AsDefault(name) if name == on_server => self.only_workspace()?,
            Mapping::Named(_) | Mapping::AsDefault(_) => return None,
            Mapping::Tagged(_) => on_server,
            Mapping::Prefixed(prefix) => on_server.strip_prefix(prefix)?,
        };
        Some(name.to_owned()).filter(|name| !name.is_empty())
    }
}

impl Tags {
    pub fn from_json(written: &Json) -> Option<Tags> {
        Tags::deserialize(written).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.keys().is_empty()
    }

    pub fn keys(&self) -> Vec<&str> {
        match self {
            Tags::Names(names) => names.iter().map(String::as_str).collect(),
            Tags::Pairs(pairs) => pairs.keys().map(String::as_str).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lead_to_the_server_and_back() {
        let tagged = || Mapping::Tagged(Tags::Names(vec!["app".into()]));
        for (mapping, here, on_server) in [
            (Mapping::Named("one".into()), "one", Some("one")),
            (Mapping::Named("one".into()), "default", None),
            (Mapping::AsDefault("one".into()), "default", Some("one")),
            (Mapping::AsDefault("one".into()), "one", None),
            (Mapping::Prefixed("app-".into()), "app-dev", Some("app-app-dev")),
            (Mapping::Prefixed("app-".into()), "default", None),
            (tagged(), "dev", Some("dev")),
            (tagged(), "default", None),
        ] {
            assert_eq!(mapping.name_on_server(here).ok().as_deref(), on_server, "{here}");
            if let Some(name) = on_server {
                assert_eq!(mapping.name_here(name).as_deref(), Some(here));
            }
        }
        for stranger in ["my-app-dev", "app-"] {
            assert_eq!(Mapping::Prefixed("app-".into()).name_here(stranger), None);
        }
    }
}
