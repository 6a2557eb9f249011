//! Blocking gRPC calls over one HTTP/2 connection.
//!
//! A call runs whole on the I/O thread, so it costs one wake-up there and one back, and the frames of calls that
//! arrive together share a write. Callers encode and decode messages on their own threads.

use std::ops::ControlFlow;
use std::sync::mpsc::Receiver;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use h2::RecvStream;
use h2::client::SendRequest;
use http::{HeaderMap, HeaderValue, Method, Request, Uri, header};
use prost::Message;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;

use crate::io_thread;

/// Each message follows a compression flag and its length.
const PREFIX_BYTES: usize = 5;
const MAX_MESSAGE_BYTES: usize = 256 << 20;
/// Wide enough that the largest schemas arrive without a pause.
const WINDOW_BYTES: u32 = 64 << 20;
const UNIMPLEMENTED: u32 = 12;

#[derive(Debug, PartialEq, Eq)]
pub enum CallFailure {
    /// The connection broke, most likely because the plugin ended.
    HungUp(String),
    /// The plugin was built before this call existed.
    Unimplemented,
    /// The plugin answered with an error, or with something that is no answer.
    Refused(String),
}

impl From<h2::Error> for CallFailure {
    fn from(error: h2::Error) -> CallFailure {
        CallFailure::HungUp(error.to_string())
    }
}

#[derive(Clone)]
pub struct Channel(SendRequest<Bytes>);

impl Channel {
    pub async fn open(socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> Result<Channel, h2::Error> {
        let (sender, connection) = h2::client::Builder::new()
            .initial_window_size(WINDOW_BYTES)
            .initial_connection_window_size(WINDOW_BYTES)
            .handshake(socket)
            .await?;
        tokio::spawn(connection);
        Ok(Channel(sender))
    }

    pub fn call<Response: Message + Default>(
        &self,
        url: &'static str,
        request: &impl Message,
    ) -> Result<Response, CallFailure> {
        let sent = self.clone().send(url, frame(request));
        let answer = io_thread::start(async move { sent.await?.last().await });
        decode(wait(answer)?)
    }

    /// Makes a call that is answered by a series of messages. A slow `each` holds the plugin back, and one that
    /// breaks hangs up.
    pub fn stream<Event: Message + Default>(
        &self,
        url: &'static str,
        request: &impl Message,
        mut each: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<(), CallFailure> {
        let sent = self.clone().send(url, frame(request));
        let (sender, mut receiver) = mpsc::channel(16);
        let ended = io_thread::start(async move {
            let mut answers = sent.await?;
            while let Some(message) = answers.next().await? {
                if sender.send(message).await.is_err() {
                    break;
                }
            }
            Ok(())
        });
        while let Some(message) = receiver.blocking_recv() {
            if each(decode(message)?).is_break() {
                return Ok(());
            }
        }
        wait(ended)
    }

    /// Begins a call from the I/O thread.
    pub async fn send(self, url: &'static str, framed: Bytes) -> Result<Answers, CallFailure> {
        let mut head = Request::new(());
        *head.method_mut() = Method::POST;
        *head.uri_mut() = Uri::from_static(url);
        head.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
        head.headers_mut().insert(header::TE, HeaderValue::from_static("trailers"));
        let (response, mut body) = self.0.ready().await?.send_request(head, false)?;
        body.send_data(framed, true)?;
        let (head, body) = response.await?.into_parts();
        Ok(Answers { headers: head.headers, body, buffer: BytesMut::new() })
    }
}

/// The messages with which a plugin answers one call.
pub struct Answers {
    headers: HeaderMap,
    body: RecvStream,
    buffer: BytesMut,
}

impl Answers {
    /// The next message, or `None` once the call has ended well.
    pub async fn next(&mut self) -> Result<Option<Bytes>, CallFailure> {
        loop {
            if let Some(message) = unframe(&mut self.buffer)? {
                return Ok(Some(message));
            }
            let Some(chunk) = self.body.data().await.transpose()? else { break };
            self.body.flow_control().release_capacity(chunk.len())?;
            self.buffer.extend_from_slice(&chunk);
        }
        let trailers = self.body.trailers().await?;
        // A call that fails at once has its status in the headers.
        check_status(trailers.as_ref().unwrap_or(&self.headers))?;
        Ok(None)
    }

    /// Reads to the end of the call, and gives its last message.
    async fn last(mut self) -> Result<Bytes, CallFailure> {
        let mut last = None;
        while let Some(message) = self.next().await? {
            last = Some(message);
        }
        last.ok_or_else(|| CallFailure::Refused("its answer was empty".into()))
    }
}

pub fn frame(message: &impl Message) -> Bytes {
    let length = message.encoded_len();
    let mut framed = Vec::with_capacity(PREFIX_BYTES + length);
    framed.put_u8(0);
    framed.put_u32(length as u32);
    message.encode(&mut framed).expect("a vector grows as needed");
    framed.into()
}

/// Takes the first message out of `buffer`, if all of it has arrived.
fn unframe(buffer: &mut BytesMut) -> Result<Option<Bytes>, CallFailure> {
    let Some(mut length) = buffer.get(1..PREFIX_BYTES) else { return Ok(None) };
    let length = length.get_u32() as usize;
    if length > MAX_MESSAGE_BYTES {
        return Err(CallFailure::Refused("its answer is over the limit of 256 MiB".into()));
    }
    let missing = (PREFIX_BYTES + length).saturating_sub(buffer.len());
    if missing > 0 {
        buffer.reserve(missing);
        return Ok(None);
    }
    buffer.advance(PREFIX_BYTES);
    Ok(Some(buffer.split_to(length).freeze()))
}

fn check_status(trailers: &HeaderMap) -> Result<(), CallFailure> {
    match trailers.get("grpc-status").and_then(|code| code.to_str().ok()?.parse().ok()) {
        Some(0) => Ok(()),
        Some(UNIMPLEMENTED) => Err(CallFailure::Unimplemented),
        Some(code) => Err(CallFailure::Refused(match trailers.get("grpc-message") {
            Some(text) => percent_encoding::percent_decode(text.as_bytes()).decode_utf8_lossy().into_owned(),
            None => format!("gRPC status {code}"),
        })),
        None => Err(CallFailure::HungUp("the call ended without a status".into())),
    }
}

fn decode<Response: Message + Default>(message: Bytes) -> Result<Response, CallFailure> {
    Response::decode(message).map_err(|error| CallFailure::Refused(error.to_string()))
}

fn wait<T>(outcome: Receiver<Result<T, CallFailure>>) -> Result<T, CallFailure> {
    outcome.recv().unwrap_or_else(|_| Err(CallFailure::HungUp("the call was dropped".into())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::messages::Progress;

    #[test]
    fn messages_are_found_however_the_bytes_are_cut() {
        let sent = ["first", "", "third"].map(|text| Progress { message: text.into() });
        let bytes: Vec<u8> = sent.iter().flat_map(frame).collect();
        for size in 1..bytes.len() {
            let mut buffer = BytesMut::new();
            let mut received = Vec::new();
            for chunk in bytes.chunks(size) {
                buffer.extend_from_slice(chunk);
                while let Some(message) = unframe(&mut buffer).unwrap() {
                    received.push(decode::<Progress>(message).unwrap());
                }
            }
            assert_eq!(received, sent, "chunks of {size}");
        }
    }

    #[test]
    fn an_absurd_length_is_refused_before_memory_is_reserved() {
        assert!(matches!(unframe(&mut BytesMut::from(&[0, 255, 255, 255, 255][..])), Err(CallFailure::Refused(_))));
    }

    #[test]
    fn a_status_becomes_a_failure() {
        for (code, expected) in [
            ("0", Ok(())),
            ("12", Err(CallFailure::Unimplemented)),
            ("2", Err(CallFailure::Refused("100% wrong".into()))),
        ] {
            let mut trailers = HeaderMap::new();
            trailers.insert("grpc-status", HeaderValue::from_static(code));
            trailers.insert("grpc-message", HeaderValue::from_static("100%25 wrong"));
            assert_eq!(check_status(&trailers), expected);
        }
    }
}
