//! State at a URL, as GitLab serves it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use terrane_diagnostic::Diagnostic;
use terrane_net::{Client, Method, Request, Retries, Settings, StatusCode, Trust, Url, header, without_secrets};

use super::arguments::{Arguments, Shape};
use super::service::{Answer, Service, md5_base64, with_query};
use super::{DEFAULT_WORKSPACE, Fault, FaultKind, Fetched, Kind, Slot, Storage, Version};
use crate::lock::{Attempt, LockInfo};

pub(super) const KIND: Kind = Kind {
    name: "http",
    parameters: &[
        (Shape::Text, &["address", "update_method", "lock_address", "lock_method", "unlock_address", "unlock_method"]),
        (
            Shape::Text,
            &["username", "password", "client_ca_certificate_pem", "client_certificate_pem", "client_private_key_pem"],
        ),
        (Shape::Number, &["retry_max", "retry_wait_min", "retry_wait_max"]),
        (Shape::Flag, &["skip_cert_verification"]),
    ],
    required: &[],
    deprecated: &[],
    connect,
};

#[derive(Clone)]
struct Http {
    service: Service,
    login: Option<(String, String)>,
    update: (Method, Url),
    lock: Option<(Method, Url)>,
    unlock: Option<(Method, Url)>,
}

/// Each argument has an environment variable named after it.
fn variable(name: &str) -> String {
    format!("TF_HTTP_{}", name.to_uppercase())
}

fn text(arguments: &Arguments, name: &str) -> Option<String> {
    arguments.text_or(name, &[&variable(name)])
}

fn connect(arguments: &Arguments) -> Result<Box<dyn Storage>, Diagnostic> {
    let method = |name: &str, usual: &str| {
        let method = text(arguments, name).unwrap_or_else(|| usual.to_owned()).parse::<Method>();
        method.map_err(|_| arguments.invalid(name, &format!("be an HTTP method, such as {usual}")))
    };
    let call = |address: &str, name: &str, usual: &str| {
        text(arguments, address).map(|text| Ok((method(name, usual)?, arguments.url(address, &text)?))).transpose()
    };
    let address = arguments.url("address", &arguments.required("address", &["TF_HTTP_ADDRESS"])?)?;
    let lock: Result<_, Diagnostic> = call("lock_address", "lock_method", "LOCK");
    Ok(Box::new(Http {
        service: Service { client: Client::new(arguments.environment, settings(arguments)?), signer: None },
        login: text(arguments, "username").map(|user| (user, text(arguments, "password").unwrap_or_default())),
        update: (method("update_method", "POST")?, address),
        lock: lock?,
        unlock: call("unlock_address", "unlock_method", "UNLOCK")?,
    }))
}

fn settings(arguments: &Arguments) -> Result<Settings, Diagnostic> {
    let number =
        |name: &str, usual: u32| Ok::<_, Diagnostic>(arguments.number_or(name, &[&variable(name)])?.unwrap_or(usual));
    let retries = Retries {
        count: number("retry_max", 2)?,
        first_pause: Duration::from_secs(number("retry_wait_min", 1)?.into()),
        longest_pause: Duration::from_secs(number("retry_wait_max", 30)?.into()),
    };
    let trust = match text(arguments, "client_ca_certificate_pem") {
        _ if arguments.flag("skip_cert_verification") => Trust::Anyone,
        Some(pem) => Trust::SystemAnd(pem.into_bytes()),
        None => Trust::System,
    };
    let identity = match (text(arguments, "client_certificate_pem"), text(arguments, "client_private_key_pem")) {
        (Some(certificate), Some(key)) => Some(format!("{certificate}\n{key}\n").into_bytes()),
        (None, None) => None,
        _ => return Err(arguments.invalid("client_certificate_pem", "be set together with client_private_key_pem")),
    };
    Ok(Settings { trust, identity, retries, ..Settings::default() })
}

impl Storage for Http {
    fn workspaces(&self) -> Result<Option<Vec<String>>, Fault> {
        Ok(None)
    }

    fn slot(&self, workspace: &str) -> Result<Arc<dyn Slot>, Fault> {
        if workspace != DEFAULT_WORKSPACE {
            return Err("it has only the default workspace".into());
        }
        Ok(Arc::new(Resource { http: self.clone(), lock_id: Mutex::new(None), left_open: Arc::default() }))
    }
}

struct Resource {
    http: Http,
    lock_id: Mutex<Option<String>>,
    /// A write got no clear answer. The protocol has no conditions, so nothing can stop it from landing later.
    left_open: Arc<AtomicBool>,
}

impl Resource {
    fn request(&self, (method, url): (Method, Url), body: &[u8]) -> Request {
        let mut request = Request::new(method, url);
        if let Some((user, password)) = &self.http.login {
            request = request.basic(user, password);
        }
        if body.is_empty() {
            return request;
        }
        request.header(header::CONTENT_TYPE, "application/json").header("content-md5", md5_base64(body)).body(body)
    }
}

fn success_under_lock(answer: Answer) -> Result<(), Fault> {
    match answer.status {
        StatusCode::CONFLICT | StatusCode::LOCKED => Err(answer.refusal().of_kind(FaultKind::LockLost)),
        _ => answer.success().map(drop),
    }
}

impl Slot for Resource {
    fn location(&self) -> String {
        without_secrets(&self.http.update.1)
    }

    fn identity(&self) -> String {
        format!("{}?{}", self.location(), self.http.update.1.query().unwrap_or_default())
    }

    fn read(&self) -> Result<Option<Fetched>, Fault> {
        let answer = self.http.service.send(self.request((Method::GET, self.http.update.1.clone()), &[]))?;
        match answer.status {
            StatusCode::OK => Ok(Some(Fetched { bytes: answer.body, version: Version::default() })),
            StatusCode::NO_CONTENT | StatusCode::NOT_FOUND => Ok(None),
            _ => Err(answer.refusal()),
        }
    }

    fn write(&self, bytes: &[u8], _: Option<&Version>) -> Result<Version, Fault> {
        let (method, url) = self.http.update.clone();
        let url = with_query(url, self.lock_id.lock().as_deref().map(|id| ("ID", id)));
        let answer = self.http.service.send(self.request((method, url), bytes).flag_if_left_open(&self.left_open))?;
        success_under_lock(answer).map(|()| Version::default())
    }

    fn has_stray_write(&self) -> bool {
        self.left_open.load(Ordering::SeqCst)
    }

    fn delete(&self) -> Result<(), Fault> {
        self.http.service.succeed(self.request((Method::DELETE, self.http.update.1.clone()), &[])).map(drop)
    }

    fn lock(&self, info: &LockInfo) -> Result<Attempt, Fault> {
        let Some(call) = self.http.lock.clone() else { return Ok(Attempt::Taken) };
        let answer = self.http.service.send(self.request(call, info.to_json().as_bytes()))?;
        *self.lock_id.lock() = Some(info.id.clone());
        match answer.status {
            StatusCode::CONFLICT | StatusCode::LOCKED => Ok(Attempt::Held(LockInfo::from_json(&answer.body))),
            _ => answer.success().map(|_| Attempt::Taken),
        }
    }

    fn unlock(&self, info: &LockInfo) -> Result<(), Fault> {
        *self.lock_id.lock() = None;
        let Some(call) = self.http.unlock.clone() else { return Ok(()) };
        success_under_lock(self.http.service.send(self.request(call, info.to_json().as_bytes()))?)
    }

    fn force_unlock(&self, id: &str) -> Result<(), Fault> {
        if self.http.unlock.is_none() {
            return Err("the backend has no unlock_address".into());
        }
        self.unlock(&LockInfo {
            id: id.to_owned(),
            ..LockInfo::new("force-unlock", self.location(), crate::who(self.http.service.client.environment()))
        })
    }
}
