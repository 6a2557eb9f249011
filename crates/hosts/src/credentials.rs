//! Tokens for hosts, and `.netrc` logins for servers.

use terrane_diagnostic::{Diagnostic, Source};
use terrane_net::Request;

use crate::Hosts;
use crate::helper::Helper;

impl Hosts<'_> {
    /// Adds the token of `host`, or else any `.netrc` login for the request's own server.
    pub fn with_login_of(&self, host: &str, request: Request) -> Result<Request, Diagnostic> {
        match self.token(host)? {
            Some(token) => Ok(request.bearer(&token)),
            None => Ok(self.with_netrc(request)),
        }
    }

    pub fn token(&self, host: &str) -> Result<Option<String>, Diagnostic> {
        if let Some(token) = self.settings.tokens.get(host) {
            return Ok(Some(token.clone()));
        }
        let Some(helper) = self.helper() else { return Ok(None) };
        self.helper_tokens.lock().entry(host.to_owned()).or_insert_with(|| helper.get(host)).clone()
    }

    /// One CLI configuration often serves many machines, and most hosts want no token. So a helper that is not
    /// installed is done without.
    pub(crate) fn helper(&self) -> Option<Helper> {
        let declared = self.settings.credentials_helper.as_ref()?;
        let found = Helper::find(self.client.environment(), declared, &self.settings.helper_folders);
        if found.is_none() {
            self.missing_helper.get_or_init(|| {
                Diagnostic::advice(format!("The credentials helper {} is not installed", declared.program_name()))
                    .detail("Hosts that have no other token are asked without one.")
                    .hint("Put it in ~/.terraform.d/plugins, or remove the credentials_helper block.")
            });
        }
        found
    }

    /// A login in the address itself comes first.
    pub fn with_netrc(&self, request: Request) -> Request {
        if !request.url.username().is_empty() {
            return request;
        }
        let Some(file) = &self.settings.netrc else { return request };
        let Ok(netrc) = Source::read(&self.client.environment().locate(file)) else { return request };
        let with_port = &request.url[url::Position::BeforeHost..url::Position::AfterPort];
        match netrc_login(netrc.text(), &[with_port, request.url.host_str().unwrap_or_default()]) {
            Some((user, password)) => request.basic(user, password),
            None => request,
        }
    }
}

pub fn how_to_log_in(host: &str) -> String {
    let block = format!("a credentials \"{host}\" block in the CLI configuration");
    // A variable's name cannot spell a port.
    if host.contains(':') {
        return format!("Run `terrane login {host}`, or give a valid token in {block}.");
    }
    let variable = format!("TF_TOKEN_{}", host.replace('-', "__").replace('.', "_"));
    format!("Run `terrane login {host}`, or give a valid token in {variable} or in {block}.")
}

#[derive(Default)]
struct NetrcEntry<'a> {
    machine: &'a str,
    login: &'a str,
    password: &'a str,
}

/// A `default` entry is ignored: it would send a password to every server that a registry names.
fn netrc_login<'a>(text: &'a str, hosts: &[&str]) -> Option<(&'a str, &'a str)> {
    let mut entries: Vec<NetrcEntry> = Vec::new();
    let mut words = text.lines().filter(|line| !line.trim_start().starts_with('#')).flat_map(str::split_whitespace);
    while let Some(word) = words.next() {
        match (word, entries.last_mut()) {
            ("machine", _) => {
                entries.push(NetrcEntry { machine: words.next().unwrap_or_default(), ..NetrcEntry::default() })
            }
            ("default", _) => entries.push(NetrcEntry::default()),
            ("login", Some(entry)) => entry.login = words.next().unwrap_or_default(),
            ("password", Some(entry)) => entry.password = words.next().unwrap_or_default(),
            _ => {}
        }
    }
    let entry = hosts.iter().find_map(|host| entries.iter().find(|entry| entry.machine.eq_ignore_ascii_case(host)))?;
    Some((entry.login, entry.password.trim_matches('"')))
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
