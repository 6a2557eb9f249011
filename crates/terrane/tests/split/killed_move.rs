//! Kills `state mv -to-root` after each of its writes, from the server that holds both states.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::checkout::Checkout;

const MOVE: &str = "-chdir=old state mv -to-root=../new terraform_data.box terraform_data.box";
const BLOCK: &str = "resource \"terraform_data\" \"box\" { count = 2 }\n";
const WRITES: usize = 4;

#[derive(Default)]
struct Server {
    states: HashMap<String, Vec<u8>>,
    /// It is killed once this many more writes are stored.
    victim: Option<(Child, usize)>,
}

#[test]
fn a_killed_move_keeps_each_object_from_every_plan_and_can_be_finished() {
    for writes in 1..WRITES {
        let (checkout, ids) = killed_after(writes);
        // Each root now has no block for what it may hold.
        checkout.write("new/box.tf", "");
        let refused = checkout.attempt("apply -all -auto-approve");
        let told = String::from_utf8(refused.stderr).unwrap();
        assert!(!refused.status.success() && told.contains("state mv -to-root='../new'"), "after {writes}: {told}");

        checkout.write("new/box.tf", BLOCK);
        checkout.run(MOVE);
        assert_eq!(ids_in(&checkout, "new"), ids, "after {writes}");
        checkout.run("plan -all -detailed-exitcode");
    }
}

#[test]
fn a_killed_move_can_be_undone_while_the_source_has_the_objects() {
    for writes in 1..=2 {
        let (checkout, ids) = killed_after(writes);
        checkout.run(&MOVE.replace(" mv ", " mv -undo "));
        assert_eq!((ids_in(&checkout, "old"), ids_in(&checkout, "new")), (ids, Vec::new()), "after {writes}");
    }
}

/// Also gives the ids of the objects that were to move.
fn killed_after(writes: usize) -> (Checkout, Vec<String>) {
    let (checkout, server) = (Checkout::new(), Arc::new(Mutex::new(Server::default())));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    for root in ["old", "new"] {
        let address = format!("http://{}/{root}", listener.local_addr().unwrap());
        checkout.write(
            &format!("{root}/main.tf"),
            &format!("terraform {{\n  backend \"http\" {{ address = {address:?} }}\n}}\n"),
        );
    }
    let served = server.clone();
    std::thread::spawn(move || listener.incoming().flatten().for_each(|client| drop(answer(&client, &served))));
    checkout.write("old/box.tf", BLOCK);
    checkout.run("init -all");
    checkout.run("apply -all -auto-approve");
    let ids = ids_in(&checkout, "old");
    checkout.write("old/box.tf", "");
    checkout.write("new/box.tf", BLOCK);

    let mut held = server.lock();
    let mut moving = checkout.command(MOVE).stdout(Stdio::piped()).spawn().unwrap();
    let mut printed = moving.stdout.take().unwrap();
    held.victim = Some((moving, writes));
    drop(held);
    assert_eq!(printed.read_to_end(&mut Vec::new()).unwrap(), 0, "the move was not killed");
    (checkout, ids)
}

fn ids_in(checkout: &Checkout, root: &str) -> Vec<String> {
    checkout.objects([root.to_owned()]).values().map(|object| object["id"].to_string()).collect()
}

fn answer(mut client: &TcpStream, server: &Mutex<Server>) -> std::io::Result<()> {
    let mut request = BufReader::new(client);
    let head: Vec<String> =
        request.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    request.read_exact(&mut body)?;
    let Some((method, path)) = head.first().and_then(|line| line.split_once(' ')) else { return Ok(()) };

    let server = &mut *server.lock();
    if method == "POST" {
        server.states.insert(path.to_owned(), body);
        if let Some((_, left)) = &mut server.victim {
            *left -= 1;
        }
        if let Some((mut victim, _)) = server.victim.take_if(|(_, left)| *left == 0) {
            victim.kill()?;
            return victim.wait().map(drop);
        }
    }
    let (status, state) = server.states.get(path).map_or((404, &[][..]), |state| (200, state));
    write!(client, "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", state.len())?;
    client.write_all(state)
}
