//! Where each system keeps a user's settings, providers and caches, and what Go calls the system.

use std::path::{Path, PathBuf};

use terrane_environment::Environment;

/// A run with the variables of the process, in its `working_directory`. Only the command line calls this.
#[expect(clippy::disallowed_methods, reason = "this adds what the system has to say")]
pub fn environment_of_process(working_directory: &Path) -> Environment {
    let environment = Environment::of_process(working_directory);
    if cfg!(windows) { environment.with_caseless_variables() } else { environment }
}

/// The operating system, as the names of provider packages spell it.
pub fn system_name() -> &'static str {
    match std::env::consts::OS {
        "macos" => "darwin",
        other => other,
    }
}

/// The processor, as the names of provider packages spell it.
pub fn processor_name() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "x86" => "386",
        "aarch64" => "arm64",
        "powerpc64" => "ppc64le",
        other => other,
    }
}

/// Terraform's CLI configuration file, and then OpenTofu's.
pub fn settings_files(environment: &Environment) -> Vec<PathBuf> {
    let names = if cfg!(windows) { ["terraform.rc", "tofu.rc"] } else { [".terraformrc", ".tofurc"] };
    let Some(parent) = settings_parent(environment) else { return Vec::new() };
    names.iter().map(|name| parent.join(name)).collect()
}

/// The file that a variable puts in the place of all the others, as it is written.
pub fn named_settings_file(environment: &Environment) -> Option<PathBuf> {
    ["TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG"].iter().find_map(|name| environment_path(environment, name))
}

/// `~/.terraform.d`, or `%APPDATA%\terraform.d`
pub fn settings_folder(environment: &Environment) -> Option<PathBuf> {
    let name = if cfg!(windows) { "terraform.d" } else { ".terraform.d" };
    Some(settings_parent(environment)?.join(name))
}

pub fn netrc_file(environment: &Environment) -> Option<PathBuf> {
    let name = if cfg!(windows) { "_netrc" } else { ".netrc" };
    Some(environment.home()?.join(name))
}

/// Where `gcloud` keeps its logins.
pub fn gcloud_folder(environment: &Environment) -> Option<PathBuf> {
    let name = if cfg!(windows) { "gcloud" } else { ".config/gcloud" };
    Some(settings_parent(environment)?.join(name))
}

/// Where packages and schemas are kept between runs.
pub fn cache_folder(environment: &Environment) -> Option<PathBuf> {
    let caches = match environment_path(environment, "XDG_CACHE_HOME") {
        Some(chosen) if chosen.is_absolute() => chosen,
        _ if cfg!(windows) => environment_path(environment, "LOCALAPPDATA")?,
        _ => environment.home()?.join(".cache"),
    };
    Some(caches.join("terrane"))
}

/// The folders for application data that may hold providers: the user's own, and then those of all users.
pub fn provider_folders(environment: &Environment) -> Vec<PathBuf> {
    let mut parents = Vec::new();
    let folder = if cfg!(target_os = "macos") {
        parents.extend(environment.home().map(Path::to_owned));
        parents.push(PathBuf::from("/"));
        "Library/Application Support/io.terraform/plugins"
    } else if cfg!(windows) {
        parents.extend(environment_path(environment, "APPDATA"));
        "HashiCorp/Terraform/plugins"
    } else {
        let in_home = environment.home().map(|home| home.join(".local/share"));
        parents.extend(environment_path(environment, "XDG_DATA_HOME").or(in_home));
        let shared = environment_path(environment, "XDG_DATA_DIRS").unwrap_or("/usr/local/share:/usr/share".into());
        parents.extend(std::env::split_paths(&shared));
        "terraform/plugins"
    };
    parents.iter().map(|parent| parent.join(folder)).collect()
}

/// The path in a variable, as it is written, unless the variable is empty. A path need not be text.
pub fn environment_path(environment: &Environment, variable: &str) -> Option<PathBuf> {
    let value = environment.variable(variable)?;
    if value.is_empty() { None } else { Some(value.into()) }
}

fn settings_parent(environment: &Environment) -> Option<PathBuf> {
    if cfg!(windows) { environment_path(environment, "APPDATA") } else { environment.home().map(Path::to_owned) }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn the_cache_follows_an_absolute_xdg_folder_or_else_the_home() {
        let homeless = Environment::isolated(Path::new("/"));
        assert_eq!(cache_folder(&homeless), None);
        for (chosen, expected) in [("/fast", "/fast/terrane"), ("relative", "/home/.cache/terrane")] {
            let environment = homeless.clone().with_home(Path::new("/home")).with_variable("XDG_CACHE_HOME", chosen);
            assert_eq!(cache_folder(&environment), Some(expected.into()));
        }
    }
}
