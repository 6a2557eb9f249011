//! Finds the expressions that a part of an object is made of, through nested and `dynamic` blocks.

use std::sync::Arc;

use terrane_diagnostic::Sink;
use terrane_model::schema::{Attribute, Block, Nesting};
use terrane_syntax::{Body, Content, Expression};
use terrane_value::{Path, PathStep};

use super::dynamic::Dynamic;
use super::shape::{Nested, Shape, element_schema};

#[derive(Clone)]
pub struct Setting {
    pub expression: Expression,
    pub role: SettingRole,
    /// The way into the expression's value that is left to follow.
    pub path: Path,
    /// The `dynamic` blocks around it, outermost first.
    pub loops: Vec<DynamicLoop>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SettingRole {
    Argument,
    SensitiveArgument,
    WriteOnlyArgument,
    /// The `for_each` of a `dynamic` block, whose keys decide which blocks there are.
    ForEach,
}

#[derive(Clone)]
pub struct DynamicLoop {
    pub iterator: Arc<str>,
    pub for_each: Expression,
}

/// The arguments and the nested blocks of a body, one level deep.
pub fn content_of(body: &Body, schema: &Block) -> Content {
    body.partial_content(&Shape::of(schema), &Sink::ignoring()).0
}

/// Where the path does not tell one nested block from another, the settings of all are given.
pub fn settings_at(content: &Content, schema: &Block, path: &[PathStep]) -> Vec<Setting> {
    let mut search = Search::default();
    search.in_content(content, Shape::of(schema), path);
    search.found
}

#[derive(Default)]
struct Search {
    found: Vec<Setting>,
    loops: Vec<DynamicLoop>,
}

impl Search {
    fn add(&mut self, expression: &Expression, role: SettingRole, path: &[PathStep]) {
        let (expression, loops) = (expression.clone(), self.loops.clone());
        self.found.push(Setting { expression, role, path: path.to_vec().into(), loops });
    }

    fn in_content(&mut self, content: &Content, shape: Shape, path: &[PathStep]) {
        let wanted = path.first().and_then(PathStep::name);
        let rest = if wanted.is_some() { &path[1..] } else { &[] };
        for attribute in &content.attributes {
            let name = &*attribute.name.value;
            if wanted.is_none_or(|wanted| wanted == name) {
                self.add(&attribute.value, shape.block.attributes.get(name).map_or(SettingRole::Argument, role), rest);
            }
        }
        let is_wanted = |block: &&terrane_syntax::Block| wanted.is_none_or(|wanted| wanted == block.generated_type());
        let blocks: Vec<_> = content.blocks.iter().filter(is_wanted).collect();
        let are_written_out = blocks.iter().all(|block| &*block.type_name.value != "dynamic");
        for (position, block) in blocks.into_iter().enumerate() {
            let Some(nested) = shape.nested(block.generated_type()) else { continue };
            let (nesting, schema) = match &nested {
                Nested::Block(nested) => (nested.nesting, &nested.block),
                Nested::Element(object) => (Nesting::Set, &element_schema(object)),
            };
            let inside = match (nesting, rest) {
                (Nesting::Single | Nesting::Group, _) | (_, []) => rest,
                (Nesting::List, [step, ..]) if are_written_out && *step != PathStep::index(position as i64) => continue,
                (_, [_, inside @ ..]) => inside,
            };
            self.in_block(block, nesting, shape.inner(schema), inside);
        }
    }

    fn in_block(&mut self, block: &terrane_syntax::Block, nesting: Nesting, shape: Shape, path: &[PathStep]) {
        let content_of = |body: &Body| body.partial_content(&shape, &Sink::ignoring()).0;
        if &*block.type_name.value != "dynamic" {
            return self.in_content(&content_of(&block.body), shape, path);
        }
        let Some(dynamic) = Dynamic::read(block, nesting == Nesting::Map, &Sink::ignoring()) else { return };
        self.add(&dynamic.for_each, SettingRole::ForEach, &[]);
        self.loops.push(DynamicLoop { iterator: dynamic.iterator, for_each: dynamic.for_each });
        if let Some(label) = &dynamic.label {
            self.add(label, SettingRole::Argument, &[]);
        }
        self.in_content(&content_of(&dynamic.content), shape, path);
        self.loops.pop();
    }
}

/// An attribute of nested type counts as its most secret part.
fn role(attribute: &Attribute) -> SettingRole {
    let inner: Vec<_> =
        attribute.nested.iter().flat_map(|nested| nested.object.attributes.values()).map(role).collect();
    if attribute.write_only || inner.contains(&SettingRole::WriteOnlyArgument) {
        SettingRole::WriteOnlyArgument
    } else if attribute.sensitive || inner.contains(&SettingRole::SensitiveArgument) {
        SettingRole::SensitiveArgument
    } else {
        SettingRole::Argument
    }
}
