//! One root, with all that a plain command in its folder would have been given.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use terrane_config::{InputArgument, Module, cleaned};
use terrane_diagnostic::{Diagnostic, Sink, Source, Span};
use terrane_environment::Environment;
use terrane_operation::Invocation;
use terrane_os::paths::with_slashes;
use terrane_plugin::SchemaCatalog;

use crate::settings::RootSettings;

/// One of several states that a folder has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Variant {
    Workspace(String),
    /// It has a data folder of its own, and so may have another backend.
    Environment(String),
}

impl Variant {
    pub fn name(&self) -> &str {
        match self {
            Variant::Workspace(name) | Variant::Environment(name) => name,
        }
    }
}

#[derive(Clone)]
pub struct Root {
    pub name: String,
    /// From where the command runs.
    pub folder: PathBuf,
    pub variant: Option<Variant>,
    pub environment: Environment,
    /// Paths in these two start from the root's folder.
    pub variables: Vec<InputArgument>,
    pub backend_settings: Vec<String>,
    /// Of the variables that `terrane.toml` adds to the environment, which may choose the account.
    pub(crate) settings_digest: String,
}

impl Root {
    pub(crate) fn new(start: &Environment, folder: &Path, variant: Option<Variant>, settings: &RootSettings) -> Root {
        let mut environment =
            if folder == Path::new(".") { start.clone().started_in(start.root()) } else { start.in_folder(folder) };
        let mut digest = Sha256::new();
        for (name, value) in &settings.environment {
            environment = environment.with_variable(name, value);
            digest.update(format!("{name}={value}\0"));
        }
        environment = match &variant {
            Some(Variant::Workspace(name)) => environment.with_variable("TF_WORKSPACE", name),
            Some(Variant::Environment(name)) => {
                let usual = environment.setting("TF_DATA_DIR").unwrap_or_else(|| ".terraform".into());
                environment.with_variable("TF_DATA_DIR", Path::new(&usual).join("environments").join(name))
            }
            None => environment,
        };
        let from_here = |absolute: &PathBuf| way_to(&environment, absolute);
        let backend_files = settings.backend_files.iter().map(|file| from_here(file).to_string_lossy().into_owned());
        Root {
            name: name_of(folder, variant.as_ref()),
            folder: folder.to_owned(),
            variant,
            variables: settings.variable_files.iter().map(|file| InputArgument::SharedFile(from_here(file))).collect(),
            backend_settings: backend_files.chain(settings.backend_arguments.iter().cloned()).collect(),
            settings_digest: hex::encode(digest.finalize()),
            environment,
        }
    }

    /// Adds the command's `-var-file`s, and those of its `-var`s that the root declares.
    pub(crate) fn take_flags(&mut self, start: &Environment, flags: &[InputArgument], module: &Module) {
        for flag in flags {
            match flag {
                InputArgument::File(path) => {
                    self.variables.push(InputArgument::File(way_to(&self.environment, &start.root().join(path))));
                }
                _ if assigned_name(flag).is_some_and(|name| !module.variables.contains_key(name)) => {}
                _ => self.variables.push(flag.clone()),
            }
        }
    }

    /// Does what a plain command in this root would, and gives what that has reported.
    pub(crate) fn enter<T>(
        &self,
        catalog: &SchemaCatalog,
        work: impl FnOnce(&Invocation) -> T,
    ) -> (T, Vec<Diagnostic>) {
        let (result, found) = Sink::collect(|sink| {
            work(&Invocation {
                environment: &self.environment,
                catalog,
                variables: &self.variables,
                ignores_remote_version: false,
                sink,
            })
        });
        (result, self.attributed(found))
    }

    /// Has a root's own diagnostics name it, and name its files from where the command runs.
    pub(crate) fn attributed(&self, mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let mut relocation = Relocation::new(self);
        for diagnostic in &mut diagnostics {
            relocation.apply(&mut diagnostic.span);
            for call in diagnostic.module.iter_mut().flat_map(|module| &mut module.calls) {
                *call = relocation.moved(call);
            }
            diagnostic.root = Some(self.name.clone());
            // A plain command would lack what `terrane.toml` gives.
            for command in ["`terrane init", "`terrane apply -converge"] {
                if let Some(hint) = diagnostic.hint.as_mut().filter(|hint| !hint.contains(" -all")) {
                    *hint = hint.replace(command, &format!("{command} -all"));
                }
            }
        }
        diagnostics
    }
}

pub fn name_of(folder: &Path, variant: Option<&Variant>) -> String {
    match variant {
        Some(variant) => format!("{}@{}", folder.display(), variant.name()),
        None => folder.display().to_string(),
    }
}

pub fn assigned_name(flag: &InputArgument) -> Option<&str> {
    let InputArgument::Assignment(assignment) = flag else { return None };
    Some(assignment.split_once('=')?.0)
}

/// The relative path from a root's folder, which keeps messages short.
pub fn way_to(environment: &Environment, absolute: &Path) -> PathBuf {
    let target = cleaned(absolute);
    with_slashes(pathdiff::diff_paths(&target, cleaned(environment.root())).unwrap_or(target))
}

pub struct Relocation<'a> {
    root: &'a Root,
    renamed: HashMap<*const Source, Arc<Source>>,
    /// Keeps each key's address from being used again.
    originals: Vec<Arc<Source>>,
}

impl<'a> Relocation<'a> {
    pub fn new(root: &'a Root) -> Relocation<'a> {
        Relocation { root, renamed: HashMap::new(), originals: Vec::new() }
    }

    pub fn apply(&mut self, place: &mut Option<Span>) {
        *place = place.as_ref().map(|span| self.moved(span));
    }

    fn moved(&mut self, span: &Span) -> Span {
        let source = span.source();
        let renamed = self.renamed.entry(Arc::as_ptr(source)).or_insert_with(|| {
            self.originals.push(source.clone());
            // Some sources are no files, and some were named by their located paths.
            if !self.root.environment.locate(source.name()).is_file() {
                return source.clone();
            }
            source.renamed(cleaned(&self.root.folder.join(source.name())).to_string_lossy().into_owned())
        });
        renamed.span(span.bytes())
    }
}
