//! State in Amazon S3 or a store like it, locked by an object, by DynamoDB, or by both.

mod conditional;
mod config;
mod dynamodb;

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use conditional::Conditions;
pub(super) use config::KIND;
use dynamodb::Table;
use md5::Md5;
use parking_lot::Mutex;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use terrane_net::{Method, Request, StatusCode, Url, header, without_secrets};

use super::service::{Service, below, md5_base64, with_query};
use super::slot::SHELF_ENDING;
use super::{DEFAULT_WORKSPACE, Fault, Fetched, Shelf, Slot, Storage, Tenure, Version};
use crate::lock::{Attempt, LockInfo};

/// Reads of an object that does not match its digest, two seconds apart.
const DIGEST_ATTEMPTS: u32 = 6;

#[derive(Clone)]
struct S3 {
    service: Service,
    /// Of the bucket.
    url: Url,
    bucket: String,
    key: String,
    workspace_prefix: String,
    read_headers: Vec<(&'static str, String)>,
    write_headers: Vec<(&'static str, String)>,
    sends_checksum: bool,
    uses_lock_file: bool,
    table: Option<Table>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    #[serde(default)]
    contents: Vec<Listed>,
    next_continuation_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    key: String,
}

impl S3 {
    fn prefix(&self) -> String {
        if self.workspace_prefix.is_empty() { String::new() } else { format!("{}/", self.workspace_prefix) }
    }

    /// Any other host may be a look-alike, which need not honour conditions.
    fn is_amazon(&self) -> bool {
        let host = self.url.host_str().unwrap_or_default();
        host.ends_with(".amazonaws.com") || host.ends_with(".amazonaws.com.cn")
    }

    fn request(&self, method: Method, key: &str, headers: &[(&str, String)]) -> Request {
        headers
            .iter()
            .fold(Request::new(method, below(&self.url, key)), |request, (name, value)| request.header(name, value))
    }

    fn get(&self, key: &str) -> Result<Option<Fetched>, Fault> {
        let answer = self.service.send(self.request(Method::GET, key, &self.read_headers))?;
        if answer.status == StatusCode::NOT_FOUND && !answer.is("NoSuchBucket") {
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

    fn delete(&self, key: &str) -> Result<(), Fault> {
        self.service.succeed(self.request(Method::DELETE, key, &[])).map(drop)
    }
}

impl Storage for S3 {
    fn workspaces(&self) -> Result<Option<Vec<String>>, Fault> {
        let (prefix, mut names, mut token) = (self.prefix(), Vec::new(), None::<String>);
        loop {
            let query = [("list-type", "2"), ("prefix", &prefix)];
            let url = with_query(
                self.url.clone(),
                query.into_iter().chain(token.as_deref().map(|it| ("continuation-token", it))),
            );
            let answer = self.service.send(Request::get(url))?;
            // Teams without workspaces often have a policy that allows their one key and no listing.
            if answer.is("AccessDenied") && self.workspace_prefix == "env:" {
                return Ok(Some(names));
            }
            let page: Page = quick_xml::de::from_reader(answer.success()?.body.as_slice())?;
            let split = page.contents.iter().filter_map(|object| object.key.strip_prefix(&prefix)?.split_once('/'));
            names.extend(split.filter(|(_, key)| *key == self.key).map(|(name, _)| name.to_owned()));
            token = page.next_continuation_token.filter(|token| !token.is_empty());
            if token.is_none() {
                return Ok(Some(names));
            }
        }
    }

    fn slot(&self, workspace: &str) -> Result<Arc<dyn Slot>, Fault> {
        let key = if workspace == DEFAULT_WORKSPACE {
            self.key.clone()
        } else {
            format!("{}{workspace}/{}", self.prefix(), self.key)
        };
        Ok(Arc::new(Object {
            s3: self.clone(),
            path: format!("{}/{key}", self.bucket),
            lock_key: format!("{key}.tflock"),
            key,
            lock_id: Mutex::default(),
            conditions: Conditions::default(),
        }))
    }
}

struct Object {
    s3: S3,
    key: String,
    lock_key: String,
    path: String,
    /// Of the lock that this run took.
    lock_id: Mutex<Option<String>>,
    conditions: Conditions,
}

impl Object {
    fn take_lock_file(&self, info: &LockInfo) -> Result<Attempt, Fault> {
        let request = self.s3.put_request(&self.lock_key, info.to_json().as_bytes()).header(header::IF_NONE_MATCH, "*");
        let answer = self.s3.service.send(request)?;
        match answer.status {
            StatusCode::PRECONDITION_FAILED | StatusCode::CONFLICT => Ok(match self.lock_file_holder()? {
                Some(holder) if holder.id == info.id => Attempt::Taken,
                holder => Attempt::Held(holder),
            }),
            _ => answer.success().map(|_| Attempt::Taken),
        }
    }

    fn lock_file_holder(&self) -> Result<Option<Box<LockInfo>>, Fault> {
        Ok(self.s3.get(&self.lock_key)?.and_then(|lock| LockInfo::from_json(&lock.bytes)))
    }

    fn take_locks(&self, info: &LockInfo) -> Result<Attempt, Fault> {
        if self.s3.uses_lock_file
            && let held @ Attempt::Held(_) = self.take_lock_file(info)?
        {
            return Ok(held);
        }
        match self.s3.table.as_ref().map_or(Ok(Attempt::Taken), |table| table.lock(&self.path, info)) {
            Ok(Attempt::Held(Some(holder))) if holder.id == info.id => Ok(Attempt::Taken),
            refused @ (Ok(Attempt::Held(_)) | Err(_)) if self.s3.uses_lock_file => {
                let stuck = |fault| format!("the table gave no lock, and {} stays: {fault}", self.lock_key);
                self.s3.delete(&self.lock_key).map_err(stuck)?;
                refused
            }
            outcome => outcome,
        }
    }

    fn holds_every_lock(&self, id: &str) -> Result<bool, Fault> {
        let is_ours = |holder: Option<Box<LockInfo>>| holder.is_some_and(|holder| holder.id == id);
        if self.s3.uses_lock_file && !is_ours(self.lock_file_holder()?) {
            return Ok(false);
        }
        match &self.s3.table {
            Some(table) => Ok(is_ours(table.holder(&self.path)?)),
            None => Ok(true),
        }
    }

    fn piece_key(&self, name: &str) -> String {
        format!("{}{SHELF_ENDING}{name}", self.key)
    }
}

impl Slot for Object {
    fn location(&self) -> String {
        format!("s3://{}", self.path)
    }

    fn identity(&self) -> String {
        without_secrets(&below(&self.s3.url, &self.key))
    }

    fn read(&self) -> Result<Option<Fetched>, Fault> {
        let Some(table) = &self.s3.table else { return self.s3.get(&self.key) };
        let mut actual = String::new();
        for attempt in 0..DIGEST_ATTEMPTS {
            std::thread::sleep(Duration::from_secs(if attempt == 0 { 0 } else { 2 }));
            let found = self.s3.get(&self.key)?;
            actual = found.as_ref().map(|found| hex::encode(Md5::digest(&found.bytes))).unwrap_or_default();
            if table.digest(&self.path)?.is_none_or(|expected| expected.is_empty() || expected == actual) {
                return Ok(found);
            }
        }
        Err(Fault::from(format!(
            "the object does not match the digest in DynamoDB. If you are sure that the object is right, set Digest \
             of the item {}-md5 to {actual:?}, or delete that item",
            self.path
        )))
    }

    fn write(&self, bytes: &[u8], over: Option<&Version>) -> Result<Version, Fault> {
        let set_digest = |digest| self.s3.table.as_ref().map_or(Ok(()), |table| table.set_digest(&self.path, digest));
        // No digest is no obstacle, but a kill before the new one is set would leave a wrong one.
        set_digest(None)?;
        let version = self.conditions.put(&self.s3, &self.key, bytes, over)?;
        set_digest(Some(hex::encode(Md5::digest(bytes))))?;
        Ok(version)
    }

    fn enforces_versions(&self) -> bool {
        self.s3.is_amazon()
    }

    fn has_stray_write(&self) -> bool {
        !self.s3.is_amazon() && self.conditions.has_stray_write()
    }

    fn delete(&self) -> Result<(), Fault> {
        self.s3.table.as_ref().map_or(Ok(()), |table| table.set_digest(&self.path, None))?;
        self.s3.delete(&self.key)
    }

    fn lock(&self, info: &LockInfo) -> Result<Attempt, Fault> {
        let attempt = self.take_locks(info)?;
        if matches!(attempt, Attempt::Taken) && (self.s3.uses_lock_file || self.s3.table.is_some()) {
            *self.lock_id.lock() = Some(info.id.clone());
        }
        Ok(attempt)
    }

    fn tenure(&self) -> Tenure {
        let Some(id) = self.lock_id.lock().clone() else { return Tenure::Unknown };
        Tenure::from_answer(self.holds_every_lock(&id))
    }

    fn unlock(&self, _: &LockInfo) -> Result<(), Fault> {
        let Some(id) = self.lock_id.lock().clone() else { return Ok(()) };
        self.force_unlock(&id)?;
        *self.lock_id.lock() = None;
        Ok(())
    }

    /// A run may have died between its two locks, so one is enough.
    fn force_unlock(&self, id: &str) -> Result<(), Fault> {
        let of_file = if self.s3.uses_lock_file { self.lock_file_holder()? } else { None };
        let of_table = self.s3.table.as_ref().map(|table| table.holder(&self.path)).transpose()?.flatten();
        let is_meant = |holder: &Option<Box<LockInfo>>| holder.as_ref().is_some_and(|holder| holder.id == id);
        if !is_meant(&of_file) && !is_meant(&of_table) {
            return Ok(of_file.or(of_table).ok_or("it is not locked")?.must_have_id(id)?);
        }
        if let Some(table) = self.s3.table.as_ref().filter(|_| is_meant(&of_table)) {
            table.delete(&self.path)?;
        }
        if is_meant(&of_file) { self.s3.delete(&self.lock_key) } else { Ok(()) }
    }

    fn shelf(&self) -> Option<&dyn Shelf> {
        Some(self)
    }
}

impl Shelf for Object {
    fn place(&self) -> String {
        format!("{}{SHELF_ENDING}", self.location())
    }

    fn put_piece(&self, name: &str, bytes: &[u8]) -> Result<(), Fault> {
        self.s3.service.succeed(self.s3.put_request(&self.piece_key(name), bytes)).map(drop)
    }

    fn get_piece(&self, name: &str) -> Result<Option<Vec<u8>>, Fault> {
        Ok(self.s3.get(&self.piece_key(name))?.map(|piece| piece.bytes))
    }

    fn delete_piece(&self, name: &str) -> Result<(), Fault> {
        self.s3
            .service
            .send(self.s3.request(Method::DELETE, &self.piece_key(name), &[]))?
            .success_or_absence()
            .map(drop)
    }
}
