//! The backend half of `init`.

use terrane_diagnostic::{Diagnostic, Errors, OrReport, Reported, Sink};
use terrane_value::Value;

use super::migrate::Migration;
use super::{CHANGE_HINT, DataFolder, RecordedBackend};
use crate::{Backend, BackendConfig, Cipher, DEFAULT_WORKSPACE, DeclaredBackend, LockTerms};

/// The flags of `init` that bear on the backend.
pub struct InitOptions<'a> {
    /// Each `-backend-config`.
    pub settings: &'a [String],
    pub change: BackendChange,
    /// `None` for no lock.
    pub lock: Option<LockTerms>,
    pub cipher: &'a Cipher,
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
    /// The value of a required argument, if someone can be asked.
    fn argument(&self, name: &str) -> Option<String>;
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
        if is_new && old.is_some() && options.change != BackendChange::Migrate {
            return Err(sink.fail(Diagnostic::error("Backend configuration changed").hint(CHANGE_HINT)));
        }

        let local = BackendConfig::default();
        let new = new.unwrap_or(&local);
        sink.report_all(new.deprecations(if is_new { declared } else { None }));
        let backend = self.connect_declared(new, declared, options.cipher).or_report(sink)?;
        // Listing also shows that the backend can be reached.
        let has_workspaces = backend.named_workspaces().or_report(sink)?.is_some();
        if is_new {
            let source = Backend::connect(old.unwrap_or(&local), self, options.cipher).or_report(sink)?;
            let migration =
                Migration { source: &source, target: &backend, options, questions, clears_source: old.is_none() };
            if has_workspaces {
                migration.copy_every_workspace(sink)?;
            } else {
                migration.copy_selected_workspace(self, sink)?;
            }
        }

        if wanted.is_some() || self.has_record() {
            self.record(wanted.as_ref()).or_report(sink)?;
        }
        if declared.is_some() {
            self.check_selection(&backend).or_report(sink)?;
        }
        Ok(Initialised { backend, is_new })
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
            let Some(answer) = questions.argument(name) else { break };
            config.set(name, &Value::from(answer.as_str()))?;
        }
        Ok(RecordedBackend { config, hash: declared.hash()?.into() })
    }

    /// An error points at the block, if there is one.
    fn connect_declared(
        &self,
        config: &BackendConfig,
        declared: Option<&DeclaredBackend>,
        cipher: &Cipher,
    ) -> Result<Backend, Diagnostic> {
        Backend::connect(config, self, cipher).map_err(|error| match declared {
            Some(declared) => error.or_at(&declared.header),
            None => error,
        })
    }

    fn check_selection(&self, backend: &Backend) -> Result<(), Diagnostic> {
        let selected = self.workspace()?;
        if selected == DEFAULT_WORKSPACE || backend.workspaces()?.contains(&selected) {
            return Ok(());
        }
        Err(Diagnostic::error(format!("Currently selected workspace {selected:?} does not exist"))
            .detail("The backend has been set up, but has no such workspace.")
            .hint(format!(
                "Run `terrane workspace new {selected}` or `terrane workspace select default`, then init again."
            )))
    }
}

fn settings_without_block() -> Diagnostic {
    Diagnostic::warning("Missing backend configuration")
        .detail("Without a block, -backend-config does nothing.")
        .hint("Add a backend block, even an empty one, to the terraform block.")
}
