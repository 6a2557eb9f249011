//! Asks the services that hand out credentials, and reads their answers and refusals.

use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use http::{Method, StatusCode, header};
use jiff::{SignedDuration, Timestamp};
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use serde_json::Value as Json;
use terrane_environment::Environment;
use url::Url;

use super::{LoginError, files};
use crate::{Client, Proxies, Request, Retries, Settings};

const MOST_QUOTED_CHARACTERS: usize = 500;
/// For a metadata service that has to ask its cloud for each token.
pub const TOKEN_AGENT_WAIT: Duration = Duration::from_secs(10);

/// For a service that tells a machine or a container who it is. A proxy would answer with its own machine's identity.
pub fn metadata_client(environment: &Environment, timeout: Duration) -> Client {
    let proxies = Proxies { exemptions: Some("*".to_owned()), ..Proxies::default() };
    let retries = Retries { count: 2, ..Retries::default() };
    Client::new(environment, Settings { proxies, retries, timeout, ..Settings::default() })
}

pub fn post_form<N: AsRef<str>, V: AsRef<str>>(url: Url, fields: &[(N, V)]) -> Request {
    let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    Request::new(Method::POST, url).header(header::CONTENT_TYPE, "application/x-www-form-urlencoded").body(form)
}

pub fn post_json(url: Url, body: &Json) -> Request {
    Request::new(Method::POST, url).header(header::CONTENT_TYPE, "application/json").body(body.to_string())
}

/// The body of a successful answer. `service` is its name in errors.
pub fn ask(client: &Client, service: &str, request: &Request) -> Result<Bytes, LoginError> {
    let response = client.send(request)?;
    let status = response.status();
    let body = response.bytes().map_err(|_| LoginError::new(format!("the answer of {service} broke off")))?;
    if status.is_success() { Ok(body) } else { Err(refusal(service, status, &body)) }
}

pub fn ask_for_json(client: &Client, service: &str, request: &Request) -> Result<Document, LoginError> {
    Document::parse(format!("the answer of {service}"), &ask(client, service, request)?)
}

/// Quotes only the first line of a message in a known place: the rest may echo the request, with its secrets.
pub fn refusal(service: &str, status: StatusCode, body: &[u8]) -> LoginError {
    let json: Json = serde_json::from_slice(body).unwrap_or_default();
    let in_json = |places: &[&str]| places.iter().find_map(|place| Some(json.pointer(place)?.as_str()?.to_owned()));
    let code = in_json(&["/error", "/error/status", "/error/code", "/code", "/Code"]);
    let message = in_json(&["/error_description", "/error/message", "/message", "/Message"]);
    let mut cause = format!("{service} answered {status}");
    for part in [code, xml_text(body, "Code"), message, xml_text(body, "Message")].into_iter().flatten() {
        if let Some(line) = part.lines().next() {
            cause += ": ";
            cause.extend(line.chars().take(MOST_QUOTED_CHARACTERS));
        }
    }
    LoginError::new(cause)
}

/// JSON that holds secrets. Its errors name a member, and never quote one.
pub struct Document {
    /// What it is, for errors.
    name: String,
    pub json: Json,
}

impl Document {
    pub fn parse(name: String, bytes: &[u8]) -> Result<Document, LoginError> {
        match serde_json::from_str(&files::decode(bytes)) {
            Ok(json @ Json::Object(_)) => Ok(Document { name, json }),
            Ok(_) => Err(LoginError::new(format!("{name} is not a JSON object"))),
            Err(error) => Err(LoginError::new(format!("{name} is not JSON: {error}"))),
        }
    }

    /// `path` has a dot between names. As in Go, their case does not matter.
    fn member(&self, path: &str) -> Option<&Json> {
        let mut found = &self.json;
        for step in path.split('.') {
            found = found.as_object()?.iter().find(|(name, _)| name.eq_ignore_ascii_case(step))?.1;
        }
        Some(found)
    }

    pub fn optional_text(&self, path: &str) -> Option<String> {
        self.member(path)?.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
    }

    pub fn text(&self, path: &str) -> Result<String, LoginError> {
        self.optional_text(path).ok_or_else(|| self.lacks(path))
    }

    /// Some services put their numbers in quotes.
    pub fn number(&self, path: &str) -> Option<i64> {
        let member = self.member(path)?;
        member.as_i64().or_else(|| member.as_str()?.parse().ok())
    }

    pub fn time(&self, path: &str) -> Result<Timestamp, LoginError> {
        // The first releases of AWS's CLI wrote the zone in letters.
        self.text(path)?.replace("UTC", "Z").parse().map_err(|_| self.lacks(path))
    }

    /// The end of a lifetime that is given in seconds from now.
    pub fn time_after(&self, path: &str) -> Result<Timestamp, LoginError> {
        let seconds = self.number(path).ok_or_else(|| self.lacks(path))?;
        Timestamp::now().checked_add(SignedDuration::from_secs(seconds)).map_err(|_| self.lacks(path))
    }

    pub fn lacks(&self, path: &str) -> LoginError {
        LoginError::new(format!("{} has no valid {path}", self.name))
    }
}

/// A JSON web token, with the signature that `sign` makes of its first two parts.
pub fn web_token(
    header: &Json,
    claims: &Json,
    sign: impl FnOnce(&[u8]) -> Result<Vec<u8>, LoginError>,
) -> Result<String, LoginError> {
    let signed = [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let signature = BASE64_URL_SAFE_NO_PAD.encode(sign(signed.as_bytes())?);
    Ok(format!("{signed}.{signature}"))
}

/// One whose algorithm is RS256.
pub fn rsa_web_token(header: &Json, claims: &Json, key: &RsaKeyPair) -> Result<String, LoginError> {
    web_token(header, claims, |message| {
        let mut signature = vec![0; key.public().modulus_len()];
        let signed = key.sign(&RSA_PKCS1_SHA256, &ring::rand::SystemRandom::new(), message, &mut signature);
        signed.map_err(|_| LoginError::new("the private key cannot sign"))?;
        Ok(signature)
    })
}

/// `setting` is what to blame if the text is not a web address.
pub fn web_address(setting: &str, text: &str) -> Result<Url, LoginError> {
    match text.parse::<Url>() {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(LoginError::new(format!("{setting} does not give an address that starts with https:// or http://"))),
    }
}

/// The text of the first XML element with this name: enough for the flat answers and errors of these services.
pub fn xml_text(document: &[u8], name: &str) -> Option<String> {
    let mut reader = quick_xml::Reader::from_reader(document);
    loop {
        match reader.read_event().ok()? {
            quick_xml::events::Event::Start(start) if start.local_name().as_ref() == name => {
                let text = reader.read_text(start.name()).ok()?;
                return Some(quick_xml::escape::unescape(&text).ok()?.into_owned());
            }
            quick_xml::events::Event::Eof => return None,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_gives_its_reason_and_nothing_else() {
        for (body, reason) in [
            (
                r#"{"error": "invalid_client", "error_description": "AADSTS1: No.\r\nsecret"}"#,
                ": invalid_client: AADSTS1: No",
            ),
            (r#"{"error": {"code": 403, "status": "DENIED", "message": "No."}}"#, ": DENIED: No"),
            ("<Error><Code>Denied</Code><Message>No.\nsecret</Message><Token>secret</Token></Error>", ": Denied: No"),
            ("<html>You sent client_secret=secret</html>", ""),
        ] {
            let error = refusal("it", StatusCode::FORBIDDEN, body.as_bytes());
            assert_eq!(error.cause, format!("it answered 403 Forbidden{reason}"));
        }
    }

    #[test]
    fn a_malformed_document_is_not_quoted() {
        for text in [r#"{"Key": "secret" oops}"#, r#""secret""#, "secret", r#"{"Key": ["secret"]}"#] {
            let key = Document::parse("it".into(), text.as_bytes()).and_then(|document| document.text("Key"));
            assert!(!key.unwrap_err().cause.contains("secret"), "{text}");
        }
    }
}
