//! Hides the sensitive outputs of other roots, whose marks `terraform_remote_state` drops, and all that is made of them.

use std::sync::Arc;

use terrane_engine::{Context, Rehearsal, Stage, Substitutes};
use terrane_eval::Subject;
use terrane_model::{InstanceAddress, ModuleInstance, OutputChange, Plan, ResourceBlock, UpstreamRead, change_at};
use terrane_value::{Marks, Path, PathStep, Type, Value};

/// The result is only for showing: an apply of it would store marks that Terraform does not.
pub fn with_upstream_secrets_marked(context: &Context, mut plan: Plan) -> Plan {
    if !plan.reads_secrets() {
        return plan;
    }
    let reads = plan.upstream_reads.clone();
    // A `for_each` refuses a sensitive map, but takes one whose values are sensitive.
    let mut with_leaves_marked = plan.clone();
    for read in &reads {
        let leaves = leaves_read(context, &plan, read);
        mark(&mut with_leaves_marked, &read.address, &leaves);
    }
    let (derived, outputs) = derived_secrets(context, &with_leaves_marked);
    for (address, paths) in derived {
        mark(&mut plan, &address, &paths);
    }
    for (output, is_secret) in plan.outputs.iter_mut().zip(outputs) {
        output.sensitive |= is_secret;
    }
    for read in &reads {
        mark(&mut plan, &read.address, &secret_outputs(read));
    }
    plan
}

fn secret_outputs(read: &UpstreamRead) -> Vec<Path> {
    read.secrets.iter().map(|name| Path::new().attribute("outputs").attribute(name.clone())).collect()
}

/// The innermost parts of the secret outputs, as the plan has them.
fn leaves_read(context: &Context, plan: &Plan, read: &UpstreamRead) -> Vec<Path> {
    let secrets = secret_outputs(read);
    let planned = change_at(&plan.changes, &read.address).map(|change| change.after.clone());
    let Some(object) = planned.or_else(|| stored_read(context, plan, &read.address)) else { return secrets };
    let mut leaves = Vec::new();
    object.walk(&mut |path, part| {
        let is_leaf = part.element_count().is_none() || matches!(part.ty(), Type::Set(_));
        if is_leaf && secrets.iter().any(|secret| path.starts_with(secret)) {
            leaves.push(path.clone());
        }
        !is_leaf
    });
    leaves
}

fn stored_read(context: &Context, plan: &Plan, address: &InstanceAddress) -> Option<Value> {
    let provider = &plan.prior_state.resources.get(&address.resource_address())?.provider.source;
    let schema =
        context.providers.schema(provider).ok()?.resource(address.resource.mode, &address.resource.type_name)?;
    plan.prior_state.object(address, None)?.attributes.decode(schema.block.ty()).ok()
}

/// The sensitive places in each instance's configuration, and for each output whether it has any.
fn derived_secrets(context: &Context, plan: &Plan) -> (Vec<(InstanceAddress, Vec<Path>)>, Vec<bool>) {
    let mut derived = Vec::new();
    let Some(stage) = Stage::new(context, plan) else { return (derived, Vec::new()) };
    let rehearsal = stage.rehearse(|rehearsal, block| pass_marks_on(rehearsal, block, &mut derived));
    let is_secret =
        |output: &OutputChange| match rehearsal.named(&ModuleInstance::root(), &Subject::Output(output.name.clone())) {
            Some(value) => value.deep_marks().contains(Marks::SENSITIVE),
            // The plan could work it out, so it is a mark that something has refused.
            None => !output.after.is_null(),
        };
    let outputs = plan.outputs.iter().map(is_secret).collect();
    (derived, outputs)
}

fn pass_marks_on(
    rehearsal: &Rehearsal,
    block: &ResourceBlock,
    derived: &mut Vec<(InstanceAddress, Vec<Path>)>,
) -> Substitutes {
    let mut substitutes = Substitutes::new();
    for instance in rehearsal.configured(block, |_| true) {
        let (address, mut paths) = (&instance.change.address, instance.sensitive_paths);
        if paths.is_empty() {
            continue;
        }
        if address.resource.is_terraform_data() {
            paths.push(Path::from(vec![PathStep::attribute("output")]));
        }
        let marked = instance.change.outcome().map(|object| object.with_mark_at(Marks::SENSITIVE, &paths));
        substitutes.insert(address.clone(), marked);
        derived.push((address.clone(), paths));
    }
    substitutes
}

/// Marks those places of an instance wherever the plan has it.
fn mark(plan: &mut Plan, address: &InstanceAddress, paths: &[Path]) {
    for changes in [&mut plan.changes, &mut plan.drift, &mut plan.rereads] {
        let start = changes.partition_point(|change| change.address < *address);
        for change in changes[start..].iter_mut().take_while(|change| change.address == *address) {
            change.before = change.before.with_mark_at(Marks::SENSITIVE, paths);
            change.after = change.after.with_mark_at(Marks::SENSITIVE, paths);
        }
    }
    if let Some(instance) = plan.prior_state.instance_mut(address)
        && let Some(object) = &mut instance.current
    {
        Arc::make_mut(object).sensitive_paths.extend_from_slice(paths);
    }
}
