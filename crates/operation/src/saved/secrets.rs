//! Keeps a plan's sensitive values out of the messages that are saved with it.
//!
//! Those are passed around, so they hide more than a terminal does: what a provider's error repeats, what a
//! `terraform_data` has copied, and the outputs of other roots, none of which has a mark.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, MatchKind};
use terrane_diagnostic::Diagnostic;
use terrane_model::{Message, Plan, UpstreamRead};
use terrane_value::text::quote;
use terrane_value::{Marks, Value};

use crate::loading::Project;

const CONCEALED: &str = "(sensitive value)";
/// A shorter text is part of too many words, so it is hidden only between quotes of its own.
const SHORTEST_BARE: usize = 6;

/// Each text as it is, and as a message would quote it.
#[derive(Default)]
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    /// The `plan` has the marks of other roots' secrets, if it reads any.
    pub fn add_those_of(&mut self, project: &Project, plan: &Plan) {
        for (name, input) in &project.inputs.values {
            if project.config.root().variables.get(name).is_some_and(|variable| variable.is_secret()) {
                self.add(&input.value);
            }
        }
        for change in plan.changes.iter().chain(&plan.drift).chain(&plan.rereads) {
            self.add_marked(&change.before);
            self.add_marked(&change.after);
        }
        for output in plan.outputs.iter().filter(|output| output.sensitive) {
            self.add(&output.before);
            self.add(&output.after);
        }
        for read in &plan.upstream_reads {
            let Some(outputs) = stored_outputs(project, plan, read) else { continue };
            for secret in read.secrets.iter().filter_map(|name| outputs.get(name)) {
                self.add(secret);
            }
        }
    }

    pub fn hide_in(&self, messages: &mut [Message]) -> Result<(), Diagnostic> {
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&self.0).map_err(|_| {
            Diagnostic::error("Cannot encode the plan").detail("Its sensitive values are too large to search for.")
        })?;
        let stand_ins = vec![CONCEALED; self.0.len()];
        for message in messages {
            for text in [&mut message.title, &mut message.place, &mut message.prose] {
                *text = finder.replace_all(text, &stand_ins);
            }
        }
        Ok(())
    }

    fn add_marked(&mut self, value: &Value) {
        if value.is_sensitive() {
            self.add(value);
        } else if value.deep_marks().contains(Marks::SENSITIVE) {
            value.children().for_each(|part| self.add_marked(part));
        }
    }

    fn add(&mut self, value: &Value) {
        value.children().for_each(|part| self.add(part));
        let Some(text) = value.as_str().filter(|text| !text.is_empty()) else { return };
        self.0.insert(quote(text));
        if text.len() >= SHORTEST_BARE {
            self.0.insert(text.into());
        }
    }
}

fn stored_outputs(project: &Project, plan: &Plan, read: &UpstreamRead) -> Option<Value> {
    let (state, resource) = (&plan.prior_state, &read.address.resource);
    let provider = &state.resources.get(&read.address.resource_address())?.provider.source;
    let schema = project.providers().schema(provider).ok()?.resource(resource.mode, &resource.type_name)?;
    let object = state.object(&read.address, None)?.attributes.decode(schema.block.ty()).ok()?;
    object.get("outputs").cloned()
}

#[cfg(test)]
mod tests {
    use terrane_model::Level;

    use super::*;

    #[test]
    fn a_secret_is_hidden_bare_or_quoted_and_a_short_one_only_quoted() {
        let secret = Value::tuple(["hunter2", "a\"b\nc", "on", ""].map(Value::from)).with_marks(Marks::SENSITIVE);
        let mut secrets = Secrets::default();
        secrets.add_marked(&Value::object([("open", Value::from("public")), ("closed", secret)]));
        for (prose, expected) in [
            ("got hunter2, not public", "got (sensitive value), not public"),
            (r#"x is "my-hunter2""#, r#"x is "my-(sensitive value)""#),
            (r#"x is "a\"b\nc""#, "x is (sensitive value)"),
            (r#"on line 1, "on" is not """#, r#"on line 1, (sensitive value) is not """#),
        ] {
            let (title, place, prose) = (String::new(), String::new(), prose.into());
            let mut messages = [Message { level: Level::Error, title, root: None, address: None, place, prose }];
            secrets.hide_in(&mut messages).unwrap();
            assert_eq!(messages[0].prose, expected);
        }
    }
}
