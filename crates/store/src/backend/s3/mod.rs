//! State in Amazon S3 or a store like it, locked by an object, by DynamoDB, or by both.

mod conditional;
mod connect;
mod dynamodb;
mod endpoints;
mod login;
mod settings;

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use conditional::Conditions;
use dynamodb::Table;
use md5::Md5;
use parking_lot::Mutex;
use serde::Deserialize;
pub(crate) use settings::S3Settings;
use sha2::{Digest, Sha256};
use terrane_net::{Method, Request, StatusCode, Url, header, without_secrets};

use super::service::{Headers, HttpService, below, md5_base64, with_query};
use super::slot::PIECES_SUFFIX;
use super::{BackendError, BackendStorage, DEFAULT_WORKSPACE, Fetched, LockStatus, PieceStore, Slot, Version};
use crate::lock::{LockAttempt, LockInfo};

const USUAL_WORKSPACE_PREFIX: &str = "env:";
/// How often an object that does not match its digest is read, and how far apart.
const DIGEST_ATTEMPTS: u32 = 6;
const DIGEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(Clone)]
struct S3 {
    service: HttpService,
    /// The bucket's address.
    url: Url,
    bucket: String,
    key: String,
    workspace_prefix: String,
    read_headers: Headers,
    write_headers: Headers,
    sends_checksum: bool,
    uses_lock_file: bool,
    table: Option<Table>,
}

/// One answer to a request to list the bucket.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    #[serde(default)]
    contents: Vec<ListedObject>,
    next_continuation_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListedObject {
    key: String,
}

impl S3 {
    /// Any other host may be a look-alike, which need not honour conditions.
    fn is_amazon(&self) -> bool {
        let host = self.url.host_str().unwrap_or_default();
        host.ends_with(".amazonaws.com") || host.ends_with(".amazonaws.com.cn")
    }

    fn request(&self, method: Method, key: &str, headers: &[(&str, String)]) -> Request {
        Request::new(method, below(&self.url, key)).headers(headers)
    }

    fn get(&self, key: &str) -> Result<Option<Fetched>, BackendError> {
        let answer = self.service.send(self.request(Method::GET, key, &self.read_headers))?;
        if answer.status == StatusCode::NOT_FOUND && !answer.has_code("NoSuchBucket") {
            return Ok(None);
        }
        let answer = answer.success()?;
        Ok(Some(Fetched { version: answer.etag(), bytes: answer.body }))
    }

    fn put_request(&self, key: &str, bytes: &[u8]) -> Request {
        let request =
            self.request(Method::PUT, key, &self.write_headers).header(header::CONTENT_TYPE, "application/json");
        let request = if self.sends_checksum {
            request.header("x-amz-checksum-sha256", BASE64_STANDARD.encode(Sha256::digest(bytes)))
        } else {
            request.header("content-md5", md5_base64(bytes))
        };
        request.body(bytes)
    }

    fn delete(&self, key: &str) -> Result<(), BackendError> {
        self.service.succeed(self.request(Method::DELETE, key, &[]))?;
        Ok(())
    }
}

impl BackendStorage for S3 {
    fn workspaces(&self) -> Result<Option<Vec<String>>, BackendError> {
        let prefix = as_folder(&self.workspace_prefix);
        let first_page = with_query(self.url.clone(), [("list-type", "2"), ("prefix", &prefix)]);
        let mut url = first_page.clone();
        let mut names = Vec::new();
        loop {
            let answer = self.service.send(Request::get(url))?;
            // Teams without workspaces often have a policy that allows their one key and no listing.
            if answer.has_code("AccessDenied") && self.workspace_prefix == USUAL_WORKSPACE_PREFIX {
                return Ok(Some(names));
            }
            let page: Page = quick_xml::de::from_reader(answer.success()?.body.as_slice())?;
            for object in &page.contents {
                if let Some(rest) = object.key.strip_prefix(&prefix)
                    && let Some((workspace, key)) = rest.split_once('/')
                    && key == self.key
                {
                    names.push(workspace.to_owned());
                }
            }
            match page.next_continuation_token.as_deref() {
                None | Some("") => return Ok(Some(names)),
                Some(token) => url = with_query(first_page.clone(), [("continuation-token", token)]),
            }
        }
    }

    fn slot(&self, workspace: &str) -> Result<Arc<dyn Slot>, BackendError> {
        let key = key_of(&self.workspace_prefix, workspace, &self.key);
        Ok(Arc::new(S3Slot {
            s3: self.clone(),
            path: format!("{}/{key}", self.bucket),
            lock_key: format!("{key}.tflock"),
            key,
            lock_id: Mutex::default(),
            conditions: Conditions::default(),
        }))
    }
}

fn key_of(workspace_prefix: &str, workspace: &str, key: &str) -> String {
    if workspace == DEFAULT_WORKSPACE {
        key.to_owned()
    } else {
        format!("{}{workspace}/{key}", as_folder(workspace_prefix))
    }
}

/// What the keys of named workspaces begin with.
fn as_folder(prefix: &str) -> String {
    if prefix.is_empty() { String::new() } else { format!("{prefix}/") }
}

struct S3Slot {
    s3: S3,
    key: String,
    lock_key: String,
    /// `BUCKET/KEY`, which is how DynamoDB names the state.
    path: String,
    /// The id of the lock that this run took.
    lock_id: Mutex<Option<String>>,
    conditions: Conditions,
}

impl S3Slot {
    fn take_lock_file(&self, info: &LockInfo) -> Result<LockAttempt, BackendError> {
        let request = self.s3.put_request(&self.lock_key, info.to_json().as_bytes()).header(header::IF_NONE_MATCH, "*");
        let answer = self.s3.service.send(request)?;
        if matches!(answer.status, StatusCode::PRECONDITION_FAILED | StatusCode::CONFLICT) {
            return Ok(LockAttempt::Held(self.lock_file_holder()?).unless_held_by(info));
        }
        answer.success()?;
        Ok(LockAttempt::Taken)
    }

    fn lock_file_holder(&self) -> Result<Option<Box<LockInfo>>, BackendError> {
        Ok(self.s3.get(&self.lock_key)?.and_then(|lock| LockInfo::from_json(&lock.bytes)))
    }

    /// Takes the lock file and then the table's lock, or neither.
    fn take_locks(&self, info: &LockInfo) -> Result<LockAttempt, BackendError> {
        if self.s3.uses_lock_file
            && let held @ LockAttempt::Held(_) = self.take_lock_file(info)?
        {
            return Ok(held);
        }
        let Some(table) = &self.s3.table else { return Ok(LockAttempt::Taken) };
        let attempt = table.lock(&self.path, info).map(|attempt| attempt.unless_held_by(info));
        if self.s3.uses_lock_file && !matches!(attempt, Ok(LockAttempt::Taken)) {
            let stuck = |error: BackendError| {
                BackendError::from(format!("the table gave no lock, and {} stays: {error}", self.lock_key))
                    .of_kind(error.kind)
            };
            self.s3.delete(&self.lock_key).map_err(stuck)?;
        }
        attempt
    }

    fn holds_every_lock(&self, id: &str) -> Result<bool, BackendError> {
        if self.s3.uses_lock_file && !has_id(self.lock_file_holder()?.as_deref(), id) {
            return Ok(false);
        }
        match &self.s3.table {
            Some(table) => Ok(has_id(table.holder(&self.path)?.as_deref(), id)),
            None => Ok(true),
        }
    }

    fn piece_key(&self, name: &str) -> String {
        format!("{}{PIECES_SUFFIX}{name}", self.key)
    }
}

fn has_id(holder: Option<&LockInfo>, id: &str) -> bool {
    holder.is_some_and(|holder| holder.id == id)
}

/// As Terraform keeps it in DynamoDB.
fn digest(bytes: &[u8]) -> String {
    hex::encode(Md5::digest(bytes))
}

impl Slot for S3Slot {
    fn location(&self) -> String {
        format!("s3://{}", self.path)
    }

    fn identity(&self) -> String {
        without_secrets(&below(&self.s3.url, &self.key))
    }

    fn read(&self) -> Result<Option<Fetched>, BackendError> {
        let Some(table) = &self.s3.table else { return self.s3.get(&self.key) };
        let mut actual = String::new();
        for attempt in 0..DIGEST_ATTEMPTS {
            if attempt > 0 {
                std::thread::sleep(DIGEST_PAUSE);
            }
            let found = self.s3.get(&self.key)?;
            actual = found.as_ref().map(|found| digest(&found.bytes)).unwrap_or_default();
            if table.digest(&self.path)?.is_none_or(|expected| expected.is_empty() || expected == actual) {
                return Ok(found);
            }
        }
        Err(BackendError::from(format!(
            "the object does not match the digest in DynamoDB. If you are sure that the object is right, set Digest \
             of the item {}-md5 to {actual:?}, or delete that item",
            self.path
        )))
    }

    fn write(&self, bytes: &[u8], over: Option<&Version>) -> Result<Version, BackendError> {
        let Some(table) = &self.s3.table else { return self.conditions.put(&self.s3, &self.key, bytes, over) };
        // Readers accept a state without a digest, but a kill before the new one is set would leave a wrong one.
        table.delete_digest(&self.path)?;
        let version = self.conditions.put(&self.s3, &self.key, bytes, over)?;
        table.set_digest(&self.path, &digest(bytes))?;
        Ok(version)
    }

    fn enforces_versions(&self) -> bool {
        self.s3.is_amazon()
    }

    fn has_stray_write(&self) -> bool {
        !self.s3.is_amazon() && self.conditions.has_stray_write()
    }

    fn delete(&self) -> Result<(), BackendError> {
        if let Some(table) = &self.s3.table {
            table.delete_digest(&self.path)?;
        }
        self.s3.delete(&self.key)
    }

    fn lock(&self, info: &LockInfo) -> Result<LockAttempt, BackendError> {
        let attempt = self.take_locks(info)?;
        if matches!(attempt, LockAttempt::Taken) && (self.s3.uses_lock_file || self.s3.table.is_some()) {
            *self.lock_id.lock() = Some(info.id.clone());
        }
        Ok(attempt)
    }

    fn lock_status(&self) -> LockStatus {
        let Some(id) = self.lock_id.lock().clone() else { return LockStatus::Unknown };
        LockStatus::from_answer(self.holds_every_lock(&id))
    }

    fn unlock(&self, _: &LockInfo) -> Result<(), BackendError> {
        let Some(id) = self.lock_id.lock().clone() else { return Ok(()) };
        self.force_unlock(&id)?;
        *self.lock_id.lock() = None;
        Ok(())
    }

    /// A run may have died between its two locks, so one is enough.
    fn force_unlock(&self, id: &str) -> Result<(), BackendError> {
        let of_file = if self.s3.uses_lock_file { self.lock_file_holder()? } else { None };
        let of_table = match &self.s3.table {
            Some(table) => table.holder(&self.path)?,
            None => None,
        };
        let is_in_file = has_id(of_file.as_deref(), id);
        let is_in_table = has_id(of_table.as_deref(), id);
        if !is_in_file && !is_in_table {
            return of_file.or(of_table).ok_or("it is not locked")?.must_have_id(id);
        }
        if is_in_table && let Some(table) = &self.s3.table {
            table.unlock(&self.path)?;
        }
        if is_in_file {
            self.s3.delete(&self.lock_key)?;
        }
        Ok(())
    }

    fn piece_store(&self) -> Option<&dyn PieceStore> {
        Some(self)
    }
}

impl PieceStore for S3Slot {
    fn place(&self) -> String {
        format!("{}{PIECES_SUFFIX}", self.location())
    }

    fn put_piece(&self, name: &str, bytes: &[u8]) -> Result<(), BackendError> {
        self.s3.service.succeed(self.s3.put_request(&self.piece_key(name), bytes))?;
        Ok(())
    }

    fn get_piece(&self, name: &str) -> Result<Option<Vec<u8>>, BackendError> {
        Ok(self.s3.get(&self.piece_key(name))?.map(|piece| piece.bytes))
    }

    fn delete_piece(&self, name: &str) -> Result<(), BackendError> {
        self.s3.service.send(self.s3.request(Method::DELETE, &self.piece_key(name), &[]))?.success_or_absence()?;
        Ok(())
    }
}
