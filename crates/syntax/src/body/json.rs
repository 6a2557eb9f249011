//! Reads JSON objects as bodies. A block's labels are nested objects, and an array stands for repetition.

use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Sink, Spanned};

use super::{Attribute, Block, Body, Content, Form, Schema, without_repeats};
use crate::{Expression, ExpressionKind, ObjectItem};

const COMMENT: &str = "//";

impl Body {
    pub(crate) fn from_json(value: &Expression, sink: &Sink) -> Body {
        let mut properties = properties(value, "arguments and blocks", sink);
        properties.retain(|property| property.key.as_literal_string() != Some(COMMENT));
        Body(Arc::new((Form::Json(properties), value.span().clone())))
    }
}

pub(super) fn name_of(property: &ObjectItem) -> Spanned<Arc<str>> {
    let value = match property.key.kind() {
        ExpressionKind::JsonString(string) => string.text.clone(),
        _ => Arc::default(),
    };
    Spanned { value, span: property.key.span().clone() }
}

pub(super) fn attributes(properties: &[ObjectItem], sink: &Sink) -> Vec<Attribute> {
    let attribute = |property| Attribute { name: name_of(property), value: property.value.clone() };
    without_repeats(properties.iter().map(attribute).collect(), sink)
}

pub(super) fn split(properties: &[ObjectItem], schema: &impl Schema, sink: &Sink) -> (Content, Option<Form>) {
    let (mut content, mut rest) = (Content::default(), Vec::new());
    for property in properties {
        let name = name_of(property);
        if schema.has_attribute(&name.value) {
            content.attributes.push(Attribute { name, value: property.value.clone() });
        } else if let Some(label_names) = schema.block_labels(&name.value) {
            let mut reader = BlockReader { type_name: name, labels: Vec::new(), blocks: &mut content.blocks, sink };
            reader.read(&property.value, label_names);
        } else {
            rest.push(property.clone());
        }
    }
    content.attributes = without_repeats(content.attributes, sink);
    (content, (!rest.is_empty()).then_some(Form::Json(rest)))
}

struct BlockReader<'a> {
    type_name: Spanned<Arc<str>>,
    labels: Vec<Spanned<Arc<str>>>,
    blocks: &'a mut Vec<Block>,
    sink: &'a Sink,
}

impl BlockReader<'_> {
    fn read(&mut self, value: &Expression, label_names: &[&str]) {
        let Some((label_name, inner_names)) = label_names.split_first() else { return self.bodies(value) };
        let (properties, mistakes) =
            Sink::collect(|sink| properties(value, &format!("the block's {label_name}"), sink));
        let lacks_label = properties.is_empty() && mistakes.is_empty();
        self.sink.report_all(mistakes);
        if lacks_label {
            self.sink.report(
                Diagnostic::error("Missing block label")
                    .at(value.span())
                    .detail(format!("Each {} block needs a {label_name}.", self.type_name.value))
                    .hint("Add a property that names it, or remove the empty object."),
            );
        }
        for property in properties {
            self.labels.push(name_of(&property));
            self.read(&property.value, inner_names);
            self.labels.pop();
        }
    }

    fn bodies(&mut self, value: &Expression) {
        let bodies = match value.kind() {
            ExpressionKind::Tuple(elements) => elements,
            ExpressionKind::Literal(literal) if literal.is_null() => return,
            _ => std::slice::from_ref(value),
        };
        for body in bodies {
            let body = Body::from_json(body, self.sink);
            self.blocks.push(Block { type_name: self.type_name.clone(), labels: self.labels.clone(), body });
        }
    }
}

/// The properties of an object, or of every object in an array.
fn properties(value: &Expression, meaning: &str, sink: &Sink) -> Vec<ObjectItem> {
    let objects = match value.kind() {
        ExpressionKind::Tuple(elements) => elements,
        _ => std::slice::from_ref(value),
    };
    let mut all = Vec::new();
    for object in objects {
        match object.kind() {
            ExpressionKind::JsonObject(properties) => all.extend_from_slice(properties),
            ExpressionKind::Literal(literal) if literal.is_null() => {}
            _ => sink.report(
                Diagnostic::error("Incorrect JSON value type")
                    .at(object.span())
                    .detail(format!("An object is required here, whose properties give {meaning}."))
                    .hint("Write { … }, or an array of such objects."),
            ),
        }
    }
    all
}
