//! Where in the file each message goes. One may quote values, so it is encrypted as its root's plan is.

use std::collections::HashMap;

use terrane_diagnostic::Diagnostic;
use terrane_model::Message;
use terrane_operation::Secrets;

use crate::run::outcome::RepositoryPlan;

pub struct SortedMessages {
    /// For each entry, those that go into its own plan.
    pub of_entries: Vec<Vec<Message>>,
    pub in_the_clear: Vec<Message>,
}

/// Those of no root, or of one without a plan, go into the first plan that is encrypted, if any is.
pub fn sort(plan: &RepositoryPlan, mut messages: Vec<Message>) -> Result<SortedMessages, Diagnostic> {
    let mut sorted = SortedMessages { of_entries: vec![Vec::new(); plan.entries.len()], in_the_clear: Vec::new() };
    if messages.is_empty() {
        return Ok(sorted);
    }
    let (mut secrets, mut positions, mut first_encrypted) = (Secrets::default(), HashMap::new(), None);
    for (position, entry) in plan.entries.iter().enumerate() {
        let Some(planned) = entry.fate.done() else { continue };
        secrets.add_those_of(planned.project(), planned.to_show());
        positions.insert(&entry.root.name, position);
        if planned.basis.storage.encryption.plan.encrypts() {
            first_encrypted.get_or_insert(position);
        }
    }
    secrets.hide_in(&mut messages)?;
    for message in messages {
        match message.root.as_ref().and_then(|root| positions.get(root).copied()).or(first_encrypted) {
            Some(position) => sorted.of_entries[position].push(message),
            None => sorted.in_the_clear.push(message),
        }
    }
    Ok(sorted)
}
