//! Credentials from a plugin, by Kubernetes's `ExecCredential` protocol. `kube` would start it in the folder and with
//! the variables of the process.

use std::io::IsTerminal;
use std::process::Stdio;

use jiff::Timestamp;
use kube::config::{ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;
use terrane_environment::Environment;
use terrane_net::cloud::LoginError;

pub const API_VERSIONS: [&str; 2] = ["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    api_version: String,
    status: Credentials,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Credentials {
    pub token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<String>,
}

impl Credentials {
    /// The client certificate and its key, in one text.
    pub fn identity(&self) -> Option<Vec<u8>> {
        let certificate = self.client_certificate_data.as_ref().filter(|pem| !pem.is_empty())?;
        Some(format!("{certificate}\n{}\n", self.client_key_data.as_ref()?).into_bytes())
    }

    /// Those that name no end serve until the server refuses them.
    pub fn expiry(&self) -> Timestamp {
        self.expiration_timestamp.as_ref().and_then(|time| time.parse().ok()).unwrap_or(Timestamp::MAX)
    }
}

/// The plugin has our standard error, and our terminal if it may ask. Errors leave out its arguments and its output.
pub fn run(plugin: &ExecConfig, environment: &Environment) -> Result<Credentials, LoginError> {
    let program = plugin.command.as_deref().unwrap_or_default();
    let failure = |what: &str| LoginError::new(format!("the exec plugin {program} {what}"));
    let may_ask = plugin.interactive_mode != Some(ExecInteractiveMode::Never) && std::io::stdin().is_terminal();
    if plugin.interactive_mode == Some(ExecInteractiveMode::Always) && !may_ask {
        return Err(failure("needs a terminal").hint("Run in one, or change its interactiveMode."));
    }
    let mut request =
        json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {"interactive": may_ask}});
    if let Some(cluster) = &plugin.cluster {
        request["spec"]["cluster"] = json!(cluster);
    }

    let variables = plugin.env.iter().flatten().filter_map(|pair| Some((pair.get("name")?, pair.get("value")?)));
    let output = terrane_os::child::command(environment, program)
        .args(plugin.args.iter().flatten())
        .envs(variables)
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(if may_ask { Stdio::inherit() } else { Stdio::null() })
        .stderr(Stdio::inherit())
        .output();
    let output = output.map_err(|error| {
        let hint = plugin.install_hint.as_deref().unwrap_or("Install it, or correct its command.");
        failure(&format!("cannot be started: {error}")).hint(hint)
    })?;
    if !output.status.success() {
        let error = failure(&format!("has failed ({})", output.status));
        return Err(error.hint("See what it has printed above, or run it by itself."));
    }

    let wanted = plugin.api_version.as_deref().unwrap_or_default();
    let unusable = |what| failure(what).hint(format!("It must print an ExecCredential of {wanted}, as JSON."));
    let reply: Reply = serde_json::from_slice(&output.stdout).map_err(|_| unusable("has printed no credentials"))?;
    if reply.api_version != wanted {
        return Err(unusable("has answered in another version"));
    }
    let mut credentials = reply.status;
    credentials.token.take_if(|token| token.is_empty());
    if credentials.token.is_none() && credentials.identity().is_none() {
        return Err(unusable("has given neither a token nor a certificate with its key"));
    }
    Ok(credentials)
}
