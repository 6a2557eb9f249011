//! The addresses of the bucket, and of the other services that the s3 backend calls.

use terrane_diagnostic::Diagnostic;
use terrane_net::Url;
use terrane_net::cloud::{AwsAccount, AwsProfile};

use super::settings::S3Settings;
use crate::backend::service::below;
use crate::backend::settings::{BackendContext, FlagOrVariable};

#[derive(Clone, Copy, PartialEq)]
pub enum AwsService {
    S3,
    DynamoDb,
    Kms,
    Sts,
    Sso,
}

impl AwsService {
    /// As host names and signatures have it.
    pub fn name(self) -> &'static str {
        match self {
            AwsService::S3 => "s3",
            AwsService::DynamoDb => "dynamodb",
            AwsService::Kms => "kms",
            AwsService::Sts => "sts",
            AwsService::Sso => "sso",
        }
    }
}

pub struct Endpoints<'a> {
    pub settings: &'a S3Settings,
    pub context: &'a BackendContext,
    pub region: &'a str,
    pub profile: &'a AwsProfile,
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
            None => self.at_amazon(service, self.region),
        }
    }

    /// The address that the user has given in place of Amazon's, if any.
    pub fn chosen(&self, service: AwsService) -> Result<Option<Url>, Diagnostic> {
        let text = self.in_block(service).or_else(|| self.profile.endpoint(service.name()));
        let Some(mut text) = text else { return Ok(None) };
        if !text.contains("://") {
            text = format!("https://{text}");
        }
        Ok(Some(self.context.url(&format!("endpoints.{}", service.name()), &text)?))
    }

    fn in_block(&self, service: AwsService) -> Option<String> {
        let endpoints = self.settings.endpoints.as_ref();
        let (current, deprecated) = match service {
            AwsService::Kms => return None,
            AwsService::Sso => return endpoints?.sso.get(),
            AwsService::S3 => (endpoints.map(|all| &all.s3), &self.settings.endpoint),
            AwsService::DynamoDb => (endpoints.map(|all| &all.dynamodb), &self.settings.dynamodb_endpoint),
            AwsService::Sts => (endpoints.map(|all| &all.sts), &self.settings.sts_endpoint),
        };
        current.and_then(|current| current.get()).or_else(|| deprecated.get())
    }

    /// `None` for the region's plain address, which a login knows.
    pub fn of_sts(&self) -> Result<Option<Url>, Diagnostic> {
        let chosen = self.chosen(AwsService::Sts)?;
        if chosen.is_some() || !(self.uses_fips()? || self.is_dual_stack()?) {
            return Ok(chosen);
        }
        self.at_amazon(AwsService::Sts, &self.settings.sts_region.get_or(self.region)).map(Some)
    }

    fn uses_fips(&self) -> Result<bool, Diagnostic> {
        self.is_on(&self.settings.use_fips_endpoint, "use_fips_endpoint")
    }

    fn is_dual_stack(&self) -> Result<bool, Diagnostic> {
        self.is_on(&self.settings.use_dualstack_endpoint, "use_dualstack_endpoint")
    }

    fn is_on(&self, argument: &FlagOrVariable, name_in_profile: &str) -> Result<bool, Diagnostic> {
        Ok(argument.get()?.unwrap_or_else(|| self.profile.is_on(name_in_profile)))
    }

    fn at_amazon(&self, service: AwsService, region: &str) -> Result<Url, Diagnostic> {
        let is_dual_stack = self.is_dual_stack()?;
        // In GovCloud, the plain host of STS is the certified one.
        let is_certified = region.starts_with("us-gov-") && service == AwsService::Sts && !is_dual_stack;
        let fips = if self.uses_fips()? && !is_certified { "-fips" } else { "" };
        let name = service.name();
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
