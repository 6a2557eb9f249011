//! The line with which a plugin says where it listens: `1|5|unix|/tmp/plugin123|grpc|`.

use std::path::PathBuf;
use std::time::Duration;

use crate::protocol::Protocol;

pub const HANDSHAKE_LIMIT: Duration = Duration::from_secs(60);

#[derive(Debug, PartialEq, Eq)]
pub struct Handshake {
    pub protocol: Protocol,
    pub socket: PathBuf,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadHandshake {
    #[error("It printed {0:?} in place of a plugin's greeting.")]
    NoGreeting(String),
    #[error("It speaks plugin protocol {0}. Terrane speaks 5 and 6, over gRPC.")]
    UnknownProtocol(String),
    #[error("It listens on {network} at {address}, where other users could reach it.")]
    NotPrivate { network: String, address: String },
}

impl Handshake {
    pub fn parse(line: &str) -> Result<Handshake, BadHandshake> {
        let line = line.trim();
        let fields: Vec<&str> = line.split('|').collect();
        let ["1", version, network, address, ref rest @ ..] = fields[..] else {
            return Err(BadHandshake::NoGreeting(line.into()));
        };
        let protocol = match version.parse().ok().and_then(Protocol::numbered) {
            Some(protocol) if rest.first() == Some(&"grpc") => protocol,
            _ => return Err(BadHandshake::UnknownProtocol(version.into())),
        };
        if network != "unix" {
            return Err(BadHandshake::NotPrivate { network: network.into(), address: address.into() });
        }
        Ok(Handshake { protocol, socket: address.into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_grpc_on_a_unix_socket_is_accepted() {
        let expected = Handshake { protocol: Protocol::Six, socket: "/tmp/p".into() };
        assert_eq!(Handshake::parse("1|6|unix|/tmp/p|grpc|\n"), Ok(expected));
        for (line, cause) in [
            ("Usage: tool", "in place of"),
            ("1|4|unix|/tmp/p|netrpc|", "protocol 4"),
            ("1|7|unix|/tmp/p|grpc|", "protocol 7"),
            ("1|5|tcp|127.0.0.1:10000|grpc|", "listens on tcp"),
        ] {
            assert!(Handshake::parse(line).unwrap_err().to_string().contains(cause), "{line}");
        }
    }
}
