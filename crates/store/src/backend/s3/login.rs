//! The login that the settings of the s3 backend describe, and the accounts that it may lead to.

use std::path::PathBuf;
use std::time::Duration;

use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_net::cloud::{
    AssumedRole, AwsAccount, AwsKeys, AwsLogin, InstanceSettings, ProfileChoice, WebIdentity, WebIdentityToken,
};

use super::endpoints::{AwsService, Endpoints};
use super::settings::{RoleSettings, S3Settings, WebIdentitySettings};
use crate::backend::error::cannot_log_in;
use crate::backend::settings::{Owner, Text, first_variable, home_expanded};

impl S3Settings {
    pub(super) fn profile_choice(&self, environment: &Environment) -> ProfileChoice {
        let paths = |mut listed: Vec<String>, variables: &[&str]| {
            if listed.is_empty() {
                listed.extend(first_variable(environment, variables));
            }
            listed.iter().map(|path| expanded(environment, path)).collect()
        };
        let mut credentials_files = self.shared_credentials_files.0.clone();
        credentials_files.extend(self.shared_credentials_file.get());
        ProfileChoice {
            name: self.profile.get(),
            config_files: paths(self.shared_config_files.0.clone(), &["AWS_SHARED_CONFIG_FILE", "AWS_CONFIG_FILE"]),
            credentials_files: paths(credentials_files, &["AWS_SHARED_CREDENTIALS_FILE"]),
        }
    }

    pub(super) fn login(&self, endpoints: &Endpoints) -> Result<AwsLogin, Diagnostic> {
        Ok(AwsLogin {
            keys: self.keys()?,
            web_identity: match &self.assume_role_with_web_identity {
                Some(settings) => Some(settings.identity(&endpoints.context.environment)?),
                None => None,
            },
            role: self.assume_role.as_ref().map(RoleSettings::role).transpose()?,
            sts_endpoint: endpoints.of_sts()?,
            sts_region: self.sts_region.get(),
            sso_endpoint: endpoints.chosen(AwsService::Sso)?,
            instance: InstanceSettings {
                is_disabled: self.skip_metadata_api_check.get()?,
                endpoint: self.ec2_metadata_service_endpoint.get(),
                endpoint_mode: self.ec2_metadata_service_endpoint_mode.get(),
            },
        })
    }

    fn keys(&self) -> Result<Option<AwsKeys>, Diagnostic> {
        match (self.access_key.get(), self.secret_key.get()) {
            (Some(access_key), Some(secret_key)) => {
                Ok(Some(AwsKeys { access_key, secret_key, token: self.token.get() }))
            }
            (None, None) if self.token.is_set() => {
                Err(self.token.invalid("be set together with access_key and secret_key"))
            }
            (None, None) => Ok(None),
            _ => Err(self.access_key.invalid("be set together with secret_key")),
        }
    }

    pub(super) fn check_account(&self, account: &AwsAccount, owner: Owner) -> Result<(), Diagnostic> {
        let allowed = &self.allowed_account_ids.0;
        let forbidden = &self.forbidden_account_ids.0;
        if allowed.is_empty() && forbidden.is_empty() {
            return Ok(());
        }
        let id = account.id().map_err(cannot_log_in)?;
        let is_allowed = allowed.is_empty() || allowed.contains(&id);
        if forbidden.contains(&id) || !is_allowed {
            return Err(Diagnostic::error(format!("The {owner} must not use the AWS account {id}"))
                .detail("allowed_account_ids or forbidden_account_ids rules it out.")
                .hint("Use the credentials of another account."));
        }
        Ok(())
    }
}

impl RoleSettings {
    fn role(&self) -> Result<AssumedRole, Diagnostic> {
        Ok(AssumedRole {
            arn: arn(&self.role_arn)?,
            session_name: self.session_name.get(),
            seconds: seconds(&self.duration)?,
            policy: self.policy.get(),
            policy_arns: self.policy_arns.0.clone(),
            external_id: self.external_id.get(),
            source_identity: self.source_identity.get(),
            tags: self.tags.0.clone(),
            transitive_tag_keys: self.transitive_tag_keys.0.clone(),
        })
    }
}

impl WebIdentitySettings {
    fn identity(&self, environment: &Environment) -> Result<WebIdentity, Diagnostic> {
        let role = AssumedRole {
            arn: arn(&self.role_arn)?,
            session_name: self.session_name.get(),
            seconds: seconds(&self.duration)?,
            policy: self.policy.get(),
            policy_arns: self.policy_arns.0.clone(),
            ..AssumedRole::default()
        };
        let token = match (self.web_identity_token.get(), self.web_identity_token_file.get()) {
            (Some(token), _) => WebIdentityToken::Text(token),
            (None, Some(path)) => WebIdentityToken::File(expanded(environment, &path)),
            (None, None) => return Err(self.web_identity_token.invalid("be set, unless web_identity_token_file is")),
        };
        Ok(WebIdentity { role, token })
    }
}

/// This backend's paths may hold `$NAME` and `${NAME}`, as well as a leading `~/`.
fn expanded(environment: &Environment, path: &str) -> PathBuf {
    let value_of = |name: &str| Some(environment.setting(name).unwrap_or_default());
    home_expanded(environment, &shellexpand::env_with_context_no_errors(path, value_of))
}

fn arn(role_arn: &Text) -> Result<String, Diagnostic> {
    role_arn.get().ok_or_else(|| role_arn.invalid("be set for a role"))
}

fn seconds(duration: &Text) -> Result<Option<u64>, Diagnostic> {
    let Some(text) = duration.get() else { return Ok(None) };
    match text.parse::<jiff::SignedDuration>().map(Duration::try_from) {
        Ok(Ok(parsed)) => Ok(Some(parsed.as_secs())),
        _ => Err(duration.invalid("have a unit, as in 1h30m")),
    }
}
