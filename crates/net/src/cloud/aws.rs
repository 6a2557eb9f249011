//! Logins to AWS: keys, profiles, web identities and assumed roles.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use http::{Method, header};
use reqsign::aws::{Credential, DefaultCredentialProvider, RequestSigner, SharedConfig, StaticCredentialProvider};
use reqsign::{Context, Env, ProvideCredential, ProvideCredentialDyn, SigningCredential};
use terrane_environment::Environment;
use url::Url;

use super::surroundings::Surroundings;
use super::{Signer, failure, sign_with, xml_text};
use crate::{Client, Error, Request};

const ADVICE: &str = "AWS credentials come from the arguments, AWS_ACCESS_KEY_ID, a profile, a web identity, or the \
                      container's or the instance's role";

type CredentialSource = Arc<dyn ProvideCredentialDyn<Credential = Credential>>;

/// The default is AWS's usual search: the environment, profiles, SSO, a web identity, the container, the instance.
#[derive(Clone, Default)]
pub struct AwsLogin {
    pub keys: Option<AwsKeys>,
    /// Comes before the environment's keys.
    pub profile: Option<String>,
    pub config_files: Vec<PathBuf>,
    pub credentials_files: Vec<PathBuf>,
    pub web_identity: Option<WebIdentity>,
    /// Assumed with whatever the rest gives.
    pub role: Option<AssumedRole>,
    pub sts_endpoint: Option<Url>,
    pub sts_region: Option<String>,
    pub skip_instance_role: bool,
    pub metadata_endpoint: Option<String>,
    pub metadata_endpoint_mode: Option<String>,
}

#[derive(Clone)]
pub struct AwsKeys {
    pub access_key: String,
    pub secret_key: String,
    pub token: Option<String>,
}

#[derive(Clone, Default)]
pub struct AssumedRole {
    pub arn: String,
    pub session_name: Option<String>,
    pub seconds: Option<u64>,
    pub external_id: Option<String>,
    pub policy: Option<String>,
    pub policy_arns: Vec<String>,
    pub source_identity: Option<String>,
    pub tags: Vec<(String, String)>,
    pub transitive_tag_keys: Vec<String>,
}

#[derive(Clone)]
pub struct WebIdentity {
    pub role: AssumedRole,
    pub token: Option<String>,
    /// Read again at each renewal, if there is no `token`.
    pub token_file: Option<PathBuf>,
}

/// Credentials that several services share.
pub struct AwsAccount {
    context: Context,
    source: CredentialSource,
    sts: Sts,
}

impl AwsLogin {
    /// A setting of the profile in use, such as `region` or `endpoint_url`.
    pub fn profile_setting(&self, environment: &Environment, name: &str) -> Option<String> {
        let context = self.surroundings(&Client::new(environment, crate::Settings::default())).into_context();
        pollster::block_on(SharedConfig::new().load(&context)).ok()?.get(name).map(str::to_owned)
    }

    pub fn open(self, client: &Client, region: &str) -> Result<AwsAccount, Error> {
        let surroundings = self.surroundings(client);
        let sts_region = self.sts_region.clone().unwrap_or_else(|| region.to_owned());
        let endpoint = match &surroundings.sts_endpoint {
            Some(endpoint) => endpoint.clone(),
            None => format!("https://sts.{sts_region}.{}", AwsAccount::domain(&sts_region))
                .parse()
                .map_err(|_| Error::Credentials(format!("{sts_region:?} is not the name of a region")))?,
        };
        let sts = Sts { client: client.clone(), endpoint, region: sts_region };
        let mut source = self.first_source(&surroundings, &sts);
        let context = surroundings.into_context();
        if let Some(role) = self.role {
            let proof = Proof::Signature(sts.signer(&context, source));
            source = Arc::new(RoleSource { sts: sts.clone(), role, proof });
        }
        Ok(AwsAccount { context, source: Arc::new(Remembered { source, last: Default::default() }), sts })
    }

    fn first_source(&self, surroundings: &Surroundings, sts: &Sts) -> CredentialSource {
        if let Some(identity) = &self.web_identity {
            let proof = Proof::WebIdentity(identity.clone());
            return Arc::new(RoleSource { sts: sts.clone(), role: identity.role.clone(), proof });
        }
        if let Some(keys) = &self.keys {
            let mut source = StaticCredentialProvider::new(&keys.access_key, &keys.secret_key);
            if let Some(token) = &keys.token {
                source = source.with_session_token(token);
            }
            return Arc::new(source);
        }
        let mut search = DefaultCredentialProvider::builder();
        if let Some(profile) = &self.profile {
            // A named profile that is missing must not fall through to some other account.
            search = search.with_profile(profile).no_env().no_web_identity().no_ecs().no_imds();
        }
        let disabled =
            surroundings.var("AWS_EC2_METADATA_DISABLED").is_some_and(|text| text.eq_ignore_ascii_case("true"));
        if self.skip_instance_role || disabled {
            search = search.no_imds();
        }
        Arc::new(search.build())
    }

    fn surroundings(&self, client: &Client) -> Surroundings {
        let mut surroundings = Surroundings::new(client);
        let named = ["AWS_ENDPOINT_URL_STS", "AWS_STS_ENDPOINT", "AWS_ENDPOINT_URL"];
        let from_environment = named.iter().find_map(|name| surroundings.var(name)?.parse().ok());
        surroundings.sts_endpoint = self.sts_endpoint.clone().or(from_environment);
        surroundings.set("AWS_PROFILE", self.profile.as_ref());
        surroundings.set("AWS_EC2_METADATA_SERVICE_ENDPOINT", self.metadata_endpoint.as_ref());
        surroundings.set("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", self.metadata_endpoint_mode.as_ref());
        let lists = [("AWS_CONFIG_FILE", &self.config_files), ("AWS_SHARED_CREDENTIALS_FILE", &self.credentials_files)];
        for (name, files) in lists {
            if files.is_empty() {
                continue;
            }
            // The first section of a name counts when reading, and AWS lets the last file win.
            surroundings.joined_files.insert(name.to_owned(), files.iter().rev().cloned().collect());
            surroundings.variables.insert(name.to_owned(), name.to_owned());
        }
        surroundings
    }
}

impl AwsAccount {
    /// What the host names of a region end with.
    pub fn domain(region: &str) -> &'static str {
        let partitions = [
            ("cn-", "amazonaws.com.cn"),
            ("eusc-", "amazonaws.eu"),
            ("us-iso-", "c2s.ic.gov"),
            ("us-isob-", "sc2s.sgov.gov"),
            ("us-isof-", "csp.hci.ic.gov"),
            ("eu-isoe-", "cloud.adc-e.uk"),
        ];
        for (prefix, domain) in partitions {
            if region.starts_with(prefix) {
                return domain;
            }
        }
        "amazonaws.com"
    }

    pub fn signer(&self, service: &str, region: &str) -> Signer {
        let signer =
            reqsign::Signer::new(self.context.clone(), self.source.clone(), RequestSigner::new(service, region));
        Signer::new(signer, with_body_digest, ADVICE)
    }

    /// Asks STS whose credentials these are.
    pub fn id(&self) -> Result<String, Error> {
        let request = self.signer("sts", &self.sts.region).sign(self.sts.request("GetCallerIdentity", Vec::new()))?;
        let account = self.sts.send(&request).and_then(|answer| field(&answer, "Account"));
        account.map_err(|error| Error::Credentials(error.to_string()))
    }
}

fn with_body_digest(request: Request) -> Request {
    let digest = reqsign::hash::hex_sha256(&request.body);
    request.header("x-amz-content-sha256", digest)
}

/// reqsign's own calls to STS take no endpoint, source identity or transitive tags.
#[derive(Clone)]
struct Sts {
    client: Client,
    endpoint: Url,
    region: String,
}

impl Sts {
    fn signer(&self, context: &Context, source: CredentialSource) -> reqsign::Signer<Credential> {
        reqsign::Signer::new(context.clone(), source, RequestSigner::new("sts", &self.region))
    }

    fn request(&self, action: &str, parameters: Vec<(String, String)>) -> Request {
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        form.extend_pairs([("Action", action), ("Version", "2011-06-15")]).extend_pairs(parameters);
        Request::new(Method::POST, self.endpoint.clone())
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(form.finish())
    }

    fn send(&self, request: &Request) -> reqsign::Result<bytes::Bytes> {
        let response = self.client.send(request).map_err(failure)?;
        let status = response.status();
        let body = response.bytes().map_err(|error| failure(error.without_url()))?;
        if !status.is_success() {
            return Err(failure(format!("STS answered {status}: {}", xml_text(&body, "Message").unwrap_or_default())));
        }
        Ok(body)
    }
}

fn field(answer: &[u8], name: &str) -> reqsign::Result<String> {
    xml_text(answer, name).ok_or_else(|| failure(format!("the answer of STS has no {name}")))
}

/// What shows STS that we may assume a role.
enum Proof {
    Signature(reqsign::Signer<Credential>),
    WebIdentity(WebIdentity),
}

struct RoleSource {
    sts: Sts,
    role: AssumedRole,
    proof: Proof,
}

impl AssumedRole {
    fn parameters(&self) -> Vec<(String, String)> {
        let session = || format!("terrane-{}", jiff::Timestamp::now().as_second());
        let plain = [
            ("RoleArn", Some(self.arn.clone())),
            ("RoleSessionName", Some(self.session_name.clone().unwrap_or_else(session))),
            ("DurationSeconds", self.seconds.map(|seconds| seconds.to_string())),
            ("ExternalId", self.external_id.clone()),
            ("Policy", self.policy.clone()),
            ("SourceIdentity", self.source_identity.clone()),
        ];
        let mut all: Vec<_> = plain.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect();
        for (number, arn) in (1..).zip(&self.policy_arns) {
            all.push((format!("PolicyArns.member.{number}.arn"), arn.clone()));
        }
        for (number, key) in (1..).zip(&self.transitive_tag_keys) {
            all.push((format!("TransitiveTagKeys.member.{number}"), key.clone()));
        }
        for (number, (key, value)) in (1..).zip(&self.tags) {
            all.push((format!("Tags.member.{number}.Key"), key.clone()));
            all.push((format!("Tags.member.{number}.Value"), value.clone()));
        }
        all
    }
}

impl WebIdentity {
    fn read_token(&self, environment: &Environment) -> reqsign::Result<String> {
        match (&self.token, &self.token_file) {
            (Some(token), _) => Ok(token.clone()),
            (None, Some(file)) => {
                let file = environment.locate(file);
                match std::fs::read_to_string(&file) {
                    Ok(token) => Ok(token.trim().to_owned()),
                    Err(error) => Err(failure(format!("cannot read {}: {error}", file.display()))),
                }
            }
            (None, None) => Err(failure("the web identity has neither a token nor a token file")),
        }
    }
}

impl ProvideCredential for RoleSource {
    type Credential = Credential;

    async fn provide_credential(&self, _: &Context) -> reqsign::Result<Option<Credential>> {
        let mut parameters = self.role.parameters();
        let request = match &self.proof {
            Proof::Signature(signer) => {
                sign_with(signer, with_body_digest(self.sts.request("AssumeRole", parameters))).await?
            }
            Proof::WebIdentity(identity) => {
                let token = identity.read_token(self.sts.client.environment())?;
                parameters.push(("WebIdentityToken".to_owned(), token));
                self.sts.request("AssumeRoleWithWebIdentity", parameters)
            }
        };
        let answer =
            self.sts.send(&request).map_err(|error| failure(format!("cannot assume {}: {error}", self.role.arn)))?;
        Ok(Some(Credential {
            access_key_id: field(&answer, "AccessKeyId")?,
            secret_access_key: field(&answer, "SecretAccessKey")?,
            session_token: Some(field(&answer, "SessionToken")?),
            expires_in: Some(field(&answer, "Expiration")?.parse()?),
        }))
    }
}

impl fmt::Debug for RoleSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.role.arn)
    }
}

/// Spares each service's signer a login of its own.
#[derive(Debug)]
struct Remembered {
    source: CredentialSource,
    last: std::sync::Mutex<Option<Credential>>,
}

impl ProvideCredential for Remembered {
    type Credential = Credential;

    async fn provide_credential(&self, context: &Context) -> reqsign::Result<Option<Credential>> {
        if let Ok(last) = self.last.lock()
            && let Some(credential) = &*last
            && credential.is_valid()
        {
            return Ok(Some(credential.clone()));
        }
        let fresh = self.source.provide_credential_dyn(context).await?;
        if let Ok(mut last) = self.last.lock() {
            last.clone_from(&fresh);
        }
        Ok(fresh)
    }
}
