//! The data source `terraform_remote_state`: the outputs of another configuration.

use std::collections::BTreeMap;
use std::sync::Arc;

use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_model::schema::{Attribute, Schema};
use terrane_model::{Name, State};
use terrane_provider::Problem;
use terrane_value::{Type, Value};

use crate::types::{DataSource, Described, about, member, schema_of, string, updated};

/// Reaches the state of another configuration.
pub trait StateReader: Send + Sync {
    /// Whether there is such a backend, and it has such settings. `config` is an object or a map.
    fn check(&self, backend: &str, config: &Value) -> Result<(), Diagnostic>;

    /// Gives `None` if the workspace has no state.
    fn read(&self, backend: &str, config: &Value, workspace: &str) -> Result<Option<State>, Diagnostic>;
}

pub struct RemoteState(pub Arc<dyn StateReader>);

impl RemoteState {
    /// Checks the backend's name alone first, so that a mistake is laid at the right argument.
    fn check_backend(&self, backend: &str, settings: &Value) -> Result<(), Problem> {
        self.0.check(backend, &Value::empty_object()).map_err(|error| about("backend", error))?;
        if settings.entries().is_some() && !settings.has_unknown() {
            self.0.check(backend, settings).map_err(|error| about("config", error))?;
        }
        Ok(())
    }
}

impl Described for RemoteState {
    fn schema(&self) -> Schema {
        let any = || Attribute::new(Type::Dynamic);
        schema_of([
            ("backend", string().required()),
            ("config", any().optional()),
            ("defaults", any().optional()),
            ("outputs", any().computed()),
            ("workspace", string().optional()),
        ])
    }

    fn validate(&self, config: &Value) -> Vec<Problem> {
        let mut problems = Vec::new();
        for name in ["config", "defaults"] {
            let value = member(config, name);
            if !value.is_null() && !matches!(value.ty(), Type::Object(_) | Type::Map(_) | Type::Dynamic) {
                let wrong = Diagnostic::error(format!("Invalid {name:?} for a remote state"))
                    .detail("It must be an object.")
                    .hint(format!("Write {name} = {{ NAME = VALUE }}."));
                problems.push(about(name, wrong));
            }
        }
        if let Some(backend) = member(config, "backend").as_str()
            && let Err(problem) = self.check_backend(backend, member(config, "config"))
        {
            problems.push(problem);
        }
        problems
    }
}

impl DataSource for RemoteState {
    fn read(&self, _environment: &Environment, config: &Value) -> Result<Value, Problem> {
        let request = RemoteStateRequest::of(config);
        let RemoteStateRequest { backend, settings, workspace, .. } = &request;
        let Some(state) = self.0.read(backend, settings, workspace)? else {
            let missing = Diagnostic::error("Unable to find remote state")
                .detail(format!("The {backend} backend holds no state for the workspace {workspace:?}."))
                .hint("Apply the other configuration first, or check config and workspace.");
            return Err(about("workspace", missing));
        };
        Ok(request.answer(state.outputs.into_iter().map(|(name, output)| (name, output.value))))
    }
}

/// What one instance asks for.
pub struct RemoteStateRequest<'a> {
    pub backend: &'a str,
    pub settings: Value,
    pub workspace: &'a str,
    config: &'a Value,
}

impl<'a> RemoteStateRequest<'a> {
    /// `config` has no marks, and its arguments are known.
    pub fn of(config: &'a Value) -> RemoteStateRequest<'a> {
        let written = member(config, "config");
        RemoteStateRequest {
            backend: member(config, "backend").as_str().unwrap_or_default(),
            settings: if written.is_null() { Value::empty_object() } else { written.clone() },
            workspace: member(config, "workspace").as_str().unwrap_or("default"),
            config,
        }
    }

    /// The data source's value for a state with these outputs, which may be planned ones.
    pub fn answer(&self, outputs: impl IntoIterator<Item = (Name, Value)>) -> Value {
        let defaults = member(self.config, "defaults").entries().into_iter().flatten();
        let mut merged: BTreeMap<_, _> = defaults.map(|(name, value)| (name.clone(), value.clone())).collect();
        for (name, value) in outputs {
            // An output that turns out null is not stored, and its default may have another type.
            let may_be_default = value.is_unknown() && merged.contains_key(&name);
            merged.insert(name, if may_be_default { Value::unknown(Type::Dynamic) } else { value });
        }
        updated(self.config, &[("outputs", Value::object(merged))])
    }
}
