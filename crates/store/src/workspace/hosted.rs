//! What a store asks of a workspace in HCP Terraform. With any other backend, these add nothing.

use terrane_diagnostic::{Diagnostic, Reported, Sink};
use terrane_model::State;

use super::Store;

impl Store {
    /// Fails if the configuration must not be evaluated on this machine.
    pub fn check_runs_here(&self) -> Result<(), Diagnostic> {
        self.slot.as_hcp().and_then(|hcp| hcp.refusal_to_run()).map_or(Ok(()), Err)
    }

    /// Fails if the server's runs might not read what is written here. `-ignore-remote-version` makes that a warning.
    pub fn check_remote_version(&self, is_ignored: bool, sink: &Sink) -> Result<(), Reported> {
        match self.slot.as_hcp().and_then(|hcp| hcp.version_conflict(is_ignored)) {
            Some(conflict) if conflict.is_error() => return Err(sink.fail(conflict)),
            warning => sink.report_all(warning),
        }
        Ok(())
    }

    /// `describe` gives a state as `show -json` prints it, if it can. The server stores that beside each state.
    pub fn describe_states_with(&self, describe: impl Fn(&State) -> Option<String> + Send + Sync + 'static) {
        if let Some(hcp) = self.slot.as_hcp() {
            hcp.describer.get_or_init(|| Box::new(describe));
        }
    }

    /// Like `read`, but a token that may read outputs and no state gets a state that has nothing else.
    pub fn read_for_outputs(&self, sink: &Sink) -> Result<Option<State>, Reported> {
        match self.slot.as_hcp().and_then(|hcp| hcp.outputs_without_state()) {
            Some(outputs) => Ok(Some(State { outputs, ..State::default() })),
            None => self.read(sink),
        }
    }
}
