//! State at a URL, as GitLab serves it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use terrane_diagnostic::Diagnostic;
use terrane_net::{Client, Method, Request, Retries, Settings, StatusCode, Trust, Url, header, without_secrets};

use super::service::{Answer, HttpService, md5_base64, with_query};
use super::settings::{BackendContext, Flag, Map, Number, Text, settings};
use super::{
    BackendError, BackendErrorKind, BackendStorage, Connect, DEFAULT_WORKSPACE, Fetched, Slot, StatePlace, Version,
};
use crate::lock::{LockAttempt, LockInfo};

settings! {
    pub struct HttpSettings {
        address: Text | "TF_HTTP_ADDRESS",
        update_method: Text | "TF_HTTP_UPDATE_METHOD",
        lock_address: Text | "TF_HTTP_LOCK_ADDRESS",
        lock_method: Text | "TF_HTTP_LOCK_METHOD",
        unlock_address: Text | "TF_HTTP_UNLOCK_ADDRESS",
        unlock_method: Text | "TF_HTTP_UNLOCK_METHOD",
        username: Text | "TF_HTTP_USERNAME",
        password: Text | "TF_HTTP_PASSWORD",
        client_ca_certificate_pem: Text | "TF_HTTP_CLIENT_CA_CERTIFICATE_PEM",
        client_certificate_pem: Text | "TF_HTTP_CLIENT_CERTIFICATE_PEM",
        client_private_key_pem: Text | "TF_HTTP_CLIENT_PRIVATE_KEY_PEM",
        skip_cert_verification: Flag,
        retry_max: Number | "TF_HTTP_RETRY_MAX",
        retry_wait_min: Number | "TF_HTTP_RETRY_WAIT_MIN",
        retry_wait_max: Number | "TF_HTTP_RETRY_WAIT_MAX",
        headers: Map => of_opentofu(),
    }
}

#[derive(Clone)]
struct Http {
    service: HttpService,
    login: Option<Login>,
    headers: Vec<(String, String)>,
    /// Its address is also where the state is read and deleted.
    update: Endpoint,
    lock: Option<Endpoint>,
    unlock: Option<Endpoint>,
}

#[derive(Clone)]
struct Login {
    user: String,
    password: String,
}

#[derive(Clone)]
struct Endpoint {
    method: Method,
    url: Url,
}

impl Connect for HttpSettings {
    const NAME: &'static str = "http";
    const PLACING: &'static [&'static str] = &["address"];

    fn place(&self, _context: &BackendContext, _workspace: &str) -> Result<StatePlace, Diagnostic> {
        let url = self.address.parse_url(&self.address.required()?)?;
        Ok(StatePlace::new(without_secrets(&url)).told_apart_by(url.query().unwrap_or_default()))
    }

    fn connect(&self, context: &BackendContext) -> Result<Box<dyn BackendStorage>, Diagnostic> {
        let url = self.address.parse_url(&self.address.required()?)?;
        Ok(Box::new(Http {
            service: HttpService { client: Client::new(&context.environment, self.client_settings()?), signer: None },
            login: self.username.get().map(|user| Login { user, password: self.password.get_or("") }),
            headers: self.checked_headers(context)?,
            update: Endpoint { method: parse_method(&self.update_method, "POST")?, url },
            lock: optional_endpoint(&self.lock_address, &self.lock_method, "LOCK")?,
            unlock: optional_endpoint(&self.unlock_address, &self.unlock_method, "UNLOCK")?,
        }))
    }
}

impl HttpSettings {
    /// An error quotes no value, and no malformed name, which may be a whole line with its token.
    fn checked_headers(&self, context: &BackendContext) -> Result<Vec<(String, String)>, Diagnostic> {
        for (name, value) in &self.headers.0 {
            let is_named = |reserved: &str| name.eq_ignore_ascii_case(reserved);
            let rule = if header::HeaderName::try_from(name).is_err() {
                "have names of letters, digits, - and _".to_owned()
            } else if value.trim().is_empty() || !value.is_ascii() || header::HeaderValue::try_from(value).is_err() {
                format!("give {name} one line of ASCII text")
            } else if is_named("content-type") || is_named("content-md5") {
                format!("not hold {name}, which the backend sets itself")
            } else if is_named("authorization") && self.username.is_set() {
                format!("not hold {name} while there is a username")
            } else {
                continue;
            };
            return Err(context.invalid("headers", &rule));
        }
        Ok(self.headers.0.clone())
    }

    fn client_settings(&self) -> Result<Settings, Diagnostic> {
        let retries = Retries {
            count: self.retry_max.get_or(2)?,
            first_pause: Duration::from_secs(self.retry_wait_min.get_or(1)?.into()),
            longest_pause: Duration::from_secs(self.retry_wait_max.get_or(30)?.into()),
        };
        let trust = if self.skip_cert_verification.is_on() {
            Trust::Anyone
        } else if let Some(pem) = self.client_ca_certificate_pem.get() {
            Trust::SystemAnd(pem.into_bytes())
        } else {
            Trust::System
        };
        let identity = match (self.client_certificate_pem.get(), self.client_private_key_pem.get()) {
            (Some(certificate), Some(key)) => Some(format!("{certificate}\n{key}\n").into_bytes()),
            (None, None) => None,
            _ => return Err(self.client_certificate_pem.invalid("be set together with client_private_key_pem")),
        };
        Ok(Settings { trust, identity, retries, ..Settings::default() })
    }
}

fn parse_method(method: &Text, usual: &str) -> Result<Method, Diagnostic> {
    method.get_or(usual).parse().map_err(|_| method.invalid(&format!("be an HTTP method, such as {usual}")))
}

fn optional_endpoint(address: &Text, method: &Text, usual_method: &str) -> Result<Option<Endpoint>, Diagnostic> {
    let Some(text) = address.get() else { return Ok(None) };
    Ok(Some(Endpoint { method: parse_method(method, usual_method)?, url: address.parse_url(&text)? }))
}

impl BackendStorage for Http {
    fn workspaces(&self) -> Result<Option<Vec<String>>, BackendError> {
        Ok(None)
    }

    fn slot(&self, workspace: &str) -> Result<Arc<dyn Slot>, BackendError> {
        if workspace != DEFAULT_WORKSPACE {
            return Err("it has only the default workspace".into());
        }
        Ok(Arc::new(HttpSlot { http: self.clone(), lock_id: Mutex::new(None), left_open: Arc::default() }))
    }
}

struct HttpSlot {
    http: Http,
    /// Of the last lock that this run asked for. Each write names it.
    lock_id: Mutex<Option<String>>,
    /// A write got no clear answer. The protocol has no conditions, so nothing can stop it from landing later.
    left_open: Arc<AtomicBool>,
}

impl HttpSlot {
    fn state_url(&self) -> &Url {
        &self.http.update.url
    }

    fn request(&self, method: Method, url: Url, body: &[u8]) -> Request {
        let mut request = Request::new(method, url).headers(&self.http.headers);
        if let Some(Login { user, password }) = &self.http.login {
            request = request.basic(user, password);
        }
        if body.is_empty() {
            return request;
        }
        request.header(header::CONTENT_TYPE, "application/json").header("content-md5", md5_base64(body)).body(body)
    }

    fn send_lock_info(&self, endpoint: &Endpoint, info: &LockInfo) -> Result<Answer, BackendError> {
        self.http.service.send(self.request(endpoint.method.clone(), endpoint.url.clone(), info.to_json().as_bytes()))
    }
}

fn is_refused_by_lock(answer: &Answer) -> bool {
    matches!(answer.status, StatusCode::CONFLICT | StatusCode::LOCKED)
}

fn success_under_lock(answer: Answer) -> Result<(), BackendError> {
    if is_refused_by_lock(&answer) {
        return Err(answer.refusal().of_kind(BackendErrorKind::LockLost));
    }
    answer.success()?;
    Ok(())
}

impl Slot for HttpSlot {
    fn location(&self) -> String {
        without_secrets(self.state_url())
    }

    fn identity(&self) -> String {
        format!("{}?{}", self.location(), self.state_url().query().unwrap_or_default())
    }

    fn read(&self) -> Result<Option<Fetched>, BackendError> {
        let answer = self.http.service.send(self.request(Method::GET, self.state_url().clone(), &[]))?;
        match answer.status {
            StatusCode::OK => Ok(Some(Fetched { bytes: answer.body, version: Version::default() })),
            StatusCode::NO_CONTENT | StatusCode::NOT_FOUND => Ok(None),
            _ => Err(answer.refusal()),
        }
    }

    fn write(&self, bytes: &[u8], _: Option<&Version>) -> Result<Version, BackendError> {
        let Endpoint { method, mut url } = self.http.update.clone();
        url = with_query(url, self.lock_id.lock().as_deref().map(|id| ("ID", id)));
        let request = self.request(method, url, bytes).flag_if_left_open(&self.left_open);
        success_under_lock(self.http.service.send(request)?)?;
        Ok(Version::default())
    }

    fn has_stray_write(&self) -> bool {
        self.left_open.load(Ordering::SeqCst)
    }

    fn delete(&self) -> Result<(), BackendError> {
        self.http.service.succeed(self.request(Method::DELETE, self.state_url().clone(), &[]))?;
        Ok(())
    }

    fn lock(&self, info: &LockInfo) -> Result<LockAttempt, BackendError> {
        let Some(endpoint) = &self.http.lock else { return Ok(LockAttempt::Taken) };
        let answer = self.send_lock_info(endpoint, info)?;
        *self.lock_id.lock() = Some(info.id.clone());
        if is_refused_by_lock(&answer) {
            return Ok(LockAttempt::Held(LockInfo::from_json(&answer.body)));
        }
        answer.success()?;
        Ok(LockAttempt::Taken)
    }

    fn unlock(&self, info: &LockInfo) -> Result<(), BackendError> {
        *self.lock_id.lock() = None;
        let Some(endpoint) = &self.http.unlock else { return Ok(()) };
        success_under_lock(self.send_lock_info(endpoint, info)?)
    }

    fn force_unlock(&self, id: &str) -> Result<(), BackendError> {
        if self.http.unlock.is_none() {
            return Err("the backend has no unlock_address".into());
        }
        let info = LockInfo::new("force-unlock", self.location(), self.http.service.client.environment());
        self.unlock(&LockInfo { id: id.to_owned(), ..info })
    }
}
