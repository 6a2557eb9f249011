use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use terrane_diagnostic::Diagnostic;
use terrane_net::cloud::{AssumedRole, AwsAccount, AwsKeys, AwsLogin, WebIdentity};
use terrane_net::{Client, Retries, Settings, Trust, Url};

use super::{S3, Table};
use crate::backend::arguments::{Arguments, Parameters, Shape, home_expanded, variable};
use crate::backend::service::{Service, below, has_dot_step, md5_base64};
use crate::backend::{Kind, Storage};

const ROLE: Parameters = &[
    (Shape::Text, &["role_arn", "duration", "external_id", "policy", "session_name", "source_identity"]),
    (Shape::Set, &["policy_arns", "transitive_tag_keys"]),
    (Shape::Map, &["tags"]),
];
const WEB_IDENTITY: Parameters = &[
    (Shape::Text, &["role_arn", "duration", "policy", "session_name", "web_identity_token", "web_identity_token_file"]),
    (Shape::Set, &["policy_arns"]),
];

pub(in crate::backend) const KIND: Kind = Kind {
    name: "s3",
    parameters: &[
        (Shape::Text, &["bucket", "key", "region", "workspace_key_prefix", "dynamodb_table"]),
        (Shape::Text, &["acl", "kms_key_id", "sse_customer_key"]),
        (Shape::Text, &["access_key", "secret_key", "token", "profile", "shared_credentials_file", "sts_region"]),
        (Shape::Text, &["endpoint", "dynamodb_endpoint", "iam_endpoint", "sts_endpoint"]),
        (Shape::Text, &["ec2_metadata_service_endpoint", "ec2_metadata_service_endpoint_mode"]),
        (Shape::Text, &["custom_ca_bundle", "http_proxy", "https_proxy", "no_proxy", "retry_mode"]),
        (Shape::Flag, &["encrypt", "use_lockfile", "use_path_style", "force_path_style", "insecure"]),
        (Shape::Flag, &["use_dualstack_endpoint", "use_fips_endpoint", "skip_s3_checksum", "skip_metadata_api_check"]),
        (Shape::Flag, &["skip_credentials_validation", "skip_region_validation", "skip_requesting_account_id"]),
        (Shape::Number, &["max_retries"]),
        (
            Shape::Set,
            &["allowed_account_ids", "forbidden_account_ids", "shared_config_files", "shared_credentials_files"],
        ),
        (Shape::Object(&[(Shape::Text, &["dynamodb", "iam", "s3", "sso", "sts"])]), &["endpoints"]),
        (Shape::Object(ROLE), &["assume_role"]),
        (Shape::Object(WEB_IDENTITY), &["assume_role_with_web_identity"]),
    ],
    required: &["bucket", "key"],
    deprecated: &[
        ("dynamodb_table", "use_lockfile"),
        ("force_path_style", "use_path_style"),
        ("shared_credentials_file", "shared_credentials_files"),
        ("endpoint", "endpoints.s3"),
        ("dynamodb_endpoint", "endpoints.dynamodb"),
        ("iam_endpoint", "endpoints.iam"),
        ("sts_endpoint", "endpoints.sts"),
    ],
    connect,
};

fn connect(arguments: &Arguments) -> Result<Box<dyn Storage>, Diagnostic> {
    let (bucket, key) = (arguments.required("bucket", &[])?, arguments.required("key", &[])?);
    // Unlike the others, this argument means something when it is empty.
    let workspace_prefix =
        arguments.values.get("workspace_key_prefix").and_then(|it| it.as_str()).unwrap_or("env:").to_owned();
    for (name, path) in [("key", &key), ("workspace_key_prefix", &workspace_prefix)] {
        if !path.is_empty() && (path.split('/').any(str::is_empty) || has_dot_step(path)) {
            return Err(
                arguments.invalid(name, "neither start nor end with a slash, nor hold \"//\", \"./\" or \"../\"")
            );
        }
    }
    let mut login = login(arguments)?;
    let region = match login.profile_setting(arguments.environment, "region") {
        Some(region) if arguments.text_or("region", &["AWS_REGION", "AWS_DEFAULT_REGION"]).is_none() => region,
        _ => arguments.required("region", &["AWS_REGION", "AWS_DEFAULT_REGION"])?,
    };
    let endpoints =
        Endpoints { arguments, region: &region, shared: login.profile_setting(arguments.environment, "endpoint_url") };
    login.sts_endpoint = endpoints.given("sts", "sts_endpoint")?;
    let url = bucket_url(arguments, endpoints.of("s3", "endpoint")?, &bucket);
    let client = Client::new(arguments.environment, settings(arguments, &url)?);
    let account = login.open(&client, &region).map_err(no_login)?;
    check_account(arguments, &account)?;
    let service = |name| Service { client: client.clone(), signer: Some(account.signer(name, &region)) };
    let table = match arguments.text("dynamodb_table") {
        Some(name) => {
            Some(Table { service: service("dynamodb"), url: endpoints.of("dynamodb", "dynamodb_endpoint")?, name })
        }
        None => None,
    };
    let customer_key = customer_key(arguments)?;
    Ok(Box::new(S3 {
        service: service("s3"),
        write_headers: write_headers(arguments, &customer_key),
        read_headers: customer_key,
        sends_checksum: !arguments.flag("skip_s3_checksum"),
        uses_lock_file: arguments.flag("use_lockfile"),
        url,
        bucket,
        key,
        workspace_prefix,
        table,
    }))
}

fn login(arguments: &Arguments) -> Result<AwsLogin, Diagnostic> {
    let keys = match (arguments.text("access_key"), arguments.text("secret_key")) {
        (Some(access_key), Some(secret_key)) => {
            Some(AwsKeys { access_key, secret_key, token: arguments.text("token") })
        }
        (None, None) => None,
        _ => return Err(arguments.invalid("access_key", "be set together with secret_key")),
    };
    let files = |name| arguments.list(name).into_iter().map(|path| home_expanded(&path));
    let web_identity = |nested: Arguments| {
        Ok::<_, Diagnostic>(WebIdentity {
            role: role(&nested, &["AWS_ROLE_ARN"])?,
            token: nested.text("web_identity_token"),
            token_file: nested
                .text_or("web_identity_token_file", &["AWS_WEB_IDENTITY_TOKEN_FILE"])
                .as_deref()
                .map(home_expanded),
        })
    };
    let login = AwsLogin {
        keys,
        profile: arguments.text("profile"),
        config_files: files("shared_config_files").collect(),
        credentials_files: (files("shared_credentials_files"))
            .chain(arguments.text("shared_credentials_file").as_deref().map(home_expanded))
            .collect(),
        web_identity: arguments.nested("assume_role_with_web_identity").map(web_identity).transpose()?,
        role: arguments.nested("assume_role").map(|nested| role(&nested, &[])).transpose()?,
        sts_endpoint: None,
        sts_region: arguments.text("sts_region"),
        skip_instance_role: arguments.flag("skip_metadata_api_check"),
        metadata_endpoint: arguments.text("ec2_metadata_service_endpoint"),
        metadata_endpoint_mode: arguments.text("ec2_metadata_service_endpoint_mode"),
    };
    let sso_endpoint = arguments.nested("endpoints").and_then(|endpoints| endpoints.text("sso"));
    if sso_endpoint.is_some() && login.profile_setting(arguments.environment, "sso_account_id").is_some() {
        return Err(arguments.unsupported("endpoints.sso", "Remove it, or log in with `credential_process`."));
    }
    Ok(login)
}

fn role(arguments: &Arguments, arn_variables: &[&str]) -> Result<AssumedRole, Diagnostic> {
    let seconds = |text: String| {
        let duration = text.parse::<jiff::SignedDuration>().ok().and_then(|signed| Duration::try_from(signed).ok());
        duration
            .map(|duration| duration.as_secs())
            .ok_or_else(|| arguments.invalid("duration", "have a unit, as in 1h30m"))
    };
    let tags = arguments.nested("tags").into_iter().flat_map(|tags| tags.values);
    Ok(AssumedRole {
        arn: arguments
            .text_or("role_arn", arn_variables)
            .ok_or_else(|| arguments.invalid("role_arn", "be set for a role"))?,
        session_name: arguments.text_or("session_name", &["AWS_ROLE_SESSION_NAME"]),
        seconds: arguments.text("duration").map(seconds).transpose()?,
        external_id: arguments.text("external_id"),
        policy: arguments.text("policy"),
        policy_arns: arguments.list("policy_arns"),
        source_identity: arguments.text("source_identity"),
        tags: tags.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect(),
        transitive_tag_keys: arguments.list("transitive_tag_keys"),
    })
}

struct Endpoints<'a> {
    arguments: &'a Arguments<'a>,
    region: &'a str,
    /// The profile's, for every service.
    shared: Option<String>,
}

impl Endpoints<'_> {
    fn given(&self, service: &str, older_argument: &str) -> Result<Option<Url>, Diagnostic> {
        let upper = service.to_uppercase();
        let text = (self.arguments.nested("endpoints").and_then(|endpoints| endpoints.text(service)))
            .or_else(|| self.arguments.text(older_argument))
            .or_else(|| {
                variable(&[&format!("AWS_ENDPOINT_URL_{upper}"), &format!("AWS_{upper}_ENDPOINT"), "AWS_ENDPOINT_URL"])
            })
            .or_else(|| self.shared.clone());
        let with_scheme = text.map(|text| if text.contains("://") { text } else { format!("https://{text}") });
        with_scheme.map(|text| self.arguments.url(&format!("endpoints.{service}"), &text)).transpose()
    }

    fn of(&self, service: &str, older_argument: &str) -> Result<Url, Diagnostic> {
        if let Some(url) = self.given(service, older_argument)? {
            return Ok(url);
        }
        let is_on = |name, variable| Ok::<_, Diagnostic>(self.arguments.flag_or(name, &[variable])? == Some(true));
        let fips = if is_on("use_fips_endpoint", "AWS_USE_FIPS_ENDPOINT")? { "-fips" } else { "" };
        let (region, domain) = (self.region, AwsAccount::domain(self.region));
        let host = match (service, is_on("use_dualstack_endpoint", "AWS_USE_DUALSTACK_ENDPOINT")?) {
            ("s3", true) => format!("s3{fips}.dualstack.{region}.{domain}"),
            (_, true) if domain == "amazonaws.com" => format!("{service}{fips}.{region}.api.aws"),
            _ => format!("{service}{fips}.{region}.{domain}"),
        };
        let url = format!("https://{host}").parse().ok().filter(|_| is_host_label(region));
        url.ok_or_else(|| self.arguments.invalid("region", "be the name of a region, such as eu-west-1"))
    }
}

fn is_host_label(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
}

/// The bucket goes in the host's name where it can.
fn bucket_url(arguments: &Arguments, endpoint: Url, bucket: &str) -> Url {
    let by_path = arguments.flag("use_path_style") || arguments.flag("force_path_style") || !is_host_label(bucket);
    let mut url = endpoint.clone();
    match endpoint.domain() {
        Some(domain) if !by_path && url.set_host(Some(&format!("{bucket}.{domain}"))).is_ok() => url,
        _ => below(&endpoint, bucket),
    }
}

fn settings(arguments: &Arguments, bucket: &Url) -> Result<Settings, Diagnostic> {
    let trust = match arguments.text_or("custom_ca_bundle", &["AWS_CA_BUNDLE"]) {
        _ if arguments.flag("insecure") => Trust::Anyone,
        Some(path) => Trust::SystemAnd(arguments.file("custom_ca_bundle", &path)?.into_bytes()),
        None => Trust::System,
    };
    let host = format!(".{}", bucket.host_str().unwrap_or_default());
    let exempts = |entry: &str| entry == "*" || host.ends_with(&format!(".{}", entry.trim_start_matches(['*', '.'])));
    let is_exempt = arguments.text("no_proxy").is_some_and(|list| list.split(',').map(str::trim).any(exempts));
    let secure = arguments.text("https_proxy").filter(|_| bucket.scheme() == "https");
    let proxy = secure.or_else(|| arguments.text("http_proxy")).filter(|_| !is_exempt);
    let proxy = proxy.map(|text| arguments.url("https_proxy", &text)).transpose()?;
    let retries = Retries { count: arguments.number_or("max_retries", &[])?.unwrap_or(5), ..Retries::default() };
    Ok(Settings { trust, proxy, retries, ..Settings::default() })
}

fn check_account(arguments: &Arguments, account: &AwsAccount) -> Result<(), Diagnostic> {
    let (allowed, forbidden) = (arguments.list("allowed_account_ids"), arguments.list("forbidden_account_ids"));
    if allowed.is_empty() && forbidden.is_empty() {
        return Ok(());
    }
    let id = account.id().map_err(no_login)?;
    if forbidden.contains(&id) || !(allowed.is_empty() || allowed.contains(&id)) {
        return Err(Diagnostic::error(format!("The s3 backend must not use the AWS account {id}"))
            .detail("allowed_account_ids or forbidden_account_ids rules it out.")
            .hint("Use the credentials of another account."));
    }
    Ok(())
}

fn no_login(error: terrane_net::Error) -> Diagnostic {
    Diagnostic::error("The s3 backend cannot log in")
        .detail(format!("It has {error}."))
        .hint("Check the credentials and the region.")
}

fn customer_key(arguments: &Arguments) -> Result<Vec<(&'static str, String)>, Diagnostic> {
    let Some(text) = arguments.text_or("sse_customer_key", &["AWS_SSE_CUSTOMER_KEY"]) else { return Ok(Vec::new()) };
    if arguments.text("kms_key_id").is_some() {
        return Err(arguments.invalid("sse_customer_key", "not be set together with kms_key_id"));
    }
    let key = BASE64_STANDARD.decode(&text).ok().filter(|key| key.len() == 32);
    let key = key.ok_or_else(|| arguments.invalid("sse_customer_key", "be 32 bytes in base64"))?;
    let headers = vec![
        ("x-amz-server-side-encryption-customer-algorithm", "AES256".to_owned()),
        ("x-amz-server-side-encryption-customer-key", text),
        ("x-amz-server-side-encryption-customer-key-md5", md5_base64(&key)),
    ];
    // As in Terraform, no key is used without `encrypt`.
    Ok(if arguments.flag("encrypt") { headers } else { Vec::new() })
}

fn write_headers(arguments: &Arguments, customer_key: &[(&'static str, String)]) -> Vec<(&'static str, String)> {
    let mut headers = customer_key.to_vec();
    headers.extend(arguments.text("acl").map(|acl| ("x-amz-acl", acl)));
    if arguments.flag("encrypt") && customer_key.is_empty() {
        let key = arguments.text("kms_key_id");
        headers.push(("x-amz-server-side-encryption", if key.is_some() { "aws:kms" } else { "AES256" }.to_owned()));
        headers.extend(key.map(|key| ("x-amz-server-side-encryption-aws-kms-key-id", key)));
    }
    headers
}
