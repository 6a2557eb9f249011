//! The module half of `init`.
//!
//! A module's calls are known only once it has arrived. So the tree is loaded in rounds: each notes what is missing,
//! which is then fetched side by side, until a round misses nothing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use terrane_config::{FoundModule, ModuleFinder, ModuleRequest};
use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink};

use super::address::Address;
use super::fetch::{Delivery, Order, module_folder};
use super::manifest::{InstalledModules, ModuleRecord, key_of};
use crate::files::{self, cannot};
use crate::remote::{Remote, titled};
use crate::{Event, Project, Reporter, parallel};

/// A call whose package has to be fetched.
struct Missing {
    key: String,
    source: String,
    order: Order,
    folder: String,
}

struct Installer<'a> {
    project: &'a Project,
    remote: Remote<'a>,
    upgrade: bool,
    manifest: InstalledModules,
    /// The calls that this run has installed, or failed to.
    settled: BTreeMap<String, Result<(), Diagnostic>>,
    /// For each call inside a fetched package, that package's top.
    packages: BTreeMap<String, PathBuf>,
    missing: Vec<Missing>,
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
        let before = self.installed_modules().unwrap_or_default();
        let mut installer = Installer {
            project: self,
            remote: Remote::new(&self.environment, &self.cli, report),
            upgrade,
            manifest: before.clone(),
            settled: BTreeMap::new(),
            packages: BTreeMap::new(),
            missing: Vec::new(),
        };
        loop {
            let (loaded, found) = Sink::collect(|sink| load(&mut installer, sink));
            if installer.missing.is_empty() {
                sink.report_all(found);
                if installer.manifest != before || !installer.settled.is_empty() {
                    self.save_manifest(&installer.manifest).or_report(sink).ok();
                }
                return loaded;
            }
            installer.fetch_missing();
        }
    }

    /// `init -from-module`: copies a module into the root folder, which must be empty.
    pub fn copy_module(&self, source: &str, report: Reporter) -> Result<(), Diagnostic> {
        if !files::names_in(&self.root).is_empty() {
            return Err(Diagnostic::error("The working directory is not empty")
                .detail("-from-module copies a module into an empty directory.")
                .hint("Run it in a new directory, or leave the flag out to initialize what is here."));
        }
        let copy = |folder: &Path| files::copy_tree(folder, &self.root, files::copy_file);
        let local = self.root.join(source);
        if local.is_dir() {
            let [from, to] = [&local, &self.root].map(|path| path.canonicalize().map_err(cannot("read", path)));
            if to?.starts_with(from?) {
                return Err(
                    Diagnostic::error("A module cannot be copied into itself").hint("Work in a directory outside it.")
                );
            }
            return copy(&local);
        }
        let Some((order, folder)) = order_for(Address::parse(source)?, None) else {
            return Err(
                Diagnostic::error(format!("There is no folder {source}")).hint("Correct the path in -from-module.")
            );
        };
        let failed = titled(format!("Failed to download {}", order.redacted()));
        let delivery =
            order.fetch(&Remote::new(&self.environment, &self.cli, report), &std::env::temp_dir()).map_err(&failed)?;
        copy(
            &delivery
                .top
                .join(module_folder(&delivery.top, &format!("{}/{folder}", delivery.folder)).map_err(&failed)?),
        )
    }
}

fn order_for(address: Address, constraints: Option<&terrane_config::Constraints>) -> Option<(Order, String)> {
    match address {
        Address::Local(_) => None,
        Address::Registry(package, folder) => {
            Some((Order::Registry(package, constraints.cloned().unwrap_or_default()), folder))
        }
        Address::Remote(package, folder) => Some((Order::Remote(package), folder)),
    }
}

impl ModuleFinder for Installer<'_> {
    fn find(&mut self, request: &ModuleRequest<'_>, sink: &Sink) -> Result<FoundModule, Reported> {
        self.locate(request).or_report(sink)
    }
}

impl Installer<'_> {
    fn locate(&mut self, request: &ModuleRequest<'_>) -> Result<FoundModule, Diagnostic> {
        let (key, address) = (key_of(request.path), Address::of(request)?);
        let local = request.local_folder();
        self.note_package(&key, local.as_deref()).map_err(|error| error.at(&request.source.span))?;
        let settled = self.settled.get(&key).cloned().transpose().map_err(|error| error.at(request.span))?.is_some();
        let current = self.manifest.current(request, &address).map(ModuleRecord::found);
        if settled || (current.is_ok() && !self.upgrade) {
            return current;
        }
        let source = address.to_string();
        if let Some((order, folder)) = order_for(address, request.version.map(|version| &version.value)) {
            self.missing.push(Missing { key, source, order, folder });
            return Err(Diagnostic::error("Module not installed").at(request.span));
        }
        let record = ModuleRecord { key, source, version: None, dir: local.unwrap_or_default() };
        let found = record.found();
        self.forget(&record.key);
        // The loader reports a folder that is not there.
        if record.dir.is_dir() {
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

    fn package_folder(&self, key: &str) -> PathBuf {
        terrane_config::cleaned(&self.project.data_dir.join("modules").join(key))
    }

    /// The modules of tests are filed under `test`, which a call may also be named, so they may be settled already.
    fn forget(&mut self, key: &str) {
        for forgotten in self.manifest.forget(key) {
            self.settled.remove(&forgotten);
        }
    }

    fn settle(&mut self, record: ModuleRecord) {
        (self.remote.report)(Event::ModuleInstalled { key: &record.key, folder: &record.dir });
        self.settled.insert(record.key.clone(), Ok(()));
        self.manifest.insert(record);
    }

    fn fetch_missing(&mut self) {
        let mut groups: Vec<Vec<Missing>> = Vec::new();
        for call in std::mem::take(&mut self.missing) {
            match groups.iter_mut().find(|group| group[0].order == call.order) {
                Some(group) => group.push(call),
                None => groups.push(vec![call]),
            }
        }
        let near = self.project.data_dir.join("modules");
        let deliveries = parallel::map(&groups, |group| group[0].order.fetch(&self.remote, &near));
        for (group, delivery) in groups.iter().zip(deliveries) {
            for (index, call) in group.iter().enumerate() {
                let is_last = index + 1 == group.len();
                let placed = delivery.as_ref().map_err(Diagnostic::clone).and_then(|it| self.place(call, it, is_last));
                if let Err(error) = placed.map_err(titled(format!("Failed to download module {:?}", call.key))) {
                    self.settled.insert(call.key.clone(), Err(error));
                }
            }
        }
    }

    /// The last call that shares a delivery takes it, and the others get copies.
    fn place(&mut self, call: &Missing, delivery: &Delivery, is_last: bool) -> Result<(), Diagnostic> {
        let (key, top) = (&call.key, self.package_folder(&call.key));
        let version = delivery.version.as_ref();
        (self.remote.report)(Event::ModuleDownloading { key, source: &call.order.redacted(), version });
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
        let dir = top.components().chain(folder.components()).collect();
        self.settle(ModuleRecord { key: key.clone(), source: call.source.clone(), version: version.cloned(), dir });
        Ok(())
    }
}
