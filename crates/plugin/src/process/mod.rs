//! A plugin's process, from launch to shutdown.

mod child;
mod failure;
mod handshake;
mod last_words;
mod launch;
mod listener;
pub mod log;
mod memory;
pub mod reattach;
#[cfg(test)]
mod tests;
mod tls;
pub mod variables;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use prost::Message;
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use tokio::sync::{oneshot, watch};

use self::failure::{PluginEnding, StartFailure};
pub use self::launch::Program;
pub use self::memory::Allowance;
use self::memory::Claim;
use self::reattach::Reattachment;
use crate::io_thread;
use crate::protocol::grpc::{CallFailure, Channel, frame};
use crate::protocol::{Procedure, Protocol};

/// How long a plugin that has hung up gets to end, so that its exit status and last words can be shown.
const ENDING_LIMIT: Duration = Duration::from_secs(2);

struct PluginConnection {
    channel: Channel,
    protocol: Protocol,
    /// A process that someone else launched has none.
    supervision: Option<Supervision>,
}

struct Supervision {
    /// Dropping this shuts the plugin down, in the background.
    _release: oneshot::Sender<()>,
    _claim: Option<Claim>,
    ending: watch::Receiver<Option<PluginEnding>>,
}

/// A running plugin.
pub struct Plugin {
    /// What messages call it, such as `provider registry.terraform.io/hashicorp/aws`.
    title: Arc<str>,
    connection: PluginConnection,
}

impl Plugin {
    pub fn launch(title: Arc<str>, program: &Program) -> Result<Plugin, Diagnostic> {
        let hint = "Check that the plugin is executable, and built for this system and for Terraform 0.12 or later.";
        Plugin::start(title, launch::launch(program.clone())).map_err(|error| error.hint(hint))
    }

    pub fn attach(
        title: Arc<str>,
        environment: &Environment,
        reattachment: &Reattachment,
    ) -> Result<Plugin, Diagnostic> {
        let hint = format!("Start the provider again and copy what it prints, or unset {}.", reattach::VARIABLE);
        Plugin::start(title, reattachment.clone().connect(environment.clone())).map_err(|error| error.hint(hint))
    }

    fn start(
        title: Arc<str>,
        connect: impl Future<Output = Result<PluginConnection, StartFailure>> + Send + 'static,
    ) -> Result<Plugin, Diagnostic> {
        match io_thread::start(connect).recv().unwrap_or(Err(StartFailure::Abandoned)) {
            Ok(connection) => Ok(Plugin { title, connection }),
            Err(failure) => Err(Diagnostic::error(format!("Cannot start the {title}")).detail(failure.to_string())),
        }
    }

    pub fn protocol(&self) -> Protocol {
        self.connection.protocol
    }

    pub fn call<Response: Message + Default>(
        &self,
        call: Procedure,
        request: &impl Message,
    ) -> Result<Response, Diagnostic> {
        self.connection.channel.call(self.url(call), request).map_err(|failure| self.explain(call, failure))
    }

    /// Makes a call that older plugins do not know. Their answer counts as empty.
    pub fn call_if_known<Response: Message + Default>(
        &self,
        call: Procedure,
        request: &impl Message,
    ) -> Result<Response, Diagnostic> {
        match self.connection.channel.call(self.url(call), request) {
            Ok(response) => Ok(response),
            Err(CallFailure::Unimplemented) => Ok(Response::default()),
            Err(failure) => Err(self.explain(call, failure)),
        }
    }

    pub fn stream<Event: Message + Default>(
        &self,
        call: Procedure,
        request: &impl Message,
        each: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<(), Diagnostic> {
        self.connection.channel.stream(self.url(call), request, each).map_err(|failure| self.explain(call, failure))
    }

    /// Makes a call without waiting for its answer.
    pub fn notify(&self, call: Procedure) {
        let sent = self.connection.channel.clone().send(self.url(call), frame(&()));
        io_thread::start(async move { sent.await?.next().await });
    }

    fn url(&self, call: Procedure) -> &'static str {
        call.url(self.protocol())
    }

    fn explain(&self, call: Procedure, failure: CallFailure) -> Diagnostic {
        let title = &self.title;
        let call = self.url(call).rsplit('/').next().unwrap_or_default();
        match failure {
            CallFailure::HungUp(error) => {
                let cause = match self.ending() {
                    Some(ending) => ending.to_string(),
                    None => format!("It hung up: {error}."),
                };
                Diagnostic::error(format!("The {title} stopped during {call}")).detail(cause).hint(
                    "If nothing else ended it, such as a lack of memory, report this to its authors. \
                     TF_LOG=debug shows its logs.",
                )
            }
            CallFailure::Unimplemented => {
                Diagnostic::error(format!("The {title} does not support {call}")).hint("A later version of it may.")
            }
            CallFailure::Refused(cause) => Diagnostic::error(format!("The {title} failed in {call}")).detail(cause),
        }
    }

    /// The error for an answer that breaks the protocol.
    pub fn broke_contract(&self, detail: impl Into<String>) -> Diagnostic {
        Diagnostic::error(format!("The {} gave an invalid answer", self.title))
            .detail(detail)
            .hint("This is a bug in the plugin. Report it to its authors.")
    }

    /// How the process ended, if we launched it and it ends soon.
    fn ending(&self) -> Option<PluginEnding> {
        let mut ending = self.connection.supervision.as_ref()?.ending.clone();
        let wait = async move {
            match tokio::time::timeout(ENDING_LIMIT, ending.wait_for(Option::is_some)).await {
                Ok(Ok(announced)) => announced.clone(),
                _ => None,
            }
        };
        io_thread::start(wait).recv().ok()?
    }
}
