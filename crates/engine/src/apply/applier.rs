//! What the steps of one apply share, and how far each change has got.

use std::sync::OnceLock;

use terrane_config::{Repetition, Resource};
use terrane_model::{DeposedKey, Plan, PlanMode};
use terrane_value::Value;

use super::ledger::Ledger;
use crate::evaluation::{Each, Frame, block_value};
use crate::graph::Block;
use crate::id::IdVec;
use crate::steps::{ChangeId, Steps};
use crate::walk::Walk;

pub struct Applier<'a> {
    pub walk: &'a Walk<'a>,
    pub plan: &'a Plan,
    pub steps: &'a Steps<'a>,
    pub ledger: &'a Ledger<'a>,
    pub progress: IdVec<ChangeId, Progress<'a>>,
}

#[derive(Default)]
pub struct Progress<'a> {
    /// It is set when the block is expanded, if the block still makes the instance.
    pub declared: OnceLock<Declared<'a>>,
    /// Where the old object went when its replacement was made first.
    pub deposed: OnceLock<DeposedKey>,
    pub written: OnceLock<Value>,
}

/// How the configuration makes the instance of a change.
pub struct Declared<'a> {
    pub config: &'a Resource,
    pub frame: &'a Frame,
    pub each: Each,
}

impl<'a> Applier<'a> {
    pub fn new(walk: &'a Walk<'a>, plan: &'a Plan, steps: &'a Steps<'a>, ledger: &'a Ledger<'a>) -> Applier<'a> {
        Applier { walk, plan, steps, ledger, progress: steps.changes.all.map(|_| Progress::default()) }
    }

    /// What references see of an instance: the object as written, or else as planned. One that is to go is not seen.
    pub fn outcome(&self, id: ChangeId) -> Option<Value> {
        let planned = self.steps.changes[id].change.outcome()?;
        Some(self.progress[id].written.get().unwrap_or(planned).clone())
    }

    /// References never see an object that awaits deletion, except in a destroy, where providers may need it.
    pub fn block_value(&self, block: &Block, repetition: &Repetition, frame: &Frame) -> Value {
        let changes = &self.steps.changes;
        let ids =
            if self.plan.options.mode == PlanMode::Destroy { &[] } else { changes.in_module(block, &frame.address) };
        let fresh = ids.iter().map(|id| (changes[*id].change.address.key.clone(), self.outcome(*id))).collect();
        block_value(block, repetition, &frame.address, &self.plan.prior_state, fresh)
    }
}
