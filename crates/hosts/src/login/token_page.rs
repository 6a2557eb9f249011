//! The login of HCP Terraform and Terraform Enterprise: a token that the user has made, and that is tried before it is
//! kept.

use serde_json::Value as Json;
use terrane_diagnostic::Diagnostic;
use terrane_net::{Request, StatusCode};
use url::Url;

use crate::{Hosts, Service, failure, read_json, succeeded};

pub struct TokenPage {
    pub address: Url,
    api: Service,
}

/// Whom a token stands for.
pub struct Account {
    pub name: Option<String>,
    /// Those of its organizations that refuse a token after some time, whatever its own expiry.
    pub limiting_organizations: Vec<String>,
}

impl TokenPage {
    pub(super) fn of(api: Service) -> TokenPage {
        let mut address = api.base.clone();
        address.set_path("/app/settings/tokens");
        address.set_query(Some("source=terraform-login"));
        TokenPage { address, api }
    }

    pub fn account_of(&self, token: &str, hosts: &Hosts) -> Result<Account, Diagnostic> {
        let response = hosts.send(&Request::get(self.api.url(&["account", "details"])).bearer(token))?;
        if response.status() == StatusCode::UNAUTHORIZED {
            return Err(failure(format!("{} does not accept that token. Nothing was saved.", self.api.host))
                .hint("Log in again, and paste the whole token."));
        }
        let user: Json = read_json(succeeded(response)?)?;
        Ok(Account {
            name: user["data"]["attributes"]["username"].as_str().map(str::to_owned),
            // The token is good even if it may not list them.
            limiting_organizations: self.limiting_organizations(token, hosts).unwrap_or_default(),
        })
    }

    fn limiting_organizations(&self, token: &str, hosts: &Hosts) -> Result<Vec<String>, Diagnostic> {
        let mut address = self.api.url(&["organizations"]);
        address.query_pairs_mut().append_pair("page[size]", "100");
        let listing: Json = read_json(succeeded(hosts.send(&Request::get(address).bearer(token))?)?)?;
        let mut names = Vec::new();
        for organization in listing["data"].as_array().into_iter().flatten() {
            if organization["attributes"]["max-ttl-enabled"] == true {
                names.extend(organization["id"].as_str().map(str::to_owned));
            }
        }
        Ok(names)
    }
}
