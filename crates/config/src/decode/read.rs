//! Readers for the arguments and nested blocks that several kinds of block share.

use terrane_diagnostic::{Diagnostic, OrReport, Span, Spanned, closest};
use terrane_eval::{Reference, evaluate_constant, references};
use terrane_model::Name;
use terrane_syntax::{Block, Body, BodySchema, Content, Expression, ExpressionKind, Traversal, is_identifier};
use terrane_value::{Type, Value, convert};

use super::Decoder;
use crate::{Condition, Repetition};

const CONDITION: BodySchema = BodySchema { required: &["condition", "error_message"], ..BodySchema::EMPTY };

impl Decoder<'_> {
    fn constant(&mut self, content: &Content, name: &str, ty: Type) -> Option<Spanned<Value>> {
        let expression = content.expression(name)?;
        let value = evaluate_constant(expression).or_report(self.sink).ok()?;
        let Some(value) = convert(&value, &ty).ok().filter(|value| !value.is_null()) else {
            let wanted = if ty == Type::Bool { "true or false" } else { "a string in quotes" };
            self.report(
                Diagnostic::error("Unsuitable value type")
                    .at(expression.span())
                    .detail(format!("{name:?} takes {wanted}."))
                    .hint(format!("Write {wanted}, or leave the argument out.")),
            );
            return None;
        };
        Some(Spanned { value, span: expression.span().clone() })
    }

    pub(super) fn flag(&mut self, content: &Content, name: &str) -> Option<bool> {
        self.constant(content, name, Type::Bool)?.value.as_bool()
    }

    pub(super) fn set_flag(&mut self, content: &Content, name: &str, flag: &mut bool) {
        *flag = self.flag(content, name).unwrap_or(*flag);
    }

    pub(super) fn text(&mut self, content: &Content, name: &str) -> Option<Spanned<String>> {
        let Spanned { value, span } = self.constant(content, name, Type::String)?;
        Some(Spanned { value: value.as_str()?.into(), span })
    }

    pub(super) fn check_name(&mut self, name: &str, span: &Span, noun: &str) {
        if !is_identifier(name) {
            self.report(
                Diagnostic::error(format!("Invalid {noun} name"))
                    .at(span)
                    .detail(format!("{name:?} could not be written in a reference."))
                    .hint(
                        "Start with a letter or an underscore, and use only letters, digits, underscores and dashes.",
                    ),
            );
        }
    }

    /// A block's first label, which is a name.
    pub(super) fn name(&mut self, block: &Block, noun: &str) -> Name {
        let label = &block.labels[0];
        self.check_name(&label.value, &label.span, noun);
        label.value.clone()
    }

    /// Takes off the quotes that Terraform 0.11 wanted around references and keywords.
    pub(super) fn unquoted(&mut self, expression: &Expression, plural: &str) -> Expression {
        let Some(traversal) = expression.as_quoted_traversal() else { return expression.clone() };
        self.report(
            Diagnostic::warning(format!("Quoted {plural} are deprecated"))
                .at(expression.span())
                .detail("Only Terraform 0.11 and earlier needed quotes here.")
                .hint("Remove the quotes."),
        );
        Expression::new(ExpressionKind::Traversal(traversal), expression.span().clone())
    }

    pub(super) fn traversal(&mut self, expression: &Expression) -> Option<Traversal> {
        let traversal = self.unquoted(expression, "references").as_traversal();
        traversal.or_report(self.sink).ok()
    }

    /// One of a few bare words. Each choice lists its word, then others that people write for it.
    pub(super) fn keyword<T: Copy>(
        &mut self,
        expression: &Expression,
        name: &str,
        choices: &[(&[&str], T)],
    ) -> Option<T> {
        let written = self.unquoted(expression, "keywords").as_keyword();
        let written = written.as_deref().unwrap_or_default();
        if let Some((_, chosen)) = choices.iter().find(|(words, _)| words[0] == written) {
            return Some(*chosen);
        }
        let allowed: Vec<&str> = choices.iter().map(|(words, _)| words[0]).collect();
        let near = closest(written, choices.iter().flat_map(|(words, _)| words.iter()));
        let meant = near.and_then(|near| choices.iter().find(|(words, _)| words.contains(near)));
        self.report(
            Diagnostic::error(format!("Invalid {name:?} keyword"))
                .at(expression.span())
                .detail(format!("{name:?} takes {}.", allowed.join(" or ")))
                .hint(match meant {
                    Some((words, _)) => format!("Did you mean {}?", words[0]),
                    None => "Write one of those words, without quotes. It cannot be computed.".into(),
                }),
        );
        None
    }

    pub(super) fn list<'e>(&mut self, content: &'e Content, name: &str) -> &'e [Expression] {
        content.expression(name).and_then(|list| list.as_list().or_report(self.sink).ok()).unwrap_or_default()
    }

    pub(super) fn set_depends_on(&mut self, content: &Content, depends_on: &mut Vec<Reference>) {
        let entries = self.list(content, "depends_on");
        if self.overriding
            && let Some(first) = entries.first()
        {
            return self.report(
                Diagnostic::error("Unsupported override")
                    .at(first.span())
                    .detail("An override file cannot change depends_on.")
                    .hint("Set it in the original block."),
            );
        }
        for entry in entries {
            let reference = self.traversal(entry).map(|traversal| Reference::parse(&traversal));
            depends_on.extend(reference.and_then(|reference| reference.or_report(self.sink).ok()));
        }
    }

    /// `enabled` is the argument of that name in the block's `lifecycle`.
    pub(super) fn set_repetition(
        &mut self,
        content: &Content,
        enabled: Option<&Expression>,
        repetition: &mut Repetition,
    ) {
        let (count, for_each) = (content.attribute("count"), content.attribute("for_each"));
        let clash = match (count, for_each, enabled) {
            (Some(_), Some(last), _) => Some((last, "count")),
            (Some(other), _, Some(_)) | (_, Some(other), Some(_)) => Some((other, "enabled")),
            _ => None,
        };
        if let Some((attribute, other)) = clash {
            self.report(
                Diagnostic::error(format!("Invalid combination of {other:?} and {:?}", attribute.name.value))
                    .at(&attribute.name.span)
                    .detail("Each of them says how many instances there are, so a block can have only one.")
                    .hint("Remove one. To switch a for_each off, give it an empty map."),
            );
        }
        match (count, for_each, enabled) {
            (Some(count), _, _) => *repetition = Repetition::Count(count.value.clone()),
            (_, Some(for_each), _) if matches!(repetition, Repetition::Count(_)) => self.report(
                Diagnostic::advice("This for_each has no effect")
                    .at(&for_each.name.span)
                    .detail("The original block has count, which Terraform keeps, and so does Terrane.")
                    .hint("Change the original block."),
            ),
            (_, Some(for_each), _) => *repetition = Repetition::ForEach(for_each.value.clone()),
            (_, _, Some(enabled)) => *repetition = Repetition::Enabled(enabled.clone()),
            _ => {}
        }
    }

    pub(super) fn conditions(&mut self, content: &Content, type_name: &str) -> Vec<Condition> {
        content.blocks_of(type_name).filter_map(|block| self.condition(block)).collect()
    }

    fn condition(&mut self, block: &Block) -> Option<Condition> {
        if self.overriding {
            self.refuse_override(block);
            return None;
        }
        let content = block.body.content(&CONDITION, self.sink);
        let condition = content.expression("condition")?.clone();
        let found = references(&condition);
        if found.named.is_empty() && found.mistakes.is_empty() {
            self.report(
                Diagnostic::error(format!("Invalid {} expression", block.type_name.value))
                    .at(condition.span())
                    .detail("This condition refers to nothing in the configuration, so it would check nothing.")
                    .hint("Refer to the variable, resource or other value that it is about."),
            );
        }
        Some(Condition { condition, error_message: content.expression("error_message")?.clone(), span: block.header() })
    }

    /// The block of a type that may appear only once.
    pub(super) fn single<'c>(&mut self, content: &'c Content, type_name: &'c str) -> Option<&'c Block> {
        let mut blocks = content.blocks_of(type_name);
        let first = blocks.next()?;
        for block in blocks {
            self.report_repeated(block, &first.header());
        }
        Some(first)
    }

    pub(super) fn report_repeated(&mut self, block: &Block, first: &Span) {
        self.report(
            Diagnostic::error(format!("Duplicate {} block", block.type_name.value))
                .at(&block.header())
                .detail(format!("Only one is allowed here, and there is already one on {first}."))
                .hint("Merge the two, or remove one."),
        );
    }

    pub(super) fn refuse_reserved(&mut self, content: &Content, names: &[&str], parent: &str) {
        let attributes = content.attributes.iter().map(|attribute| (&attribute.name, "argument"));
        let blocks = content.blocks.iter().map(|block| (&block.type_name, "block type"));
        for (name, kind) in attributes.chain(blocks).filter(|(name, _)| names.contains(&&*name.value)) {
            self.report(
                Diagnostic::error(format!("Reserved {kind} name in {parent} block"))
                    .at(&name.span)
                    .detail(format!("{:?} has no meaning in a {parent} block, but the name is reserved.", name.value))
                    .hint("Remove it. If it is a setting that has this name, put it inside a block named _."),
            );
        }
    }

    /// Splits a block into its meta-arguments and the rest, which includes what the escaping block `_` holds.
    pub(super) fn split(&mut self, block: &Block, schema: &BodySchema) -> (Content, Body) {
        let (content, rest) = block.body.partial_content(schema, self.sink);
        let rest = match self.single(&content, "_") {
            Some(escaping) => rest.joined_with(&escaping.body),
            None => rest,
        };
        (content, rest)
    }

    pub(super) fn set_body(&self, body: &mut Body, written: Body) {
        *body = if self.overriding { body.overridden_by(&written) } else { written };
    }
}

/// In JSON syntax a template passes for a constant string, so only its references tell.
pub(super) fn is_computed(expression: &Expression) -> bool {
    evaluate_constant(expression).is_err() || !references(expression).named.is_empty()
}
