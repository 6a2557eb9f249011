//! The line with which a plugin says where it listens: `1|5|unix|/tmp/plugin123|grpc|`, or
//! `1|5|tcp|127.0.0.1:10000|grpc|CERTIFICATE`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use crate::protocol::Protocol;

pub const HANDSHAKE_LIMIT: Duration = Duration::from_secs(60);

#[derive(Debug, PartialEq, Eq)]
pub struct Handshake {
    pub protocol: Protocol,
    pub place: Place,
    /// In DER. A plugin has one only if it was given ours.
    pub certificate: Option<Vec<u8>>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Place {
    Socket(PathBuf),
    Port(SocketAddr),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadHandshake {
    #[error("It printed {0:?} in place of a plugin's greeting.")]
    NoGreeting(String),
    #[error("It speaks plugin protocol {0}. Terrane speaks 5 and 6, over gRPC.")]
    UnknownProtocol(String),
    #[error("It listens on {network} at {address}, which is neither a socket nor a port of this machine alone.")]
    NotLocal { network: String, address: String },
    #[error("Its greeting holds a certificate that is not Base64.")]
    Certificate,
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
        let place = match (network, address.parse::<SocketAddr>()) {
            ("unix", _) => Place::Socket(address.into()),
            ("tcp", Ok(port)) if port.ip().is_loopback() => Place::Port(port),
            _ => return Err(BadHandshake::NotLocal { network: network.into(), address: address.into() }),
        };
        let certificate = match rest.get(1) {
            None | Some(&"") => None,
            Some(text) => Some(STANDARD_NO_PAD.decode(text).map_err(|_| BadHandshake::Certificate)?),
        };
        Ok(Handshake { protocol, place, certificate })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_grpc_on_this_machine_is_accepted() {
        let on_socket = Handshake { protocol: Protocol::Six, place: Place::Socket("/tmp/p".into()), certificate: None };
        assert_eq!(Handshake::parse("1|6|unix|/tmp/p|grpc|\n"), Ok(on_socket));
        let place = Place::Port(([127, 0, 0, 1], 10000).into());
        let on_port = Handshake { protocol: Protocol::Five, place, certificate: Some(b"ab".into()) };
        assert_eq!(Handshake::parse("1|5|tcp|127.0.0.1:10000|grpc|YWI|true\r\n"), Ok(on_port));
        for (line, cause) in [
            ("Usage: tool", "in place of"),
            ("1|4|unix|/tmp/p|netrpc|", "protocol 4"),
            ("1|7|unix|/tmp/p|grpc|", "protocol 7"),
            ("1|5|tcp|0.0.0.0:10000|grpc|YWI", "listens on tcp at 0.0.0.0"),
            ("1|5|udp|127.0.0.1:10000|grpc|", "listens on udp"),
            ("1|5|tcp|127.0.0.1:10000|grpc|?", "not Base64"),
        ] {
            assert!(Handshake::parse(line).unwrap_err().to_string().contains(cause), "{line}");
        }
    }
}
