//! The proxies that a run's variables name, by the rules that reqwest has for the variables of the process.

use http::Uri;
use reqwest::{NoProxy, Proxy};
use terrane_environment::Environment;

const SCHEMES: [&str; 6] = ["http", "https", "socks4", "socks4a", "socks5", "socks5h"];

pub(crate) fn of_environment(environment: &Environment) -> Result<Vec<Proxy>, reqwest::Error> {
    // In a CGI program, a request's `Proxy` header arrives as `HTTP_PROXY`.
    if environment.variable("REQUEST_METHOD").is_some() {
        return Ok(Vec::new());
    }
    let named = |variable| address(in_either_case(environment, variable));
    let exempt = NoProxy::from_string(in_either_case(environment, "NO_PROXY"));
    let mut proxies = Vec::new();
    if let Some(address) = named("HTTP_PROXY").or_else(|| named("ALL_PROXY")) {
        proxies.push(Proxy::http(address)?.no_proxy(exempt.clone()));
    }
    if let Some(address) = named("HTTPS_PROXY").or_else(|| named("ALL_PROXY")) {
        proxies.push(Proxy::https(address)?.no_proxy(exempt));
    }
    Ok(proxies)
}

/// The name in capitals comes first, even if its variable is empty.
fn in_either_case<'a>(environment: &'a Environment, name: &str) -> &'a str {
    let text = |name: &str| environment.variable(name)?.to_str();
    text(name).or_else(|| text(&name.to_lowercase())).unwrap_or_default()
}

/// `None` for a text that names no proxy, which is ignored. The scheme may be left out.
fn address(text: &str) -> Option<String> {
    let uri: Uri = text.parse().ok()?;
    let scheme = uri.scheme_str().unwrap_or("http");
    if !SCHEMES.contains(&scheme) {
        return None;
    }
    Some(format!("{scheme}://{}", uri.authority()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_needs_no_scheme_and_anything_else_is_ignored() {
        for (text, expected) in [
            ("proxy:3128", Some("http://proxy:3128")),
            ("https://ann:secret@proxy/path", Some("https://ann:secret@proxy")),
            ("ftp://proxy", None),
            ("not a proxy", None),
            ("", None),
        ] {
            assert_eq!(address(text).as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn each_scheme_has_its_variable_and_capitals_come_first() {
        for (variables, count) in [
            (&[][..], 0),
            (&[("https_proxy", "proxy")], 1),
            (&[("https_proxy", "proxy"), ("HTTPS_PROXY", "")], 0),
            (&[("ALL_PROXY", "proxy")], 2),
            (&[("ALL_PROXY", "proxy"), ("REQUEST_METHOD", "GET")], 0),
        ] {
            let mut environment = Environment::isolated("/".as_ref());
            for (name, value) in variables {
                environment = environment.with_variable(name, value);
            }
            assert_eq!(of_environment(&environment).unwrap().len(), count, "{variables:?}");
        }
    }
}
