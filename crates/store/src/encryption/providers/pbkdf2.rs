//! Keys derived from a passphrase, or from the key of another provider.

use std::num::NonZeroU32;
use std::sync::Arc;

use ring::pbkdf2;
use serde::{Deserialize, Serialize};
use terrane_diagnostic::{Reported, Sink};
use terrane_syntax::{Block, BodySchema, Expression};

use super::service::Base64;
use super::types::{Declaration, KeyProviderType};
use super::{KeyFailure, KeyProvider, KeySource, Metadata, NewKey, Secret, parse_description};
use crate::encryption::key::random;

pub const TYPE: KeyProviderType = KeyProviderType {
    name: "pbkdf2",
    schema: BodySchema {
        optional: &["passphrase", "chain", "key_length", "iterations", "salt_length", "hash_function"],
        ..BodySchema::EMPTY
    },
    login: &[],
    source,
};

const USUAL_KEY_LENGTH: u32 = 32;
const USUAL_ITERATIONS: NonZeroU32 = NonZeroU32::new(600_000).unwrap();
const USUAL_SALT_LENGTH: u32 = 32;

struct Pbkdf2 {
    passphrase: Passphrase,
    salt_length: usize,
    effort: Effort,
}

enum Passphrase {
    Text(String),
    KeyOf(Arc<KeyProvider>),
}

/// All but the passphrase that it takes to make a key again.
#[derive(Serialize, Deserialize)]
struct Derivation {
    salt: Base64,
    #[serde(flatten)]
    effort: Effort,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Effort {
    iterations: NonZeroU32,
    hash_function: HashFunction,
    key_length: u8,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum HashFunction {
    Sha256,
    Sha512,
}

/// The reference to the provider that a `key_provider` block takes its passphrase from.
pub fn chain_of(block: &Block) -> Option<Expression> {
    let schema = BodySchema { optional: &["chain"], ..BodySchema::EMPTY };
    block.body.partial_content(&schema, &Sink::ignoring()).0.expression("chain").cloned()
}

fn source(declaration: &Declaration) -> Result<Box<dyn KeySource>, Reported> {
    let arguments = &declaration.arguments;
    let passphrase = passphrase(declaration)?;
    let hash_function = match arguments.text_or("hash_function", "sha512").as_str() {
        "sha512" => HashFunction::Sha512,
        "sha256" => HashFunction::Sha256,
        _ => return Err(arguments.refuse("hash_function", "\"sha256\" or \"sha512\"")),
    };
    let key_length = match arguments.number_or("key_length", 1..=1024, USUAL_KEY_LENGTH) {
        16 => 16,
        32 => 32,
        _ => return Err(arguments.refuse("key_length", "16 or 32; AES-192 is not supported")),
    };
    let iterations = arguments.number_or("iterations", 200_000..=u32::MAX, USUAL_ITERATIONS.get());
    let iterations = NonZeroU32::new(iterations).unwrap_or(USUAL_ITERATIONS);
    let salt_length = arguments.number_or("salt_length", 1..=1024, USUAL_SALT_LENGTH) as usize;
    Ok(Box::new(Pbkdf2 { passphrase, salt_length, effort: Effort { iterations, hash_function, key_length } }))
}

fn passphrase(Declaration { arguments, find, .. }: &Declaration) -> Result<Passphrase, Reported> {
    if let Some(reference) = arguments.content.expression("chain") {
        if arguments.optional_text("passphrase").is_some() {
            return Err(arguments.refuse("chain", "left out if there is a passphrase"));
        }
        return Ok(Passphrase::KeyOf(find(reference)?));
    }
    let text = arguments.text("passphrase")?;
    if text.len() < 16 {
        return Err(arguments.refuse_unquoted("passphrase", "at least 16 characters long"));
    }
    Ok(Passphrase::Text(text))
}

impl KeySource for Pbkdf2 {
    fn generate(&self) -> Result<NewKey, KeyFailure> {
        let (passphrase, upstream) = match &self.passphrase {
            Passphrase::Text(text) => (text.clone().into_bytes(), Metadata::new()),
            Passphrase::KeyOf(provider) => provider.new_secret()?,
        };
        let derivation = Derivation { salt: Base64(random(self.salt_length)?), effort: self.effort };
        Ok(NewKey { upstream, ..NewKey::new(derivation.derive(&passphrase), &derivation)? })
    }

    fn recover(&self, description: &[u8], metadata: &Metadata) -> Result<Secret, KeyFailure> {
        let passphrase = match &self.passphrase {
            Passphrase::Text(text) => text.clone().into_bytes(),
            Passphrase::KeyOf(provider) => provider.stored_secret(metadata)?.ok_or_else(|| {
                let cause = format!("the data was encrypted without {}", provider.address);
                KeyFailure::new(cause, "Keep the earlier key providers, under their names, in a `fallback` block.")
            })?,
        };
        Ok(parse_description::<Derivation>(description)?.derive(&passphrase))
    }
}

impl Derivation {
    fn derive(&self, passphrase: &[u8]) -> Secret {
        let Effort { iterations, hash_function, key_length } = self.effort;
        let algorithm = match hash_function {
            HashFunction::Sha256 => pbkdf2::PBKDF2_HMAC_SHA256,
            HashFunction::Sha512 => pbkdf2::PBKDF2_HMAC_SHA512,
        };
        let mut secret = vec![0; key_length.into()];
        pbkdf2::derive(algorithm, iterations, &self.salt.0, passphrase, &mut secret);
        secret
    }
}
