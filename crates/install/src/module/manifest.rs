//! `modules/modules.json`, which editors and Terraform read too.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use terrane_config::{FoundModule, ModuleFinder, ModuleRequest, Version};
use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink, Source};
use terrane_environment::Environment;
use terrane_model::ModulePath;

use super::address::ModuleSource;
use crate::{Project, files};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ModuleRecord {
    /// The names of the calls, joined by dots. The root's is empty.
    pub key: String,
    /// The source address, in its normal form.
    pub source: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    /// It is relative to the root, unless the data folder is absolute.
    pub dir: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct ManifestFile {
    #[serde(rename = "Modules")]
    modules: Option<Vec<ModuleRecord>>,
}

/// Finds modules where `init` put them.
#[derive(Clone)]
pub struct InstalledModules {
    environment: Environment,
    /// Each record is filed under its own key.
    records: BTreeMap<String, ModuleRecord>,
}

impl Project {
    pub fn installed_modules(&self) -> Result<InstalledModules, Diagnostic> {
        let path = self.manifest_path();
        if !path.exists() {
            return Ok(InstalledModules::none(&self.environment));
        }
        let document: ManifestFile = serde_json::from_str(Source::read(&path)?.text()).map_err(|error| {
            Diagnostic::error("Module not installed")
                .detail(format!("The list of installed modules, {}, is damaged: {error}.", path.display()))
                .hint("Run `terrane init`.")
        })?;
        let records = document.modules.into_iter().flatten().filter(|record| !record.key.is_empty());
        let records = records.map(|record| (record.key.clone(), record)).collect();
        Ok(InstalledModules { environment: self.environment.clone(), records })
    }

    pub(super) fn save_manifest(&self, manifest: &InstalledModules) -> Result<(), Diagnostic> {
        let root = ModuleRecord { key: String::new(), source: String::new(), version: None, dir: ".".into() };
        let document =
            ManifestFile { modules: Some([root].into_iter().chain(manifest.records.values().cloned()).collect()) };
        let path = self.manifest_path();
        files::write(&path, &serde_json::to_vec(&document).map_err(files::cannot("write", &path))?)
    }

    fn manifest_path(&self) -> PathBuf {
        self.located_data_dir().join("modules").join("modules.json")
    }
}

pub(super) fn key_of(path: &ModulePath) -> String {
    path.names().iter().map(|name| &**name).collect::<Vec<_>>().join(".")
}

impl ModuleRecord {
    pub(super) fn found(&self) -> FoundModule {
        FoundModule { folder: self.dir.clone(), version: self.version.clone() }
    }
}

impl InstalledModules {
    pub(super) fn none(environment: &Environment) -> InstalledModules {
        InstalledModules { environment: environment.clone(), records: BTreeMap::new() }
    }

    pub(super) fn has_records_of(&self, other: &InstalledModules) -> bool {
        self.records == other.records
    }

    pub fn record(&self, path: &ModulePath) -> Option<&ModuleRecord> {
        self.records.get(&key_of(path))
    }

    pub(super) fn folder_of(&self, key: &str) -> Option<&Path> {
        Some(&self.records.get(key)?.dir)
    }

    /// The record that answers a request, or why there is none.
    pub(super) fn current(
        &self,
        request: &ModuleRequest<'_>,
        address: &ModuleSource,
    ) -> Result<&ModuleRecord, Diagnostic> {
        let stale = |title: &str, detail: String| Diagnostic::error(title).detail(detail).hint("Run `terrane init`.");
        let absent = |cause: &str| stale("Module not installed", format!("{} {cause}.", request.path)).at(request.span);
        let record = self.record(request.path).ok_or_else(|| absent("has not been installed yet"))?;
        if !address.is_recorded_as(&record.source) {
            let detail = format!("{} was installed from another source.", request.path);
            return Err(stale("Module source has changed", detail).at(&request.source.span));
        }
        if let Some(wanted) = request.version
            && !record.version.as_ref().is_some_and(|installed| wanted.value.allows(installed))
        {
            let detail = format!("The installed version of {} does not meet \"{}\".", request.path, wanted.value);
            return Err(stale("Module version requirements have changed", detail).at(&request.source.span));
        }
        match request.local_folder() {
            Some(folder) if folder != record.dir => Err(absent("has moved")),
            None if !self.environment.locate(&record.dir).is_dir() => {
                Err(absent(&format!("is missing from {}", record.dir.display())))
            }
            _ => Ok(record),
        }
    }

    pub(super) fn insert(&mut self, record: ModuleRecord) {
        self.records.insert(record.key.clone(), record);
    }

    /// Forgets a module and all that it calls, and gives their keys.
    pub(super) fn forget(&mut self, key: &str) -> Vec<String> {
        // A slash is the character after a dot, so this range holds every key that starts with `KEY.`.
        let inner = self.records.extract_if(format!("{key}.")..format!("{key}/"), |_, _| true);
        let mut keys: Vec<String> = inner.map(|(key, _)| key).collect();
        if let Some(record) = self.records.remove(key) {
            keys.push(record.key);
        }
        keys
    }
}

impl ModuleFinder for InstalledModules {
    fn find(&mut self, request: &ModuleRequest<'_>, sink: &Sink) -> Result<FoundModule, Reported> {
        let address = ModuleSource::of(request).or_report(sink)?;
        self.current(request, &address).or_report(sink).map(ModuleRecord::found)
    }
}
