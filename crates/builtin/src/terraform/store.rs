//! The `store` block of `terraform_data`, which keeps a write-only value in the state. Each function takes whole objects.

use terrane_model::schema::{Attribute, Block, NestedBlock, Nesting};
use terrane_value::{Path, Type, Value};

use crate::types::{member, updated};

pub const NAME: &str = "store";
const OUTPUTS: [&str; 2] = ["output", "sensitive_output"];

pub fn schema() -> NestedBlock {
    let (any, flag) = (|| Attribute::new(Type::Dynamic), || Attribute::new(Type::Bool).optional());
    let block = Block::new([
        ("input", any().optional().write_only()),
        ("version", any().optional()),
        ("sensitive", flag()),
        ("replace", flag()),
        ("output", any().computed()),
        ("sensitive_output", any().computed().sensitive()),
    ]);
    NestedBlock::new(Nesting::Single, block)
}

/// Gives the planned block, and the output that forces a replacement, if one does.
pub fn plan(prior: &Value, proposed: &Value, config: &Value) -> (Value, Option<Path>) {
    let (earlier, block) = (member(prior, NAME), member(proposed, NAME));
    if block.entries().is_none() {
        return (block.clone(), None);
    }
    let input = member(member(config, NAME), "input");
    let held = member(earlier, output_name(earlier));
    let version = member(block, "version");
    let is_current = match version.is_null() {
        true => held == input || (held.is_null() && input.is_null()),
        false => version == member(earlier, "version"),
    };
    let value = match is_current && !earlier.is_null() {
        true => held.clone(),
        false if input.is_null() => Value::null(Type::Dynamic),
        false => Value::unknown(input.ty().clone()),
    };
    // Not even the type of a write-only value is stored.
    let planned = updated(&holding(block, value), &[("input", Value::null(Type::Dynamic))]);

    let replace = member(block, "replace");
    let replaces = !prior.is_null() && (replace.is_unknown() || replace.as_bool() == Some(true));
    let differs = |name: &&str| {
        let (old, new) = (member(earlier, name), member(&planned, name));
        old != new && !(old.is_null() && new.is_null())
    };
    let forcing = OUTPUTS.into_iter().find(differs).filter(|_| replaces);
    let path = forcing.map(|name| Path::new().attribute(NAME).attribute(name));
    (planned, path)
}

/// Takes the input that the apply has, if the plan has left room for it.
pub fn write(planned: &Value, config: &Value) -> Value {
    let block = member(planned, NAME);
    if block.has_unknown() { holding(block, member(member(config, NAME), "input").clone()) } else { block.clone() }
}

fn output_name(block: &Value) -> &'static str {
    if member(block, "sensitive").as_bool() == Some(true) { "sensitive_output" } else { "output" }
}

/// The block with this value in the output that it has chosen, and nothing in the other.
fn holding(block: &Value, value: Value) -> Value {
    if member(block, "sensitive").is_unknown() {
        return updated(block, &OUTPUTS.map(|name| (name, Value::unknown(Type::Dynamic))));
    }
    let emptied = updated(block, &OUTPUTS.map(|name| (name, Value::null(Type::Dynamic))));
    updated(&emptied, &[(output_name(block), value)])
}
