//! `TF_REATTACH_PROVIDERS`: providers that someone else runs, usually under a debugger or in their own tests.

use std::collections::BTreeMap;
use std::io;

use serde::Deserialize;
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_model::ProviderSource;
use tokio::net::TcpStream;

use super::PluginConnection;
use super::failure::StartFailure;
use crate::protocol::Protocol;
use crate::protocol::grpc::Channel;

pub const VARIABLE: &str = "TF_REATTACH_PROVIDERS";

/// Where a provider that is already running listens, and what it speaks.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq)]
// `expecting` is what the message about a malformed setting calls this.
#[serde(rename_all = "PascalCase", expecting = "struct Target")]
pub struct Reattachment {
    #[serde(default)]
    protocol_version: u8,
    addr: Address,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Eq)]
#[serde(tag = "Network", content = "String", rename_all = "lowercase")]
enum Address {
    Unix(String),
    Tcp(String),
}

pub fn parse(setting: &str) -> Result<BTreeMap<ProviderSource, Reattachment>, Diagnostic> {
    if setting.is_empty() {
        return Ok(BTreeMap::new());
    }
    serde_json::from_str(setting).map_err(|error| {
        Diagnostic::error(format!("Invalid {VARIABLE}"))
            .detail(format!("{error}."))
            .hint("Set it to exactly what the provider printed when it started in debug mode, or unset it.")
    })
}

impl Reattachment {
    pub(super) async fn connect(self, environment: Environment) -> Result<PluginConnection, StartFailure> {
        // Providers from before protocol 6 give no version.
        let version = if self.protocol_version == 0 { 5 } else { self.protocol_version };
        let protocol = Protocol::numbered(version).ok_or(StartFailure::ReattachedProtocol(version))?;
        match self.addr.open(&environment).await {
            Ok(channel) => Ok(PluginConnection { channel, protocol, supervision: None }),
            Err(error) => {
                let (Address::Unix(address) | Address::Tcp(address)) = self.addr;
                Err(StartFailure::ReattachedUnreachable { address, error })
            }
        }
    }
}

impl Address {
    async fn open(&self, environment: &Environment) -> io::Result<Channel> {
        let opened = match self {
            Address::Unix(path) => Channel::open(terrane_os::socket::connect(&environment.locate(path)).await?).await,
            Address::Tcp(address) => {
                let socket = TcpStream::connect(address).await?;
                socket.set_nodelay(true)?;
                Channel::open(socket).await
            }
        };
        opened.map_err(io::Error::other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_setting_is_read_as_providers_print_it() {
        let printed = r#"{"hashicorp/random":{"Protocol":"grpc","ProtocolVersion":6,"Pid":7,"Test":true,
            "Addr":{"Network":"unix","String":"/tmp/plugin1"}}}"#;
        let expected = Reattachment { protocol_version: 6, addr: Address::Unix("/tmp/plugin1".into()) };
        assert_eq!(parse(printed).unwrap()[&ProviderSource::implied("random")], expected);
        assert!(parse(&printed.replace("unix", "udp")).unwrap_err().detail.contains("udp"));
    }
}
