//! The inside of a file or a block, whichever syntax it was written in.
//!
//! JSON cannot tell a block from an object, so a body is only ever read through a schema.

mod json;
mod mistakes;
mod schema;

use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use terrane_diagnostic::{Sink, Span, Spanned};

use crate::{Expression, ObjectItem};
pub use schema::{BodySchema, Schema};

/// A clone is a counter increment.
#[derive(Clone, Debug)]
pub struct Body(Arc<(Form, Span)>);

#[derive(Debug)]
enum Form {
    Native(Content),
    Json(Vec<ObjectItem>),
    Overridden { base: Body, over: Body },
    Joined(Body, Body),
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Spanned<Arc<str>>,
    pub value: Expression,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub type_name: Spanned<Arc<str>>,
    pub labels: Vec<Spanned<Arc<str>>>,
    pub body: Body,
}

/// What a schema found in a body, in source order. Each block has as many labels as the schema asks for.
#[derive(Clone, Debug, Default)]
pub struct Content {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
}

impl Attribute {
    /// From the name to the end of the value.
    pub fn span(&self) -> Span {
        self.name.span.to(self.value.span())
    }
}

impl Block {
    /// Where to report the block as a whole: its type and labels, or in JSON its opening brace.
    pub fn header(&self) -> Span {
        match self.body.0.0 {
            Form::Json(_) => self.body.start(),
            _ => self.type_name.span.to(self.labels.last().map_or(&self.type_name.span, |label| &label.span)),
        }
    }

    /// The type of the blocks that this one stands for, which for a `dynamic` is its label.
    pub fn generated_type(&self) -> &str {
        match (&*self.type_name.value, self.labels.first()) {
            ("dynamic", Some(label)) => &label.value,
            (type_name, _) => type_name,
        }
    }
}

impl Content {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| &*attribute.name.value == name)
    }

    pub fn expression(&self, name: &str) -> Option<&Expression> {
        self.attribute(name).map(|attribute| &attribute.value)
    }

    pub fn blocks_of<'a>(&'a self, type_name: &'a str) -> impl Iterator<Item = &'a Block> {
        self.blocks.iter().filter(move |block| &*block.type_name.value == type_name)
    }

    fn override_with(&mut self, over: Content) {
        self.attributes.retain(|attribute| over.attribute(&attribute.name.value).is_none());
        self.blocks.retain(|block| over.blocks.iter().all(|other| other.generated_type() != block.generated_type()));
        self.attributes.extend(over.attributes);
        self.blocks.extend(over.blocks);
    }

    fn join(&mut self, more: Content, sink: &Sink) {
        for attribute in more.attributes {
            match self.attribute(&attribute.name.value) {
                Some(first) => sink.report(mistakes::repeated_attribute(&attribute.name, &first.name.span)),
                None => self.attributes.push(attribute),
            }
        }
        self.blocks.extend(more.blocks);
    }
}

/// Keeps the first attribute of each name, and reports the others.
pub(crate) fn without_repeats(mut attributes: Vec<Attribute>, sink: &Sink) -> Vec<Attribute> {
    if attributes.len() > 1 {
        let mut seen = FxHashMap::with_capacity_and_hasher(attributes.len(), FxBuildHasher);
        attributes.retain(|Attribute { name, .. }| {
            let first = seen.entry(name.value.clone()).or_insert_with(|| name.span.clone());
            let is_first = first.bytes() == name.span.bytes();
            if !is_first {
                sink.report(mistakes::repeated_attribute(name, first));
            }
            is_first
        });
    }
    attributes
}

impl Body {
    /// A body made of the given items, as if they were written in native syntax at `span`.
    pub fn new(content: Content, span: Span) -> Body {
        Body(Arc::new((Form::Native(content), span)))
    }

    pub fn empty(span: Span) -> Body {
        Body::new(Content::default(), span)
    }

    /// The whole file, or a block's braces and what is between them.
    pub fn span(&self) -> &Span {
        &self.0.1
    }

    /// Where to report something that is missing.
    pub fn missing_item_span(&self) -> Span {
        match &self.0.0 {
            Form::Native(_) => self.start(),
            Form::Json(_) => {
                let end = self.span().bytes().end;
                self.span().source().span(end.saturating_sub(1)..end)
            }
            Form::Overridden { base, .. } | Form::Joined(base, _) => base.missing_item_span(),
        }
    }

    fn start(&self) -> Span {
        let start = self.span().bytes().start;
        self.span().source().span(start..start + usize::from(self.span().text().starts_with('{')))
    }

    /// Everything in a body that was written in native syntax, for readers that have no schema.
    pub fn native(&self) -> Option<&Content> {
        match &self.0.0 {
            Form::Native(content) => Some(content),
            _ => None,
        }
    }

    /// Whether it holds neither attributes nor blocks.
    pub fn is_empty(&self) -> bool {
        match &self.0.0 {
            Form::Native(content) => content.attributes.is_empty() && content.blocks.is_empty(),
            Form::Json(properties) => properties.is_empty(),
            Form::Overridden { base: first, over: second } | Form::Joined(first, second) => {
                first.is_empty() && second.is_empty()
            }
        }
    }

    /// This body with an override file's on top: an attribute replaces its namesake, and blocks replace all those
    /// of their type.
    pub fn overridden_by(&self, over: &Body) -> Body {
        Body(Arc::new((Form::Overridden { base: self.clone(), over: over.clone() }, self.span().clone())))
    }

    /// The items of both bodies, as for the escaping block `_`. An attribute in both is an error when it is read.
    pub fn joined_with(&self, more: &Body) -> Body {
        Body(Arc::new((Form::Joined(self.clone(), more.clone()), self.span().clone())))
    }

    /// Reads the whole body. Whatever the schema does not name is an error.
    pub fn content(&self, schema: &impl Schema, sink: &Sink) -> Content {
        let (content, rest) = self.split(schema, sink);
        self.check_required(&content, schema, sink);
        if let Some(rest) = rest {
            rest.report_unexpected(schema, sink);
        }
        content
    }

    /// Reads what the schema names, and returns the remainder as a body.
    pub fn partial_content(&self, schema: &impl Schema, sink: &Sink) -> (Content, Body) {
        let (content, rest) = self.split(schema, sink);
        self.check_required(&content, schema, sink);
        (content, rest.unwrap_or_else(|| self.emptied()))
    }

    /// Reads a body that holds attributes of any name and no blocks, such as `locals`.
    pub fn attributes(&self, sink: &Sink) -> Vec<Attribute> {
        let content = |attributes| Content { attributes, blocks: Vec::new() };
        match &self.0.0 {
            Form::Native(native) => {
                sink.report_all(native.blocks.first().map(mistakes::block_among_attributes));
                native.attributes.clone()
            }
            Form::Json(properties) => json::attributes(properties, sink),
            Form::Overridden { base, over } => {
                let mut merged = content(base.attributes(sink));
                merged.override_with(content(over.attributes(sink)));
                merged.attributes
            }
            Form::Joined(first, second) => {
                let mut merged = content(first.attributes(sink));
                merged.join(content(second.attributes(sink)), sink);
                merged.attributes
            }
        }
    }

    fn with_form(&self, form: Form) -> Body {
        Body(Arc::new((form, self.span().clone())))
    }

    fn emptied(&self) -> Body {
        match &self.0.0 {
            Form::Native(_) => self.with_form(Form::Native(Content::default())),
            Form::Json(_) => self.with_form(Form::Json(Vec::new())),
            Form::Overridden { base, .. } | Form::Joined(base, _) => base.emptied(),
        }
    }

    /// What the schema names, and the rest if there is any.
    fn split(&self, schema: &impl Schema, sink: &Sink) -> (Content, Option<Body>) {
        let (content, rest) = match &self.0.0 {
            Form::Native(native) => split_native(native, schema, sink),
            Form::Json(properties) => json::split(properties, schema, sink),
            Form::Overridden { base: first, over: second } | Form::Joined(first, second) => {
                let (mut content, first_rest) = first.split(schema, sink);
                let (more, second_rest) = second.split(schema, sink);
                let any_rest = first_rest.is_some() || second_rest.is_some();
                let first = first_rest.unwrap_or_else(|| first.emptied());
                let second = second_rest.unwrap_or_else(|| second.emptied());
                let rest = if matches!(self.0.0, Form::Joined(..)) {
                    content.join(more, sink);
                    Form::Joined(first, second)
                } else {
                    content.override_with(more);
                    Form::Overridden { base: first, over: second }
                };
                (content, any_rest.then_some(rest))
            }
        };
        (content, rest.map(|form| self.with_form(form)))
    }

    fn check_required(&self, content: &Content, schema: &impl Schema, sink: &Sink) {
        for name in schema.required_attributes().filter(|name| content.attribute(name).is_none()) {
            sink.report(mistakes::missing_attribute(name, &self.missing_item_span()));
        }
    }

    fn report_unexpected(&self, schema: &impl Schema, sink: &Sink) {
        match &self.0.0 {
            Form::Native(rest) => {
                sink.report_all(rest.attributes.iter().map(|it| mistakes::unexpected_attribute(&it.name, schema)));
                sink.report_all(rest.blocks.iter().map(|it| mistakes::unexpected_block(&it.type_name, schema)));
            }
            Form::Json(rest) => {
                sink.report_all(rest.iter().map(|it| mistakes::unexpected_property(&json::name_of(it), schema)));
            }
            Form::Overridden { base: first, over: second } | Form::Joined(first, second) => {
                first.report_unexpected(schema, sink);
                second.report_unexpected(schema, sink);
            }
        }
    }
}

fn split_native(native: &Content, schema: &impl Schema, sink: &Sink) -> (Content, Option<Form>) {
    let (mut found, mut rest) = (Content::default(), Content::default());
    for attribute in &native.attributes {
        let side = if schema.has_attribute(&attribute.name.value) { &mut found } else { &mut rest };
        side.attributes.push(attribute.clone());
    }
    for block in &native.blocks {
        match schema.block_labels(&block.type_name.value) {
            None => rest.blocks.push(block.clone()),
            Some(labels) if labels.len() == block.labels.len() => found.blocks.push(block.clone()),
            Some(labels) => sink.report(mistakes::wrong_labels(block, labels)),
        }
    }
    let any_rest = !rest.attributes.is_empty() || !rest.blocks.is_empty();
    (found, any_rest.then_some(Form::Native(rest)))
}
