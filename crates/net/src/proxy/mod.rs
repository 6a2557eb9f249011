//! Chooses the proxy for an address, by the rules of Go's HTTP client and from the run's own variables.

mod exemptions;

use terrane_environment::Environment;
use url::Url;

use crate::Error;
use crate::error::host_of;

const SOCKS_PORT: u16 = 1080;

/// What a configuration puts in the place of the proxy variables. An empty text also replaces its variable.
#[derive(Clone, Default)]
pub struct Proxies {
    /// For `HTTP_PROXY`. It also serves HTTPS, unless a proxy is named for that.
    pub http: Option<String>,
    /// For `HTTPS_PROXY`.
    pub https: Option<String>,
    /// For `NO_PROXY`.
    pub exemptions: Option<String>,
    /// In place of all these. It exempts no server, not even one on loopback.
    pub for_all: Option<String>,
}

impl Proxies {
    /// `None` if the server is to be reached directly.
    pub(crate) fn choose(&self, environment: &Environment, url: &Url) -> Result<Option<Url>, Error> {
        let exemptions = self.exemptions.clone().or_else(|| in_either_case(environment, "NO_PROXY"));
        if self.for_all.is_none() && exemptions::cover(&exemptions.unwrap_or_default(), url) {
            return Ok(None);
        }
        let refusal = |cause: String| Error::Invalid { host: host_of(url), cause };
        let (own, variable) = match url.scheme() {
            "https" => (&self.https, "HTTPS_PROXY"),
            _ => (&self.http, "HTTP_PROXY"),
        };
        let (text, origin) = match (self.for_all.as_ref().or(own.as_ref()), in_either_case(environment, variable)) {
            (Some(own), _) => (own.clone(), "the configuration"),
            (None, Some(text)) => (text, variable),
            (None, None) => (self.http.clone().unwrap_or_default(), "the configuration"),
        };
        if text.is_empty() {
            return Ok(None);
        }
        // In a CGI program, a request's `Proxy` header arrives as `HTTP_PROXY`.
        if origin == "HTTP_PROXY" && environment.setting("REQUEST_METHOD").is_some() {
            return Err(refusal("HTTP_PROXY is not trusted while REQUEST_METHOD is set, as in a CGI program".into()));
        }
        match address(&text) {
            Some(proxy) => Ok(Some(proxy)),
            None => Err(refusal(format!(
                "the proxy in {origin} is not of the form [SCHEME://][USER:PASSWORD@]HOST[:PORT], with the password \
                 percent-encoded"
            ))),
        }
    }
}

fn in_either_case(environment: &Environment, name: &str) -> Option<String> {
    environment.setting(name).or_else(|| environment.setting(&name.to_lowercase()))
}

/// The proxy's address as reqwest has to be given it.
fn address(text: &str) -> Option<Url> {
    let (scheme, rest) = text.trim().split_once("://").unwrap_or(("http", text.trim()));
    let scheme = match scheme.to_lowercase().as_str() {
        "https" => "https",
        // Go leaves it to the proxy to look up names, under either scheme.
        "socks5" | "socks5h" => "socks5h",
        _ => "http",
    };
    let mut proxy = Url::parse(&format!("{scheme}://{rest}")).ok()?;
    // An unescaped `/`, `?` or `#` in a password makes a host of the user's name.
    if !proxy.has_host() || proxy[url::Position::AfterPort..].contains('@') {
        return None;
    }
    if proxy.port_or_known_default().is_none() {
        proxy.set_port(Some(SOCKS_PORT)).ok()?;
    }
    Some(proxy)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The proxy's host, or "direct", or the error.
    fn route(proxies: &Proxies, variables: &str, url: &str) -> String {
        let mut environment = Environment::isolated("/".as_ref());
        for (name, value) in variables.split_whitespace().filter_map(|pair| pair.split_once('=')) {
            environment = environment.with_variable(name, value);
        }
        match proxies.choose(&environment, &url.parse().unwrap()) {
            Ok(Some(proxy)) => host_of(&proxy),
            Ok(None) => "direct".into(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn a_proxy_needs_neither_scheme_nor_port() {
        for (text, expected) in [
            ("proxy:3128", Some("http://proxy:3128/")),
            ("ann:p@ss@proxy", Some("http://ann:p%40ss@proxy/")),
            ("https://proxy", Some("https://proxy/")),
            ("SOCKS5://proxy", Some("socks5h://proxy:1080")),
            ("socks5h://ann:secret@[fd00::1]:9", Some("socks5h://ann:secret@[fd00::1]:9")),
            ("socks://proxy:3128", Some("http://proxy:3128/")),
            ("not a proxy", None),
            ("socks5://", None),
            ("http://ann:12#34@proxy", None),
        ] {
            assert_eq!(address(text).as_ref().map(Url::as_str), expected, "{text}");
        }
    }

    #[test]
    fn each_scheme_has_its_variable_and_capitals_come_first() {
        for (variables, url, expected) in [
            ("HTTP_PROXY=a HTTPS_PROXY=b", "http://state.test", "a"),
            ("HTTP_PROXY=a HTTPS_PROXY=b", "https://state.test", "b"),
            ("HTTP_PROXY=a", "https://state.test", "direct"),
            ("HTTPS_PROXY=b", "http://state.test", "direct"),
            ("HTTPS_PROXY=a https_proxy=b", "https://state.test", "a"),
            ("HTTPS_PROXY= https_proxy=b", "https://state.test", "b"),
            ("ALL_PROXY=a all_proxy=b", "https://state.test", "direct"),
            ("HTTPS_PROXY=a NO_PROXY= no_proxy=*", "https://state.test", "direct"),
            ("HTTPS_PROXY=a REQUEST_METHOD=GET", "https://state.test", "a"),
        ] {
            assert_eq!(route(&Proxies::default(), variables, url), expected, "{variables} {url}");
        }
    }

    #[test]
    fn a_configuration_replaces_each_variable_by_itself() {
        for ([http, https, exemptions], variables, url, expected) in [
            ([Some("own"), None, None], "HTTP_PROXY=a", "http://state.test", "own"),
            ([Some("own"), None, None], "", "https://state.test", "own"),
            ([Some("own"), None, None], "HTTPS_PROXY=b", "https://state.test", "b"),
            ([Some("own"), None, None], "", "http://127.0.0.1", "direct"),
            ([None, Some("own"), None], "", "http://state.test", "direct"),
            ([None, Some("own"), None], "NO_PROXY=state.test", "https://state.test", "direct"),
            ([None, Some(""), None], "HTTPS_PROXY=b", "https://state.test", "direct"),
            ([None, None, Some("state.test")], "HTTPS_PROXY=b", "https://state.test", "direct"),
            ([None, None, Some("other.test")], "HTTPS_PROXY=b NO_PROXY=*", "https://state.test", "b"),
        ] {
            let [http, https, exemptions] = [http, https, exemptions].map(|text| text.map(String::from));
            assert_eq!(
                route(&Proxies { http, https, exemptions, for_all: None }, variables, url),
                expected,
                "{variables} {url}"
            );
        }
    }

    #[test]
    fn an_unusable_proxy_is_named_but_neither_quoted_nor_bypassed() {
        for variables in ["HTTP_PROXY=ann:secret#1@proxy", "HTTP_PROXY=ann:secret@proxy REQUEST_METHOD=GET"] {
            let error = route(&Proxies::default(), variables, "http://state.test");
            assert!(error.contains("HTTP_PROXY") && !error.contains("secret"), "{error}");
        }
    }
}
