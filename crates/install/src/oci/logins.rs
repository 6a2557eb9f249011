//! Chooses the login for a repository: from the CLI configuration, Docker's files, or a credential helper.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use terrane_diagnostic::{Diagnostic, Source};
use terrane_environment::Environment;
use terrane_hosts::host_key;
use terrane_os::conventions::environment_path;

use super::Repository;
use super::address::{DOCKER_HUB, DOCKER_HUB_SERVER, is_repository_name};
use crate::remote::failure;

/// A helper's name for the user, when the secret is a refresh token.
const TOKEN_USER: &str = "<token>";
const HELPER_HAS_NONE: &str = "credentials not found";

/// What the CLI configuration says of logins to OCI registries.
#[derive(Clone, Default)]
pub struct OciSettings {
    pub(crate) logins: Vec<(Scope, LoginSource)>,
    pub(crate) defaults: Option<OciDefaults>,
}

/// The `oci_default_credentials` block.
#[derive(Clone, Default)]
pub(crate) struct OciDefaults {
    /// Located. They take the place of the usual files.
    pub files: Option<Vec<PathBuf>>,
    pub helper: Option<String>,
}

/// The repositories that a login is for: a host, and then the first steps of their names. An empty one is for all.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Scope(Vec<String>);

#[derive(Clone)]
pub(crate) enum LoginSource {
    Given(Login),
    /// What follows `docker-credential-` in the program's name.
    Helper(String),
}

#[derive(Clone)]
pub(crate) enum Login {
    Password { user: String, password: String },
    Tokens { access: Option<String>, refresh: String },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DockerFile {
    auths: Option<BTreeMap<String, DockerLogin>>,
    cred_helpers: Option<BTreeMap<String, String>>,
    creds_store: Option<String>,
}

/// It is empty if a helper has the login.
#[derive(Default, Deserialize)]
#[serde(default)]
struct DockerLogin {
    /// `USER:PASSWORD` in base64.
    auth: String,
    identitytoken: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct HelperLogin {
    username: String,
    secret: String,
}

impl Scope {
    /// From `HOST` or `HOST/NAME`.
    pub fn parse(text: &str) -> Option<Scope> {
        let (host, name) = text.split_once('/').unwrap_or((text, ""));
        let mut steps = vec![host_key(host)?];
        if [DOCKER_HUB_SERVER, "index.docker.io"].contains(&&*steps[0]) {
            steps[0] = DOCKER_HUB.to_owned();
        }
        if !name.is_empty() {
            steps.extend(Some(name).filter(|name| is_repository_name(name))?.split('/').map(str::to_owned));
        }
        Some(Scope(steps))
    }

    /// Docker also writes whole addresses, such as `https://index.docker.io/v1/`. Their paths mean nothing.
    fn of_docker(key: &str) -> Option<Scope> {
        match key.split_once("://") {
            Some((_, address)) => Scope::parse(address.split('/').next()?),
            None => Scope::parse(key),
        }
    }

    fn covers(&self, repository: &Repository) -> bool {
        Scope::parse(&repository.to_string()).is_some_and(|whole| whole.0.starts_with(&self.0))
    }
}

impl OciSettings {
    pub(super) fn login_for(
        &self,
        environment: &Environment,
        repository: &Repository,
    ) -> Result<Option<Login>, Diagnostic> {
        match self.source_for(environment, repository)? {
            Some(LoginSource::Given(login)) => Ok(Some(login)),
            Some(LoginSource::Helper(name)) => ask_helper(environment, &name, &repository.host),
            None => Ok(None),
        }
    }

    /// The narrowest scope wins, and of equal ones the first.
    fn source_for(
        &self,
        environment: &Environment,
        repository: &Repository,
    ) -> Result<Option<LoginSource>, Diagnostic> {
        let OciDefaults { files, helper } = self.defaults.clone().unwrap_or_default();
        let mut offered = self.logins.clone();
        offered.extend(helper.map(|name| (Scope::default(), LoginSource::Helper(name))));
        for file in files.unwrap_or_else(|| usual_files(environment)) {
            offered.extend(logins_in(&file, repository)?);
        }
        offered.retain(|(scope, _)| scope.covers(repository));
        let narrowest = offered.into_iter().min_by_key(|(scope, _)| std::cmp::Reverse(scope.0.len()));
        Ok(narrowest.map(|(_, source)| source))
    }
}

/// Those that exist, of the files that `podman login`, `docker login` and their like write.
fn usual_files(environment: &Environment) -> Vec<PathBuf> {
    let in_home = |path: &str| Some(environment.home()?.join(path));
    let settings = environment_path(environment, "XDG_CONFIG_HOME").or_else(|| in_home(".config"));
    let mut files = Vec::new();
    for folder in [environment_path(environment, "XDG_RUNTIME_DIR"), settings].into_iter().flatten() {
        files.push(folder.join("containers/auth.json"));
    }
    files.extend([".docker/config.json", ".dockercfg"].into_iter().filter_map(in_home));
    files.into_iter().map(|file| environment.locate(file)).filter(|file| file.exists()).collect()
}

/// A malformed login is an error only if it is for `repository`.
fn logins_in(path: &Path, repository: &Repository) -> Result<Vec<(Scope, LoginSource)>, Diagnostic> {
    let malformed = |cause: String| {
        failure(format!("The logins in {} cannot be read: {cause}.", path.display()))
            .hint("Correct that file, or name others in docker_style_config_files of oci_default_credentials.")
    };
    // The parser's own message could quote a password.
    let file: DockerFile = serde_json::from_str(Source::read(path)?.text())
        .map_err(|error| malformed(format!("line {} is not as Docker writes it", error.line())))?;
    let mut logins = Vec::new();
    for (key, name) in file.cred_helpers.into_iter().flatten().filter(|(_, name)| !name.is_empty()) {
        logins.extend(Scope::of_docker(&key).map(|scope| (scope, LoginSource::Helper(name))));
    }
    for (key, stored) in file.auths.into_iter().flatten() {
        let Some(scope) = Scope::of_docker(&key).filter(|scope| scope.covers(repository)) else { continue };
        if !stored.identitytoken.is_empty() {
            logins.push((scope, LoginSource::Given(Login::Tokens { access: None, refresh: stored.identitytoken })));
        } else if !stored.auth.is_empty() {
            let login = decode_password(&stored.auth);
            let login = login.ok_or_else(|| malformed(format!("that of {key} is not USER:PASSWORD in base64")))?;
            logins.push((scope, LoginSource::Given(login)));
        }
    }
    let store = file.creds_store.filter(|name| !name.is_empty());
    logins.extend(store.map(|name| (Scope::default(), LoginSource::Helper(name))));
    Ok(logins)
}

fn decode_password(base64: &str) -> Option<Login> {
    let pair = String::from_utf8(BASE64_STANDARD.decode(base64).ok()?).ok()?;
    let (user, password) = pair.split_once(':')?;
    Some(Login::Password { user: user.to_owned(), password: password.to_owned() })
}

fn ask_helper(environment: &Environment, name: &str, host: &str) -> Result<Option<Login>, Diagnostic> {
    let program = format!("docker-credential-{name}");
    let failed = |cause: &str| {
        failure(format!("{program} gave no login for {host}: {}.", cause.trim().trim_end_matches('.')))
            .hint("Check that it is installed, on the PATH and logged in, or give a login in an oci_credentials block.")
    };
    if name.contains('/') {
        return Err(failed("a helper's name cannot be a path"));
    }
    let server = if host == DOCKER_HUB { "https://index.docker.io/v1/".to_owned() } else { format!("https://{host}") };
    let mut command = terrane_os::child::command(environment, &program);
    let output = terrane_os::child::exchange(command.arg("get"), server.as_bytes());
    let output = output.map_err(|error| failed(&error.to_string()))?;
    if !output.status.success() {
        if String::from_utf8_lossy(&output.stdout).contains(HELPER_HAS_NONE) {
            return Ok(None);
        }
        return Err(failed(&format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr))));
    }
    let HelperLogin { username, secret } =
        serde_json::from_slice(&output.stdout).map_err(|_| failed("it printed no Username and Secret"))?;
    Ok(match username.as_str() {
        _ if secret.is_empty() => None,
        TOKEN_USER => Some(Login::Tokens { access: None, refresh: secret }),
        _ => Some(Login::Password { user: username, password: secret }),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_narrowest_login_wins_and_then_the_first() {
        let home = tempfile::tempdir().unwrap();
        let docker = r#"{"credsStore": "store", "credHelpers": {"a.test": "docker", "b.test": "of-b"}, "auths": {
            "a.test/team/kit": {"auth": "YW5uOmE6Yg=="}, "https://index.docker.io/v1/": {"auth": "aHViOng="},
            "c.test": {}, "broken.test": {"auth": "?"}}}"#;
        std::fs::create_dir(home.path().join(".docker")).unwrap();
        std::fs::write(home.path().join(".docker/config.json"), format!("\u{feff}{docker}")).unwrap();
        let environment = Environment::isolated(home.path()).with_home(home.path());
        let block = (Scope::parse("a.test").unwrap(), LoginSource::Helper("block".into()));
        let settings = OciSettings { logins: vec![block], defaults: None };
        for (repository, expected) in [
            ("a.test/team/kit", "ann a:b"),
            ("a.test/team/kitchen", "block"),
            ("a.test:5000/team/kit", "store"),
            ("b.test/kit", "of-b"),
            ("c.test/kit", "store"),
            ("docker.io/acme/kit", "hub x"),
            ("broken.test/kit", "an error"),
        ] {
            let chosen = match settings.source_for(&environment, &repository.parse().unwrap()) {
                Ok(Some(LoginSource::Given(Login::Password { user, password }))) => format!("{user} {password}"),
                Ok(Some(LoginSource::Helper(name))) => name,
                Ok(_) => "another".to_owned(),
                Err(_) => "an error".to_owned(),
            };
            assert_eq!(chosen, expected, "{repository}");
        }
    }
}
