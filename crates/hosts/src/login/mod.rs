//! The ways to get a token from a host, and the place where one is kept.

mod keeper;
mod oauth;
mod token_page;

pub use keeper::TokenKeeper;
pub use oauth::Authorization;
use terrane_diagnostic::Diagnostic;
pub use token_page::{Account, TokenPage};

use crate::{Hosts, failure};

pub enum LoginMethod {
    /// The browser hands the token over: `login.v1`.
    OAuth(Box<Authorization>),
    /// The user makes a token on a page of HCP Terraform or Terraform Enterprise, and pastes it.
    TokenPage(Box<TokenPage>),
}

impl Hosts<'_> {
    pub fn login_method(&self, host: &str) -> Result<LoginMethod, Diagnostic> {
        if let Some(offer) = self.offer(host, "login.v1")? {
            return Ok(LoginMethod::OAuth(Box::new(Authorization::prepare(offer)?)));
        }
        match self.enterprise_api(host)? {
            Some(api) => Ok(LoginMethod::TokenPage(Box::new(TokenPage::of(api)))),
            None => Err(failure(format!("{host} offers no way to log in from a command line.")).hint(
                "Check the host's name. If it gives out tokens in another way, put one in a credentials block of the \
                 CLI configuration.",
            )),
        }
    }
}
