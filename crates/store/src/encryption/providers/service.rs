//! What the key providers that call a service share.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value as Json;
use terrane_diagnostic::Diagnostic;
use terrane_net::{Method, Request, Url, header};

use super::KeyFailure;
use crate::backend::service::{HttpService, below};

type Connection = Result<(HttpService, Url), Diagnostic>;

/// It logs in at its first call, so a provider that is only a fallback needs no credentials.
pub struct KeyService(LazyLock<Connection, Box<dyn FnOnce() -> Connection + Send>>);

impl KeyService {
    pub fn new(connect: impl FnOnce() -> Connection + Send + 'static) -> KeyService {
        KeyService(LazyLock::new(Box::new(connect)))
    }

    /// Posts JSON to a path below the service's address. `prepare` adds what the service wants besides.
    pub fn call<T: DeserializeOwned>(
        &self,
        path: &str,
        input: &Json,
        prepare: impl FnOnce(Request) -> Request,
    ) -> Result<T, KeyFailure> {
        let (service, address) = self.0.as_ref().map_err(Diagnostic::clone)?;
        let request = Request::new(Method::POST, below(address, path)).header(header::CONTENT_TYPE, "application/json");
        let answer = service.succeed(prepare(request.body(input.to_string())))?;
        // The parser's own message could quote the key.
        serde_json::from_slice(&answer.body).map_err(|_| unexpected_answer())
    }
}

pub fn unexpected_answer() -> KeyFailure {
    KeyFailure::new("the server's answer holds no key", "Check its address, and that no proxy answers in its place.")
}

/// Bytes that JSON has in base64.
pub struct Base64(pub Vec<u8>);

impl Serialize for Base64 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Base64 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Base64, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map(Base64).map_err(D::Error::custom)
    }
}
