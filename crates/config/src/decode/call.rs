//! `module`.

use std::collections::BTreeMap;

use terrane_diagnostic::{Diagnostic, OrReport, Spanned};
use terrane_model::Name;
use terrane_syntax::{Block, BodySchema, Expression};
use terrane_value::{Type, Value};

use super::{Decoder, Table};
use crate::{ModuleCall, PassedProvider, Repetition};

const CALL: BodySchema = BodySchema {
    required: &["source"],
    optional: &["source", "version", "count", "for_each", "depends_on", "providers"],
    blocks: &[("lifecycle", &[]), ("locals", &[]), ("provider", &["type"]), ("_", &[])],
};

const LIFECYCLE: BodySchema = BodySchema { optional: &["enabled"], ..BodySchema::EMPTY };

pub(super) fn empty_call(name: &Name, block: &Block) -> ModuleCall {
    ModuleCall {
        name: name.clone(),
        source: Expression::literal(Value::unknown(Type::String), block.header()),
        version: None,
        arguments: BTreeMap::new(),
        providers: Vec::new(),
        repetition: Repetition::Single,
        depends_on: Vec::new(),
        span: block.header(),
        missing_span: block.body.missing_item_span(),
    }
}

impl Decoder<'_> {
    pub(super) fn call(&mut self, block: &Block) {
        let name = self.name(block, "module");
        let fresh = empty_call(&name, block);
        let table = Table { entries: |it| &mut it.calls, span: |it: &ModuleCall| &it.span, noun: "module call" };
        self.declare(table, name, fresh, |this, call| this.fill_call(block, call));
    }

    fn fill_call(&mut self, block: &Block, call: &mut ModuleCall) {
        let (content, rest) =
            self.split(block, &if self.overriding { BodySchema { required: &[], ..CALL } } else { CALL });
        self.refuse_reserved(&content, &["locals", "provider"], "module");
        call.arguments.extend(rest.attributes(self.sink).into_iter().map(|it| (it.name.value.clone(), it)));
        if let Some(source) = content.expression("source") {
            call.source = source.clone();
        }
        call.version = content.expression("version").cloned().or(call.version.take());
        let passed = content.expression("providers").map(|map| self.passed_providers(map));
        if let Some(passed) = passed.filter(|passed| !passed.is_empty()) {
            call.providers = passed;
        }
        self.set_depends_on(&content, &mut call.depends_on);
        let lifecycle = self.single(&content, "lifecycle").map(|it| it.body.content(&LIFECYCLE, self.sink));
        self.set_repetition(&content, lifecycle.as_ref().and_then(|it| it.expression("enabled")), &mut call.repetition);
    }

    pub(super) fn passed_providers(&mut self, map: &Expression) -> Vec<PassedProvider> {
        let mut passed: Vec<PassedProvider> = Vec::new();
        for item in map.as_map().or_report(self.sink).ok().unwrap_or_default() {
            let (in_child, in_parent) = (self.provider_name(&item.key), self.provider_reference(&item.value));
            let (Some(name), Some(in_parent)) = (in_child, in_parent) else { continue };
            let span = item.key.span().clone();
            match passed.iter().find(|earlier| earlier.in_child.value == name) {
                Some(earlier) => self.report(
                    Diagnostic::error("Duplicate provider address")
                        .at(&span)
                        .detail(format!("{name} is already given a configuration on {}.", earlier.in_child.span))
                        .hint("Remove one of the two entries."),
                ),
                None => passed.push(PassedProvider { in_child: Spanned { value: name, span }, in_parent }),
            }
        }
        passed
    }
}
