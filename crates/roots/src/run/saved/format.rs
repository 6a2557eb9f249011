//! One JSON document. The `terrane` crate keeps a fixture of each version, and each must always be read.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_model::{Fate, Message, Name, PlanMode};
use terrane_operation::parse_plan_file;
use terrane_os::paths::with_slashes;

use super::messages;
use crate::root::{Variant, name_of};
use crate::run::crew::Crew;
use crate::run::outcome::{Planned, RepositoryPlan, Ties};

const VERSION: u64 = 1;
/// How every version begins, so that a file that is cut short is still known for a plan.
const OPENING: &[u8] = br#"{"terrane_roots_plan":"#;

#[derive(Serialize, Deserialize)]
pub struct Document {
    terrane_roots_plan: u64,
    /// Where the command ran, from the top of its repository. Absent outside one.
    started_in: Option<PathBuf>,
    pub mode: PlanMode,
    pub roots: Vec<SavedEntry>,
    /// Those that are in no root's own plan. Earlier releases saved none.
    #[serde(default)]
    pub messages: Vec<Message>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedEntry {
    pub folder: PathBuf,
    pub variant: Option<Variant>,
    pub settings_digest: String,
    pub ties: Ties,
    pub fate: Fate<SavedPart>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedPart {
    errored: bool,
    pub causes: BTreeSet<(String, Name)>,
    /// As `plan -out` would have written it in that root.
    pub plan: Box<RawValue>,
}

/// Only a regular file is looked into, since a pipe could not be read again.
pub fn is_in(path: &Path) -> bool {
    let mut opening = [0; OPENING.len()];
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut opening)).is_ok() && opening == OPENING
}

fn cannot_encode(error: serde_json::Error) -> Diagnostic {
    Diagnostic::error("Cannot encode the plan").detail(format!("{error}."))
}

impl SavedPart {
    fn of(planned: &Planned, messages: Vec<Message>, crew: &Crew) -> Result<SavedPart, Diagnostic> {
        let bytes = planned.basis.encode(&planned.plan, messages, crew.controls())?;
        planned.project().providers().end_idle();
        let plan = serde_json::from_slice(&bytes).map_err(cannot_encode)?;
        Ok(SavedPart { errored: planned.plan.errored, causes: planned.causes.clone(), plan })
    }
}

impl SavedEntry {
    pub fn name(&self) -> String {
        name_of(&self.folder, self.variant.as_ref())
    }

    fn has_failed(&self) -> bool {
        match &self.fate {
            Fate::Done(part) => part.errored,
            Fate::Waiting(_) => false,
            Fate::HeldBack(_) | Fate::Failed | Fate::NotStarted => true,
        }
    }
}

impl Document {
    pub fn of(plan: &RepositoryPlan, start: &Environment, crew: &Crew) -> Result<Document, Diagnostic> {
        let messages = messages::sort(plan, crew.given.overseer.messages())?;
        let mut roots = Vec::new();
        for (entry, messages) in plan.entries.iter().zip(messages.of_entries) {
            let part = entry.fate.done().map(|planned| SavedPart::of(planned, messages, crew)).transpose()?;
            roots.push(SavedEntry {
                folder: entry.root.folder.clone(),
                variant: entry.root.variant.clone(),
                settings_digest: entry.root.settings_digest.clone(),
                ties: entry.ties.clone(),
                fate: entry.fate.and_then(|_| part.map_or(Fate::Failed, Fate::Done)),
            });
        }
        Ok(Document {
            terrane_roots_plan: VERSION,
            started_in: start.place_in_repository().map(|place| with_slashes(place.to_owned())),
            mode: plan.mode,
            roots,
            messages: messages.in_the_clear,
        })
    }

    pub fn encode(&self) -> Result<Vec<u8>, Diagnostic> {
        serde_json::to_vec(self).map_err(|error| cannot_encode(error).hint("Give each root a name that is Unicode."))
    }

    pub fn decode(bytes: &[u8], path: &Path) -> Result<Document, Diagnostic> {
        let document: Document = parse_plan_file(bytes, OPENING, VERSION, path)?;
        let is_in_order =
            |(position, entry): (usize, &SavedEntry)| entry.ties.after.iter().all(|&first| first < position);
        if !document.roots.iter().enumerate().all(is_in_order) {
            return Err(Diagnostic::error(format!("The saved plan {} is damaged", path.display()))
                .detail("Its roots are out of order.")
                .hint("Plan again."));
        }
        Ok(document)
    }

    pub fn check_applicable(&self) -> Result<(), Diagnostic> {
        let Some(failed) = self.roots.iter().find(|entry| entry.has_failed()) else { return Ok(()) };
        Err(Diagnostic::error("Cannot apply an incomplete plan")
            .detail(format!("Planning ended with errors, and {} has no whole plan in the file.", failed.name()))
            .hint("Correct the errors, and plan again."))
    }

    /// Two parts of a repository may have roots of the same names.
    pub fn check_started_in(&self, start: &Environment) -> Result<(), Diagnostic> {
        match (&self.started_in, start.place_in_repository()) {
            (Some(then), Some(now)) if then != now => {
                let way = pathdiff::diff_paths(then, now).unwrap_or_default();
                Err(Diagnostic::error("The plan was made in another folder")
                    .detail("It names its roots from there.")
                    .hint(format!("Change to {}, or name that with -chdir.", way.display())))
            }
            _ => Ok(()),
        }
    }
}
