//! Conditional writes, on S3 and on look-alikes that refuse conditions, ignore them, or never find them met.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use terrane_net::StatusCode;

use super::S3;
use crate::backend::service::{Answer, only_over};
use crate::backend::{BackendError, BackendErrorKind, Version};

/// What a run has learnt of its store.
#[derive(Default)]
pub struct Conditions {
    /// It refuses conditions or never finds them met, so writes go without them.
    are_unusable: AtomicBool,
    /// A write got no clear answer, and nothing has shown yet that it can no longer land.
    left_open: Arc<AtomicBool>,
}

impl Conditions {
    pub fn put(&self, s3: &S3, key: &str, bytes: &[u8], over: Option<&Version>) -> Result<Version, BackendError> {
        let request = || s3.put_request(key, bytes).flag_if_left_open(&self.left_open);
        if self.are_unusable.load(Ordering::SeqCst) {
            return Ok(s3.service.succeed(request())?.etag());
        }
        let answer = s3.service.send(only_over(request(), over))?;
        if answer.status.is_success() {
            if self.has_stray_write() && !s3.is_amazon() {
                self.test_the_fence(s3, key, bytes, over);
            }
            return Ok(answer.etag());
        }
        if !s3.is_amazon() && cannot_use_conditions(&answer, s3, key, over)? {
            let version = s3.service.succeed(request())?.etag();
            self.are_unusable.store(true, Ordering::SeqCst);
            return Ok(version);
        }
        // A condition on an object that has been deleted gets a 404.
        let is_conflict = [StatusCode::PRECONDITION_FAILED, StatusCode::CONFLICT].contains(&answer.status);
        if is_conflict || answer.has_code("NoSuchKey") {
            // This store refuses a write whose condition is out of date, so it refuses a stray one.
            if answer.status == StatusCode::PRECONDITION_FAILED {
                self.left_open.store(false, Ordering::SeqCst);
            }
            return Err(answer.refusal().of_kind(BackendErrorKind::Conflict));
        }
        Err(answer.refusal())
    }

    pub fn has_stray_write(&self) -> bool {
        self.left_open.load(Ordering::SeqCst)
    }

    /// Repeats a write that has succeeded, under its condition, which is now out of date. A store that refuses this
    /// will refuse the stray write too. One that accepts it is left with the same bytes.
    fn test_the_fence(&self, s3: &S3, key: &str, bytes: &[u8], outdated: Option<&Version>) {
        let answer = s3.service.send(only_over(s3.put_request(key, bytes), outdated));
        if answer.is_ok_and(|answer| answer.status == StatusCode::PRECONDITION_FAILED) {
            self.left_open.store(false, Ordering::SeqCst);
        }
    }
}

/// Whether a refusal says that the store has no use for conditions, and not that the object has changed.
fn cannot_use_conditions(answer: &Answer, s3: &S3, key: &str, over: Option<&Version>) -> Result<bool, BackendError> {
    match answer.status {
        StatusCode::NOT_IMPLEMENTED | StatusCode::BAD_REQUEST => Ok(true),
        StatusCode::PRECONDITION_FAILED => {
            let is_met = s3.get(key)?.map(|found| found.version).as_ref() == over;
            Ok(is_met)
        }
        _ => Ok(false),
    }
}
