//! The names of repositories and of what they hold. Each is checked, since it goes into an address.

use std::fmt;
use std::str::FromStr;

use sha2::{Digest as _, Sha256};
use terrane_diagnostic::Diagnostic;
use terrane_hosts::host_key;
use terrane_net::with_path;
use url::Url;

use crate::remote::failure;

pub(super) const DOCKER_HUB: &str = "docker.io";
pub(super) const DOCKER_HUB_SERVER: &str = "registry-1.docker.io";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Repository {
    /// With its port, if that is not the usual one.
    pub host: String,
    pub name: String,
    server: Url,
}

pub(crate) enum Reference {
    Tag(String),
    Digest(Digest),
}

/// A SHA-256, in hexadecimal.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Digest(pub String);

impl Repository {
    pub(super) fn url(&self, path: &str) -> Url {
        with_path(&self.server, &format!("v2/{}/{path}", self.name))
    }

    pub(super) fn is_served_at(&self, url: &Url) -> bool {
        url.origin() == self.server.origin()
    }
}

impl FromStr for Repository {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Repository, Diagnostic> {
        let parse = || {
            let (host, name) = text.split_once('/').filter(|(_, name)| is_repository_name(name))?;
            let host = host_key(host)?;
            let server = format!("https://{}", if host == DOCKER_HUB { DOCKER_HUB_SERVER } else { &host });
            Some(Repository { server: server.parse().ok()?, host, name: name.to_owned() })
        };
        parse().ok_or_else(|| {
            failure(format!("{text:?} is not the address of an OCI repository."))
                .hint("Write HOST/NAME, with no tag. A name has lower-case letters and digits, joined by . _ - or /.")
        })
    }
}

pub(super) fn is_repository_name(text: &str) -> bool {
    let is_plain = |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
    text.split('/').all(|step| {
        step.starts_with(is_plain) && step.ends_with(is_plain) && step.chars().all(|c| is_plain(c) || "._-".contains(c))
    })
}

impl Reference {
    pub fn tag(text: &str) -> Result<Reference, Diagnostic> {
        let is_spelt_right = text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        if is_spelt_right && (1..=128).contains(&text.len()) && !text.starts_with(['.', '-']) {
            return Ok(Reference::Tag(text.to_owned()));
        }
        Err(failure(format!("{text:?} is not a tag.")).hint("A tag has up to 128 letters, digits, and . _ or -."))
    }
}

impl Digest {
    pub(super) fn of(bytes: &[u8]) -> Digest {
        Digest(hex::encode(Sha256::digest(bytes)))
    }

    pub(super) fn check(&self, what: &str, found: &Digest) -> Result<(), Diagnostic> {
        if self == found {
            return Ok(());
        }
        Err(failure(format!("The {what} does not have its digest.\n  Expected: {self}\n  Found:    {found}"))
            .hint("It was damaged or replaced. Try again, and if this stays, tell whoever runs the registry."))
    }
}

impl FromStr for Digest {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Digest, Diagnostic> {
        match text.strip_prefix("sha256:").map(hex::decode) {
            Some(Ok(bytes)) if bytes.len() == Sha256::output_size() => Ok(Digest(hex::encode(bytes))),
            _ => Err(failure(format!("{text:?} is not a digest that Terrane can check."))
                .hint("It must be sha256: and 64 hexadecimal digits.")),
        }
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.name)
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Reference::Tag(tag) => f.write_str(tag),
            Reference::Digest(digest) => digest.fmt(f),
        }
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_is_a_host_and_a_plain_name() {
        for (text, tags) in [
            ("A.test:443/acme/kit_1", Some("https://a.test/v2/acme/kit_1/tags/list")),
            ("a.test:5000/kit", Some("https://a.test:5000/v2/kit/tags/list")),
            ("docker.io/acme/kit", Some("https://registry-1.docker.io/v2/acme/kit/tags/list")),
            ("a.test", None),
            ("a.test/Kit", None),
            ("a.test/kit:v1", None),
            ("a.test/a/../b", None),
            ("me@a.test/kit", None),
        ] {
            let url = text.parse::<Repository>().ok().map(|repository| repository.url("tags/list"));
            assert_eq!(url.as_ref().map(Url::as_str), tags, "{text}");
        }
    }
}
