//! Logging in: by key or certificate, by password, and through the agent, in that order.

use russh::client::{AuthResult, Handle, KeyboardInteractiveAuthResponse as Dialogue};
use russh::keys::agent::AgentIdentity;
use russh::keys::{Algorithm, HashAlg, PrivateKeyWithHashAlg};
use russh::{MethodKind, MethodSet};

use super::agent;
use super::route::SshHandler;
use crate::connection::{Agent, Hop, Identity};
use crate::failure::ProvisionFailure;

/// A server that keeps asking wants something other than the password.
const MOST_QUESTIONS: usize = 8;

pub async fn log_in(
    handle: &mut Handle<SshHandler>,
    hop: &Hop,
    identity: Option<&Identity>,
    agent: Option<&Agent>,
) -> Result<(), ProvisionFailure> {
    let mut login = Login { handle, user: &hop.user.value, offered: MethodSet::empty(), refusals: Vec::new() };
    match login.try_all(identity, hop.password.as_deref(), agent).await {
        Ok(true) => return Ok(()),
        Ok(false) => {}
        Err(_) => login.refusals.push("the server hung up".into()),
    }
    let prefix = hop.prefix;
    let mut refusals = login.refusals;
    if refusals.is_empty() {
        refusals.push(format!("no {prefix}private_key, {prefix}password or agent to log in with"));
    }
    let offered: Vec<&str> = login.offered.iter().map(<&str>::from).collect();
    let offered =
        if offered.is_empty() { String::new() } else { format!(" The server accepts: {}.", offered.join(", ")) };
    Err(ProvisionFailure::new(format!(
        "{}, as user {} at {}.{offered}",
        refusals.join(" and "),
        hop.user,
        hop.endpoint
    ))
    .hint(format!("Check `{prefix}user`, and that the machine lets that user in with these credentials.")))
}

/// One attempt to log in, with what the server has offered and refused so far.
struct Login<'a> {
    handle: &'a mut Handle<SshHandler>,
    user: &'a str,
    offered: MethodSet,
    refusals: Vec<String>,
}

type Accepted = Result<bool, russh::Error>;

impl Login<'_> {
    async fn try_all(
        &mut self,
        identity: Option<&Identity>,
        password: Option<&str>,
        agent: Option<&Agent>,
    ) -> Accepted {
        let result = self.handle.authenticate_none(self.user).await?;
        if self.note(result, None) {
            return Ok(true);
        }
        if let Some(identity) = identity
            && self.by_key(identity).await?
        {
            return Ok(true);
        }
        // A server that wants a key and then a password offers the password only once it has the key.
        let offers_password =
            [MethodKind::Password, MethodKind::KeyboardInteractive].iter().any(|kind| self.offered.contains(kind));
        if offers_password && self.by_password(password).await? {
            return Ok(true);
        }
        if self.by_agent(agent).await? {
            return Ok(true);
        }
        Ok(!offers_password && self.by_password(password).await?)
    }

    /// Whether the server has let us in. If not, it notes that `what` was refused.
    fn note(&mut self, result: AuthResult, what: Option<&str>) -> bool {
        let AuthResult::Failure { remaining_methods, partial_success } = result else { return true };
        if !remaining_methods.is_empty() {
            self.offered = remaining_methods;
        }
        let outcome = if partial_success { "accepted but not enough" } else { "rejected" };
        if let Some(what) = what {
            let refusal = format!("{what} {outcome}");
            if !self.refusals.contains(&refusal) {
                self.refusals.push(refusal);
            }
        }
        false
    }

    async fn hash_for(&self, algorithm: Algorithm) -> Result<Option<HashAlg>, russh::Error> {
        Ok(if algorithm.is_rsa() { self.handle.best_supported_rsa_hash().await?.flatten() } else { None })
    }

    async fn by_key(&mut self, identity: &Identity) -> Accepted {
        let key = PrivateKeyWithHashAlg::new(identity.key.clone(), self.hash_for(identity.key.algorithm()).await?);
        let (result, what) = match identity.certificate.clone() {
            Some(certificate) => {
                (self.handle.authenticate_openssh_cert(self.user, key, certificate).await?, "certificate")
            }
            None => (self.handle.authenticate_publickey(self.user, key).await?, "key"),
        };
        Ok(self.note(result, Some(what)))
    }

    async fn by_password(&mut self, password: Option<&str>) -> Accepted {
        let Some(password) = password else { return Ok(false) };
        let interactive = self.offered.contains(&MethodKind::KeyboardInteractive);
        if self.offered.contains(&MethodKind::Password) {
            let result = self.handle.authenticate_password(self.user, password).await?;
            if self.note(result, Some("password")) {
                return Ok(true);
            }
        } else if !interactive {
            self.refusals.push("password not allowed".into());
        }
        Ok(interactive && self.by_dialogue(password).await?)
    }

    async fn by_dialogue(&mut self, password: &str) -> Accepted {
        let mut dialogue = self.handle.authenticate_keyboard_interactive_start(self.user, None).await?;
        for _ in 0..MOST_QUESTIONS {
            let answers = match dialogue {
                Dialogue::Success => return Ok(true),
                Dialogue::Failure { remaining_methods, partial_success } => {
                    return Ok(self.note(AuthResult::Failure { remaining_methods, partial_success }, Some("password")));
                }
                Dialogue::InfoRequest { prompts, .. } => vec![password.to_owned(); prompts.len()],
            };
            dialogue = self.handle.authenticate_keyboard_interactive_respond(answers).await?;
        }
        self.refusals.push("password rejected".into());
        Ok(false)
    }

    async fn by_agent(&mut self, agent: Option<&Agent>) -> Accepted {
        let Some(agent) = agent else { return Ok(false) };
        let Ok((mut client, identities)) = agent::open(agent).await else {
            self.refusals.push("no agent answers at SSH_AUTH_SOCK".into());
            return Ok(false);
        };
        if identities.is_empty() {
            self.refusals.push("the agent holds no keys".into());
        }
        for identity in identities {
            let hash = self.hash_for(identity.public_key().algorithm()).await?;
            let signed = match identity {
                AgentIdentity::PublicKey { key, .. } => {
                    self.handle.authenticate_publickey_with(self.user, key, hash, &mut client).await
                }
                AgentIdentity::Certificate { certificate, .. } => {
                    self.handle.authenticate_certificate_with(self.user, certificate, hash, &mut client).await
                }
            };
            let Ok(result) = signed else {
                self.refusals.push("the agent's keys could not all be tried".into());
                return Ok(false);
            };
            if self.note(result, Some("agent's key")) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
