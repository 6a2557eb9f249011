//! Starts a plugin, connects to it, and watches over it until it ends. All of this runs on the I/O thread.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;
use terrane_environment::Environment;

use parking_lot::Mutex;
use prost::Message;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::{ChildStdout, Command};
use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::handshake::Handshake;
use super::last_words::LastWords;
use super::log::LOG;
use super::remains::Remains;
use super::{Connection, Supervision, environment, os};
use crate::protocol::grpc::{Channel, frame};
use crate::protocol::messages::StdioEvent;

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(60);
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(2);
/// How long to read on after a plugin has ended. Its own children may hold its pipes open for ever.
const LAST_WORDS_LIMIT: Duration = Duration::from_millis(250);
const LONGEST_LINE: u64 = 1 << 20;

#[derive(Clone)]
pub struct Program {
    pub environment: Environment,
    pub executable: PathBuf,
    /// `aws` or `chef`.
    pub short_name: String,
    /// The protocol versions to offer, such as `5,6`.
    pub protocols: &'static str,
}

/// A failure is an explanation in whole sentences.
pub async fn launch(program: Program) -> Result<Connection, String> {
    let (mut process, mut stdout) = Process::spawn(&program, &["PLUGIN_UNIX_SOCKET_DIR"])?;
    let mut handshake = process.handshake(&mut stdout).await?;
    // Old plugins put their socket in the temporary folder. Moving that is a last resort, as they would notice.
    if process.is_exposed(&handshake) {
        std::fs::remove_file(&handshake.socket).ok();
        (process, stdout) = Process::spawn(&program, &["PLUGIN_UNIX_SOCKET_DIR", "TMPDIR"])?;
        handshake = process.handshake(&mut stdout).await?;
    }
    if process.is_exposed(&handshake) {
        return Err(format!("It listens at {}, where other users could reach it.", handshake.socket.display()));
    }
    tokio::spawn(process.listener.clone().drain(stdout));
    let channel = match process.connect(&handshake).await {
        Ok(channel) => channel,
        Err(error) => return Err(format!("It accepts no connection: {error}.{}", process.last_words().await)),
    };
    tokio::spawn(process.listener.clone().drain_stdio(channel.clone()));
    let (release, released) = oneshot::channel();
    let (announce, ending) = watch::channel(None);
    tokio::spawn(process.supervise(channel.clone(), released, announce));
    Ok(Connection {
        channel,
        protocol: handshake.protocol,
        supervision: Some(Supervision { _release: release, ending }),
    })
}

struct Process {
    remains: Remains,
    listener: Listener,
    stderr: JoinHandle<()>,
}

impl Process {
    fn spawn(program: &Program, folder_variables: &[&str]) -> Result<(Process, BufReader<ChildStdout>), String> {
        let mut command = Command::from(terrane_os::limits::child(&program.environment, &program.executable));
        command
            .envs([environment::COOKIE, ("PLUGIN_PROTOCOL_VERSIONS", program.protocols)])
            .envs(environment::tuning(&program.short_name, LOG.is_some(), |name| std::env::var_os(name).is_some()))
            // These are another engine's, when one of its plugins runs us.
            .env_remove("PLUGIN_CLIENT_CERT")
            .env_remove("PLUGIN_MULTIPLEX_GRPC")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        os::isolate(&mut command);
        let mut remains = Remains::spawn(&program.environment, |folder| {
            command.envs(folder_variables.iter().map(|name| (name, folder))).spawn()
        })
        .map_err(|error| format!("Running {} failed: {error}.", program.executable.display()))?;
        let (stdout, stderr) = remains.child.stdout.take().zip(remains.child.stderr.take()).expect("both are piped");
        let name = program.executable.file_name().unwrap_or_default().to_string_lossy().into();
        let listener = Listener { name, last_words: Arc::default() };
        let stderr = tokio::spawn(listener.clone().drain(BufReader::with_capacity(64 << 10, stderr)));
        Ok((Process { remains, listener, stderr }, BufReader::new(stdout)))
    }

    async fn handshake(&mut self, stdout: &mut BufReader<ChildStdout>) -> Result<Handshake, String> {
        let cause = match timeout(HANDSHAKE_LIMIT, read_line(stdout)).await {
            Ok(Some(line)) => match Handshake::parse(&line) {
                Ok(handshake) => return Ok(handshake),
                Err(cause) => cause,
            },
            Ok(None) => match timeout(SHUTDOWN_LIMIT, self.ending()).await {
                Ok(ending) => return Err(ending),
                Err(_) => "It closed its output without a greeting.".into(),
            },
            Err(_) => format!("It was not ready after {} seconds.", HANDSHAKE_LIMIT.as_secs()),
        };
        Err(cause + &self.last_words().await)
    }

    fn is_exposed(&self, handshake: &Handshake) -> bool {
        !handshake.socket.starts_with(&self.remains.folder) && os::others_can_connect(&handshake.socket)
    }

    async fn connect(&self, handshake: &Handshake) -> std::io::Result<Channel> {
        let (socket, server) = os::connect(&handshake.socket).await?;
        self.remains.served_by(server);
        // One connection is all we need, and this way no socket outlives us, wherever it is and however we end.
        std::fs::remove_file(&handshake.socket).ok();
        Channel::open(socket).await.map_err(std::io::Error::other)
    }

    async fn supervise(
        mut self,
        channel: Channel,
        released: oneshot::Receiver<()>,
        announce: watch::Sender<Option<String>>,
    ) {
        tokio::select! {
            ending = self.ending() => drop(announce.send(Some(ending))),
            _ = released => {
                tokio::spawn(channel.send("http://plugin/plugin.GRPCController/Shutdown", frame(&())));
                timeout(SHUTDOWN_LIMIT, self.remains.child.wait()).await.ok();
            }
        }
    }

    /// Waits for the process to end, and tells how it did.
    async fn ending(&mut self) -> String {
        let status =
            self.remains.child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string());
        format!("Its process ended ({status}).{}", self.last_words().await)
    }

    async fn last_words(&mut self) -> String {
        if !self.stderr.is_finished() {
            timeout(LAST_WORDS_LIMIT, &mut self.stderr).await.ok();
        }
        self.listener.last_words.lock().quoted()
    }
}

/// Takes in all that a plugin prints, since a full pipe would stop it.
#[derive(Clone)]
struct Listener {
    name: Arc<str>,
    last_words: Arc<Mutex<LastWords>>,
}

impl Listener {
    async fn drain(self, mut pipe: BufReader<impl AsyncRead + Unpin>) {
        while let Some(line) = read_line(&mut pipe).await {
            self.last_words.lock().hear(line.trim_end());
            self.log(&line);
        }
    }

    /// After its handshake, what a plugin prints in the ordinary way comes over gRPC.
    async fn drain_stdio(self, channel: Channel) -> Option<()> {
        let mut events = channel.send("http://plugin/plugin.GRPCStdio/StreamStdio", frame(&())).await.ok()?;
        loop {
            let event = StdioEvent::decode(events.next().await.ok()??).ok()?;
            String::from_utf8_lossy(&event.data).lines().for_each(|line| self.log(line));
        }
    }

    fn log(&self, line: &str) {
        if let Some(log) = &*LOG {
            log.write(&self.name, line.trim_end());
        }
    }
}

async fn read_line(pipe: &mut BufReader<impl AsyncRead + Unpin>) -> Option<String> {
    let mut line = Vec::new();
    pipe.take(LONGEST_LINE).read_until(b'\n', &mut line).await.ok().filter(|length| *length > 0)?;
    Some(String::from_utf8_lossy(&line).into_owned())
}
