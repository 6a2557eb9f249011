//! `provider` blocks, and references to them.

use terrane_diagnostic::{Diagnostic, Span};
use terrane_eval::{Subject, references};
use terrane_model::ProviderSource;
use terrane_syntax::{Block, BodySchema, Content, Expression};

use super::{Decoder, Table};
use crate::{Piece, ProviderConfig, ProviderName, ProviderReference, Repetition};

const PROVIDER: BodySchema = BodySchema {
    required: &[],
    optional: &["alias", "version", "for_each", "count", "depends_on", "source"],
    blocks: &[("lifecycle", &[]), ("locals", &[]), ("_", &[])],
};

impl Decoder<'_> {
    pub(super) fn provider(&mut self, block: &Block) -> Option<ProviderName> {
        let label = &block.labels[0];
        if !self.is_local_name(&label.value, &label.span) {
            return None;
        }
        let (content, body) = self.split(block, &PROVIDER);
        self.refuse_reserved(&content, &["count", "depends_on", "source", "lifecycle", "locals"], "provider");
        let alias = self.text(&content, "alias");
        if let Some(alias) = &alias {
            self.check_name(&alias.value, &alias.span, "provider alias");
        }
        let name = ProviderName { local_name: label.value.clone(), alias: alias.map(|alias| alias.value.into()) };
        let fresh = ProviderConfig {
            name: name.clone(),
            source: self.module.provider_source(&label.value),
            body: body.clone(),
            version: None,
            for_each: None,
            span: block.header(),
        };
        // A default configuration exists even without a block, so an override needs no base for it.
        if self.overriding && name.alias.is_none() {
            self.module.providers.entry(name.clone()).or_insert_with(|| fresh.clone());
        }
        let noun = "provider configuration";
        let table = Table { entries: |it| &mut it.providers, span: |it: &ProviderConfig| &it.span, noun };
        self.declare(table, name.clone(), fresh, |this, provider| {
            this.set_body(&mut provider.body, body);
            this.fill_provider(&content, provider);
        });
        Some(name)
    }

    fn fill_provider(&mut self, content: &Content, provider: &mut ProviderConfig) {
        if let Some(version) = content.expression("version") {
            self.report(
                Diagnostic::warning("Version constraints inside provider configuration blocks are deprecated")
                    .at(version.span())
                    .detail("The constraint still applies.")
                    .hint("Move it to required_providers, in the terraform block."),
            );
            provider.version = self.provider_constraints(version);
        }
        let Some(for_each) = content.expression("for_each") else { return };
        if provider.name.alias.is_none() {
            self.report(
                Diagnostic::error("Alias required when using \"for_each\"")
                    .at(for_each.span())
                    .detail("A default provider configuration is always a single one.")
                    .hint("Give this block an alias."),
            );
        }
        for reference in references(for_each).named {
            if matches!(reference.subject, Subject::Resource { .. } | Subject::Module { .. }) {
                self.report(crate::statics::too_late(&reference));
            }
        }
        provider.for_each = Some(for_each.clone());
    }

    pub(super) fn is_local_name(&mut self, name: &str, span: &Span) -> bool {
        let hint = match name.parse::<ProviderSource>() {
            Ok(source) if *source.name == *name => return true,
            Ok(source) => format!("Write {:?}.", source.name),
            Err(_) => "Use only lower-case letters, digits and single dashes between them.".into(),
        };
        self.report(
            Diagnostic::error("Invalid provider local name")
                .at(span)
                .detail(format!("{name:?} cannot name a provider."))
                .hint(hint),
        );
        false
    }

    /// The default configuration of the provider that is named as the type begins.
    pub(super) fn implied_provider(&mut self, type_name: &str) -> ProviderReference {
        let local_name = type_name.split('_').next().filter(|prefix| !prefix.is_empty()).unwrap_or(type_name);
        let (local_name, source) = match self.sources.get_key_value(local_name) {
            Some((local_name, source)) => (local_name.clone(), source.clone()),
            None => {
                let source = self.module.provider_source(local_name);
                self.sources.insert(local_name.into(), source.clone());
                (local_name.into(), source)
            }
        };
        ProviderReference { name: ProviderName { local_name, alias: None }, source, key: None, span: None }
    }

    pub(super) fn provider_reference(&mut self, expression: &Expression) -> Option<ProviderReference> {
        let pieces = Piece::all_of(&self.unquoted(expression, "references")).unwrap_or_default();
        let (local_name, alias, key) = match &pieces[..] {
            [Piece::Name(name)] => (name, None, None),
            [Piece::Name(name), Piece::Name(alias)] => (name, Some(alias), None),
            [Piece::Name(name), Piece::Name(alias), Piece::Key(key)] => (name, Some(alias), Some(key)),
            _ => {
                self.report(invalid_reference(expression));
                return None;
            }
        };
        self.is_local_name(local_name, expression.span()).then(|| ProviderReference {
            name: ProviderName { local_name: local_name.clone(), alias: alias.cloned() },
            source: self.module.provider_source(local_name),
            key: key.cloned(),
            span: Some(expression.span().clone()),
        })
    }

    /// A reference where no key is allowed.
    pub(super) fn provider_name(&mut self, expression: &Expression) -> Option<ProviderName> {
        let reference = self.provider_reference(expression)?;
        if reference.key.is_some() {
            self.report(invalid_reference(expression));
        }
        Some(reference.name)
    }

    pub(super) fn check_providers(&mut self) {
        let module = &self.module;
        let resources = module.resources.values().map(|it| (&it.provider, &it.repetition));
        let passed =
            module.calls.values().flat_map(|call| call.providers.iter().map(|it| (&it.in_parent, &call.repetition)));
        let without_spaces = |it: &Expression| it.span().text().split_whitespace().collect::<String>();
        for (reference, repetition) in resources.chain(passed) {
            let theirs = module.providers.get(&reference.name).and_then(|provider| provider.for_each.as_ref());
            if let (Some(theirs), Repetition::ForEach(ours)) = (theirs, repetition)
                && without_spaces(theirs) == without_spaces(ours)
                && !references(ours).named.is_empty()
            {
                self.sink.report(
                    Diagnostic::warning("Provider configuration for_each matches its user's")
                        .at(ours.span())
                        .detail("Dropping a key would remove the provider instance that its objects need for their deletion.")
                        .hint("Let this for_each be a subset of the provider's, and drop keys from it first."),
                );
            }
        }
    }
}

fn invalid_reference(expression: &Expression) -> Diagnostic {
    Diagnostic::error("Invalid provider configuration reference")
        .at(expression.span())
        .detail("A provider's local name is required here, with or without an alias. It cannot be computed.")
        .hint("Write it as in aws or aws.west.")
}
