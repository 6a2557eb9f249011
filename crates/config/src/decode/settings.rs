//! The `terraform` block.

use std::collections::BTreeMap;

use terrane_diagnostic::{Diagnostic, OrReport, Span, Spanned, did_you_mean};
use terrane_eval::evaluate_constant;
use terrane_model::ProviderSource;
use terrane_syntax::{Attribute, Block, BodySchema, Content, Expression};

use super::read::is_computed;
use super::{Decoder, Table};
use crate::statics::{constraints, provider_source, text_of};
use crate::{Backend, ComputedRequirement, Constraints, ProviderMeta, RequiredProvider, Settings};

const TERRAFORM: BodySchema = BodySchema {
    required: &[],
    optional: &["required_version", "experiments", "language"],
    blocks: &[
        ("required_providers", &[]),
        ("provider_meta", &["provider"]),
        ("backend", &["type"]),
        ("cloud", &[]),
        ("encryption", &[]),
    ],
};

const REQUIREMENT_KEYS: [&str; 3] = ["source", "version", "configuration_aliases"];

impl Decoder<'_> {
    /// Reads all the `terraform` blocks of one file.
    pub(super) fn settings<'b>(&mut self, blocks: impl Iterator<Item = &'b Block>) {
        let mut versions = Vec::new();
        for block in blocks {
            let content = block.body.content(&TERRAFORM, self.sink);
            versions.extend(content.expression("required_version").and_then(|it| self.required_version(it)));
            self.check_language(&content);
            for nested in &content.blocks {
                match &*nested.type_name.value {
                    "required_providers" => self.required_providers(nested),
                    "provider_meta" => self.provider_meta(nested),
                    _ => self.storage(nested),
                }
            }
        }
        if self.overriding && !versions.is_empty() {
            self.module.required_versions.clear();
        }
        self.module.required_versions.extend(versions);
    }

    fn constant_text(&mut self, expression: &Expression, what: &str) -> Option<Spanned<String>> {
        let value = evaluate_constant(expression).or_report(self.sink).ok()?;
        text_of(&value, expression.span(), what).or_report(self.sink).ok()
    }

    pub(super) fn required_version(&mut self, expression: &Expression) -> Option<Spanned<Constraints>> {
        let value = evaluate_constant(expression).or_report(self.sink).ok().filter(|value| !value.is_null())?;
        let text = text_of(&value, expression.span(), "version constraint");
        text.and_then(|text| constraints(&text, Constraints::parse_for_module)).or_report(self.sink).ok()
    }

    pub(super) fn provider_constraints(&mut self, expression: &Expression) -> Option<Spanned<Constraints>> {
        let text = self.constant_text(expression, "version constraint")?;
        constraints(&text, Constraints::parse_for_provider).or_report(self.sink).ok()
    }

    fn check_language(&mut self, content: &Content) {
        if let Some(edition) = content.expression("language")
            && edition.as_keyword().as_deref() != Some("TF2021")
        {
            self.report(
                Diagnostic::error("Unsupported language edition")
                    .at(edition.span())
                    .detail("TF2021 is the only edition.")
                    .hint("Write language = TF2021, or leave it out."),
            );
        }
        if let Some(experiments) = content.attribute("experiments") {
            self.report(
                Diagnostic::error("Module uses experimental features")
                    .at(&experiments.name.span)
                    .detail(
                        "Experiments exist only in Terraform's alpha releases. Optional attributes no longer need one.",
                    )
                    .hint("Remove this argument."),
            );
        }
    }

    /// `backend`, `cloud` and `encryption`.
    fn storage(&mut self, block: &Block) {
        let (module, body, span) = (&mut self.module, block.body.clone(), block.header());
        let kind = &*block.type_name.value;
        if self.overriding && kind != "encryption" {
            (module.backend, module.cloud) = (None, None);
        }
        let earlier = match (kind, &mut module.encryption) {
            ("backend", _) => {
                module.backend.replace(Backend { kind: block.labels[0].clone(), body, span }).map(|it| it.span)
            }
            ("cloud", _) => module.cloud.replace(Settings { body, span }).map(|it| it.span),
            (_, Some(base)) if self.overriding => return base.body = base.body.overridden_by(&body),
            (_, encryption) => encryption.replace(Settings { body, span }).map(|it| it.span),
        };
        if let Some(earlier) = &earlier {
            self.report_repeated(block, earlier);
        }
    }

    fn provider_meta(&mut self, block: &Block) {
        let label = &block.labels[0];
        self.is_local_name(&label.value, &label.span);
        for attribute in block.body.attributes(self.sink) {
            evaluate_constant(&attribute.value).or_report(self.sink).ok();
        }
        let source = ProviderSource::implied(&label.value);
        let fresh = ProviderMeta { source, body: block.body.clone(), span: block.header() };
        if self.overriding {
            return drop(self.module.provider_meta.insert(label.value.clone(), fresh));
        }
        let noun = "provider_meta block";
        let table = Table { entries: |it| &mut it.provider_meta, span: |it: &ProviderMeta| &it.span, noun };
        self.declare(table, label.value.clone(), fresh, |_, _| ());
    }

    fn required_providers(&mut self, block: &Block) {
        if !self.overriding
            && let Some(earlier) = self.requirements_span.replace(block.header())
        {
            self.report_repeated(block, &earlier);
        }
        for attribute in block.body.attributes(self.sink) {
            if self.is_local_name(&attribute.name.value, attribute.value.span()) {
                let required = self.required_provider(&attribute);
                self.module.required_providers.insert(attribute.name.value, required);
            }
        }
    }

    fn required_provider(&mut self, Attribute { name, value }: &Attribute) -> RequiredProvider {
        let (source, span) = (ProviderSource::implied(&name.value), value.span().clone());
        let computed = ComputedRequirement::default();
        let mut required = RequiredProvider { source, version: None, computed, aliases: Vec::new(), span };
        let Ok(items) = value.as_map() else {
            required.version = self.provider_constraints(value);
            return required;
        };
        for item in items {
            let Some(key) = self.constant_text(&item.key, "required_providers key") else { continue };
            match &*key.value {
                "source" if is_computed(&item.value) => required.computed.source = Some(item.value.clone()),
                "version" if is_computed(&item.value) => required.computed.version = Some(item.value.clone()),
                "source" => required.source = self.provider_source(&item.value).unwrap_or(required.source),
                "version" if evaluate_constant(&item.value).is_ok_and(|it| it.as_number().is_some()) => self.report(
                    Diagnostic::error("Invalid version constraint")
                        .at(item.value.span())
                        .detail("A version constraint is a string: as a number, 1.10 would be 1.1.")
                        .hint("Put it in quotes."),
                ),
                "version" => required.version = self.provider_constraints(&item.value),
                "configuration_aliases" => self.add_aliases(&item.value, &name.value, &mut required),
                other => self.report(
                    Diagnostic::error("Invalid required_providers object")
                        .at(&key.span)
                        .detail("An entry holds only source, version and configuration_aliases.")
                        .hint(
                            did_you_mean(other, REQUIREMENT_KEYS).unwrap_or("Put settings in a provider block.".into()),
                        ),
                ),
            }
        }
        required
    }

    fn provider_source(&mut self, expression: &Expression) -> Option<ProviderSource> {
        let text = self.constant_text(expression, "provider source")?;
        provider_source(&text).or_report(self.sink).ok()
    }

    fn add_aliases(&mut self, list: &Expression, local_name: &str, required: &mut RequiredProvider) {
        for entry in list.as_list().or_report(self.sink).ok().unwrap_or_default() {
            match entry.as_traversal().or_report(self.sink).ok().and_then(|_| self.provider_name(entry)) {
                Some(name) if *name.local_name != *local_name => self.report(
                    Diagnostic::error("Invalid configuration_aliases value")
                        .at(entry.span())
                        .detail(format!("This entry is for {local_name:?}, so it cannot declare {name}."))
                        .hint(format!("Write {local_name}.ALIAS.")),
                ),
                name => required.aliases.extend(name),
            }
        }
    }

    pub(super) fn check_settings(&mut self) {
        let module = &mut self.module;
        for (local_name, meta) in &mut module.provider_meta {
            if let Some(it) = module.required_providers.get(local_name) {
                meta.source = it.source.clone();
            }
        }
        if let (Some(backend), Some(cloud)) = (&module.backend, &module.cloud) {
            self.sink.report(
                Diagnostic::error("Conflicting \"cloud\" and \"backend\" blocks")
                    .at(&backend.span)
                    .detail(format!("State is kept in one place, and there is a cloud block on {}.", cloud.span))
                    .hint("Remove one of them."),
            );
        }
        self.check_names_of_providers();
    }

    fn check_names_of_providers(&mut self) {
        let mut first_names: BTreeMap<&ProviderSource, (&str, &Span)> = BTreeMap::new();
        let required = &self.module.required_providers;
        let declared = required.iter().filter(|(_, it)| it.computed.source.is_none());
        let declared = declared.map(|(name, it)| (name, &it.source, Some(&it.span)));
        let implied = self.sources.iter().filter(|(name, _)| !required.contains_key(*name));
        let implied = implied.filter(|(name, _)| {
            self.module.resources.values().any(|it| it.provider.span.is_none() && it.provider.name.local_name == **name)
        });
        for (name, source, span) in declared.chain(implied.map(|(name, source)| (name, source, None))) {
            match (first_names.get(source), span) {
                (Some((first, first_span)), _) => self.sink.report(
                    Diagnostic::warning("Duplicate required provider")
                        .at(span.unwrap_or(first_span))
                        .detail(format!("This module calls {} both {first:?} and {name:?}.", source.short()))
                        .hint("Use one local name for it, and aliases for its several configurations."),
                ),
                (None, Some(span)) => drop(first_names.insert(source, (name, span))),
                (None, None) => {}
            }
        }
    }
}
