//! State in a file, locked as Terraform locks it: on the file itself.

mod overwrite;

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_os::file_lock;

use super::settings::{BackendContext, Text, settings};
use super::{BackendError, BackendStorage, Connect, DEFAULT_WORKSPACE, Fetched, Slot, StatePlace, Version};
use crate::lock::{LockAttempt, LockInfo};

const STATE_FILE: &str = "terraform.tfstate";
/// Where Linux gives up on a chain of links.
const MOST_LINKS: usize = 40;

settings! {
    pub struct LocalSettings {
        path: Text,
        workspace_dir: Text,
    }
}

impl Connect for LocalSettings {
    const NAME: &'static str = "local";
    const PLACING: &'static [&'static str] = &["path", "workspace_dir"];

    fn place(&self, context: &BackendContext, workspace: &str) -> Result<StatePlace, Diagnostic> {
        let file = self.storage(context).file_of(workspace);
        let whole = Environment::absolute(&file).unwrap_or(file);
        Ok(StatePlace::new(terrane_os::fs::real_path(&whole).to_string_lossy().into_owned()))
    }

    fn connect(&self, context: &BackendContext) -> Result<Box<dyn BackendStorage>, Diagnostic> {
        Ok(Box::new(self.storage(context)))
    }
}

impl LocalSettings {
    fn storage(&self, context: &BackendContext) -> LocalStorage {
        LocalStorage {
            default_state: context.environment.locate(self.path.get_or(STATE_FILE)),
            workspaces: context.environment.locate(self.workspace_dir.get_or("terraform.tfstate.d")),
        }
    }
}

struct LocalStorage {
    default_state: PathBuf,
    /// Holds a folder for each of the other workspaces.
    workspaces: PathBuf,
}

impl LocalStorage {
    fn file_of(&self, workspace: &str) -> PathBuf {
        if workspace == DEFAULT_WORKSPACE {
            return self.default_state.clone();
        }
        self.workspaces.join(workspace).join(STATE_FILE)
    }
}

impl BackendStorage for LocalStorage {
    fn workspaces(&self) -> Result<Option<Vec<String>>, BackendError> {
        let entries = match fs::read_dir(&self.workspaces) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Some(Vec::new())),
            other => other?.collect::<io::Result<Vec<_>>>()?,
        };
        let folders = entries.iter().filter(|entry| entry.path().is_dir());
        Ok(Some(folders.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()))
    }

    fn slot(&self, workspace: &str) -> Result<Arc<dyn Slot>, BackendError> {
        if workspace != DEFAULT_WORKSPACE
            && let Some(other) = terrane_os::fs::other_spelling(&self.workspaces, workspace)
        {
            let error = BackendError::from(format!("this file system ignores case, and so takes it for {other:?}"));
            return Err(BackendError { hint: Some(format!("Write {other:?}, or choose another name.")), ..error });
        }
        Ok(slot(self.file_of(workspace)))
    }
}

/// The slot for a state file whose path has been located.
pub(super) fn slot(path: PathBuf) -> Arc<dyn Slot> {
    Arc::new(StateFile { path, held: Mutex::new(None) })
}

struct StateFile {
    path: PathBuf,
    held: Mutex<Option<HeldLock>>,
}

struct HeldLock {
    /// The descriptor that has the lock.
    file: File,
    /// There was no such file before, so it goes again if it stays empty.
    made_for_the_lock: bool,
}

impl StateFile {
    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// Where `overwrite` keeps its copy of the new contents.
    fn copy_path(&self) -> PathBuf {
        let mut paths = self.companions("terrane-copy");
        let existing = paths.iter().position(|path| path.exists());
        paths.swap_remove(existing.unwrap_or(0))
    }

    /// A file that belongs to the state sits beside the real file, so that every link to that finds it. Releases
    /// that wrote version 1 of the journal put it beside the link.
    fn companions(&self, extension: &str) -> Vec<PathBuf> {
        let mut paths =
            vec![self.real_path().with_added_extension(extension), self.path.with_added_extension(extension)];
        paths.dedup();
        paths
    }

    /// Unlike `canonicalize`, it follows a link to a file that does not exist yet, and leaves other paths as written.
    fn real_path(&self) -> PathBuf {
        let mut path = self.path.clone();
        for _ in 0..MOST_LINKS {
            let Ok(target) = path.read_link() else { break };
            path = path.with_file_name("").join(target);
        }
        path
    }

    /// Where Terraform describes the holder of the lock.
    fn info_path(&self) -> PathBuf {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        self.path.with_file_name(format!(".{}.lock.info", name.strip_prefix('.').unwrap_or(&name)))
    }

    fn open_to_write(&self) -> io::Result<File> {
        fs::create_dir_all(self.folder())?;
        OpenOptions::new().read(true).write(true).create(true).truncate(false).open(&self.path)
    }

    /// Uses the locked descriptor if it can: a network share may let no other write to a locked file.
    fn with_file<T>(
        &self,
        open: impl FnOnce() -> io::Result<File>,
        task: impl FnOnce(&File) -> io::Result<T>,
    ) -> io::Result<T> {
        match &*self.held.lock() {
            Some(held) if file_lock::is_at(&held.file, &self.path) => task(&held.file),
            _ => task(&open()?),
        }
    }

    fn holder(&self) -> Option<Box<LockInfo>> {
        LockInfo::from_json(&fs::read(self.info_path()).ok()?)
    }
}

impl Slot for StateFile {
    fn location(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    fn identity(&self) -> String {
        match terrane_os::fs::canonicalize(&self.path).or_else(|_| Environment::absolute(&self.path)) {
            Ok(whole) => whole.to_string_lossy().into_owned(),
            Err(_) => self.location(),
        }
    }

    fn is_file(&self) -> bool {
        true
    }

    fn journal_paths(&self) -> Vec<PathBuf> {
        self.companions("journal")
    }

    fn read(&self) -> Result<Option<Fetched>, BackendError> {
        match self.with_file(|| File::open(&self.path), |file| overwrite::read(file, &self.copy_path())) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            other => Ok(Some(Fetched { bytes: other?, version: Version::default() })),
        }
    }

    fn write(&self, bytes: &[u8], _: Option<&Version>) -> Result<Version, BackendError> {
        self.with_file(|| self.open_to_write(), |file| overwrite::write(file, &self.copy_path(), bytes))?;
        Ok(Version::default())
    }

    /// Only a named workspace is ever deleted, and that has a folder to itself.
    fn delete(&self) -> Result<(), BackendError> {
        Ok(fs::remove_dir_all(self.folder())?)
    }

    fn lock(&self, info: &LockInfo) -> Result<LockAttempt, BackendError> {
        let held = loop {
            let made_for_the_lock = !self.path.exists();
            let file = self.open_to_write()?;
            if !file_lock::try_lock(&file)? {
                return Ok(LockAttempt::Held(self.holder()));
            }
            // The last holder may have deleted its empty file after we opened it.
            if file_lock::is_at(&file, &self.path) {
                break HeldLock { file, made_for_the_lock };
            }
        };
        overwrite::repair(&held.file, &self.copy_path())?;
        // This only describes the lock, and a full disk must not keep anyone from reading the state.
        let _ = fs::write(self.info_path(), info.to_json());
        *self.held.lock() = Some(held);
        Ok(LockAttempt::Taken)
    }

    fn unlock(&self, _: &LockInfo) -> Result<(), BackendError> {
        let Some(HeldLock { file, made_for_the_lock }) = self.held.lock().take() else { return Ok(()) };
        let _ = fs::remove_file(self.info_path());
        if made_for_the_lock && file.metadata()?.len() == 0 && file_lock::is_at(&file, &self.path) {
            fs::remove_file(self.real_path())?;
        }
        Ok(file_lock::unlock(&file)?)
    }

    fn force_unlock(&self, _: &str) -> Result<(), BackendError> {
        Err("a file's lock ends with the process that holds it, and in no other way. Stop that process.".into())
    }
}
