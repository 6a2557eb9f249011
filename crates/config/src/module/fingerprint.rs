//! Recognises create-time provisioners from one run to the next, without keeping their text.
//!
//! A fingerprint is `1:SALT:DIGEST`. States hold them, so a change to what is hashed needs a new first number.

use sha2::{Digest, Sha256};
use terrane_syntax::Body;

use super::{Resource, When};

impl Resource {
    /// Absent without create-time provisioners.
    pub fn provisioner_fingerprint(&self) -> Option<String> {
        let any = self.provisioners.iter().any(|provisioner| provisioner.when == When::Create);
        any.then(|| self.fingerprint_with(&format!("{:016x}", rand::random::<u64>())))
    }

    /// Whether the create-time provisioners are no longer those of a fingerprint. One of another version cannot say.
    pub fn provisioners_differ_from(&self, fingerprint: &str) -> bool {
        let salt = fingerprint.strip_prefix("1:").and_then(|rest| rest.split_once(':'));
        salt.is_some_and(|(salt, _)| self.fingerprint_with(salt) != fingerprint)
    }

    fn fingerprint_with(&self, salt: &str) -> String {
        let mut hasher = Sha256::new_with_prefix(salt);
        for provisioner in self.provisioners.iter().filter(|provisioner| provisioner.when == When::Create) {
            add_text(&mut hasher, &provisioner.kind.value);
            add_body(&mut hasher, &provisioner.body);
        }
        format!("1:{salt}:{}", hex::encode(&hasher.finalize()[..12]))
    }
}

/// The order of arguments, and the comments between them, do not count.
fn add_body(hasher: &mut Sha256, body: &Body) {
    let Some(content) = body.native() else { return add_text(hasher, body.span().text()) };
    let mut attributes: Vec<_> =
        content.attributes.iter().map(|it| [&*it.name.value, it.value.span().text()]).collect();
    attributes.sort_unstable();
    for text in attributes.into_iter().flatten() {
        add_text(hasher, text);
    }
    for block in &content.blocks {
        add_text(hasher, &block.type_name.value);
        add_body(hasher, &block.body);
    }
}

/// White space is dropped, so that neither `fmt` nor another line ending is an edit.
fn add_text(hasher: &mut Sha256, text: &str) {
    for word in text.split_whitespace() {
        hasher.update(word);
    }
    hasher.update([0]);
}
