//! Asks a provider what would become of one object. An apply asks again, the same way.

use terrane_config::IgnoreChanges;
use terrane_diagnostic::{OrReport, Reported};
use terrane_model::{Action, Reason, ReplaceOrder, schema};
use terrane_provider::{PlanRequest, Planned, Remote};
use terrane_value::{Marks, Path, PathStep, Value, ValueError};

use super::decide::{Facts, choose_action, forcing_paths};
use super::handle::Instance;
use crate::graph::Declaration;
use crate::object::{
    equal, ignore_changes, plan_fault, proposed_object, same_sensitivity, set_write_only_path, unmarked,
    without_write_only,
};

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
    /// Its value has its marks.
    pub after: Remote,
    pub replace_paths: Vec<Path>,
}

pub fn plan_change(instance: &Instance, config: &Value, prior: Prior) -> Result<Decision, Reported> {
    let Prior { object, tainted, forced, order } = prior;
    let mut facts = Facts { exists: object.is_some(), tainted, forced, ..Facts::default() };
    let (after, replace_paths) = match object {
        Some(object) if !tainted => {
            let (mut after, replace_paths) = plan_update(instance, config, object)?;
            facts.cannot_update = !replace_paths.is_empty();
            facts.value_differs = !equal(&after.value, &object.value);
            facts.sensitivity_differs = !same_sensitivity(&after.value, &object.value);
            if facts.cannot_update || forced.is_some() {
                after = plan_create(instance, config, after.private)?;
                after.value = with_marks_of_replacement(instance, &after.value, config);
            }
            (after, replace_paths)
        }
        _ => (plan_create(instance, config, Vec::new())?, Vec::new()),
    };
    let (action, reason) = choose_action(facts, order);
    Ok(Decision { action, reason, after, replace_paths })
}

/// Gives the private data for the delete.
pub fn plan_delete(instance: &Instance, object: &Remote) -> Result<Vec<u8>, Reported> {
    if !instance.block.capabilities.plans_destroy {
        return Ok(object.private.clone());
    }
    let null = &instance.null();
    let request = PlanRequest { prior: &unmarked(object), proposed: null, config: null, planned_private: &[] };
    let planned = instance.accept(instance.provider.plan(instance.ty(), request))?.object;
    if !planned.value.is_null() {
        return Err(refuse_plan(instance, ValueError::new("it is to be destroyed, but is planned to exist")));
    }
    Ok(planned.private)
}

pub fn plan_create(instance: &Instance, config: &Value, private: Vec<u8>) -> Result<Remote, Reported> {
    let planned = ask(instance, &Remote { private, ..Remote::new(instance.null()) }, config)?.object;
    Ok(Remote { value: instance.remarked(&planned.value, config), ..planned })
}

/// Terraform forgets the schema's marks on a replacement, and the diffs of its users show that. So do we, except
/// where it would print a secret.
fn with_marks_of_replacement(instance: &Instance, planned: &Value, config: &Value) -> Value {
    let holds_secret = |path: &Path| planned.get_path(path).is_some_and(|part| !part.is_null() && !part.is_unknown());
    let mut paths = without_write_only(instance.schema(), config).paths_marked(Marks::SENSITIVE);
    paths.extend(planned.paths_marked(Marks::SENSITIVE).into_iter().filter(holds_secret));
    planned.without_marks_deep(Marks::ALL).with_mark_at(Marks::SENSITIVE, &paths)
}

/// Gives the planned object, and the paths that force a replacement.
pub fn plan_update(instance: &Instance, config: &Value, object: &Remote) -> Result<(Remote, Vec<Path>), Reported> {
    let ignored = match instance.block.declaration {
        Declaration::Declared(declared) => &declared.lifecycle().ignore_changes,
        Declaration::Orphan { .. } => &IgnoreChanges::Paths(Vec::new()),
    };
    let config = ignore_changes(ignored, Some(instance.schema()), &object.value, config);
    let prior = unmarked(object);
    let Planned { object: mut planned, requires_replace, legacy } = ask(instance, &prior, &config)?;
    // The old SDK may change what it was not asked to, and so undo the ignoring.
    if legacy {
        planned.value = ignore_changes(ignored, None, &prior.value, &planned.value);
    }
    let is_write_only = |path: &Path| is_write_only(instance.schema(), path);
    let paths = forcing_paths(requires_replace, &prior.value, &planned.value, is_write_only).map_err(|path| {
        let message = "it is said to force a replacement, but does not exist".into();
        refuse_plan(instance, ValueError { path, message })
    })?;
    Ok((Remote { value: instance.remarked(&planned.value, &config), ..planned }, paths))
}

fn ask(instance: &Instance, prior: &Remote, config: &Value) -> Result<Planned, Reported> {
    let schema = instance.schema();
    let config = &config.without_marks_deep(Marks::ALL);
    let proposed = &without_write_only(schema, &proposed_object(schema, &prior.value, config));
    let request = PlanRequest { prior, proposed, config, planned_private: instance.planned_private };
    let planned = instance.accept(instance.provider.plan(instance.ty(), request))?;
    let value = &planned.object.value;
    instance.check_conforms(value).or_report(instance.walk.sink)?;
    if let Some(path) = set_write_only_path(schema, value) {
        let message = "it is write-only, and is planned to have a value".into();
        return Err(refuse_plan(instance, ValueError { path, message }));
    }
    let is_excused = planned.legacy && value.entries().is_some();
    if !is_excused && let Some(fault) = plan_fault(schema, &prior.value, config, value) {
        return Err(refuse_plan(instance, fault));
    }
    Ok(planned)
}

fn refuse_plan(instance: &Instance, fault: ValueError) -> Reported {
    instance.walk.sink.fail(instance.breach("Provider produced invalid plan", fault))
}

fn is_write_only(schema: &schema::Block, path: &Path) -> bool {
    let mut block = schema;
    for step in path.iter() {
        let PathStep::Attribute(name) = step else { continue };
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
