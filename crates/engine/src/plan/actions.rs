//! Which actions an apply will invoke.

use terrane_config::ActionTrigger;
use terrane_diagnostic::Diagnostic;
use terrane_model::{Action, ActionInvocation, InstanceAddress, InstanceKey, Mode, Target, Trigger, TriggerEvent};
use terrane_value::{Marks, PathStep, Type, Value, convert};

use super::jobs::Role;
use super::planner::Planner;
use crate::found::Diagnostics;
use crate::graph::{Graph, NodeId};
use crate::schedule::Outcome;
use crate::walk::{Instance, Walk, all};

/// An instance of an action, with its configuration as the walk has evaluated it.
pub struct ActionCall<'a> {
    pub instance: Instance<'a>,
    pub config: Value,
}

impl<'a> ActionCall<'a> {
    pub fn find(walk: &'a Walk<'a>, address: &InstanceAddress) -> Result<ActionCall<'a>, Diagnostics> {
        let found = walk.graph.configured_block(&address.block()).zip(walk.frame_at(&address.module)).and_then(
            |(node, frame)| {
                let path: Vec<_> = address.key.to_value().map(PathStep::Index).into_iter().collect();
                let is_keyed = walk.graph.block(node)?.config?.repetition.expression().is_some();
                let value = walk.value(node, frame).get_path(&path).filter(|_| is_keyed != path.is_empty())?;
                let [config, provider_key] = value.elements()? else { return None };
                Some((
                    walk.graph.block(node)?,
                    config.clone(),
                    InstanceKey::from_value(provider_key).unwrap_or_default(),
                ))
            },
        );
        let (block, config, key) = found.ok_or_else(|| no_such_action(address))?;
        Ok(ActionCall { instance: walk.stored_instance(block, address.clone(), block.provider.with_key(key))?, config })
    }
}

fn no_such_action(address: &dyn std::fmt::Display) -> Diagnostic {
    Diagnostic::error("No such action")
        .detail(format!("The configuration declares no action {address}."))
        .hint("Write action.TYPE.NAME, with a key if the block has `count` or `for_each`.")
}

pub fn check_invoked(graph: &Graph, invoked: &[Target]) -> Diagnostics {
    let is_action = |target: &Target| {
        let block = target.clone().into_instance().ok().map(|address| address.block());
        block.is_some_and(|block| block.resource.mode == Mode::Action && graph.configured_block(&block).is_some())
    };
    invoked.iter().filter(|target| !is_action(target)).map(|target| no_such_action(target)).collect()
}

impl Planner<'_> {
    /// For `-invoke`. An action without a key stands for all its instances.
    pub(super) fn plan_invoked(&self) -> Outcome {
        let plan_all = |address: InstanceAddress| {
            let (node, frame) = self
                .walk
                .graph
                .configured_block(&address.block())
                .zip(self.walk.frame_at(&address.module))
                .ok_or_else(|| no_such_action(&address))?;
            let config = self.walk.graph.block(node).and_then(|block| block.config).filter(|_| address.key.is_none());
            let keys = match config {
                Some(config) => self
                    .walk
                    .scope(frame)
                    .instances(&config.repetition)?
                    .into_iter()
                    .flatten()
                    .map(|(key, _)| key)
                    .collect(),
                None => vec![address.key.clone()],
            };
            keys.into_iter().try_for_each(|key| self.plan_invocation(&InstanceAddress { key, ..address.clone() }, None))
        };
        all(self
            .request
            .options
            .invoke
            .iter()
            .filter_map(|it| it.clone().into_instance().ok())
            .map(|it| self.walk.ok(plan_all(it))))
    }

    pub(super) fn plan_triggers(&self, node: NodeId) -> Outcome {
        let Some((block, jobs)) = self.walk.graph.block(node).zip(self.jobs(node)) else { return Ok(()) };
        let plan_job = |job: &super::jobs::Job| {
            let (Role::Declared(frame, each), Some(change), Some(config)) = (&job.role, job.change(), block.config)
            else {
                return Ok(());
            };
            let events = match change.action {
                Action::Create | Action::Replace(_) => [TriggerEvent::BeforeCreate, TriggerEvent::AfterCreate],
                Action::Update => [TriggerEvent::BeforeUpdate, TriggerEvent::AfterUpdate],
                _ => return Ok(()),
            };
            let instance = self.walk.declared_instance(block, frame, job.address.key.clone(), each.clone())?;
            let mut triggers = config.lifecycle().action_triggers.iter().enumerate();
            triggers.try_for_each(|(index, trigger)| self.plan_trigger(&instance, index, trigger, events))
        };
        all(jobs.jobs.iter().map(|job| self.walk.ok(plan_job(job))))
    }

    fn plan_trigger(
        &self,
        instance: &Instance,
        block_index: usize,
        trigger: &ActionTrigger,
        events: [TriggerEvent; 2],
    ) -> Result<(), Diagnostics> {
        for event in events.into_iter().filter(|event| trigger.events.contains(event)) {
            if !holds(instance, trigger)? {
                break;
            }
            for (list_index, action) in trigger.actions.iter().enumerate() {
                let cause = Trigger { resource: instance.address.clone(), event, block_index, list_index };
                let located = |errors: Diagnostics| {
                    errors.into_iter().map(|it| it.or_at(action.expression.span())).collect::<Diagnostics>()
                };
                self.plan_invocation(&instance.referred(action)?, Some(cause)).map_err(located)?;
            }
        }
        Ok(())
    }

    fn plan_invocation(&self, address: &InstanceAddress, trigger: Option<Trigger>) -> Result<(), Diagnostics> {
        let ActionCall { instance, config } = ActionCall::find(self.walk, address)?;
        instance.accept(instance.provider.plan_action(instance.ty(), &config.without_marks_deep(Marks::ALL)))?;
        let lasting = config.transform(&mut |_, it| {
            if it.marks().contains(Marks::EPHEMERAL) { Value::null(it.ty().clone()) } else { it }
        });
        let config = instance.remarked(&lasting, &lasting);
        self.invocations.lock().push(ActionInvocation {
            address: address.clone(),
            provider: instance.provider_address,
            config,
            trigger,
        });
        Ok(())
    }
}

fn holds(instance: &Instance, trigger: &ActionTrigger) -> Result<bool, Diagnostics> {
    let Some(condition) = &trigger.condition else { return Ok(true) };
    convert(&instance.scope().evaluate(condition)?, &Type::Bool).ok().and_then(|value| value.as_bool()).ok_or_else(
        || {
            Diagnostic::error("Invalid action trigger condition")
                .at(condition.span())
                .detail("It must be true or false, and known during the plan.")
                .hint("Base it on variables or on configured arguments.")
                .into()
        },
    )
}
