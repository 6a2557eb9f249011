//! The arguments of a `connection` block, and what can be checked before they are all known.

use std::sync::LazyLock;

use terrane_diagnostic::Diagnostic;
use terrane_model::schema::{Attribute, Block};
use terrane_provider::Problem;
use terrane_value::{Path, Type, Value};

use crate::arguments::{optional, text};

const STRINGS: &str = "type user password timeout script_path target_platform private_key certificate host_key \
    agent_identity proxy_scheme proxy_host proxy_user_name proxy_user_password bastion_host bastion_host_key \
    bastion_user bastion_password bastion_private_key bastion_certificate cacert";
const PORTS: [&str; 3] = ["port", "proxy_port", "bastion_port"];
const FLAGS: [&str; 4] = ["agent", "https", "insecure", "use_ntlm"];
const CHOICES: [(&str, &[&str]); 3] =
    [("type", &["ssh"]), ("target_platform", &["unix", "windows"]), ("proxy_scheme", &["http", "https", "socks5"])];

pub static SCHEMA: LazyLock<Block> = LazyLock::new(|| {
    let mut attributes = vec![("host", Attribute::new(Type::String).required())];
    attributes.extend(STRINGS.split_whitespace().map(|name| (name, optional(Type::String))));
    attributes.extend(PORTS.map(|name| (name, optional(Type::Number))));
    attributes.extend(FLAGS.map(|name| (name, optional(Type::Bool))));
    Block::new(attributes)
});

/// Terraform minds an invalid choice or port only when it connects, so until then those are advice.
///
/// No message quotes a value, since any of them may be sensitive.
pub fn validate(connection: &Value) -> Vec<Problem> {
    let at = |name: &str, diagnostic| Problem { diagnostic, path: Some(Path::new().attribute(name)) };
    if text(connection, "type") == Some("winrm") {
        let refusal = Diagnostic::error("WinRM connections are not supported")
            .detail("Terrane reaches other machines over SSH only.")
            .hint("Enable OpenSSH on the machine, and set type = \"ssh\" and target_platform = \"windows\".");
        return vec![at("type", refusal)];
    }
    let invalid = |name, rule| at(name, Diagnostic::advice(format!("Invalid connection {name}")).detail(rule));
    let mut problems = Vec::new();
    for (name, allowed) in CHOICES {
        if let Some(chosen) = text(connection, name)
            && !allowed.contains(&chosen)
        {
            problems.push(invalid(name, format!("It must be \"{}\".", allowed.join("\" or \""))));
        }
    }
    for name in PORTS {
        if port(connection, name).is_err() {
            problems.push(invalid(name, "It must be a whole number up to 65535.".into()));
        }
    }
    problems
}

pub struct InvalidPort;

/// Gives `None` for an argument that is unset, zero or unknown.
pub fn port(connection: &Value, name: &str) -> Result<Option<u16>, InvalidPort> {
    let Some(number) = connection.get(name).and_then(Value::as_number) else { return Ok(None) };
    match number.as_i64().map(u16::try_from) {
        Some(Ok(0)) => Ok(None),
        Some(Ok(port)) => Ok(Some(port)),
        _ => Err(InvalidPort),
    }
}
