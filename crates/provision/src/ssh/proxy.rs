//! Tunnels through HTTP and SOCKS5 proxies.
//!
//! An SSH server speaks first, so its greeting may follow the proxy's answer in one packet. Nothing here reads past
//! that answer, which the tunnels of HTTP libraries do.

use std::io;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::connection::{Endpoint, Proxy};
use crate::failure::ProvisionFailure;

const LONGEST_ANSWER: usize = 16 << 10;

pub async fn tunnel(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    proxy: &Proxy,
    to: &Endpoint,
) -> Result<(), ProvisionFailure> {
    let host = &to.host.value;
    let port = to.port.value;
    let credentials = proxy.credentials.as_ref();
    let opened = if proxy.socks {
        socks(stream, host, port, credentials).await
    } else {
        http(stream, host, port, credentials).await
    };
    opened.map_err(|error| {
        ProvisionFailure::new(format!("the proxy at {} gave no tunnel to {to}: {error}.", proxy.endpoint))
    })
}

async fn http(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    host: &str,
    port: u16,
    credentials: Option<&(String, String)>,
) -> io::Result<()> {
    if host.contains(|c: char| c.is_whitespace() || c.is_control()) {
        return Err(io::Error::other("that is not a host name"));
    }
    let authority = if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
    let login = match credentials {
        Some((user, password)) => {
            format!("Proxy-Authorization: Basic {}\r\n", STANDARD.encode(format!("{user}:{password}")))
        }
        None => String::new(),
    };
    stream.write_all(format!("CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n{login}\r\n").as_bytes()).await?;
    let mut answer = Vec::new();
    while !answer.ends_with(b"\r\n\r\n") && answer.len() < LONGEST_ANSWER {
        answer.push(stream.read_u8().await?);
    }
    match String::from_utf8_lossy(&answer).split_whitespace().nth(1).and_then(|status| status.parse().ok()) {
        Some(200..300) => Ok(()),
        Some(407) => Err(io::Error::other("it wants the right proxy_user_name and proxy_user_password")),
        Some(status) => Err(io::Error::other(format!("it answered with status {status}"))),
        None => Err(io::Error::other("it does not speak HTTP")),
    }
}

/// RFC 1928, with the passwords of RFC 1929.
async fn socks(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    host: &str,
    port: u16,
    credentials: Option<&(String, String)>,
) -> io::Result<()> {
    let counted = |text: &str| match u8::try_from(text.len()) {
        Ok(length) => Ok([&[length], text.as_bytes()].concat()),
        Err(_) => Err(io::Error::other("a name or password is longer than 255 bytes")),
    };
    let wrong_login = || io::Error::other("it wants the right proxy_user_name and proxy_user_password");
    // Version 5 is followed by the number of ways to log in, and the ways: 0 is none, and 2 a password.
    stream.write_all(if credentials.is_some() { &[5, 2, 0, 2] } else { &[5, 1, 0] }).await?;
    match (stream.read_u16().await?.to_be_bytes(), credentials) {
        ([5, 0], _) => {}
        ([5, 2], Some((user, password))) => {
            stream.write_all(&[vec![1], counted(user)?, counted(password)?].concat()).await?;
            if stream.read_u16().await?.to_be_bytes()[1] != 0 {
                return Err(wrong_login());
            }
        }
        ([5, _], _) => return Err(wrong_login()),
        _ => return Err(io::Error::other("it does not speak SOCKS5")),
    }
    // This asks for a connection (1) to a host by its name (3). The answer ends in an address and a port.
    stream.write_all(&[&[5, 1, 0, 3], &*counted(host)?, &port.to_be_bytes()].concat()).await?;
    let address_length = match stream.read_u32().await?.to_be_bytes() {
        [_, 0, _, 1] => 4,
        [_, 0, _, 4] => 16,
        [_, 0, _, _] => usize::from(stream.read_u8().await?),
        [_, code, ..] => return Err(io::Error::other(format!("it answered with code {code}"))),
    };
    stream.read_exact(&mut vec![0; address_length + 2]).await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What was sent, and what was left unread.
    async fn through(use_socks: bool, answer: &[u8]) -> io::Result<(Vec<u8>, &[u8])> {
        let mut stream = tokio::io::join(answer, Vec::new());
        let login = Some(&("u".to_owned(), "p".to_owned()));
        if use_socks {
            socks(&mut stream, "h", 22, login).await?
        } else {
            http(&mut stream, "::1", 22, login).await?
        }
        let (unread, sent) = stream.into_inner();
        Ok((sent, unread))
    }

    #[tokio::test]
    async fn the_servers_greeting_is_left_unread() {
        let request = b"CONNECT [::1]:22 HTTP/1.1\r\nHost: [::1]:22\r\nProxy-Authorization: Basic dTpw\r\n\r\n";
        assert_eq!(through(false, b"HTTP/1.0 200 OK\r\n\r\nSSH").await.unwrap(), (request.to_vec(), &b"SSH"[..]));
        let request = b"\x05\x02\0\x02\x01\x01u\x01p\x05\x01\0\x03\x01h\0\x16";
        assert_eq!(
            through(true, b"\x05\x02\x01\0\x05\0\0\x01\0\0\0\0\0\0SSH").await.unwrap(),
            (request.to_vec(), &b"SSH"[..])
        );
    }

    #[tokio::test]
    async fn a_refused_login_names_the_arguments() {
        for (use_socks, answer) in [(false, &b"HTTP/1.1 407 No\r\n\r\n"[..]), (true, b"\x05\x02\x01\x01")] {
            assert!(through(use_socks, answer).await.unwrap_err().to_string().contains("proxy_user_password"));
        }
    }
}
