//! What a run knows of its surroundings: its root folder, its variables and the home folder.
//!
//! Invariant: no other code reads these from the process, so one process can hold many runs. `clippy.toml` names the
//! calls that would. A relative path from a user or a configuration goes through [`Environment::locate`] before it
//! reaches the disk.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

/// Cheap to clone.
#[derive(Clone)]
pub struct Environment {
    /// The root module's folder, as an absolute path.
    root: Arc<Path>,
    /// The same folder as this process reaches it, which is how messages name it. Empty if the process is in it.
    way_to_root: Arc<Path>,
    starting_folder: Arc<Path>,
    variables: Arc<BTreeMap<OsString, OsString>>,
    has_caseless_variables: bool,
    home: Option<Arc<Path>>,
    temporary_folder: Arc<Path>,
}

impl Environment {
    /// A run with the variables of the process, in its `working_directory`. Only `os` and tests call this.
    #[expect(clippy::disallowed_methods, reason = "this is the one place that reads the process")]
    pub fn of_process(working_directory: &Path) -> Environment {
        let root: Arc<Path> = working_directory.into();
        Environment {
            starting_folder: root.clone(),
            root,
            way_to_root: Path::new("").into(),
            variables: Arc::new(std::env::vars_os().collect()),
            has_caseless_variables: false,
            home: std::env::home_dir().map(Arc::from),
            temporary_folder: std::env::temp_dir().into(),
        }
    }

    /// A run in `root`, an absolute path, with no variables and no home. Temporary files go in `root` too.
    pub fn isolated(root: &Path) -> Environment {
        let root: Arc<Path> = root.into();
        Environment {
            way_to_root: root.clone(),
            starting_folder: root.clone(),
            variables: Arc::default(),
            has_caseless_variables: false,
            home: None,
            temporary_folder: root.clone(),
            root,
        }
    }

    /// The same surroundings for the root module in `folder`, as if the command had been started there.
    pub fn in_folder(&self, folder: &Path) -> Environment {
        let root: Arc<Path> = self.root.join(folder).into();
        Environment { starting_folder: root.clone(), root, way_to_root: self.locate(folder).into(), ..self.clone() }
    }

    /// For a command that has left the folder where it was started, by `-chdir`.
    pub fn started_in(self, folder: &Path) -> Environment {
        Environment { starting_folder: folder.into(), ..self }
    }

    pub fn with_variable(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Environment {
        let name = name.into();
        let name = self.entry(&name).map_or(name, |(present, _)| present.clone());
        Arc::make_mut(&mut self.variables).insert(name, value.into());
        self
    }

    /// For a system on which `Path` and `PATH` are one variable.
    pub fn with_caseless_variables(self) -> Environment {
        Environment { has_caseless_variables: true, ..self }
    }

    pub fn with_home(self, home: &Path) -> Environment {
        Environment { home: Some(home.into()), ..self }
    }

    /// The root module's folder, as an absolute path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The nearest folder, from the root upwards, that is the top of a git repository.
    pub fn repository_top(&self) -> Option<&Path> {
        self.root.ancestors().find(|folder| folder.join(".git").exists())
    }

    /// The root's path from there.
    pub fn place_in_repository(&self) -> Option<&Path> {
        self.root.strip_prefix(self.repository_top()?).ok()
    }

    /// Where the command began, before any `-chdir`: `path.cwd`.
    pub fn starting_folder(&self) -> &Path {
        &self.starting_folder
    }

    /// Where this process finds a path that is absolute, or relative to the root. Locate a path only once.
    pub fn locate(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        // An empty path names nothing, and must not come to name the root.
        if path.as_os_str().is_empty() { PathBuf::new() } else { self.way_to_root.join(path) }
    }

    /// The absolute form of a path that has been located, for a child process or a record that is read elsewhere.
    #[expect(clippy::disallowed_methods, reason = "a located path is relative to the process, and to no run")]
    pub fn absolute(located: &Path) -> io::Result<PathBuf> {
        std::path::absolute(located)
    }

    /// A variable exactly as it is, even if it is empty.
    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        self.entry(OsStr::new(name)).map(|(_, value)| value.as_os_str())
    }

    fn entry(&self, name: &OsStr) -> Option<(&OsString, &OsString)> {
        if self.has_caseless_variables {
            return self.variables.iter().find(|(present, _)| present.eq_ignore_ascii_case(name));
        }
        self.variables.get_key_value(name)
    }

    /// A variable as text, unless it is empty: wrappers set the ones that they mean to unset to nothing.
    pub fn setting(&self, name: &str) -> Option<String> {
        let value = self.variable(name)?;
        if value.is_empty() { None } else { Some(value.to_string_lossy().into_owned()) }
    }

    /// Every variable, in the order of their names.
    pub fn variables(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.variables.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    pub fn home(&self) -> Option<&Path> {
        self.home.as_deref()
    }

    pub fn temporary_folder(&self) -> &Path {
        &self.temporary_folder
    }
}

/// Variables hold secrets, so they are left out.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment").field("root", &self.root).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_paths_start_from_the_root() {
        let environment = Environment::isolated(Path::new("/repository")).in_folder(Path::new("app"));
        for (written, located) in [("a.tf", "/repository/app/a.tf"), ("/etc/hosts", "/etc/hosts"), ("", "")] {
            assert_eq!(environment.locate(written), Path::new(located));
        }
        assert_eq!(environment.starting_folder(), Path::new("/repository/app"));
    }

    #[test]
    fn an_empty_variable_is_no_setting_and_no_variable_is_printed() {
        let environment = Environment::isolated(Path::new("/")).with_variable("A", "").with_variable("B", "hunter2");
        assert_eq!((environment.variable("A"), environment.setting("A")), (Some(OsStr::new("")), None));
        assert_eq!(environment.setting("B").as_deref(), Some("hunter2"));
        assert!(!format!("{environment:?}").contains("hunter2"));
    }

    #[test]
    fn caseless_variables_answer_to_any_spelling_and_keep_their_own() {
        let exact = Environment::isolated(Path::new("/")).with_variable("Path", "a");
        assert_eq!(exact.setting("PATH"), None);
        let caseless = exact.with_caseless_variables();
        assert_eq!(caseless.setting("PATH").as_deref(), Some("a"));
        let changed = caseless.with_variable("PATH", "b");
        assert_eq!(changed.variables().collect::<Vec<_>>(), [(OsStr::new("Path"), OsStr::new("b"))]);
    }
}
