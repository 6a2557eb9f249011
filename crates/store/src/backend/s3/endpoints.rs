//! The addresses of the bucket, and of the other services that the s3 backend calls.

use terrane_diagnostic::Diagnostic;
use terrane_net::Url;
use terrane_net::cloud::AwsAccount;

use super::settings::S3Settings;
use crate::backend::service::below;
use crate::backend::settings::{BackendContext, first_variable};

#[derive(Clone, Copy, PartialEq)]
pub enum AwsService {
    S3,
    DynamoDb,
    Sts,
}

impl AwsService {
    /// As host names and signatures have it.
    pub fn name(self) -> &'static str {
        match self {
            AwsService::S3 => "s3",
            AwsService::DynamoDb => "dynamodb",
            AwsService::Sts => "sts",
        }
    }
}

pub struct Endpoints<'a> {
    pub settings: &'a S3Settings,
    pub context: &'a BackendContext,
    pub region: &'a str,
    /// The profile's `endpoint_url`, which serves every service.
    pub of_profile: Option<String>,
}

impl Endpoints<'_> {
    /// The bucket goes in the host's name where it can.
    pub fn bucket(&self, bucket: &str) -> Result<Url, Diagnostic> {
        let endpoint = self.of(AwsService::S3)?;
        let wants_path = self.settings.use_path_style.is_on() || self.settings.force_path_style.is_on();
        if !wants_path
            && is_host_label(bucket)
            && let Some(domain) = endpoint.domain()
        {
            let mut url = endpoint.clone();
            if url.set_host(Some(&format!("{bucket}.{domain}"))).is_ok() {
                return Ok(url);
            }
        }
        Ok(below(&endpoint, bucket))
    }

    pub fn of(&self, service: AwsService) -> Result<Url, Diagnostic> {
        match self.chosen(service)? {
            Some(url) => Ok(url),
            None => self.at_amazon(service),
        }
    }

    /// The address that the user has given in place of Amazon's, if any.
    pub fn chosen(&self, service: AwsService) -> Result<Option<Url>, Diagnostic> {
        let text = self.in_block(service).or_else(|| self.in_variables(service)).or_else(|| self.of_profile.clone());
        let Some(mut text) = text else { return Ok(None) };
        if !text.contains("://") {
            text = format!("https://{text}");
        }
        Ok(Some(self.context.url(&format!("endpoints.{}", service.name()), &text)?))
    }

    fn in_block(&self, service: AwsService) -> Option<String> {
        let endpoints = self.settings.endpoints.as_ref();
        let (current, deprecated) = match service {
            AwsService::S3 => (endpoints.map(|all| &all.s3), &self.settings.endpoint),
            AwsService::DynamoDb => (endpoints.map(|all| &all.dynamodb), &self.settings.dynamodb_endpoint),
            AwsService::Sts => (endpoints.map(|all| &all.sts), &self.settings.sts_endpoint),
        };
        current.and_then(|current| current.get()).or_else(|| deprecated.get())
    }

    fn in_variables(&self, service: AwsService) -> Option<String> {
        let name = service.name().to_uppercase();
        let variables = [&format!("AWS_ENDPOINT_URL_{name}"), &format!("AWS_{name}_ENDPOINT"), "AWS_ENDPOINT_URL"];
        first_variable(&self.context.environment, &variables)
    }

    fn at_amazon(&self, service: AwsService) -> Result<Url, Diagnostic> {
        let fips = if self.settings.use_fips_endpoint.is_on()? { "-fips" } else { "" };
        let is_dual_stack = self.settings.use_dualstack_endpoint.is_on()?;
        let name = service.name();
        let region = self.region;
        let domain = AwsAccount::domain(region);
        let host = if is_dual_stack && service == AwsService::S3 {
            format!("s3{fips}.dualstack.{region}.{domain}")
        } else if is_dual_stack && domain == "amazonaws.com" {
            format!("{name}{fips}.{region}.api.aws")
        } else {
            format!("{name}{fips}.{region}.{domain}")
        };
        match format!("https://{host}").parse() {
            Ok(url) if is_host_label(region) => Ok(url),
            _ => Err(self.settings.region.invalid("be the name of a region, such as eu-west-1")),
        }
    }
}

fn is_host_label(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
}
