//! Plans a declared instance of a managed resource.

use std::sync::Arc;

use terrane_config::{KeyedReference, Piece};
use terrane_diagnostic::Diagnostic;
use terrane_model::state::Object;
use terrane_model::{Action, Importing, Reason, Refresh, ReplaceOrder, ResourceBlock, ResourceChange, change_at};
use terrane_value::{Marks, Path, PathStep, Type, Value};

use super::change::{Prior, plan_change};
use super::jobs::{Finding, Job, Pending, Role};
use super::planner::Planner;
use crate::apply::{check_connections, memory_of, read_provisioners_files};
use crate::found::Diagnostics;
use crate::graph::NodeId;
use crate::object::config_from_state;
use crate::walk::{Instance, Loaded};

impl Planner<'_> {
    pub(super) fn plan_managed(
        &self,
        instance: &Instance,
        node: NodeId,
        job: &Job,
        finding: &mut Finding,
    ) -> Result<(), Diagnostics> {
        let trusts_state = self.trusts_state(instance, job);
        let mut current = self.current(instance, job, trusts_state, finding)?;
        instance.preconditions()?;
        if !self.plans_changes() {
            self.keep(instance, node, job, current.as_ref(), finding)?;
            finding.value = current.map(|current| current.remote.value);
            return instance.postconditions(finding.value.as_ref().unwrap_or(&Value::unknown(Type::Dynamic)));
        }
        let mut change = self.change(instance, node, job, current.as_ref(), finding)?;
        finding.unrefreshed = trusts_state && change.action == Action::NoOp;
        if trusts_state && !finding.unrefreshed {
            current = self.refresh(instance, job, current, finding)?;
            change = self.change(instance, node, job, current.as_ref(), finding)?;
        }
        read_provisioners_files(instance, &change);
        let (action, after) = (change.action, change.after.clone());
        (finding.value, finding.change) = (Some(after.clone()), Some(Box::new(change)));
        self.keep(instance, node, job, current.as_ref(), finding)?;
        self.check_protection(instance, action)?;
        if matches!(action, Action::Create | Action::Replace(_)) {
            check_connections(instance, &after)?;
        }
        instance.postconditions(&after)
    }

    /// Whether the object is refreshed only if it would change by its stored state.
    fn trusts_state(&self, instance: &Instance, job: &Job) -> bool {
        let is_up_to_date = |stored: &Arc<Object>| stored.schema_version == instance.block.schema.version;
        self.request.options.refresh == Refresh::Minimal
            && self.plans_changes()
            && self.state.object(&job.address, None).is_some_and(is_up_to_date)
    }

    fn current(
        &self,
        instance: &Instance,
        job: &Job,
        trusts_state: bool,
        finding: &mut Finding,
    ) -> Result<Option<Loaded>, Diagnostics> {
        if let Some(requested) = &job.import {
            let remote = instance.import(requested, self.request.adoption.is_none())?;
            return Ok(Some(Loaded { remote, stored: Arc::default() }));
        }
        let loaded = self.load(instance, job)?;
        if trusts_state || self.request.options.refresh == Refresh::Skip {
            Ok(loaded)
        } else {
            self.refresh(instance, job, loaded, finding)
        }
    }

    /// Notes the object for the prior state, with what the configuration now says about it.
    fn keep(
        &self,
        instance: &Instance,
        node: NodeId,
        job: &Job,
        current: Option<&Loaded>,
        finding: &mut Finding,
    ) -> Result<(), Diagnostics> {
        let configured = self.jobs(node).map(|jobs| jobs.dependencies.clone()).unwrap_or_default();
        let store = |Loaded { remote, stored }: &Loaded| {
            let dependencies = match &finding.change {
                // An apply has nothing to do for a no-op, so the plan brings its dependencies up to date.
                Some(change) if change.action == Action::NoOp => configured,
                _ if self.request.options.refresh == Refresh::Skip || job.import.is_some() => {
                    stored.dependencies.clone()
                }
                _ => merged(&stored.dependencies, &configured),
            };
            let (create_before_destroy, provisioners) =
                (self.creates_first[node.index()], memory_of(instance.block, Some(stored)));
            instance.store(remote, &Object { dependencies, create_before_destroy, provisioners, ..(**stored).clone() })
        };
        finding.stored = Some((instance.provider_address.clone(), current.map(store).transpose()?));
        Ok(())
    }

    /// The stored object of a job, upgraded.
    pub(super) fn load(&self, instance: &Instance, job: &Job) -> Result<Option<Loaded>, Diagnostics> {
        let Some(stored) = self.state.object(&job.address, job.deposed) else { return Ok(None) };
        let loaded = match self.moves.origin(&job.address, &instance.provider_address) {
            Some(origin) => instance.load(&instance.adopt(stored, &origin)?),
            None => instance.load(stored),
        }?;
        Ok(Some(loaded).filter(|loaded| !loaded.remote.value.is_null()))
    }

    /// Reads an object again, and notes any drift.
    pub(super) fn refresh(
        &self,
        instance: &Instance,
        job: &Job,
        loaded: Option<Loaded>,
        finding: &mut Finding,
    ) -> Result<Option<Loaded>, Diagnostics> {
        let Some(Loaded { remote: before, stored }) = loaded else { return Ok(None) };
        let remote = instance.refresh(&before, job.deposed)?;
        let moved_from = self.moves.earlier_address(&job.address).cloned();
        let action = match () {
            () if remote.value.is_null() => Action::Delete,
            () if remote.value != before.value => Action::Update,
            () => Action::NoOp,
        };
        if job.deposed.is_none() && (action != Action::NoOp || moved_from.is_some() && !self.plans_changes()) {
            let (after, no_change) = (remote.value.clone(), instance.no_change(Some(&before)));
            finding.drift = Some(Box::new(ResourceChange {
                action,
                moved_from,
                after,
                before_identity: None,
                after_identity: None,
                ..no_change
            }));
        }
        Ok((action != Action::Delete).then_some(Loaded { remote, stored }))
    }

    fn change(
        &self,
        instance: &Instance,
        node: NodeId,
        job: &Job,
        current: Option<&Loaded>,
        finding: &mut Finding,
    ) -> Result<ResourceChange, Diagnostics> {
        let object = current.map(|current| &current.remote);
        let mut change = instance.no_change(object);
        change.moved_from = self.moves.earlier_address(&job.address).cloned();
        // The provider completes an identity of which the block gave only a part.
        let in_full = |given: &Value| {
            change.before_identity.as_ref().filter(|_| given.as_str().is_none()).unwrap_or(given).clone()
        };
        change.importing =
            job.import.as_ref().map(|given| Importing { requested: in_full(given), generated_config: None });
        let config = match (&job.role, &mut change.importing) {
            (Role::Generated, Some(importing)) => {
                let config = importing.generated_config.insert(generate_config(instance, &change.before)?).clone();
                // What was generated is written out even if the provider refuses it, for the user to correct.
                finding.change = Some(Box::new(change.clone()));
                instance.accept(instance.provider.validate(instance.ty(), &config.without_marks_deep(Marks::ALL)))?;
                config
            }
            _ => instance.validated_config()?,
        };
        let order =
            if self.creates_first[node.index()] { ReplaceOrder::CreateFirst } else { ReplaceOrder::DeleteFirst };
        let tainted = current.is_some_and(|current| current.stored.tainted);
        let decision =
            plan_change(instance, &config, Prior { object, tainted, forced: self.forced(instance, node)?, order })?;
        let (action, reason, replace_paths, after) =
            (decision.action, decision.reason, decision.replace_paths, decision.after);
        Ok(ResourceChange {
            action,
            reason,
            replace_paths,
            after: after.value,
            // Terraform shows a replacement with the identity of the object that it replaces.
            after_identity: match action {
                Action::Replace(_) if !tainted => change.before_identity.clone(),
                _ => after.identity,
            },
            private: after.private,
            ..change
        })
    }

    fn forced(&self, instance: &Instance, node: NodeId) -> Result<Option<Reason>, Diagnostics> {
        for trigger in instance.block.config.iter().flat_map(|config| &config.lifecycle().replace_triggered_by) {
            if self.fires(instance, node, trigger)? {
                return Ok(Some(Reason::ReplaceByTriggers));
            }
        }
        Ok(self.request.options.replace.contains(&instance.address).then_some(Reason::ReplaceByRequest))
    }

    fn fires(&self, instance: &Instance, node: NodeId, trigger: &KeyedReference) -> Result<bool, Diagnostics> {
        let graph = self.walk.graph;
        let target = graph.modules[graph.nodes[node].module].resources.get(&trigger.resource);
        let (jobs, module) = (target.and_then(|target| self.jobs(*target)), &instance.address.module);
        let modifies = |change: &&ResourceChange| matches!(change.action, Action::Update | Action::Replace(_));
        // What an earlier round has applied has no jobs, but still sets off its triggers.
        let applied = self.rounds.applied(module, &trigger.resource);
        if trigger.key.is_none() && trigger.rest.is_empty() {
            let pending = jobs.and_then(|jobs| jobs.pending().get(module));
            return Ok(pending == Some(&Pending::UpdateOrReplace) || applied.iter().any(|it| modifies(&it)));
        }
        let address = instance.referred(trigger)?;
        if jobs.is_some_and(|jobs| jobs.declared.binary_search(&address).is_err() && jobs.current(&address).is_none()) {
            let error = Diagnostic::error("Invalid replace_triggered_by expression").at(trigger.expression.span());
            return Err(error
                .detail(format!("There is no instance {address}."))
                .hint("Use a key that the block has.")
                .into());
        }
        let planned = jobs.and_then(|jobs| jobs.current(&address)?.change());
        let change = planned.or_else(|| change_at(applied, &address)).filter(modifies);
        let step = |piece: &Piece| match piece {
            Piece::Name(name) => Ok(PathStep::Attribute(name.clone())),
            Piece::Key(key) => instance.scope().evaluate(key).map(PathStep::Index),
        };
        let path = trigger.rest.iter().map(step).collect::<Result<Path, _>>()?;
        Ok(change
            .is_some_and(|change| path.is_empty() || change.before.get_path(&path) != change.after.get_path(&path)))
    }

    /// The walk before a destroy only refreshes, so what it would replace does not matter.
    pub(super) fn check_protection(&self, instance: &Instance, action: Action) -> Result<(), Diagnostic> {
        if self.request.options.mode == terrane_model::PlanMode::Normal {
            instance.check_protection(action)
        } else {
            Ok(())
        }
    }
}

fn generate_config(instance: &Instance, object: &Value) -> Result<Value, Diagnostics> {
    if !instance.block.capabilities.generates_config {
        return Ok(config_from_state(instance.schema(), object));
    }
    let config =
        instance.accept(instance.provider.generate_config(instance.ty(), &object.without_marks_deep(Marks::ALL)))?;
    instance.conforming(&config).map(|()| instance.remarked(&config, object))
}

/// Until an apply has acted on the configured dependencies, the stored ones still hold too.
fn merged(stored: &Arc<[ResourceBlock]>, configured: &Arc<[ResourceBlock]>) -> Arc<[ResourceBlock]> {
    if stored.is_empty() || stored == configured {
        return configured.clone();
    }
    let by_text: std::collections::BTreeMap<_, _> =
        stored.iter().chain(configured.iter()).map(|it| (it.to_string(), it)).collect();
    by_text.into_values().cloned().collect()
}
