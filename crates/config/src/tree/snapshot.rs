//! A configuration as a saved plan carries it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use terrane_diagnostic::{Diagnostic, Sink, Source, Spanned};
use terrane_model::{ModulePath, Name, ProviderSource};

use super::{Config, ModuleNode};
use crate::{Constraints, Module, Version};

/// The text of every file, and what each call came to. Its serialised form is part of the saved plan format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// By folder, then by the file's path.
    folders: BTreeMap<String, BTreeMap<String, String>>,
    modules: BTreeMap<ModulePath, Call>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Call {
    folder: String,
    source: Option<String>,
    wanted_version: Option<String>,
    version: Option<Version>,
    /// What its computed requirements came to, by local name. Their constraints have been checked already.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    providers: BTreeMap<Name, ProviderSource>,
}

impl Config {
    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = Snapshot::default();
        for node in self.nodes() {
            let folder = node.module.folder.to_string_lossy().into_owned();
            let files = node.module.sources.iter().map(|source| (source.name().into(), source.text().into()));
            snapshot.folders.entry(folder.clone()).or_insert_with(|| files.collect());
            let call = Call {
                folder,
                source: node.source.as_ref().map(|source| source.value.clone()),
                wanted_version: node.wanted_version.as_ref().map(|(text, _)| text.clone()),
                version: node.version.clone(),
                providers: node
                    .module
                    .computed_providers()
                    .map(|(name, it)| (name.clone(), it.source.clone()))
                    .collect(),
            };
            snapshot.modules.insert(node.path.clone(), call);
        }
        snapshot
    }

    /// The same tree again, without touching the disk.
    pub fn from_snapshot(snapshot: &Snapshot, sink: &Sink) -> Config {
        let mut modules = BTreeMap::new();
        for (folder, files) in &snapshot.folders {
            let sources = files.iter().map(|(name, text)| Source::new(name, text)).collect();
            modules.insert(folder, Arc::new(Module::from_sources(folder.into(), sources, sink)));
        }
        let mut config = Config { nodes: BTreeMap::new() };
        for (path, call) in &snapshot.modules {
            let Some(mut module) = modules.get(&call.folder).cloned() else { continue };
            for (name, source) in &call.providers {
                Arc::make_mut(&mut module).settle_provider(name, source, None);
            }
            let span = config.call(path).map(|written| written.source.span().clone());
            let source = call.source.clone().zip(span).map(|(value, span)| Spanned { value, span });
            let parsed = |text: &String| Some((text.clone(), Constraints::parse_for_module(text).ok()?));
            let (wanted_version, version) = (call.wanted_version.as_ref().and_then(parsed), call.version.clone());
            config
                .nodes
                .insert(path.clone(), ModuleNode { path: path.clone(), module, source, wanted_version, version });
        }
        if !config.is_whole() {
            sink.report(
                Diagnostic::error("The saved plan is damaged")
                    .detail("Some of the configuration that it should carry is missing.")
                    .hint("Make the plan again."),
            );
            return Config::of_root(Arc::default());
        }
        config
    }

    fn is_whole(&self) -> bool {
        let has_children =
            |node: &ModuleNode| node.module.calls.keys().all(|name| self.node(&node.path.child(name)).is_some());
        self.node(&ModulePath::root()).is_some()
            && self.nodes().all(|node| has_children(node) && (node.path.is_root() || node.source.is_some()))
    }
}
