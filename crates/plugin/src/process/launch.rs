//! Starts a plugin, connects to it, and watches over it until it ends. All of this runs on the I/O thread.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use terrane_environment::Environment;
use terrane_os::process::isolate;
use terrane_os::socket;
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::net::TcpStream;
use tokio::process::{ChildStdout, Command};
use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::child::PluginChild;
use super::failure::{PluginEnding, StartFailure};
use super::handshake::{HANDSHAKE_LIMIT, Handshake, Place};
use super::last_words::LastWords;
use super::listener::{OutputListener, read_line};
use super::log::Log;
use super::memory::{Allowance, Claim};
use super::tls::Identity;
use super::{PluginConnection, Supervision, variables};
use crate::protocol::grpc::{Channel, frame};

const SHUTDOWN_LIMIT: Duration = Duration::from_secs(2);
/// How long to read on after a plugin has ended. Its own children may hold its pipes open for ever.
const LAST_WORDS_LIMIT: Duration = Duration::from_millis(250);

/// A plugin that one run can launch.
#[derive(Clone)]
pub struct Program {
    pub environment: Environment,
    /// The path has been located.
    executable: PathBuf,
    /// The provider's type or the provisioner's name, such as `aws` or `chef`.
    short_name: String,
    /// The protocol versions to offer, such as `5,6`.
    protocols: &'static str,
    pub allowance: Allowance,
}

impl Program {
    pub fn new(environment: &Environment, executable: PathBuf, short_name: &str, protocols: &'static str) -> Program {
        let short_name = short_name.to_owned();
        Program { environment: environment.clone(), executable, short_name, protocols, allowance: Allowance::default() }
    }

    fn spawn(&self, claim: Option<&Claim>, privacy: &Privacy, logs_wanted: bool) -> io::Result<PluginChild> {
        let executable = terrane_os::child::path_from_root(&self.environment, &self.executable)?;
        let mut command = Command::from(terrane_os::child::command(&self.environment, executable));
        command
            .envs([variables::COOKIE, ("PLUGIN_PROTOCOL_VERSIONS", self.protocols)])
            .envs(variables::silencing(&self.environment, &self.short_name, logs_wanted))
            .envs(claim.map(|claim| claim.settings(&self.environment)).unwrap_or_default())
            // These are another engine's, when one of its plugins runs us.
            .env_remove("PLUGIN_CLIENT_CERT")
            .env_remove("PLUGIN_MULTIPLEX_GRPC")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        isolate(command.as_std_mut());
        PluginChild::spawn(&self.environment, |socket_folder| {
            command.env("PLUGIN_UNIX_SOCKET_DIR", socket_folder);
            match privacy {
                Privacy::Folder => &mut command,
                Privacy::TemporaryFolder => command.env("TMPDIR", socket_folder),
                Privacy::Tls(identity) => {
                    command.env("PLUGIN_CLIENT_CERT", identity.certificate_as_pem()).envs(variables::PORTS)
                }
            }
            .spawn()
        })
    }
}

/// How other users are kept from a plugin, which holds credentials and does whatever it is asked.
enum Privacy {
    /// It is told to put its socket in a private folder.
    Folder,
    /// Old plugins put their socket in the temporary folder. Moving that is a last resort, as they would notice.
    TemporaryFolder,
    Tls(Box<Identity>),
}

impl Privacy {
    fn tls() -> Result<Privacy, StartFailure> {
        Ok(Privacy::Tls(Box::new(Identity::new()?)))
    }
}

pub async fn launch(program: Program) -> Result<PluginConnection, StartFailure> {
    let claim = program.allowance.claim();
    let (mut process, handshake) = start_privately(&program, claim.as_ref()).await?;
    let channel = match process.connect(&handshake).await {
        Ok(channel) => channel,
        Err(error) => return Err(StartFailure::NoConnection(error, process.last_words().await)),
    };
    tokio::spawn(process.listener.clone().drain_stdio(channel.clone()));
    let (release, released) = oneshot::channel();
    let (announce, ending) = watch::channel(None);
    tokio::spawn(process.supervise(channel.clone(), released, announce));
    let supervision = Supervision { _release: release, _claim: claim, ending };
    Ok(PluginConnection { channel, protocol: handshake.protocol, supervision: Some(supervision) })
}

/// Gives a process that no other user can use.
async fn start_privately(program: &Program, claim: Option<&Claim>) -> Result<(PluginProcess, Handshake), StartFailure> {
    let privacy = if socket::PLUGINS_LISTEN_ON_TCP { Privacy::tls()? } else { Privacy::Folder };
    let (mut process, mut handshake) = PluginProcess::start(program, claim, privacy).await?;
    if process.is_exposed(&handshake) && matches!(process.privacy, Privacy::Folder) {
        let privacy = match &handshake.place {
            Place::Port(_) => Privacy::tls()?,
            Place::Socket(socket) => {
                std::fs::remove_file(socket).ok();
                Privacy::TemporaryFolder
            }
        };
        drop(process);
        (process, handshake) = PluginProcess::start(program, claim, privacy).await?;
    }
    if process.is_exposed(&handshake) {
        return Err(match handshake.place {
            Place::Socket(socket) => StartFailure::Exposed { socket },
            Place::Port(address) => StartFailure::Unencrypted(address),
        });
    }
    Ok((process, handshake))
}

struct PluginProcess {
    child: PluginChild,
    privacy: Privacy,
    listener: OutputListener,
    /// The task that reads the plugin's standard error, until that closes.
    stderr_reader: JoinHandle<()>,
}

impl PluginProcess {
    /// Runs the program, and waits until it says where it listens.
    async fn start(
        program: &Program,
        claim: Option<&Claim>,
        privacy: Privacy,
    ) -> Result<(PluginProcess, Handshake), StartFailure> {
        let log = Log::from_environment(&program.environment, "TF_LOG_PROVIDER");
        let mut child = program
            .spawn(claim, &privacy, log.is_some())
            .map_err(|error| StartFailure::NotRun { executable: program.executable.clone(), error })?;
        let (stdout, stderr) = child.take_pipes().expect("both are piped");
        let listener = OutputListener::new(&program.executable.file_name().unwrap_or_default().to_string_lossy(), log);
        let stderr_reader = tokio::spawn(listener.clone().drain(BufReader::with_capacity(64 << 10, stderr)));
        let mut process = PluginProcess { child, privacy, listener, stderr_reader };

        let mut stdout = BufReader::new(stdout);
        let mut handshake = process.read_handshake(&mut stdout).await?;
        if let Place::Socket(path) = &mut handshake.place {
            *path = program.environment.locate(&path);
        }
        tokio::spawn(process.listener.clone().drain(stdout));
        Ok((process, handshake))
    }

    async fn read_handshake(&mut self, stdout: &mut BufReader<ChildStdout>) -> Result<Handshake, StartFailure> {
        let Ok(line) = timeout(HANDSHAKE_LIMIT, read_line(stdout)).await else {
            return Err(StartFailure::NotReady(self.last_words().await));
        };
        let Some(line) = line else {
            return match timeout(SHUTDOWN_LIMIT, self.ending()).await {
                Ok(ending) => Err(StartFailure::Ended(ending)),
                Err(_) => Err(StartFailure::NoHandshake(self.last_words().await)),
            };
        };
        match Handshake::parse(&line) {
            Ok(handshake) => Ok(handshake),
            Err(fault) => Err(StartFailure::BadHandshake(fault, self.last_words().await)),
        }
    }

    /// Our identity and the plugin's certificate, if it has taken up TLS.
    fn certificates<'a>(&'a self, handshake: &'a Handshake) -> Option<(&'a Identity, &'a [u8])> {
        let Privacy::Tls(ours) = &self.privacy else { return None };
        Some((ours, handshake.certificate.as_deref()?))
    }

    fn is_exposed(&self, handshake: &Handshake) -> bool {
        let others_can_connect = match &handshake.place {
            Place::Socket(path) => !path.starts_with(&self.child.socket_folder) && socket::others_can_connect(path),
            Place::Port(_) => true,
        };
        others_can_connect && self.certificates(handshake).is_none()
    }

    async fn connect(&self, handshake: &Handshake) -> io::Result<Channel> {
        match &handshake.place {
            Place::Socket(path) => {
                let stream = socket::connect(path).await?;
                self.child.served_by(socket::serving_process(&stream));
                // One connection is all we need, and this way no socket outlives us, wherever it is and however we end.
                std::fs::remove_file(path).ok();
                self.open_channel(stream, handshake).await
            }
            Place::Port(address) => {
                let stream = TcpStream::connect(address).await?;
                stream.set_nodelay(true)?;
                // A port does not tell who serves it, and wrappers are rare where ports are usual.
                self.child.served_by(Some(self.child.process));
                self.open_channel(stream, handshake).await
            }
        }
    }

    async fn open_channel<S>(&self, stream: S, handshake: &Handshake) -> io::Result<Channel>
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let channel = match self.certificates(handshake) {
            Some((ours, theirs)) => Channel::open(timeout(HANDSHAKE_LIMIT, ours.secure(stream, theirs)).await??).await,
            None => Channel::open(stream).await,
        };
        channel.map_err(io::Error::other)
    }

    /// Announces the plugin's end if that comes first, and shuts it down if its release does.
    async fn supervise(
        mut self,
        channel: Channel,
        released: oneshot::Receiver<()>,
        announce: watch::Sender<Option<PluginEnding>>,
    ) {
        tokio::select! {
            ending = self.ending() => {
                announce.send(Some(ending)).ok();
            }
            _ = released => {
                tokio::spawn(channel.send("http://plugin/plugin.GRPCController/Shutdown", frame(&())));
                timeout(SHUTDOWN_LIMIT, self.child.wait()).await.ok();
            }
        }
    }

    /// Waits for the process to end, and tells how it did.
    async fn ending(&mut self) -> PluginEnding {
        let status = match self.child.wait().await {
            Ok(status) => status.to_string(),
            Err(error) => error.to_string(),
        };
        PluginEnding { status, last_words: self.last_words().await }
    }

    async fn last_words(&mut self) -> LastWords {
        if !self.stderr_reader.is_finished() {
            timeout(LAST_WORDS_LIMIT, &mut self.stderr_reader).await.ok();
        }
        self.listener.last_words()
    }
}
