//! Provider configurations, each with a process of its own.

use std::sync::Arc;
use std::thread;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use terrane_config::Repetition;
use terrane_diagnostic::{Diagnostic, Source};
use terrane_model::{InstanceKey, ProviderAddress};
use terrane_provider::{Provider, Subscription};
use terrane_syntax::Body;
use terrane_value::{Marks, Type, Value, convert};

use super::instance::located;
use super::{Each, Frame, Phase, Reader, Walk};
use crate::ProviderOverride;
use crate::found::Diagnostics;
use crate::graph::{self, Block, ModuleId};

/// The configured providers. A later walk of the same command keeps those whose configuration has not changed.
#[derive(Default)]
pub struct Sessions(RwLock<FxHashMap<ProviderAddress, Session>>);

struct Session {
    config: Value,
    provider: Arc<dyn Provider>,
    _stop_on_cancel: Subscription,
}

impl Walk<'_> {
    pub(super) fn configure(&self, module: ModuleId, provider: &graph::Provider) -> Result<(), Diagnostics> {
        let repetition =
            provider.config.and_then(|config| config.for_each.clone()).map_or(Repetition::Single, Repetition::ForEach);
        let implied = Body::empty(Source::new("", "").span(0..0));
        let body = provider.config.map_or(&implied, |config| &config.body);
        // Settings may come from the environment, so an empty block says nothing that could be validated.
        if self.phase == Phase::Validate && body.is_empty() || self.context.policy.is_mocked(&provider.address) {
            return Ok(());
        }
        for frame in self.frames(module) {
            for (key, each) in self.scope(frame).instances(&repetition)?.into_iter().flatten() {
                let config = match self.context.policy.provider_override(&provider.address) {
                    Some(ProviderOverride::Settings(settings)) => settings.clone().map_err(Diagnostics::from),
                    _ => self
                        .scope(frame)
                        .with_each(&each)
                        .reading_as(Reader::Provider)
                        .decode(body, &provider.schema.block),
                };
                let started =
                    config.and_then(|config| self.start(provider, key, body, config.without_marks_deep(Marks::ALL)));
                started.map_err(|errors| about_provider(provider, errors))?;
            }
        }
        Ok(())
    }

    fn start(&self, node: &graph::Provider, key: InstanceKey, body: &Body, config: Value) -> Result<(), Diagnostics> {
        let address = node.address.with_key(key);
        let accept = |answer| {
            self.accept(answer, |problem| {
                located(problem, Some(body), &node.schema.block, node.config.map(|it| &it.span))
            })
        };
        if self.phase == Phase::Validate {
            return accept(self.session(&address)?.validate_provider(&config));
        }
        if self.sessions.0.read().get(&address).is_some_and(|session| session.config == config) {
            return Ok(());
        }
        let provider = self.acquire(|| Ok(self.context.providers.take(&address.source)?))?;
        accept(provider.validate_provider(&config))?;
        accept(provider.configure(&config))?;
        let stopped = provider.clone();
        let subscription = self.context.cancellation.on_cancel(move || drop(thread::spawn(move || stopped.stop())));
        self.sessions.0.write().insert(address, Session { config, provider, _stop_on_cancel: subscription });
        Ok(())
    }

    /// Gets a process, which may still be starting.
    pub(super) fn acquire(
        &self,
        get: impl FnOnce() -> Result<Arc<dyn Provider>, Diagnostics>,
    ) -> Result<Arc<dyn Provider>, Diagnostics> {
        match self.context.profile {
            Some(profile) => Ok(profile.watch(profile.call(|| "waiting for the provider to start".into(), get)?)),
            None => get(),
        }
    }

    pub fn session(&self, address: &ProviderAddress) -> Result<Arc<dyn Provider>, Diagnostics> {
        if self.phase == Phase::Validate || self.context.policy.is_mocked(address) {
            return self.acquire(|| Ok(self.context.providers.for_validation(&address.source)?));
        }
        let missing = || {
            Diagnostic::error("Provider instance not present")
                .detail(format!("There is no {address}."))
                .hint("Keep a provider's key in its `for_each` until an apply has destroyed the objects that use it.")
        };
        Ok(self.sessions.0.read().get(address).ok_or_else(missing)?.provider.clone())
    }

    /// The configuration that serves one instance of a block.
    pub(super) fn provider_for(
        &self,
        block: &Block,
        frame: &Frame,
        each: &Each,
    ) -> Result<ProviderAddress, Diagnostics> {
        let Some(key) = &block.provider_key else { return Ok(block.provider.clone()) };
        let inward = std::iter::successors(Some(frame), |frame| self.caller_of(frame));
        let callee = inward.take_while(|frame| frame.address.steps().len() > key.module.names().len()).last();
        let (frame, each) =
            callee.and_then(|callee| Some((self.caller_of(callee)?, &callee.each))).unwrap_or((frame, each));
        let value = self.scope(frame).with_each(each).evaluate(&key.expression)?;
        match convert(&value, &Type::String)
            .ok()
            .filter(|value| !value.has_marks())
            .as_ref()
            .and_then(InstanceKey::from_value)
        {
            _ if self.phase == Phase::Validate => Ok(block.provider.clone()),
            Some(chosen) => {
                let address = block.provider.with_key(chosen);
                let located =
                    |errors: Diagnostics| errors.into_iter().map(|error| error.at(key.expression.span())).collect();
                self.session(&address).map(|_| address).map_err(located)
            }
            None => Err(Diagnostic::error("Invalid provider instance key")
                .at(key.expression.span())
                .detail("The key must be a string that is known during the plan, and neither sensitive nor ephemeral.")
                .hint("Base it on each.key, a variable or a local.")
                .into()),
        }
    }
}

fn about_provider(provider: &graph::Provider, mut errors: Diagnostics) -> Diagnostics {
    for error in errors.iter_mut() {
        error.address = Some(provider.address.to_string());
        if provider.config.is_none() {
            error.span = None;
            let hint =
                format!("Add a provider {:?} block with the settings that it needs.", provider.address.source.name);
            error.hint.get_or_insert(hint);
        }
    }
    errors
}
