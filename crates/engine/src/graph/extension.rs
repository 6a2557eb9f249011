//! Gives the extended schema to each block that uses the extension of its type, as `terraform_data`'s `store` is.

use std::sync::Arc;

use terrane_diagnostic::Sink;
use terrane_model::State;
use terrane_syntax::{Body, BodySchema};

use super::block::{Block, Declaration};
use super::structure::Graph;

/// A block uses it if its body does, or one of its stored objects.
pub fn extend_schemas(graph: &mut Graph, state: &State) {
    let mut users: Vec<_> = graph.blocks.iter().filter(|block| configures_extension(block)).map(|it| it.id).collect();
    for (address, resource) in &state.resources {
        let Some(block) = graph.owner(&address.block(), &resource.provider) else { continue };
        let mut objects = resource.instances.values().flat_map(|instance| instance.objects());
        if block.schema.extension.is_some() && objects.any(|(_, it)| block.schema.is_extended_in(&it.attributes)) {
            users.push(block.id);
        }
    }
    for block in users {
        graph.blocks[block].schema = Arc::new(graph.blocks[block].schema.extended());
    }
}

fn configures_extension(block: &Block) -> bool {
    match (&block.schema.extension, block.declaration) {
        (Some(extension), Declaration::Declared(config)) => has_block(&config.body, &extension.member),
        _ => false,
    }
}

fn has_block(body: &Body, type_name: &str) -> bool {
    let wanted = BodySchema { blocks: &[(type_name, &[]), ("dynamic", &["type"])], ..BodySchema::EMPTY };
    let (content, _) = body.partial_content(&wanted, &Sink::ignoring());
    content.blocks.iter().any(|block| block.generated_type() == type_name)
}
