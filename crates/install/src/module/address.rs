//! Source addresses, and the normal form in which the manifest records them.

use std::fmt;

use terrane_config::ModuleRequest;
use terrane_diagnostic::Diagnostic;
use terrane_hosts::host_key;
use terrane_model::ProviderSource;
use url::Url;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ModuleSource {
    Local(String),
    /// A package, and the folder in it, which is empty for its top.
    Registry(RegistryPackage, String),
    Remote(RemotePackage, String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RegistryPackage {
    pub host: String,
    /// Namespace, name and target system.
    pub path: [String; 3],
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RemotePackage {
    /// What precedes `::`.
    forced: Option<String>,
    /// The address as it was written, once shorthands are expanded.
    text: String,
    pub url: Url,
}

impl ModuleSource {
    pub fn of(request: &ModuleRequest<'_>) -> Result<ModuleSource, Diagnostic> {
        let address = ModuleSource::parse(&request.source.value).map_err(|error| error.at(&request.source.span))?;
        match (&address, request.version) {
            (ModuleSource::Remote(..), Some(_)) => Err(Diagnostic::error("Invalid registry module source address")
                .at(&request.source.span)
                .detail("Only a module from a registry, [HOST/]NAMESPACE/NAME/SYSTEM, can have a version.")
                .hint("Remove the version. A git source takes ?ref=TAG instead.")),
            _ => Ok(address),
        }
    }

    pub fn parse(source: &str) -> Result<ModuleSource, Diagnostic> {
        if ["./", "../", ".\\", "..\\"].iter().any(|prefix| source.starts_with(prefix)) {
            return Ok(ModuleSource::Local(match cleaned(&source.replace('\\', "/")) {
                path if path.is_empty() => "./.".to_owned(),
                path if path.starts_with("../") => path,
                path => format!("./{path}"),
            }));
        }
        let (package, folder) = split_folder(source);
        match RegistryPackage::parse(&package) {
            Some(package) => Ok(ModuleSource::Registry(package, inner_folder(folder)?)),
            None => RemotePackage::parse(source).map(|(package, folder)| ModuleSource::Remote(package, folder)),
        }
    }

    /// OpenTofu records its own registry's name for the same module.
    pub fn is_recorded_as(&self, recorded: &str) -> bool {
        let unified = |text: &str| match text.strip_prefix(ProviderSource::OPENTOFU_HOST) {
            Some(rest) => format!("{}{rest}", ProviderSource::TERRAFORM_HOST),
            None => text.to_owned(),
        };
        ModuleSource::parse(recorded).is_ok_and(|recorded| unified(&recorded.to_string()) == unified(&self.to_string()))
    }
}

impl RegistryPackage {
    fn parse(text: &str) -> Option<RegistryPackage> {
        let (host, path) = match *text.split('/').collect::<Vec<_>>() {
            [namespace, name, system] => (ProviderSource::TERRAFORM_HOST, [namespace, name, system]),
            [host, namespace, name, system] if host.contains('.') => (host, [namespace, name, system]),
            _ => return None,
        };
        let is_name = |part: &str| {
            let inner = part.trim_matches(['-', '_']);
            !part.is_empty()
                && inner == part
                && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        let is_system = path[2].bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
        let host = host_key(host)?;
        let is_git_shorthand = host == "github.com" || host == "bitbucket.org";
        if is_git_shorthand || !is_system || !path.into_iter().all(is_name) {
            return None;
        }
        Some(RegistryPackage { host, path: path.map(str::to_owned) })
    }
}

impl RemotePackage {
    /// Also gives the folder in the package.
    pub fn parse(source: &str) -> Result<(RemotePackage, String), Diagnostic> {
        let (forced, rest) = split_forced(source);
        let (package, folder) = split_folder(rest);
        let expanded = if has_scheme(&package) { Some(package) } else { expand_shorthand(&package) };
        let expanded = expanded.ok_or_else(|| {
            invalid("It is not a local path, a registry address, a URL or a known shorthand.")
                .hint("A local path starts with ./ or ../, and a repository with git::https:// or git::ssh://.")
        })?;
        let (implied, rest) = split_forced(&expanded);
        let (text, outer) = split_folder(rest);
        let url = Url::parse(&text).map_err(|error| invalid(&format!("It is not a valid URL: {error}.")))?;
        let package = RemotePackage { forced: forced.or(implied).map(str::to_owned), text, url };
        Ok((package, inner_folder(&format!("{outer}/{folder}"))?))
    }

    /// The way to fetch it: `git`, `https`, `s3` and so on.
    pub fn kind(&self) -> &str {
        self.forced.as_deref().unwrap_or(self.url.scheme())
    }

    /// The address as it was written, without its query.
    pub fn base(&self) -> &str {
        self.text.split('?').next().unwrap_or_default()
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        self.url
            .query_pairs()
            .find(|(key, value)| key == name && !value.is_empty())
            .map(|(_, value)| value.into_owned())
    }

    /// The URL without the parameters that are meant for us. The rest stay byte for byte, since they may be signed.
    pub fn url_without(&self, ours: &[&str]) -> Url {
        let mut kept = Vec::new();
        for pair in self.url.query().unwrap_or_default().split('&') {
            let (name, _) = pair.split_once('=').unwrap_or((pair, ""));
            if !pair.is_empty() && !ours.contains(&name) {
                kept.push(pair);
            }
        }
        let query = kept.join("&");
        let mut url = self.url.clone();
        url.set_query(if query.is_empty() { None } else { Some(&query) });
        url
    }

    /// The address for messages, with no login, and no parameter that could be a key.
    pub fn redacted(&self) -> String {
        let mut text = terrane_net::without_secrets(&self.url);
        if let Some(kind) = &self.forced {
            text = format!("{kind}::{text}");
        }
        let choices: &[&str] = if self.kind() == "oci" { &["tag", "digest"] } else { &["ref"] };
        if let Some((name, value)) = choices.iter().find_map(|name| Some((name, self.parameter(name)?))) {
            text += &format!("?{name}={value}");
        }
        text
    }
}

impl fmt::Display for RegistryPackage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.path.join("/"))
    }
}

impl fmt::Display for ModuleSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let marked = |folder: &str| if folder.is_empty() { String::new() } else { format!("//{folder}") };
        match self {
            ModuleSource::Local(path) => f.write_str(path),
            ModuleSource::Registry(package, folder) => write!(f, "{package}{}", marked(folder)),
            ModuleSource::Remote(package, folder) => {
                if let Some(kind) = &package.forced {
                    write!(f, "{kind}::")?;
                }
                write!(f, "{}{}{}", package.base(), marked(folder), &package.text[package.base().len()..])
            }
        }
    }
}

fn invalid(detail: &str) -> Diagnostic {
    Diagnostic::error("Invalid module source address").detail(detail)
}

fn split_forced(source: &str) -> (Option<&str>, &str) {
    match source.split_once("::") {
        Some((kind, rest)) if !kind.is_empty() && kind.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
            (Some(kind), rest)
        }
        _ => (None, source),
    }
}

fn has_scheme(text: &str) -> bool {
    let Some((scheme, _)) = text.split_once("://") else { return false };
    scheme.starts_with(char::is_alphabetic) && scheme.chars().all(|c| c.is_alphanumeric() || "+.-".contains(c))
}

/// Takes `//FOLDER` out from between a package's path and its query.
fn split_folder(source: &str) -> (String, &str) {
    let (path, query) = source.split_at(source.find('?').unwrap_or(source.len()));
    let start = path.find("://").map_or(0, |scheme| scheme + 3);
    match path[start..].find("//") {
        Some(at) => (format!("{}{query}", &path[..start + at]), &path[start + at + 2..]),
        None => (source.to_owned(), ""),
    }
}

fn inner_folder(folder: &str) -> Result<String, Diagnostic> {
    let folder = cleaned(&folder.replace('\\', "/"));
    match folder.split('/').next() {
        Some("..") => Err(invalid("The folder after // leads out of the package.").hint("Name a folder inside it.")),
        _ => Ok(folder),
    }
}

fn cleaned(path: &str) -> String {
    let mut steps = Vec::new();
    for step in path.split('/') {
        match step {
            "" | "." => {}
            ".." if steps.last().is_some_and(|last| *last != "..") => {
                steps.pop();
            }
            step => steps.push(step),
        }
    }
    steps.join("/")
}

fn expand_shorthand(source: &str) -> Option<String> {
    let (path, query) = source.split_at(source.find('?').unwrap_or(source.len()));
    if std::path::Path::new(path).is_absolute() {
        return Some(format!("{}{query}", Url::from_file_path(path).ok()?));
    }
    if let Some((host, path)) = path.strip_prefix("git@").and_then(|rest| rest.split_once(':')) {
        return Some(format!("git::ssh://git@{host}/{}{}", path.trim_start_matches('/'), sorted(query)));
    }
    let (host, path) = path.split_once('/')?;
    if let "github.com" | "bitbucket.org" = host {
        let mut steps = path.splitn(3, '/');
        let owner = steps.next()?;
        let repository = steps.next()?.trim_end_matches(".git");
        let folder = match steps.next() {
            Some(folder) => format!("//{folder}"),
            None => String::new(),
        };
        return Some(format!("git::https://{host}/{owner}/{repository}.git{folder}{query}"));
    }
    if host.ends_with(".googleapis.com") && path.starts_with("storage/") {
        return Some(format!("gcs::https://www.googleapis.com/{path}{query}"));
    }
    let name = host.strip_suffix(".amazonaws.com")?;
    Some(match name.rfind(".s3") {
        Some(dot) => format!("s3::https://{}.amazonaws.com/{}/{path}{query}", &name[dot + 1..], &name[..dot]),
        None => format!("s3::https://{host}/{path}{query}"),
    })
}

/// Terraform sorts and escapes the query of this one shorthand, and its manifest must read as ours.
fn sorted(query: &str) -> String {
    let Some(query) = query.strip_prefix('?') else { return String::new() };
    let mut pairs: Vec<_> = url::form_urlencoded::parse(query.as_bytes()).collect();
    pairs.sort();
    format!("?{}", url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sources_are_recorded_as_terraform_records_them() {
        for (source, recorded) in [
            ("./parts/../parts/wheel/", "./parts/wheel"),
            (".\\a\\..\\..\\b", "../b"),
            ("../", "./.."),
            ("Acme/Kit/aws//m/../n", "registry.terraform.io/Acme/Kit/aws//n"),
            ("A.test:443/acme/kit/null", "a.test/acme/kit/null"),
            ("github.com/a/b//c?ref=v1", "git::https://github.com/a/b.git//c?ref=v1"),
            ("github.com/a/b/c", "git::https://github.com/a/b.git//c"),
            ("git::github.com/a/b.git", "git::https://github.com/a/b.git"),
            ("bitbucket.org/a/b", "git::https://bitbucket.org/a/b.git"),
            ("git@e.test:a/b//m?ref=a/b&depth=1", "git::ssh://git@e.test/a/b//m?depth=1&ref=a%2Fb"),
            ("git::https://e.test/a//?ref=a/b", "git::https://e.test/a?ref=a/b"),
            ("git::file:///r//m", "git::file:///r//m"),
            ("https://e.test/a.zip//b/../c?x=//", "https://e.test/a.zip//c?x=//"),
            ("b.s3.amazonaws.com/k.zip", "s3::https://s3.amazonaws.com/b/k.zip"),
            ("b.s3.eu-west-1.amazonaws.com/k.zip", "s3::https://s3.eu-west-1.amazonaws.com/b/k.zip"),
            ("s3-eu-west-1.amazonaws.com/b/k.zip", "s3::https://s3-eu-west-1.amazonaws.com/b/k.zip"),
            ("www.googleapis.com/storage/v1/b/k.zip", "gcs::https://www.googleapis.com/storage/v1/b/k.zip"),
        ] {
            let address = ModuleSource::parse(source).unwrap();
            assert_eq!(address.to_string(), recorded);
            assert!(address.is_recorded_as(recorded), "{source}");
        }
    }

    #[test]
    fn what_is_no_address_never_reaches_a_program() {
        for source in
            ["", "modules/vpc", "a/b/c/d", "git::--upload-pack=x", "git::ext::sh -c x", "a/b/c//../d", "git::-u://x"]
        {
            assert_eq!(ModuleSource::parse(source).unwrap_err().summary, "Invalid module source address", "{source}");
        }
    }

    #[test]
    fn a_message_shows_no_login_or_key() {
        let (package, _) = RemotePackage::parse("git::https://me:secret@e.test/r?sshkey=secret&ref=v1").unwrap();
        assert_eq!(package.redacted(), "git::https://e.test/r?ref=v1");
    }
}
