//! Asks a provider what would become of one object. An apply asks again, the same way.

use terrane_config::IgnoreChanges;
use terrane_model::schema::Block;
use terrane_model::{Action, Reason, ReplaceOrder};
use terrane_provider::{PlanRequest, Planned, Remote};
use terrane_value::{Marks, Path, Value, ValueError};

use super::decide::{Facts, choose_action, forcing_paths};
use crate::found::Diagnostics;
use crate::object::{
    equal, ignore_changes, plan_fault, proposed_object, same_sensitivity, set_write_only_path, without_write_only,
};
use crate::walk::{Instance, unmarked};

const INVALID_PLAN: &str = "Provider produced invalid plan";

/// What there is now, and what speaks for replacing it.
#[derive(Clone, Copy)]
pub struct Prior<'a> {
    pub object: Option<&'a Remote>,
    pub tainted: bool,
    pub forced: Option<Reason>,
    pub order: ReplaceOrder,
}

pub struct Decision {
    pub action: Action,
    pub reason: Option<Reason>,
    /// With its marks.
    pub after: Remote,
    pub replace_paths: Vec<Path>,
}

pub fn plan_change(instance: &Instance, config: &Value, prior: Prior) -> Result<Decision, Diagnostics> {
    let mut facts =
        Facts { exists: prior.object.is_some(), tainted: prior.tainted, forced: prior.forced, ..Facts::default() };
    let (after, replace_paths) = match prior.object.filter(|_| !prior.tainted) {
        None => (plan_create(instance, config, Vec::new())?, Vec::new()),
        Some(object) => {
            let (mut after, replace_paths) = plan_update(instance, config, object)?;
            facts.cannot_update = !replace_paths.is_empty();
            facts.value_differs = !equal(&after.value, &object.value);
            facts.sensitivity_differs = !same_sensitivity(&after.value, &object.value);
            if facts.cannot_update || facts.forced.is_some() {
                after = plan_create(instance, config, after.private)?;
                after.value = replacement_marks(instance, &after.value, config);
            }
            (after, replace_paths)
        }
    };
    let (action, reason) = choose_action(facts, prior.order);
    Ok(Decision { action, reason, after, replace_paths })
}

/// Gives the private data for the delete.
pub fn plan_delete(instance: &Instance, object: &Remote) -> Result<Vec<u8>, Diagnostics> {
    if !instance.block.capabilities.plans_destroy {
        return Ok(object.private.clone());
    }
    let null = &instance.null();
    let request = PlanRequest { prior: &unmarked(object), proposed: null, config: null };
    match instance.accept(instance.provider.plan(instance.ty(), request))?.object {
        planned if planned.value.is_null() => Ok(planned.private),
        _ => Err(instance.breach(INVALID_PLAN, ValueError::new("it is to be destroyed, but is planned to exist"))),
    }
}

fn plan_create(instance: &Instance, config: &Value, private: Vec<u8>) -> Result<Remote, Diagnostics> {
    let planned = ask(instance, &Remote { private, ..Remote::new(instance.null()) }, config)?.object;
    Ok(Remote { value: instance.remarked(&planned.value, config), ..planned })
}

/// Terraform forgets the schema's marks on a replacement, and the diffs of its users show that. So do we, except
/// where it would print a secret.
fn replacement_marks(instance: &Instance, planned: &Value, config: &Value) -> Value {
    let holds_secret = |path: &Path| planned.get_path(path).is_some_and(|it| !it.is_null() && !it.is_unknown());
    let mut paths = without_write_only(instance.schema(), config).paths_marked(Marks::SENSITIVE);
    paths.extend(planned.paths_marked(Marks::SENSITIVE).into_iter().filter(holds_secret));
    planned.without_marks_deep(Marks::ALL).with_mark_at(Marks::SENSITIVE, &paths)
}

fn plan_update(instance: &Instance, config: &Value, object: &Remote) -> Result<(Remote, Vec<Path>), Diagnostics> {
    static NOTHING: IgnoreChanges = IgnoreChanges::Paths(Vec::new());
    let ignored = instance.block.config.map_or(&NOTHING, |config| &config.lifecycle().ignore_changes);
    let (config, prior) = (ignore_changes(ignored, Some(instance.schema()), &object.value, config), unmarked(object));
    let Planned { object: mut planned, requires_replace, legacy } = ask(instance, &prior, &config)?;
    // The old SDK may change what it was not asked to, and so undo the ignoring.
    if legacy {
        planned.value = ignore_changes(ignored, None, &prior.value, &planned.value);
    }
    let paths =
        forcing_paths(requires_replace, &prior.value, &planned.value, |path| is_write_only(instance.schema(), path));
    let message = "it is said to force a replacement, but does not exist".into();
    let paths = paths.map_err(|path| instance.breach(INVALID_PLAN, ValueError { path, message }))?;
    Ok((Remote { value: instance.remarked(&planned.value, &config), ..planned }, paths))
}

fn ask(instance: &Instance, prior: &Remote, config: &Value) -> Result<Planned, Diagnostics> {
    let (schema, config) = (instance.schema(), &config.without_marks_deep(Marks::ALL));
    let proposed = &without_write_only(schema, &proposed_object(schema, &prior.value, config));
    let planned = instance.accept(instance.provider.plan(instance.ty(), PlanRequest { prior, proposed, config }))?;
    let value = &planned.object.value;
    instance.conforming(value)?;
    let fault = match set_write_only_path(schema, value) {
        Some(path) => Some(ValueError { path, message: "it is write-only, and is planned to have a value".into() }),
        None if planned.legacy && value.entries().is_some() => None,
        None => plan_fault(schema, &prior.value, config, value),
    };
    fault.map_or(Ok(planned), |fault| Err(instance.breach(INVALID_PLAN, fault)))
}

fn is_write_only(schema: &Block, path: &Path) -> bool {
    let mut block = schema;
    for name in
        path.iter().filter(|step| matches!(step, terrane_value::PathStep::Attribute(_))).filter_map(|step| step.name())
    {
        block = match (block.attributes.get(name), block.blocks.get(name)) {
            (Some(attribute), _) => match &attribute.nested {
                Some(nested) if !attribute.write_only => &nested.object,
                _ => return attribute.write_only,
            },
            (None, Some(nested)) => &nested.block,
            (None, None) => return false,
        };
    }
    false
}
