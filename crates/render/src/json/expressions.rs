//! Expressions as a plan's `configuration` gives them: a constant value, or what they refer to.

use std::collections::BTreeMap;

use terrane_diagnostic::Sink;
use terrane_eval::{Reference, References, Subject};
use terrane_model::schema::{self, NestedBlock, Nesting};
use terrane_model::{InstanceKey, Name};
use terrane_syntax::{Attribute, Block, Body, BodySchema, Content, Expression};
use terrane_value::{Type, Value};

use super::writer::{Json, Members, array, map, object};

pub fn expression(expression: &Expression) -> impl Json {
    summary(terrane_eval::evaluate_constant(expression).ok(), terrane_eval::references(expression))
}

fn summary(constant: Option<Value>, references: References) -> impl Json + use<> {
    object(move |it| {
        it.add_some("constant_value", constant.as_ref().filter(|value| !value.has_unknown()));
        if references.mistakes.is_empty() {
            let names: Vec<String> = references.named.iter().flat_map(prefixes).collect();
            it.add_filled("references", array(&names));
        }
    })
}

/// The reference, then each shorter one that still names something.
fn prefixes(reference: &Reference) -> Vec<String> {
    let mut names = vec![reference.subject.to_string()];
    for step in reference.rest() {
        names.insert(0, format!("{}{step}", names[0]));
    }
    let mut subject = reference.subject.clone();
    match &mut subject {
        Subject::Module { output: output @ Some(_), .. } => *output = None,
        Subject::Module { key, .. } | Subject::Resource { key, .. } if !key.is_none() => *key = InstanceKey::None,
        _ => return names,
    }
    names.push(subject.to_string());
    names
}

pub fn attributes<'a>(attributes: impl IntoIterator<Item = &'a Attribute>) -> impl Json {
    map(attributes.into_iter().map(|attribute| (&attribute.name.value, expression(&attribute.value))))
}

/// `dynamic` blocks are left out, as Terraform leaves them out.
pub fn write_body(it: &mut Members, body: &Body, schema: &schema::Block) {
    let content = read(body, schema);
    for attribute in &content.attributes {
        it.add(&attribute.name.value, expression(&attribute.value));
    }
    let mut by_type: BTreeMap<&Name, Vec<&Block>> = BTreeMap::new();
    for block in &content.blocks {
        by_type.entry(&block.type_name.value).or_default().push(block);
    }
    for (name, blocks) in by_type {
        match (schema.blocks.get(name), schema.attributes.get(name)) {
            (Some(nested), _) => write_blocks(it, name, &blocks, nested),
            (_, Some(attribute)) => _ = it.add(name, blocks_as_attribute(name, &blocks, attribute)),
            (None, None) => {}
        }
    }
}

fn read(body: &Body, schema: &schema::Block) -> Content {
    let optional: Vec<&str> = schema.attributes.keys().map(|name| &**name).collect();
    let labels = |nested: &NestedBlock| if nested.nesting == Nesting::Map { &["key"][..] } else { &[] };
    let mut blocks: Vec<(&str, &[&str])> =
        schema.blocks.iter().map(|(name, nested)| (&**name, labels(nested))).collect();
    let holds_objects =
        |ty: &Type| matches!(ty, Type::List(element) | Type::Set(element) if element.as_object().is_some());
    // In JSON the two spellings are one, which reads as an attribute.
    if !body.span().source().name().ends_with(".json") {
        blocks.extend(
            schema.attributes.iter().filter(|(_, it)| holds_objects(&it.ty)).map(|(name, _)| (&**name, &[][..])),
        );
    }
    body.partial_content(&BodySchema { required: &[], optional: &optional, blocks: &blocks }, &Sink::ignoring()).0
}

fn write_blocks(it: &mut Members, name: &str, blocks: &[&Block], nested: &NestedBlock) {
    let bodies = blocks.iter().map(|block| object(|it| write_body(it, &block.body, &nested.block)));
    match nested.nesting {
        Nesting::Single | Nesting::Group => it.add_some(name, bodies.last()),
        Nesting::List | Nesting::Set => it.add(name, array(bodies)),
        Nesting::Map => {
            it.add(name, map(blocks.iter().flat_map(|block| &block.labels).map(|label| &label.value).zip(bodies)))
        }
    };
}

fn blocks_as_attribute(name: &Name, blocks: &[&Block], attribute: &schema::Attribute) -> impl Json + use<> {
    let content = Content { attributes: Vec::new(), blocks: blocks.iter().copied().cloned().collect() };
    let (body, schema) =
        (Body::new(content, blocks[0].header()), schema::Block::new([(name.clone(), attribute.clone())]));
    let constant = terrane_eval::decode_constant_body(&body, &schema).ok().and_then(|object| object.get(name).cloned());
    summary(constant, terrane_eval::body_references(&body, &schema))
}
