//! What the backends that speak HTTP share.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use terrane_net::cloud::{Signer, xml_text};
use terrane_net::{Client, HeaderMap, Request, StatusCode, Url, header, with_path};

use super::{BackendError, BackendErrorKind, Version};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const MOST_QUOTED_CHARACTERS: usize = 500;
/// The client repeats a request after a lost connection, a 429 or a 5xx. AWS also asks for it after these.
const PASSING_CODES: [&str; 5] = [
    "RequestTimeout",
    "OperationAborted",
    "ThrottlingException",
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
];

/// How S3, DynamoDB and Azure say that credentials are wrong or have expired. Other servers answer 401.
const FAILED_LOGIN_CODES: [&str; 14] = [
    "AuthenticationFailed",
    "ExpiredToken",
    "ExpiredTokenException",
    "IncompleteSignatureException",
    "InvalidAccessKeyId",
    "InvalidAuthenticationInfo",
    "InvalidClientTokenId",
    "InvalidSignatureException",
    "InvalidToken",
    "KeyBasedAuthenticationNotPermitted",
    "RequestTimeTooSkewed",
    "SignatureDoesNotMatch",
    "TokenRefreshRequired",
    "UnrecognizedClientException",
];

/// Headers that go with many requests, such as those of an encryption key.
pub type Headers = Vec<(&'static str, String)>;

/// A client that signs its requests, if it has a login, and reads each answer whole.
#[derive(Clone)]
pub struct HttpService {
    pub client: Client,
    pub signer: Option<Signer>,
}

/// A response, with all of its body.
pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl HttpService {
    /// The answer comes back whatever its status, unless it refuses the login.
    pub fn send(&self, request: Request) -> Result<Answer, BackendError> {
        let mut answer = self.sign_and_send(&request)?;
        // Credentials may end before their time, or by another clock.
        if answer.refuses_login() && self.signer.as_ref().is_some_and(Signer::discard_credentials) {
            answer = self.sign_and_send(&request)?;
        }
        if answer.refuses_login() { Err(answer.refusal().of_kind(BackendErrorKind::Login)) } else { Ok(answer) }
    }

    fn sign_and_send(&self, request: &Request) -> Result<Answer, BackendError> {
        let request = match &self.signer {
            Some(signer) => &signer.sign(request.clone())?,
            None => request,
        };
        let mut failures = 0;
        loop {
            let mut response = self.client.send(request)?;
            let status = response.status();
            let headers = response.headers().clone();
            let mut body = Vec::new();
            let answer = match response.read_to_end(&mut body) {
                Ok(_) => Ok(Answer { status, headers, body }),
                Err(_) => Err(format!("the answer broke off or stalled after {} bytes", body.len()).into()),
            };
            if answer.as_ref().is_ok_and(|answer| !answer.is_passing_failure()) {
                return answer;
            }
            let Some(pause) = self.client.retries().pause(failures) else { return answer };
            std::thread::sleep(pause);
            failures += 1;
        }
    }

    /// Any status but a success is an error.
    pub fn succeed(&self, request: Request) -> Result<Answer, BackendError> {
        self.send(request)?.success()
    }
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn etag(&self) -> Version {
        Version(self.header("etag").unwrap_or_default().to_owned())
    }

    /// The name of an error of S3, DynamoDB or Azure.
    pub fn code(&self) -> Option<String> {
        if self.status.is_success() {
            return None;
        }
        let of_dynamodb = || Some(self.json().get("__type")?.as_str()?.rsplit('#').next()?.to_owned());
        self.header("x-ms-error-code").map(str::to_owned).or_else(|| xml_text(&self.body, "Code")).or_else(of_dynamodb)
    }

    pub fn has_code(&self, code: &str) -> bool {
        self.code().as_deref() == Some(code)
    }

    /// Null if the body is not JSON.
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn success(self) -> Result<Answer, BackendError> {
        if self.status.is_success() { Ok(self) } else { Err(self.refusal()) }
    }

    /// `None` if there is no such object.
    pub fn success_or_absence(self) -> Result<Option<Answer>, BackendError> {
        if self.status == StatusCode::NOT_FOUND { Ok(None) } else { self.success().map(Some) }
    }

    /// Quotes only a message in a known place: a server's page may echo the state.
    pub fn refusal(&self) -> BackendError {
        let json = self.json();
        let in_json = ["/error/message", "/message", "/Message", "/errors/0/detail", "/errors/0/title"]
            .iter()
            .find_map(|place| json.pointer(place)?.as_str().map(str::to_owned));
        // It has a line for each cause, after one that counts them.
        let of_vault = || Some(Vec::from_iter(json.pointer("/errors/0")?.as_str()?.split_whitespace()).join(" "));
        let message = xml_text(&self.body, "Message").or(in_json).or_else(of_vault);
        let region = self.header("x-amz-bucket-region").map(|region| format!("the bucket is in {region}"));
        let mut cause = format!("the server answered {}", self.status);
        for part in [self.code(), message, region].into_iter().flatten() {
            if let Some(line) = part.lines().next() {
                cause += ": ";
                cause.extend(line.chars().take(MOST_QUOTED_CHARACTERS));
            }
        }

        let is_denied = self.status == StatusCode::FORBIDDEN;
        BackendError::from(cause).of_kind(if is_denied { BackendErrorKind::Denied } else { BackendErrorKind::Other })
    }

    fn refuses_login(&self) -> bool {
        self.status == StatusCode::UNAUTHORIZED
            || self.code().is_some_and(|code| FAILED_LOGIN_CODES.contains(&code.as_str()))
    }

    fn is_passing_failure(&self) -> bool {
        self.status == StatusCode::REQUEST_TIMEOUT
            || self.code().is_some_and(|code| PASSING_CODES.contains(&code.as_str()))
    }
}

/// Lets a write succeed only over this ETag, or only where there is nothing.
pub fn only_over(request: Request, version: Option<&Version>) -> Request {
    match version {
        None => request.header(header::IF_NONE_MATCH, "*"),
        Some(version) if version.is_unnamed() => request,
        Some(Version(etag)) => request.header(header::IF_MATCH, etag),
    }
}

pub fn escaped(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// `base` with a path whose slashes stay slashes.
pub fn below(base: &Url, path: &str) -> Url {
    let steps: Vec<String> = path.split('/').map(escaped).collect();
    with_path(base, &steps.join("/"))
}

/// Spaces become `%20`, which is what signatures cover.
pub fn with_query<'a>(mut url: Url, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Url {
    let mut parts = Vec::from_iter(url.query().map(str::to_owned));
    for (name, value) in pairs {
        parts.push(format!("{name}={}", escaped(value)));
    }
    let query = parts.join("&");
    url.set_query(if query.is_empty() { None } else { Some(&query) });
    url
}

/// URLs drop such steps, so a key with one would name another object.
pub fn has_dot_step(key: &str) -> bool {
    key.split('/').any(|step| step == "." || step == "..")
}

pub fn md5_base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(Md5::digest(bytes))
}

/// The bytes of a customer's own key for server-side encryption, if the text is one.
pub fn decode_aes_256_key(base64: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(base64).ok().filter(|key| key.len() == 32)
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::TcpListener;
    use std::time::Duration;

    use terrane_environment::Environment;
    use terrane_net::{Retries, Settings};

    use super::*;

    /// The server promises 40 bytes, and sends so many of them, each after a twentieth of the longest silence.
    fn read_trickle(sent: usize) -> Result<Answer, BackendError> {
        let timeout = Duration::from_secs(1);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap()).parse().unwrap();
        let _held_open = std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            stream.read_exact(&mut [0]).unwrap();
            stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 40\r\n\r\n").unwrap();
            for _ in 0..sent {
                std::thread::sleep(timeout / 20);
                stream.write_all(b" ").unwrap();
            }
            stream
        });
        let settings = Settings { timeout, retries: Retries::NONE, ..Settings::default() };
        let client = Client::new(&Environment::isolated("/".as_ref()), settings);
        HttpService { client, signer: None }.send(Request::get(url))
    }

    #[test]
    fn a_steady_answer_may_take_any_time_but_a_stalled_one_ends() {
        assert_eq!(read_trickle(40).unwrap().body.len(), 40);
        assert_eq!(read_trickle(2).err().unwrap().cause, "the answer broke off or stalled after 2 bytes");
    }

    #[test]
    fn names_stay_text_in_addresses() {
        let url = below(&"https://host/base/".parse().unwrap(), "env:/a b+c/%2F?#é");
        let url = with_query(url, [("prefix", "a b&c=d")]);
        assert_eq!(url.as_str(), "https://host/base/env%3A/a%20b%2Bc/%252F%3F%23%C3%A9?prefix=a%20b%26c%3Dd");
    }
}
