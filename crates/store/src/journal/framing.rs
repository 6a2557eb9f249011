//! One line of a journal's file: a checksum, a space, the payload and a newline. The payload is JSON, or that
//! encrypted and in base64.

use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::encryption::Key;

/// Eight hexadecimal digits and a space.
const CHECKSUM_LENGTH: usize = 9;

/// Why a line whose checksum is right cannot be used, as a clause about its journal.
#[derive(Debug, thiserror::Error)]
pub enum LineError {
    #[error("a line of it does not decrypt")]
    DoesNotDecrypt,
    #[error("a line of it is not understood ({0})")]
    NotUnderstood(#[from] serde_json::Error),
}

pub fn frame(content: &impl Serialize, key: Option<&Key>) -> io::Result<Vec<u8>> {
    let mut line = Vec::with_capacity(1024);
    line.resize(CHECKSUM_LENGTH, b' ');
    serde_json::to_writer(&mut line, content)?;
    if let Some(key) = key {
        let sealed = key.seal(line.split_off(CHECKSUM_LENGTH), &[]).map_err(io::Error::other)?;
        line.extend(BASE64_STANDARD.encode(sealed).bytes());
    }
    let checksum = checksum(&line[CHECKSUM_LENGTH..]);
    line[..CHECKSUM_LENGTH].copy_from_slice(checksum.as_bytes());
    line.push(b'\n');
    Ok(line)
}

/// Each with its newline. Only the last may lack one.
pub fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n')
}

/// `None` for a torn or damaged line.
pub fn payload(line: &[u8]) -> Option<&[u8]> {
    let (stated, payload) = line.strip_suffix(b"\n")?.split_at_checked(CHECKSUM_LENGTH)?;
    if stated == checksum(payload).as_bytes() { Some(payload) } else { None }
}

pub fn decode<T: DeserializeOwned>(payload: &[u8], key: Option<&Key>) -> Result<T, LineError> {
    let Some(key) = key else { return Ok(serde_json::from_slice(payload)?) };
    let sealed = BASE64_STANDARD.decode(payload).map_err(|_| LineError::DoesNotDecrypt)?;
    let plain = key.open(sealed, &[]).ok_or(LineError::DoesNotDecrypt)?;
    Ok(serde_json::from_slice(&plain)?)
}

fn checksum(payload: &[u8]) -> String {
    format!("{:08x} ", crc32fast::hash(payload))
}
