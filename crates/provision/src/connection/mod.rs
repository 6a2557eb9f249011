//! A `connection` block with its defaults filled in and its keys read.

mod keys;
mod schema;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use terrane_environment::Environment;
use terrane_os::conventions::environment_path;
use terrane_os::socket::USUAL_SSH_AGENT;
use terrane_provider::ProvisionerRun;
use terrane_value::Value;

pub use self::keys::{HostKeys, Identity};
pub use self::schema::{SCHEMA, validate};
use crate::arguments::{flag, text};
use crate::failure::ProvisionFailure;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// An argument that is displayed as itself, unless it is sensitive.
#[derive(Clone)]
pub struct Redactable<T> {
    pub value: T,
    secret: bool,
}

impl<T: fmt::Display> fmt::Display for Redactable<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.secret { f.write_str("(sensitive value)") } else { self.value.fmt(f) }
    }
}

#[derive(Clone)]
pub struct Endpoint {
    /// An IPv6 address has no brackets.
    pub host: Redactable<String>,
    pub port: Redactable<u16>,
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} port {}", self.host, self.port)
    }
}

/// A machine to log in to: the target or its bastion.
pub struct Hop {
    /// What the names of its arguments begin with.
    pub prefix: &'static str,
    pub endpoint: Endpoint,
    pub user: Redactable<String>,
    pub password: Option<String>,
    pub private_key: Option<String>,
    pub certificate: Option<String>,
    pub host_key: Option<String>,
}

pub struct Proxy {
    pub socks: bool,
    pub endpoint: Endpoint,
    /// The pair is a user and a password.
    pub credentials: Option<(String, String)>,
}

pub struct Agent {
    pub socket: PathBuf,
    pub first_key: Option<WantedKey>,
}

/// What `agent_identity` names: a public key, a key's comment, or the path of either half of a key.
pub struct WantedKey {
    pub written: String,
    /// Where the public and the private half are, if it is a path.
    pub files: [PathBuf; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetPlatform {
    Unix,
    Windows,
}

impl TargetPlatform {
    /// A path as one word of a remote command.
    pub fn quote(self, path: &str) -> Result<String, ProvisionFailure> {
        let path = if path.starts_with('-') { &format!("./{path}") } else { path };
        let plain = |c: char| c.is_alphanumeric() || r"_-.:/\".contains(c);
        let quoted = match self {
            TargetPlatform::Unix => shlex::try_quote(path).ok().map(String::from),
            TargetPlatform::Windows if path.chars().all(plain) => Some(path.into()),
            // Between quotes, cmd.exe still expands `%`.
            TargetPlatform::Windows => (!path.contains(['"', '%', '\n', '\r', '\0'])).then(|| format!("\"{path}\"")),
        };
        quoted.ok_or_else(|| {
            ProvisionFailure::new("A remote path holds a character that its shell cannot be given.")
                .quoting("Path", path)
        })
    }
}

pub struct Connection {
    pub target: Hop,
    pub bastion: Option<Hop>,
    pub proxy: Option<Proxy>,
    pub agent: Option<Agent>,
    pub timeout: Duration,
    pub script_path: String,
    pub platform: TargetPlatform,
}

impl Connection {
    pub fn of(environment: &Environment, run: &ProvisionerRun<'_>) -> Result<Connection, ProvisionFailure> {
        Connection::read(environment, &ConnectionBlock { block: run.connection, secret: run.secret_connection })
    }

    fn read(environment: &Environment, arguments: &ConnectionBlock<'_>) -> Result<Connection, ProvisionFailure> {
        let block = arguments.block;
        if block.is_null() {
            return Err(ProvisionFailure::new("It has no connection, so there is no machine to reach.")
                .hint("Add a `connection { host = ... }` block to the resource or to the provisioner."));
        }
        if let Some(problem) = validate(block).pop() {
            return Err(ProvisionFailure::new(format!(
                "{}. {}",
                problem.diagnostic.summary, problem.diagnostic.detail
            )));
        }
        let platform = if text(block, "target_platform") == Some("windows") {
            TargetPlatform::Windows
        } else {
            TargetPlatform::Unix
        };
        let default_script_path = match platform {
            TargetPlatform::Unix => "/tmp/terraform_%RAND%.sh",
            TargetPlatform::Windows => "C:/windows/temp/terraform_%RAND%.cmd",
        };
        let timeout = match text(block, "timeout").map(str::parse::<jiff::SignedDuration>) {
            // A negative timeout counts as zero.
            Some(Ok(timeout)) => timeout.try_into().unwrap_or_default(),
            Some(Err(_)) | None => DEFAULT_TIMEOUT,
        };
        let target = arguments.target()?;
        Ok(Connection {
            bastion: arguments.bastion(&target),
            target,
            proxy: arguments.proxy()?,
            agent: arguments.agent(environment)?,
            timeout,
            script_path: text(block, "script_path").unwrap_or(default_script_path).into(),
            platform,
        })
    }

    /// The lines that open a `remote-exec`, as Terraform prints them.
    pub fn announcement(&self) -> String {
        let about = |heading: &str, hop: &Hop| {
            vec![
                heading.to_owned(),
                format!("  Host: {}", hop.endpoint.host),
                format!("  User: {}", hop.user),
                format!("  Password: {}", hop.password.is_some()),
                format!("  Private key: {}", hop.private_key.is_some()),
                format!("  Certificate: {}", hop.certificate.is_some()),
                format!("  SSH Agent: {}", self.agent.is_some()),
                format!("  Checking Host Key: {}", hop.host_key.is_some()),
            ]
        };
        let mut lines = about("Connecting to remote host via SSH...", &self.target);
        lines.push(format!(
            "  Target Platform: {}",
            if self.platform == TargetPlatform::Unix { "unix" } else { "windows" }
        ));
        if let Some(bastion) = &self.bastion {
            lines.extend(about("Using configured bastion host...", bastion));
        }
        if let Some(Proxy { endpoint, .. }) = &self.proxy {
            lines.push("Using configured proxy host...".into());
            lines.push(format!("  ProxyHost: {}", endpoint.host));
            lines.push(format!("  ProxyPort: {}", endpoint.port));
        }
        lines.join("\n")
    }
}

/// A merged `connection` block, and the names of its arguments that are secret.
struct ConnectionBlock<'a> {
    block: &'a Value,
    secret: &'a [Arc<str>],
}

impl ConnectionBlock<'_> {
    fn owned(&self, name: &str) -> Option<String> {
        text(self.block, name).map(String::from)
    }

    fn shown<T>(&self, name: &str, value: Option<T>) -> Option<Redactable<T>> {
        Some(Redactable { value: value?, secret: self.secret.iter().any(|secret| &**secret == name) })
    }

    fn host(&self, name: &str) -> Option<Redactable<String>> {
        self.shown(name, text(self.block, name).map(|host| host.trim_matches(['[', ']']).into()))
    }

    fn port(&self, name: &str) -> Option<Redactable<u16>> {
        self.shown(name, schema::port(self.block, name).ok()?)
    }

    fn target(&self) -> Result<Hop, ProvisionFailure> {
        let host = self.host("host").ok_or_else(|| {
            ProvisionFailure::new("The connection's host is empty or null.")
                .hint("Check that the machine has the address that `host` refers to.")
        })?;
        Ok(Hop {
            prefix: "",
            endpoint: Endpoint { host, port: self.port("port").unwrap_or(Redactable { value: 22, secret: false }) },
            user: self.shown("user", self.owned("user")).unwrap_or(Redactable { value: "root".into(), secret: false }),
            password: self.owned("password"),
            private_key: self.owned("private_key"),
            certificate: self.owned("certificate"),
            host_key: self.owned("host_key"),
        })
    }

    fn bastion(&self, target: &Hop) -> Option<Hop> {
        let own_key = self.owned("bastion_private_key");
        let shares_key = own_key.is_none() || own_key == target.private_key;
        let inherited_certificate = if shares_key { target.certificate.clone() } else { None };
        Some(Hop {
            prefix: "bastion_",
            endpoint: Endpoint {
                host: self.host("bastion_host")?,
                port: self.port("bastion_port").unwrap_or_else(|| target.endpoint.port.clone()),
            },
            user: self.shown("bastion_user", self.owned("bastion_user")).unwrap_or_else(|| target.user.clone()),
            password: self.owned("bastion_password").or_else(|| target.password.clone()),
            private_key: own_key.or_else(|| target.private_key.clone()),
            certificate: self.owned("bastion_certificate").or(inherited_certificate),
            // Terraform checks a bastion against `host_key`. Falling back to it keeps that check.
            host_key: self.owned("bastion_host_key").or_else(|| target.host_key.clone()),
        })
    }

    fn proxy(&self) -> Result<Option<Proxy>, ProvisionFailure> {
        let Some(host) = self.host("proxy_host") else { return Ok(None) };
        let port = self
            .port("proxy_port")
            .ok_or_else(|| ProvisionFailure::new("The connection has a proxy_host but no proxy_port."))?;
        Ok(Some(Proxy {
            socks: text(self.block, "proxy_scheme") == Some("socks5"),
            endpoint: Endpoint { host, port },
            credentials: self
                .owned("proxy_user_name")
                .map(|user| (user, self.owned("proxy_user_password").unwrap_or_default())),
        }))
    }

    fn agent(&self, environment: &Environment) -> Result<Option<Agent>, ProvisionFailure> {
        let is_wanted = flag(self.block, "agent");
        let usual = USUAL_SSH_AGENT.filter(|_| is_wanted == Some(true)).map(PathBuf::from);
        match (is_wanted, environment_path(environment, "SSH_AUTH_SOCK").or(usual)) {
            (Some(true), None) => {
                Err(ProvisionFailure::new("The connection asks for an SSH agent, but SSH_AUTH_SOCK is not set.")
                    .hint("Start one with `eval $(ssh-agent)` and `ssh-add`, or remove `agent = true`."))
            }
            (Some(false), _) | (None, None) => Ok(None),
            (_, Some(socket)) => {
                Ok(Some(Agent { socket: environment.locate(socket), first_key: self.wanted_key(environment) }))
            }
        }
    }

    fn wanted_key(&self, environment: &Environment) -> Option<WantedKey> {
        let written = self.owned("agent_identity")?;
        let files = [environment.locate(format!("{written}.pub")), environment.locate(&written)];
        Some(WantedKey { written, files })
    }
}
