//! What a caller wants of a plan.

use terrane_model::{InstanceAddress, Plan, PlanMode, PlanOptions};
use terrane_value::Value;

use super::query::Query;
use crate::rules::Rules;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub options: &'a PlanOptions,
    pub adoption: Option<Adoption<'a>>,
    pub query: Option<&'a Query>,
    /// Only the state that the plan starts from is wanted, and none of its changes.
    pub is_for_state: bool,
    /// Present if the plan is one of several rounds, and so may postpone.
    pub earlier_rounds: Option<&'a [Plan]>,
}

/// The arguments of an `import` command.
#[derive(Clone, Copy)]
pub struct Adoption<'a> {
    pub address: &'a InstanceAddress,
    pub id: &'a Value,
}

impl<'a> Request<'a> {
    pub fn of(options: &'a PlanOptions) -> Request<'a> {
        Request { options, adoption: None, query: None, is_for_state: false, earlier_rounds: None }
    }

    /// The rules of the walk that refreshes and plans.
    pub fn rules(&self) -> &'static Rules {
        match self.options.mode {
            PlanMode::Normal if self.is_for_state => &Rules::PLAN_FOR_STATE,
            PlanMode::Normal => &Rules::PLAN,
            PlanMode::Destroy => &Rules::REFRESH,
            PlanMode::RefreshOnly if self.is_for_state => &Rules::REFRESH,
            PlanMode::RefreshOnly if self.options.invoke.is_empty() => &Rules::REFRESH_ONLY,
            PlanMode::RefreshOnly => &Rules::REFRESH_AND_INVOKE,
        }
    }

    /// Whether it plans changes to objects, and does not only refresh them.
    pub fn plans_changes(&self) -> bool {
        self.options.mode != PlanMode::RefreshOnly && self.options.invoke.is_empty()
    }

    pub fn is_a_round(&self) -> bool {
        self.earlier_rounds.is_some()
    }
}
