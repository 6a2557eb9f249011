//! Logins to Google Cloud: a token, a credentials file or the machine's account, and impersonation.

mod surroundings;
mod universe;

use std::sync::Arc;

use jiff::Timestamp;
use reqsign::ProvideCredential;
use reqsign::google::{
    AuthorizedUserCredentialProvider, Credential, OAuth2Credentials, ServiceAccount,
    ServiceAccountImpersonationCredentialProvider, ServiceAccountImpersonationGrant,
    ServiceAccountTokenCredentialProvider, StaticCredentialProvider, TokenCredentialProvider,
};
use surroundings::Surroundings;
use terrane_environment::Environment;
use terrane_os::conventions::gcloud_folder;

use super::exchange::{Document, TOKEN_AGENT_WAIT, ask_for_json, metadata_client, post_form, web_address};
use super::renewal::{Issued, Renewing};
use super::signer::Scheme;
use super::{LoginError, Signer, files};
use crate::{Client, Request, with_path};

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const USUAL_TOKEN_URL: &str = "https://oauth2.googleapis.com/token";
const FILE_VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
/// Where `gcloud auth application-default login` writes, in the home folder.
const GCLOUD_FILE: &str = "application_default_credentials.json";

/// The default is Google's application default credentials.
#[derive(Clone, Default)]
pub struct GoogleLogin {
    pub access_token: Option<String>,
    /// The JSON text of a credentials file.
    pub credentials: Option<String>,
    /// A service account to act as, reached through `delegates`.
    pub impersonate: Option<String>,
    pub delegates: Vec<String>,
    /// The domain of a sovereign cloud.
    pub universe: Option<String>,
}

enum Source {
    Token(String),
    /// With what errors call it.
    Credentials(String, Document),
    Machine,
}

impl GoogleLogin {
    pub const USUAL_UNIVERSE: &str = "googleapis.com";

    pub fn signer(self, client: &Client) -> Result<Signer, LoginError> {
        let source = self.choose(client.environment())?;
        self.check_universe(&source)?;
        let client = client.clone();
        Ok(Signer(Scheme::Bearer(Arc::new(Renewing::new(move || {
            let own = source.token(&client)?;
            match &self.impersonate {
                Some(account) => impersonate(&client, &own.value, account, &self.delegates),
                None => Ok(own),
            }
        })))))
    }

    fn choose(&self, environment: &Environment) -> Result<Source, LoginError> {
        if let Some(token) = &self.access_token {
            return Ok(Source::Token(token.clone()));
        }
        if let Some(json) = &self.credentials {
            return Source::of_json("the value of `credentials`".to_owned(), json);
        }
        if let Some(file) = environment.setting(FILE_VARIABLE) {
            let json = files::read(&environment.locate(&file));
            return Source::of_json(
                file,
                &json.map_err(|error| error.hint(format!("Correct or unset {FILE_VARIABLE}.")))?,
            );
        }
        if let Some(file) = gcloud_folder(environment).map(|folder| environment.locate(folder.join(GCLOUD_FILE)))
            && let Some(json) = files::read_if_present(&file)?
        {
            return Source::of_json(file.display().to_string(), &json);
        }
        Ok(Source::Machine)
    }
}

impl Source {
    fn of_json(name: String, json: &str) -> Result<Source, LoginError> {
        Ok(Source::Credentials(name.clone(), Document::parse(name, json.as_bytes())?))
    }

    fn token(&self, client: &Client) -> Result<Issued<String>, LoginError> {
        match self {
            Source::Token(token) => Ok(Issued { value: token.clone(), expiry: None }),
            Source::Credentials(name, file) => {
                token_for_file(client, file).map_err(|error| error.within(&format!("{name} got no token from Google")))
            }
            Source::Machine => token_of_machine(client.environment()).map_err(|error| {
                error.within("only the machine's service account is left to give Google credentials").hint(format!(
                    "Run `gcloud auth application-default login`, or set {FILE_VARIABLE}. On Google Cloud, give the \
                     machine a service account."
                ))
            }),
        }
    }
}

fn token_for_file(client: &Client, file: &Document) -> Result<Issued<String>, LoginError> {
    // Given the whole file, reqsign would ignore this address.
    let token_url = file.optional_text("token_uri").unwrap_or_else(|| USUAL_TOKEN_URL.to_owned());
    match file.text("type")?.as_str() {
        "service_account" if universe::of(file) != GoogleLogin::USUAL_UNIVERSE => universe::self_signed_token(file),
        "service_account" => {
            let account =
                ServiceAccount { private_key: file.text("private_key")?, client_email: file.text("client_email")? };
            token_from(
                client,
                ServiceAccountTokenCredentialProvider::new(account).with_scope(SCOPE).with_token_uri(token_url)?,
            )
        }
        "authorized_user" => {
            let user = OAuth2Credentials {
                client_id: file.text("client_id")?,
                client_secret: file.text("client_secret")?,
                refresh_token: file.text("refresh_token")?,
            };
            token_from(client, AuthorizedUserCredentialProvider::new(user).with_token_uri(token_url)?)
                .map_err(|error| error.hint("Run `gcloud auth application-default login`."))
        }
        "external_account_authorized_user" => token_of_workforce_user(client, file),
        _ => token_from(client, StaticCredentialProvider::new(file.json.to_string()).with_scope(SCOPE)),
    }
}

/// Someone who has logged in to gcloud through their own organisation's identity provider. reqsign lacks this type.
fn token_of_workforce_user(client: &Client, file: &Document) -> Result<Issued<String>, LoginError> {
    let url = web_address("token_url", &file.text("token_url")?)?;
    let request = post_form(url, &[("grant_type", "refresh_token"), ("refresh_token", &file.text("refresh_token")?)]);
    let request = request.basic(&file.text("client_id")?, &file.text("client_secret")?);
    access_token(&ask_for_json(client, "Google's token service", &request)?)
}

fn access_token(answer: &Document) -> Result<Issued<String>, LoginError> {
    Ok(Issued { value: answer.text("access_token")?, expiry: Some(answer.time_after("expires_in")?) })
}

fn token_of_machine(environment: &Environment) -> Result<Issued<String>, LoginError> {
    let host = environment.setting("GCE_METADATA_HOST").unwrap_or_else(|| "metadata.google.internal".to_owned());
    let service = web_address("GCE_METADATA_HOST", &format!("http://{host}"))?;
    let mut url = with_path(&service, "computeMetadata/v1/instance/service-accounts/default/token");
    url.query_pairs_mut().append_pair("scopes", SCOPE);
    let request = Request::get(url).header("metadata-flavor", "Google");
    access_token(&ask_for_json(&metadata_client(environment, TOKEN_AGENT_WAIT), "Google's metadata service", &request)?)
}

fn impersonate(
    client: &Client,
    token: &str,
    account: &str,
    delegates: &[String],
) -> Result<Issued<String>, LoginError> {
    let delegates = delegates.iter().map(|name| name.trim_start_matches("projects/-/serviceAccounts/"));
    let grant = ServiceAccountImpersonationGrant::new(account, [SCOPE]).with_delegates(delegates);
    // reqsign wants a token with an end. This one serves one request, at once.
    let own = TokenCredentialProvider::new(token).with_expires_in(std::time::Duration::from_secs(300));
    token_from(client, ServiceAccountImpersonationCredentialProvider::new(own, grant)).map_err(|error| {
        error
            .within(&format!("cannot act as {account}"))
            .hint("That takes the role Service Account Token Creator on the account.")
    })
}

fn token_from(
    client: &Client,
    provider: impl ProvideCredential<Credential = Credential>,
) -> Result<Issued<String>, LoginError> {
    let token = Surroundings::ask(client, &provider)?.and_then(|credential| credential.token);
    let token = token.ok_or_else(|| LoginError::new("the login gave no token"))?;
    let expiry = token.expires_at.and_then(|expiry| Timestamp::from_second(expiry.as_second()).ok());
    Ok(Issued { value: token.access_token, expiry })
}
