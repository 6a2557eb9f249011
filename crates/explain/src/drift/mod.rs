//! What has changed outside, and what the next apply would do about it.
//!
//! Invariant: a difference that the refresh has found is either reported or counted as noise, and a report holds no
//! sensitive value.

mod comparison;
mod neighbours;
mod sides;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

use serde::Serialize;
use terrane_config::IgnoreChanges;
use terrane_engine::{Context, Stage, Substitutes};
use terrane_model::{Action, InstanceAddress, Mode, Plan, ResourceChange, change_at};
use terrane_value::{Path, Type, Value};

use self::comparison::Subject;
use self::neighbours::Neighbourhood;
use self::sides::Sides;

#[derive(Default)]
pub struct Drift {
    /// In address order.
    pub objects: Vec<Drifted>,
    pub noise: Noise,
    /// How many objects were read.
    pub checked: usize,
    /// Planning failed, so some objects may not have been read.
    pub is_partial: bool,
}

pub struct Drifted {
    pub address: InstanceAddress,
    pub is_deleted: bool,
    pub next_apply: NextApply,
    pub differences: Vec<Difference>,
}

/// One value, or one element of a collection. A secret is an empty string that is marked as sensitive.
pub struct Difference {
    pub path: Path,
    /// Absent for what was added.
    pub before: Option<Value>,
    /// Absent for what was removed.
    pub after: Option<Value>,
    pub next_apply: NextApply,
    /// Present for [`NextApply::Change`].
    pub planned: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NextApply {
    Undo,
    Keep,
    /// To a value that is neither the old one nor the new one.
    Change,
    Recreate,
    Replace,
    Destroy,
    /// Said of an object whose differences do not all fare alike.
    Mixed,
    Unknown,
}

/// How many differences were left out, by the reason.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Noise {
    /// Null against empty, or the same thing in another spelling.
    pub equivalent: usize,
    pub computed: usize,
    pub ignored: usize,
    /// Another resource of the state looks after it, as a rule does after a part of its security group.
    pub managed_elsewhere: usize,
}

impl AddAssign for Noise {
    fn add_assign(&mut self, other: Noise) {
        self.equivalent += other.equivalent;
        self.computed += other.computed;
        self.ignored += other.ignored;
        self.managed_elsewhere += other.managed_elsewhere;
    }
}

/// `plan` is an ordinary one, with a full refresh.
pub fn drift(context: &Context, plan: &Plan) -> Drift {
    let mut drift = Drift { checked: count_checked(plan), is_partial: plan.errored, ..Drift::default() };
    let neighbourhood = Neighbourhood::of(plan);
    let mut configurations = configurations(context, plan);
    for found in &plan.drift {
        let address = &found.address;
        let change = change_at(&plan.changes, address);
        if found.action == Action::Delete {
            let next_apply = after_deletion(plan, change);
            drift.objects.push(Drifted { address: address.clone(), is_deleted: true, next_apply, differences: vec![] });
            continue;
        }
        let provider = context.providers.schema(&found.provider.source).ok();
        let schema = provider.and_then(|provider| provider.resource(Mode::Managed, &address.resource.type_name));
        let schema = schema.unwrap_or_default();
        let nothing_ignored = IgnoreChanges::Paths(Vec::new());
        let subject = Subject {
            schema: schema.widest(),
            ignored: context
                .config
                .resource(&address.block())
                .map_or(&nothing_ignored, |it| &it.lifecycle().ignore_changes),
            action: change.map(|change| change.action),
            neighbours: &neighbourhood.around(found),
        };
        let (differences, noise) = subject.compare(sides_of(found, change, configurations.remove(address)));
        drift.noise += noise;
        if let Some(next_apply) = for_whole_object(subject.action, &differences) {
            drift.objects.push(Drifted { address: address.clone(), is_deleted: false, next_apply, differences });
        }
    }
    drift
}

/// What the configuration says of each object that has changed.
fn configurations(context: &Context, plan: &Plan) -> BTreeMap<InstanceAddress, Value> {
    let mut found = BTreeMap::new();
    let blocks: BTreeSet<_> = plan.drift.iter().map(|change| change.address.block()).collect();
    let Some(stage) = Stage::new(context, plan).filter(|_| !blocks.is_empty()) else { return found };
    let rehearsal = stage.rehearse(|_, _| Substitutes::new());
    for block in &blocks {
        for instance in rehearsal.configured(block, |change| change_at(&plan.drift, &change.address).is_some()) {
            found.insert(instance.change.address.clone(), instance.config);
        }
    }
    found
}

fn count_checked(plan: &Plan) -> usize {
    let was_read = |change: &&ResourceChange| {
        change.address.resource.mode == Mode::Managed
            && change.deposed.is_none()
            && change.importing.is_none()
            && change.action != Action::Forget
            && !change.before.is_null()
            && change_at(&plan.drift, &change.address).is_none()
    };
    plan.changes.iter().filter(was_read).count() + plan.drift.len()
}

fn after_deletion(plan: &Plan, change: Option<&ResourceChange>) -> NextApply {
    match change {
        Some(change) if change.action == Action::Create => NextApply::Recreate,
        None if plan.errored => NextApply::Unknown,
        _ => NextApply::Keep,
    }
}

fn sides_of(found: &ResourceChange, change: Option<&ResourceChange>, configured: Option<Value>) -> Sides {
    let planned = match change {
        Some(change) if change.action == Action::Forget => found.after.clone(),
        Some(change) if change.action != Action::Delete => change.after.clone(),
        _ => Value::unknown(Type::Dynamic),
    };
    let configured = configured.unwrap_or(Value::null(Type::Dynamic));
    Sides { before: found.before.clone(), after: found.after.clone(), planned, configured }
}

/// It is absent if nothing differs.
fn for_whole_object(action: Option<Action>, differences: &[Difference]) -> Option<NextApply> {
    let first = differences.first()?.next_apply;
    Some(match action {
        Some(Action::Replace(_)) => NextApply::Replace,
        _ if differences.iter().all(|difference| difference.next_apply == first) => first,
        _ => NextApply::Mixed,
    })
}
