//! Finds the folders that hold configuration, and tells the roots among them from the modules.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ignore::WalkBuilder;
use parking_lot::Mutex;
use terrane_config::{Module, cleaned, configuration_files, local_folder};
use terrane_diagnostic::{Diagnostic, Sink};
use terrane_environment::Environment;
use terrane_os::fs::real_path;

use crate::run::{cores, each_side_by_side};

/// What is in these is there to be called, read or tried, and not to be applied.
const WITHOUT_ROOTS: [&str; 3] = ["modules", "examples", "tests"];

pub struct Loaded {
    pub module: Module,
    pub errors: Vec<Diagnostic>,
}

/// Reads each folder once, however many roots call it. Folders and files are named from where the command runs.
pub struct Shelf {
    start: Environment,
    loaded: Mutex<HashMap<PathBuf, Arc<OnceLock<Arc<Loaded>>>>>,
}

impl Shelf {
    pub fn new(start: &Environment) -> Shelf {
        Shelf { start: start.clone(), loaded: Mutex::default() }
    }

    pub fn get(&self, folder: &Path) -> Arc<Loaded> {
        let folder = cleaned(folder);
        let place = self.loaded.lock().entry(folder.clone()).or_default().clone();
        let load = || {
            let (module, mut errors) = Sink::collect(|sink| Module::load(&self.start, &folder, sink));
            // A module that asks for another release can still be surveyed. Its plan will refuse it.
            let is_about_release = |error: &Diagnostic| {
                module.required_versions.iter().any(|required| error.span.as_ref() == Some(&required.span))
            };
            errors.retain(|diagnostic| diagnostic.is_error() && !is_about_release(diagnostic));
            Arc::new(Loaded { module, errors })
        };
        place.get_or_init(load).clone()
    }
}

/// In order. A folder that cannot be listed is reported, since it may hide a root.
pub fn root_folders(start: &Environment, shelf: &Shelf, sink: &Sink) -> Vec<PathBuf> {
    let mut folders = folders_with_configuration(start, sink);
    let called_by_each =
        each_side_by_side(&folders, cores(), |folder| called_folders(start, folder, &shelf.get(folder).module));
    let called: BTreeSet<PathBuf> = called_by_each.into_iter().flatten().collect();
    folders.retain(|folder| {
        let module = &shelf.get(folder).module;
        let has_backend = module.state_block().is_some();
        !is_set_apart(folder) && (has_backend || !called.contains(&real_path(&start.root().join(folder))))
    });
    folders
}

pub fn is_set_apart(folder: &Path) -> bool {
    folder.iter().any(|name| WITHOUT_ROOTS.iter().any(|apart| name == *apart))
}

fn folders_with_configuration(start: &Environment, sink: &Sink) -> Vec<PathBuf> {
    // Only the repository's own files count, so that every machine finds the same roots.
    let is_in_repository = start.repository_top().is_some();
    let mut walk = WalkBuilder::new(start.root());
    walk.standard_filters(false).hidden(true).git_ignore(true).require_git(is_in_repository).parents(is_in_repository);
    walk.filter_entry(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()));
    let mut folders = Vec::new();
    for entry in walk.build() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                let advice = Diagnostic::advice("A folder was not searched for roots").detail(format!("{error}."));
                sink.report(advice.hint("Check its permissions, or list it in .gitignore."));
                continue;
            }
        };
        let folder = cleaned(entry.path().strip_prefix(start.root()).unwrap_or(entry.path()));
        if configuration_files(start, &folder).is_ok_and(|files| !files.is_empty()) {
            folders.push(folder);
        }
    }
    folders.sort();
    folders
}

/// As real paths. A source that needs variables is left to [`super::frame`], which has them.
fn called_folders(start: &Environment, folder: &Path, module: &Module) -> Vec<PathBuf> {
    let own = real_path(&start.root().join(folder));
    let mut called = Vec::new();
    for source in module.calls.values().filter_map(|call| call.source.as_literal_string()) {
        called.extend(local_folder(&own, source).map(|folder| real_path(&folder)).filter(|folder| *folder != own));
    }
    called
}
