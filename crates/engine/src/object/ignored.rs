//! `ignore_changes`: prior values take the place of configured ones.

use std::collections::BTreeMap;

use terrane_config::IgnoreChanges;
use terrane_model::schema::Block;
use terrane_value::{PathStep, Type, Value};

use super::members::{equal, is_read_only, without_attributes};

/// Without a schema, `all` keeps even what only the provider may set: that is for a value that it has planned.
pub fn ignore_changes(ignored: &IgnoreChanges, schema: Option<&Block>, prior: &Value, config: &Value) -> Value {
    if prior.is_null() {
        return config.clone();
    }
    match (ignored, schema) {
        (IgnoreChanges::All, None) => prior.clone(),
        (IgnoreChanges::All, Some(schema)) => {
            without_attributes(schema, prior, &|attribute, _| is_read_only(attribute))
        }
        (IgnoreChanges::Paths(paths), _) => {
            let mut config = config.clone();
            for path in paths {
                if let Some(restored) = restore(prior, &config, &path.value) {
                    config = restored;
                }
            }
            config
        }
    }
}

/// The configuration with the prior value at a path. Gives nothing if the path does not lead anywhere on both sides.
fn restore(prior: &Value, config: &Value, path: &[PathStep]) -> Option<Value> {
    let Some((step, rest)) = path.split_first() else {
        // Where the two are equal, the configured value keeps its marks.
        let kept = if equal(prior, config) { config } else { prior };
        return Some(kept.clone());
    };
    if let [PathStep::Index(key)] = path
        && let Some(key) = key.as_str()
    {
        return restore_key(prior, config, key);
    }
    // Terraform follows `.name` only into an object, and `["name"]` only into a map (lifecycle/ignore-changes-paths).
    if matches!(step, PathStep::Attribute(_)) != config.ty().as_object().is_some() {
        return None;
    }
    let configured = config.child(step)?;
    let prior_child = prior.child(step)?.clone().with_marks(prior.marks());
    let restored = restore(&prior_child, configured, rest)?;
    if config.ty().is_collection() && restored.ty() != configured.ty() {
        return None;
    }
    Some(config.map_children(|child| if std::ptr::eq(child, configured) { restored.clone() } else { child.clone() }))
}

/// A key of a map keeps its prior value, or its absence.
fn restore_key(prior: &Value, config: &Value, key: &str) -> Option<Value> {
    let Type::Map(element) = config.ty() else { return restore(prior, config, &[]) };
    if config.is_unknown() {
        return None;
    }
    let mut entries = BTreeMap::new();
    match prior.get(key) {
        Some(kept) if kept.ty() != &**element => return None,
        Some(kept) => _ = entries.insert(key.into(), kept.clone().with_marks(prior.marks())),
        None if config.is_null() => return None,
        None => {}
    }
    for (name, value) in config.entries().into_iter().flatten() {
        if &**name != key {
            entries.insert(name.clone(), value.clone());
        }
    }
    Some(Value::map((**element).clone(), entries).with_marks(config.marks()))
}
