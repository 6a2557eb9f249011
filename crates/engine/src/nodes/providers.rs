//! Evaluates a `provider` block, and configures its instances side by side.

use std::sync::Arc;

use terrane_config::Repetition;
use terrane_diagnostic::{Diagnostic, Errors, Reported, Source};
use terrane_model::ProviderAddress;
use terrane_provider::Answer;
use terrane_syntax::Body;
use terrane_value::{Marks, Value};

use crate::evaluation::{BlockScope, Reader};
use crate::graph::{NodeId, NodeKind, ProviderNode};
use crate::halt::try_all;
use crate::policy::ProviderOverride;
use crate::providers::{located, unpack};
use crate::schedule::{Batch, LaneId, Remaining};
use crate::walk::Walk;

/// The instances of one provider block, each with its settings.
struct Configurations<'w> {
    walk: &'w Walk<'w>,
    provider: &'w ProviderNode<'w>,
    body: Body,
    instances: Vec<(ProviderAddress, Value)>,
}

pub fn start_provider<'w>(
    walk: &'w Walk<'w>,
    node: NodeId,
    provider: &'w ProviderNode<'w>,
) -> Result<Remaining<'w>, Reported> {
    let configurations = Configurations::evaluate(walk, node, provider)?;
    // A provider may take an unknown setting for an unset one, reach the wrong place, and find its objects gone.
    if configurations.instances.iter().any(|(_, settings)| settings.has_unknown()) {
        let span = provider.config.map(|config| &config.span);
        if let Some(wait) = walk.foresight.wait_at(node, "The settings of this provider", span) {
            return Err(walk.sink.fail(wait));
        }
        if walk.gaps().reaches(node) {
            walk.gaps().leave_idle(node);
            walk.gaps().excuse(span);
            return Ok(Remaining::Nothing);
        }
    }
    if let [(_, settings)] = &configurations.instances[..] {
        walk.lanes.join_account(&provider.address, settings, walk.context.environment);
    }
    Ok(Remaining::Parts(Arc::new(configurations)))
}

/// Configures one instance of a provider block, and says whether it is ready. With a setting that is unknown it might
/// reach the wrong place, so it is left alone.
pub fn configure_if_known(walk: &Walk, node: NodeId, address: &ProviderAddress) -> bool {
    let NodeKind::Provider(provider) = &walk.graph.nodes[node].kind else { return false };
    let Ok(all) = Configurations::evaluate(walk, node, provider) else { return false };
    let part = all.instances.iter().position(|(other, settings)| other == address && !settings.has_unknown());
    part.is_some_and(|part| all.run(part).is_ok())
}

/// Has a provider that is not configured look at the settings of its block.
pub fn validate_provider(walk: &Walk, node: NodeId, provider: &ProviderNode) -> Result<(), Reported> {
    // Settings may come from the environment, so an empty block says nothing that could be validated.
    if provider.config.is_none_or(|config| config.body.is_empty()) {
        return Ok(());
    }
    let configurations = Configurations::evaluate(walk, node, provider)?;
    try_all(&configurations.instances, |(address, settings)| {
        let process = walk.sessions.get(address);
        let outcome = process.and_then(|process| configurations.accept(process.validate_provider(settings)));
        outcome.map_err(|errors| configurations.fail(errors))
    })
}

impl<'w> Configurations<'w> {
    /// A provider that a test mocks has no instance to configure.
    fn evaluate(walk: &'w Walk<'w>, node: NodeId, provider: &'w ProviderNode<'w>) -> Result<Self, Reported> {
        let body = match provider.config {
            Some(config) => config.body.clone(),
            None => Body::empty(Source::new("", "").span(0..0)),
        };
        let mut all = Configurations { walk, provider, body, instances: Vec::new() };
        if walk.context.policy.is_mocked(&provider.address) {
            return Ok(all);
        }
        let repetition = match provider.config.and_then(|config| config.for_each.as_ref()) {
            Some(for_each) => Repetition::ForEach(for_each.clone()),
            None => Repetition::Single,
        };
        for frame in walk.values().frames_of(node) {
            for (key, each) in walk.known_instances(frame, &repetition)? {
                let settings = all.settings(walk.scope(frame).with_each(&each)).map_err(|errors| all.fail(errors))?;
                all.instances.push((provider.address.with_key(key), settings.without_marks_deep(Marks::ALL)));
            }
        }
        Ok(all)
    }

    fn settings(&self, scope: BlockScope) -> Result<Value, Errors> {
        match self.walk.context.policy.provider_override(&self.provider.address) {
            Some(ProviderOverride::Settings(settings)) => settings.clone(),
            _ => scope.reading_as(Reader::Provider).decode(&self.body, &self.provider.schema.block),
        }
    }

    /// Judges an answer of the provider, and points its problems at the block.
    fn accept(&self, answer: Answer<()>) -> Result<(), Errors> {
        let place = self.provider.config.map(|config| &config.span);
        unpack(answer, self.walk.sink, |problem| located(problem, Some(&self.body), &self.provider.schema.block, place))
    }

    fn fail(&self, errors: Errors) -> Reported {
        self.walk.sink.fail(errors.map(|error| about_provider(error, self.provider)))
    }
}

impl Batch for Configurations<'_> {
    fn parts(&self) -> usize {
        self.instances.len()
    }

    fn run(&self, part: usize) -> Result<(), Reported> {
        let (address, settings) = self.instances[part].clone();
        let outcome = self.walk.sessions.configure(address, settings, &|answer| self.accept(answer));
        outcome.map_err(|errors| self.fail(errors))
    }

    fn lane(&self) -> Option<LaneId> {
        self.walk.lanes.for_configuring()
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
