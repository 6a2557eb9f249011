//! State in Google Cloud Storage. The lock is an object, and its generation is the lock's id.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use terrane_diagnostic::Diagnostic;
use terrane_net::cloud::GoogleLogin;
use terrane_net::{Client, Method, Request, Retries, Settings, StatusCode, Url, header};

use super::arguments::{Arguments, Shape};
use super::service::{Answer, Service, escaped, md5_base64, with_path, with_query};
use super::slot::SHELF_ENDING;
use super::{Fault, FaultKind, Fetched, Kind, Shelf, Slot, Storage, Tenure, Version};
use crate::lock::{Attempt, LockInfo};

pub(super) const KIND: Kind = Kind {
    name: "gcs",
    parameters: &[
        (Shape::Text, &["bucket", "prefix", "encryption_key", "kms_encryption_key", "storage_custom_endpoint"]),
        (Shape::Text, &["credentials", "access_token", "impersonate_service_account"]),
        (Shape::List, &["impersonate_service_account_delegates"]),
    ],
    required: &["bucket"],
    deprecated: &[],
    connect,
};

#[derive(Clone)]
struct Gcs {
    service: Service,
    bucket: String,
    /// Empty, or ends with a slash.
    prefix: String,
    objects: Url,
    uploads: Url,
    customer_key: Vec<(&'static str, String)>,
    kms_key: Option<String>,
}

fn connect(arguments: &Arguments) -> Result<Box<dyn Storage>, Diagnostic> {
    let bucket = arguments.required("bucket", &[])?;
    let prefix = arguments.text("prefix").unwrap_or_default();
    let prefix = prefix.split('/').filter(|step| !step.is_empty()).map(|step| format!("{step}/")).collect();
    let variables = ["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"];
    let endpoint = arguments.text_or("storage_custom_endpoint", &variables);
    let endpoint = arguments
        .url("storage_custom_endpoint", endpoint.as_deref().unwrap_or("https://storage.googleapis.com/storage/v1/"))?;
    let objects = with_path(&endpoint, &format!("b/{}/o", escaped(&bucket)));
    let mut uploads = endpoint;
    uploads.set_path(&format!("/upload/storage/v1/b/{}/o", escaped(&bucket)));
    let (customer_key, kms_key) =
        (customer_key(arguments)?, arguments.text_or("kms_encryption_key", &["GOOGLE_KMS_ENCRYPTION_KEY"]));
    if kms_key.is_some() && !customer_key.is_empty() {
        return Err(arguments.invalid("encryption_key", "not be set together with kms_encryption_key"));
    }
    let client = Client::new(
        arguments.environment,
        Settings { retries: Retries { count: 5, ..Retries::default() }, ..Settings::default() },
    );
    let service = Service { signer: Some(login(arguments)?.signer(&client)), client };
    Ok(Box::new(Gcs { service, bucket, prefix, objects, uploads, customer_key, kms_key }))
}

fn login(arguments: &Arguments) -> Result<GoogleLogin, Diagnostic> {
    let credentials = arguments.text_or("credentials", &["GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS"]);
    let contents =
        |text: String| if text.trim_start().starts_with('{') { Ok(text) } else { arguments.file("credentials", &text) };
    let variables = ["GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"];
    Ok(GoogleLogin {
        access_token: arguments.text_or("access_token", &["GOOGLE_OAUTH_ACCESS_TOKEN"]),
        credentials: credentials.map(contents).transpose()?,
        impersonate: arguments.text_or("impersonate_service_account", &variables),
        delegates: arguments.list("impersonate_service_account_delegates"),
    })
}

fn customer_key(arguments: &Arguments) -> Result<Vec<(&'static str, String)>, Diagnostic> {
    let Some(given) = arguments.text_or("encryption_key", &["GOOGLE_ENCRYPTION_KEY"]) else { return Ok(Vec::new()) };
    let text = arguments.file("encryption_key", &given).unwrap_or(given).trim().to_owned();
    let key = BASE64_STANDARD.decode(&text).ok().filter(|key| key.len() == 32);
    let key =
        key.ok_or_else(|| arguments.invalid("encryption_key", "be 32 bytes in base64, or a file that holds them"))?;
    Ok(vec![
        ("x-goog-encryption-algorithm", "AES256".to_owned()),
        ("x-goog-encryption-key", text),
        ("x-goog-encryption-key-sha256", BASE64_STANDARD.encode(Sha256::digest(key))),
    ])
}

impl Gcs {
    fn object(&self, name: &str) -> Url {
        with_path(&self.objects, &escaped(name))
    }

    fn download(&self, name: &str) -> Request {
        Request::get(with_query(self.object(name), [("alt", "media")]))
    }

    fn upload(&self, name: &str, bytes: &[u8], options: &[(&str, &str)]) -> Request {
        let url = with_query(self.uploads.clone(), [&[("uploadType", "multipart"), ("name", name)], options].concat());
        let boundary = uuid::Uuid::new_v4().simple();
        let part = format!("--{boundary}\r\nContent-Type: application/json\r\n\r\n");
        let metadata = serde_json::json!({"name": name, "md5Hash": md5_base64(bytes)});
        let (head, tail) = (format!("{part}{metadata}\r\n{part}"), format!("\r\n--{boundary}--\r\n"));
        Request::new(Method::POST, url)
            .header(header::CONTENT_TYPE, format!("multipart/related; boundary={boundary}"))
            .body([head.as_bytes(), bytes, tail.as_bytes()].concat())
    }

    /// Under the state's encryption key.
    fn secret_upload(&self, name: &str, bytes: &[u8], condition: Option<(&str, &str)>) -> Request {
        let key = self.kms_key.as_deref().map(|key| ("kmsKeyName", key));
        let options: Vec<_> = key.into_iter().chain(condition).collect();
        self.with_key(self.upload(name, bytes, &options))
    }

    fn with_key(&self, request: Request) -> Request {
        self.customer_key.iter().fold(request, |request, (name, value)| request.header(name, value))
    }
}

impl Storage for Gcs {
    fn workspaces(&self) -> Result<Option<Vec<String>>, Fault> {
        let (mut names, mut token) = (Vec::new(), None::<String>);
        loop {
            let query = [("delimiter", "/"), ("prefix", &self.prefix)];
            let url =
                with_query(self.objects.clone(), query.into_iter().chain(token.as_deref().map(|it| ("pageToken", it))));
            let page: serde_json::Value = serde_json::from_slice(&self.service.succeed(Request::get(url))?.body)?;
            let objects = page["items"].as_array().into_iter().flatten().filter_map(|object| object["name"].as_str());
            names.extend(
                objects.filter_map(|name| name.strip_prefix(&self.prefix)?.strip_suffix(".tfstate")).map(str::to_owned),
            );
            token = page["nextPageToken"].as_str().filter(|token| !token.is_empty()).map(str::to_owned);
            if token.is_none() {
                return Ok(Some(names));
            }
        }
    }

    fn slot(&self, workspace: &str) -> Result<Arc<dyn Slot>, Fault> {
        let name = |ending| format!("{}{workspace}.{ending}", self.prefix);
        Ok(Arc::new(Object {
            gcs: self.clone(),
            name: name("tfstate"),
            lock_name: name("tflock"),
            shelf_name: format!("{}{workspace}{SHELF_ENDING}", self.prefix),
            generation: Mutex::default(),
        }))
    }
}

struct Object {
    gcs: Gcs,
    name: String,
    lock_name: String,
    shelf_name: String,
    /// Of our lock.
    generation: Mutex<Option<String>>,
}

fn downloaded_generation(answer: &Answer) -> Result<String, Fault> {
    Ok(answer.header("x-goog-generation").ok_or("the server names no generation")?.to_owned())
}

fn uploaded_generation(answer: &Answer) -> Result<String, Fault> {
    Ok(answer.json()["generation"].as_str().ok_or("the server names no generation")?.to_owned())
}

impl Object {
    /// The lock as it was written, and its generation.
    fn holder(&self) -> Result<Option<(Box<LockInfo>, String)>, Fault> {
        let answer = self.gcs.service.send(self.gcs.download(&self.lock_name))?;
        let Some(answer) = answer.success_or_absence()? else { return Ok(None) };
        Ok(Some((LockInfo::from_json(&answer.body).unwrap_or_default(), downloaded_generation(&answer)?)))
    }
}

impl Slot for Object {
    fn location(&self) -> String {
        format!("gs://{}/{}", self.gcs.bucket, self.name)
    }

    fn identity(&self) -> String {
        self.gcs.object(&self.name).into()
    }

    fn read(&self) -> Result<Option<Fetched>, Fault> {
        let answer = self.gcs.service.send(self.gcs.with_key(self.gcs.download(&self.name)))?;
        let Some(answer) = answer.success_or_absence()? else {
            // A missing bucket gives the same status, and must not pass for an empty state.
            return self.gcs.workspaces().map(|_| None);
        };
        // A proxy may drop the header.
        Ok(Some(Fetched { version: Version(downloaded_generation(&answer).unwrap_or_default()), bytes: answer.body }))
    }

    fn write(&self, bytes: &[u8], over: Option<&Version>) -> Result<Version, Fault> {
        let condition = match over {
            None => Some(("ifGenerationMatch", "0")),
            Some(version) if version.is_unnamed() => None,
            Some(Version(generation)) => Some(("ifGenerationMatch", generation.as_str())),
        };
        let answer = self.gcs.service.send(self.gcs.secret_upload(&self.name, bytes, condition))?;
        if answer.status == StatusCode::PRECONDITION_FAILED {
            return Err(answer.refusal().of_kind(FaultKind::Conflict));
        }
        uploaded_generation(&answer.success()?).map(Version)
    }

    fn enforces_versions(&self) -> bool {
        true
    }

    fn delete(&self) -> Result<(), Fault> {
        self.gcs.service.succeed(Request::new(Method::DELETE, self.gcs.object(&self.name))).map(drop)
    }

    fn lock(&self, info: &LockInfo) -> Result<Attempt, Fault> {
        let request = self.gcs.upload(&self.lock_name, info.to_json().as_bytes(), &[("ifGenerationMatch", "0")]);
        let answer = self.gcs.service.send(request)?;
        let generation = match answer.status {
            StatusCode::PRECONDITION_FAILED => match self.holder()? {
                Some((holder, generation)) if holder.id == info.id => generation,
                other => return Ok(Attempt::Held(other.map(|(holder, id)| Box::new(LockInfo { id, ..*holder })))),
            },
            _ => uploaded_generation(&answer.success()?)?,
        };
        *self.generation.lock() = Some(generation);
        Ok(Attempt::Taken)
    }

    fn tenure(&self) -> Tenure {
        let Some(ours) = self.generation.lock().clone() else { return Tenure::Unknown };
        Tenure::from_answer(self.holder().map(|lock| lock.is_some_and(|(_, generation)| generation == ours)))
    }

    fn unlock(&self, _: &LockInfo) -> Result<(), Fault> {
        let Some(generation) = self.generation.lock().clone() else { return Ok(()) };
        self.force_unlock(&generation)?;
        *self.generation.lock() = None;
        Ok(())
    }

    fn force_unlock(&self, id: &str) -> Result<(), Fault> {
        let (holder, generation) = self.holder()?.ok_or("it is not locked")?;
        LockInfo { id: generation, ..*holder }.must_have_id(id)?;
        let url = with_query(self.gcs.object(&self.lock_name), [("ifGenerationMatch", id)]);
        self.gcs.service.succeed(Request::new(Method::DELETE, url)).map(drop)
    }

    fn shelf(&self) -> Option<&dyn Shelf> {
        Some(self)
    }
}

impl Shelf for Object {
    fn place(&self) -> String {
        format!("gs://{}/{}", self.gcs.bucket, self.shelf_name)
    }

    fn put_piece(&self, name: &str, bytes: &[u8]) -> Result<(), Fault> {
        self.gcs.service.succeed(self.gcs.secret_upload(&format!("{}{name}", self.shelf_name), bytes, None)).map(drop)
    }

    fn get_piece(&self, name: &str) -> Result<Option<Vec<u8>>, Fault> {
        let request = self.gcs.download(&format!("{}{name}", self.shelf_name));
        let answer = self.gcs.service.send(self.gcs.with_key(request))?;
        Ok(answer.success_or_absence()?.map(|piece| piece.body))
    }

    fn delete_piece(&self, name: &str) -> Result<(), Fault> {
        let url = self.gcs.object(&format!("{}{name}", self.shelf_name));
        self.gcs.service.send(Request::new(Method::DELETE, url))?.success_or_absence().map(drop)
    }
}
