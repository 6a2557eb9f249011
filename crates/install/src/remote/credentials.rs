//! Tokens for hosts, and `.netrc` logins for servers.

use std::path::PathBuf;
use std::process::Stdio;

use terrane_diagnostic::{Diagnostic, Source};
use terrane_environment::Environment;
use terrane_net::Request;

use super::{Remote, failure};
use crate::files::names_in;
use crate::{CredentialsHelper, Platform};

impl Remote<'_> {
    pub(super) fn token(&self, host: &str) -> Result<Option<String>, Diagnostic> {
        match (self.cli.tokens.get(host), &self.cli.credentials_helper) {
            (None, Some(helper)) => {
                let ask = || ask_helper(self.client.environment(), helper, &self.cli.helper_folders, host);
                self.helper_tokens.lock().entry(host.to_owned()).or_insert_with(ask).clone()
            }
            (token, _) => Ok(token.cloned()),
        }
    }

    /// A login in the address itself comes first.
    pub(super) fn with_netrc(&self, request: Request) -> Request {
        let file = self.cli.netrc.as_ref().filter(|_| request.url.username().is_empty());
        let Some(netrc) = file.and_then(|path| Source::read(path).ok()) else { return request };
        let with_port = &request.url[url::Position::BeforeHost..url::Position::AfterPort];
        match netrc_login(netrc.text(), &[with_port, request.url.host_str().unwrap_or_default()]) {
            Some((user, password)) => request.basic(user, password),
            None => request,
        }
    }
}

pub(super) fn how_to_log_in(host: &str) -> String {
    let block = format!("a credentials \"{host}\" block in the CLI configuration");
    match host.contains(':') {
        true => format!("Give a valid token in {block}."),
        false => {
            format!("Give a valid token in TF_TOKEN_{}, or in {block}.", host.replace('-', "__").replace('.', "_"))
        }
    }
}

fn ask_helper(
    environment: &Environment,
    helper: &CredentialsHelper,
    folders: &[PathBuf],
    host: &str,
) -> Result<Option<String>, Diagnostic> {
    #[derive(serde::Deserialize)]
    struct Answer {
        token: Option<String>,
    }
    let name = format!("terraform-credentials-{}", helper.name);
    let program = find_helper(&name, folders).ok_or_else(|| {
        failure(format!("The credentials helper {name} is not installed."))
            .hint("Put it in ~/.terraform.d/plugins, or remove the credentials_helper block.")
    })?;
    let failed = |cause: &str| failure(format!("{name} gave no credentials for {host}: {}", cause.trim()));
    let output = terrane_os::limits::child(environment, program)
        .args(&helper.arguments)
        .args(["get", host])
        .stdin(Stdio::null())
        .output();
    let output = output.map_err(|error| failed(&error.to_string()))?;
    if !output.status.success() {
        return Err(failed(&format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr))));
    }
    // The parser's own message could quote the token.
    let answer: Answer = serde_json::from_slice(&output.stdout).map_err(|_| failed("it printed no JSON object."))?;
    Ok(answer.token)
}

fn find_helper(name: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    let fits =
        |file: &String| file.strip_prefix(name).is_some_and(|it| matches!(it, "" | ".exe") || it.starts_with("_v"));
    let mut folders = folders.iter().flat_map(|folder| [folder.clone(), folder.join(Platform::current().to_string())]);
    folders.find_map(|folder| names_in(&folder).into_iter().rfind(fits).map(|file| folder.join(file)))
}

/// A `default` entry is ignored: it would send a password to every server that a registry names.
fn netrc_login<'a>(text: &'a str, hosts: &[&str]) -> Option<(&'a str, &'a str)> {
    let mut entries: Vec<[&str; 3]> = Vec::new();
    let mut words = text.lines().filter(|line| !line.trim_start().starts_with('#')).flat_map(str::split_whitespace);
    while let Some(word) = words.next() {
        match (word, entries.last_mut()) {
            ("machine", _) => entries.push([words.next().unwrap_or_default(), "", ""]),
            ("default", _) => entries.push([""; 3]),
            ("login", Some([_, login, _])) => *login = words.next().unwrap_or_default(),
            ("password", Some([_, _, password])) => *password = words.next().unwrap_or_default(),
            _ => {}
        }
    }
    let entry = hosts.iter().find_map(|host| entries.iter().find(|[machine, ..]| machine.eq_ignore_ascii_case(host)));
    entry.map(|[_, login, password]| (*login, password.trim_matches('"')))
}

#[cfg(test)]
mod tests {
    #[test]
    fn netrc_gives_each_machine_its_own_login() {
        let text = "# machine c.test login no\nmachine a.test login ann password machine\r\n\
                    machine a.test:8443\n  login bob\n  password two\ndefault login any password three";
        for (hosts, login) in [
            (["a.test", "a.test"], Some(("ann", "machine"))),
            (["a.test:8443", "a.test"], Some(("bob", "two"))),
            (["a.test:1", "a.test"], Some(("ann", "machine"))),
            (["c.test", "c.test"], None),
        ] {
            assert_eq!(super::netrc_login(text, &hosts), login, "{hosts:?}");
        }
    }
}
