//! The user's settings: `.terraformrc`, the files beside it, and the environment.

mod node;
mod parse;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use terrane_diagnostic::{Diagnostic, OrReport, Sink, Source};
use terrane_environment::Environment;
use terrane_model::ProviderSource;
use url::Url;

use crate::files::names_in;

/// It has no `Debug`, because it holds tokens.
#[derive(Clone, Default)]
pub struct CliConfig {
    /// The `provider_installation` block, if there is one.
    pub installation: Option<Vec<Method>>,
    pub dev_overrides: BTreeMap<ProviderSource, PathBuf>,
    /// Folders that serve as mirrors when there is no `provider_installation` block.
    pub implied_mirrors: Vec<PathBuf>,
    pub plugin_cache_dir: Option<PathBuf>,
    pub plugin_cache_may_break_lock_file: bool,
    /// For each host, the services that stand in for its discovery document.
    pub hosts: BTreeMap<String, BTreeMap<String, String>>,
    /// By host. Those of `TF_TOKEN_*` replace those of `credentials` blocks.
    pub tokens: BTreeMap<String, String>,
    pub credentials_helper: Option<CredentialsHelper>,
    /// Where the credentials helper is looked for.
    pub helper_folders: Vec<PathBuf>,
    pub netrc: Option<PathBuf>,
    /// Terrane's own folder for this user.
    pub cache_dir: Option<PathBuf>,
}

/// One way to get providers, and which of them it is for.
#[derive(Clone, Debug, PartialEq)]
pub struct Method {
    pub origin: Origin,
    pub include: Vec<Pattern>,
    pub exclude: Vec<Pattern>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    FilesystemMirror(PathBuf),
    NetworkMirror(Url),
    /// The registry that a provider's address names.
    Direct,
}

/// Host, namespace and name, each of which may be `*`.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern([String; 3]);

#[derive(Clone, Debug, PartialEq)]
pub struct CredentialsHelper {
    pub name: String,
    pub arguments: Vec<String>,
}

impl Method {
    pub fn for_all(origin: Origin) -> Method {
        Method { origin, include: Vec::new(), exclude: Vec::new() }
    }

    pub(crate) fn serves(&self, provider: &ProviderSource) -> bool {
        let any = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(provider));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }
}

impl Origin {
    /// The address gains the final slash that relative addresses need.
    pub fn network_mirror(address: &str) -> Result<Origin, Diagnostic> {
        let url = Url::parse(&format!("{}/", address.trim_end_matches('/'))).ok();
        url.filter(|url| url.scheme() == "https").map(Origin::NetworkMirror).ok_or_else(|| {
            Diagnostic::error("Invalid network mirror address")
                .detail("A network mirror is trusted for its certificate, so its address must start with https://.")
        })
    }
}

impl Pattern {
    fn parse(text: &str) -> Option<Pattern> {
        let lower = text.to_lowercase();
        let parts = match *lower.split('/').collect::<Vec<_>>() {
            [namespace, name] => [ProviderSource::TERRAFORM_HOST, namespace, name],
            [host, namespace, name] => [host.trim_end_matches(":443"), namespace, name],
            _ => return None,
        };
        let example = parts.map(|part| if part == "*" { "any" } else { part }).join("/");
        let wildcards_come_last = parts.is_sorted_by_key(|part| *part == "*");
        (wildcards_come_last && example.parse::<ProviderSource>().is_ok()).then(|| Pattern(parts.map(str::to_owned)))
    }

    fn matches(&self, provider: &ProviderSource) -> bool {
        let [host, namespace, name] = &self.0;
        let fits = |pattern: &str, part: &str| pattern == "*" || pattern == part;
        (fits(host, &provider.host) || (is_public_registry(host) && is_public_registry(&provider.host)))
            && fits(namespace, &provider.namespace)
            && fits(name, &provider.name)
    }
}

pub(crate) fn is_public_registry(host: &str) -> bool {
    [ProviderSource::TERRAFORM_HOST, ProviderSource::OPENTOFU_HOST].contains(&host)
}

/// A host as it is compared: lower case, in punycode, and without the usual port.
pub(crate) fn host_key(host: &str) -> Option<String> {
    let url = Url::parse(&format!("https://{host}")).ok().filter(|_| !host.contains(['/', '@', '?', '#']))?;
    Some(url[url::Position::BeforeHost..url::Position::AfterPort].to_owned())
}

impl CliConfig {
    /// Reads the user's files and this process's environment. A relative `TF_CLI_CONFIG_FILE` is found from
    /// `original_dir`, where the user was before `-chdir`.
    pub fn load(environment: &Environment, sink: &Sink) -> CliConfig {
        let mut config = CliConfig::default();
        for path in files(environment.starting_folder(), sink) {
            if let Ok(source) = Source::read(&path).or_report(sink) {
                parse::add_file(&mut config, &source, sink);
            }
        }
        config.add_environment();
        config
    }

    fn add_environment(&mut self) {
        self.plugin_cache_dir = variable("TF_PLUGIN_CACHE_DIR").or(self.plugin_cache_dir.take());
        self.plugin_cache_may_break_lock_file |=
            variable("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE").is_some_and(|value| value != Path::new("0"));
        let variables = std::env::vars_os();
        self.tokens.extend(variables.filter_map(|(name, value)| token_variable(name.to_str()?, value.to_str()?)));
        self.netrc = variable("NETRC").or_else(|| in_home(if cfg!(windows) { "_netrc" } else { ".netrc" }));
        let caches = variable("XDG_CACHE_HOME").filter(|path| path.is_absolute()).or_else(|| in_home(".cache"));
        self.cache_dir = caches.map(|caches| caches.join("terrane"));
        self.helper_folders.extend(user_dir().map(|folder| folder.join("plugins")));
        self.implied_mirrors = implied_mirrors();
    }
}

/// In a variable's name, `_` stands for a dot and `__` for a dash.
fn token_variable(name: &str, value: &str) -> Option<(String, String)> {
    let host = name.strip_prefix("TF_TOKEN_").filter(|_| !value.is_empty())?;
    Some((host_key(&host.replace("__", "-").replace('_', "."))?, value.to_owned()))
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn in_home(path: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(path))
}

fn user_path(unix: &str, windows: &str) -> Option<PathBuf> {
    if cfg!(windows) { Some(variable("APPDATA")?.join(windows)) } else { in_home(unix) }
}

/// `~/.terraform.d`
fn user_dir() -> Option<PathBuf> {
    user_path(".terraform.d", "terraform.d")
}

fn files(original_dir: &Path, sink: &Sink) -> Vec<PathBuf> {
    if let Some(named) = variable("TF_CLI_CONFIG_FILE").or_else(|| variable("TERRAFORM_CONFIG")) {
        let path = original_dir.join(&named);
        if path.exists() {
            return vec![path];
        }
        sink.report(
            Diagnostic::advice("The CLI configuration file does not exist")
                .detail(format!("The environment names {}, so no CLI configuration is in force.", named.display()))
                .hint("Correct or unset TF_CLI_CONFIG_FILE."),
        );
        return Vec::new();
    }
    let main = [user_path(".terraformrc", "terraform.rc"), user_path(".tofurc", "tofu.rc")];
    let mut files = Vec::from_iter(main.into_iter().flatten().find(|path| path.exists()));
    if let Some(folder) = user_dir() {
        let names = names_in(&folder).into_iter().filter(|it| it.ends_with(".tfrc") || it.ends_with(".tfrc.json"));
        files.extend(names.map(|name| folder.join(name)));
    }
    files
}

fn implied_mirrors() -> Vec<PathBuf> {
    let mut folders = vec![PathBuf::from("terraform.d/plugins")];
    folders.extend(user_dir().map(|folder| folder.join("plugins")));
    if cfg!(target_os = "macos") {
        let support = "Library/Application Support/io.terraform/plugins";
        folders.extend(in_home(support).into_iter().chain([Path::new("/").join(support)]));
    } else if cfg!(windows) {
        folders.extend(variable("APPDATA").map(|folder| folder.join("HashiCorp/Terraform/plugins")));
    } else {
        let own = variable("XDG_DATA_HOME").or_else(|| in_home(".local/share"));
        let shared = variable("XDG_DATA_DIRS").unwrap_or_else(|| "/usr/local/share:/usr/share".into());
        folders.extend(own.into_iter().chain(std::env::split_paths(&shared)).map(|it| it.join("terraform/plugins")));
    }
    folders
}
