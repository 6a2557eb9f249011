//! Whether a call and the module that it calls fit together.

use terrane_diagnostic::{Diagnostic, Guesses, Sink, Span, did_you_mean};

use super::ModuleNode;
use crate::{Module, ModuleCall, PassedProvider, ProviderName};

/// What is amiss in any module but the root.
pub(super) fn check_child(module: &Module, sink: &Sink) {
    for block in module.providers.values().filter(|block| block.body.is_empty()) {
        sink.report(
            Diagnostic::warning("Redundant empty provider block")
                .at(&block.span)
                .detail("An empty block was once how a module said that its caller would pass this configuration.")
                .hint(
                    "Remove it, and list the provider in required_providers, with any alias in configuration_aliases.",
                ),
        );
    }
}

/// A key chooses among the instances of a block in its own module, so this needs no provider to be installed.
pub(super) fn check_provider_keys(module: &Module, sink: &Sink) {
    let used = module.resources.values().map(|resource| &resource.provider);
    let passed = module.calls.values().flat_map(|call| &call.providers).map(|passed| &passed.in_parent);
    for reference in used.chain(passed).chain(module.imports.iter().map(|import| &import.provider)) {
        let Some(place) = &reference.span else { continue };
        let name = &reference.name;
        let has_instances = module.providers.get(name).is_some_and(|block| block.for_each.is_some());
        let mistake = match (has_instances, &reference.key) {
            (true, None) => Diagnostic::error("Missing provider instance key")
                .detail(format!("{name} has for_each, so it stands for several configurations."))
                .hint(format!("Choose one, as in {name}[each.key].")),
            (false, Some(_)) => Diagnostic::error("Unexpected provider instance key")
                .detail(format!("This module has no block for {name} with for_each, so there is nothing to choose."))
                .hint("Correct the provider's name, or remove the key."),
            _ => continue,
        };
        sink.report(mistake.at(place));
    }
}

pub(super) fn check_call(parent: &Module, call: &ModuleCall, child: &ModuleNode, repeated: Option<&Span>, sink: &Sink) {
    check_arguments(call, child, sink);
    for passed in &call.providers {
        check_passed(parent, passed, child, sink);
    }
    let is_passed = |name: &ProviderName| call.providers.iter().any(|passed| passed.in_child.value == *name);
    for alias in child.module.required_providers.values().flat_map(|required| &required.aliases) {
        if !is_passed(alias) && !configures(&child.module, alias) {
            sink.report(
                Diagnostic::error("Missing required provider configuration")
                    .at(&call.span)
                    .detail(format!("{} lists {alias} in its configuration_aliases.", child.path))
                    .hint(format!("Pass it one, with providers = {{ {alias} = … }}.")),
            );
        }
    }
    if let Some(span) = repeated
        && let Some(own) = child.module.providers.values().find(|block| !block.body.is_empty())
    {
        sink.report(
            Diagnostic::error("Module is incompatible with count, for_each, and depends_on")
                .at(span)
                .detail(format!("{} configures a provider of its own, on {}.", child.path, own.span))
                .hint("Move that provider block to the root module, and pass it down if it has an alias."),
        );
    }
}

fn configures(module: &Module, name: &ProviderName) -> bool {
    module.providers.get(name).is_some_and(|block| !block.body.is_empty())
}

fn check_arguments(call: &ModuleCall, child: &ModuleNode, sink: &Sink) {
    let variables = &child.module.variables;
    for (name, variable) in variables {
        if variable.is_secret()
            && let Some(argument) = call.arguments.get(name)
        {
            terrane_eval::conceal_if_literal(&argument.value);
        }
        if variable.default.is_none() && !call.arguments.contains_key(name) {
            sink.report(
                Diagnostic::error("Missing required argument")
                    .at(&call.missing_span)
                    .detail(format!("The variable {name:?} of {} has no default.", child.path))
                    .hint(format!("Add {name} = … to this call.")),
            );
        }
    }
    let guesses = Guesses::default();
    for (name, argument) in call.arguments.iter().filter(|(name, _)| !variables.contains_key(*name)) {
        sink.report(
            Diagnostic::error("Unsupported argument")
                .at(&argument.name.span)
                .detail(format!("{} has no variable named {name:?}.", child.path))
                .hint(
                    guesses
                        .make(|| did_you_mean(name, variables.keys()))
                        .unwrap_or("Remove it, or declare it in that module.".into()),
                ),
        );
    }
}

fn check_passed(parent: &Module, passed: &PassedProvider, child: &ModuleNode, sink: &Sink) {
    let (theirs, ours, span) = (&passed.in_child.value, &passed.in_parent, &passed.in_child.span);
    let undefined = |name: &ProviderName, place: &dyn std::fmt::Display| {
        Diagnostic::warning("Reference to undefined provider")
            .at(span)
            .detail(format!("{name} is not declared in {place}, so it is taken to be one of HashiCorp's providers."))
            .hint("List it in required_providers there, with any alias in configuration_aliases.")
    };
    if configures(&child.module, theirs) {
        sink.report(
            Diagnostic::error("Cannot override provider configuration")
                .at(span)
                .detail(format!("{} has a provider block of its own for {theirs}.", child.path))
                .hint("Remove that block, or this entry."),
        );
    }
    let required = child.module.required_providers.get(&theirs.local_name);
    if !required.is_some_and(|required| theirs.alias.is_none() || required.aliases.contains(theirs)) {
        sink.report(undefined(theirs, &child.path));
    } else if ours.name.alias.is_none()
        && !parent.required_providers.contains_key(&ours.name.local_name)
        && !configures(parent, &ours.name)
    {
        sink.report(undefined(&ours.name, &"this module"));
    }
    let expected = child.module.provider_source(&theirs.local_name);
    if expected != ours.source {
        let (given, expected) = (ours.source.short(), expected.short());
        sink.report(
            Diagnostic::error("Provider type mismatch")
                .at(ours.span.as_ref().unwrap_or(span))
                .detail(format!("{} is {given} here, but {theirs} is {expected} in {}.", ours.name, child.path))
                .hint("Give the provider the same source in the required_providers of both modules."),
        );
    }
}
