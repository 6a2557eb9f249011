//! The login that the settings of the s3 backend describe, and the accounts that it may lead to.

use std::time::Duration;

use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_net::cloud::{AssumedRole, AwsAccount, AwsKeys, AwsLogin, WebIdentity};

use super::settings::{RoleSettings, S3Settings, WebIdentitySettings};
use crate::backend::settings::{BackendContext, Text, home_expanded};

impl S3Settings {
    /// It lacks the endpoint of STS, which may come from the profile that it names.
    pub(super) fn login(&self, context: &BackendContext) -> Result<AwsLogin, Diagnostic> {
        let environment = &context.environment;
        let expanded = |path: &String| home_expanded(environment, path);
        let mut credentials_files = self.shared_credentials_files.0.clone();
        credentials_files.extend(self.shared_credentials_file.get());
        let login = AwsLogin {
            keys: self.keys()?,
            profile: self.profile.get(),
            config_files: self.shared_config_files.0.iter().map(expanded).collect(),
            credentials_files: credentials_files.iter().map(expanded).collect(),
            web_identity: match &self.assume_role_with_web_identity {
                Some(settings) => Some(settings.identity(environment)?),
                None => None,
            },
            role: self.assume_role.as_ref().map(RoleSettings::role).transpose()?,
            sts_endpoint: None,
            sts_region: self.sts_region.get(),
            skip_instance_role: self.skip_metadata_api_check.is_on(),
            metadata_endpoint: self.ec2_metadata_service_endpoint.get(),
            metadata_endpoint_mode: self.ec2_metadata_service_endpoint_mode.get(),
        };
        let has_sso_endpoint = self.endpoints.as_ref().is_some_and(|endpoints| endpoints.sso.is_set());
        if has_sso_endpoint && login.profile_setting(environment, "sso_account_id").is_some() {
            return Err(context.unsupported("endpoints.sso", "Remove it, or log in with `credential_process`."));
        }
        Ok(login)
    }

    fn keys(&self) -> Result<Option<AwsKeys>, Diagnostic> {
        match (self.access_key.get(), self.secret_key.get()) {
            (Some(access_key), Some(secret_key)) => {
                Ok(Some(AwsKeys { access_key, secret_key, token: self.token.get() }))
            }
            (None, None) => Ok(None),
            _ => Err(self.access_key.invalid("be set together with secret_key")),
        }
    }

    pub(super) fn check_account(&self, account: &AwsAccount) -> Result<(), Diagnostic> {
        let allowed = &self.allowed_account_ids.0;
        let forbidden = &self.forbidden_account_ids.0;
        if allowed.is_empty() && forbidden.is_empty() {
            return Ok(());
        }
        let id = account.id().map_err(cannot_log_in)?;
        let is_allowed = allowed.is_empty() || allowed.contains(&id);
        if forbidden.contains(&id) || !is_allowed {
            return Err(Diagnostic::error(format!("The s3 backend must not use the AWS account {id}"))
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
        let token_file = self.web_identity_token_file.get().map(|path| home_expanded(environment, &path));
        Ok(WebIdentity { role, token: self.web_identity_token.get(), token_file })
    }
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

pub(super) fn cannot_log_in(error: terrane_net::Error) -> Diagnostic {
    Diagnostic::error("The s3 backend cannot log in")
        .detail(format!("It has {error}."))
        .hint("Check the credentials and the region.")
}
