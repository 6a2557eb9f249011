//! The calls to Consul that the backend makes: keys, transactions and sessions.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use terrane_net::{Method, Request, StatusCode, Url};

use crate::backend::service::{Answer, HttpService, below, with_query};
use crate::backend::{BackendError, BackendErrorKind};

/// The most bytes that Consul takes in one value, or in the text of one transaction, unless it is set up otherwise.
pub const LARGEST_REQUEST: usize = 512 * 1024;
/// Consul gives its reasons in one short line. Anything longer is some other server's page, which may echo the state.
const LONGEST_REASON: usize = 400;

#[derive(Clone)]
pub struct Api {
    pub service: HttpService,
    pub agent: Url,
    pub token: Option<String>,
    /// `USER` or `USER:PASSWORD`.
    pub basic: Option<String>,
}

/// A key, as Consul has it.
pub struct Entry {
    pub value: Vec<u8>,
    /// It changes with every write.
    pub index: u64,
    /// The session that has locked the key.
    pub session: Option<String>,
}

/// A step of a transaction, on the key that it names first.
pub enum Step<'a> {
    Set(&'a str, &'a [u8]),
    /// Only over this index. Zero stands for no entry.
    SetOver(&'a str, &'a [u8], u64),
    Delete(&'a str),
    Lock(&'a str, &'a str),
    CheckIndex(&'a str, u64),
    CheckSession(&'a str, &'a str),
}

/// How a transaction has ended.
pub enum Outcome {
    /// With the index of the last key that was written.
    Done(u64),
    /// A condition was not met, and nothing was written.
    Refused,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct StoredEntry {
    value: Option<String>,
    modify_index: u64,
    session: Option<String>,
}

impl Step<'_> {
    fn to_json(&self) -> Json {
        /// Consul's clients refuse a lock whose key lacks these flags.
        const LOCK_FLAGS: u64 = 0x2ddc_cbc0_58a5_0c18;
        let step = match *self {
            Step::Set(key, value) => json!({"Verb": "set", "Key": key, "Value": BASE64_STANDARD.encode(value)}),
            Step::SetOver(key, value, index) => {
                json!({"Verb": "cas", "Key": key, "Value": BASE64_STANDARD.encode(value), "Index": index})
            }
            Step::Delete(key) => json!({"Verb": "delete", "Key": key}),
            Step::Lock(key, session) => json!({"Verb": "lock", "Key": key, "Session": session, "Flags": LOCK_FLAGS}),
            Step::CheckIndex(key, index) => json!({"Verb": "check-index", "Key": key, "Index": index}),
            Step::CheckSession(key, session) => json!({"Verb": "check-session", "Key": key, "Session": session}),
        };
        json!({"KV": step})
    }
}

impl Api {
    fn request(&self, method: Method, path: &str, query: &[(&str, &str)]) -> Request {
        let url = with_query(below(&self.agent, &format!("v1/{path}")), query.iter().copied());
        let mut request = Request::new(method, url);
        if let Some(token) = &self.token {
            request = request.header("x-consul-token", token);
        }
        if let Some(pair) = &self.basic {
            let (user, password) = pair.split_once(':').unwrap_or((pair, ""));
            request = request.basic(user, password);
        }
        request
    }

    fn succeed(&self, request: Request) -> Result<Answer, BackendError> {
        self.success(self.service.send(request)?)
    }

    fn succeed_or_miss(&self, request: Request) -> Result<Option<Answer>, BackendError> {
        let answer = self.service.send(request)?;
        if answer.status == StatusCode::NOT_FOUND { Ok(None) } else { self.success(answer).map(Some) }
    }

    fn success(&self, answer: Answer) -> Result<Answer, BackendError> {
        if answer.status.is_success() {
            return Ok(answer);
        }
        let mut error = answer.refusal();
        let reason = String::from_utf8_lossy(&answer.body);
        let is_plain = answer.header("content-type").is_some_and(|kind| kind.starts_with("text/plain"));
        let echoes_token = self.token.as_ref().is_some_and(|token| reason.contains(token));
        if is_plain && !echoes_token && (1..=LONGEST_REASON).contains(&reason.len()) {
            error.cause += &format!(": {}", reason.lines().next().unwrap_or_default());
        }
        // Consul answers 403 to a token that it does not know, too.
        Err(if reason.contains("ACL not found") { error.of_kind(BackendErrorKind::Login) } else { error })
    }

    pub fn get(&self, key: &str) -> Result<Option<Entry>, BackendError> {
        let request = self.request(Method::GET, &format!("kv/{key}"), &[("consistent", "")]);
        let Some(answer) = self.succeed_or_miss(request)? else { return Ok(None) };
        let [stored]: [StoredEntry; 1] = serde_json::from_slice(&answer.body).map_err(|_| not_consul())?;
        let value = BASE64_STANDARD.decode(stored.value.unwrap_or_default()).map_err(|_| not_consul())?;
        let session = stored.session.filter(|session| !session.is_empty());
        Ok(Some(Entry { value, index: stored.modify_index, session }))
    }

    /// The keys that begin with `prefix`, each up to its next slash.
    pub fn keys(&self, prefix: &str) -> Result<Vec<String>, BackendError> {
        let query = [("keys", ""), ("separator", "/"), ("consistent", "")];
        match self.succeed_or_miss(self.request(Method::GET, &format!("kv/{prefix}"), &query))? {
            Some(answer) => serde_json::from_slice(&answer.body).map_err(|_| not_consul()),
            None => Ok(Vec::new()),
        }
    }

    pub fn put(&self, key: &str, value: &[u8]) -> Result<(), BackendError> {
        self.succeed(self.request(Method::PUT, &format!("kv/{key}"), &[]).body(value)).map(drop)
    }

    pub fn delete(&self, key: &str) -> Result<(), BackendError> {
        self.succeed(self.request(Method::DELETE, &format!("kv/{key}"), &[])).map(drop)
    }

    /// `folder` ends with a slash.
    pub fn delete_folder(&self, folder: &str) -> Result<(), BackendError> {
        self.succeed(self.request(Method::DELETE, &format!("kv/{folder}"), &[("recurse", "")])).map(drop)
    }

    /// Carries out all the steps, or none.
    pub fn transact(&self, steps: &[Step]) -> Result<Outcome, BackendError> {
        let answer = self.service.send(self.request(Method::PUT, "txn", &[]).body(transaction_text(steps)))?;
        if answer.status == StatusCode::CONFLICT {
            // A lack of permission has the same status as a condition that is not met.
            for error in answer.json()["Errors"].as_array().into_iter().flatten() {
                let reason = error["What"].as_str().unwrap_or_default();
                if reason.contains("Permission denied") {
                    let cause = format!("the server refused a write: {reason}");
                    return Err(BackendError::from(cause).of_kind(BackendErrorKind::Denied));
                }
            }
            return Ok(Outcome::Refused);
        }
        let answer = self.success(answer)?.json();
        let last = answer["Results"].as_array().and_then(|results| results.last());
        Ok(Outcome::Done(last.and_then(|result| result["KV"]["ModifyIndex"].as_u64()).unwrap_or_default()))
    }

    /// Gives its id.
    pub fn create_session(&self, description: &Json) -> Result<String, BackendError> {
        let answer = self.succeed(self.request(Method::PUT, "session/create", &[]).body(description.to_string()))?;
        Ok(answer.json()["ID"].as_str().ok_or_else(not_consul)?.to_owned())
    }

    pub fn renew_session(&self, id: &str) -> Result<(), BackendError> {
        self.succeed(self.request(Method::PUT, &format!("session/renew/{id}"), &[])).map(drop)
    }

    pub fn destroy_session(&self, id: &str) -> Result<(), BackendError> {
        self.succeed(self.request(Method::PUT, &format!("session/destroy/{id}"), &[])).map(drop)
    }
}

pub fn transaction_text(steps: &[Step]) -> String {
    Json::from_iter(steps.iter().map(Step::to_json)).to_string()
}

/// The parser's own words could quote the state.
fn not_consul() -> BackendError {
    "the answer is not one that Consul gives".into()
}
