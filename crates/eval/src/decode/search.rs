//! Looks through a body by its schema, without evaluating anything. Decoding is what reports its mistakes.

use std::sync::Arc;

use terrane_diagnostic::{Sink, Span};
use terrane_model::schema::Block;
use terrane_syntax::{Body, Expression};
use terrane_value::{Path, PathStep};

use super::dynamic::Dynamic;
use super::shape::{Nested, Shape, element_schema};

type Visit<'a> = dyn FnMut(&Expression, &[Arc<str>]) + 'a;

/// Visits each expression, with the iterators of the `dynamic` blocks around it.
pub(crate) fn for_each_expression(body: &Body, schema: &Block, visit: &mut Visit) {
    walk(body, Shape::of(schema), &mut Vec::new(), visit);
}

fn walk(body: &Body, shape: Shape, iterators: &mut Vec<Arc<str>>, visit: &mut Visit) {
    let (content, _) = body.partial_content(&shape, &Sink::ignoring());
    for attribute in &content.attributes {
        visit(&attribute.value, iterators);
    }
    for block in &content.blocks {
        let Some(nested) = shape.nested(block.generated_type()) else { continue };
        let (mut body, outer) = (block.body.clone(), iterators.len());
        if &*block.type_name.value == "dynamic" {
            let Some(dynamic) = Dynamic::read(block, !nested.labels().is_empty(), &Sink::ignoring()) else {
                continue;
            };
            visit(&dynamic.for_each, iterators);
            iterators.push(dynamic.iterator);
            if let Some(label) = &dynamic.label {
                visit(label, iterators);
            }
            body = dynamic.content;
        }
        match nested {
            Nested::Block(nested) => walk(&body, shape.inner(&nested.block), iterators, visit),
            Nested::Element(object) => walk(&body, shape.inner(&element_schema(object)), iterators, visit),
        }
        iterators.truncate(outer);
    }
}

/// Where the attribute at `path` is written, or else the block that would hold it.
pub fn locate(body: &Body, schema: &Block, path: &Path) -> Span {
    locate_in(body, Shape::of(schema), path.steps()).unwrap_or_else(|| body.missing_item_span())
}

fn locate_in(body: &Body, shape: Shape, path: &[PathStep]) -> Option<Span> {
    let (content, _) = body.partial_content(&shape, &Sink::ignoring());
    let (name, key, rest) = match path {
        [first, PathStep::Index(key), rest @ ..] => (first.name()?, Some(key), rest),
        [first, rest @ ..] => (first.name()?, None, rest),
        [] => return None,
    };
    if let Some(expression) = content.expression(name) {
        let is_wanted = |item: &&terrane_syntax::ObjectItem| {
            key.is_some_and(|key| key.as_str().is_some() && key.as_str() == item.key.as_literal_string())
        };
        let item = expression.as_map().ok().and_then(|items| items.iter().find(is_wanted));
        return rest.is_empty().then(|| item.map_or(expression, |item| &item.value).span().clone());
    }
    let mut blocks = content.blocks_of(name);
    let block = match key {
        None if rest.is_empty() => return None,
        None => blocks.next()?,
        Some(key) => match key.as_str() {
            Some(label) => blocks.find(|block| block.labels.first().is_some_and(|it| &*it.value == label))?,
            None => blocks.nth(key.as_number()?.as_usize()?)?,
        },
    };
    let found = match shape.nested(name)? {
        Nested::Block(nested) => locate_in(&block.body, shape.inner(&nested.block), rest),
        Nested::Element(object) => locate_in(&block.body, shape.inner(&element_schema(object)), rest),
    };
    Some(found.unwrap_or_else(|| block.body.missing_item_span()))
}
