//! The `removed` and `import` blocks that hand objects over from one root to another.

use std::collections::BTreeMap;

use terrane_config::Config;
use terrane_model::{Action, Plan, ResourceBlock, ResourceChange, change_at};
use terrane_value::text::literal;
use terrane_value::{Value, ValueKind};

use super::transfers::Transfer;

#[derive(Default)]
pub struct Handover<'a> {
    /// The text of each, with the root that it goes in.
    pub blocks: Vec<(usize, String)>,
    pub instances: usize,
    /// Those that no block can hand over.
    pub left: Vec<Transfer<'a>>,
}

/// `root` gives a root's configuration and its plan with all secrets marked, unless no block may be written there.
pub fn hand_over<'a, 'r>(
    transfers: Vec<Transfer<'a>>,
    root: impl Fn(usize) -> Option<(&'r Config, &'r Plan)>,
) -> Handover<'a> {
    let mut by_block = BTreeMap::<_, Vec<_>>::new();
    for transfer in transfers {
        by_block.entry((transfer.source, transfer.delete.address.block())).or_default().push(transfer);
    }
    let mut handover = Handover::default();
    for ((source, block), transfers) in by_block {
        let plan = root(source).filter(|&(config, plan)| leaves_whole(config, plan, &block, transfers.len()));
        let import = |transfer: &Transfer| {
            root(transfer.destination)?;
            let delete = change_at(&plan?.1.changes, &transfer.delete.address)?;
            Some((transfer.destination, import_block(delete, transfer.create)?))
        };
        let Some(imports) = transfers.iter().map(import).collect::<Option<Vec<_>>>() else {
            handover.left.extend(transfers);
            continue;
        };
        handover.instances += imports.len();
        handover.blocks.extend(imports);
        handover
            .blocks
            .push((source, format!("removed {{\n  from = {block}\n\n  lifecycle {{\n    destroy = false\n  }}\n}}\n")));
    }
    handover
}

/// A `removed` block forgets every object of a resource, and needs that to be gone from the configuration.
fn leaves_whole(config: &Config, plan: &Plan, block: &ResourceBlock, matched: usize) -> bool {
    let is_its_delete = |change: &&ResourceChange| change.action == Action::Delete && change.address.block() == *block;
    config.resource(block).is_none() && plan.changes.iter().filter(is_its_delete).count() == matched
}

/// An identity is preferred, since many types are imported by another string than their `id`.
fn import_block(delete: &ResourceChange, create: &ResourceChange) -> Option<String> {
    let id = delete.before.get("id").filter(|id| !id.has_marks() && !delete.before.is_sensitive());
    let to = &create.address;
    match delete.before_identity.as_ref().and_then(identity_arguments) {
        Some(arguments) if id.is_some() || delete.before.get("id").is_none() => {
            Some(format!("import {{\n  to = {to}\n  identity = {{\n{arguments}  }}\n}}\n"))
        }
        _ => Some(format!("import {{\n  to = {to}\n  id = {}\n}}\n", literal(id?.as_str()?))),
    }
}

fn identity_arguments(identity: &Value) -> Option<String> {
    let set: Vec<_> = identity.entries()?.iter().filter(|(_, value)| !value.is_null()).collect();
    let width = set.iter().map(|(name, _)| name.len()).max()?;
    let mut lines = String::new();
    for (name, value) in set {
        let written = match value.kind() {
            ValueKind::String(text) => literal(text).to_string(),
            ValueKind::Number(number) => number.to_string(),
            ValueKind::Bool(flag) => flag.to_string(),
            _ => return None,
        };
        lines += &format!("    {name:width$} = {written}\n");
    }
    Some(lines)
}
