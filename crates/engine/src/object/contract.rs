//! The checks on a provider's answers. A fault names a path and never a value, which could be secret.

use terrane_model::schema::{Attribute, Block, Nesting};
use terrane_value::{PathStep, Type, Value, ValueError, ValueKind};

use super::members::{Nested, equal, member, nulled};

fn fault(message: &str) -> Option<ValueError> {
    Some(ValueError::new(message))
}

/// The first way in which a planned object departs from its configuration.
pub fn plan_fault(schema: &Block, prior: &Value, config: &Value, planned: &Value) -> Option<ValueError> {
    let (Some(entries), Some(_)) = (config.entries(), planned.entries()) else {
        return shape_fault(config, planned);
    };
    for (name, configured) in entries {
        let Some(planned) = planned.get(name) else { continue };
        if let Some(found) = member_fault(schema, name, prior, configured, planned) {
            return Some(found.inside(PathStep::Attribute(name.clone())));
        }
    }
    None
}

fn member_fault(
    schema: &Block,
    name: &str,
    prior_object: &Value,
    config: &Value,
    planned: &Value,
) -> Option<ValueError> {
    if alike(config, planned) {
        return None;
    }
    if schema.blocks.get(name).is_some_and(|nested| nested.is_left_to_provider(config)) {
        return None;
    }
    let prior = member(prior_object, name);
    if schema.attributes.get(name).is_some_and(|attribute| may_depart(attribute, &prior, config, planned)) {
        return None;
    }
    match Nested::of(schema, name) {
        Some(nested) => nested_fault(nested, &prior, config, planned),
        None if config.is_null() => fault("it is planned to have a value, but is neither set nor computed"),
        None => fault("the planned value is neither the configured one nor the prior one"),
    }
}

/// Whether a provider may plan this value in place of the configured one.
fn may_depart(attribute: &Attribute, prior: &Value, config: &Value, planned: &Value) -> bool {
    let is_left_to_provider = attribute.computed && (config.is_null() || !attribute.optional);
    attribute.write_only || is_left_to_provider || (!prior.is_null() && !config.is_null() && prior == planned)
}

/// Compares only whether each side is null, unknown or there.
fn shape_fault(config: &Value, planned: &Value) -> Option<ValueError> {
    match (config.kind(), planned.kind()) {
        (ValueKind::Null, ValueKind::Null) | (ValueKind::Unknown, ValueKind::Unknown) => None,
        (ValueKind::Unknown, _) => fault("it is planned as known, but its configuration is not known yet"),
        (_, ValueKind::Unknown) => fault("it is planned as unknown, but is configured"),
        (ValueKind::Null, _) => fault("it is planned to exist, but is not configured"),
        (_, ValueKind::Null) => fault("it is planned to be absent, but is configured"),
        _ => None,
    }
}

fn nested_fault(nested: Nested, prior: &Value, config: &Value, planned: &Value) -> Option<ValueError> {
    if nested.is_single() {
        return plan_fault(nested.object, prior, config, planned);
    }
    // The elements of a set have no identity by which to pair them.
    if nested.nesting == Nesting::Set || config.element_count().is_none() || planned.element_count().is_none() {
        return shape_fault(config, planned);
    }
    if config.element_count() != planned.element_count() {
        return fault("the plan has another number of elements than the configuration");
    }
    for (step, configured) in config.steps() {
        let prior = prior.child(&step).cloned().unwrap_or_else(|| nulled(configured));
        let found = match planned.child(&step) {
            Some(planned) => plan_fault(nested.object, &prior, configured, planned),
            None => fault("the plan lacks it"),
        };
        if let Some(found) = found {
            return Some(found.inside(step));
        }
    }
    None
}

/// Equality, except that providers may forget what is known of an unknown.
fn alike(a: &Value, b: &Value) -> bool {
    match (a.kind(), b.kind()) {
        (ValueKind::Unknown, ValueKind::Unknown) | (ValueKind::Null, ValueKind::Null) => true,
        _ if !a.has_unknown() || a.is_unknown() => a == b,
        (ValueKind::Set(ours), ValueKind::Set(theirs)) => {
            ours.len() == theirs.len() && ours.iter().all(|a| theirs.iter().any(|b| alike(a, b)))
        }
        _ => {
            a.element_count() == b.element_count() && a.steps().all(|(at, a)| b.child(&at).is_some_and(|b| alike(a, b)))
        }
    }
}

/// The first way in which a later value breaks the promise of an earlier one. Neither has marks.
pub fn misfit(promised: &Value, actual: &Value) -> Option<ValueError> {
    match (promised.kind(), actual.kind()) {
        (ValueKind::Null, ValueKind::Null) => None,
        _ if promised.ty().is_dynamic() || (!promised.has_unknown() && promised == actual) => None,
        (ValueKind::Unknown, _) if !fits_type(actual.ty(), promised.ty()) => fault("its type has changed"),
        (ValueKind::Unknown, _) if promised.refinements().admits(actual) => None,
        (ValueKind::Unknown, _) => fault("it is outside the range that was known for it"),
        (_, ValueKind::Unknown) => fault("it was known, and is now unknown"),
        (ValueKind::Null, _) => fault("it was null, and now has a value"),
        (_, ValueKind::Null) => fault("it had a value, and is now null"),
        (ValueKind::Set(promised), ValueKind::Set(actual)) => set_misfit(promised, actual),
        _ if promised.ty().is_primitive() && equal(promised, actual) => None,
        _ if promised.ty().is_primitive() => fault("its value has changed"),
        _ if promised.element_count() != actual.element_count() => fault("its number of elements has changed"),
        _ => element_misfit(promised, actual),
    }
}

fn element_misfit(promised: &Value, actual: &Value) -> Option<ValueError> {
    for (step, promised) in promised.steps() {
        let found = match actual.child(&step) {
            Some(actual) => misfit(promised, actual),
            None => fault("it has vanished"),
        };
        if let Some(found) = found {
            return Some(found.inside(step));
        }
    }
    None
}

fn fits_type(actual: &Type, promised: &Type) -> bool {
    actual.is_dynamic() || actual.conforms_to(promised)
}

fn set_misfit(promised: &[Value], actual: &[Value]) -> Option<ValueError> {
    if actual.len() > promised.len() {
        fault("the set has grown")
    } else if promised.iter().any(|promised| actual.iter().all(|actual| misfit(promised, actual).is_some())) {
        fault("an element of the set has vanished")
    } else if actual.iter().any(|actual| promised.iter().all(|promised| misfit(promised, actual).is_some())) {
        fault("the set has an element that was not planned")
    } else {
        None
    }
}
