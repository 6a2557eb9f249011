//! A third-party provisioner: a `terraform-provisioner-NAME` program.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Errors};
use terrane_environment::Environment;
use terrane_model::schema::Block;
use terrane_provider::{Problem, Provisioned, Provisioner, ProvisionerRun};
use terrane_value::{Type, Value, convert};

use crate::process::{Plugin, Program};
use crate::protocol::values::{encode, fail_on_errors, problems};
use crate::protocol::{Procedure, messages as wire};
use crate::schema::decode;
use crate::schema::messages::ProvisionerSchemaResponse;

pub struct PluginProvisioner {
    name: String,
    plugin: Arc<Plugin>,
    schema: Block,
}

impl PluginProvisioner {
    /// Starts the one process that serves every block with this provisioner. `executable` has been located.
    pub fn launch(environment: &Environment, name: &str, executable: PathBuf) -> Result<PluginProvisioner, Errors> {
        let program = Program::new(environment, executable, name, "5");
        let plugin = Plugin::launch(format!("provisioner {name}").into(), &program)?;
        let response: ProvisionerSchemaResponse = plugin.call(Procedure::PROVISIONER_SCHEMA, &())?;
        fail_on_errors(response.diagnostics)?;
        let schema = decode::schema(plugin.protocol(), response.schema)
            .map_err(|fault| plugin.broke_contract(format!("Its schema cannot be read: {fault}.")))?;
        Ok(PluginProvisioner { name: name.into(), plugin: Arc::new(plugin), schema: schema.block })
    }

    fn ask_to_validate(&self, config: &Value) -> Result<wire::Verdict, Diagnostic> {
        let request = wire::ConfigRequest { config: encode(config, self.schema.ty())? };
        self.plugin.call(Procedure::VALIDATE_PROVISIONER, &request)
    }

    /// Gives the plugin's errors, in its own words.
    fn provision(&self, run: &ProvisionerRun<'_>) -> Result<Vec<String>, Diagnostic> {
        let connection = connection_texts(run.connection);
        let request = wire::ProvisionRequest {
            config: encode(run.config, self.schema.ty())?,
            connection: encode(&connection, connection.ty())?,
        };
        // The plugin makes the connection itself, and does not know which of its arguments are sensitive.
        let secrets: Vec<&str> =
            run.secret_connection.iter().filter_map(|name| connection.get(name)?.as_str()).collect();

        let plugin = self.plugin.clone();
        let _subscription = run.cancellation.on_cancel(move || plugin.notify(Procedure::STOP_PROVISIONER));
        let mut failures = Vec::new();
        self.plugin.stream(Procedure::PROVISION, &request, |event: wire::ProvisionEvent| {
            if !event.output.is_empty() {
                (run.output)(&redacted(&String::from_utf8_lossy(&event.output), &secrets));
            }
            for Problem { diagnostic, .. } in problems(event.diagnostics) {
                if diagnostic.is_error() {
                    let words = format!("{}\n{}", diagnostic.summary, diagnostic.detail);
                    failures.push(redacted(words.trim(), &secrets));
                }
            }
            ControlFlow::Continue(())
        })?;
        Ok(failures)
    }
}

fn redacted(text: &str, secrets: &[&str]) -> String {
    let mut text = text.to_owned();
    for secret in secrets {
        if !secret.is_empty() {
            text = text.replace(secret, "(sensitive value)");
        }
    }
    text
}

/// The protocol carries a connection as a map of strings.
fn connection_texts(connection: &Value) -> Value {
    let mut texts = Vec::new();
    for (name, value) in connection.entries().into_iter().flatten() {
        if !value.is_null()
            && let Ok(text) = convert(value, &Type::String)
        {
            texts.push((name.clone(), text));
        }
    }
    Value::map(Type::String, texts)
}

impl Provisioner for PluginProvisioner {
    fn schema(&self) -> &Block {
        &self.schema
    }

    fn validate(&self, config: &Value) -> Vec<Problem> {
        match self.ask_to_validate(config) {
            Ok(verdict) => problems(verdict.diagnostics),
            Err(error) => vec![error.into()],
        }
    }

    /// Its arguments are left out: they hold keys, such as chef's `user_key`, that nothing marks as sensitive.
    fn describe(&self, _config: &Value) -> String {
        format!("terraform-provisioner-{}", self.name)
    }

    fn run(&self, run: ProvisionerRun<'_>) -> Provisioned {
        let failed = |detail: &str| Diagnostic::error(format!("{} provisioner error", self.name)).detail(detail);
        let failure = match self.provision(&run) {
            // A plugin that was told to stop may end without a word, and its work is then unfinished.
            Ok(errors) if errors.is_empty() && run.cancellation.is_cancelled() => Some(failed("It was interrupted.")),
            Ok(errors) if errors.is_empty() => None,
            _ if run.secret => Some(failed("Details are hidden, because an argument is sensitive or ephemeral.")),
            Ok(errors) => Some(failed(&errors.join("\n\n"))),
            Err(error) => Some(error),
        };
        Provisioned { exit_status: None, failure }
    }
}
