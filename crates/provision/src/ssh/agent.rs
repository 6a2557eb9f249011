//! The user's SSH agent, which is reached through a Unix socket or a named pipe.

use std::io;
use std::path::PathBuf;

use russh::Channel;
use russh::client::Msg;
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use russh::keys::{self, PublicKey};
use terrane_os::socket::{self, LocalStream};

use crate::connection::{Agent, WantedKey};

/// The agent and its keys, with the one that `agent_identity` names first.
pub async fn open(agent: &Agent) -> Result<(AgentClient<LocalStream>, Vec<AgentIdentity>), keys::Error> {
    let mut client = AgentClient::connect(socket::connect(&agent.socket).await?);
    let mut identities = client.request_identities().await?;
    if let Some(wanted) = &agent.first_key {
        let key = public_key(wanted);
        identities.sort_by_key(|identity| {
            let by_key = key.as_ref().is_some_and(|key| key.key_data() == identity.public_key().key_data());
            let comment = identity.comment();
            let by_comment = comment == wanted.written || comment.ends_with(&format!("/{}", wanted.written));
            !(by_key || by_comment)
        });
    }
    Ok((client, identities))
}

fn public_key(wanted: &WantedKey) -> Option<PublicKey> {
    if let Some(key) = public_half(&wanted.written) {
        return Some(key);
    }
    wanted.files.iter().find_map(|file| public_half(&std::fs::read_to_string(file).ok()?))
}

/// `text` may be either half of a key.
fn public_half(text: &str) -> Option<PublicKey> {
    match PublicKey::from_openssh(text.trim()) {
        Ok(key) => Some(key),
        Err(_) => Some(keys::decode_secret_key(text, None).ok()?.public_key().clone()),
    }
}

pub async fn forward(path: PathBuf, channel: Channel<Msg>) -> io::Result<()> {
    let mut agent = socket::connect(&path).await?;
    tokio::io::copy_bidirectional(&mut agent, &mut channel.into_stream()).await.map(drop)
}
