//! Which provisioner a name means: a plugin on disk, or else one of ours.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use terrane_diagnostic::{Diagnostic, Errors, did_you_mean};
use terrane_environment::Environment;
use terrane_model::schema::Block;
use terrane_plugin::PluginProvisioner;
use terrane_provider::{Problem, Provisioner, Provisioners};
use terrane_value::Value;

use crate::{connection, file, local, remote_exec};

const PREFIX: &str = "terraform-provisioner-";
const BUILT_IN: [&str; 3] = [local::NAME, remote_exec::NAME, file::NAME];
/// These were part of Terraform until 0.15.
const RETIRED: [&str; 4] = ["chef", "habitat", "puppet", "salt-masterless"];

type Found = Result<Arc<dyn Provisioner>, Errors>;

pub struct InstalledProvisioners {
    environment: Environment,
    /// They are located, and in the order of search.
    folders: Vec<PathBuf>,
    plugins: OnceLock<BTreeMap<String, PathBuf>>,
    found: Mutex<BTreeMap<String, Found>>,
}

impl InstalledProvisioners {
    /// `plugin_folders` are those given to `init -plugin-dir`, and `platform` is such as `linux_amd64`.
    /// Paths are as the user wrote them. Nothing is read until a provisioner is asked for.
    pub fn new(
        environment: &Environment,
        data_folder: &Path,
        plugin_folders: &[PathBuf],
        platform: &str,
    ) -> InstalledProvisioners {
        let mut folders = plugin_folders.to_vec();
        folders.push(".".into());
        if let Ok(binary) = std::env::current_exe() {
            folders.extend(binary.parent().map(Path::to_owned));
        }
        folders.push(Path::new("terraform.d/plugins").join(platform));
        folders.push(data_folder.join("plugins").join(platform));
        if let Some(settings) = terrane_os::conventions::settings_folder(environment) {
            folders.push(settings.join("plugins"));
            folders.push(settings.join("plugins").join(platform));
        }
        InstalledProvisioners {
            environment: environment.clone(),
            folders: folders.iter().map(|folder| environment.locate(folder)).collect(),
            plugins: OnceLock::new(),
            found: Mutex::default(),
        }
    }

    fn find(&self, name: &str) -> Found {
        let plugins = self.plugins.get_or_init(|| self.search());
        if let Some(executable) = plugins.get(name) {
            return Ok(Arc::new(PluginProvisioner::launch(&self.environment, name, executable.clone())?));
        }
        match name {
            local::NAME => Ok(Arc::new(local::LocalExec::new(&self.environment))),
            remote_exec::NAME => Ok(Arc::new(remote_exec::RemoteExec::new(&self.environment))),
            file::NAME => Ok(Arc::new(file::FileUpload::new(&self.environment))),
            _ => Err(missing(name, plugins.keys().map(String::as_str).chain(BUILT_IN)).into()),
        }
    }

    /// The executable of each plugin, from the first folder that has one.
    fn search(&self) -> BTreeMap<String, PathBuf> {
        let mut plugins = BTreeMap::new();
        for folder in &self.folders {
            for (name, executable) in plugins_in(folder) {
                plugins.entry(name).or_insert(executable);
            }
        }
        plugins
    }
}

impl Provisioners for InstalledProvisioners {
    fn get(&self, name: &str) -> Found {
        self.found.lock().entry(name.into()).or_insert_with(|| self.find(name)).clone()
    }

    fn connection_schema(&self) -> &Block {
        &connection::SCHEMA
    }

    fn validate_connection(&self, block: &Value) -> Vec<Problem> {
        connection::validate(block)
    }
}

/// The executable of each plugin in a folder, in its highest version.
fn plugins_in(folder: &Path) -> BTreeMap<String, PathBuf> {
    let mut found = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let path = entry.path();
        if let Some((name, version)) = name_and_version(&path)
            && path.is_file()
        {
            found.push((version, name, path));
        }
    }
    found.sort();
    let mut plugins = BTreeMap::new();
    for (_, name, path) in found {
        plugins.insert(name, path);
    }
    plugins
}

/// Reads `terraform-provisioner-NAME`, which `_vVERSION` and `.exe` may follow.
fn name_and_version(path: &Path) -> Option<(String, Vec<u64>)> {
    let rest = path.file_name()?.to_str()?.strip_prefix(PREFIX)?.to_lowercase();
    let rest = rest.strip_suffix(std::env::consts::EXE_SUFFIX).unwrap_or(&rest);
    let (name, version) = rest.split_once("_v").unwrap_or((rest, ""));
    let version = version.split(['.', '_', '-']).map_while(|part| part.parse().ok()).collect();
    Some((name.to_owned(), version))
}

fn missing<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Diagnostic {
    let install = format!("Put a program named {PREFIX}{name} in this folder or in ~/.terraform.d/plugins.");
    let error = Diagnostic::error(format!("No provisioner named {name:?}"));
    if RETIRED.contains(&name) {
        return error.detail("It was part of Terraform until 0.15, and now needs a plugin.").hint(format!(
            "{install} Terraform 0.13 can serve as one, through a script that runs \
             `exec terraform-0.13 internal-plugin provisioner {name}`."
        ));
    }
    error
        .detail("The built-in provisioners are local-exec, remote-exec and file, and no plugin of this name was found.")
        .hint(did_you_mean(name, known).unwrap_or(install))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_version_in_a_folder_wins() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["x_v1.9.0", "x_v1.10.0_x5", "x", "y"] {
            std::fs::write(folder.path().join(format!("{PREFIX}{name}")), "").unwrap();
        }
        let found = plugins_in(folder.path());
        assert_eq!(found.keys().collect::<Vec<_>>(), ["x", "y"]);
        assert!(found["x"].ends_with("terraform-provisioner-x_v1.10.0_x5"));
    }

    #[test]
    fn plugins_are_looked_for_from_the_root_and_the_home_of_the_run() {
        for folder in [".", "kit", "terraform.d/plugins/os_arch", "data/plugins/os_arch", "home/.terraform.d/plugins"] {
            let root = tempfile::tempdir().unwrap();
            let plugin = root.path().join(folder).join(format!("{PREFIX}x"));
            std::fs::create_dir_all(plugin.parent().unwrap()).unwrap();
            std::fs::write(&plugin, "").unwrap();
            let environment = Environment::isolated(root.path()).with_home(&root.path().join("home"));
            let provisioners = InstalledProvisioners::new(&environment, "data".as_ref(), &["kit".into()], "os_arch");
            // The file is not executable, so the error names the one that was found.
            let errors = provisioners.get("x").err().unwrap();
            assert!(errors[0].detail.starts_with(&format!("Running {} failed", plugin.display())), "{errors:?}");
        }
    }

    #[test]
    fn a_missing_provisioner_gets_a_way_out() {
        for (name, hint) in [
            ("local_exec", "Did you mean \"local-exec\"?"),
            ("chef", "internal-plugin provisioner chef"),
            ("ansible", "terraform-provisioner-ansible"),
        ] {
            assert!(missing(name, BUILT_IN.into_iter()).hint.as_ref().unwrap().contains(hint), "{name}");
        }
    }
}
