//! Evaluates a `provider` block, and configures each of its instances.

use terrane_config::Repetition;
use terrane_diagnostic::{Diagnostic, Errors, Reported, Source};
use terrane_model::ProviderAddress;
use terrane_provider::Answer;
use terrane_syntax::Body;
use terrane_value::{Marks, Value};

use crate::evaluation::{BlockScope, Reader};
use crate::graph::{ModuleId, ProviderNode};
use crate::policy::ProviderOverride;
use crate::providers::{located, unpack};
use crate::walk::Walk;

/// Judges an answer of the provider, and points its problems at the block.
type Accept<'a> = &'a dyn Fn(Answer<()>) -> Result<(), Errors>;

pub fn configure(walk: &Walk, module: ModuleId, provider: &ProviderNode) -> Result<(), Reported> {
    for_each_configuration(walk, module, provider, |address, config, accept| {
        walk.sessions.configure(address, config, accept)
    })
}

/// Hands `work` the address and the settings of each instance of a provider, unless a test mocks it.
pub fn for_each_configuration(
    walk: &Walk,
    module: ModuleId,
    provider: &ProviderNode,
    work: impl Fn(ProviderAddress, Value, Accept) -> Result<(), Errors>,
) -> Result<(), Reported> {
    if walk.context.policy.is_mocked(&provider.address) {
        return Ok(());
    }
    let repetition = match provider.config.and_then(|config| config.for_each.as_ref()) {
        Some(for_each) => Repetition::ForEach(for_each.clone()),
        None => Repetition::Single,
    };
    let body = match provider.config {
        Some(config) => &config.body,
        None => &Body::empty(Source::new("", "").span(0..0)),
    };
    let place = provider.config.map(|config| &config.span);
    let accept =
        |answer| unpack(answer, walk.sink, |problem| located(problem, Some(body), &provider.schema.block, place));
    let fail = |errors: Errors| walk.sink.fail(errors.map(|error| about_provider(error, provider)));
    for frame in walk.values().frames(module) {
        for (key, each) in walk.known_instances(frame, &repetition)? {
            let config = settings(walk, provider, body, walk.scope(frame).with_each(&each)).map_err(fail)?;
            work(provider.address.with_key(key), config.without_marks_deep(Marks::ALL), &accept).map_err(fail)?;
        }
    }
    Ok(())
}

fn settings(walk: &Walk, provider: &ProviderNode, body: &Body, scope: BlockScope) -> Result<Value, Errors> {
    match walk.context.policy.provider_override(&provider.address) {
        Some(ProviderOverride::Settings(settings)) => settings.clone(),
        _ => scope.reading_as(Reader::Provider).decode(body, &provider.schema.block),
    }
}

/// A configuration that is only implied has no place to point at.
fn about_provider(error: Diagnostic, provider: &ProviderNode) -> Diagnostic {
    let mut error = error.about(&provider.address);
    if provider.config.is_none() {
        error.span = None;
        let name = &provider.address.source.name;
        error.hint.get_or_insert(format!("Add a provider {name:?} block with the settings that it needs."));
    }
    error
}
