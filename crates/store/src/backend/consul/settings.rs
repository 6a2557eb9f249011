//! The arguments of the consul backend, with the variables that Consul's own tools read.

use terrane_diagnostic::Diagnostic;
use terrane_net::{Settings, Trust, Url};

use super::api::Api;
use super::{Consul, state_key};
use crate::backend::service::{HttpService, has_dot_step, with_query};
use crate::backend::settings::{BackendContext, Flag, FlagOrVariable, Text, first_variable, parse_flag, settings};
use crate::backend::{BackendStorage, Connect, StatePlace};

const LOCAL_AGENT: &str = "127.0.0.1:8500";

settings! {
    pub struct ConsulSettings {
        path: Text => required(),
        gzip: Flag,
        lock: FlagOrVariable,
        address: Text | "CONSUL_HTTP_ADDR",
        scheme: Text,
        datacenter: Text,
        access_token: Text,
        http_auth: Text | "CONSUL_HTTP_AUTH",
        ca_file: Text | "CONSUL_CACERT",
        cert_file: Text | "CONSUL_CLIENT_CERT",
        key_file: Text | "CONSUL_CLIENT_KEY",
    }
}

impl Connect for ConsulSettings {
    const NAME: &'static str = "consul";
    const PLACING: &'static [&'static str] = &["path", "address", "scheme", "datacenter"];

    fn place(&self, context: &BackendContext, workspace: &str) -> Result<StatePlace, Diagnostic> {
        let place = StatePlace::new(format!("consul://{}", state_key(&self.key()?, workspace)));
        Ok(place.told_apart_by(self.agent(context)?.as_str()))
    }

    fn connect(&self, context: &BackendContext) -> Result<Box<dyn BackendStorage>, Diagnostic> {
        let path = self.key()?;
        let client = context.checked_client(self.tls(context)?, "ca_file, cert_file and key_file")?;
        let api = Api {
            service: HttpService { client, signer: None },
            agent: self.agent(context)?,
            token: self.token(context)?,
            basic: self.http_auth.get(),
        };
        Ok(Box::new(Consul { api, path, compresses: self.gzip.is_on(), locks: self.lock.get()? != Some(false) }))
    }
}

impl ConsulSettings {
    fn key(&self) -> Result<String, Diagnostic> {
        let path = self.path.required()?;
        let key = path.strip_prefix('/').unwrap_or(&path);
        if key.is_empty() || path.contains("//") || has_dot_step(key) {
            return Err(self.path.invalid("name a key, with no empty step and no step of dots alone"));
        }
        Ok(key.to_owned())
    }

    /// The agent's address, with the query that every request has.
    fn agent(&self, context: &BackendContext) -> Result<Url, Diagnostic> {
        let address = self.address.get_or(LOCAL_AGENT);
        let scheme = match self.scheme.get() {
            Some(scheme) if scheme == "http" || scheme == "https" => scheme,
            Some(_) => return Err(self.scheme.invalid("be http or https")),
            None if switch(context, "CONSUL_HTTP_SSL")? == Some(true) => "https".to_owned(),
            None => "http".to_owned(),
        };
        // An address can ask for TLS, but not turn it off.
        let url = match address.split_once("://") {
            None => format!("{scheme}://{address}"),
            Some(("http", rest)) => format!("{scheme}://{rest}"),
            Some(("https", _)) => address,
            Some(("unix", _)) => return Err(self.address.invalid("be HOST:PORT, since Terrane cannot use a socket")),
            Some(_) => String::new(),
        };
        let url = url.parse().map_err(|_| self.address.invalid("be HOST:PORT, perhaps after https:// or http://"))?;
        let scope = [
            ("dc", self.datacenter.get()),
            ("ns", first_variable(&context.environment, &["CONSUL_NAMESPACE"])),
            ("partition", first_variable(&context.environment, &["CONSUL_PARTITION"])),
        ];
        Ok(with_query(url, scope.iter().filter_map(|(name, value)| Some((*name, value.as_deref()?)))))
    }

    fn token(&self, context: &BackendContext) -> Result<Option<String>, Diagnostic> {
        if self.access_token.is_set() {
            return Ok(self.access_token.get());
        }
        let Some(path) = first_variable(&context.environment, &["CONSUL_HTTP_TOKEN_FILE"]) else {
            return Ok(first_variable(&context.environment, &["CONSUL_HTTP_TOKEN"]));
        };
        Ok(Some(context.read_file("CONSUL_HTTP_TOKEN_FILE", &path)?.trim().to_owned()))
    }

    fn tls(&self, context: &BackendContext) -> Result<Settings, Diagnostic> {
        let identity = match (self.cert_file.get(), self.key_file.get()) {
            (Some(certificate), Some(key)) => {
                Some(format!("{}\n{}\n", self.cert_file.read_file(&certificate)?, self.key_file.read_file(&key)?))
            }
            (None, None) => None,
            _ => return Err(self.cert_file.invalid("be set together with key_file")),
        };
        Ok(Settings {
            trust: self.trust(context)?,
            identity: identity.map(String::into_bytes),
            server_name: first_variable(&context.environment, &["CONSUL_TLS_SERVER_NAME"]),
            ..Settings::default()
        })
    }

    fn trust(&self, context: &BackendContext) -> Result<Trust, Diagnostic> {
        if switch(context, "CONSUL_HTTP_SSL_VERIFY")? == Some(false) {
            return Ok(Trust::Anyone);
        }
        if let Some(path) = self.ca_file.get() {
            return Ok(Trust::Only(self.ca_file.read_file(&path)?.into_bytes()));
        }
        let Some(folder) = first_variable(&context.environment, &["CONSUL_CAPATH"]) else { return Ok(Trust::System) };
        let mut pem = Vec::new();
        for entry in walkdir::WalkDir::new(context.environment.locate(folder)).follow_links(true) {
            let entry = entry.map_err(|_| context.invalid("CONSUL_CAPATH", "name a folder that can be read"))?;
            if entry.file_type().is_file() {
                pem.extend(terrane_diagnostic::read_file(entry.path())?);
                pem.push(b'\n');
            }
        }
        Ok(Trust::Only(pem))
    }
}

/// A variable that is true or false, and that stands for no argument.
fn switch(context: &BackendContext, name: &str) -> Result<Option<bool>, Diagnostic> {
    let Some(text) = first_variable(&context.environment, &[name]) else { return Ok(None) };
    parse_flag(&text).map(Some).ok_or_else(|| context.invalid(name, "be true or false"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use terrane_environment::Environment;

    use super::*;
    use crate::backend::settings::{Owner, SettingsBlock};

    #[test]
    fn the_agent_is_the_one_that_terraform_dials() {
        for (arguments, variables, expected) in [
            (json!({}), "", "http://127.0.0.1:8500/"),
            (json!({"address": "a:1", "scheme": "https"}), "CONSUL_HTTP_ADDR=b:2", "https://a:1/"),
            (json!({"address": "http://a/pre", "scheme": "https"}), "", "https://a/pre"),
            (json!({"address": "https://a", "scheme": "http"}), "", "https://a/"),
            (json!({"scheme": "http"}), "CONSUL_HTTP_ADDR=b:2 CONSUL_HTTP_SSL=true", "http://b:2/"),
            (json!({}), "CONSUL_HTTP_ADDR=http://b:2 CONSUL_HTTP_SSL=1", "https://b:2/"),
            (json!({"address": "a", "datacenter": "d&"}), "CONSUL_NAMESPACE=n", "http://a/?dc=d%26&ns=n"),
        ] {
            let mut environment = Environment::isolated("/".as_ref());
            for (name, value) in variables.split_whitespace().filter_map(|pair| pair.split_once('=')) {
                environment = environment.with_variable(name, value);
            }
            let context = BackendContext { owner: Owner::Backend("consul"), environment, hosts: Default::default() };
            let settings = ConsulSettings::read(arguments.as_object().unwrap(), &context);
            assert_eq!(settings.agent(&context).unwrap().as_str(), expected);
        }
    }
}
