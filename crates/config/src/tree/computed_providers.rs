//! Provider requirements that are written with `const` variables and locals.

use std::sync::Arc;

use terrane_diagnostic::{Errors, OrReport, Sink, Spanned};
use terrane_model::{Name, ProviderSource};

use crate::statics::{constraints, provider_source};
use crate::{Constraints, Module, RequiredProvider, StaticScope};

/// The module with the requirements that it has in this scope. Two calls of one folder may differ in them.
pub(super) fn with_computed_providers(mut module: Arc<Module>, scope: &StaticScope<'_>, sink: &Sink) -> Arc<Module> {
    let computed: Vec<_> = scope.module().computed_providers().collect();
    // A wrong `const` variable is reported once, where the module's calls are loaded.
    if computed.is_empty() || scope.check_constants(&Sink::ignoring()).is_err() {
        return module;
    }
    let constants = scope.of_constants();
    for (name, required) in computed {
        if let Ok((source, version)) = evaluated(required, &constants).or_report(sink) {
            Arc::make_mut(&mut module).settle_provider(name, &source, version);
        }
    }
    module
}

fn evaluated(
    required: &RequiredProvider,
    scope: &StaticScope<'_>,
) -> Result<(ProviderSource, Option<Spanned<Constraints>>), Errors> {
    let (mut source, mut version) = (required.source.clone(), required.version.clone());
    if let Some(expression) = &required.computed.source {
        // A null must not choose one of HashiCorp's providers in silence.
        let empty = || Spanned { value: String::new(), span: expression.span().clone() };
        source = provider_source(&scope.text(expression, "provider source")?.unwrap_or_else(empty))?;
    }
    if let Some(expression) = &required.computed.version
        && let Some(text) = scope.text(expression, "version constraint")?
    {
        version = Some(constraints(&text, Constraints::parse_for_provider)?);
    }
    Ok((source, version))
}

impl Module {
    pub(super) fn computed_providers(&self) -> impl Iterator<Item = (&Name, &RequiredProvider)> {
        self.required_providers.iter().filter(|(_, it)| it.computed.source.is_some() || it.computed.version.is_some())
    }

    /// Says what a local name stands for, wherever the module uses it.
    pub(super) fn settle_provider(
        &mut self,
        name: &str,
        source: &ProviderSource,
        version: Option<Spanned<Constraints>>,
    ) {
        if let Some(required) = self.required_providers.get_mut(name) {
            (required.source, required.version) = (source.clone(), version);
        }
        if let Some(meta) = self.provider_meta.get_mut(name) {
            meta.source = source.clone();
        }
        for block in self.providers.values_mut().filter(|block| *block.name.local_name == *name) {
            block.source = source.clone();
        }
        let used = self.resources.values_mut().map(|resource| &mut resource.provider);
        let imported = self.imports.iter_mut().map(|import| &mut import.provider);
        let passed = self.calls.values_mut().flat_map(|call| &mut call.providers).map(|passed| &mut passed.in_parent);
        for reference in used.chain(imported).chain(passed).filter(|it| *it.name.local_name == *name) {
            reference.source = source.clone();
        }
    }
}
