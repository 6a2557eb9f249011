//! From an `encryption` block to ciphers, and what each of those opens.

use terrane_diagnostic::{Errors, Sink, Source};
use terrane_environment::Environment;
use terrane_eval::PlainScope;

use super::{Cipher, DecryptError, Encryption, Opened};

const FROM_OPENTOFU: &[u8] = include_bytes!("../fixtures/encrypted-by-opentofu.tfstate");
const METHODS: &str = r#"
key_provider "pbkdf2" "chest" {
  passphrase = "a-long-enough-passphrase"
  iterations = 200000
}
key_provider "pbkdf2" "safe" {
  passphrase    = "another-long-passphrase"
  iterations    = 200000
  hash_function = "sha256"
  key_length    = 16
}
method "aes_gcm" "chest" { keys = key_provider.pbkdf2.chest }
method "aes_gcm" "safe" { keys = key_provider.pbkdf2["safe"] }
method "unencrypted" "plain" {}
"#;

/// `overriding` is the value of `TF_ENCRYPTION`.
fn decode(text: &str, overriding: Option<&str>) -> Result<Encryption, Errors> {
    let body = terrane_syntax::parse_file(&Source::new("main.tf", text.replace(';', "\n")), &Sink::ignoring());
    let environment =
        Environment::isolated("/".as_ref()).with_variable("TF_ENCRYPTION", overriding.unwrap_or_default());
    let (decoded, found) =
        Sink::collect(|sink| Encryption::decode(&environment, Some(&body), &PlainScope::default(), sink));
    decoded.map_err(|_| Errors::check(found).unwrap_err())
}

/// With the methods `aes_gcm.chest`, `aes_gcm.safe` and `unencrypted.plain` to choose from.
pub fn cipher(method: &str, fallback: Option<&str>) -> Cipher {
    let fallback = fallback.map(|method| format!("fallback {{ method = method.{method} }}")).unwrap_or_default();
    decode(&format!("{METHODS} state {{;method = method.{method};{fallback};}}"), None).unwrap().state
}

#[test]
fn a_key_is_rotated_through_a_fallback() {
    let rotating = cipher("aes_gcm.safe", Some("aes_gcm.chest"));
    let Opened { plain, took_fallback } = rotating.open(FROM_OPENTOFU.to_vec()).unwrap();
    assert!(took_fallback && String::from_utf8_lossy(&plain).contains("treasure"));
    let rotated = rotating.encrypt(plain.clone()).unwrap();
    assert!(!String::from_utf8_lossy(&rotated).contains("treasure"));
    assert_eq!(rotating.open(rotated.clone()), Ok(Opened { plain, took_fallback: false }));
    let key_names = "key_provider.pbkdf2.safe".to_owned();
    assert_eq!(cipher("aes_gcm.chest", None).open(rotated), Err(DecryptError::NoMethodFits { key_names }));
}

#[test]
fn a_key_that_was_stored_under_an_empty_alias_still_opens() {
    let stored = String::from_utf8_lossy(FROM_OPENTOFU).replace("key_provider.pbkdf2.chest", "");
    assert!(cipher("aes_gcm.chest", None).open(stored.into_bytes()).is_ok());
}

#[test]
fn plain_text_passes_only_where_it_is_allowed() {
    for (cipher, expected) in [
        (Cipher::default(), Some(false)),
        (cipher("aes_gcm.chest", None), None),
        (cipher("aes_gcm.chest", Some("unencrypted.plain")), Some(true)),
        (cipher("unencrypted.plain", Some("aes_gcm.chest")), Some(false)),
    ] {
        assert_eq!(cipher.open(b"{}".to_vec()).ok().map(|opened| opened.took_fallback), expected);
    }
    assert!(
        Cipher::default().open(FROM_OPENTOFU.to_vec()).unwrap_err().to_string().contains("no encryption is configured")
    );
}

#[test]
fn the_environment_completes_and_overrides_the_block() {
    let block = r#"key_provider "pbkdf2" "chest" { passphrase = "this one is overridden" };state { enforced = true }"#;
    let environment = r#"{"key_provider": {"pbkdf2": {"chest": {"passphrase": "a-long-enough-passphrase"}}},
        "method": {"aes_gcm": {"m": {"keys": "${key_provider.pbkdf2.chest}"}}},
        "state": {"method": "method.aes_gcm.m"}}"#;
    assert!(decode(block, Some(environment)).unwrap().state.decrypt(FROM_OPENTOFU.to_vec()).is_ok());
    assert!(decode(block, None).is_err());

    let errors = decode("", Some(r#"key_provider "pbkdf2" "k" { passphrase = "hunter2" }"#)).err().unwrap();
    assert!(errors[0].span.is_none() && errors[0].summary.contains("TF_ENCRYPTION line 1"));
}

#[test]
fn mistakes_are_located_and_named() {
    let key = |settings: &str| {
        format!(r#"key_provider "pbkdf2" "k" {{;passphrase = "a-long-enough-passphrase";{settings};}}"#)
    };
    for (text, expected) in [
        (r#"key_provider "static" "k" {}"#.to_owned(), "does not support the key provider \"static\""),
        (r#"method "external" "m" {}"#.to_owned(), "does not support the method \"external\""),
        (r#"key_provider "pbkdf2" "k" {}"#.to_owned(), "\"passphrase\""),
        (r#"key_provider "pbkdf2" "k" { passphrase = null }"#.to_owned(), "\"passphrase\""),
        (r#"method "aes_gcm" "m" {}"#.to_owned(), "Missing required argument"),
        (key("iterations = 10"), "\"iterations\""),
        (key("key_length = 24"), "\"key_length\""),
        (key("hash_function = \"md5\""), "\"hash_function\""),
        (format!("{METHODS} plan {{ method = method.aes_gcm.chets }}"), "not a declared method"),
        (format!("{METHODS} state {{;method = method.unencrypted.plain;enforced = true;}}"), "\"enforced\""),
        (format!("{METHODS}{METHODS}"), "declared twice"),
    ] {
        let diagnostics = decode(&text, None).err().expect(&text);
        let error = diagnostics.iter().find(|diagnostic| diagnostic.is_error()).unwrap();
        assert!(error.summary.contains(expected) && error.span.is_some(), "{text}: {error:?}");
    }
}
