//! From the settings of the s3 backend to a bucket that is ready for use.

use terrane_diagnostic::Diagnostic;
use terrane_net::cloud::{AwsAccount, AwsProfile};
use terrane_net::{Client, Proxies, Retries, Settings, Trust, Url};

use super::endpoints::{AwsService, Endpoints};
use super::settings::S3Settings;
use super::{S3, Table, USUAL_WORKSPACE_PREFIX};
use crate::backend::error::cannot_log_in;
use crate::backend::service::{Headers, HttpService, decode_aes_256_key, has_dot_step, md5_base64};
use crate::backend::settings::{BackendContext, Text};
use crate::backend::{BackendStorage, Connect, StatePlace};

impl Connect for S3Settings {
    const NAME: &'static str = "s3";
    const PLACING: &'static [&'static str] = &["bucket", "key", "workspace_key_prefix"];

    fn place(&self, _context: &BackendContext, workspace: &str) -> Result<StatePlace, Diagnostic> {
        let prefix = self.workspace_key_prefix.as_written().unwrap_or(USUAL_WORKSPACE_PREFIX);
        let bucket = self.bucket.required()?;
        Ok(StatePlace::new(format!("s3://{bucket}/{}", super::key_of(prefix, workspace, &self.key.required()?))))
    }

    fn connect(&self, context: &BackendContext) -> Result<Box<dyn BackendStorage>, Diagnostic> {
        let bucket = self.bucket.required()?;
        let key = self.key.required()?;
        let workspace_prefix = self.workspace_key_prefix.as_written().unwrap_or(USUAL_WORKSPACE_PREFIX).to_owned();
        check_path(&self.key, &key)?;
        check_path(&self.workspace_key_prefix, &workspace_prefix)?;

        let (profile, region) = self.profile_and_region(context)?;
        let endpoints = Endpoints { settings: self, context, region: &region, profile: &profile };
        let url = endpoints.bucket(&bucket)?;
        let (client, account) = self.log_in(&endpoints)?;

        let signing_for = |service: AwsService| HttpService {
            client: client.clone(),
            signer: Some(account.signer(service.name(), &region)),
        };
        let table = match self.dynamodb_table.get() {
            Some(name) => Some(Table {
                service: signing_for(AwsService::DynamoDb),
                url: endpoints.of(AwsService::DynamoDb)?,
                name,
            }),
            None => None,
        };
        let customer_key = self.customer_key()?;
        Ok(Box::new(S3 {
            service: signing_for(AwsService::S3),
            write_headers: self.write_headers(&customer_key),
            read_headers: customer_key,
            sends_checksum: !self.skip_s3_checksum.is_on(),
            uses_lock_file: self.use_lockfile.is_on(),
            url,
            bucket,
            key,
            workspace_prefix,
            table,
        }))
    }
}

impl S3Settings {
    /// The Key Management Service and its address, for settings that hold only a login.
    pub fn key_service(&self, context: &BackendContext) -> Result<(HttpService, Url), Diagnostic> {
        let (profile, region) = self.profile_and_region(context)?;
        let endpoints = Endpoints { settings: self, context, region: &region, profile: &profile };
        let url = endpoints.of(AwsService::Kms)?;
        let (client, account) = self.log_in(&endpoints)?;
        Ok((HttpService { client, signer: Some(account.signer(AwsService::Kms.name(), &region)) }, url))
    }

    fn profile_and_region(&self, context: &BackendContext) -> Result<(AwsProfile, String), Diagnostic> {
        let profile = self.profile_choice(&context.environment).read(&context.environment).map_err(cannot_log_in)?;
        let region = self.region.get().or_else(|| profile.setting("region"));
        Ok((profile, region.ok_or_else(|| self.region.missing())?))
    }

    fn log_in(&self, endpoints: &Endpoints) -> Result<(Client, AwsAccount), Diagnostic> {
        let Endpoints { context, region, profile, .. } = *endpoints;
        let client = Client::new(&context.environment, self.client_settings(profile)?);
        let account = self.login(endpoints)?.open(profile.clone(), &client, region).map_err(cannot_log_in)?;
        self.check_account(&account, context.owner)?;
        Ok((client, account))
    }

    fn client_settings(&self, profile: &AwsProfile) -> Result<Settings, Diagnostic> {
        let trust = if self.insecure.is_on() {
            Trust::Anyone
        } else if let Some(path) = self.custom_ca_bundle.get().or_else(|| profile.setting("ca_bundle")) {
            Trust::SystemAnd(self.custom_ca_bundle.read_file(&path)?.into_bytes())
        } else {
            Trust::System
        };
        let [http, https, exemptions] =
            [&self.http_proxy, &self.https_proxy, &self.no_proxy].map(|text| text.as_written().map(str::to_owned));
        let proxies = Proxies { http, https, exemptions };
        let retries = Retries { count: self.max_retries.get_or(5)?, ..Retries::default() };
        Ok(Settings { trust, proxies, retries, ..Settings::default() })
    }

    fn customer_key(&self) -> Result<Headers, Diagnostic> {
        let Some(text) = self.sse_customer_key.get() else { return Ok(Headers::new()) };
        if self.kms_key_id.is_set() {
            return Err(self.sse_customer_key.invalid("not be set together with kms_key_id"));
        }
        let key = decode_aes_256_key(&text).ok_or_else(|| self.sse_customer_key.invalid("be 32 bytes in base64"))?;
        // As in Terraform, no key is used without `encrypt`.
        if !self.encrypt.is_on() {
            return Ok(Headers::new());
        }
        Ok(vec![
            ("x-amz-server-side-encryption-customer-algorithm", "AES256".to_owned()),
            ("x-amz-server-side-encryption-customer-key", text),
            ("x-amz-server-side-encryption-customer-key-md5", md5_base64(&key)),
        ])
    }

    fn write_headers(&self, customer_key: &Headers) -> Headers {
        let mut headers = customer_key.clone();
        if let Some(acl) = self.acl.get() {
            headers.push(("x-amz-acl", acl));
        }
        if self.encrypt.is_on() && customer_key.is_empty() {
            match self.kms_key_id.get() {
                Some(key) => {
                    headers.push(("x-amz-server-side-encryption", "aws:kms".to_owned()));
                    headers.push(("x-amz-server-side-encryption-aws-kms-key-id", key));
                }
                None => headers.push(("x-amz-server-side-encryption", "AES256".to_owned())),
            }
        }
        headers
    }
}

fn check_path(argument: &Text, path: &str) -> Result<(), Diagnostic> {
    let has_empty_step = !path.is_empty() && path.split('/').any(str::is_empty);
    if has_empty_step || has_dot_step(path) {
        return Err(argument.invalid("neither start nor end with a slash, nor hold \"//\", \"./\" or \"../\""));
    }
    Ok(())
}
