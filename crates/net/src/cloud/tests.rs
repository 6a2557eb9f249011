//! Each login against a stand-in for its token service.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread::JoinHandle;

use url::Url;

use super::*;
use crate::Client;

const ENTRA_TOKEN: &str = r#"{"access_token": "granted", "expires_in": 3600, "token_type": "Bearer"}"#;
const STS_KEYS: &str = "<R><Credentials><AccessKeyId>ASIAROLE</AccessKeyId><SecretAccessKey>s</SecretAccessKey>\
                        <SessionToken>a&amp;b</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></R>";

/// Gives one answer to each connection, and returns the requests as text.
fn serve(answers: &'static [&'static str]) -> (Url, JoinHandle<Vec<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap()).parse().unwrap();
    let answer = move |body: &&str| {
        let (stream, _) = listener.accept().unwrap();
        let mut reader = BufReader::new(&stream);
        let head: Vec<String> =
            reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap_or("0").parse().unwrap();
        let mut request = head.join("\n") + "\n";
        reader.take(length).read_to_string(&mut request).unwrap();
        write!(&stream, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())
            .unwrap();
        request
    };
    (url, std::thread::spawn(move || answers.iter().map(answer).collect()))
}

fn signed_header(signer: &Signer, name: &str) -> String {
    let request = signer.sign(Request::get("http://127.0.0.1:9/state".parse().unwrap())).unwrap();
    request.headers[name].to_str().unwrap().to_owned()
}

fn assert_holds(request: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| request.contains(part)), "{parts:?} in {request}");
}

#[test]
fn a_web_identity_leads_to_an_assumed_role_with_one_login_for_all_services() {
    let (url, server) = serve(&[STS_KEYS, STS_KEYS]);
    let role = |arn: &str| AssumedRole { arn: arn.into(), ..AssumedRole::default() };
    let login = AwsLogin {
        web_identity: Some(WebIdentity { role: role("first"), token: Some("jwt".into()), token_file: None }),
        role: Some(AssumedRole { tags: vec![("k".into(), "a b".into())], seconds: Some(900), ..role("second") }),
        sts_endpoint: Some(url),
        ..AwsLogin::default()
    };
    let account = login.open(&client(), "eu-west-1").unwrap();
    assert_holds(&signed_header(&account.signer("s3", "eu-west-1"), "authorization"), &["ASIAROLE/", "/eu-west-1/s3/"]);
    assert_eq!(signed_header(&account.signer("dynamodb", "eu-west-1"), "x-amz-security-token"), "a&b");
    let requests = server.join().unwrap();
    assert_holds(&requests[0], &["Action=AssumeRoleWithWebIdentity", "RoleArn=first", "WebIdentityToken=jwt"]);
    assert_holds(&requests[1], &["ASIAROLE/", "RoleArn=second", "Tags.member.1.Value=a+b", "DurationSeconds=900"]);
}

#[test]
fn a_profile_is_found_in_any_of_its_files_and_may_assume_a_role() {
    let (url, server) = serve(&["<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ASIAROLE12345678\
        </AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>\
        2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>"]);
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, text: &str| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name)
    };
    let keys = |id: &str| format!("[base]\naws_access_key_id = {id}\naws_secret_access_key = s\n");
    let config =
        "[profile ops]\nregion = eu-west-3\nrole_arn = arn:aws:iam::123456789012:role/ops\nsource_profile = base\n";
    let login = AwsLogin {
        profile: Some("ops".into()),
        config_files: vec![file("config", config), file("other", "[profile other]\n")],
        credentials_files: vec![file("one", &keys("AKIAEARLY")), file("two", &keys("AKIALATE"))],
        sts_endpoint: Some(url),
        ..AwsLogin::default()
    };
    assert_eq!(login.profile_setting(client().environment(), "region").as_deref(), Some("eu-west-3"));
    let signer = login.open(&client(), "eu-west-3").unwrap().signer("s3", "eu-west-3");
    assert_holds(&signed_header(&signer, "authorization"), &["ASIAROLE12345678/"]);
    assert_holds(&server.join().unwrap()[0], &["AKIALATE/", "role%2Fops"]);
}

#[test]
fn variables_and_relative_files_are_those_of_the_run() {
    let root = tempfile::tempdir().unwrap();
    std::fs::write(root.path().join("keys"), "[ops]\naws_access_key_id = AKIAOURS\naws_secret_access_key = s\n")
        .unwrap();
    let environment =
        terrane_environment::Environment::isolated(root.path()).with_variable("AWS_SHARED_CREDENTIALS_FILE", "keys");
    let client = Client::new(&environment, crate::Settings::default());
    // With a named profile, the search goes no further than the files.
    let login = AwsLogin { profile: Some("ops".into()), ..AwsLogin::default() };
    let signer = login.open(&client, "eu-west-1").unwrap().signer("s3", "eu-west-1");
    assert_holds(&signed_header(&signer, "authorization"), &["AKIAOURS/"]);
}

fn azure_requests(
    answers: &'static [&'static str],
    service: AzureService,
    proof: fn(&Url) -> AzureProof,
) -> Vec<String> {
    let (url, server) = serve(answers);
    let cloud = AzureCloud { login: url.as_str().trim_end_matches('/').into(), ..AzureCloud::named("china").unwrap() };
    let identity =
        AzureIdentity { cloud, tenant_id: Some("tenant".into()), client_id: Some("app".into()), proof: proof(&url) };
    assert_eq!(signed_header(&identity.signer(&client(), service), "authorization"), "Bearer granted");
    server.join().unwrap()
}

#[test]
fn an_azure_client_secret_gets_a_token_for_the_service_and_cloud_asked_for() {
    for (service, scope) in
        [(AzureService::Storage, "storage.azure.com"), (AzureService::ResourceManager, "management.chinacloudapi.cn")]
    {
        let requests = azure_requests(&[ENTRA_TOKEN], service, |_| AzureProof::ClientSecret("hush".into()));
        assert_holds(&requests[0], &["POST /tenant/oauth2/v2.0/token", "client_id=app", "client_secret=hush", scope]);
    }
}

#[test]
fn an_azure_oidc_token_is_requested_and_exchanged() {
    let proof = |url: &Url| AzureProof::OidcRequest { url: url.clone(), bearer: "runner".into() };
    let requests = azure_requests(&[r#"{"value": "jwt"}"#, ENTRA_TOKEN], AzureService::Storage, proof);
    assert_holds(&requests[0], &["audience=api%3A%2F%2FAzureADTokenExchange", "Bearer runner"]);
    assert_holds(&requests[1], &["client_assertion=jwt"]);
}

#[test]
fn an_azure_managed_identity_asks_its_endpoint() {
    let answer = &[r#"{"access_token": "granted", "expires_on": "32472144000"}"#];
    let proof = |url: &Url| AzureProof::ManagedIdentity { endpoint: Some(url.to_string()) };
    assert_holds(&azure_requests(answer, AzureService::Storage, proof)[0], &["client_id=app", "metadata: true"]);
}

#[test]
fn a_google_credentials_file_is_exchanged_for_a_token() {
    let (url, server) = serve(&[ENTRA_TOKEN]);
    let subject = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&subject, "jwt").unwrap();
    let credentials = serde_json::json!({
        "type": "external_account",
        "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/ci",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": url.as_str(),
        "credential_source": {"file": subject.path(), "format": {"type": "text"}},
    });
    let login = GoogleLogin { credentials: Some(credentials.to_string()), ..GoogleLogin::default() };
    assert_eq!(signed_header(&login.signer(&client()), "authorization"), "Bearer granted");
    assert_holds(&server.join().unwrap()[0], &["jwt", "token-exchange"]);
}

fn client() -> Client {
    Client::new(&terrane_environment::Environment::isolated("/".as_ref()), crate::Settings::default())
}
