//! A body to an object, by a provider's schema. This runs for every instance, at plan and again at apply.

mod dynamic;
mod gather;
mod search;
mod settings;
mod shape;

use std::collections::BTreeMap;
use std::sync::Arc;

use terrane_diagnostic::{Diagnostic, Sink, did_you_mean};
use terrane_model::schema::{self, Attribute};
use terrane_syntax::{Block, Body, Content, Expression};
use terrane_value::{Marks, Type, Value, convert};

use crate::expression::{Evaluator, describe_type, entries_of, is_iterable, unknown};
use dynamic::Dynamic;
use gather::{Decoded, gather};
pub(crate) use search::for_each_expression;
pub use search::locate;
pub use settings::{DynamicLoop, Setting, SettingRole, content_of, settings_at};
use shape::{Nested, Shape, constraint, element_schema, is_from_old_sdk};

/// What the `dynamic` that generated a block passes on to it.
#[derive(Clone, Copy, Default)]
struct Origin {
    marks: Marks,
    /// `for_each` is unknown, so every argument that is set is unknown too.
    is_placeholder: bool,
}

pub(crate) fn decode(evaluator: &mut Evaluator, body: &Body, schema: &schema::Block) -> Value {
    evaluator.body(body, Shape::of(schema), Origin::default())
}

impl Evaluator<'_> {
    fn body(&mut self, body: &Body, shape: Shape, origin: Origin) -> Value {
        let (content, mistakes) = Sink::collect(|sink| body.content(&shape, sink));
        self.report_all(mistakes);
        let mut blocks = self.blocks(&content, shape, origin);

        let mut attributes = Vec::with_capacity(shape.block.attributes.len() + shape.block.blocks.len());
        for (name, attribute) in &shape.block.attributes {
            let value = match (content.expression(name), blocks.remove(&**name)) {
                (None, None) => Value::null(attribute.ty.clone()),
                (Some(expression), None) => self.argument(name, expression, attribute, origin),
                (None, Some(elements)) => {
                    let elements = Value::tuple(elements.into_iter().map(|element| element.value));
                    convert(&elements, &attribute.ty).unwrap_or_else(|error| {
                        self.report(unsuitable(name, &attribute.ty, error.message).at(&body.missing_item_span()))
                    })
                }
                (Some(_), Some(elements)) => self.report(
                    Diagnostic::error("Unsupported block type")
                        .at(&elements[0].body.missing_item_span())
                        .detail(format!("{name:?} is written both as an argument and as blocks."))
                        .hint("Use one form or the other."),
                ),
            };
            attributes.push((name.clone(), value));
        }
        for (name, nested) in &shape.block.blocks {
            let value =
                gather(name, nested, blocks.remove(&**name).unwrap_or_default(), body).unwrap_or_else(|mistake| {
                    self.report(mistake);
                    Value::unknown(nested.ty())
                });
            attributes.push((name.clone(), value));
        }
        Value::object(attributes)
    }

    fn argument(&mut self, name: &str, expression: &Expression, attribute: &Attribute, origin: Origin) -> Value {
        let value = if origin.is_placeholder { unknown() } else { self.value(expression) }.with_marks(origin.marks);
        convert(&value, &constraint(attribute)).unwrap_or_else(|error| {
            let conceal = self.must_conceal(&value);
            self.fail(expression, || {
                let plain = || format!("{} is required", describe_type(&attribute.ty));
                unsuitable(name, &attribute.ty, if conceal { plain() } else { error.to_string() })
            });
            Value::unknown(attribute.ty.clone())
        })
    }

    /// The blocks of each type that has any, with `dynamic` expanded.
    fn blocks<'c>(&mut self, content: &'c Content, shape: Shape, origin: Origin) -> BTreeMap<&'c str, Vec<Decoded>> {
        let mut by_type: BTreeMap<&str, Vec<Decoded>> = BTreeMap::new();
        for block in &content.blocks {
            let Some(nested) = shape.nested(block.generated_type()) else {
                self.report(nothing_to_generate(block, shape));
                continue;
            };
            let decoded = if &*block.type_name.value == "dynamic" {
                self.generated_blocks(block, &nested, shape, origin)
            } else {
                let label = block.labels.first().map(|label| label.value.clone()).unwrap_or_default();
                vec![self.block(&block.body, label, &nested, shape, Origin { marks: Marks::NONE, ..origin })]
            };
            if !decoded.is_empty() {
                by_type.entry(block.generated_type()).or_default().extend(decoded);
            }
        }
        by_type
    }

    fn block(&mut self, body: &Body, label: Arc<str>, nested: &Nested, outer: Shape, origin: Origin) -> Decoded {
        let value = match nested {
            Nested::Block(nested) => {
                // Under an old schema Terraform marks only the arguments. State records the paths, so we must agree.
                let marks_block = !origin.marks.is_empty() && !is_from_old_sdk(outer.root);
                let marks = if marks_block { origin.marks } else { Marks::NONE };
                self.body(body, outer.inner(&nested.block), origin).with_marks(marks)
            }
            Nested::Element(object) => self.body(body, outer.inner(&element_schema(object)), origin),
        };
        Decoded { value, label, body: body.clone(), is_placeholder: origin.is_placeholder }
    }

    fn generated_blocks(&mut self, block: &Block, nested: &Nested, outer: Shape, origin: Origin) -> Vec<Decoded> {
        let (dynamic, mistakes) = Sink::collect(|sink| Dynamic::read(block, !nested.labels().is_empty(), sink));
        self.report_all(mistakes);
        let Some(dynamic) = dynamic else { return Vec::new() };
        let mut collection = self.value(&dynamic.for_each);
        if !is_iterable(&collection) {
            collection = self.fail(&dynamic.for_each, || not_a_collection(&collection));
        }
        let origin =
            Origin { marks: collection.marks(), is_placeholder: origin.is_placeholder || collection.is_unknown() };
        let placeholder = collection.is_unknown().then(|| (unknown(), unknown()));
        // Where the block is not marked as a whole, the iterator is, or a block nested in it would show the secret.
        let carried = if !origin.marks.is_empty() && is_from_old_sdk(outer.root) { origin.marks } else { Marks::NONE };
        let start = self.checkpoint();
        self.inside(origin.marks, |evaluator| {
            let generate = |(key, value)| {
                evaluator.mute_after_enough(start);
                evaluator.with_binding(
                    &dynamic.iterator,
                    Value::object([("key", key), ("value", value)]).with_marks(carried),
                    |evaluator| {
                        let label = match &dynamic.label {
                            Some(label) if !origin.is_placeholder => evaluator.label(label),
                            _ => None,
                        };
                        evaluator.block(&dynamic.content, label.unwrap_or_default(), nested, outer, origin)
                    },
                )
            };
            entries_of(&collection).map(|(key, value)| (key, value.clone())).chain(placeholder).map(generate).collect()
        })
    }

    fn label(&mut self, expression: &Expression) -> Option<Arc<str>> {
        let label = convert(&self.value(expression), &Type::String).ok().filter(|label| !label.has_marks());
        let label = label.and_then(|label| label.as_shared_str().cloned());
        if label.is_none() {
            self.fail(expression, || {
                Diagnostic::error("Invalid dynamic block label")
                    .detail("A label must be a string that is known, and neither null nor sensitive.")
                    .hint("Derive it from the iterator's key.")
            });
        }
        label
    }
}

fn unsuitable(name: &str, ty: &Type, reason: String) -> Diagnostic {
    Diagnostic::error("Incorrect attribute value type")
        .detail(format!("Inappropriate value for attribute {name:?}: {reason}."))
        .hint(format!("Give it {}.", describe_type(ty)))
}

fn not_a_collection(value: &Value) -> Diagnostic {
    let what = if value.is_null() { "null".into() } else { describe_type(value.ty()) };
    Diagnostic::error("Invalid dynamic for_each value")
        .detail(format!("A collection is required, but this is {what}."))
        .hint("For one block or none, write CONDITION ? [1] : [], or VALUE[*] if it may be null.")
}

fn nothing_to_generate(dynamic: &Block, shape: Shape) -> Diagnostic {
    let name = dynamic.generated_type();
    let hint = if shape.block.attributes.contains_key(name) {
        Some(format!("It is an argument: build its value with {name} = [for … : …]."))
    } else {
        did_you_mean(name, shape.block.blocks.keys())
    };
    Diagnostic::error("Unsupported block type")
        .at(&dynamic.header())
        .detail(format!("Blocks of type {name:?} are not expected here."))
        .hint(hint.unwrap_or("Remove it, or move it to the block where it belongs.".into()))
}
