//! The `login.v1` service: OAuth's authorization code grant with PKCE, whose code comes back to a port on loopback.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::Deserialize;
use serde_json::Value as Json;
use sha2::{Digest, Sha256};
use terrane_diagnostic::Diagnostic;
use terrane_net::{Method, Request, Retries, header};
use url::{Url, form_urlencoded};

use crate::services::Offer;
use crate::{Hosts, failure, read_bytes, resolve};

/// Browsers open connections that they never use.
const LONGEST_SILENCE: Duration = Duration::from_secs(2);
const LARGEST_REQUEST: u64 = 64 << 10;

/// The service, as a discovery document describes it.
#[derive(Deserialize)]
struct Description {
    client: String,
    grant_types: Option<Vec<String>>,
    authz: String,
    token: String,
    ports: Option<[u16; 2]>,
    #[serde(default)]
    scopes: Vec<String>,
}

/// A login that waits for the user's browser.
pub struct Authorization {
    /// The page to open.
    pub address: Url,
    token_endpoint: Url,
    client: String,
    listener: TcpListener,
    way_back: String,
    /// Tells this login's answer from any other request to the port.
    state: String,
    verifier: String,
}

impl Authorization {
    pub(super) fn prepare(offer: Offer) -> Result<Authorization, Diagnostic> {
        let unusable = |cause: String| {
            failure(format!("The login.v1 service of {} cannot be used: {cause}.", offer.host))
                .hint("Ask whoever runs the host, or check its host block in the CLI configuration.")
        };
        let service = Description::deserialize(&offer.description).map_err(|error| unusable(error.to_string()))?;
        if service.grant_types.is_some_and(|types| !types.iter().any(|name| name == "authz_code")) {
            return Err(unusable("it lacks the grant type authz_code".into()));
        }
        let (listener, port) = listen(service.ports.unwrap_or([0, 0]))?;
        let way_back = format!("http://localhost:{port}/login");
        let (state, verifier) = (unguessable(), unguessable());

        let mut address = resolve(&offer.from, &service.authz)?;
        address.query_pairs_mut().extend_pairs([
            ("client_id", service.client.as_str()),
            ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier))),
            ("code_challenge_method", "S256"),
            ("redirect_uri", &way_back),
            ("response_type", "code"),
            ("state", &state),
        ]);
        if !service.scopes.is_empty() {
            address.query_pairs_mut().append_pair("scope", &service.scopes.join(" "));
        }
        let token_endpoint = resolve(&offer.from, &service.token)?;
        Ok(Authorization { address, token_endpoint, client: service.client, listener, way_back, state, verifier })
    }

    pub fn wait_for_token(&self, hosts: &Hosts) -> Result<String, Diagnostic> {
        let answer = self.wait_for_browser()?;
        let Some(code) = answer.get("code") else {
            let cause = answer.get("error").map_or("no reason", String::as_str);
            return Err(failure(format!("The host has refused the login, and gives {cause:?}.")).hint("Log in again."));
        };
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([
                ("client_id", self.client.as_str()),
                ("code", code),
                ("code_verifier", &self.verifier),
                ("grant_type", "authorization_code"),
                ("redirect_uri", &self.way_back),
            ])
            .finish();
        let request = Request::new(Method::POST, self.token_endpoint.clone())
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
            .header(header::ACCEPT, "application/json")
            .body(form)
            // A code is good for one request.
            .retries(Retries::NONE);
        let response = hosts.send(&request)?;
        let status = response.status();
        let granted: Json = serde_json::from_slice(&read_bytes(response)?).unwrap_or_default();
        match granted["access_token"].as_str() {
            Some(token) if status.is_success() && !token.is_empty() => Ok(token.to_owned()),
            _ => {
                let cause = granted["error"].as_str().map(|error| format!(", with {error:?}")).unwrap_or_default();
                Err(failure(format!("The host gave no token: it answered {status}{cause}.")).hint("Log in again."))
            }
        }
    }

    /// The query of the request that the host has sent the browser back with.
    fn wait_for_browser(&self) -> Result<BTreeMap<String, String>, Diagnostic> {
        loop {
            let (mut stream, _) =
                self.listener.accept().map_err(|error| failure(format!("Cannot wait for the browser: {error}.")))?;
            let answer = query_of(&stream).filter(|query| query.get("state") == Some(&self.state));
            let (status, text) = match answer {
                Some(_) => ("200 OK", "Close this page, and go back to the terminal."),
                None => ("400 Bad Request", "This is not the login that Terrane is waiting for."),
            };
            let head = format!("Content-Type: text/plain\r\nContent-Length: {}\r\nConnection: close", text.len());
            let _ = stream.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{text}").as_bytes());
            if let Some(answer) = answer {
                return Ok(answer);
            }
        }
    }
}

/// On the first free port of a range. Port 0 stands for any.
fn listen([first, last]: [u16; 2]) -> Result<(TcpListener, u16), Diagnostic> {
    for port in first..=last {
        if let Ok(listener) = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            && let Ok(address) = listener.local_addr()
        {
            return Ok((listener, address.port()));
        }
    }
    Err(failure(format!("The browser has to come back to a port from {first} to {last}, and none is free."))
        .hint("Stop a program that listens on one of them."))
}

fn query_of(stream: &TcpStream) -> Option<BTreeMap<String, String>> {
    stream.set_read_timeout(Some(LONGEST_SILENCE)).ok()?;
    // Headers that are left unread would make the connection end in a reset.
    let lines = BufReader::new(stream.take(LARGEST_REQUEST)).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let (_, query) = head.first()?.split(' ').nth(1)?.split_once('?')?;
    Some(form_urlencoded::parse(query.as_bytes()).into_owned().collect())
}

fn unguessable() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())
}
