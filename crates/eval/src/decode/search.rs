//! Looks through a body by its schema, without evaluating anything. Decoding is what reports its mistakes.

use std::sync::Arc;

use terrane_diagnostic::{Sink, Span};
use terrane_model::schema::{Block, Nesting};
use terrane_syntax::{Body, Content, Expression};
use terrane_value::{Path, PathStep};

use super::dynamic::Dynamic;
use super::shape::{Nested, Shape, element_schema};
use crate::{Use, for_each_use};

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

/// The expressions that the value at `path` is made of, each with the path that is left to follow inside it.
/// Of one that uses the iterator of a `dynamic` block, only its other names are given.
pub fn expressions_at(body: &Body, schema: &Block, path: &[PathStep]) -> Vec<(Expression, Path)> {
    expressions_in(body, Shape::of(schema), path)
}

fn expressions_in(body: &Body, shape: Shape, path: &[PathStep]) -> Vec<(Expression, Path)> {
    let (content, _) = body.partial_content(&shape, &Sink::ignoring());
    let Some((name, rest)) = path.split_first().and_then(|(first, rest)| Some((first.name()?, rest))) else {
        return all_expressions(body, shape);
    };
    if let Some(expression) = content.expression(name) {
        return vec![(expression.clone(), rest.to_vec().into())];
    }
    let blocks: Vec<_> = content.blocks.iter().filter(|block| block.generated_type() == name).cloned().collect();
    let is_written_out = blocks.iter().all(|block| &*block.type_name.value == name);
    if is_written_out && let Some(Nested::Block(nested)) = shape.nested(name) {
        let chosen = match (nested.nesting, rest) {
            (Nesting::Single | Nesting::Group, rest) => blocks.first().map(|block| (block, rest)),
            (Nesting::List, [PathStep::Index(key), rest @ ..]) => {
                key.as_number().and_then(|at| Some((blocks.get(at.as_usize()?)?, rest)))
            }
            _ => None,
        };
        if let Some((block, rest)) = chosen {
            return expressions_in(&block.body, shape.inner(&nested.block), rest);
        }
    }
    all_expressions(&Body::new(Content { attributes: Vec::new(), blocks }, body.span().clone()), shape)
}

fn all_expressions(body: &Body, shape: Shape) -> Vec<(Expression, Path)> {
    let mut found = Vec::new();
    walk(body, shape, &mut Vec::new(), &mut |expression, iterators| {
        let (mut others, mut uses_iterator) = (Vec::new(), false);
        for_each_use(expression, &[], &mut |used| match used {
            Use::Name(name) if iterators.contains(&name.root.value) => uses_iterator = true,
            Use::Name(name) => others.push(name.to_expression()),
            Use::Call(_) => {}
        });
        found.extend(if uses_iterator { others } else { vec![expression.clone()] });
    });
    found.into_iter().map(|expression| (expression, Path::new())).collect()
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
