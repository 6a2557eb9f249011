//! Reads `connection` blocks that are written as JSON.

use terrane_value::json;

use super::*;

fn read(arguments: &str, secret: &[Arc<str>]) -> Result<Connection, ProvisionFailure> {
    read_in(&Environment::isolated("/".as_ref()), arguments, secret)
}

fn read_in(environment: &Environment, arguments: &str, secret: &[Arc<str>]) -> Result<Connection, ProvisionFailure> {
    Connection::read(environment, &ConnectionBlock { block: &json::decode_implied(arguments).unwrap(), secret })
}

#[test]
fn defaults_are_terraforms() {
    let connection = read(r#"{"host": "[::1]"}"#, &[]).unwrap();
    assert_eq!(format!("{} at {}", connection.target.user, connection.target.endpoint), "root at ::1 port 22");
    assert_eq!(connection.script_path, "/tmp/terraform_%RAND%.sh");
    for (timeout, millis) in [("", 300_000), ("30", 300_000), ("1m30s", 90_000), ("1.5s", 1500), ("20ms", 20)] {
        let connection = read(&format!(r#"{{"host": "h", "timeout": "{timeout}"}}"#), &[]).unwrap();
        assert_eq!(connection.timeout.as_millis(), millis, "{timeout}");
    }
}

#[test]
fn a_bastion_inherits_all_but_a_certificate_for_another_key() {
    let common = r#""host": "h", "port": 2, "user": "u", "private_key": "k", "certificate": "c", "bastion_host": "b""#;
    let bastion = read(&format!("{{{common}}}"), &[]).unwrap().bastion.unwrap();
    assert_eq!(format!("{} at {}", bastion.user, bastion.endpoint), "u at b port 2");
    assert_eq!((bastion.private_key.as_deref(), bastion.certificate.as_deref()), (Some("k"), Some("c")));
    let bastion = read(&format!(r#"{{{common}, "bastion_private_key": "own"}}"#), &[]).unwrap().bastion.unwrap();
    assert_eq!((bastion.private_key.as_deref(), bastion.certificate), (Some("own"), None));
}

#[test]
fn a_sensitive_argument_is_not_announced_even_when_inherited() {
    let connection =
        read(r#"{"host": "h", "user": "plum", "password": "plum", "bastion_host": "b"}"#, &["user".into()]);
    let text = connection.unwrap().announcement();
    assert_eq!((text.matches("  User: (sensitive value)").count(), text.contains("plum")), (2, false));
}

#[test]
fn the_agents_socket_and_key_files_start_from_the_root_of_the_run() {
    let environment = Environment::isolated("/app".as_ref()).with_variable("SSH_AUTH_SOCK", "agent.sock");
    let connection = read_in(&environment, r#"{"host": "h", "agent_identity": "keys/id"}"#, &[]);
    let agent = connection.unwrap().agent.unwrap();
    assert_eq!(agent.socket, PathBuf::from("/app/agent.sock"));
    assert_eq!(agent.first_key.unwrap().files, ["/app/keys/id.pub", "/app/keys/id"].map(PathBuf::from));
}

#[test]
fn mistakes_are_named() {
    for (arguments, cause) in [
        ("null", "no connection"),
        (r#"{"host": ""}"#, "host is empty"),
        (r#"{"host": "h", "type": "winrm"}"#, "WinRM"),
        (r#"{"host": "h", "type": "telnet"}"#, "must be \"ssh\""),
        (r#"{"host": "h", "port": 70000}"#, "65535"),
        (r#"{"host": "h", "target_platform": "mac"}"#, "\"unix\" or \"windows\""),
        (r#"{"host": "h", "proxy_host": "p"}"#, "proxy_port"),
        (r#"{"host": "h", "agent": true}"#, "SSH_AUTH_SOCK"),
    ] {
        assert!(read(arguments, &[]).err().unwrap().cause.contains(cause), "{arguments}");
    }
}

#[test]
fn a_remote_path_stays_one_word() {
    for (platform, path, expected) in [
        (TargetPlatform::Unix, "/a/b.sh", Some("/a/b.sh")),
        (TargetPlatform::Unix, "~/$x; y", Some("'~/$x; y'")),
        (TargetPlatform::Unix, "-r", Some("./-r")),
        (TargetPlatform::Windows, "C:/temp/a.cmd", Some("C:/temp/a.cmd")),
        (TargetPlatform::Windows, "C:/a & b", Some("\"C:/a & b\"")),
        (TargetPlatform::Windows, "C:/%TEMP%", None),
    ] {
        assert_eq!(platform.quote(path).ok().as_deref(), expected, "{path}");
    }
}
