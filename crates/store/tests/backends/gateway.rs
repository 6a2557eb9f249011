//! A proxy in front of a test's own server, which fails as gateways, policies and look-alikes do.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use terrane_net::Url;
use terrane_net::tls::{ServerCheck, client_config};

/// In the clear, in a transaction of Consul, and compressed in a Secret.
const SIGNS_OF_A_STATE: [&str; 3] = [r#""serial""#, r#""Verb":"cas""#, r#""tfstate":"H4sI"#];

#[derive(Clone)]
pub struct Gateway {
    /// With no path.
    pub url: String,
    server: Url,
    rules: Arc<Mutex<Rules>>,
}

#[derive(Default)]
pub struct Rules {
    /// As a policy that allows only the state and its lock.
    pub refuses_pieces: bool,
    /// The next write of a state is answered with 504, and kept for `deliver_late`.
    pub delays_a_write: bool,
    /// The next write of a state is carried out, and answered with 504.
    pub loses_an_answer: bool,
    pub conditions: Conditions,
    /// After so many more requests, none gets through, as if the client had been killed.
    pub requests_left: Option<usize>,
    /// The whole of each request that stored a piece.
    pub pieces: Vec<String>,
    delayed: Option<String>,
}

/// What becomes of `If-Match` and `If-None-Match` on a state.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Conditions {
    #[default]
    Honoured,
    Ignored,
    Refused,
    NeverMet,
}

impl Gateway {
    /// `server` is a URL on loopback, and `port` may be 0.
    pub fn before(server: &str, port: u16) -> Gateway {
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let gateway = Gateway { url, server: server.parse().unwrap(), rules: Arc::default() };
        let serving = gateway.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let serving = serving.clone();
                std::thread::spawn(move || serving.serve(stream.unwrap()));
            }
        });
        gateway
    }

    pub fn rules(&self) -> MutexGuard<'_, Rules> {
        self.rules.lock()
    }

    pub fn deliver_late(&self) {
        let request = self.rules().delayed.take().expect("a write was delayed");
        self.forward(&request);
    }

    fn serve(&self, mut stream: TcpStream) {
        let mut reader = BufReader::new(&stream);
        let head: Vec<String> =
            reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap_or("0");
        let mut body = String::new();
        reader.take(length.parse().unwrap()).read_to_string(&mut body).unwrap();
        if !head.is_empty() {
            let _ = stream.write_all(&self.answer(head, &body));
        }
    }

    fn answer(&self, mut head: Vec<String>, body: &str) -> Vec<u8> {
        let mut rules = self.rules();
        if let Some(left) = &mut rules.requests_left {
            let Some(fewer) = left.checked_sub(1) else { return bare(400) };
            *left = fewer;
        }
        // Kubernetes has the name of a new object in the body.
        let is_piece = head[0].contains(".terrane-journal") || body.contains(".terrane-journal.");
        let is_state = !is_piece && SIGNS_OF_A_STATE.iter().any(|sign| body.contains(sign));
        let is_condition = |line: &String| line.starts_with("if-match") || line.starts_with("if-none-match");
        match rules.conditions {
            Conditions::Ignored if is_state => head.retain(|line| !is_condition(line)),
            Conditions::Refused if is_state && head.iter().any(is_condition) => return bare(501),
            Conditions::NeverMet if is_state && head.iter().any(is_condition) => return bare(412),
            _ => {}
        }
        let request = format!("{}\r\nconnection: close\r\n\r\n{body}", head.join("\r\n"));
        if is_piece && rules.refuses_pieces {
            return bare(403);
        }
        if is_piece && !body.is_empty() {
            rules.pieces.push(request.clone());
        }
        if is_state && std::mem::take(&mut rules.delays_a_write) {
            rules.delayed = Some(request);
            return bare(504);
        }
        let is_lost = is_state && std::mem::take(&mut rules.loses_an_answer);
        drop(rules);
        let answer = self.forward(&request);
        if is_lost { bare(504) } else { answer }
    }

    fn forward(&self, request: &str) -> Vec<u8> {
        let server = TcpStream::connect(self.server.authority()).unwrap();
        if self.server.scheme() == "http" {
            return exchange(server, request);
        }
        let config = Arc::new(client_config(ServerCheck::Nothing, None).unwrap());
        let session = rustls::ClientConnection::new(config, "localhost".try_into().unwrap()).unwrap();
        exchange(rustls::StreamOwned::new(session, server), request)
    }
}

fn exchange(mut server: impl Read + Write, request: &str) -> Vec<u8> {
    server.write_all(request.as_bytes()).unwrap();
    let mut answer = Vec::new();
    server.read_to_end(&mut answer).unwrap();
    answer
}

fn bare(status: u16) -> Vec<u8> {
    format!("HTTP/1.1 {status} -\r\nRetry-After: 0\r\nConnection: close\r\nContent-Length: 0\r\n\r\n").into_bytes()
}
