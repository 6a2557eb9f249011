//! A connection string as Terraform's driver reads it. tokio-postgres's own parser knows neither the `PG*`
//! variables nor the settings that verify a server.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use terrane_environment::Environment;
use terrane_net::Url;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use super::password_file::password_for;
use super::tls::{IdentityFiles, Tls, Verification};
use crate::backend::settings::first_variable;

const USUAL_PORT: u16 = 5432;
const USUAL_TIMEOUT_SECONDS: u64 = 30;
/// A session is silent while a slow resource is created. A NAT that forgot it would take the lock along.
const KEEPALIVE: Duration = Duration::from_secs(15);
/// Each keyword, and the variable that stands in for it.
const VARIABLES: [(&str, &str); 13] = [
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

#[derive(Clone)]
pub struct Address {
    pub config: Config,
    /// A name, or the folder of a socket.
    host: String,
    pub tls: Tls,
    /// Why there is no password, as a clause, in case the server wants one.
    pub why_no_password: Option<String>,
}

/// The rule that a connection string breaks. It completes "It must", and never quotes the string.
#[derive(Debug, thiserror::Error)]
pub enum BrokenRule {
    #[error("be a postgres:// address, or pairs such as \"host=db dbname=state\"")]
    Syntax,
    #[error("have a number for its port")]
    Port,
    #[error("have a number for connect_timeout")]
    Timeout,
    #[error("have disable, prefer, require, verify-ca or verify-full for sslmode")]
    SslMode,
}

/// The keywords of a connection string that have not been used yet, with their values.
struct Keywords(BTreeMap<String, String>);

impl Address {
    pub fn parse(text: &str, environment: &Environment) -> Result<Address, BrokenRule> {
        let mut keywords = Keywords::parse(text, environment)?;
        let host = keywords.take("host").unwrap_or_else(|| "localhost".to_owned());
        let mut config = keywords.take_port_and_login()?;
        config.host(&host);
        let file = keywords.take("passfile");
        let mut why_no_password = None;
        if config.get_password().is_none() {
            match stored_password(&config, file, environment) {
                Ok(password) => {
                    config.password(password);
                }
                Err(cause) => why_no_password = Some(cause),
            }
        }
        let authorities = keywords.take("sslrootcert");
        let sslmode = keywords.take("sslmode");
        let (mode, verification) = match sslmode.as_deref() {
            _ if !matches!(config.get_hosts(), [Host::Tcp(_)]) => (SslMode::Disable, Verification::Nothing),
            Some("disable") => (SslMode::Disable, Verification::Nothing),
            Some("allow" | "prefer") => (SslMode::Prefer, Verification::Nothing),
            None | Some("require") if authorities.is_none() => (SslMode::Require, Verification::Nothing),
            None | Some("require" | "verify-ca") => (SslMode::Require, Verification::Authority),
            Some("verify-full") => (SslMode::Require, Verification::AuthorityAndName),
            Some(_) => return Err(BrokenRule::SslMode),
        };
        config.ssl_mode(mode);
        let tls = Tls {
            verification,
            authorities: authorities.filter(|path| path != "system").map(|path| environment.locate(path)),
            identity: keywords.take_identity(environment),
            environment: environment.clone(),
        };
        let options = keywords.into_server_options();
        if !options.is_empty() {
            config.options(options);
        }
        Ok(Address { config, host, tls, why_no_password })
    }
}

/// Looks in `file`, or else in `~/.pgpass`.
fn stored_password(config: &Config, file: Option<String>, environment: &Environment) -> Result<String, String> {
    let path = match (file, environment.home()) {
        (Some(file), _) => environment.locate(file),
        (None, Some(home)) => environment.locate(home.join(".pgpass")),
        (None, None) => return Err("there is no home folder to hold a .pgpass".into()),
    };
    let host = match config.get_hosts() {
        [Host::Tcp(name)] => name,
        _ => "localhost",
    };
    let port = config.get_ports().first().unwrap_or(&USUAL_PORT).to_string();
    let user = config.get_user().map(str::to_owned).or_else(terrane_os::user_name).unwrap_or_default();
    password_for(&path, [host, &port, config.get_dbname().unwrap_or(&user), &user])
}

impl Keywords {
    /// What the text sets comes before the variables.
    fn parse(text: &str, environment: &Environment) -> Result<Keywords, BrokenRule> {
        let mut all = BTreeMap::new();
        for (keyword, variable) in VARIABLES {
            if let Some(value) = first_variable(environment, &[variable]) {
                all.insert(keyword.to_owned(), value);
            }
        }
        let is_url = text.starts_with("postgres://") || text.starts_with("postgresql://");
        all.extend(if is_url { parse_url(text)? } else { parse_pairs(text)? });
        Ok(Keywords(all))
    }

    fn take(&mut self, keyword: &str) -> Option<String> {
        self.0.remove(keyword).filter(|value| !value.is_empty())
    }

    fn take_port_and_login(&mut self) -> Result<Config, BrokenRule> {
        let mut config = Config::new();
        config.port(match self.take("port") {
            Some(port) => port.parse().map_err(|_| BrokenRule::Port)?,
            None => USUAL_PORT,
        });
        let seconds = match self.take("connect_timeout") {
            Some(seconds) => seconds.parse().map_err(|_| BrokenRule::Timeout)?,
            None => USUAL_TIMEOUT_SECONDS,
        };
        if seconds > 0 {
            config.connect_timeout(Duration::from_secs(seconds));
        }
        config.keepalives_idle(KEEPALIVE).keepalives_interval(KEEPALIVE);
        config.application_name(self.take("application_name").unwrap_or_else(|| "terrane".to_owned()));
        if let Some(user) = self.take("user") {
            config.user(user);
        }
        if let Some(password) = self.take("password") {
            config.password(password);
        }
        if let Some(database) = self.take("dbname") {
            config.dbname(database);
        }
        Ok(config)
    }

    fn take_identity(&mut self, environment: &Environment) -> Option<IdentityFiles> {
        // Both are taken even if one is missing, or the other would go to the server.
        let certificate = self.take("sslcert");
        let key = self.take("sslkey");
        Some(IdentityFiles { certificate: environment.locate(certificate?), key: environment.locate(key?) })
    }

    /// Whatever is left is a setting of the server, which refuses one that it does not know.
    fn into_server_options(mut self) -> String {
        let escaped = |text: &str| text.replace('\\', "\\\\").replace(' ', "\\ ");
        let mut options = Vec::from_iter(self.take("options"));
        for (keyword, value) in &self.0 {
            options.push(format!("-c {}={}", escaped(keyword), escaped(value)));
        }
        options.join(" ")
    }
}

/// Without the password.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = &self.host;
        let database = self.config.get_dbname().or(self.config.get_user()).unwrap_or_default();
        write!(f, "postgres://{host}:{}/{database}", self.config.get_ports().first().unwrap_or(&USUAL_PORT))
    }
}

/// `postgres://user:password@host:port/dbname?keyword=value`
fn parse_url(text: &str) -> Result<Vec<(String, String)>, BrokenRule> {
    let url: Url = text.parse().map_err(|_| BrokenRule::Syntax)?;
    let port = url.port().map(|port| port.to_string()).unwrap_or_default();
    let mut pairs = Vec::new();
    for (keyword, value) in [
        ("host", url.host_str().unwrap_or_default().trim_matches(['[', ']'])),
        ("port", &port),
        ("user", url.username()),
        ("password", url.password().unwrap_or_default()),
        ("dbname", url.path().trim_start_matches('/')),
    ] {
        if !value.is_empty() {
            pairs.push((keyword.to_owned(), percent_decode_str(value).decode_utf8_lossy().into_owned()));
        }
    }
    pairs.extend(url.query_pairs().into_owned());
    Ok(pairs)
}

/// `keyword=value keyword = 'a \'quoted\' value'`
fn parse_pairs(text: &str) -> Result<Vec<(String, String)>, BrokenRule> {
    let mut pairs = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let (keyword, after_keyword) = rest.split_once('=').ok_or(BrokenRule::Syntax)?;
        let keyword = keyword.trim();
        if !keyword.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.') {
            return Err(BrokenRule::Syntax);
        }
        let (value, after_value) = split_off_value(after_keyword.trim_start())?;
        pairs.push((keyword.to_owned(), value));
        rest = after_value.trim_start();
    }
    Ok(pairs)
}

/// The value that the text begins with, and what follows it.
fn split_off_value(text: &str) -> Result<(String, &str), BrokenRule> {
    let is_quoted = text.starts_with('\'');
    let mut characters = text.strip_prefix('\'').unwrap_or(text).chars();
    let mut value = String::new();
    loop {
        match characters.next() {
            Some('\\') => value.push(characters.next().ok_or(BrokenRule::Syntax)?),
            Some('\'') if is_quoted => break,
            Some(character) if is_quoted || !character.is_whitespace() => value.push(character),
            None if is_quoted => return Err(BrokenRule::Syntax),
            _ => break,
        }
    }
    Ok((value, characters.as_str()))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn parse(text: &str) -> Result<Address, BrokenRule> {
        Address::parse(text, &Environment::isolated("/app".as_ref()).with_variable("PGUSER", "ann"))
    }

    #[test]
    fn files_are_found_from_the_root() {
        let tls = parse("sslrootcert=ca.pem sslcert=own.pem sslkey=/keys/own.pem").unwrap().tls;
        let identity = tls.identity.unwrap();
        assert_eq!(tls.authorities, Some("/app/ca.pem".into()));
        assert_eq!((identity.certificate, identity.key), ("/app/own.pem".into(), "/keys/own.pem".into()));
    }

    #[test]
    fn both_spellings_mean_the_same() {
        for text in [
            "postgres://:it's%20so@db:6/state?search_path=a%20b",
            r"host=db port = 6 password='it\'s so' dbname=state search_path=a\ b",
        ] {
            let address = parse(text).unwrap();
            assert_eq!(address.to_string(), "postgres://db:6/state");
            let config = address.config;
            assert_eq!((config.get_user(), config.get_password()), (Some("ann"), Some(&b"it's so"[..])), "{text}");
            assert_eq!(config.get_options(), Some(r"-c search_path=a\ b"));
        }
    }

    #[test]
    fn an_idle_session_is_kept_alive_every_fifteen_seconds() {
        let config = parse("").unwrap().config;
        assert!(config.get_keepalives());
        assert_eq!((config.get_keepalives_idle().as_secs(), config.get_keepalives_interval()), (15, Some(KEEPALIVE)));
    }

    #[test]
    fn a_private_password_file_serves_when_no_password_is_given() {
        let home = tempfile::tempdir().unwrap();
        for (name, mode, text) in [
            (".pgpass", 0o600, "\u{feff}localhost:5432:ann:ann:near\ndb:6:state:ann:far"),
            ("named", 0o400, "*:*:*:*:named"),
            ("shared", 0o640, "*:*:*:*:shared"),
        ] {
            let path = home.path().join(name);
            std::fs::write(&path, text).unwrap();
            std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
        }
        for (text, (variable, value), expected) in [
            ("postgres://ann@db:6/state", ("", ""), "far"),
            ("user=ann", ("", ""), "near"),
            ("user=ann host=/run/postgresql", ("", ""), "near"),
            ("user=ann password=own", ("", ""), "own"),
            ("user=ann", ("PGPASSWORD", "variable"), "variable"),
            ("user=ann", ("PGPASSFILE", "named"), "named"),
            ("user=ann", ("PGPASSFILE", "shared"), "give it mode 600"),
            ("user=bob", ("", ""), "has no line for localhost:5432:bob:bob"),
        ] {
            let environment = Environment::isolated(home.path()).with_home(home.path()).with_variable(variable, value);
            let address = Address::parse(text, &environment).unwrap();
            assert_eq!(address.config.get_options(), None);
            match address.why_no_password {
                Some(cause) => assert!(cause.ends_with(expected) && expected.contains(' '), "{text}: {cause}"),
                None => assert_eq!(address.config.get_password(), Some(expected.as_bytes()), "{text}"),
            }
        }
    }

    #[test]
    fn tls_is_required_unless_turned_off() {
        for (text, mode, verification) in [
            ("", SslMode::Require, Verification::Nothing),
            ("sslrootcert=ca.pem", SslMode::Require, Verification::Authority),
            ("sslmode=verify-full", SslMode::Require, Verification::AuthorityAndName),
            ("sslmode=disable", SslMode::Disable, Verification::Nothing),
        ] {
            let address = parse(text).unwrap();
            assert!((address.config.get_ssl_mode(), address.tls.verification) == (mode, verification), "{text}");
        }
    }

    #[test]
    fn a_malformed_string_is_not_quoted() {
        for text in ["hunter2", "password='hunter2", "mysql://a:hunter2@b/c?d=e", "sslmode=hunter2", "port=hunter2"] {
            assert!(!parse(text).err().expect(text).to_string().contains("hunter2"));
        }
    }
}
