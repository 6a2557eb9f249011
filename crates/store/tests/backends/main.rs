//! One contract for all backends. Most need servers: `scripts/lab .ci/state-servers cargo test -- --ignored`.

mod contract;
mod gateway;
mod hcp;
mod http_server;
mod runners;

use serde_json::{Value as Json, json};
use terrane_environment::Environment;
use terrane_net::cloud::{AwsLogin, AzureSecret, ProfileChoice};
use terrane_net::{Client, Method, Request, Settings};

use crate::contract::{Locks, Subject};
use crate::gateway::{Conditions, Gateway};

/// Azurite's published account.
const AZURITE_KEY: &str = "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==";

#[expect(clippy::disallowed_methods, reason = "variables say where the servers are")]
fn environment() -> Environment {
    Environment::of_process(&std::env::current_dir().unwrap())
}

fn setting(name: &str) -> String {
    environment().setting(name).unwrap_or_else(|| panic!("{name} is not set: run this under .ci/state-servers"))
}

fn send(request: Request) {
    let response = Client::new(&environment(), Settings::default()).send(&request).unwrap();
    assert!(response.status().is_success(), "{}", response.text().unwrap());
}

fn unique() -> String {
    format!("t{}", uuid::Uuid::new_v4().simple())
}

/// What a release of Terraform lists for a backend.
fn terraforms_workspaces(kind: &str, arguments: Json) -> String {
    let folder = tempfile::tempdir().unwrap();
    let block = json!({"terraform": {"backend": {kind: arguments}}});
    std::fs::write(folder.path().join("main.tf.json"), block.to_string()).unwrap();
    let run = |words: &[&str]| {
        let mut terraform =
            terrane_os::child::command(&environment(), setting("TERRANE_TEST_LAB") + "/old/1.5.7/bin/terraform");
        let output = terraform.args(words).current_dir(&folder).env("CHECKPOINT_DISABLE", "1").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    run(&["init"]);
    run(&["workspace", "list"]).trim().to_owned()
}

#[test]
fn local() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = json!({"path": folder.path().join("a b/state"), "workspace_dir": folder.path().join("spaces")});
    Subject::new("local", arguments).check(Locks::EndWithHolder);
}

#[test]
fn http() {
    let (server, requests) = http_server::start();
    let gateway = Gateway::before(&server, 0);
    let url = &gateway.url;
    let arguments = json!({
        "address": format!("{url}/state?ref=main"), "username": "ci", "password": "hunter2",
        "lock_address": format!("{url}/lock"), "lock_method": "POST",
        "unlock_address": format!("{url}/lock"), "unlock_method": "DELETE",
    });
    let subject = Subject::new("http", arguments);
    subject.check_without_workspaces(Locks::Forceable);
    assert!(subject.backend().open("other", &Default::default()).is_err());
    assert!(requests.try_iter().any(|line| line.starts_with("POST /state?ref=main&ID=")));

    subject.snapshots_stand_in_for_the_journal("holds nothing but the state");
    subject.a_lost_lock_overwrites_nothing(|| runners::force_unlock(&subject));
    subject.a_stale_write_is_refused();
    subject.a_lost_answer_is_no_conflict(&gateway);
    subject.a_late_write_loses_nothing(&gateway, false);
}

/// A new bucket and a table of the same name, and the arguments for that bucket.
fn s3_arguments(more: Json) -> Json {
    let endpoint = setting("TERRANE_TEST_S3");
    let name = unique();
    let keys = terrane_net::cloud::AwsKeys { access_key: "a".into(), secret_key: "b".into(), token: None };
    let account = AwsLogin { keys: Some(keys), ..AwsLogin::default() }
        .open(
            ProfileChoice::default().read(&environment()).unwrap(),
            &Client::new(&environment(), Settings::default()),
            "us-east-1",
        )
        .unwrap();
    let bucket = Request::new(Method::PUT, format!("{endpoint}/{name}").parse().unwrap());
    let table = json!({
        "TableName": name, "BillingMode": "PAY_PER_REQUEST",
        "KeySchema": [{"AttributeName": "LockID", "KeyType": "HASH"}],
        "AttributeDefinitions": [{"AttributeName": "LockID", "AttributeType": "S"}],
    });
    let table = Request::new(Method::POST, endpoint.parse().unwrap())
        .body(table.to_string())
        .header("content-type", "application/x-amz-json-1.0")
        .header("x-amz-target", "DynamoDB_20120810.CreateTable");
    send(account.signer("s3", "us-east-1").sign(bucket).unwrap());
    send(account.signer("dynamodb", "us-east-1").sign(table).unwrap());
    let mut arguments = json!({
        "bucket": name, "key": "a b+c/é.tfstate", "region": "us-east-1", "access_key": "a", "secret_key": "b",
        "endpoints": {"s3": endpoint, "dynamodb": endpoint, "sts": endpoint},
    });
    for (key, value) in more.as_object().unwrap() {
        arguments[key] = if key == "dynamodb_table" { json!(name) } else { value.clone() };
    }
    arguments
}

#[test]
#[ignore = "needs moto"]
fn s3_with_a_lock_file() {
    Subject::new("s3", s3_arguments(json!({"use_lockfile": true, "encrypt": true}))).check(Locks::Forceable);
}

#[test]
#[ignore = "needs moto"]
fn s3_with_dynamodb_and_an_assumed_role() {
    let role = json!({"role_arn": "arn:aws:iam::123456789012:role/state", "duration": "15m", "tags": {"team": "a"}});
    let more = json!({
        "dynamodb_table": true, "assume_role": role, "workspace_key_prefix": "",
        "allowed_account_ids": ["123456789012"],
    });
    Subject::new("s3", s3_arguments(more)).check(Locks::Forceable);
}

#[test]
#[ignore = "needs moto"]
fn s3_with_both_locks() {
    let more = json!({"use_lockfile": true, "dynamodb_table": true, "skip_s3_checksum": true});
    Subject::new("s3", s3_arguments(more)).check(Locks::Forceable);
}

/// A new bucket behind a gateway.
fn s3_behind(gateway: &Gateway, more: Json) -> Json {
    let mut arguments = s3_arguments(more);
    arguments["endpoints"]["s3"] = gateway.url.as_str().into();
    arguments
}

#[test]
#[ignore = "needs moto"]
fn s3_serves_any_runner() {
    let gateway = Gateway::before(&setting("TERRANE_TEST_S3"), 0);
    // Without a prefix, every key with a slash is looked at for a workspace.
    for more in [json!({"use_lockfile": true}), json!({"dynamodb_table": true, "workspace_key_prefix": ""})] {
        let arguments = s3_behind(&gateway, more);
        let mut for_terraform = json!({
            "endpoint": setting("TERRANE_TEST_S3"), "force_path_style": true, "skip_credentials_validation": true,
            "skip_metadata_api_check": true,
        });
        for name in ["bucket", "key", "region", "access_key", "secret_key", "workspace_key_prefix"] {
            for_terraform[name] = arguments[name].clone();
        }
        let subject = Subject::new("s3", arguments);
        subject.check_runners(&gateway, || assert_eq!(terraforms_workspaces("s3", for_terraform), "* default"));
    }
    let subject = Subject::new("s3", s3_behind(&gateway, json!({"use_lockfile": true, "encrypt": true})));
    subject.an_encrypted_journal_is_recovered(|| gateway.rules().pieces.clone());
    assert!(gateway.rules().pieces.iter().all(|request| request.contains("x-amz-server-side-encryption: AES256")));
}

#[test]
#[ignore = "needs moto"]
fn s3_look_alikes_need_no_conditions() {
    let gateway = Gateway::before(&setting("TERRANE_TEST_S3"), 0);
    for conditions in [Conditions::Ignored, Conditions::Refused, Conditions::NeverMet] {
        gateway.rules().conditions = conditions;
        let subject = Subject::new("s3", s3_behind(&gateway, json!({"use_lockfile": true})));
        subject.a_fresh_folder_recovers(|| ());
        subject.a_stale_write_is_refused();
        subject.a_lost_answer_is_no_conflict(&gateway);
        subject.a_late_write_loses_nothing(&gateway, false);
    }
}

#[test]
#[ignore = "needs moto"]
fn a_missing_bucket_is_not_an_empty_state() {
    let error = Subject::new("s3", s3_arguments(json!({"bucket": "absent"}))).first_error().unwrap();
    assert!(error.contains("NoSuchBucket"), "{error}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn pg() {
    let arguments = json!({"conn_str": setting("TERRANE_TEST_PG"), "schema_name": format!("it's \"{}\"", unique())});
    Subject::new("pg", arguments).check(Locks::EndWithHolder);
}

/// The first column of each row.
fn query(database: &str, statement: &str) -> Vec<String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let connecting = format!("{} dbname={database}", setting("TERRANE_TEST_PG"));
    let (client, connection) = runtime.block_on(tokio_postgres::connect(&connecting, tokio_postgres::NoTls)).unwrap();
    runtime.spawn(connection);
    runtime.block_on(client.query(statement, &[])).unwrap().iter().map(|row| row.get(0)).collect()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn pg_serves_any_runner() {
    // Advisory locks span a database, and the one for new rows would be shared with other tests.
    let name = unique();
    query("postgres", &format!("CREATE DATABASE {name}"));
    let connection = format!("{} dbname={name} sslmode=disable", setting("TERRANE_TEST_PG"));
    let subject = |schema: &str| Subject::new("pg", json!({"conn_str": connection, "schema_name": schema}));

    let plain = subject("plain");
    let for_terraform = json!({"conn_str": connection, "schema_name": "plain"});
    plain.a_fresh_folder_recovers(|| assert_eq!(terraforms_workspaces("pg", for_terraform), "* default"));
    assert!(query(&name, "SELECT name FROM plain.terrane_journal").is_empty());
    plain.a_stale_write_is_refused();
    plain.a_lost_lock_overwrites_nothing(|| {
        let sessions = format!("FROM pg_stat_activity WHERE datname = '{name}' AND backend_type = 'client backend'");
        query("postgres", &format!("SELECT pg_terminate_backend(pid)::text {sessions}"));
    });
    subject("secret").an_encrypted_journal_is_recovered(|| query(&name, "SELECT data FROM secret.terrane_journal"));

    assert_eq!(subject("fixed").first_error(), None);
    let arguments = json!({"conn_str": connection, "schema_name": "fixed", "skip_table_creation": true});
    Subject::new("pg", arguments).snapshots_stand_in_for_the_journal("does not exist");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn pg_logs_in_and_checks_tls_as_its_settings_say() {
    // The server's certificate is for "localhost" alone.
    let server = setting("TERRANE_TEST_PG");
    let authority = setting("TERRANE_TEST_PG_AUTHORITY");
    let passwords = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&passwords, "127.0.0.1:*:*:postgres:secret").unwrap();
    for (settings, refusal) in [
        ("sslmode=disable".to_owned(), None),
        ("sslmode=require".to_owned(), None),
        ("sslmode=verify-ca".to_owned(), Some("UnknownIssuer")),
        (format!("sslmode=verify-ca sslrootcert={authority}"), None),
        (format!("sslmode=verify-full sslrootcert={authority}"), Some("not valid for name")),
        (format!("sslmode=verify-full sslrootcert={authority} host=localhost"), None),
        ("password=hunter2".to_owned(), Some("password authentication failed")),
        (format!("password='' passfile={}", passwords.path().display()), None),
        ("password='' passfile=/absent".to_owned(), Some("nor PGPASSWORD has one, and there is no /absent")),
    ] {
        let error = Subject::new("pg", json!({"conn_str": format!("{server} {settings}")})).first_error();
        match (&error, refusal) {
            (Some(error), Some(cause)) => assert!(error.contains(cause) && !error.contains("hunter2"), "{error}"),
            _ => assert_eq!(error.as_deref(), refusal, "{settings}"),
        }
    }
}

#[test]
#[ignore = "needs Azurite"]
fn azurerm() {
    let server = setting("TERRANE_TEST_AZURITE");
    let endpoint: terrane_net::Url = setting("TERRANE_AZURE_BLOB_ENDPOINT").parse().unwrap();
    let gateway = Gateway::before(&server, endpoint.port().unwrap());
    let name = unique();
    let account = "devstoreaccount1";
    let subject_at = |key: &str| {
        let arguments = json!({
            "storage_account_name": account, "container_name": name, "key": key, "access_key": AZURITE_KEY,
            "snapshot": true,
        });
        Subject::new("azurerm", arguments)
    };
    let subject = subject_at("a b/é.tfstate");
    assert!(subject.first_error().unwrap().contains("ContainerNotFound"));

    let url = format!("{server}/{name}?restype=container");
    let request = Request::new(Method::PUT, url.parse().unwrap()).header("x-ms-version", "2023-11-03");
    send(AzureSecret::AccessKey { account: account.into(), key: AZURITE_KEY.into() }.signer().sign(request).unwrap());
    subject.check(Locks::Forceable);

    // Terraform cannot be pointed at Azurite. It takes any name that begins with `KEYenv:` for a workspace.
    subject.leave_a_journal_in("a");
    assert!(gateway.rules().pieces.iter().all(|request| !request.lines().next().unwrap().contains("env")));
    subject.check_runners(&gateway, || assert_eq!(subject.backend().workspaces().unwrap(), ["default", "a"]));
    subject_at("secret").an_encrypted_journal_is_recovered(|| gateway.rules().pieces.clone());
}

#[test]
#[ignore = "needs fake-gcs-server"]
fn gcs() {
    let name = unique();
    let endpoint = setting("TERRANE_TEST_GCS");
    let gateway = Gateway::before(&endpoint, 0);
    let arguments = |prefix: &str, endpoint: &str| {
        json!({
            "bucket": name, "prefix": prefix, "access_token": "t", "storage_custom_endpoint": endpoint,
        })
    };
    let subject_at = |prefix: &str| Subject::new("gcs", arguments(prefix, &format!("{}/storage/v1/", gateway.url)));
    let subject = subject_at("a b/é");
    assert!(subject.first_error().unwrap().contains("404"));

    send(Request::new(Method::POST, format!("{endpoint}b").parse().unwrap()).body(json!({"name": name}).to_string()));
    subject.check(Locks::Forceable);

    let listed_by_terraform = || terraforms_workspaces("gcs", arguments("runners", &endpoint));
    subject_at("runners").check_runners(&gateway, || assert_eq!(listed_by_terraform(), "* default"));
    subject_at("secret").an_encrypted_journal_is_recovered(|| gateway.rules().pieces.clone());
}
