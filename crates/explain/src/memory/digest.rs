//! Salted digests of expressions, blocks and values. They are of the tree, so layout and comments are no edit.
//!
//! States hold them: a change to what is hashed needs a new version of the memory.

use std::fmt::{self, Display, Write};

use sha2::{Digest as _, Sha256};
use terrane_model::state::{Attributes, Resource};
use terrane_syntax::{Access, Block, Body, Expression, ExpressionKind, LoopHeader, Step, TemplatePart};
use terrane_value::{Value, ValueKind};

use super::item::Item;

/// Takes a tree as a sequence of words.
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

/// The digest of one item, while it is being made.
pub struct Digest {
    hasher: Sha256,
    pub has_literal: bool,
}

impl Digest {
    pub fn of(salt: &str, item: &Item) -> Digest {
        let mut digest = Digest { hasher: Sha256::new_with_prefix(salt), has_literal: false };
        digest.word(item);
        digest
    }

    pub fn finish(self) -> u64 {
        self.hasher.finalize()[..8].iter().fold(0, |digest, byte| digest << 8 | u64::from(*byte))
    }
}

impl Write for Digest {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.hasher.update(text);
        Ok(())
    }
}

impl Words for Digest {
    fn word(&mut self, word: impl Display) {
        _ = write!(self, "{word}\0");
    }

    fn literal(&mut self, text: &str) {
        self.has_literal = true;
        _ = write!(self, "{}\"{text}", text.len());
    }
}

/// Says only that the item was there.
pub fn mark(salt: &str, item: &Item) -> u64 {
    let mut digest = Digest::of(salt, item);
    digest.word("was there");
    digest.finish()
}

/// `item` is the resource's [`Item::Objects`]. The state holds all that this digests in the clear.
pub fn of_objects(salt: &str, item: &Item, resource: &Resource) -> u64 {
    let mut digest = Digest::of(salt, item);
    for (key, instance) in resource.instances.iter() {
        let Some(object) = &instance.current else { continue };
        digest.word(key);
        match &object.attributes {
            Attributes::Json(text) => digest.literal(text),
            Attributes::Flat(_) => digest.word("flat"),
        }
    }
    digest.finish()
}

/// `item` is an [`Item::File`], and `result` the plan's digest of what was read.
pub fn of_file(salt: &str, item: &Item, result: &str) -> u64 {
    let mut digest = Digest::of(salt, item);
    digest.word(result);
    digest.finish()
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

#[cfg(test)]
mod tests {
    use terrane_diagnostic::Source;

    use super::*;

    fn digest(source: &str) -> u64 {
        let mut digest = Digest::of("salt", &Item::Input("a".into()));
        digest.expression(&terrane_syntax::parse_expression(&Source::new("", source)).unwrap());
        digest.finish()
    }

    #[test]
    fn layout_is_no_edit() {
        for (before, after) in [
            ("[1,2]", "[\r\n  1, # one\r\n  2,\r\n]"),
            ("{a=1}", r#"{ "a" : 1 }"#),
            (r#""${var.a}""#, "(var.a)"),
            ("a.b.0", "a.b[0]"),
        ] {
            assert_eq!(digest(before), digest(after), "{before}");
        }
    }

    #[test]
    fn whatever_may_give_another_value_is_an_edit() {
        let expressions = [
            "1",
            r#""1""#,
            "true",
            r#""true""#,
            "null",
            r#""a b""#,
            r#""a  b""#,
            "[]",
            "{}",
            "[[1], 2]",
            "[[1, 2]]",
            "a + b",
            "a - b",
            "b - a",
            "a - b - c",
            "a - (b - c)",
            "-a",
            "!a",
            "a.b",
            "a[b]",
            r#"a["c"]"#,
            "a[*].b",
            "(a[*]).b",
            "f(a)",
            "f(a...)",
            "g(a)",
            "a ? b : c",
            "a ? c : b",
            "[for x in a : x]",
            "[for x, y in a : x]",
            "[for x in a : x if x]",
            "{for x in a : x => x}",
            "{for x in a : x => x...}",
            r#""${a}-""#,
            r#""-${a}""#,
            r#""%{if a}b%{endif}""#,
            r#""%{if a}%{else}b%{endif}""#,
            r#""%{for x in a}b%{endfor}""#,
        ];
        for (position, expression) in expressions.iter().enumerate() {
            for other in &expressions[..position] {
                assert_ne!(digest(expression), digest(other), "{expression} and {other}");
            }
        }
    }

    /// If this fails, what states remember no longer means what it did.
    #[test]
    fn digests_are_those_of_version_1() {
        let all = r#"[for k, v in a.b[0][c][*].d : { e = -f(v...) + 1 } if k ? true : null == "g${h}"]"#;
        assert_eq!(digest(all), 0);
    }
}
