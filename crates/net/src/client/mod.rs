//! Sends requests: it repeats them, follows redirects, and keeps its connections.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use http::{Method, StatusCode, header};
use parking_lot::Mutex;
use reqwest::blocking::{self, Response};
use terrane_environment::Environment;
use url::Url;

use crate::error::{deepest_cause, host_of};
use crate::{Error, Proxies, Request, Retries, Trust, tls};

const MOST_REDIRECTS: usize = 10;
/// Buffers and proxies take megabytes at once, so nothing here shows when an upload has arrived. Its answer is awaited
/// for as long as it would take at this rate.
const SLOWEST_UPLOAD_BYTES_PER_SECOND: u32 = 2048;

/// How a client reaches its servers.
#[derive(Clone)]
pub struct Settings {
    pub trust: Trust,
    /// A client certificate and its private key, in one PEM text.
    pub identity: Option<Vec<u8>>,
    /// What the server's certificate must be for, in place of the host that is dialled.
    pub server_name: Option<String>,
    pub proxies: Proxies,
    pub retries: Retries,
    /// The longest silence: before an answer begins, between its pieces, and while a server takes no more of an upload.
    /// Read a large answer through `Read`, since `Response::bytes` allows only this much time for all of it.
    pub timeout: Duration,
}

impl Default for Settings {
    fn default() -> Settings {
        let timeout = Duration::from_secs(120);
        Settings {
            trust: Trust::System,
            identity: None,
            server_name: None,
            proxies: Proxies::default(),
            retries: Retries::default(),
            timeout,
        }
    }
}

impl Settings {
    /// Finds at once the faults in certificates and keys that a first request would find.
    pub fn check_tls(&self, environment: &Environment) -> Result<(), Error> {
        tls::http_config(environment, self).map(drop)
    }
}

/// Costs nothing until its first request. Clones share their connections.
#[derive(Clone)]
pub struct Client(Arc<Connections>);

struct Connections {
    environment: Environment,
    settings: Settings,
    /// One for each proxy, and one for none. Each is made at its first request.
    pools: Mutex<BTreeMap<Option<Url>, Result<blocking::Client, Error>>>,
}

impl Client {
    pub fn new(environment: &Environment, settings: Settings) -> Client {
        let environment = environment.clone();
        Client(Arc::new(Connections { environment, settings, pools: Mutex::default() }))
    }

    /// That of the run which this client serves. A login through this client looks there for credentials.
    pub fn environment(&self) -> &Environment {
        &self.0.environment
    }

    pub fn retries(&self) -> Retries {
        self.0.settings.retries
    }

    /// Sends a request, with retries and redirects. The last answer comes back whatever its status.
    pub fn send(&self, request: &Request) -> Result<Response, Error> {
        if let Some(name) = &request.invalid_header {
            let cause = format!("its {name} header holds a character that HTTP does not allow");
            return Err(Error::Invalid { host: host_of(&request.url), cause });
        }
        let mut url = request.url.clone();
        for _ in 0..=MOST_REDIRECTS {
            let response = self.send_with_retries(request, &url)?;
            match redirect(request, &url, &response)? {
                Some(next) => url = next,
                None => return Ok(response),
            }
        }
        Err(Error::Redirect { host: host_of(&request.url), cause: "more than 10 times" })
    }

    fn send_with_retries(&self, request: &Request, url: &Url) -> Result<Response, Error> {
        let retries = request.retries.unwrap_or(self.retries());
        let mut failures = 0;
        loop {
            let outcome = self.send_once(request, url);
            let pause = match &outcome {
                Ok(response) => retries.pause_after_answer(failures, response.status(), response.headers()),
                Err(Error::Unreachable { .. }) => retries.pause(failures),
                Err(_) => None,
            };
            let Some(pause) = pause else { return outcome };
            std::thread::sleep(pause);
            failures += 1;
        }
    }

    fn send_once(&self, request: &Request, url: &Url) -> Result<Response, Error> {
        let proxy = self.0.settings.proxies.choose(self.environment(), url)?;
        let mut outgoing = self.pool(&proxy)?.request(request.method.clone(), url.clone());
        if url.origin() == request.url.origin() {
            outgoing = outgoing.headers(request.headers.clone());
        }
        if !request.body.is_empty() {
            // A request's own timeout covers the whole exchange, so a download must not be given one.
            let upload = Duration::from_secs(request.body.len() as u64) / SLOWEST_UPLOAD_BYTES_PER_SECOND;
            outgoing = outgoing.body(request.body.clone()).timeout(self.0.settings.timeout + upload);
        } else if [Method::POST, Method::PUT].contains(&request.method)
            && !request.headers.contains_key(header::CONTENT_LENGTH)
        {
            outgoing = outgoing.header(header::CONTENT_LENGTH, 0);
        }
        let outcome = outgoing.send();
        if let Some(flag) = &request.left_open
            && may_still_be_carried_out(&outcome)
        {
            flag.store(true, Ordering::SeqCst);
        }
        outcome.map_err(|error| Error::from_transport(url, proxy.as_ref(), &error.without_url()))
    }

    fn pool(&self, proxy: &Option<Url>) -> Result<blocking::Client, Error> {
        let Connections { environment, settings, pools } = &*self.0;
        pools.lock().entry(proxy.clone()).or_insert_with(|| build(environment, settings, proxy.as_ref())).clone()
    }
}

/// A gateway that gives up on a request does not take it back from the server behind it.
fn may_still_be_carried_out(outcome: &Result<Response, reqwest::Error>) -> bool {
    match outcome {
        Ok(response) => response.status().is_server_error() && response.status() != StatusCode::NOT_IMPLEMENTED,
        Err(error) => !error.is_connect() && !error.is_builder(),
    }
}

fn build(environment: &Environment, settings: &Settings, proxy: Option<&Url>) -> Result<blocking::Client, Error> {
    let unusable = |error: reqwest::Error| Error::Settings(deepest_cause(&error).to_string());
    let mut builder = blocking::Client::builder()
        .user_agent(concat!("Terrane/", env!("CARGO_PKG_VERSION")))
        .tls_backend_preconfigured(tls::http_config(environment, settings)?)
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(10).min(settings.timeout))
        .timeout(settings.timeout)
        // Left alone, reqwest takes proxies from the variables of the process.
        .no_proxy();
    if let Some(proxy) = proxy {
        builder = builder.proxy(reqwest::Proxy::all(proxy.clone()).map_err(unusable)?);
    }
    terrane_os::limit_stalled_sending!(builder, settings.timeout).build().map_err(unusable)
}

/// Where to go next. A write is repeated only at its own origin, and never turned into a read that would seem to
/// succeed: its caller gets the redirect instead.
fn redirect(request: &Request, url: &Url, response: &Response) -> Result<Option<Url>, Error> {
    let status = response.status();
    if !status.is_redirection() {
        return Ok(None);
    }
    let Some(location) = response.headers().get(header::LOCATION) else { return Ok(None) };

    let next = url.join(&String::from_utf8_lossy(location.as_bytes())).ok();
    let Some(next) = next.filter(|next| matches!(next.scheme(), "http" | "https")) else {
        return Err(Error::Redirect { host: host_of(url), cause: "to something that is not an HTTP address" });
    };
    let reads = [Method::GET, Method::HEAD].contains(&request.method);
    let keeps_method = [StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT].contains(&status);
    let is_repeated_at_its_origin = keeps_method && next.origin() == request.url.origin();
    if reads || is_repeated_at_its_origin { Ok(Some(next)) } else { Ok(None) }
}

#[cfg(test)]
mod tests;
