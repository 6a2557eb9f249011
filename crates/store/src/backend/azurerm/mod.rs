//! State in an Azure blob. The lock is a lease on the blob, described in its metadata.

mod config;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
pub(super) use config::KIND;
use parking_lot::Mutex;
use serde::Deserialize;
use terrane_net::{HeaderMap, Method, Request, StatusCode, Url, header};

use super::service::{Answer, Service, below, md5_base64, only_over, with_query};
use super::slot::SHELF_ENDING;
use super::{DEFAULT_WORKSPACE, Fault, FaultKind, Fetched, Shelf, Slot, Storage, Tenure, Version};
use crate::lock::{Attempt, LockInfo};

const LOCK_HEADER: &str = "x-ms-meta-terraformlockid";

#[derive(Clone)]
struct Container {
    service: Service,
    url: Url,
    key: String,
    keeps_snapshots: bool,
}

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
    all: Vec<Listed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    name: String,
}

fn request(method: Method, url: Url) -> Request {
    Request::new(method, url).header("x-ms-version", "2023-11-03")
}

impl Storage for Container {
    fn workspaces(&self) -> Result<Option<Vec<String>>, Fault> {
        let (prefix, mut names, mut marker) = (format!("{}env:", self.key), Vec::new(), String::new());
        loop {
            let query = [("restype", "container"), ("comp", "list"), ("prefix", &prefix), ("marker", &marker)];
            let url = with_query(self.url.clone(), query.into_iter().filter(|(_, value)| !value.is_empty()));
            let page: Page =
                quick_xml::de::from_reader(self.service.succeed(request(Method::GET, url))?.body.as_slice())?;
            let found = page.blobs.all.iter().filter_map(|blob| blob.name.strip_prefix(&prefix));
            names.extend(found.filter(|name| !name.contains('/')).map(str::to_owned));
            marker = page.next_marker;
            if marker.is_empty() {
                return Ok(Some(names));
            }
        }
    }

    fn slot(&self, workspace: &str) -> Result<Arc<dyn Slot>, Fault> {
        let name =
            if workspace == DEFAULT_WORKSPACE { self.key.clone() } else { format!("{}env:{workspace}", self.key) };
        Ok(Arc::new(Blob {
            service: self.service.clone(),
            url: below(&self.url, &name),
            // Any name that begins as a workspace's does would pass for one, so all workspaces share this folder.
            shelf: below(&self.url, &format!("{}{SHELF_ENDING}", self.key)),
            owes_snapshot: AtomicBool::new(self.keeps_snapshots),
            lease: Mutex::new(None),
        }))
    }
}

struct Blob {
    service: Service,
    url: Url,
    shelf: Url,
    /// One for each run, not for each of its saves.
    owes_snapshot: AtomicBool,
    lease: Mutex<Option<String>>,
}

impl Blob {
    fn request(&self, method: Method, part: Option<&str>, lease: Option<&str>) -> Request {
        let request = request(method, with_query(self.url.clone(), part.map(|part| ("comp", part))));
        lease.iter().fold(request, |request, id| request.header("x-ms-lease-id", id))
    }

    fn upload(&self, bytes: &[u8], lease: Option<&str>) -> Request {
        with_contents(self.request(Method::PUT, None, lease), bytes)
    }

    /// `None` if there is no such blob.
    fn fetch(&self, method: Method) -> Result<Option<Answer>, Fault> {
        let answer = self.service.send(self.request(method, None, None))?;
        if answer.status == StatusCode::NOT_FOUND && !answer.is("ContainerNotFound") {
            return Ok(None);
        }
        answer.success().map(Some)
    }

    /// Replaces the description of the lock, and keeps other metadata.
    fn describe(&self, properties: &Answer, lease: &str, info: Option<&LockInfo>) -> Result<(), Fault> {
        let mut request = self.request(Method::PUT, Some("metadata"), Some(lease));
        request.headers.extend(metadata(properties));
        request.headers.remove(LOCK_HEADER);
        let request = info
            .iter()
            .fold(request, |request, info| request.header(LOCK_HEADER, BASE64_STANDARD.encode(info.to_json())));
        self.service.succeed(request).map(drop)
    }

    fn release(&self, lease: &str) -> Result<(), Fault> {
        let request = self.request(Method::PUT, Some("lease"), Some(lease)).header("x-ms-lease-action", "release");
        self.service.succeed(request).map(drop)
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
fn accepted_write(answer: Answer) -> Result<Answer, Fault> {
    let kind = match answer.code().as_deref() {
        Some(code) if code.starts_with("Lease") => FaultKind::LockLost,
        Some("ConditionNotMet" | "BlobAlreadyExists" | "BlobNotFound") => FaultKind::Conflict,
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

    fn read(&self) -> Result<Option<Fetched>, Fault> {
        Ok(self.fetch(Method::GET)?.map(|answer| Fetched { version: answer.etag(), bytes: answer.body }))
    }

    fn write(&self, bytes: &[u8], over: Option<&Version>) -> Result<Version, Fault> {
        let lease = self.lease.lock().clone();
        let mut upload = only_over(self.upload(bytes, lease.as_deref()), over);
        if let Some(properties) = self.fetch(Method::HEAD)? {
            upload.headers.extend(metadata(&properties));
            if self.owes_snapshot.load(Ordering::Relaxed) {
                accepted_write(self.service.send(self.request(Method::PUT, Some("snapshot"), lease.as_deref()))?)?;
                self.owes_snapshot.store(false, Ordering::Relaxed);
            }
        }
        Ok(accepted_write(self.service.send(upload)?)?.etag())
    }

    fn enforces_versions(&self) -> bool {
        true
    }

    fn delete(&self) -> Result<(), Fault> {
        self.service
            .succeed(self.request(Method::DELETE, None, None).header("x-ms-delete-snapshots", "include"))
            .map(drop)
    }

    fn lock(&self, info: &LockInfo) -> Result<Attempt, Fault> {
        if self.fetch(Method::HEAD)?.is_none() {
            let answer = self.service.send(self.upload(&[], None).header(header::IF_NONE_MATCH, "*"))?;
            // Another run may have made the blob meanwhile, and even leased it.
            if ![StatusCode::CONFLICT, StatusCode::PRECONDITION_FAILED].contains(&answer.status) {
                answer.success()?;
            }
        }
        let acquire = self.request(Method::PUT, Some("lease"), None).header("x-ms-lease-action", "acquire");
        let answer = self
            .service
            .send(acquire.header("x-ms-lease-duration", "-1").header("x-ms-proposed-lease-id", &info.id))?;
        if answer.status == StatusCode::CONFLICT {
            return Ok(Attempt::Held(self.fetch(Method::HEAD)?.as_ref().and_then(holder)));
        }
        answer.success()?;
        let properties = self.fetch(Method::HEAD).and_then(|found| found.ok_or_else(|| "the blob has gone".into()));
        if let Err(fault) = properties.and_then(|properties| self.describe(&properties, &info.id, Some(info))) {
            self.release(&info.id).map_err(|stuck| format!("{fault}. The lease {} stays: {stuck}", info.id))?;
            return Err(fault);
        }
        *self.lease.lock() = Some(info.id.clone());
        Ok(Attempt::Taken)
    }

    fn tenure(&self) -> Tenure {
        let Some(lease) = self.lease.lock().clone() else { return Tenure::Unknown };
        let is_ours = |found: Answer| is_leased(&found) && holder(&found).is_some_and(|holder| holder.id == lease);
        Tenure::from_answer(self.fetch(Method::HEAD).map(|found| found.is_some_and(is_ours)))
    }

    fn force_unlock(&self, id: &str) -> Result<(), Fault> {
        let properties = self.fetch(Method::HEAD)?.filter(is_leased).ok_or("it is not locked")?;
        holder(&properties).map_or(Ok(()), |holder| holder.must_have_id(id))?;
        self.describe(&properties, id, None)?;
        *self.lease.lock() = None;
        self.release(id)
    }

    fn shelf(&self) -> Option<&dyn Shelf> {
        Some(self)
    }
}

impl Shelf for Blob {
    fn place(&self) -> String {
        terrane_net::without_secrets(&self.shelf)
    }

    fn put_piece(&self, name: &str, bytes: &[u8]) -> Result<(), Fault> {
        self.service.succeed(with_contents(request(Method::PUT, below(&self.shelf, name)), bytes)).map(drop)
    }

    fn get_piece(&self, name: &str) -> Result<Option<Vec<u8>>, Fault> {
        let answer = self.service.send(request(Method::GET, below(&self.shelf, name)))?;
        Ok(answer.success_or_absence()?.map(|piece| piece.body))
    }

    fn delete_piece(&self, name: &str) -> Result<(), Fault> {
        self.service.send(request(Method::DELETE, below(&self.shelf, name)))?.success_or_absence().map(drop)
    }
}
