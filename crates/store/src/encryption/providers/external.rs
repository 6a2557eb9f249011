//! Keys from a program of the user's. It prints a line that names the protocol, reads the description of a key or
//! `null`, and prints its keys.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use terrane_diagnostic::Reported;
use terrane_environment::Environment;
use terrane_syntax::BodySchema;

use super::service::Base64;
use super::types::{Declaration, KeyProviderType};
use super::{KeyFailure, KeySource, Metadata, NewKey, Secret};

pub const TYPE: KeyProviderType = KeyProviderType {
    name: "external",
    schema: BodySchema { required: &["command"], ..BodySchema::EMPTY },
    login: &[],
    source,
};

const MAGIC: &str = "OpenTofu-External-Key-Provider";

struct External {
    environment: Environment,
    program: String,
    arguments: Vec<String>,
}

#[derive(Deserialize)]
struct Greeting {
    magic: String,
    version: u64,
}

#[derive(Deserialize)]
struct Printed {
    keys: Keys,
    meta: Option<Description>,
}

#[derive(Deserialize)]
struct Keys {
    encryption_key: Option<Base64>,
    decryption_key: Option<Base64>,
}

/// Any other member would be lost, and the key with it.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    external_data: Option<serde_json::Map<String, Json>>,
}

fn source(Declaration { arguments, context, .. }: &Declaration) -> Result<Box<dyn KeySource>, Reported> {
    match arguments.texts("command")?.split_first() {
        Some((program, rest)) if !program.is_empty() => Ok(Box::new(External {
            environment: context.environment.clone(),
            program: program.clone(),
            arguments: rest.to_vec(),
        })),
        _ => Err(arguments.refuse("command", "a list that starts with a program")),
    }
}

impl External {
    /// No error quotes the program's standard output, which holds keys.
    fn ask(&self, input: &[u8]) -> Result<Printed, KeyFailure> {
        let mut command = terrane_os::child::command(&self.environment, &self.program);
        let output = terrane_os::child::exchange(command.args(&self.arguments), input).map_err(|error| {
            KeyFailure::new(format!("{} cannot be run: {error}", self.program), "Check the path in `command`.")
        })?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let cause = format!("{} failed ({}): {}", self.program, output.status, said.trim());
            return Err(KeyFailure::new(cause.trim_end_matches([':', ' ', '.']), "Correct that, and try again."));
        }
        let text = String::from_utf8_lossy(&output.stdout);
        let (first_line, rest) = text.split_once('\n').unwrap_or((&text, ""));
        if !serde_json::from_str::<Greeting>(first_line).is_ok_and(|line| line.magic == MAGIC && line.version == 1) {
            return Err(self.breach(&format!(r#"the line {{"magic":"{MAGIC}","version":1}} first"#)));
        }
        serde_json::from_str(rest)
            .map_err(|_| self.breach(r#"an object with "keys" in base64, and nothing but "external_data" in "meta""#))
    }

    fn breach(&self, missing: &str) -> KeyFailure {
        KeyFailure::new(format!("{} does not follow the protocol", self.program), format!("It must print {missing}."))
    }
}

impl KeySource for External {
    fn generate(&self) -> Result<NewKey, KeyFailure> {
        let Printed { keys, meta } = self.ask(b"null")?;
        let key = keys.encryption_key.filter(|key| !key.0.is_empty());
        NewKey::new(key.ok_or_else(|| self.breach("an encryption_key"))?.0, &meta.unwrap_or_default())
    }

    fn recover(&self, description: &[u8], _: &Metadata) -> Result<Secret, KeyFailure> {
        let key = self.ask(description)?.keys.decryption_key;
        Ok(key.ok_or_else(|| self.breach("a decryption_key when it is given metadata"))?.0)
    }
}
