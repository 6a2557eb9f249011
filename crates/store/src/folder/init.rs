//! The backend half of `init`.

use terrane_diagnostic::{Diagnostic, Errors, Sink};
use terrane_value::Value;

use super::migrate::Migration;
use super::{CHANGE_HINT, DataFolder, Recorded};
use crate::{Backend, BackendConfig, Cipher, DEFAULT_WORKSPACE, DeclaredBackend, LockTerms};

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

pub trait Questions {
    /// Whether to copy state as described.
    fn confirm_copy(&self, description: &str) -> Result<bool, Diagnostic>;
    /// The value of a required argument, if someone can be asked.
    fn argument(&self, name: &str) -> Option<String>;
    /// Asked while another run holds a lock.
    fn keep_waiting(&self) -> bool;
}

impl DataFolder {
    /// Sets up the declared backend, or the local one, and says whether it differs from the recorded one.
    pub fn initialise(
        &self,
        declared: Option<&DeclaredBackend>,
        options: &InitOptions,
        questions: &dyn Questions,
        sink: &Sink,
    ) -> Result<(Backend, bool), Errors> {
        let recorded = if options.change == BackendChange::Forget { None } else { self.recorded()? };
        let wanted =
            declared.map(|declared| wanted(declared, recorded.as_ref(), options.settings, questions)).transpose()?;
        if declared.is_none() && !options.settings.is_empty() {
            let unused = Diagnostic::warning("Missing backend configuration")
                .detail("Without a block, -backend-config does nothing.");
            sink.report(unused.hint("Add a backend block, even an empty one, to the terraform block."));
        }
        let located = |error: Diagnostic| declared.iter().fold(error, |error, declared| error.or_at(&declared.header));
        let config_of = |side: &Option<Recorded>| side.as_ref().map(|recorded| recorded.config.clone());
        let (old, new) = (config_of(&recorded), config_of(&wanted));
        let is_new = old != new;
        if is_new && old.is_some() && options.change != BackendChange::Migrate {
            return Err(Diagnostic::error("Backend configuration changed").hint(CHANGE_HINT).into());
        }
        let new = new.unwrap_or_default();
        sink.report_all(new.deprecations(declared.filter(|_| is_new)));
        let backend = Backend::connect(&new, self, options.cipher).map_err(located)?;
        let workspaces = backend.named_workspaces()?;
        if is_new {
            let source = Backend::connect(old.as_ref().unwrap_or(&BackendConfig::default()), self, options.cipher)?;
            let migration =
                Migration { source: &source, target: &backend, options, questions, clears_source: old.is_none() };
            migration.run(self, workspaces.is_some(), sink)?;
        }
        if wanted.is_some() || self.path.join(super::RECORD_FILE).exists() {
            self.record(wanted.as_ref())?;
        }
        if declared.is_some() {
            self.check_selection(&backend)?;
        }
        Ok((backend, is_new))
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

fn wanted(
    declared: &DeclaredBackend,
    recorded: Option<&Recorded>,
    settings: &[String],
    questions: &dyn Questions,
) -> Result<Recorded, Errors> {
    let hash = declared.hash()?.into();
    // A plain `init` keeps what an earlier `-backend-config` gave.
    if let Some(recorded) = recorded.filter(|recorded| recorded.hash == hash && settings.is_empty()) {
        return Ok(Recorded { config: recorded.config.clone(), hash });
    }
    let mut config = declared.config.clone();
    settings.iter().filter(|setting| !setting.is_empty()).try_for_each(|setting| config.overlay(setting))?;
    for name in config.missing() {
        let Some(answer) = questions.argument(name) else { break };
        config.set(name, &Value::from(answer.as_str()))?;
    }
    Ok(Recorded { config, hash })
}
