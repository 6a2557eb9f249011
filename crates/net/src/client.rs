//! Sends requests: it repeats them, follows redirects, and keeps its connections.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use http::{Method, StatusCode, header};
use reqwest::blocking::{self, Response};
use terrane_environment::Environment;
use url::{Host, Url};

use crate::error::{deepest_cause, host_of};
use crate::{Error, Request, Retries, Trust, proxy, tls};

const MOST_REDIRECTS: usize = 10;

/// How a client reaches its servers.
#[derive(Clone)]
pub struct Settings {
    pub trust: Trust,
    /// A client certificate and its private key, in one PEM text.
    pub identity: Option<Vec<u8>>,
    /// In place of `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`.
    pub proxy: Option<Url>,
    pub retries: Retries,
    /// The longest wait for an answer to begin, and for each later piece of it.
    pub timeout: Duration,
}

impl Default for Settings {
    fn default() -> Settings {
        let timeout = Duration::from_secs(120);
        Settings { trust: Trust::System, identity: None, proxy: None, retries: Retries::default(), timeout }
    }
}

/// Costs nothing until its first request. Clones share their connections.
#[derive(Clone)]
pub struct Client(Arc<Connections>);

/// A pool for each route, made at its first request.
struct Connections {
    environment: Environment,
    settings: Settings,
    loopback: OnceLock<Result<blocking::Client, Error>>,
    remote: OnceLock<Result<blocking::Client, Error>>,
}

/// The environment's proxies never serve loopback, as in Terraform.
#[derive(Clone, Copy, PartialEq)]
enum Route {
    Loopback,
    Remote,
}

impl Client {
    pub fn new(environment: &Environment, settings: Settings) -> Client {
        let environment = environment.clone();
        Client(Arc::new(Connections { environment, settings, loopback: OnceLock::new(), remote: OnceLock::new() }))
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
        let mut outgoing = self.transport(url)?.request(request.method.clone(), url.clone());
        if url.origin() == request.url.origin() {
            outgoing = outgoing.headers(request.headers.clone());
        }
        if !request.body.is_empty() {
            outgoing = outgoing.body(request.body.clone());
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
        outcome.map_err(|error| Error::from_transport(url, &error.without_url()))
    }

    fn transport(&self, url: &Url) -> Result<&blocking::Client, Error> {
        let route = if is_loopback(url) { Route::Loopback } else { Route::Remote };
        let transport = match route {
            Route::Loopback => &self.0.loopback,
            Route::Remote => &self.0.remote,
        };
        transport.get_or_init(|| build(&self.0.environment, &self.0.settings, route)).as_ref().map_err(Error::clone)
    }
}

/// A gateway that gives up on a request does not take it back from the server behind it.
fn may_still_be_carried_out(outcome: &Result<Response, reqwest::Error>) -> bool {
    match outcome {
        Ok(response) => response.status().is_server_error() && response.status() != StatusCode::NOT_IMPLEMENTED,
        Err(error) => !error.is_connect() && !error.is_builder(),
    }
}

fn build(environment: &Environment, settings: &Settings, route: Route) -> Result<blocking::Client, Error> {
    let unusable = |error: reqwest::Error| Error::Settings(deepest_cause(&error).to_string());
    let mut builder = blocking::Client::builder()
        .user_agent(concat!("Terrane/", env!("CARGO_PKG_VERSION")))
        .tls_backend_preconfigured(tls::http_config(environment, &settings.trust, settings.identity.as_deref())?)
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(10).min(settings.timeout))
        .timeout(settings.timeout)
        // Left alone, reqwest takes proxies from the variables of the process.
        .no_proxy();
    if let Some(chosen) = &settings.proxy {
        builder = builder.proxy(reqwest::Proxy::all(chosen.clone()).map_err(unusable)?);
    } else if route == Route::Remote {
        for proxy in proxy::of_environment(environment).map_err(unusable)? {
            builder = builder.proxy(proxy);
        }
    }
    builder.build().map_err(unusable)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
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
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::thread::JoinHandle;

    use super::*;

    fn client() -> Client {
        Client::new(&Environment::isolated("/".as_ref()), Settings::default())
    }

    /// Gives one answer to each connection, and returns the heads of the requests.
    fn serve(answers: &[&str]) -> (Url, JoinHandle<Vec<String>>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap()).parse().unwrap();
        let answers: Vec<String> = answers.iter().map(|answer| answer.to_string()).collect();
        let answer = move |answer: String| {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            write!(stream, "HTTP/1.1 {answer}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n").unwrap();
            head.join("\n")
        };
        (url, std::thread::spawn(move || answers.into_iter().map(answer).collect()))
    }

    #[test]
    fn a_token_follows_a_redirect_only_within_its_origin() {
        let (elsewhere, other) = serve(&["200 OK"]);
        let (url, own) = serve(&["302 Found\r\nLocation: /moved", &format!("302 Found\r\nLocation: {elsewhere}")]);
        let response = client().send(&Request::get(url).bearer("secret").header("x-key", "secret")).unwrap();
        assert_eq!(response.url(), &elsewhere);
        assert!(own.join().unwrap().iter().all(|head| head.contains("Bearer secret")));
        assert!(!other.join().unwrap()[0].contains("secret"));
    }

    #[test]
    fn a_redirected_write_is_not_turned_into_a_read() {
        let (url, _) = serve(&["302 Found\r\nLocation: /login"]);
        assert_eq!(client().send(&Request::new(Method::POST, url)).unwrap().status(), 302);
    }

    #[test]
    fn the_runs_proxy_serves_all_but_loopback() {
        let (proxy, proxied) = serve(&["200 OK"]);
        let (near, direct) = serve(&["200 OK"]);
        let address = format!("ann:secret@{}", host_of(&proxy));
        let environment = Environment::isolated("/".as_ref()).with_variable("http_proxy", address);
        let client = Client::new(&environment, Settings::default());
        client.send(&Request::get(near)).unwrap();
        assert!(direct.join().unwrap()[0].starts_with("GET / "));

        // Without the proxy, this transport too would reach only the test's own server.
        let remote = build(&environment, &Settings::default(), Route::Remote).unwrap();
        remote.get(proxy.join("state").unwrap()).send().unwrap();
        let head = proxied.join().unwrap().remove(0);
        assert!(head.starts_with(&format!("GET {proxy}state ")), "{head}");
        assert!(head.contains("proxy-authorization: Basic YW5uOnNlY3JldA=="), "{head}");
    }

    #[test]
    fn a_rate_limit_is_waited_out() {
        let (url, server) = serve(&["429 Slow\r\nRetry-After: 0", "503 Busy\r\nRetry-After: 0", "200 OK"]);
        assert_eq!(client().send(&Request::get(url)).unwrap().status(), 200);
        assert_eq!(server.join().unwrap().len(), 3);
    }

    #[test]
    fn a_header_that_cannot_be_sent_is_named_but_not_quoted() {
        let (url, _) = serve(&[]);
        let error = client().send(&Request::get(url).bearer("secret\n")).unwrap_err().to_string();
        assert!(error.contains("authorization") && !error.contains("secret"), "{error}");
    }
}
