//! State in an Azure blob. The lock is a lease on the blob, described in its metadata.

mod connect;
mod login;
mod settings;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use serde::Deserialize;
pub(crate) use settings::AzureSettings;
use terrane_net::{HeaderMap, Method, Request, StatusCode, Url, header};

use super::service::{Answer, Headers, HttpService, below, md5_base64, only_over, with_query};
use super::slot::PIECES_SUFFIX;
use super::{
    BackendError, BackendErrorKind, BackendStorage, DEFAULT_WORKSPACE, Fetched, LockStatus, PieceStore, Slot, Version,
};
use crate::lock::{LockAttempt, LockInfo};

const LOCK_HEADER: &str = "x-ms-meta-terraformlockid";

#[derive(Clone)]
struct Container {
    service: HttpService,
    url: Url,
    key: String,
    keeps_snapshots: bool,
    encryption: ServerSideEncryption,
}

/// The headers of a customer's key or of an encryption scope. They cover a blob's metadata too, but not its lease.
#[derive(Clone)]
struct ServerSideEncryption {
    reading: Headers,
    writing: Headers,
}

/// One answer to a request to list the container.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    #[serde(default)]
    blobs: Blobs,
    #[serde(default)]
    next_marker: String,
}

#[derive(Default, Deserialize)]
struct Blobs {
    #[serde(default, rename = "Blob")]
    all: Vec<ListedBlob>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListedBlob {
    name: String,
}

fn request(method: Method, url: Url) -> Request {
    Request::new(method, url).header("x-ms-version", "2023-11-03")
}

impl BackendStorage for Container {
    fn workspaces(&self) -> Result<Option<Vec<String>>, BackendError> {
        let prefix = format!("{}env:", self.key);
        let first_page =
            with_query(self.url.clone(), [("restype", "container"), ("comp", "list"), ("prefix", &prefix)]);
        let mut url = first_page.clone();
        let mut names = Vec::new();
        loop {
            let answer = self.service.succeed(request(Method::GET, url))?;
            let page: Page = quick_xml::de::from_reader(answer.body.as_slice())?;
            let found = page.blobs.all.iter().filter_map(|blob| blob.name.strip_prefix(&prefix));
            names.extend(found.filter(|name| !name.contains('/')).map(str::to_owned));
            if page.next_marker.is_empty() {
                return Ok(Some(names));
            }
            url = with_query(first_page.clone(), [("marker", page.next_marker.as_str())]);
        }
    }

    fn slot(&self, workspace: &str) -> Result<Arc<dyn Slot>, BackendError> {
        let name = blob_name(&self.key, workspace);
        Ok(Arc::new(Blob {
            service: self.service.clone(),
            url: below(&self.url, &name),
            // Any name that begins as a workspace's does would pass for one, so all workspaces share this folder.
            pieces: below(&self.url, &format!("{}{PIECES_SUFFIX}", self.key)),
            owes_snapshot: AtomicBool::new(self.keeps_snapshots),
            encryption: self.encryption.clone(),
            lease: Mutex::new(None),
        }))
    }
}

fn blob_name(key: &str, workspace: &str) -> String {
    if workspace == DEFAULT_WORKSPACE { key.to_owned() } else { format!("{key}env:{workspace}") }
}

struct Blob {
    service: HttpService,
    url: Url,
    /// The folder for the pieces of journals.
    pieces: Url,
    /// With `snapshot`, Azure keeps a copy of the blob before a run's first write, and not before each of its saves.
    owes_snapshot: AtomicBool,
    encryption: ServerSideEncryption,
    /// The id of the lease that this run took.
    lease: Mutex<Option<String>>,
}

impl Blob {
    /// `part` is what to address in place of the contents, such as "lease" or "metadata".
    fn request(&self, method: Method, part: Option<&str>, lease: Option<&str>) -> Request {
        let request = request(method, with_query(self.url.clone(), part.map(|part| ("comp", part))));
        match lease {
            Some(id) => request.header("x-ms-lease-id", id),
            None => request,
        }
    }

    fn writing(&self, part: Option<&str>, lease: Option<&str>) -> Request {
        self.request(Method::PUT, part, lease).headers(&self.encryption.writing)
    }

    fn upload(&self, bytes: &[u8], lease: Option<&str>) -> Request {
        with_contents(self.writing(None, lease), bytes)
    }

    /// `None` if there is no such blob.
    fn fetch(&self, method: Method) -> Result<Option<Answer>, BackendError> {
        let answer = self.service.send(self.request(method, None, None).headers(&self.encryption.reading))?;
        if answer.status == StatusCode::NOT_FOUND && !answer.has_code("ContainerNotFound") {
            return Ok(None);
        }
        answer.success().map(Some)
    }

    /// Replaces the description of the lock, and keeps other metadata.
    fn describe(&self, properties: &Answer, lease: &str, info: Option<&LockInfo>) -> Result<(), BackendError> {
        let mut request = self.writing(Some("metadata"), Some(lease));
        request.headers.extend(metadata(properties));
        request.headers.remove(LOCK_HEADER);
        if let Some(info) = info {
            request = request.header(LOCK_HEADER, BASE64_STANDARD.encode(info.to_json()));
        }
        self.service.succeed(request)?;
        Ok(())
    }

    fn describe_new_lease(&self, info: &LockInfo) -> Result<(), BackendError> {
        let properties = self.fetch(Method::HEAD)?.ok_or("the blob has gone")?;
        self.describe(&properties, &info.id, Some(info))
    }

    /// Only a blob that exists can be leased.
    fn create_if_absent(&self) -> Result<(), BackendError> {
        if self.fetch(Method::HEAD)?.is_some() {
            return Ok(());
        }
        let answer = self.service.send(self.upload(&[], None).header(header::IF_NONE_MATCH, "*"))?;
        // Another run may have made the blob meanwhile, and even leased it.
        if !matches!(answer.status, StatusCode::CONFLICT | StatusCode::PRECONDITION_FAILED) {
            answer.success()?;
        }
        Ok(())
    }

    fn release(&self, lease: &str) -> Result<(), BackendError> {
        let request = self.request(Method::PUT, Some("lease"), Some(lease)).header("x-ms-lease-action", "release");
        self.service.succeed(request)?;
        Ok(())
    }
}

fn with_contents(request: Request, bytes: &[u8]) -> Request {
    request
        .header("x-ms-blob-type", "BlockBlob")
        .header(header::CONTENT_TYPE, "application/json")
        .header("content-md5", md5_base64(bytes))
        .body(bytes)
}

/// Tells a lease that is not ours, and a version that is not the expected one, from other refusals.
fn accepted_write(answer: Answer) -> Result<Answer, BackendError> {
    let kind = match answer.code().as_deref() {
        Some(code) if code.starts_with("Lease") => BackendErrorKind::LockLost,
        Some("ConditionNotMet" | "BlobAlreadyExists" | "BlobNotFound") => BackendErrorKind::Conflict,
        _ => return answer.success(),
    };
    Err(answer.refusal().of_kind(kind))
}

fn is_leased(properties: &Answer) -> bool {
    properties.header("x-ms-lease-status") == Some("locked")
}

fn metadata(properties: &Answer) -> HeaderMap {
    let own = properties.headers.iter().filter(|(name, _)| name.as_str().starts_with("x-ms-meta-"));
    own.map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn holder(properties: &Answer) -> Option<Box<LockInfo>> {
    LockInfo::from_json(&BASE64_STANDARD.decode(properties.header(LOCK_HEADER)?).ok()?)
}

impl Slot for Blob {
    fn location(&self) -> String {
        terrane_net::without_secrets(&self.url)
    }

    fn read(&self) -> Result<Option<Fetched>, BackendError> {
        Ok(self.fetch(Method::GET)?.map(|answer| Fetched { version: answer.etag(), bytes: answer.body }))
    }

    fn write(&self, bytes: &[u8], over: Option<&Version>) -> Result<Version, BackendError> {
        let lease = self.lease.lock().clone();
        let mut upload = only_over(self.upload(bytes, lease.as_deref()), over);
        if let Some(properties) = self.fetch(Method::HEAD)? {
            upload.headers.extend(metadata(&properties));
            if self.owes_snapshot.load(Ordering::Relaxed) {
                accepted_write(self.service.send(self.writing(Some("snapshot"), lease.as_deref()))?)?;
                self.owes_snapshot.store(false, Ordering::Relaxed);
            }
        }
        Ok(accepted_write(self.service.send(upload)?)?.etag())
    }

    fn enforces_versions(&self) -> bool {
        true
    }

    fn delete(&self) -> Result<(), BackendError> {
        self.service.succeed(self.request(Method::DELETE, None, None).header("x-ms-delete-snapshots", "include"))?;
        Ok(())
    }

    fn lock(&self, info: &LockInfo) -> Result<LockAttempt, BackendError> {
        self.create_if_absent()?;
        let acquire = self
            .request(Method::PUT, Some("lease"), None)
            .header("x-ms-lease-action", "acquire")
            .header("x-ms-lease-duration", "-1")
            .header("x-ms-proposed-lease-id", &info.id);
        let answer = self.service.send(acquire)?;
        if answer.status == StatusCode::CONFLICT {
            return Ok(LockAttempt::Held(self.fetch(Method::HEAD)?.as_ref().and_then(holder)));
        }
        answer.success()?;
        if let Err(error) = self.describe_new_lease(info) {
            if let Err(stuck) = self.release(&info.id) {
                return Err(
                    BackendError::from(format!("{error}. The lease {} stays: {stuck}", info.id)).of_kind(error.kind)
                );
            }
            return Err(error);
        }
        *self.lease.lock() = Some(info.id.clone());
        Ok(LockAttempt::Taken)
    }

    fn lock_status(&self) -> LockStatus {
        let Some(lease) = self.lease.lock().clone() else { return LockStatus::Unknown };
        let is_ours = |found: Answer| is_leased(&found) && holder(&found).is_some_and(|holder| holder.id == lease);
        LockStatus::from_answer(self.fetch(Method::HEAD).map(|found| found.is_some_and(is_ours)))
    }

    fn force_unlock(&self, id: &str) -> Result<(), BackendError> {
        let properties = self.fetch(Method::HEAD)?.filter(is_leased).ok_or("it is not locked")?;
        if let Some(holder) = holder(&properties) {
            holder.must_have_id(id)?;
        }
        self.describe(&properties, id, None)?;
        *self.lease.lock() = None;
        self.release(id)
    }

    fn piece_store(&self) -> Option<&dyn PieceStore> {
        Some(self)
    }
}

impl PieceStore for Blob {
    fn place(&self) -> String {
        terrane_net::without_secrets(&self.pieces)
    }

    fn put_piece(&self, name: &str, bytes: &[u8]) -> Result<(), BackendError> {
        let request = request(Method::PUT, below(&self.pieces, name)).headers(&self.encryption.writing);
        self.service.succeed(with_contents(request, bytes))?;
        Ok(())
    }

    fn get_piece(&self, name: &str) -> Result<Option<Vec<u8>>, BackendError> {
        let answer =
            self.service.send(request(Method::GET, below(&self.pieces, name)).headers(&self.encryption.reading))?;
        Ok(answer.success_or_absence()?.map(|piece| piece.body))
    }

    fn delete_piece(&self, name: &str) -> Result<(), BackendError> {
        self.service.send(request(Method::DELETE, below(&self.pieces, name)))?.success_or_absence()?;
        Ok(())
    }
}
