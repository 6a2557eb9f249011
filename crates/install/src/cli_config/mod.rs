//! The user's settings: `.terraformrc`, the files beside it, and the environment.

mod oci;
mod parse;
mod setting;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::PathBuf;

use terrane_diagnostic::{Diagnostic, Sink, Source};
use terrane_environment::Environment;
use terrane_hosts::{HostSettings, host_key};
use terrane_model::ProviderSource;
use terrane_os::conventions::{self, environment_path};
use url::Url;

use crate::files::names_in;
use crate::oci::{OciSettings, RepositoryTemplate};

/// Its paths are as the user wrote them. It has no `Debug`, because it holds tokens.
#[derive(Clone, Default)]
pub struct CliConfig {
    /// The `provider_installation` block, if there is one.
    pub installation: Option<Vec<InstallMethod>>,
    pub dev_overrides: BTreeMap<ProviderSource, PathBuf>,
    /// Folders that serve as mirrors when there is no `provider_installation` block.
    pub implied_mirrors: Vec<PathBuf>,
    pub plugin_cache_dir: Option<PathBuf>,
    pub plugin_cache_may_break_lock_file: bool,
    pub hosts: HostSettings,
    pub oci: OciSettings,
}

/// One way to get providers, and which of them it is for.
#[derive(Clone, Debug, PartialEq)]
pub struct InstallMethod {
    pub origin: ProviderOrigin,
    pub include: Vec<ProviderPattern>,
    pub exclude: Vec<ProviderPattern>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ProviderOrigin {
    FilesystemMirror(PathBuf),
    NetworkMirror {
        url: Url,
        /// The checksums that it lists for other platforms go into the lock file too.
        trusts_all_hashes: bool,
    },
    OciMirror(RepositoryTemplate),
    /// The registry that a provider's address names.
    Direct,
}

/// Host, namespace and name, each of which may be `*`.
#[derive(Clone, Debug, PartialEq)]
pub struct ProviderPattern([String; 3]);

impl InstallMethod {
    pub fn for_all(origin: ProviderOrigin) -> InstallMethod {
        InstallMethod { origin, include: Vec::new(), exclude: Vec::new() }
    }

    pub(crate) fn serves(&self, provider: &ProviderSource) -> bool {
        let any = |patterns: &[ProviderPattern]| patterns.iter().any(|pattern| pattern.matches(provider));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }
}

impl ProviderOrigin {
    /// The same origin, with a mirror's folder where this process finds it.
    pub(crate) fn located(&self, environment: &Environment) -> ProviderOrigin {
        match self {
            ProviderOrigin::FilesystemMirror(folder) => ProviderOrigin::FilesystemMirror(environment.locate(folder)),
            ProviderOrigin::NetworkMirror { .. } | ProviderOrigin::OciMirror(_) | ProviderOrigin::Direct => {
                self.clone()
            }
        }
    }

    /// The address gains the final slash that relative addresses need.
    pub fn network_mirror(address: &str, trusts_all_hashes: bool) -> Result<ProviderOrigin, Diagnostic> {
        match Url::parse(&format!("{}/", address.trim_end_matches('/'))) {
            Ok(url) if url.scheme() == "https" => Ok(ProviderOrigin::NetworkMirror { url, trusts_all_hashes }),
            _ => Err(Diagnostic::error("Invalid network mirror address")
                .detail("A network mirror is trusted for its certificate, so its address must start with https://.")),
        }
    }
}

impl ProviderPattern {
    fn parse(text: &str) -> Option<ProviderPattern> {
        let lower = text.to_lowercase();
        let parts = match *lower.split('/').collect::<Vec<_>>() {
            [namespace, name] => [ProviderSource::TERRAFORM_HOST, namespace, name],
            [host, namespace, name] => [host.trim_end_matches(":443"), namespace, name],
            _ => return None,
        };
        let example = parts.map(|part| if part == "*" { "any" } else { part }).join("/");
        let wildcards_come_last = parts.is_sorted_by_key(|part| *part == "*");
        if !wildcards_come_last || example.parse::<ProviderSource>().is_err() {
            return None;
        }
        Some(ProviderPattern(parts.map(str::to_owned)))
    }

    fn matches(&self, provider: &ProviderSource) -> bool {
        let [host, namespace, name] = &self.0;
        let fits = |pattern: &str, part: &str| pattern == "*" || pattern == part;
        let both_are_public = is_public_registry(host) && is_public_registry(&provider.host);
        (fits(host, &provider.host) || both_are_public)
            && fits(namespace, &provider.namespace)
            && fits(name, &provider.name)
    }
}

fn is_public_registry(host: &str) -> bool {
    [ProviderSource::TERRAFORM_HOST, ProviderSource::OPENTOFU_HOST].contains(&host)
}

impl CliConfig {
    /// Reads the user's files and the run's variables.
    pub fn load(environment: &Environment, sink: &Sink) -> CliConfig {
        let mut config = CliConfig::default();
        for path in files(environment, sink) {
            match Source::read(&path) {
                Ok(source) => parse::add_file(&mut config, environment, &source, sink),
                Err(error) => sink.report(error),
            }
        }
        config.add_environment(environment);
        config
    }

    fn add_environment(&mut self, environment: &Environment) {
        if let Some(folder) = environment_path(environment, "TF_PLUGIN_CACHE_DIR") {
            self.plugin_cache_dir = Some(folder);
        }
        if environment.setting("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE").is_some_and(|value| value != "0") {
            self.plugin_cache_may_break_lock_file = true;
        }
        let variables = environment.variables();
        self.hosts.tokens.extend(variables.filter_map(|(name, value)| token_variable(name.to_str()?, value.to_str()?)));
        self.hosts.netrc = environment_path(environment, "NETRC").or_else(|| conventions::netrc_file(environment));

        self.implied_mirrors = vec![PathBuf::from("terraform.d/plugins")];
        if let Some(settings) = conventions::settings_folder(environment) {
            self.hosts.helper_folders.push(settings.join("plugins"));
            self.implied_mirrors.push(settings.join("plugins"));
        }
        self.implied_mirrors.extend(conventions::provider_folders(environment));
    }
}

/// The host and the token. In a variable's name, `_` stands for a dot and `__` for a dash.
fn token_variable(name: &str, value: &str) -> Option<(String, String)> {
    let host = name.strip_prefix("TF_TOKEN_")?;
    if value.is_empty() {
        return None;
    }
    Some((host_key(&host.replace("__", "-").replace('_', "."))?, value.to_owned()))
}

/// The files to read, located. A variable that names one puts it in the place of all others.
fn files(environment: &Environment, sink: &Sink) -> Vec<PathBuf> {
    let Some(named) = conventions::named_settings_file(environment) else {
        return usual_files(environment);
    };
    // A relative path starts where the user was before `-chdir`.
    let path = environment.starting_folder().join(&named);
    if path.exists() {
        return vec![path];
    }
    sink.report(
        Diagnostic::advice("The CLI configuration file does not exist")
            .detail(format!("The environment names {}, so no CLI configuration is in force.", named.display()))
            .hint("Correct or unset TF_CLI_CONFIG_FILE."),
    );
    Vec::new()
}

fn usual_files(environment: &Environment) -> Vec<PathBuf> {
    let mut candidates = conventions::settings_files(environment).into_iter().map(|file| environment.locate(file));
    let mut files = Vec::from_iter(candidates.find(|file| file.exists()));
    if let Some(folder) = conventions::settings_folder(environment) {
        let folder = environment.locate(folder);
        for name in names_in(&folder) {
            if name.ends_with(".tfrc") || name.ends_with(".tfrc.json") {
                files.push(folder.join(name));
            }
        }
    }
    files
}
