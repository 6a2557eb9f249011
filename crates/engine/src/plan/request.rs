//! What a caller wants of a plan.

use terrane_model::{InstanceAddress, Plan, PlanMode, PlanOptions};
use terrane_value::Value;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub options: &'a PlanOptions,
    pub adoption: Option<Adoption<'a>>,
    /// Present if the plan is one of several rounds, and so may postpone.
    pub earlier_rounds: Option<&'a [Plan]>,
}

/// The arguments of an `import` command.
#[derive(Clone, Copy)]
pub struct Adoption<'a> {
    pub address: &'a InstanceAddress,
    pub id: &'a Value,
}

impl Request<'_> {
    /// Whether it plans changes to objects, and does not only refresh them.
    pub fn plans_changes(&self) -> bool {
        self.options.mode != PlanMode::RefreshOnly && self.options.invoke.is_empty()
    }

    pub fn is_a_round(&self) -> bool {
        self.earlier_rounds.is_some()
    }
}
