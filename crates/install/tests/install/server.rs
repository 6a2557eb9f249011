//! An HTTP server on loopback that gives scripted answers, and remembers its requests.

use std::collections::{BTreeMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::mpsc::Sender;

use parking_lot::Mutex;

#[derive(Clone)]
pub enum Answer {
    Body(Vec<u8>),
    /// A status, and any headers on further lines.
    Head(String),
    /// Half of the body, then the connection closes.
    Cut(Vec<u8>),
    /// Half of the body and a signal, then nothing until the client goes away.
    Stalled(Vec<u8>, Sender<()>),
}

#[derive(Default)]
struct State {
    /// Each path's answers in turn. The last one repeats.
    answers: BTreeMap<String, VecDeque<Answer>>,
    requests: Vec<String>,
}

pub struct Server {
    pub base: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start() -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server { base: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = server.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                std::thread::spawn(move || respond(stream, &state));
            }
        });
        server
    }

    pub fn put(&self, path: &str, body: impl Into<Vec<u8>>) {
        self.script(path, [Answer::Body(body.into())]);
    }

    pub fn script(&self, path: &str, answers: impl Into<VecDeque<Answer>>) {
        self.state.lock().answers.insert(path.to_owned(), answers.into());
    }

    pub fn body(&self, path: &str) -> Vec<u8> {
        let Some(Answer::Body(body)) = self.state.lock().answers[path].back().cloned() else { panic!("{path}") };
        body
    }

    /// The heads of the requests whose first line holds `text`.
    pub fn requests(&self, text: &str) -> Vec<String> {
        self.state.lock().requests.iter().filter(|head| head.lines().next().unwrap().contains(text)).cloned().collect()
    }
}

fn respond(mut stream: TcpStream, state: &Mutex<State>) -> std::io::Result<()> {
    let lines: Vec<String> =
        BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some(path) = lines.first().and_then(|line| line.split([' ', '?']).nth(1)) else { return Ok(()) };
    let answer = {
        let mut state = state.lock();
        state.requests.push(lines.join("\n"));
        state.answers.get_mut(path).and_then(|all| if all.len() > 1 { all.pop_front() } else { all.front().cloned() })
    };
    let answer = answer.unwrap_or(Answer::Head("404 Not Found".into()));
    let (head, body, sent) = match &answer {
        Answer::Body(body) => ("200 OK", &body[..], body.len()),
        Answer::Head(head) => (&head[..], &[][..], 0),
        Answer::Cut(body) | Answer::Stalled(body, _) => ("200 OK", &body[..], body.len() / 2),
    };
    write!(stream, "HTTP/1.1 {head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len())?;
    stream.write_all(&body[..sent])?;
    if let Answer::Stalled(_, signal) = answer {
        signal.send(()).unwrap();
        stream.read_to_end(&mut Vec::new())?;
    }
    Ok(())
}
