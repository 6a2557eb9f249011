//! Compares objects by their schema: attributes, attributes of nested type, and nested blocks.

use terrane_model::schema::{Attribute, Block, NestedBlock, NestedType, Nesting};
use terrane_value::Type;

use super::values::{attribute, compare_typed, named, sequence};
use super::{Change, Diff, Group, Named, Origin, Pair, Secret, Shape};

pub fn compare_block<'a>(pair: Pair<'a>, schema: &'a Block) -> Diff<'a> {
    let mut pair = pair.spreading_unknown();
    if let Some(mut diff) = pair.obscured(|inner| compare_block(inner, schema)) {
        if let Shape::Sensitive(secret) = diff.shape {
            diff.shape = Shape::SensitiveBlock(secret);
        }
        return diff;
    }
    pair.keeps_empty_strings = pair.keeps_empty_strings || is_beyond_old_sdk(schema);

    let mut attributes = compare_attributes(&pair, schema);
    let mut change = attributes.iter().map(|(_, it)| it.change).fold(pair.outline(), Change::including);
    let mut groups = Vec::new();
    for (type_name, nested) in &schema.blocks {
        let blocks = pair.entry(type_name).nulls_unset();
        if !blocks.is_unset() {
            let (group_change, group) = compare_group(blocks, type_name, nested, pair.outline());
            change = change.including(group_change);
            groups.push(group);
        }
    }
    add_write_only(&mut attributes, &pair, schema, change);
    pair.diff(change, Shape::Block { attributes, groups })
}

fn is_beyond_old_sdk(schema: &Block) -> bool {
    let is_new = |attribute: &Attribute| match &attribute.ty {
        _ if attribute.nested.is_some() => true,
        Type::Tuple(_) | Type::Object(_) => true,
        ty => {
            let innermost = ty.element_type().and_then(Type::element_type);
            ty.has_dynamic() || innermost.is_some_and(|ty| !ty.is_primitive())
        }
    };
    schema.blocks.values().any(|nested| matches!(nested.nesting, Nesting::Map | Nesting::Group))
        || schema.attributes.values().any(is_new)
}

fn compare_attributes<'a>(pair: &Pair<'a>, schema: &'a Block) -> Named<'a> {
    let stored = schema.attributes.iter().filter(|(_, attribute)| !attribute.write_only);
    let compared = stored.filter_map(|(name, schema)| {
        attribute(pair, name, |pair| match &schema.nested {
            Some(nested) => compare_nested(pair, nested),
            None => compare_typed(pair, &schema.ty),
        })
    });
    compared.collect()
}

/// Their values are never stored, so they come and go with their block, and never change.
fn add_write_only<'a>(attributes: &mut Named<'a>, pair: &Pair<'a>, schema: &'a Block, block_change: Change) {
    let change = if block_change == Change::Changed { Change::Same } else { block_change };
    for (name, _) in schema.attributes.iter().filter(|(_, attribute)| attribute.write_only) {
        let place = attributes.partition_point(|(other, _)| *other < &**name);
        attributes.insert(place, (name, pair.diff(change, Shape::WriteOnly)));
    }
}

fn compare_nested<'a>(pair: Pair<'a>, nested: &'a NestedType) -> Diff<'a> {
    let object = |pair| compare_nested_object(pair, &nested.object);
    if matches!(nested.nesting, Nesting::Single | Nesting::Group) {
        return object(pair);
    }
    if let Some(diff) = pair.obscured(|inner| compare_nested(inner, nested)) {
        return diff;
    }
    match nested.nesting {
        Nesting::Map => {
            let entries = pair.entries().map(|(key, it)| (key, object(it)));
            named(&pair, entries.collect(), |it| Shape::Map(it, Origin::NestedType))
        }
        Nesting::Set => {
            sequence(&pair, pair.elements_as_set().into_iter().map(object), |it| Shape::Set(it, Origin::NestedType))
        }
        _ => sequence(&pair, pair.elements_by_position().map(object), |it| Shape::List(it, Origin::NestedType)),
    }
}

fn compare_nested_object<'a>(pair: Pair<'a>, schema: &'a Block) -> Diff<'a> {
    let pair = pair.spreading_unknown();
    pair.obscured(|inner| compare_nested_object(inner, schema))
        .unwrap_or_else(|| named(&pair, compare_attributes(&pair, schema), |it| Shape::Object(it, Origin::NestedType)))
}

fn compare_group<'a>(
    pair: Pair<'a>,
    type_name: &'a str,
    nested: &'a NestedBlock,
    parent: Change,
) -> (Change, Group<'a>) {
    if matches!(nested.nesting, Nesting::Single | Nesting::Group) {
        let block = compare_block(pair, &nested.block);
        return (block.change, Group { type_name, blocks: vec![(None, block)] });
    }
    let ((before, after), pair) = pair.unveil().unwrap_or(((false, false), pair));
    let members: Vec<(Option<&str>, Pair)> = match nested.nesting {
        Nesting::Map => pair.entries().map(|(label, it)| (Some(label), it)).collect(),
        Nesting::Set => pair.elements_as_set().into_iter().map(|it| (None, it)).collect(),
        _ => pair.elements_by_position().map(|it| (None, it)).collect(),
    };
    let (mut change, mut blocks) = (pair.outline(), Vec::with_capacity(members.len()));
    if pair.unknown {
        let change = if parent == Change::Added { parent } else { Change::Changed };
        let placeholder = Diff { change, forces_replacement: false, shape: Shape::Unknown(None) };
        blocks.push((None, conceal(placeholder, before, after)));
    }
    for (label, member) in members {
        let block = compare_block(member, &nested.block);
        change = change.including(block.change);
        blocks.push((label, conceal(block, before, after)));
    }
    for (_, block) in &mut blocks {
        block.forces_replacement |= pair.forces_replacement();
    }
    (change, Group { type_name, blocks })
}

/// Hides a block of a collection that is sensitive on a side where the block exists.
fn conceal(block: Diff<'_>, before: bool, after: bool) -> Diff<'_> {
    let contents = block.change;
    let is_secret = match contents {
        Change::Added => after,
        Change::Removed => before,
        Change::Same | Change::Changed => before || after,
    };
    if !is_secret {
        return block;
    }
    let change = if contents == Change::Same && before != after { Change::Changed } else { contents };
    Diff { change, shape: Shape::SensitiveBlock(Secret { before, after, contents }), ..block }
}
