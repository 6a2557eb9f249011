//! The backend half of `init`.

use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported, Sink};
use terrane_value::Value;

use super::migrate::Migration;
use super::{CHANGE_HINT, DataFolder, RecordedBackend};
use crate::{Backend, BackendConfig, Cipher, DeclaredBackend, LockTerms};

/// The flags of `init` that bear on the backend.
pub struct InitOptions<'a> {
    /// Each `-backend-config`.
    pub settings: &'a [String],
    pub change: BackendChange,
    /// `None` for no lock.
    pub lock: Option<LockTerms>,
    pub cipher: &'a Cipher,
    /// `-ignore-remote-version`
    pub ignores_remote_version: bool,
}

/// What to do if the backend is not the recorded one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BackendChange {
    Refuse,
    /// `-migrate-state`
    Migrate,
    /// `-reconfigure`
    Forget,
}

/// What `init` may have to ask its user.
pub trait Questions {
    /// Whether to copy state as described.
    fn confirm_copy(&self, description: &str) -> Result<bool, Diagnostic>;
    /// The answer, if someone can be asked.
    fn ask(&self, question: &str, explanation: &str) -> Option<String>;
    /// Asked while another run holds a lock.
    fn keep_waiting(&self) -> bool;
}

/// The backend that `init` has set up.
pub struct Initialised {
    pub backend: Backend,
    /// It differs from the one that was recorded.
    pub is_new: bool,
}

impl DataFolder {
    /// Sets up the declared backend, or the local one.
    pub fn initialise(
        &self,
        declared: Option<&DeclaredBackend>,
        options: &InitOptions,
        questions: &dyn Questions,
        sink: &Sink,
    ) -> Result<Initialised, Reported> {
        let recorded = if options.change == BackendChange::Forget { None } else { self.recorded().or_report(sink)? };
        let mut wanted = None;
        if let Some(declared) = declared {
            wanted = Some(self.complete(declared, recorded.as_ref(), options.settings, questions).or_report(sink)?);
        } else if !options.settings.is_empty() {
            sink.report(settings_without_block());
        }
        let old = recorded.as_ref().map(|recorded| &recorded.config);
        let new = wanted.as_ref().map(|wanted| &wanted.config);
        let is_new = old != new;
        // As in Terraform, a cloud block needs no flag: `init` asks about any state that it could bring along.
        let is_cloud = new.is_some_and(BackendConfig::is_cloud);
        if is_new && old.is_some() && !is_cloud && options.change != BackendChange::Migrate {
            return Err(sink.fail(Diagnostic::error("Backend configuration changed").hint(CHANGE_HINT)));
        }

        let local = BackendConfig::default();
        let new = new.unwrap_or(&local);
        sink.report_all(new.deprecations(if is_new { declared } else { None }));
        let at_block = |error: Diagnostic| match declared {
            Some(declared) => sink.fail(error.or_at(&declared.header)),
            None => sink.fail(error),
        };
        let backend = Backend::connect(new, self, options.cipher).map_err(at_block)?;
        // Listing shows that the backend can be reached.
        backend.named_workspaces().or_report(sink)?;
        sink.report_all(self.provide_standing_workspace(&backend).map_err(at_block)?);
        if is_new {
            self.bring_state(old, &backend, options, questions, sink)?;
        }

        if wanted.is_some() || self.has_record() {
            self.record(wanted.as_ref()).or_report(sink)?;
        }
        if declared.is_some() {
            self.settle_selection(&backend, questions, sink)?;
        }
        Ok(Initialised { backend, is_new })
    }

    /// From the `old` backend, or from local files if there was none.
    fn bring_state(
        &self,
        old: Option<&BackendConfig>,
        target: &Backend,
        options: &InitOptions,
        questions: &dyn Questions,
        sink: &Sink,
    ) -> Result<(), Reported> {
        if target.is_cloud() && old.is_some_and(BackendConfig::is_cloud) {
            sink.report_all((options.change == BackendChange::Migrate).then(nothing_is_copied));
            return Ok(());
        }
        let local = BackendConfig::default();
        let source = &Backend::connect(old.unwrap_or(&local), self, options.cipher).or_report(sink)?;
        let migration = Migration { folder: self, source, target, options, questions, clears_source: old.is_none() };
        if target.named_workspaces().or_report(sink)?.is_some() {
            migration.copy_every_workspace(sink)
        } else {
            migration.copy_selected_workspace(sink)
        }
    }

    /// Adds to a block what `-backend-config` gives, and asks for what is still missing.
    fn complete(
        &self,
        declared: &DeclaredBackend,
        recorded: Option<&RecordedBackend>,
        settings: &[String],
        questions: &dyn Questions,
    ) -> Result<RecordedBackend, Errors> {
        // A plain `init` keeps what an earlier `-backend-config` gave.
        if let Some(recorded) = recorded
            && declared.has_hash(recorded.hash)?
            && settings.is_empty()
        {
            return Ok(RecordedBackend { config: recorded.config.clone(), hash: recorded.hash });
        }
        let mut config = declared.with_settings(&self.environment, settings)?;
        for name in config.missing() {
            let Some(answer) = questions.ask(name, "The backend needs this argument.") else { break };
            config.set(name, &Value::from(answer.as_str()))?;
        }
        Ok(RecordedBackend { config, hash: declared.hash()?.into() })
    }
}

fn settings_without_block() -> Diagnostic {
    Diagnostic::warning("Missing backend configuration")
        .detail("Without a block, -backend-config does nothing.")
        .hint("Add a backend block, even an empty one, to the terraform block.")
}

/// Pointing the block at another workspace must never overwrite that one, whatever flags a script always gives.
fn nothing_is_copied() -> Diagnostic {
    Diagnostic::advice("No state is copied when a cloud block changes")
        .hint("To copy one, run `terrane state pull` with the old block, and `terrane state push` with the new one.")
}
