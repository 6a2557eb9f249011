//! Archives in S3 and Google Cloud Storage, fetched with each cloud's usual credentials.

use terrane_diagnostic::Diagnostic;
use terrane_net::cloud::{AwsKeys, AwsLogin, GoogleLogin, LoginError, ProfileChoice};
use terrane_net::{Client, Request};
use url::Url;

use super::address::RemotePackage;
use crate::remote::failure;

/// The signed request for the object.
pub(super) fn request(package: &RemotePackage, client: &Client) -> Result<Request, Diagnostic> {
    let signed = match package.kind() {
        "s3" => s3(package, client),
        _ => {
            let access_token = client.environment().setting("GOOGLE_OAUTH_ACCESS_TOKEN");
            let emulator = client.environment().setting("STORAGE_EMULATOR_HOST");
            let request = Request::get(gcs_url(&package.url, emulator.as_deref())?);
            match (&emulator, &access_token) {
                (Some(_), None) => Ok(request),
                _ => GoogleLogin { access_token, ..GoogleLogin::default() }
                    .signer(client)
                    .and_then(|signer| signer.sign(request)),
            }
        }
    };
    signed.map_err(cannot_log_in)
}

fn cannot_log_in(error: LoginError) -> Diagnostic {
    let hint = error.hint.as_deref().unwrap_or("Check the credentials, and renew them if they have expired.");
    failure(format!("Cannot log in to the bucket's cloud: {error}.")).hint(hint)
}

fn s3(package: &RemotePackage, client: &Client) -> Result<Request, LoginError> {
    let keys = match (package.parameter("aws_access_key_id"), package.parameter("aws_access_key_secret")) {
        (Some(access_key), Some(secret_key)) => {
            Some(AwsKeys { access_key, secret_key, token: package.parameter("aws_access_token") })
        }
        _ => None,
    };
    let profile = ProfileChoice { name: package.parameter("aws_profile"), ..ProfileChoice::default() };
    let profile = profile.read(client.environment())?;
    let login = AwsLogin { keys, ..AwsLogin::default() };
    let region = match region_in(package.url.host_str().unwrap_or_default()) {
        Some(region) => region.to_owned(),
        None => package.parameter("region").unwrap_or_else(|| "us-east-1".to_owned()),
    };
    login.open(profile, client, &region)?.signer("s3", &region).sign(Request::get(s3_url(package)))
}

/// AWS itself is asked over TLS, whatever the scheme says.
fn s3_url(package: &RemotePackage) -> Url {
    let mut url = package.url.clone();
    if url.domain().is_some_and(|host| host.trim_end_matches(".cn").ends_with(".amazonaws.com")) {
        url.set_scheme("https").ok();
    }
    url.set_query(None);
    if let Some(version) = package.parameter("version") {
        url.query_pairs_mut().append_pair("versionId", &version);
    }
    url
}

/// AWS's hosts end in `s3-REGION.amazonaws.com` or `s3.REGION.amazonaws.com`.
fn region_in(host: &str) -> Option<&str> {
    let name = host.trim_end_matches(".cn").strip_suffix(".amazonaws.com")?;
    let last = name.rsplit('.').next()?;
    if last == "s3" { None } else { Some(last.trim_start_matches("s3-")) }
}

/// The source is `…/storage/v1/BUCKET/OBJECT`, with a generation after `#`. Whatever host it names, the token goes
/// to Google alone.
fn gcs_url(source: &Url, emulator: Option<&str>) -> Result<Url, Diagnostic> {
    let invalid = || failure("The address is not gcs::https://www.googleapis.com/storage/v1/BUCKET/OBJECT.");
    let (bucket, object) =
        source.path().strip_prefix("/storage/v1/").and_then(|path| path.split_once('/')).ok_or_else(invalid)?;
    let server = match emulator {
        Some(host) if host.contains("://") => host.trim_end_matches('/').to_owned(),
        Some(host) => format!("http://{host}"),
        None => "https://storage.googleapis.com".to_owned(),
    };
    let mut address = format!("{server}/storage/v1/b/{bucket}/o/{}?alt=media", object.replace('/', "%2F"));
    if let Some(generation) = source.fragment() {
        address += &format!("&generation={generation}");
    }
    address.parse().map_err(|_| invalid())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_aws_host_names_its_region() {
        for (host, region) in [
            ("s3-eu-west-1.amazonaws.com", Some("eu-west-1")),
            ("my.bucket.s3.eu-west-1.amazonaws.com", Some("eu-west-1")),
            ("s3.cn-north-1.amazonaws.com.cn", Some("cn-north-1")),
            ("bucket.s3.amazonaws.com", None),
            ("minio.test", None),
        ] {
            assert_eq!(region_in(host), region, "{host}");
        }
    }

    #[test]
    fn plain_http_is_obeyed_except_at_aws() {
        for (source, asked) in [
            ("s3::http://minio.test:9000/b/k.zip?region=r", "http://minio.test:9000/b/k.zip"),
            ("s3::http://s3.amazonaws.com/b/k.zip?version=7", "https://s3.amazonaws.com/b/k.zip?versionId=7"),
        ] {
            assert_eq!(s3_url(&RemotePackage::parse(source).unwrap().0).as_str(), asked);
        }
    }

    #[test]
    fn a_gcs_source_becomes_a_request_for_its_object() {
        let source = "https://www.googleapis.com/storage/v1/b/modules/a%20b.zip#7".parse().unwrap();
        assert_eq!(
            gcs_url(&source, None).unwrap().as_str(),
            "https://storage.googleapis.com/storage/v1/b/b/o/modules%2Fa%20b.zip?alt=media&generation=7"
        );
    }
}
