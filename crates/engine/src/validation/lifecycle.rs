//! Checks the attributes that a `lifecycle` block names against their schemas.

use terrane_config::{IgnoreChanges, Piece, Resource};
use terrane_diagnostic::{Diagnostic, Sink, did_you_mean};
use terrane_value::PathStep;

use crate::graph::{Block, Graph, ModuleId};

pub fn check_ignored(block: &Block, config: &Resource, sink: &Sink) {
    let IgnoreChanges::Paths(paths) = &config.lifecycle().ignore_changes else { return };
    for path in paths {
        let Some(name) = path.value.first().and_then(PathStep::name) else { continue };
        let attribute = block.schema.block.attributes.get(name);
        if attribute.is_some_and(|attribute| attribute.computed && !attribute.optional) {
            sink.report(
                Diagnostic::warning("Redundant ignore_changes element")
                    .at(&config.span)
                    .detail(format!("Only the provider sets {name}, so there is no configured value to ignore."))
                    .hint("Remove it from `ignore_changes`."),
            );
        } else if let Err(error) = check_has_attribute(block, name) {
            sink.report(error.at(&path.span));
        }
    }
}

pub fn check_replace_triggers(graph: &Graph, module: ModuleId, config: &Resource, sink: &Sink) {
    for trigger in &config.lifecycle().replace_triggered_by {
        if let Some(target) = graph.block_named(module, &trigger.resource)
            && let Some(Piece::Name(attribute)) = trigger.rest.first()
            && let Err(error) = check_has_attribute(target, attribute)
        {
            sink.report(error.at(trigger.expression.span()));
        }
    }
}

fn check_has_attribute(block: &Block, name: &str) -> Result<(), Diagnostic> {
    let Some(attributes) = block.schema.block.ty().as_object() else { return Ok(()) };
    if attributes.contains_key(name) {
        return Ok(());
    }
    let hint = did_you_mean(name, attributes.keys());
    let type_name = &block.address.resource.type_name;
    Err(Diagnostic::error("Unsupported attribute")
        .detail(format!("{type_name} has no argument, nested block or attribute named {name:?}."))
        .hint(hint.unwrap_or_else(|| "The provider's documentation lists the attributes.".into())))
}
