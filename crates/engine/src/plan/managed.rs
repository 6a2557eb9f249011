//! Plans an instance of a managed resource that is to exist: one that is declared, or one that is only imported.

use std::collections::BTreeMap;
use std::sync::Arc;

use terrane_diagnostic::Reported;
use terrane_model::state::Object;
use terrane_model::{Action, Importing, PlanMode, Reason, Refresh, ReplaceOrder, ResourceBlock, ResourceChange};
use terrane_provider::Remote;
use terrane_value::{Type, Value};

use super::generated::{Generated, generate};
use super::jobs::{Finding, Job, PriorObject, Standing};
use super::planner::Planner;
use super::prior::{current_prior, load_prior, refresh_prior};
use super::replace_triggers::{Fired, fired};
use crate::instance::{
    Instance, Loaded, Prior, check_connections, foresee_provisioners, import, memory_of, plan_change, store,
    validated_config,
};

pub struct ManagedJob<'j, 'a> {
    pub planner: &'j Planner<'a>,
    pub instance: &'j Instance<'j>,
    pub job: &'j Job<'a>,
    pub finding: &'j mut Finding,
}

impl<'a> ManagedJob<'_, 'a> {
    pub fn plan(mut self) -> Result<(), Reported> {
        let ManagedJob { planner, instance, job, .. } = self;
        let trusts_state = self.trusts_state();
        let mut current = self.current_object(trusts_state)?;
        instance.check_preconditions()?;
        if !planner.plans_changes(instance.block) {
            self.note_prior(current.as_ref())?;
            self.finding.value = current.map(|current| current.remote.value);
            return instance
                .check_postconditions(self.finding.value.as_ref().unwrap_or(&Value::unknown(Type::Dynamic)));
        }

        let mut change = self.change(current.as_ref())?;
        if trusts_state && change.action == Action::NoOp {
            self.finding.unrefreshed = true;
        } else if trusts_state {
            if let Some(loaded) = current {
                current = refresh_prior(planner, instance, job, loaded, None, self.finding)?;
            }
            change = self.change(current.as_ref())?;
        }
        foresee_provisioners(instance, &change);
        let action = change.action;
        let after = change.after.clone();
        self.finding.value = Some(after.clone());
        self.finding.change = Some(Box::new(change));
        self.note_prior(current.as_ref())?;

        planner.check_protection(instance, action)?;
        if matches!(action, Action::Create | Action::Replace(_)) {
            check_connections(instance, &after)?;
        }
        instance.check_postconditions(&after)
    }

    /// Whether the object is refreshed only if it would change by its stored state.
    fn trusts_state(&self) -> bool {
        let Planner { request, state, .. } = self.planner;
        let is_up_to_date = |stored: &Arc<Object>| stored.schema_version == self.instance.block.schema.version;
        request.options.refresh == Refresh::Minimal
            && self.planner.plans_changes(self.instance.block)
            && state.object(&self.job.address, None).is_some_and(is_up_to_date)
    }

    fn current_object(&mut self, trusts_state: bool) -> Result<Option<Loaded>, Reported> {
        let request = self.planner.request;
        if let Some(requested) = &self.job.import {
            let remote = import(self.instance, requested, request.adoption.is_none())?;
            return Ok(Some(Loaded { remote, stored: Arc::default() }));
        }
        if trusts_state || request.options.refresh == Refresh::Skip {
            return load_prior(self.planner, self.instance, self.job.deposed);
        }
        current_prior(self.planner, self.instance, self.job, self.finding)
    }

    /// Notes the object for the prior state, with what the configuration now says about it.
    fn note_prior(&mut self, current: Option<&Loaded>) -> Result<(), Reported> {
        let mut object = None;
        if let Some(Loaded { remote, stored }) = current {
            let base = Object {
                dependencies: self.dependencies_to_store(stored),
                create_before_destroy: self.creates_first(),
                provisioners: memory_of(self.instance.block, Some(stored)),
                ..(**stored).clone()
            };
            object = Some(store(self.instance, remote, &base)?);
        }
        self.finding.prior = Some(PriorObject { provider: self.instance.provider_address.clone(), object });
        Ok(())
    }

    fn dependencies_to_store(&self, stored: &Object) -> Arc<[ResourceBlock]> {
        let configured = || self.planner.walk.graph.stored_dependencies(self.instance.block);
        if self.finding.change.as_ref().is_some_and(|change| change.action == Action::NoOp) {
            // An apply has nothing to do for a no-op, so the plan brings its dependencies up to date.
            configured()
        } else if self.planner.request.options.refresh == Refresh::Skip || self.job.import.is_some() {
            stored.dependencies.clone()
        } else {
            merged(&stored.dependencies, &configured())
        }
    }

    fn creates_first(&self) -> bool {
        self.planner.creating_first.contains(self.instance.block.node)
    }

    fn replace_order(&self) -> ReplaceOrder {
        if self.instance.block.keeps_objects() {
            ReplaceOrder::CreateThenForget
        } else if self.creates_first() {
            ReplaceOrder::CreateFirst
        } else {
            ReplaceOrder::DeleteFirst
        }
    }

    fn change(&mut self, current: Option<&Loaded>) -> Result<ResourceChange, Reported> {
        let object = current.map(|current| &current.remote);
        let mut change = self.instance.no_change(object);
        change.moved_from = self.planner.moved_from(&self.job.address);
        change.importing = self.importing(change.before_identity.as_ref());
        let config = match self.job.standing {
            Standing::Declared { config, .. } => validated_config(self.instance, config)?,
            _ => self.generated_config(&mut change, object)?,
        };
        let order = self.replace_order();
        let tainted = current.is_some_and(|current| current.stored.tainted);
        let fired = self.fired_trigger()?;
        let is_requested = self.planner.to_replace.contains(&self.job.address);
        let forced = match fired {
            Some(_) => Some(Reason::ReplaceByTriggers),
            None => is_requested.then_some(Reason::ReplaceByRequest),
        };
        let decision = plan_change(self.instance, &config, Prior { object, tainted, forced, order })?;
        let would_be_kept = object.is_some() && !tainted && !is_requested && decision.replace_paths.is_empty();
        if would_be_kept && self.planner.request.options.mode == PlanMode::Normal {
            self.planner.walk.sink.report_all(fired.and_then(|fired| fired.advice(self.instance.block)));
        }
        // Terraform shows a replacement with the identity of the object that it replaces.
        let after_identity = match decision.action {
            Action::Replace(_) if !tainted => change.before_identity.clone(),
            _ => decision.after.identity,
        };
        Ok(ResourceChange {
            action: decision.action,
            reason: decision.reason,
            replace_paths: decision.replace_paths,
            after: decision.after.value,
            after_identity,
            private: decision.after.private,
            ..change
        })
    }

    /// The provider completes an identity of which the `import` block gave only a part.
    fn importing(&self, found_identity: Option<&Value>) -> Option<Importing> {
        let given = self.job.import.as_ref()?;
        let requested = match found_identity {
            Some(identity) if given.as_str().is_none() => identity,
            _ => given,
        };
        Some(Importing { requested: requested.clone(), generated_config: None })
    }

    /// Makes a configuration from the imported object, and notes it in the change.
    fn generated_config(&mut self, change: &mut ResourceChange, object: Option<&Remote>) -> Result<Value, Reported> {
        let instance = self.instance;
        let absent = Remote::new(instance.null());
        let object = object.unwrap_or(&absent);
        let Generated { text, written, effective } = generate(instance, object)?;
        if let Some(importing) = &mut change.importing {
            importing.generated_config = Some(text);
        }
        // What was generated is written out even if the provider refuses it, for the user to correct.
        self.finding.change = Some(Box::new(change.clone()));
        instance.accept(instance.provider.validate(instance.ty(), &written))?;
        Ok(effective)
    }

    fn fired_trigger(&self) -> Result<Option<Fired<'a>>, Reported> {
        let Standing::Declared { config, frame, .. } = self.job.standing else { return Ok(None) };
        fired(self.planner, self.instance, frame, &config.lifecycle().replace_triggered_by)
    }
}

/// Until an apply has acted on the configured dependencies, the stored ones still hold too.
fn merged(stored: &Arc<[ResourceBlock]>, configured: &Arc<[ResourceBlock]>) -> Arc<[ResourceBlock]> {
    if stored.is_empty() || stored == configured {
        return configured.clone();
    }
    let both = stored.iter().chain(configured.iter());
    let by_text: BTreeMap<_, _> = both.map(|block| (block.to_string(), block)).collect();
    by_text.into_values().cloned().collect()
}
