//! Answers a registry's demand for a login. Each repository has its own proof, since a token may be good for one alone.

use std::collections::BTreeMap;

use http_auth::ChallengeRef;
use parking_lot::Mutex;
use serde::Deserialize;
use terrane_diagnostic::Diagnostic;
use terrane_net::cloud::post_form;
use terrane_net::{Request, Response, StatusCode, header, without_secrets};
use url::Url;

use super::{Login, OciClient, Repository};
use crate::remote::{failure, read_bytes};

#[derive(Default)]
pub(crate) struct OciSessions {
    /// A helper is asked once for each repository, and one at a time, since it may prompt.
    logins: Mutex<BTreeMap<Repository, Result<Option<Login>, Diagnostic>>>,
    proofs: Mutex<BTreeMap<Repository, Proof>>,
}

#[derive(Clone)]
enum Proof {
    Password { user: String, password: String },
    Token(String),
}

/// How a registry wants to be shown a login.
enum Challenge {
    Password,
    Token { realm: String, service: Option<String>, scope: Option<String> },
}

#[derive(Deserialize)]
struct IssuedToken {
    token: Option<String>,
    access_token: Option<String>,
}

impl OciClient<'_> {
    /// No login is looked for until the registry asks for one.
    pub(super) fn send_with_login(&self, request: &Request) -> Result<Response, Diagnostic> {
        let proofs = &self.remote.oci_sessions.proofs;
        let known = proofs.lock().get(self.repository).cloned();
        let mut response = self.send(request, known.as_ref())?;
        let Some(challenge) = self.challenge_in(&response) else { return Ok(response) };
        let login = self.login()?;
        if let Some(Login::Tokens { access: Some(token), .. }) = &login {
            response = self.send_and_remember(request, Proof::Token(token.clone()))?;
            if response.status() != StatusCode::UNAUTHORIZED {
                return Ok(response);
            }
        }
        let proof = match (challenge, login) {
            (Challenge::Password, Some(Login::Password { user, password })) => Proof::Password { user, password },
            (Challenge::Password, _) => return Ok(response),
            (Challenge::Token { realm, service, scope }, login) => {
                Proof::Token(self.token_from(&realm, service, scope, login)?)
            }
        };
        self.send_and_remember(request, proof)
    }

    fn send_and_remember(&self, request: &Request, proof: Proof) -> Result<Response, Diagnostic> {
        let response = self.send(request, Some(&proof))?;
        self.remote.oci_sessions.proofs.lock().insert(self.repository.clone(), proof);
        Ok(response)
    }

    /// The client keeps the proof from the target of a redirect, and this keeps it from that of a link.
    fn send(&self, request: &Request, proof: Option<&Proof>) -> Result<Response, Diagnostic> {
        let request = match proof.filter(|_| self.repository.is_served_at(&request.url)) {
            Some(Proof::Password { user, password }) => request.clone().basic(user, password),
            Some(Proof::Token(token)) => request.clone().bearer(token),
            None => request.clone(),
        };
        self.remote.hosts.send(&request)
    }

    /// A server that the registry has redirected to may not ask for the registry's login.
    fn challenge_in(&self, response: &Response) -> Option<Challenge> {
        if response.status() != StatusCode::UNAUTHORIZED || !self.repository.is_served_at(response.url()) {
            return None;
        }
        let headers = response.headers().get_all(header::WWW_AUTHENTICATE).iter();
        let challenges = headers.filter_map(|value| http_auth::parse_challenges(value.to_str().ok()?).ok());
        challenges.flatten().find_map(|challenge| Challenge::of(&challenge))
    }

    fn login(&self) -> Result<Option<Login>, Diagnostic> {
        let look_up = || self.remote.cli.oci.login_for(self.remote.environment(), self.repository);
        self.remote.oci_sessions.logins.lock().entry(self.repository.clone()).or_insert_with(look_up).clone()
    }

    /// Public repositories want a token too, which needs no login.
    fn token_from(
        &self,
        realm: &str,
        service: Option<String>,
        scope: Option<String>,
        login: Option<Login>,
    ) -> Result<String, Diagnostic> {
        let Some(mut url) = realm.parse::<Url>().ok().filter(|url| url.scheme() == "https") else {
            return Err(failure(format!("{} names a token service that is not at https://.", self.repository.host))
                .hint("No login is sent in the clear. Tell whoever runs the registry."));
        };
        let mut fields = vec![("scope", scope.unwrap_or_else(|| format!("repository:{}:pull", self.repository.name)))];
        fields.extend(service.map(|service| ("service", service)));
        let address = without_secrets(&url);
        let request = if let Some(Login::Tokens { refresh, .. }) = login {
            fields.extend([("grant_type", "refresh_token".into()), ("client_id", "terrane".into())]);
            fields.push(("refresh_token", refresh));
            post_form(url, &fields)
        } else {
            url.query_pairs_mut().extend_pairs(fields);
            match login {
                Some(Login::Password { user, password }) => Request::get(url).basic(&user, &password),
                _ => Request::get(url),
            }
        };
        let response = self.remote.hosts.send(&request)?;
        if !response.status().is_success() {
            return Err(self.refusal(&response));
        }
        // The parser's own message could quote the token.
        let issued = serde_json::from_slice::<IssuedToken>(&read_bytes(response)?).ok();
        let token = issued.and_then(|issued| issued.access_token.filter(|token| !token.is_empty()).or(issued.token));
        token.ok_or_else(|| failure(format!("The answer from {address} holds no token.")))
    }
}

impl Challenge {
    fn of(challenge: &ChallengeRef) -> Option<Challenge> {
        let parameter = |wanted: &str| {
            let (_, value) = challenge.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
            Some(value.to_unescaped())
        };
        match challenge.scheme.to_lowercase().as_str() {
            "basic" => Some(Challenge::Password),
            "bearer" => Some(Challenge::Token {
                realm: parameter("realm")?,
                service: parameter("service"),
                scope: parameter("scope"),
            }),
            _ => None,
        }
    }
}
