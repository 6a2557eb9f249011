//! Reads what a server has answered, and words its failures.

use std::io::Read;

use serde::de::DeserializeOwned;
use terrane_diagnostic::Diagnostic;
use terrane_net::{Response, without_secrets};
use url::Url;

const LARGEST_DOCUMENT: u64 = 64 << 20;
const UNTITLED: &str = "A request failed";

/// An error that gives only its cause. `titled` later says what was being done.
pub fn failure(detail: impl Into<String>) -> Diagnostic {
    Diagnostic::error(UNTITLED).detail(detail)
}

pub fn resolve(base: &Url, address: &str) -> Result<Url, Diagnostic> {
    let url = base.join(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| failure(format!("{} links to something that is not an HTTP address.", without_secrets(base))))
}

pub fn read_bytes(response: Response) -> Result<Vec<u8>, Diagnostic> {
    let address = without_secrets(response.url());
    let mut bytes = Vec::new();
    match response.take(LARGEST_DOCUMENT + 1).read_to_end(&mut bytes) {
        Ok(size) if size as u64 <= LARGEST_DOCUMENT => Ok(bytes),
        Ok(_) => Err(failure(format!("The answer from {address} passes the limit of 64 MiB."))),
        Err(_) => Err(failure(format!("The answer from {address} was cut short.")).hint("Try again.")),
    }
}

pub fn read_json<T: DeserializeOwned>(response: Response) -> Result<T, Diagnostic> {
    let address = without_secrets(response.url());
    serde_json::from_slice(&read_bytes(response)?).map_err(|error| {
        failure(format!("The answer from {address} is not what the protocol asks for: {error}."))
            .hint("Check that the host is a registry or a mirror, and that no proxy answers in its place.")
    })
}

pub fn succeeded(response: Response) -> Result<Response, Diagnostic> {
    if response.status().is_success() { Ok(response) } else { Err(refused(&response)) }
}

/// The status leads, so that wrapping never splits it: Terragrunt looks for "423 Locked".
pub fn refused(response: &Response) -> Diagnostic {
    let hint = match response.status().as_u16() {
        401 | 403 => "Give the server a login, in .netrc or in the address.",
        404 | 410 => "Check the address.",
        _ => "Try again later, or ask whoever runs the server.",
    };
    failure(format!("{} is the answer from {}.", response.status(), without_secrets(response.url()))).hint(hint)
}

/// `when_offline` is the way out if the server cannot be reached.
pub fn unanswered(error: terrane_net::Error, when_offline: &str) -> Diagnostic {
    let failure = failure(format!("The request failed: {error}."));
    match error {
        terrane_net::Error::Untrusted { .. } => {
            failure.hint("If the server has a private authority, name that authority's certificate in SSL_CERT_FILE.")
        }
        terrane_net::Error::Unreachable { .. } => failure.hint(when_offline),
        _ => failure,
    }
}

/// Gives an error this summary. One that it had before moves to its detail.
pub fn titled(title: String) -> impl Fn(Diagnostic) -> Diagnostic {
    move |mut cause| {
        if cause.summary != UNTITLED {
            cause.detail = format!("{}: {}", cause.summary, cause.detail);
        }
        cause.summary = title.clone();
        cause
    }
}
