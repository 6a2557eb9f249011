//! Logins to Google Cloud: a token, a credentials file or the default ones, and impersonation.

use std::time::Duration;

use http::header;
use reqsign::google::{
    Credential, DefaultCredentialProvider, RequestSigner, ServiceAccountImpersonationCredentialProvider,
    ServiceAccountImpersonationGrant, StaticCredentialProvider, Token, TokenCredentialProvider,
};
use reqsign::time::Timestamp;
use reqsign::{Context, ProvideCredential};

use super::surroundings::Surroundings;
use super::{Signer, failure};
use crate::Client;

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const ADVICE: &str = "Google credentials come from the arguments, GOOGLE_APPLICATION_CREDENTIALS, `gcloud auth \
                      application-default login`, or the instance's service account";

/// The default is Google's application default credentials.
#[derive(Clone, Default)]
pub struct GoogleLogin {
    pub access_token: Option<String>,
    /// The JSON text of a credentials file.
    pub credentials: Option<String>,
    /// A service account to act as, reached through `delegates`.
    pub impersonate: Option<String>,
    pub delegates: Vec<String>,
}

impl GoogleLogin {
    pub fn signer(&self, client: &Client) -> Signer {
        let context = Surroundings::new(client).into_context();
        let mut signer = match (&self.access_token, &self.credentials) {
            (Some(token), _) => signer(&context, TokenCredentialProvider::new(token)),
            (None, Some(json)) => signer(&context, StaticCredentialProvider::new(json).with_scope(SCOPE)),
            (None, None) => signer(&context, DefaultCredentialProvider::new()),
        };
        if let Some(account) = &self.impersonate {
            let delegates = self.delegates.iter().map(|name| name.trim_start_matches("projects/-/serviceAccounts/"));
            let grant = ServiceAccountImpersonationGrant::new(account, [SCOPE]).with_delegates(delegates);
            signer = self::signer(&context, ServiceAccountImpersonationCredentialProvider::new(TokenOf(signer), grant));
        }
        Signer::new(signer, |request| request, ADVICE)
    }
}

fn signer(context: &Context, source: impl ProvideCredential<Credential = Credential>) -> reqsign::Signer<Credential> {
    reqsign::Signer::new(context.clone(), source, RequestSigner::new("storage").with_scope(SCOPE))
}

/// Impersonation starts from a token, and only a signer can get one for every kind of login.
#[derive(Debug)]
struct TokenOf(reqsign::Signer<Credential>);

impl ProvideCredential for TokenOf {
    type Credential = Credential;

    async fn provide_credential(&self, _: &Context) -> reqsign::Result<Option<Credential>> {
        let (mut head, ()) = http::Request::get("https://iamcredentials.googleapis.com/").body(())?.into_parts();
        self.0.sign(&mut head, None).await?;
        let token =
            head.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        let access_token = token.ok_or_else(|| failure("the login gave no token"))?.to_owned();
        // It serves one request, at once.
        let expires_at = Some(Timestamp::now() + Duration::from_secs(300));
        Ok(Some(Credential::with_token(Token { access_token, expires_at })))
    }
}
