//! Takes in all that a plugin prints, since a full pipe would stop it.

use std::sync::Arc;

use parking_lot::Mutex;
use prost::Message;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use super::last_words::LastWords;
use super::log::Log;
use crate::protocol::grpc::{Channel, frame};
use crate::protocol::messages::StdioEvent;

const LONGEST_LINE: u64 = 1 << 20;

#[derive(Clone)]
pub struct OutputListener {
    /// What the log calls the plugin.
    name: Arc<str>,
    log: Option<Arc<Log>>,
    last_words: Arc<Mutex<LastWords>>,
}

impl OutputListener {
    pub fn new(name: &str, log: Option<Log>) -> OutputListener {
        OutputListener { name: name.into(), log: log.map(Arc::new), last_words: Arc::default() }
    }

    pub fn last_words(&self) -> LastWords {
        self.last_words.lock().clone()
    }

    pub async fn drain(self, mut pipe: BufReader<impl AsyncRead + Unpin>) {
        while let Some(line) = read_line(&mut pipe).await {
            self.last_words.lock().hear(line.trim_end());
            self.log(&line);
        }
    }

    /// After its handshake, what a plugin prints in the ordinary way comes over gRPC.
    pub async fn drain_stdio(self, channel: Channel) {
        let Ok(mut events) = channel.send("http://plugin/plugin.GRPCStdio/StreamStdio", frame(&())).await else {
            return;
        };
        while let Ok(Some(message)) = events.next().await {
            let Ok(event) = StdioEvent::decode(message) else { return };
            for line in String::from_utf8_lossy(&event.data).lines() {
                self.log(line);
            }
        }
    }

    fn log(&self, line: &str) {
        if let Some(log) = &self.log {
            log.write(&self.name, line.trim_end());
        }
    }
}

/// Gives `None` once the pipe has closed or broken.
pub async fn read_line(pipe: &mut BufReader<impl AsyncRead + Unpin>) -> Option<String> {
    let mut line = Vec::new();
    match pipe.take(LONGEST_LINE).read_until(b'\n', &mut line).await {
        Ok(0) | Err(_) => None,
        Ok(_) => Some(String::from_utf8_lossy(&line).into_owned()),
    }
}
