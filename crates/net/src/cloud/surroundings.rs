//! What reqsign may see and do: our HTTP client, files, commands and the environment, with a login's own settings
//! laid over them. Its futures therefore block, and need no runtime.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use reqsign::{CommandExecute, CommandOutput, Context, Env, FileRead, HttpSend};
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
        if let Some(value) = value {
            self.variables.insert(name.to_owned(), value.clone());
        }
    }

    pub fn into_context(self) -> Context {
        let shared = Arc::new(self);
        Context::new()
            .with_env((*shared).clone())
            .with_file_read(shared.clone())
            .with_http_send(shared.clone())
            .with_command_execute(shared)
    }

    fn rename(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (from, to) in &self.renamed {
            text = text.replace(from, to);
        }
        text
    }

    fn read(&self, path: &Path) -> std::io::Result<Vec<u8>> {
        std::fs::read(self.client.environment().locate(path))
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
        let value = match self.variables.get(key) {
            Some(own) => own,
            None => self.client.environment().variable(key)?.to_str()?,
        };
        if value.is_empty() { None } else { Some(value.to_owned()) }
    }

    fn vars(&self) -> HashMap<String, String> {
        let mut all = HashMap::new();
        for (name, value) in self.client.environment().variables() {
            if let (Some(name), Some(value)) = (name.to_str(), value.to_str())
                && !value.is_empty()
            {
                all.insert(name.to_owned(), value.to_owned());
            }
        }
        all.extend(self.variables.clone());
        all
    }

    fn home_dir(&self) -> Option<PathBuf> {
        self.client.environment().home().map(Path::to_owned)
    }
}

impl FileRead for Surroundings {
    async fn file_read(&self, path: &str) -> reqsign::Result<Vec<u8>> {
        let Some(files) = self.joined_files.get(path) else { return Ok(self.read(Path::new(path))?) };
        let readable: Vec<_> = files.iter().filter_map(|file| self.read(file).ok()).collect();
        Ok(readable.join(&b'\n'))
    }
}

impl HttpSend for Surroundings {
    async fn http_send(&self, request: http::Request<Bytes>) -> reqsign::Result<http::Response<Bytes>> {
        let (head, body) = request.into_parts();
        let mut request = Request::new(head.method, self.destination(&head.uri).map_err(failure)?);
        request.headers = head.headers;
        request.headers.remove(http::header::CONTENT_LENGTH);
        request.body = match str::from_utf8(&body) {
            Ok(text) => self.rename(text).into_bytes(),
            Err(_) => body.to_vec(),
        };
        let response = if is_metadata_service(&request.url) {
            let impatient = Settings { retries: Retries::NONE, timeout: METADATA_WAIT, ..Settings::default() };
            Client::new(self.client.environment(), impatient).send(&request)
        } else {
            self.client.send(&request)
        };
        let response = response.map_err(failure)?;
        let mut answer = http::Response::new(Bytes::new());
        *answer.status_mut() = response.status();
        *answer.headers_mut() = response.headers().clone();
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
        let output = terrane_os::child::command(self.client.environment(), program)
            .args(arguments.iter().map(|word| self.rename(word)))
            .output();
        let output = output.map_err(|error| failure(format!("cannot run {program}: {error}")))?;
        Ok(CommandOutput { status: output.status.code().unwrap_or(-1), stdout: output.stdout, stderr: output.stderr })
    }
}
