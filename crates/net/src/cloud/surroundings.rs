//! What reqsign may see and do: our HTTP client, files, commands and the environment, with a login's own settings
//! laid over them. Its futures therefore block, and need no runtime.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use reqsign::{CommandExecute, CommandOutput, Context, Env, FileRead, HttpSend, OsEnv};
use url::{Host, Url};

use super::failure;
use crate::{Client, Request, Retries, Settings};

const METADATA_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(super) struct Surroundings {
    pub client: Client,
    pub variables: HashMap<String, String>,
    /// Paths that stand for several files, read as one.
    pub joined_files: HashMap<String, Vec<PathBuf>>,
    /// reqsign knows only the public Azure cloud, and only its storage service. These names are replaced in
    /// requests and commands, to log in to another cloud or service.
    pub renamed: Vec<(&'static str, String)>,
    /// Takes the requests for AWS's own STS hosts.
    pub sts_endpoint: Option<Url>,
}

impl Surroundings {
    pub fn new(client: &Client) -> Surroundings {
        Surroundings {
            client: client.clone(),
            variables: HashMap::new(),
            joined_files: HashMap::new(),
            renamed: Vec::new(),
            sts_endpoint: None,
        }
    }

    pub fn set(&mut self, name: &str, value: Option<&String>) {
        self.variables.extend(value.map(|value| (name.to_owned(), value.clone())));
    }

    pub fn into_context(self) -> Context {
        let shared = Arc::new(self);
        (Context::new().with_env((*shared).clone()).with_file_read(shared.clone()))
            .with_http_send(shared.clone())
            .with_command_execute(shared)
    }

    fn rename(&self, text: &str) -> String {
        self.renamed.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
    }

    fn destination(&self, uri: &http::Uri) -> Result<Url, url::ParseError> {
        let url: Url = self.rename(&uri.to_string()).parse()?;
        let is_sts = url.host_str().is_some_and(|host| host.starts_with("sts.") && host.contains(".amazonaws."));
        match &self.sts_endpoint {
            Some(endpoint) if is_sts => endpoint.join(&url[url::Position::AfterPath..]),
            _ => Ok(url),
        }
    }
}

impl fmt::Debug for Surroundings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Surroundings").finish_non_exhaustive()
    }
}

impl Env for Surroundings {
    fn var(&self, key: &str) -> Option<String> {
        self.variables.get(key).cloned().or_else(|| OsEnv.var(key)).filter(|value| !value.is_empty())
    }

    fn vars(&self) -> HashMap<String, String> {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        let all = std::env::vars_os().filter_map(text).filter(|(_, value)| !value.is_empty());
        all.chain(self.variables.clone()).collect()
    }

    fn home_dir(&self) -> Option<PathBuf> {
        OsEnv.home_dir()
    }
}

impl FileRead for Surroundings {
    async fn file_read(&self, path: &str) -> reqsign::Result<Vec<u8>> {
        let Some(files) = self.joined_files.get(path) else { return Ok(std::fs::read(path)?) };
        Ok(files.iter().filter_map(|file| std::fs::read(file).ok()).collect::<Vec<_>>().join(&b'\n'))
    }
}

impl HttpSend for Surroundings {
    async fn http_send(&self, request: http::Request<Bytes>) -> reqsign::Result<http::Response<Bytes>> {
        let (head, body) = request.into_parts();
        let mut request = Request::new(head.method, self.destination(&head.uri).map_err(failure)?);
        request.headers = head.headers;
        request.headers.remove(http::header::CONTENT_LENGTH);
        request.body = str::from_utf8(&body).map_or_else(|_| body.to_vec(), |text| self.rename(text).into_bytes());
        let response = if is_metadata_service(&request.url) {
            Client::new(
                self.client.environment(),
                Settings { retries: Retries::NONE, timeout: METADATA_WAIT, ..Settings::default() },
            )
            .send(&request)
        } else {
            self.client.send(&request)
        };
        let response = response.map_err(failure)?;
        let mut answer = http::Response::new(Bytes::new());
        (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
        *answer.body_mut() = response.bytes().map_err(|error| failure(error.without_url()))?;
        Ok(answer)
    }
}

/// Off its cloud, such an address is silent, so the wait for it must be short.
fn is_metadata_service(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_link_local(),
        Some(Host::Ipv6(address)) => address.segments()[..2] == [0xfd00, 0xec2],
        Some(Host::Domain(name)) => name == "metadata.google.internal",
        None => false,
    }
}

impl CommandExecute for Surroundings {
    async fn command_execute<'a>(
        &'a self,
        program: &'a str,
        arguments: &'a [&'a str],
    ) -> reqsign::Result<CommandOutput> {
        let output = terrane_os::limits::child(self.client.environment(), program)
            .args(arguments.iter().map(|word| self.rename(word)))
            .output();
        let output = output.map_err(|error| failure(format!("cannot run {program}: {error}")))?;
        Ok(CommandOutput { status: output.status.code().unwrap_or(-1), stdout: output.stdout, stderr: output.stderr })
    }
}
