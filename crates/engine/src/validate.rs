//! The walk that needs no variables, no state and no configured provider.

use terrane_config::{IgnoreChanges, ImportId, Inputs, Provisioner, Resource};
use terrane_diagnostic::Sink;
use terrane_diagnostic::{Diagnostic, did_you_mean};
use terrane_model::{InstanceKey, Mode, State};
use terrane_value::{Marks, Type, Value};

use crate::apply::{ProvisionerSettings, provisioners_of};
use crate::found::Diagnostics;
use crate::graph::{Block, Graph, NodeId, ROOT, Selection};
use crate::schedule::Outcome;
use crate::walk::{Each, Instance, Phase, Sessions, Setting, Walk, located};
use crate::{Context, add_new, tidy};

pub fn validate(context: &Context, sink: &Sink) {
    let mut diagnostics = Diagnostics::new();
    if let Some(graph) = Graph::build_despite_references(context, &State::default(), &mut diagnostics) {
        add_new(&mut diagnostics, validate_graph(context, &graph));
    }
    sink.report_all(tidy(diagnostics));
}

pub fn validate_graph(context: &Context, graph: &Graph) -> Diagnostics {
    let (inputs, sessions) = (&Inputs::default(), &Sessions::default());
    let walk = Walk::new(Setting { context, graph, inputs, sessions, timestamp: None, files: None }, Phase::Validate);
    // A mistake in a block holds nothing back, as its value is unknown anyway.
    let block = |node| {
        _ = validate_block(&walk, node);
        Ok(None)
    };
    _ = walk.run(&Selection::everything(graph).nodes, &block, &|_| Ok(()));
    let mut diagnostics = walk.take_diagnostics();
    diagnostics.iter_mut().for_each(|diagnostic| diagnostic.address = None);
    diagnostics
}

fn validate_block(walk: &Walk, node: NodeId) -> Outcome {
    let Some(block) = walk.graph.block(node) else { return Ok(()) };
    let frames = if block.config.is_some() { walk.frames_of(node) } else { walk.frames(ROOT) };
    let Some(frame) = frames.first() else { return Ok(()) };
    let instance = walk.ok(walk.declared_instance(block, frame, InstanceKey::None, Each::default()))?;
    let object = instance.schema().mark_sensitive(&Value::unknown(instance.schema().ty().clone()));
    let mut errors = Diagnostics::new();
    if let Some(config) = block.config {
        errors.ok(walk.scope(frame).instances(&config.repetition));
        errors.ok(instance.validated_config());
        errors.ok(instance.preconditions());
        errors.ok(instance.postconditions(&object));
        errors.extend(check_ignored(block, config));
        errors.extend(check_triggers(walk.graph, node, config));
        walk.set_value(node, frame, unknown_block(block, config));
    }
    for import in &block.imports {
        let (ImportId::Id(id) | ImportId::Identity(id)) = &import.id;
        for (frame, expression) in
            walk.frames(ROOT).iter().flat_map(|frame| import.for_each.iter().chain([id]).map(move |it| (frame, it)))
        {
            errors.ok(walk.scope(frame).with_each(&Each::default()).evaluate(expression));
        }
    }
    for provisioner in provisioners_of(block) {
        errors.ok(validate_provisioner(&instance, provisioner, &object));
    }
    walk.report(errors);
    Ok(())
}

fn unknown_block(block: &Block, config: &Resource) -> Value {
    let marks = if block.address.resource.mode == Mode::Ephemeral { Marks::EPHEMERAL } else { Marks::NONE };
    let ty = if config.repetition.expression().is_none() { block.schema.block.ty().clone() } else { Type::Dynamic };
    Value::unknown(ty).with_marks(marks)
}

fn validate_provisioner(instance: &Instance, provisioner: &Provisioner, object: &Value) -> Result<(), Diagnostics> {
    let settings = ProvisionerSettings::foresee(instance, provisioner, object)?;
    let of_body = settings.runner.validate(&settings.config.without_marks_deep(Marks::ALL)).into_iter();
    let found: Diagnostics = of_body
        .map(|it| located(it, Some(&provisioner.body), settings.runner.schema(), Some(&provisioner.span)))
        .chain(settings.connection_problems(instance))
        .collect();
    if found.is_empty() { Ok(()) } else { Err(found) }
}

fn check_ignored(block: &Block, config: &Resource) -> Diagnostics {
    let (IgnoreChanges::Paths(paths), schema) = (&config.lifecycle().ignore_changes, &block.schema.block) else {
        return Diagnostics::new();
    };
    let check = |path: &terrane_diagnostic::Spanned<terrane_value::Path>| {
        let name = path.value.first()?.name()?;
        match schema.attributes.get(name) {
            Some(attribute) if attribute.computed && !attribute.optional => Some(
                Diagnostic::warning("Redundant ignore_changes element")
                    .at(&config.span)
                    .detail(format!("Only the provider sets {name}, so there is no configured value to ignore."))
                    .hint("Remove it from `ignore_changes`."),
            ),
            _ => missing_attribute(block, name).map(|error| error.at(&path.span)),
        }
    };
    paths.iter().filter_map(check).collect()
}

fn check_triggers(graph: &Graph, node: NodeId, config: &Resource) -> Diagnostics {
    let check = |trigger: &terrane_config::KeyedReference| {
        let target = graph.block(*graph.modules[graph.nodes[node].module].resources.get(&trigger.resource)?)?;
        let terrane_config::Piece::Name(attribute) = trigger.rest.first()? else { return None };
        Some(missing_attribute(target, attribute)?.at(trigger.expression.span()))
    };
    config.lifecycle().replace_triggered_by.iter().filter_map(check).collect()
}

fn missing_attribute(block: &Block, name: &str) -> Option<Diagnostic> {
    let attributes = block.schema.block.ty().as_object().filter(|attributes| !attributes.contains_key(name))?;
    let hint = did_you_mean(name, attributes.keys())
        .unwrap_or_else(|| "The provider's documentation lists the attributes.".into());
    let detail =
        format!("{} has no argument, nested block or attribute named {name:?}.", block.address.resource.type_name);
    Some(Diagnostic::error("Unsupported attribute").detail(detail).hint(hint))
}
