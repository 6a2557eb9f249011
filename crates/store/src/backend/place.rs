//! Where a state is, worked out without a login, so that its writer and its readers can be matched.

use std::fmt;

use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;

use super::BackendConfig;
use super::types::BackendType;

/// Two configurations name one state if their places are equal, however each logs in.
///
/// A custom endpoint is no part of it, since a reader often gets that from elsewhere than the writer does.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StatePlace {
    shown: String,
    /// What tells it from others too, and may hold a token.
    hidden: String,
}

impl StatePlace {
    pub(super) fn new(shown: String) -> StatePlace {
        StatePlace { shown, hidden: String::new() }
    }

    pub(super) fn told_apart_by(self, hidden: &str) -> StatePlace {
        StatePlace { hidden: hidden.to_owned(), ..self }
    }
}

impl fmt::Display for StatePlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

impl BackendConfig {
    /// It dials nothing, and fails if an argument that places the state is missing.
    pub fn place(&self, workspace: &str, environment: &Environment) -> Result<StatePlace, Diagnostic> {
        BackendType::named(&self.kind)?.place(&self.arguments, workspace, environment)
    }

    /// The arguments of a type of backend that [`BackendConfig::place`] reads.
    pub fn placing_arguments(kind: &str) -> Result<&'static [&'static str], Diagnostic> {
        Ok(BackendType::named(kind)?.placing)
    }
}

#[cfg(test)]
mod tests {
    use terrane_diagnostic::Source;

    use super::*;

    fn place(kind: &str, arguments: &str, workspace: &str) -> Result<StatePlace, Diagnostic> {
        let written = terrane_syntax::parse_expression(&Source::new("", format!("{{{arguments}}}"))).unwrap();
        let config = BackendConfig::from_value(kind, &terrane_eval::evaluate_constant(&written).unwrap())?;
        let placing = BackendConfig::placing_arguments(kind)?;
        let mut bare = config.clone();
        bare.arguments.retain(|name, _| placing.contains(&name.as_str()));
        let environment = Environment::isolated("/nowhere/app".as_ref());
        let place = config.place(workspace, &environment)?;
        assert!(bare.place(workspace, &environment)? == place, "{kind} reads an argument that it does not list");
        Ok(place)
    }

    #[test]
    fn a_place_has_what_locates_the_state_and_nothing_that_logs_in() {
        let azure = r#"storage_account_name="a",container_name="c",key="k",access_key="x""#;
        for (kind, arguments, workspace, expected) in [
            ("local", "", "default", "/nowhere/app/terraform.tfstate"),
            ("local", r#"path="../net/./s.tfstate""#, "default", "/nowhere/net/s.tfstate"),
            ("local", r#"path="x",workspace_dir="../all""#, "dev", "/nowhere/all/dev/terraform.tfstate"),
            ("s3", r#"bucket="b",key="k",region="r",profile="p""#, "default", "s3://b/k"),
            ("s3", r#"bucket="b",key="k""#, "dev", "s3://b/env:/dev/k"),
            ("s3", r#"bucket="b",key="env:/dev/k""#, "default", "s3://b/env:/dev/k"),
            ("s3", r#"bucket="b",key="k",workspace_key_prefix="w""#, "dev", "s3://b/w/dev/k"),
            ("gcs", r#"bucket="b",prefix="/p//q/",access_token="x""#, "default", "gs://b/p/q/default.tfstate"),
            ("azurerm", azure, "dev", "azurerm://a/c/kenv:dev"),
            ("remote", r#"organization="o",token="x",workspaces={name="n"}"#, "default", "app.terraform.io/o/n"),
            ("remote", r#"hostname="H:443",organization="o",workspaces={prefix="p-"}"#, "dev", "h/o/p-dev"),
            ("cloud", r#"organization="o",workspaces={name="n"}"#, "default", "app.terraform.io/o/n"),
            ("cloud", r#"organization="o",workspaces={tags=["t"]}"#, "dev", "app.terraform.io/o/dev"),
            ("http", r#"address="https://me:x@host/s?token=x",password="x""#, "default", "https://host/s"),
            ("pg", r#"conn_str="postgres://me:x@db/t",schema_name="s""#, "dev", "postgres://db:5432/t (s, dev)"),
        ] {
            assert_eq!(place(kind, arguments, workspace).unwrap().to_string(), expected);
        }
    }

    #[test]
    fn a_query_tells_states_apart_and_a_partial_backend_has_no_place() {
        let at = |query| place("http", &format!(r#"address="https://host/s?{query}""#), "default").unwrap();
        assert!(at("a") == at("a") && at("a") != at("b"));
        let partial = place("s3", r#"key="k""#, "default").err().unwrap();
        assert!(format!("{} {}", partial.summary, partial.detail).contains("bucket"));
    }
}
