//! The module half of `init`.
//!
//! A module's calls are known only once it has arrived. So the tree is loaded in rounds: each notes what is missing,
//! which is then fetched side by side, until a round misses nothing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use terrane_config::{FoundModule, ModuleFinder, ModuleRequest};
use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink};

use super::address::ModuleSource;
use super::fetch::{Delivery, Order, module_folder};
use super::manifest::{InstalledModules, ModuleRecord, key_of};
use crate::files::{self, cannot};
use crate::remote::{RemoteHosts, titled};
use crate::{InstallEvent, Project, Reporter, parallel};

/// Follows a key in the name of its folder, if another spelling of the key has the plain name.
const APART: char = '+';

/// A call whose package has to be fetched.
struct MissingModule {
    key: String,
    source: String,
    order: Order,
    folder: String,
}

struct Installer<'a> {
    project: &'a Project,
    remote: RemoteHosts<'a>,
    upgrade: bool,
    manifest: InstalledModules,
    /// The calls that this run has installed, or failed to.
    settled: BTreeMap<String, Result<(), Diagnostic>>,
    /// For each call inside a fetched package, that package's top.
    packages: BTreeMap<String, PathBuf>,
    missing: Vec<MissingModule>,
}

impl Project {
    /// Installs whatever `load` asks its finder for, and gives the result of its last call.
    pub fn install_modules<T>(
        &self,
        upgrade: bool,
        report: Reporter,
        sink: &Sink,
        mut load: impl FnMut(&mut dyn ModuleFinder, &Sink) -> T,
    ) -> T {
        // A damaged manifest is made anew.
        let before = self.installed_modules().unwrap_or_else(|_| InstalledModules::none(&self.environment));
        let mut installer = Installer {
            project: self,
            remote: RemoteHosts::new(&self.environment, &self.cli, report),
            upgrade,
            manifest: before.clone(),
            settled: BTreeMap::new(),
            packages: BTreeMap::new(),
            missing: Vec::new(),
        };
        loop {
            let (loaded, found) = Sink::collect(|sink| load(&mut installer, sink));
            if installer.missing.is_empty() {
                sink.report_all(installer.remote.take_warnings());
                sink.report_all(found);
                let changed = !installer.manifest.has_records_of(&before) || !installer.settled.is_empty();
                if changed && let Err(error) = self.save_manifest(&installer.manifest) {
                    sink.report(error);
                }
                return loaded;
            }
            installer.fetch_missing();
        }
    }

    /// `init -from-module`: copies a module into the root folder, which must be empty.
    pub fn copy_module(&self, source: &str, report: Reporter) -> Result<(), Diagnostic> {
        let root = self.located_root();
        if !files::names_in(&root).is_empty() {
            return Err(Diagnostic::error("The working directory is not empty")
                .detail("-from-module copies a module into an empty directory.")
                .hint("Run it in a new directory, or leave the flag out to initialize what is here."));
        }
        let copy = |folder: &Path| files::copy_tree(folder, &root, files::copy_file);
        let local = root.join(source);
        if local.is_dir() {
            let real = |path: &Path| terrane_os::fs::canonicalize(path).map_err(cannot("read", path));
            if real(&root)?.starts_with(real(&local)?) {
                return Err(
                    Diagnostic::error("A module cannot be copied into itself").hint("Work in a directory outside it.")
                );
            }
            return copy(&local);
        }
        let Some((order, folder)) = order_for(ModuleSource::parse(source)?, None) else {
            return Err(
                Diagnostic::error(format!("There is no folder {source}")).hint("Correct the path in -from-module.")
            );
        };
        let failed = titled(format!("Failed to download {}", order.redacted()));
        let remote = RemoteHosts::new(&self.environment, &self.cli, report);
        let delivery = order.fetch(&remote, self.environment.temporary_folder()).map_err(&failed)?;
        let inner = module_folder(&delivery.top, &format!("{}/{folder}", delivery.folder)).map_err(&failed)?;
        copy(&delivery.top.join(inner))
    }
}

fn order_for(address: ModuleSource, constraints: Option<&terrane_config::Constraints>) -> Option<(Order, String)> {
    match address {
        ModuleSource::Local(_) => None,
        ModuleSource::Registry(package, folder) => {
            Some((Order::Registry(package, constraints.cloned().unwrap_or_default()), folder))
        }
        ModuleSource::Remote(package, folder) => Some((Order::Remote(package), folder)),
    }
}

impl ModuleFinder for Installer<'_> {
    fn find(&mut self, request: &ModuleRequest<'_>, sink: &Sink) -> Result<FoundModule, Reported> {
        self.find_or_order(request).or_report(sink)
    }
}

impl Installer<'_> {
    /// Gives a module that is in place. One that has to be fetched is noted for the next round.
    fn find_or_order(&mut self, request: &ModuleRequest<'_>) -> Result<FoundModule, Diagnostic> {
        let key = key_of(request.path);
        let address = ModuleSource::of(request)?;
        let local = request.local_folder();
        self.note_package(&key, local.as_deref()).map_err(|error| error.at(&request.source.span))?;
        let settled = match self.settled.get(&key) {
            Some(Err(error)) => return Err(error.clone().at(request.span)),
            Some(Ok(())) => true,
            None => false,
        };
        let current = self.manifest.current(request, &address).map(ModuleRecord::found);
        if settled || (current.is_ok() && !self.upgrade) {
            return current;
        }
        let source = address.to_string();
        if let Some((order, folder)) = order_for(address, request.version.map(|version| &version.value)) {
            self.missing.push(MissingModule { key, source, order, folder });
            return Err(Diagnostic::error("Module not installed").at(request.span));
        }
        let record = ModuleRecord { key, source, version: None, dir: local.unwrap_or_default() };
        let found = record.found();
        self.forget(&record.key);
        // The loader reports a folder that is not there.
        if self.project.environment.locate(&record.dir).is_dir() {
            self.settle(record);
        }
        Ok(found)
    }

    /// A package must be whole in itself: its local paths may not reach into the project that calls it.
    fn note_package(&mut self, key: &str, local: Option<&Path>) -> Result<(), Diagnostic> {
        let inherited = key.rsplit_once('.').and_then(|(caller, _)| self.packages.get(caller));
        let package = match (local, inherited) {
            (None, _) => self.package_folder(key),
            (Some(_), None) => return Ok(()),
            (Some(folder), Some(package)) if folder.starts_with(package) => package.clone(),
            (Some(_), Some(_)) => {
                return Err(Diagnostic::error("Local module path escapes module package")
                    .detail("This path leads out of the package that its module was fetched in.")
                    .hint(
                        "Call the whole package and name the module's folder after //, as in REPOSITORY//modules/a.",
                    ));
            }
        };
        self.packages.insert(key.to_owned(), package);
        Ok(())
    }

    /// The folder is as the manifest records it, and so not located.
    fn folder_named(&self, name: &str) -> PathBuf {
        terrane_config::cleaned(&self.project.data_dir.join("modules").join(name))
    }

    fn package_folder(&self, key: &str) -> PathBuf {
        let recorded = self.manifest.folder_of(key).and_then(|folder| folder.strip_prefix(self.folder_named("")).ok());
        let name = recorded.and_then(|inside| inside.iter().next()?.to_str());
        self.folder_named(name.filter(|name| name.trim_end_matches(APART) == key).unwrap_or(key))
    }

    /// A file system that ignores case would give one folder to calls that differ in nothing else.
    fn claim_package_folder(&mut self, key: &str) -> PathBuf {
        let modules = self.project.located_data_dir().join("modules");
        let mut name = key.to_owned();
        while let Some(other) = terrane_os::fs::other_spelling(&modules, &name) {
            let owner = other.trim_end_matches(APART);
            if !self.packages.contains_key(owner) {
                // Its call has gone, and its files are about to.
                self.forget(owner);
                break;
            }
            name.push(APART);
        }
        self.folder_named(&name)
    }

    /// The modules of tests are filed under `test`, which a call may also be named, so they may be settled already.
    fn forget(&mut self, key: &str) {
        for forgotten in self.manifest.forget(key) {
            self.settled.remove(&forgotten);
        }
    }

    fn settle(&mut self, record: ModuleRecord) {
        (self.remote.report)(InstallEvent::ModuleInstalled { key: &record.key, folder: &record.dir });
        self.settled.insert(record.key.clone(), Ok(()));
        self.manifest.insert(record);
    }

    fn fetch_missing(&mut self) {
        let mut groups: Vec<Vec<MissingModule>> = Vec::new();
        for call in std::mem::take(&mut self.missing) {
            match groups.iter_mut().find(|group| group[0].order == call.order) {
                Some(group) => group.push(call),
                None => groups.push(vec![call]),
            }
        }
        let near = self.project.located_data_dir().join("modules");
        let deliveries = parallel::map(&groups, |group| group[0].order.fetch(&self.remote, &near));
        for (group, delivery) in groups.iter().zip(deliveries) {
            for (index, call) in group.iter().enumerate() {
                let is_last = index + 1 == group.len();
                let placed = match &delivery {
                    Ok(delivery) => self.place(call, delivery, is_last),
                    Err(error) => Err(error.clone()),
                };
                if let Err(error) = placed.map_err(titled(format!("Failed to download module {:?}", call.key))) {
                    self.settled.insert(call.key.clone(), Err(error));
                }
            }
        }
    }

    /// The last call that shares a delivery takes it, and the others get copies.
    fn place(&mut self, call: &MissingModule, delivery: &Delivery, is_last: bool) -> Result<(), Diagnostic> {
        let key = &call.key;
        let recorded_top = self.claim_package_folder(key);
        let top = self.project.environment.locate(&recorded_top);
        let version = delivery.version.as_ref();
        (self.remote.report)(InstallEvent::ModuleDownloading { key, source: &call.order.redacted(), version });
        let folder = module_folder(&delivery.top, &format!("{}/{}", delivery.folder, call.folder))?;
        // The old record goes first, so that a kill cannot leave it describing the new files.
        let replaces = top.exists();
        self.forget(key);
        if replaces {
            self.project.save_manifest(&self.manifest)?;
        }
        files::replace(&top, |staged| match std::fs::read_link(&delivery.top) {
            Ok(target) => files::link_folder(&target, staged),
            Err(_) if is_last => std::fs::rename(&delivery.top, staged).map_err(cannot("write", &top)),
            Err(_) => files::copy_tree(&delivery.top, staged, files::copy_file),
        })?;
        let dir = terrane_config::cleaned(&recorded_top.join(folder));
        self.settle(ModuleRecord { key: key.clone(), source: call.source.clone(), version: version.cloned(), dir });
        Ok(())
    }
}
