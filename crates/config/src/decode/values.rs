//! `variable`, `locals`, `output` and `check`.

use terrane_diagnostic::{Diagnostic, OrReport, Span, Spanned};
use terrane_eval::{Subject, TypeConstraint, evaluate_constant, references};
use terrane_model::Mode;
use terrane_syntax::{Block, BodySchema, Content, Expression};
use terrane_value::{Type, Value};

use super::resource::resource_name;
use super::{Decoder, TYPE_AND_NAME, Table};
use crate::{Check, Local, Output, Variable};

const VARIABLE: BodySchema = BodySchema {
    required: &[],
    optional: &["type", "default", "description", "nullable", "sensitive", "ephemeral", "const", "deprecated"],
    blocks: &[("validation", &[])],
};

const OUTPUT: BodySchema = BodySchema {
    required: &["value"],
    optional: &["value", "type", "description", "sensitive", "ephemeral", "deprecated", "depends_on"],
    blocks: &[("precondition", &[]), ("postcondition", &[])],
};

const CHECK: BodySchema = BodySchema { blocks: &[("data", TYPE_AND_NAME), ("assert", &[])], ..BodySchema::EMPTY };

/// They mean something else in a `module` block, so no caller could set such a variable.
const RESERVED_VARIABLES: [&str; 10] =
    ["source", "version", "providers", "count", "for_each", "lifecycle", "depends_on", "locals", "provider", "_"];

impl Decoder<'_> {
    pub(super) fn variable(&mut self, block: &Block) {
        let name = self.name(block, "variable");
        if RESERVED_VARIABLES.contains(&&*name) {
            self.report(
                Diagnostic::error("Invalid variable name")
                    .at(&block.labels[0].span)
                    .detail(format!("{name:?} has a meaning of its own in a module block, so it is reserved."))
                    .hint("Choose another name."),
            );
        }
        let fresh = Variable {
            name: name.clone(),
            constraint: TypeConstraint::any(),
            parses_input: false,
            default: None,
            description: None,
            nullable: true,
            sensitive: false,
            ephemeral: false,
            constant: false,
            deprecated: None,
            validations: Vec::new(),
            span: block.header(),
        };
        let table = Table { entries: |it| &mut it.variables, span: |it: &Variable| &it.span, noun: "variable" };
        self.declare(table, name, fresh, |this, variable| this.fill_variable(block, variable));
    }

    fn fill_variable(&mut self, block: &Block, variable: &mut Variable) {
        let content = block.body.content(&VARIABLE, self.sink);
        if let Some(constraint) = content.expression("type").and_then(|written| self.type_constraint(written)) {
            variable.parses_input = !matches!(constraint.ty(), Type::String | Type::Number | Type::Bool);
            for (misspelt, place) in &constraint.misspelt_defaults {
                self.report(misspelt.advice("this default").at(place));
            }
            variable.constraint = constraint;
        }
        variable.description = self.text(&content, "description").map(|it| it.value).or(variable.description.take());
        self.set_deprecation(&content, &mut variable.deprecated);
        self.set_flag(&content, "nullable", &mut variable.nullable);
        self.set_flag(&content, "sensitive", &mut variable.sensitive);
        self.set_flag(&content, "ephemeral", &mut variable.ephemeral);
        self.set_flag(&content, "const", &mut variable.constant);
        if variable.constant && variable.is_secret() {
            let word = if variable.sensitive { "sensitive" } else { "ephemeral" };
            self.report(
                Diagnostic::error(format!("Const variable cannot be {word}"))
                    .at(&block.header())
                    .detail("A const variable may name a module's source, which is shown and recorded.")
                    .hint(format!("Remove either const or {word}.")),
            );
        }
        self.set_default(block, &content, variable);
        self.add_validations(&content, variable);
    }

    fn set_deprecation(&mut self, content: &Content, deprecated: &mut Option<Spanned<String>>) {
        let Some(message) = self.text(content, "deprecated") else { return };
        if !self.overriding {
            *deprecated = Some(message);
            return;
        }
        self.report(
            Diagnostic::advice("deprecated has no effect in an override file")
                .at(&message.span)
                .detail("Terraform keeps what the original block says, and so does Terrane.")
                .hint("Set it in the original block."),
        );
    }

    fn type_constraint(&mut self, written: &Expression) -> Option<TypeConstraint> {
        if written.is_quoted() {
            let hint = match written.as_literal_string() {
                Some(bare @ ("list" | "map")) => format!("Write {bare}(string), or another element type."),
                _ => "Remove the quotes.".into(),
            };
            self.report(
                Diagnostic::error("Invalid quoted type constraint")
                    .at(written.span())
                    .detail("Only Terraform 0.11 and earlier wrote types in quotes.")
                    .hint(hint),
            );
            return None;
        }
        // Variables alone keep these two shorthands from before element types.
        match written.as_keyword().as_deref() {
            Some("list") => Some(Type::list(Type::Dynamic).into()),
            Some("map") => Some(Type::map(Type::Dynamic).into()),
            _ => TypeConstraint::parse(written).or_report(self.sink).ok(),
        }
    }

    /// An override may change the type alone, so a default that stays is converted again.
    fn set_default(&mut self, block: &Block, content: &Content, variable: &mut Variable) {
        let written = content.expression("default");
        if variable.is_secret()
            && let Some(written) = written
        {
            written.span().conceal();
        }
        let default = match written {
            // A default that cannot be read is still a default: the variable is not reported as missing too.
            Some(written) => {
                evaluate_constant(written).or_report(self.sink).ok().or(Some(Value::unknown(Type::Dynamic)))
            }
            None => variable.default.take(),
        };
        let Some(default) = default else { return };
        let span = match written {
            Some(written) if !self.overriding => written.span().clone(),
            _ => block.header(),
        };
        self.sink.report_all(variable.advice_on(&default, &span));
        let converted = match variable.constraint.apply(&default) {
            Ok(value) if value.is_null() && !variable.nullable => Err("it is null, though nullable is false".into()),
            converted => converted.map_err(|error| error.to_string()),
        };
        variable.default = Some(converted.unwrap_or_else(|cause| {
            self.report(invalid_default(variable, &cause, &span));
            Value::unknown(Type::Dynamic)
        }));
    }

    fn add_validations(&mut self, content: &Content, variable: &mut Variable) {
        let own = Subject::Variable(variable.name.clone());
        for validation in self.conditions(content, "validation") {
            if !references(&validation.condition).named.iter().any(|reference| reference.subject == own) {
                self.report(
                    Diagnostic::error("Invalid variable validation condition")
                        .at(validation.condition.span())
                        .detail(format!("This condition does not use {own}, so it cannot check its value."))
                        .hint(format!("Refer to {own}, or move the rule to the variable that it is about.")),
                );
            }
            variable.validations.push(validation);
        }
    }

    pub(super) fn locals(&mut self, block: &Block) {
        for attribute in block.body.attributes(self.sink) {
            let name = attribute.name.value.clone();
            self.check_name(&name, &attribute.name.span, "local value");
            let fresh = Local { name: name.clone(), span: attribute.span(), value: attribute.value };
            let table = Table { entries: |it| &mut it.locals, span: |it: &Local| &it.span, noun: "local value" };
            self.declare(table, name, fresh.clone(), |_, local| *local = fresh);
        }
    }

    pub(super) fn output(&mut self, block: &Block) {
        let name = self.name(block, "output");
        let fresh = Output {
            name: name.clone(),
            value: Expression::literal(Value::null(Type::Dynamic), block.header()),
            constraint: None,
            description: None,
            sensitive: false,
            ephemeral: false,
            deprecated: None,
            depends_on: Vec::new(),
            preconditions: Vec::new(),
            span: block.header(),
        };
        let table = Table { entries: |it| &mut it.outputs, span: |it: &Output| &it.span, noun: "output" };
        self.declare(table, name, fresh, |this, output| this.fill_output(block, output));
    }

    fn fill_output(&mut self, block: &Block, output: &mut Output) {
        let schema = if self.overriding { BodySchema { required: &[], ..OUTPUT } } else { OUTPUT };
        let content = block.body.content(&schema, self.sink);
        if let Some(value) = content.expression("value") {
            output.value = value.clone();
        }
        if let Some(written) = content.expression("type") {
            output.constraint = TypeConstraint::parse(written).or_report(self.sink).ok();
        }
        output.description = self.text(&content, "description").map(|it| it.value).or(output.description.take());
        self.set_deprecation(&content, &mut output.deprecated);
        self.set_flag(&content, "sensitive", &mut output.sensitive);
        self.set_flag(&content, "ephemeral", &mut output.ephemeral);
        self.set_depends_on(&content, &mut output.depends_on);
        output.preconditions.extend(self.conditions(&content, "precondition"));
        for misplaced in content.blocks_of("postcondition") {
            self.report(
                Diagnostic::error("Postconditions are not allowed")
                    .at(&misplaced.type_name.span)
                    .detail("An output is checked only before its value is set.")
                    .hint("Make this a precondition."),
            );
        }
    }

    pub(super) fn check(&mut self, block: &Block) {
        let name = self.name(block, "check block");
        let content = block.body.content(&CHECK, self.sink);
        let data = self.single(&content, "data");
        if let Some(data) = &data {
            self.resource(data, Mode::Data, Some(&name));
        }
        let assertions = self.conditions(&content, "assert");
        if assertions.is_empty() {
            self.report(
                Diagnostic::error("Zero assert blocks")
                    .at(&block.header())
                    .detail("A check without a complete assert block would check nothing.")
                    .hint("Add an assert block with a condition and an error_message."),
            );
        }
        let data = data.map(|data| resource_name(data, Mode::Data));
        let fresh = Check { name: name.clone(), data, assertions, span: block.header() };
        let table = Table { entries: |it| &mut it.checks, span: |it: &Check| &it.span, noun: "check" };
        self.declare(table, name, fresh, |_, _| ());
    }
}

fn invalid_default(variable: &Variable, cause: &str, span: &Span) -> Diagnostic {
    Diagnostic::error("Invalid default value for variable")
        .at(span)
        .detail(format!("The default does not suit var.{}: {cause}.", variable.name))
        .hint("Change the default, or what the variable accepts.")
}
