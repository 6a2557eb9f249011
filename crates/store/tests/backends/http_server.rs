//! A state server that behaves as GitLab's does.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};

/// "ci:hunter2"
const LOGIN: &str = "authorization: Basic Y2k6aHVudGVyMg==";

#[derive(Default)]
struct Server {
    state: Option<String>,
    lock: Option<String>,
}

/// Its address, and the first line of each request.
pub fn start() -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        let mut server = Server::default();
        for stream in listener.incoming() {
            let first_line = server.serve(&stream.unwrap());
            if sender.send(first_line).is_err() {
                return;
            }
        }
    });
    (url, requests)
}

fn id(info: &str) -> String {
    serde_json::from_str::<serde_json::Value>(info).unwrap()["ID"].as_str().unwrap().to_owned()
}

impl Server {
    fn serve(&mut self, mut stream: &TcpStream) -> String {
        let mut reader = BufReader::new(stream);
        let head: Vec<String> =
            reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap_or("0");
        let mut body = String::new();
        reader.take(length.parse().unwrap()).read_to_string(&mut body).unwrap();
        let (status, answer) =
            if head.iter().any(|line| line == LOGIN) { self.answer(&head[0], body) } else { (401, None) };
        let answer = answer.unwrap_or_default();
        write!(stream, "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{answer}", answer.len())
            .unwrap();
        head[0].clone()
    }

    fn answer(&mut self, line: &str, body: String) -> (u16, Option<String>) {
        let holder = self.lock.as_deref().map(id);
        match line.split([' ', '?']).collect::<Vec<_>>()[..2] {
            ["GET", "/state"] => return (if self.state.is_some() { 200 } else { 404 }, self.state.clone()),
            ["POST", "/state"] if holder.as_ref().is_none_or(|id| line.contains(&format!("ID={id}"))) => {
                self.state = Some(body)
            }
            ["POST", "/lock"] if holder.is_none() => self.lock = Some(body),
            ["DELETE", "/lock"] if holder == Some(id(&body)) => self.lock = None,
            _ => return (409, self.lock.clone()),
        }
        (200, None)
    }
}
