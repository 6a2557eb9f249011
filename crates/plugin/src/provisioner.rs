//! A third-party provisioner: a `terraform-provisioner-NAME` program.

use std::path::PathBuf;
use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Errors};
use terrane_environment::Environment;
use terrane_model::schema::Block;
use terrane_provider::{Problem, Provisioned, Provisioner, ProvisionerRun};
use terrane_value::{Type, Value, convert};

use crate::process::{Plugin, Program};
use crate::protocol::values::{encode, errors, problems};
use crate::protocol::{Call, messages as wire};
use crate::schema::decode;
use crate::schema::messages::ProvisionerSchemaResponse;

pub struct PluginProvisioner {
    name: String,
    plugin: Arc<Plugin>,
    schema: Block,
}

impl PluginProvisioner {
    /// One process then serves every block that names this provisioner.
    pub fn launch(environment: &Environment, name: &str, executable: PathBuf) -> Result<PluginProvisioner, Errors> {
        let program = Program { environment: environment.clone(), executable, short_name: name.into(), protocols: "5" };
        let plugin = Plugin::launch(format!("provisioner {name}").into(), &program)?;
        let response: ProvisionerSchemaResponse = plugin.call(Call::PROVISIONER_SCHEMA, &())?;
        errors(response.diagnostics)?;
        let schema = decode::schema(plugin.connection.protocol, response.schema)
            .map_err(|fault| plugin.broke_contract(format!("Its schema cannot be read: {fault}.")))?;
        Ok(PluginProvisioner { name: name.into(), plugin: Arc::new(plugin), schema: schema.block })
    }

    /// Gives the plugin's errors, in its own words.
    fn provision(&self, run: &ProvisionerRun<'_>) -> Result<Vec<String>, Diagnostic> {
        let connection = connection_texts(run.connection);
        let request = wire::ProvisionRequest {
            config: encode(run.config, self.schema.ty())?,
            connection: encode(&connection, connection.ty())?,
        };
        // The plugin makes the connection itself, and does not know which of its arguments are sensitive.
        let secrets = run.secret_connection.iter().filter_map(|name| connection.get(name)?.as_str());
        let secrets: Vec<&str> = secrets.filter(|secret| !secret.is_empty()).collect();
        let redacted =
            |text: &str| secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "(sensitive value)"));

        let plugin = self.plugin.clone();
        let _subscription = run.cancellation.on_cancel(move || plugin.notify(Call::STOP_PROVISIONER));
        let mut failures = Vec::new();
        self.plugin.stream(Call::PROVISION, &request, |event: wire::ProvisionEvent| {
            if !event.output.is_empty() {
                (run.output)(&redacted(&String::from_utf8_lossy(&event.output)));
            }
            let errors =
                problems(event.diagnostics).into_iter().map(|problem| problem.diagnostic).filter(Diagnostic::is_error);
            failures.extend(errors.map(|error| redacted(format!("{}\n{}", error.summary, error.detail).trim())));
        })?;
        Ok(failures)
    }
}

/// The protocol carries a connection as a map of strings.
fn connection_texts(connection: &Value) -> Value {
    let set = connection.entries().into_iter().flatten().filter(|(_, value)| !value.is_null());
    Value::map(Type::String, set.filter_map(|(name, value)| Some((name.clone(), convert(value, &Type::String).ok()?))))
}

impl Provisioner for PluginProvisioner {
    fn schema(&self) -> &Block {
        &self.schema
    }

    fn validate(&self, config: &Value) -> Vec<Problem> {
        let verdict = encode(config, self.schema.ty()).and_then(|config| {
            self.plugin.call::<wire::Verdict>(Call::VALIDATE_PROVISIONER, &wire::ConfigRequest { config })
        });
        verdict.map_or_else(|error| vec![error.into()], |verdict| problems(verdict.diagnostics))
    }

    /// Its arguments are left out: they hold keys, such as chef's `user_key`, that nothing marks as sensitive.
    fn describe(&self, _config: &Value) -> String {
        format!("terraform-provisioner-{}", self.name)
    }

    fn run(&self, run: ProvisionerRun<'_>) -> Provisioned {
        let failed = |detail: &str| Diagnostic::error(format!("{} provisioner error", self.name)).detail(detail);
        let failure = match self.provision(&run) {
            // A plugin that was told to stop may end without a word, and its work is then unfinished.
            Ok(errors) if errors.is_empty() => run.cancellation.is_cancelled().then(|| failed("It was interrupted.")),
            _ if run.secret => Some(failed("Details are hidden, because an argument is sensitive or ephemeral.")),
            Ok(errors) => Some(failed(&errors.join("\n\n"))),
            Err(error) => Some(error),
        };
        Provisioned { exit_status: None, failure }
    }
}
