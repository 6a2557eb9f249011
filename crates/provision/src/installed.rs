//! Which provisioner a name means: a plugin on disk, or else one of ours.

use std::collections::BTreeMap;
use std::env;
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
    /// In the order of search.
    folders: Vec<PathBuf>,
    plugins: OnceLock<BTreeMap<String, PathBuf>>,
    found: Mutex<BTreeMap<String, Found>>,
}

impl InstalledProvisioners {
    /// `plugin_folders` are those given to `init -plugin-dir`, and `platform` is such as `linux_amd64`.
    /// Nothing is read until a provisioner is asked for.
    pub fn new(
        environment: &Environment,
        data_folder: &Path,
        plugin_folders: &[PathBuf],
        platform: &str,
    ) -> InstalledProvisioners {
        let mut folders = plugin_folders.to_vec();
        folders.push(".".into());
        folders.extend(env::current_exe().ok().and_then(|binary| Some(binary.parent()?.to_owned())));
        folders.extend([Path::new("terraform.d"), data_folder].map(|folder| folder.join("plugins").join(platform)));
        if let Some(personal) = env::home_dir().map(|home| home.join(".terraform.d/plugins")) {
            folders.extend([personal.clone(), personal.join(platform)]);
        }
        InstalledProvisioners {
            environment: environment.clone(),
            folders,
            plugins: OnceLock::new(),
            found: Mutex::default(),
        }
    }

    fn find(&self, name: &str) -> Found {
        let plugins =
            self.plugins.get_or_init(|| self.folders.iter().rev().flat_map(|folder| plugins_in(folder)).collect());
        Ok(match (plugins.get(name), name) {
            (Some(executable), _) => Arc::new(PluginProvisioner::launch(&self.environment, name, executable.clone())?),
            (None, local::NAME) => Arc::new(local::LocalExec::new(&self.environment)),
            (None, remote_exec::NAME) => Arc::new(remote_exec::RemoteExec::new()),
            (None, file::NAME) => Arc::new(file::File::new()),
            (None, _) => return Err(missing(name, plugins.keys().map(String::as_str).chain(BUILT_IN)).into()),
        })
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

/// Names and executables, with higher versions later.
fn plugins_in(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let describe = |path: PathBuf| {
        let rest = path.file_name()?.to_str()?.strip_prefix(PREFIX)?.to_lowercase();
        let (name, version) = rest.split_once("_v").unwrap_or((&rest, ""));
        let version: Vec<u64> = version.split(['.', '_', '-']).map_while(|part| part.parse().ok()).collect();
        path.is_file().then(|| (version, name.to_owned(), path))
    };
    let mut found: Vec<_> =
        folder.read_dir().into_iter().flatten().filter_map(|entry| describe(entry.ok()?.path())).collect();
    found.sort();
    found.into_iter().map(|(_, name, path)| (name, path))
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
        let found: BTreeMap<_, _> = plugins_in(folder.path()).collect();
        assert_eq!(found.keys().collect::<Vec<_>>(), ["x", "y"]);
        assert!(found["x"].ends_with("terraform-provisioner-x_v1.10.0_x5"));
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
