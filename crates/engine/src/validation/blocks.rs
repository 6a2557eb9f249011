//! Validates a block by one instance, of which nothing is known.

use terrane_config::{ImportId, Provisioner, Resource};
use terrane_diagnostic::{OrReport, Reported};
use terrane_model::{InstanceKey, Mode};
use terrane_value::{Marks, Type, Value};

use super::lifecycle::{check_ignored, check_replace_triggers};
use crate::evaluation::{Each, Frame};
use crate::graph::{Block, Declaration, ModuleImport};
use crate::instance::{Instance, ListArguments, ProvisionerSettings, protection_in, validated_config};
use crate::providers::located;
use crate::walk::Walk;

/// Fails only if the block's provider is not to be had. Any other mistake is reported, and the search goes on.
pub fn validate_block(walk: &Walk, block: &Block) -> Result<(), Reported> {
    let Some(frame) = walk.values().frames_of(block.node).first() else { return Ok(()) };
    let instance = Instance::declared(walk, block, frame, InstanceKey::None, Each::default())?;
    let object = instance.schema().mark_sensitive(&Value::unknown(instance.schema().ty().clone()));
    if let Declaration::Declared(config) = block.declaration {
        validate_declaration(&instance, config, frame, &object);
        walk.values().set(block.node, frame, unknown_block(block));
    }
    for import in &block.imports {
        validate_import(walk, import);
    }
    for provisioner in block.provisioners() {
        _ = validate_provisioner(&instance, provisioner, &object);
    }
    Ok(())
}

fn validate_declaration(instance: &Instance, config: &Resource, frame: &Frame, object: &Value) {
    let Instance { walk, block, .. } = instance;
    _ = walk.known_instances(frame, &config.repetition);
    match block.mode() {
        Mode::List => _ = ListArguments::validated(instance, config),
        _ => _ = validated_config(instance, config),
    }
    _ = instance.check_preconditions();
    _ = instance.check_postconditions(object);
    if let Some(expression) = block.computed_protection() {
        _ = protection_in(walk.scope(frame), expression).or_report(walk.sink);
    }
    check_ignored(block, config, walk.sink);
    check_replace_triggers(walk.graph, frame.module, config, walk.sink);
}

fn unknown_block(block: &Block) -> Value {
    let marks = if block.mode() == Mode::Ephemeral { Marks::EPHEMERAL } else { Marks::NONE };
    let is_one_object = !block.is_repeated() && block.mode() != Mode::List;
    let ty = if is_one_object { block.schema.block.ty().clone() } else { Type::Dynamic };
    Value::unknown(ty).with_marks(marks)
}

fn validate_import(walk: &Walk, &ModuleImport { module, import }: &ModuleImport) {
    let Some(frame) = walk.values().frames(module).first() else { return };
    let (ImportId::Id(id) | ImportId::Identity(id)) = &import.id;
    let each = Each::default();
    let scope = walk.scope(frame).with_each(&each);
    for expression in import.for_each.iter().chain([id]) {
        if let Err(errors) = scope.evaluate(expression) {
            walk.sink.report_all(errors);
        }
    }
}

fn validate_provisioner(instance: &Instance, provisioner: &Provisioner, object: &Value) -> Result<(), Reported> {
    let sink = instance.walk.sink;
    let settings = ProvisionerSettings::foresee(instance, provisioner, object).or_report(sink)?;
    for problem in settings.runner.validate(&settings.config.without_marks_deep(Marks::ALL)) {
        sink.report(located(problem, Some(&provisioner.body), settings.runner.schema(), Some(&provisioner.span)));
    }
    sink.report_all(settings.connection_problems(instance));
    Ok(())
}
