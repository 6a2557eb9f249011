//! How the loader learns where a called module's files are.

use std::path::{Component, Path, PathBuf};

use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink, Span, Spanned};
use terrane_model::ModulePath;
use terrane_os::paths::{portable, with_slashes};
use terrane_value::Value;

use crate::{Constraints, Version};

/// Says where a called module's files are. `init` fetches them; other commands look up what `init` recorded.
///
/// It is asked about local paths too, parents before children and siblings by name.
pub trait ModuleFinder {
    fn find(&mut self, request: &ModuleRequest<'_>, sink: &Sink) -> Result<FoundModule, Reported>;
}

pub struct ModuleRequest<'a> {
    pub path: &'a ModulePath,
    pub source: &'a Spanned<String>,
    /// Never given for a local path.
    pub version: Option<&'a Spanned<Constraints>>,
    /// The folder of the calling module.
    pub caller_folder: &'a Path,
    /// The header of the call.
    pub span: &'a Span,
}

#[derive(Clone, Debug)]
pub struct FoundModule {
    pub folder: PathBuf,
    pub version: Option<Version>,
}

impl ModuleRequest<'_> {
    /// The folder that the source names, if it is a local path.
    pub fn local_folder(&self) -> Option<PathBuf> {
        local_folder(self.caller_folder, &self.source.value)
    }
}

/// The folder that a module's source names from its caller's, if it is a local path.
pub fn local_folder(caller_folder: &Path, source: &str) -> Option<PathBuf> {
    is_local(source).then(|| cleaned(&caller_folder.join(source.replace('\\', "/"))))
}

pub(super) fn is_local(source: &str) -> bool {
    ["./", "../", ".\\", "..\\"].iter().any(|prefix| source.starts_with(prefix))
}

/// Resolves `.` and `..` without looking at the disk, as `path.module` shows them. The result has forward slashes, so
/// that what is stored of it reads the same on every system.
pub fn cleaned(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if clean.file_name().is_some() => drop(clean.pop()),
            other => clean.push(other),
        }
    }
    if clean.as_os_str().is_empty() { ".".into() } else { with_slashes(clean) }
}

/// A folder as `path.module`, `path.root` and `path.cwd` give it.
pub fn path_value(folder: &Path) -> Value {
    Value::string(portable(folder))
}

/// Finds local paths, and nothing else.
pub struct LocalModules;

impl ModuleFinder for LocalModules {
    fn find(&mut self, request: &ModuleRequest<'_>, sink: &Sink) -> Result<FoundModule, Reported> {
        let folder = request.local_folder().ok_or_else(|| {
            Diagnostic::error("Module not installed")
                .at(request.span)
                .detail(format!("{} is not a local path, so it has to be fetched first.", request.path))
                .hint("Run `terrane init`.")
        });
        Ok(FoundModule { folder: folder.or_report(sink)?, version: None })
    }
}
