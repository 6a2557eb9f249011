use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use terrane_environment::Environment;

use http::{Method, StatusCode, header};
use reqwest::blocking::{self, Response};
use url::{Host, Url};

use crate::error::{deepest_cause, host_of};
use crate::{Error, Request, Retries, Trust, tls};

const MOST_REDIRECTS: usize = 10;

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
pub struct Client(Arc<Shared>);

struct Shared {
    environment: Environment,
    settings: Settings,
    /// The environment's proxies never serve loopback, as in Terraform.
    loopback: OnceLock<Result<blocking::Client, Error>>,
    remote: OnceLock<Result<blocking::Client, Error>>,
}

impl Client {
    pub fn new(environment: &Environment, settings: Settings) -> Client {
        let environment = environment.clone();
        Client(Arc::new(Shared { environment, settings, loopback: OnceLock::new(), remote: OnceLock::new() }))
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
        let loopback = is_loopback(url);
        let slot = if loopback { &self.0.loopback } else { &self.0.remote };
        slot.get_or_init(|| build(&self.0.settings, loopback)).as_ref().map_err(Error::clone)
    }
}

/// A gateway that gives up on a request does not take it back from the server behind it.
fn may_still_be_carried_out(outcome: &Result<Response, reqwest::Error>) -> bool {
    match outcome {
        Ok(response) => response.status().is_server_error() && response.status() != StatusCode::NOT_IMPLEMENTED,
        Err(error) => !error.is_connect() && !error.is_builder(),
    }
}

fn build(settings: &Settings, loopback: bool) -> Result<blocking::Client, Error> {
    let builder = blocking::Client::builder()
        .user_agent(concat!("Terrane/", env!("CARGO_PKG_VERSION")))
        .tls_backend_preconfigured(tls::config(&settings.trust, settings.identity.as_deref())?)
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(10).min(settings.timeout))
        .timeout(settings.timeout);
    let built = match &settings.proxy {
        Some(proxy) => reqwest::Proxy::all(proxy.clone()).and_then(|proxy| builder.proxy(proxy).build()),
        None if loopback => builder.no_proxy().build(),
        None => builder.build(),
    };
    built.map_err(|error| Error::Settings(deepest_cause(&error).to_string()))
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
    let location = response.headers().get(header::LOCATION).filter(|_| status.is_redirection());
    let Some(location) = location else { return Ok(None) };
    let next = url.join(&String::from_utf8_lossy(location.as_bytes())).ok();
    let Some(next) = next.filter(|next| matches!(next.scheme(), "http" | "https")) else {
        return Err(Error::Redirect { host: host_of(url), cause: "to something that is not an HTTP address" });
    };
    let reads = [Method::GET, Method::HEAD].contains(&request.method);
    let keeps_method = [StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT].contains(&status);
    Ok((reads || (keeps_method && next.origin() == request.url.origin())).then_some(next))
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
