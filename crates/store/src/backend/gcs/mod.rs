//! State in Google Cloud Storage. The lock is an object, and its generation is the lock's id.

mod settings;

use std::sync::Arc;

use parking_lot::Mutex;
pub(crate) use settings::GcsSettings;
use terrane_net::{Method, Request, StatusCode, Url, header, with_path};

use super::service::{Answer, Headers, HttpService, escaped, md5_base64, with_query};
use super::slot::PIECES_SUFFIX;
use super::{BackendError, BackendErrorKind, BackendStorage, Fetched, LockStatus, PieceStore, Slot, Version};
use crate::lock::{LockAttempt, LockInfo};

#[derive(Clone)]
struct Gcs {
    service: HttpService,
    bucket: String,
    /// Empty, or ends with a slash.
    prefix: String,
    /// Where the bucket's objects are listed, read and deleted.
    objects: Url,
    /// Where they are written.
    uploads: Url,
    customer_key: Headers,
    kms_key: Option<String>,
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
        let head = format!("{part}{metadata}\r\n{part}");
        let tail = format!("\r\n--{boundary}--\r\n");
        Request::new(Method::POST, url)
            .header(header::CONTENT_TYPE, format!("multipart/related; boundary={boundary}"))
            .body([head.as_bytes(), bytes, tail.as_bytes()].concat())
    }

    /// An upload under the state's encryption key. The lock goes without it.
    fn secret_upload(&self, name: &str, bytes: &[u8], condition: Option<(&str, &str)>) -> Request {
        let mut options = Vec::new();
        if let Some(key) = &self.kms_key {
            options.push(("kmsKeyName", key.as_str()));
        }
        options.extend(condition);
        self.upload(name, bytes, &options).headers(&self.customer_key)
    }

    fn secret_download(&self, name: &str) -> Request {
        self.download(name).headers(&self.customer_key)
    }

    fn workspace_of<'a>(&self, object: &'a serde_json::Value) -> Option<&'a str> {
        object["name"].as_str()?.strip_prefix(&self.prefix)?.strip_suffix(".tfstate")
    }
}

impl BackendStorage for Gcs {
    fn workspaces(&self) -> Result<Option<Vec<String>>, BackendError> {
        let first_page = with_query(self.objects.clone(), [("delimiter", "/"), ("prefix", &self.prefix)]);
        let mut url = first_page.clone();
        let mut names = Vec::new();
        loop {
            let page: serde_json::Value = serde_json::from_slice(&self.service.succeed(Request::get(url))?.body)?;
            if let Some(objects) = page["items"].as_array() {
                names.extend(objects.iter().filter_map(|object| self.workspace_of(object)).map(str::to_owned));
            }
            match page["nextPageToken"].as_str() {
                None | Some("") => return Ok(Some(names)),
                Some(token) => url = with_query(first_page.clone(), [("pageToken", token)]),
            }
        }
    }

    fn slot(&self, workspace: &str) -> Result<Arc<dyn Slot>, BackendError> {
        let name = |ending| format!("{}{workspace}.{ending}", self.prefix);
        Ok(Arc::new(GcsSlot {
            gcs: self.clone(),
            name: name("tfstate"),
            lock_name: name("tflock"),
            pieces_prefix: format!("{}{workspace}{PIECES_SUFFIX}", self.prefix),
            generation: Mutex::default(),
        }))
    }
}

struct GcsSlot {
    gcs: Gcs,
    name: String,
    lock_name: String,
    pieces_prefix: String,
    /// The generation of the lock that this run took.
    generation: Mutex<Option<String>>,
}

/// The lock object, as the bucket has it.
struct StoredLock {
    written: Box<LockInfo>,
    generation: String,
}

impl StoredLock {
    /// As users see it: with the generation for its id.
    fn into_info(self) -> Box<LockInfo> {
        Box::new(LockInfo { id: self.generation, ..*self.written })
    }
}

fn downloaded_generation(answer: &Answer) -> Result<String, BackendError> {
    Ok(answer.header("x-goog-generation").ok_or("the server names no generation")?.to_owned())
}

fn uploaded_generation(answer: &Answer) -> Result<String, BackendError> {
    Ok(answer.json()["generation"].as_str().ok_or("the server names no generation")?.to_owned())
}

impl GcsSlot {
    fn stored_lock(&self) -> Result<Option<StoredLock>, BackendError> {
        let answer = self.gcs.service.send(self.gcs.download(&self.lock_name))?;
        let Some(answer) = answer.success_or_absence()? else { return Ok(None) };
        let written = LockInfo::from_json(&answer.body).unwrap_or_default();
        Ok(Some(StoredLock { written, generation: downloaded_generation(&answer)? }))
    }

    fn piece_name(&self, name: &str) -> String {
        format!("{}{name}", self.pieces_prefix)
    }
}

impl Slot for GcsSlot {
    fn location(&self) -> String {
        format!("gs://{}/{}", self.gcs.bucket, self.name)
    }

    fn identity(&self) -> String {
        self.gcs.object(&self.name).into()
    }

    fn read(&self) -> Result<Option<Fetched>, BackendError> {
        let answer = self.gcs.service.send(self.gcs.secret_download(&self.name))?;
        let Some(answer) = answer.success_or_absence()? else {
            // A missing bucket gives the same status, and must not pass for an empty state.
            self.gcs.workspaces()?;
            return Ok(None);
        };
        // A proxy may drop the header.
        Ok(Some(Fetched { version: Version(downloaded_generation(&answer).unwrap_or_default()), bytes: answer.body }))
    }

    fn write(&self, bytes: &[u8], over: Option<&Version>) -> Result<Version, BackendError> {
        let condition = match over {
            None => Some(("ifGenerationMatch", "0")),
            Some(version) if version.is_unnamed() => None,
            Some(Version(generation)) => Some(("ifGenerationMatch", generation.as_str())),
        };
        let answer = self.gcs.service.send(self.gcs.secret_upload(&self.name, bytes, condition))?;
        if answer.status == StatusCode::PRECONDITION_FAILED {
            return Err(answer.refusal().of_kind(BackendErrorKind::Conflict));
        }
        uploaded_generation(&answer.success()?).map(Version)
    }

    fn enforces_versions(&self) -> bool {
        true
    }

    fn delete(&self) -> Result<(), BackendError> {
        self.gcs.service.succeed(Request::new(Method::DELETE, self.gcs.object(&self.name)))?;
        Ok(())
    }

    fn lock(&self, info: &LockInfo) -> Result<LockAttempt, BackendError> {
        let request = self.gcs.upload(&self.lock_name, info.to_json().as_bytes(), &[("ifGenerationMatch", "0")]);
        let answer = self.gcs.service.send(request)?;
        let generation = match answer.status {
            StatusCode::PRECONDITION_FAILED => match self.stored_lock()? {
                // A request that was sent twice meets its own lock.
                Some(lock) if lock.written.id == info.id => lock.generation,
                other => return Ok(LockAttempt::Held(other.map(StoredLock::into_info))),
            },
            _ => uploaded_generation(&answer.success()?)?,
        };
        *self.generation.lock() = Some(generation);
        Ok(LockAttempt::Taken)
    }

    fn lock_status(&self) -> LockStatus {
        let Some(ours) = self.generation.lock().clone() else { return LockStatus::Unknown };
        LockStatus::from_answer(self.stored_lock().map(|lock| lock.is_some_and(|lock| lock.generation == ours)))
    }

    fn unlock(&self, _: &LockInfo) -> Result<(), BackendError> {
        let Some(generation) = self.generation.lock().clone() else { return Ok(()) };
        self.force_unlock(&generation)?;
        *self.generation.lock() = None;
        Ok(())
    }

    fn force_unlock(&self, id: &str) -> Result<(), BackendError> {
        self.stored_lock()?.ok_or("it is not locked")?.into_info().must_have_id(id)?;
        let url = with_query(self.gcs.object(&self.lock_name), [("ifGenerationMatch", id)]);
        self.gcs.service.succeed(Request::new(Method::DELETE, url))?;
        Ok(())
    }

    fn piece_store(&self) -> Option<&dyn PieceStore> {
        Some(self)
    }
}

impl PieceStore for GcsSlot {
    fn place(&self) -> String {
        format!("gs://{}/{}", self.gcs.bucket, self.pieces_prefix)
    }

    fn put_piece(&self, name: &str, bytes: &[u8]) -> Result<(), BackendError> {
        self.gcs.service.succeed(self.gcs.secret_upload(&self.piece_name(name), bytes, None))?;
        Ok(())
    }

    fn get_piece(&self, name: &str) -> Result<Option<Vec<u8>>, BackendError> {
        let answer = self.gcs.service.send(self.gcs.secret_download(&self.piece_name(name)))?;
        Ok(answer.success_or_absence()?.map(|piece| piece.body))
    }

    fn delete_piece(&self, name: &str) -> Result<(), BackendError> {
        let url = self.gcs.object(&self.piece_name(name));
        self.gcs.service.send(Request::new(Method::DELETE, url))?.success_or_absence()?;
        Ok(())
    }
}
