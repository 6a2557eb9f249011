//! Reads an expression, a block or a value as a sequence of words, in which layout and comments have no part.
//!
//! States hold digests of these words: a change to them needs a new version of the memory.

use std::fmt::Display;

use terrane_syntax::{Access, Block, Body, Expression, ExpressionKind, LoopHeader, Step, TemplatePart};
use terrane_value::{Value, ValueKind};

pub trait Words {
    fn word(&mut self, word: impl Display);

    /// Text or a number that the author wrote, and that could be a secret.
    fn literal(&mut self, text: &str);

    fn value(&mut self, value: &Value) {
        match value.kind() {
            ValueKind::Unknown => self.word("unknown"),
            ValueKind::Null => self.word("null"),
            ValueKind::Bool(flag) => self.word(flag),
            ValueKind::Number(number) => {
                self.word("number");
                self.literal(&number.to_string());
            }
            ValueKind::String(text) => self.literal(text),
            ValueKind::List(elements) | ValueKind::Set(elements) | ValueKind::Tuple(elements) => {
                self.word(format_args!("elements {}", elements.len()));
                elements.iter().for_each(|element| self.value(element));
            }
            ValueKind::Map(entries) | ValueKind::Object(entries) => {
                self.word(format_args!("entries {}", entries.len()));
                for (key, element) in entries.iter() {
                    self.literal(key);
                    self.value(element);
                }
            }
        }
    }

    fn block(&mut self, block: &Block) {
        self.word(&block.type_name.value);
        block.labels.iter().for_each(|label| self.word(&label.value));
        self.body(&block.body);
    }

    /// The order of its arguments does not count.
    fn body(&mut self, body: &Body) {
        let Some(content) = body.native() else { return self.literal(body.span().text()) };
        let mut attributes: Vec<_> = content.attributes.iter().collect();
        attributes.sort_by_key(|attribute| &attribute.name.value);
        for attribute in attributes {
            self.word(&attribute.name.value);
            self.expression(&attribute.value);
        }
        content.blocks.iter().for_each(|block| self.block(block));
        self.word("end");
    }

    fn expression(&mut self, expression: &Expression) {
        match expression.kind() {
            ExpressionKind::Parenthesized(inner) | ExpressionKind::Interpolation(inner) => {
                self.expression(inner);
            }
            ExpressionKind::JsonString(string) => match string.template() {
                Ok(template) => self.expression(template),
                Err(_) => self.literal(&string.text),
            },
            kind => {
                parts_of(self, kind);
                self.word("end");
            }
        }
    }
}

fn parts_of(words: &mut (impl Words + ?Sized), kind: &ExpressionKind) {
    let mut node = |name: &dyn Display, parts: &mut dyn Iterator<Item = &Expression>| {
        words.word(name);
        parts.for_each(|part| words.expression(part));
    };
    match kind {
        ExpressionKind::Tuple(elements) => node(&"tuple", &mut elements.iter()),
        ExpressionKind::Object(items) | ExpressionKind::JsonObject(items) => {
            node(&"object", &mut items.iter().flat_map(|item| [&item.key, &item.value]));
        }
        ExpressionKind::Call(call) => {
            node(&format_args!("call {} {}", call.name.value, call.expands_last), &mut call.arguments.iter());
        }
        ExpressionKind::Unary(operator, operand) => node(&format_args!("{operator:?}"), &mut [operand].into_iter()),
        ExpressionKind::Binary(first, rest) => {
            node(&"operands", &mut [first].into_iter());
            for (operator, operand) in rest {
                node(&format_args!("{operator:?}"), &mut [operand].into_iter());
            }
        }
        ExpressionKind::Conditional(it) => node(&"if", &mut [&it.condition, &it.then, &it.otherwise].into_iter()),
        ExpressionKind::For(it) => {
            let form = format_args!("for {} {}", it.key.is_some(), it.groups);
            node(&form, &mut it.key.iter().chain([&it.value]).chain(&it.condition));
            loop_header(words, &it.header);
        }
        ExpressionKind::Access(base, accesses) => {
            node(&"access", &mut [base].into_iter());
            all_accesses(words, accesses);
        }
        ExpressionKind::Traversal(traversal) => {
            words.word(format_args!("name {}", traversal.root.value));
            traversal.steps.iter().for_each(|it| step(words, it));
        }
        ExpressionKind::Literal(value) => words.value(value),
        ExpressionKind::Template(parts) => template(words, parts),
        ExpressionKind::Parenthesized(_) | ExpressionKind::Interpolation(_) | ExpressionKind::JsonString(_) => {}
    }
}

fn step(words: &mut (impl Words + ?Sized), step: &Step) {
    match step {
        Step::Attribute(name, _) => words.word(name),
        Step::Index(key, _) => words.word(key.hash_text()),
    }
}

fn all_accesses(words: &mut (impl Words + ?Sized), accesses: &[Access]) {
    for access in accesses {
        match access {
            Access::Step(it) => step(words, it),
            Access::Index(key, _) => words.expression(key),
            Access::Splat(on_each, _) => {
                words.word(format_args!("splat {}", on_each.len()));
                all_accesses(words, on_each);
            }
        }
    }
}

fn loop_header(words: &mut (impl Words + ?Sized), header: &LoopHeader) {
    words.word(format_args!("over {} {}", header.key_name.as_deref().unwrap_or_default(), header.value_name));
    words.expression(&header.collection);
}

fn template(words: &mut (impl Words + ?Sized), parts: &[TemplatePart]) {
    words.word(format_args!("template {}", parts.len()));
    for part in parts {
        match part {
            TemplatePart::Text(text) => words.literal(text),
            TemplatePart::Value(value) => words.expression(value),
            TemplatePart::If { condition, then, otherwise } => {
                words.expression(condition);
                [then, otherwise].into_iter().for_each(|branch| template(words, branch));
            }
            TemplatePart::For { header, body } => {
                loop_header(words, header);
                template(words, body);
            }
        }
    }
}

struct Literals(Vec<String>);

impl Words for Literals {
    fn word(&mut self, _: impl Display) {}

    fn literal(&mut self, text: &str) {
        self.0.push(text.to_owned());
    }
}

/// The texts and numbers in an expression, keys included.
pub fn literal_words(expression: &Expression) -> Vec<String> {
    let mut literals = Literals(Vec::new());
    literals.expression(expression);
    literals.0
}

/// Whether an expression holds a value of its own, or is one.
pub fn holds_a_literal(expression: &Expression) -> bool {
    !literal_words(expression).is_empty() || terrane_eval::references(expression).named.is_empty()
}
