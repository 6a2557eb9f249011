//! The object that a provider is asked to plan: the configuration, with prior values for what it leaves computed.

use terrane_model::schema::{Attribute, Block, Nesting};
use terrane_value::{Type, Value};

use super::members::{Nested, map_members, member};

pub fn proposed_object(schema: &Block, prior: &Value, config: &Value) -> Value {
    if prior.is_null() { config.clone() } else { merge(schema, prior, config) }
}

/// The value of a data source whose read has to wait.
pub fn unread_object(schema: &Block, config: &Value) -> Value {
    merge(schema, &Value::unknown(schema.ty().clone()), config)
}

fn merge(schema: &Block, prior: &Value, config: &Value) -> Value {
    map_members(config, |name, configured| match (schema.attributes.get(name), Nested::of(schema, name)) {
        (Some(attribute), _) if attribute.computed && configured.is_null() => {
            let prior = member(prior, name);
            if was_configured(attribute, &prior) { configured.clone() } else { prior }
        }
        (None, _) if is_computed_block(schema, name, configured) => member(prior, name),
        (_, Some(nested)) => merge_nested(nested, &member(prior, name), configured),
        _ => configured.clone(),
    })
}

fn is_computed_block(schema: &Block, name: &str, configured: &Value) -> bool {
    schema.blocks.get(name).is_some_and(|nested| nested.is_left_to_provider(configured))
}

fn merge_nested(nested: Nested, prior: &Value, config: &Value) -> Value {
    if nested.is_single() {
        return merge(nested.object, prior, config);
    }
    if nested.nesting == Nesting::Set {
        let mut unused: Vec<_> = prior.children().collect();
        return config.map_children(|element| {
            let found = unused.iter().position(|prior| could_come_from(nested.object, prior, element));
            match found {
                Some(position) => merge(nested.object, unused.remove(position), element),
                None => element.clone(),
            }
        });
    }
    let mut steps = config.steps();
    config.map_children(|element| match steps.next().and_then(|(step, _)| prior.child(&step)) {
        Some(prior) => merge(nested.object, prior, element),
        None if prior.is_unknown() => unread_object(nested.object, element),
        None => element.clone(),
    })
}

/// A value that the provider cannot have computed shows that the attribute was set, and has been taken out since.
fn was_configured(attribute: &Attribute, prior: &Value) -> bool {
    attribute.optional && Nested::of_attribute(attribute).is_some_and(|nested| holds_uncomputed(nested, prior))
}

fn holds_uncomputed(nested: Nested, value: &Value) -> bool {
    nested.any(value, |object| {
        nested.object.attributes.iter().any(|(name, attribute)| {
            let Some(value) = object.get(name) else { return false };
            let is_uncomputed = !value.is_null() && !attribute.computed;
            is_uncomputed || Nested::of_attribute(attribute).is_some_and(|inner| holds_uncomputed(inner, value))
        })
    })
}

/// Whether an element of a set differs from a configured one only in computed attributes that are left null.
fn could_come_from(schema: &Block, prior: &Value, config: &Value) -> bool {
    prior.entries().into_iter().flatten().all(|(name, prior)| {
        let Some(configured) = config.get(name) else { return false };
        match Nested::of(schema, name) {
            _ if prior == configured || is_computed_block(schema, name, configured) => true,
            _ if matches!(prior.ty(), Type::Set(_)) => false,
            Some(nested) if nested.is_single() => could_come_from(nested.object, prior, configured),
            Some(nested) => prior.steps().all(|(step, element)| {
                configured.child(&step).is_some_and(|configured| could_come_from(nested.object, element, configured))
            }),
            None => configured.is_null() && schema.attributes.get(name).is_some_and(|attribute| attribute.computed),
        }
    })
}
