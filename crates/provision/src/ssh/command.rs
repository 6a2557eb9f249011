//! Running a command on the other machine.

use std::time::Duration;

use russh::client::Msg;
use russh::{Channel, ChannelMsg, Pty, Sig};
use tokio::time::timeout;

use super::{GRACE, SshSession};
use crate::failure::ProvisionFailure;
use crate::output::{Lines, PATIENCE};

const CONTROL_C: &[u8] = &[3];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Terminal {
    Xterm,
    None,
}

impl SshSession {
    /// Gives the exit status. A command has no time limit.
    pub async fn run(&self, command: &str, terminal: Terminal, lines: &mut Lines<'_>) -> Result<i32, ProvisionFailure> {
        let mut channel = self.logins.target.channel_open_session().await?;
        if self.forwards_agent {
            channel.agent_forward(false).await?;
        }
        if terminal == Terminal::Xterm {
            let modes = [(Pty::ECHO, 0), (Pty::TTY_OP_ISPEED, 14400), (Pty::TTY_OP_OSPEED, 14400)];
            channel.request_pty(false, "xterm", 40, 80, 0, 0, &modes).await?;
        }
        channel.exec(true, command).await?;
        // On a terminal, input stays open for the Ctrl-C that may have to be typed. A command cannot tell.
        if terminal == Terminal::None {
            channel.eof().await?;
        }
        let outcome = self.cancelled.clone().limit(Duration::ZERO, follow(&mut channel, lines)).await;
        if outcome == Err(ProvisionFailure::interrupted()) {
            // When the terminal then closes, what is left of the command's group is hung up on.
            if terminal == Terminal::Xterm && channel.data(CONTROL_C).await.is_ok() {
                timeout(GRACE, follow(&mut channel, lines)).await.ok();
            }
            channel.signal(Sig::KILL).await.ok();
        }
        outcome
    }
}

/// Passes on the command's output until its channel closes, and gives its exit status.
async fn follow(channel: &mut Channel<Msg>, lines: &mut Lines<'_>) -> Result<i32, ProvisionFailure> {
    let mut outcome = Err(ProvisionFailure::new("The connection closed before the command had ended.")
        .hint("If it restarts the machine, delay that (`shutdown -r +1`) or set `on_failure = continue`."));
    loop {
        match timeout(PATIENCE, channel.wait()).await {
            Err(_) => lines.flush(),
            Ok(None | Some(ChannelMsg::Close)) => return outcome,
            Ok(Some(ChannelMsg::Data { data } | ChannelMsg::ExtendedData { data, .. })) => lines.push(&data),
            Ok(Some(ChannelMsg::ExitStatus { exit_status })) => outcome = Ok(exit_status as i32),
            Ok(Some(ChannelMsg::ExitSignal { signal_name, .. })) => {
                outcome = Err(ProvisionFailure::new(format!("The command was ended by SIG{signal_name:?}.")));
            }
            Ok(Some(ChannelMsg::Failure)) => {
                return Err(ProvisionFailure::new("The server does not let this user run commands."));
            }
            Ok(Some(_)) => {}
        }
    }
}
