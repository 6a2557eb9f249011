//! The older lock of the s3 backend, and the digest that guards its readers against a stale object.

use serde_json::{Value as Json, json};
use terrane_net::{Method, Request, Url, header};

use crate::backend::BackendError;
use crate::backend::service::{Answer, HttpService};
use crate::lock::{LockAttempt, LockInfo};

#[derive(Clone)]
pub struct Table {
    pub service: HttpService,
    pub url: Url,
    pub name: String,
}

/// In each call, `path` is `BUCKET/KEY`.
impl Table {
    pub fn lock(&self, path: &str, info: &LockInfo) -> Result<LockAttempt, BackendError> {
        let item = json!({"LockID": {"S": path}, "Info": {"S": info.to_json()}});
        let answer =
            self.call("PutItem", json!({"Item": item, "ConditionExpression": "attribute_not_exists(LockID)"}))?;
        if !answer.has_code("ConditionalCheckFailedException") {
            answer.success()?;
            return Ok(LockAttempt::Taken);
        }
        Ok(LockAttempt::Held(self.holder(path)?))
    }

    pub fn holder(&self, path: &str) -> Result<Option<Box<LockInfo>>, BackendError> {
        Ok(self.get(path, "Info")?.and_then(|text| LockInfo::from_json(text.as_bytes())))
    }

    pub fn digest(&self, path: &str) -> Result<Option<String>, BackendError> {
        self.get(&digest_id(path), "Digest")
    }

    pub fn set_digest(&self, path: &str, digest: &str) -> Result<(), BackendError> {
        self.call("PutItem", json!({"Item": {"LockID": {"S": digest_id(path)}, "Digest": {"S": digest}}}))?
            .success()?;
        Ok(())
    }

    pub fn delete_digest(&self, path: &str) -> Result<(), BackendError> {
        self.delete(&digest_id(path))
    }

    pub fn unlock(&self, path: &str) -> Result<(), BackendError> {
        self.delete(path)
    }

    fn delete(&self, id: &str) -> Result<(), BackendError> {
        self.call("DeleteItem", json!({"Key": {"LockID": {"S": id}}}))?.success()?;
        Ok(())
    }

    fn get(&self, id: &str, attribute: &str) -> Result<Option<String>, BackendError> {
        let answer = self.call("GetItem", json!({"Key": {"LockID": {"S": id}}, "ConsistentRead": true}))?.success()?;
        Ok(answer.json()["Item"][attribute]["S"].as_str().map(str::to_owned))
    }

    fn call(&self, action: &str, mut input: Json) -> Result<Answer, BackendError> {
        input["TableName"] = self.name.as_str().into();
        let request = Request::new(Method::POST, self.url.clone())
            .header(header::CONTENT_TYPE, "application/x-amz-json-1.0")
            .header("x-amz-target", format!("DynamoDB_20120810.{action}"));
        self.service.send(request.body(input.to_string()))
    }
}

fn digest_id(path: &str) -> String {
    format!("{path}-md5")
}
