//! A saved plan is one JSON document. The `terrane` crate keeps a fixture of each version, and each must always be read.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use terrane_config::Snapshot;
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_model::{Plan, Review, State};
use terrane_os::fs::{canonicalize, create_private, private_scratch_file};
use terrane_store::BackendConfig;

use crate::loading::{Project, Storage};

pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// Version 2 adds the files that the plan read, and `skip_destroy`.
const USUAL_VERSION: u64 = 2;
/// A plan that is linked to other roots has checks of its own, which an earlier release would skip.
const VERSION: u64 = 3;
/// How every version begins, so that a file that is cut short is still known for a plan.
const OPENING: &[u8] = br#"{"terrane_plan":"#;

#[derive(Serialize, Deserialize)]
pub struct Document<'a> {
    terrane_plan: u64,
    pub terrane_version: String,
    /// The root's folder from the top of its repository, or absolute outside one. A local state's path starts there.
    #[serde(default)]
    pub folder: Option<PathBuf>,
    pub workspace: String,
    pub backend: BackendConfig,
    pub basis: Basis,
    pub providers: BTreeMap<String, String>,
    pub configuration: Snapshot,
    pub plan: Cow<'a, Plan>,
    /// Earlier releases saved none. Only views read it, so it needs no version of its own.
    #[serde(default)]
    pub review: Option<Review>,
}

/// The state that a plan was made from.
#[derive(Serialize, Deserialize)]
pub struct Basis {
    pub lineage: String,
    pub serial: u64,
    /// What a killed apply left in its journal changes the state, but not yet the serial.
    pub digest: String,
}

impl Basis {
    pub fn of(state: &State) -> Basis {
        let digest = resources_digest(state);
        Basis { lineage: state.lineage.clone(), serial: state.serial, digest }
    }
}

/// Of the objects alone, so that an empty state equals no state.
fn resources_digest(state: &State) -> String {
    let objects = State { resources: state.resources.clone(), ..State::default() };
    hex::encode(Sha256::digest(objects.to_json().unwrap_or_default()))
}

/// JSON has no way to write a name that is not Unicode.
fn folder_of(environment: &Environment) -> Option<PathBuf> {
    let folder = environment.place_in_repository().unwrap_or(environment.root());
    Some(terrane_config::cleaned(folder).to_str()?.into())
}

impl Document<'_> {
    /// `state` is the one that the plan was made from.
    pub fn of<'a>(plan: &'a Plan, review: Review, project: &Project, storage: &Storage, state: &State) -> Document<'a> {
        Document {
            terrane_plan: if plan.upstream_reads.is_empty() { USUAL_VERSION } else { VERSION },
            terrane_version: RELEASE.into(),
            folder: folder_of(&project.folder.environment),
            workspace: storage.workspace.clone(),
            backend: storage.backend.clone(),
            basis: Basis::of(state),
            providers: project.installed.fingerprints(),
            configuration: project.config.snapshot(),
            plan: Cow::Borrowed(plan),
            review: Some(review),
        }
    }

    /// An earlier format lacks something that the apply would check.
    pub fn is_outdated(&self) -> bool {
        self.terrane_plan < USUAL_VERSION
    }

    pub fn encode(&self) -> Result<Vec<u8>, Diagnostic> {
        serde_json::to_vec(self)
            .map_err(|error| Diagnostic::error("Cannot encode the plan").detail(format!("{error}.")))
    }

    /// `None` if the bytes are not a plan of Terrane's at all.
    pub fn decode(bytes: &[u8], path: &Path) -> Option<Result<Document<'static>, Diagnostic>> {
        version_in(bytes, OPENING)?;
        Some(parse(bytes, OPENING, VERSION, path))
    }
}

fn version_in(bytes: &[u8], opening: &[u8]) -> Option<u64> {
    let digits = bytes.strip_prefix(opening)?.split(|byte| !byte.is_ascii_digit()).next()?;
    str::from_utf8(digits).ok()?.parse().ok()
}

/// For any kind of saved plan, which begins with `opening` and its version.
pub fn parse<T: DeserializeOwned>(bytes: &[u8], opening: &[u8], latest: u64, path: &Path) -> Result<T, Diagnostic> {
    if let Some(version) = version_in(bytes, opening).filter(|&version| version > latest) {
        return Err(Diagnostic::error(format!("{} was saved by a later release of Terrane", path.display()))
            .detail(format!("Its format is version {version}, and this release reads up to {latest}."))
            .hint("Upgrade Terrane, or plan again."));
    }
    serde_json::from_slice(bytes).map_err(|error| {
        // The error's own text could quote a secret.
        Diagnostic::error(format!("The saved plan {} is damaged", path.display()))
            .detail(format!("It stops making sense at line {}, column {}.", error.line(), error.column()))
            .hint("Plan again.")
    })
}

pub fn read(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    let name = path.display();
    let bytes = std::fs::read(path).map_err(|error| {
        let hint = if path.is_dir() {
            format!("To work in that directory, put -chdir={name} before the command.")
        } else {
            "Check the path. It is relative to the -chdir directory, if there is one.".into()
        };
        Diagnostic::error(format!("Cannot read {name}")).detail(format!("{error}.")).hint(hint)
    })?;
    if bytes.starts_with(b"PK\x03\x04") {
        return Err(Diagnostic::error(format!("{name} was not saved by Terrane"))
            .detail("It is a ZIP archive, as Terraform's and OpenTofu's plans are. Each tool reads only its own.")
            .hint("Plan again with `terrane plan -out`, or use the tool that saved it."));
    }
    Ok(bytes)
}

/// A plan holds secrets, so only its owner may read it. It arrives by a rename, whole or not at all, unless the path
/// is a link or a device such as `/dev/null`.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        return create_private(path)?.write_all(bytes);
    }
    let folder = canonicalize(Environment::absolute(path)?.parent().unwrap_or(path))?;
    let mut file = private_scratch_file(&folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
