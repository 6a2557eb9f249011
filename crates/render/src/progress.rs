//! What the events of a run add up to: counts of changes, and the calls still under way.

use std::collections::HashMap;
use std::iter::Sum;
use std::time::{Duration, Instant};

use terrane_model::{
    Action, DeposedKey, EphemeralOperation, Event, InstanceAddress, ObjectId, Operation, Plan, PlanMode,
};

const REMINDER_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub added: usize,
    pub changed: usize,
    pub destroyed: usize,
    pub imported: usize,
    pub invoked: usize,
}

impl Tally {
    pub fn of_plan(plan: &Plan) -> Tally {
        let mut tally = Tally { invoked: plan.invocations.len(), ..Tally::default() };
        for change in &plan.changes {
            tally.imported += usize::from(change.importing.is_some());
            tally.added += usize::from(matches!(change.action, Action::Create | Action::Replace(_)));
            tally.changed += usize::from(change.action == Action::Update);
            tally.destroyed += usize::from(change.action.deletes());
        }
        tally
    }

    pub fn count(&mut self, event: &Event) {
        match event {
            Event::Finished { operation: Operation::Create, failed: false, .. } => self.added += 1,
            Event::Finished { operation: Operation::Update, failed: false, .. } => self.changed += 1,
            Event::Finished { operation: Operation::Delete, failed: false, .. } => self.destroyed += 1,
            Event::Imported { .. } => self.imported += 1,
            Event::ActionFinished { error: None, .. } => self.invoked += 1,
            _ => {}
        }
    }

    /// What follows `Plan: `.
    pub(crate) fn planned(&self) -> String {
        let Tally { added, changed, destroyed, imported, invoked } = self;
        let imports = if *imported > 0 { format!("{imported} to import, ") } else { String::new() };
        let actions = if *invoked > 0 { format!(" Actions: {invoked} to invoke.") } else { String::new() };
        format!("{imports}{added} to add, {changed} to change, {destroyed} to destroy.{actions}")
    }

    pub(crate) fn applied(&self, mode: PlanMode) -> String {
        let Tally { added, changed, destroyed, imported, invoked } = self;
        if mode == PlanMode::Destroy {
            return format!("Destroy complete! Resources: {destroyed} destroyed.");
        }
        let imports = if *imported > 0 { format!("{imported} imported, ") } else { String::new() };
        let actions = if *invoked > 0 { format!(" Actions: {invoked} invoked.") } else { String::new() };
        format!("Apply complete! Resources: {imports}{added} added, {changed} changed, {destroyed} destroyed.{actions}")
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Tally>>(tallies: I) -> Tally {
        tallies.fold(Tally::default(), |sum, next| Tally {
            added: sum.added + next.added,
            changed: sum.changed + next.changed,
            destroyed: sum.destroyed + next.destroyed,
            imported: sum.imported + next.imported,
            invoked: sum.invoked + next.invoked,
        })
    }
}

/// A provider call that is reported when it starts, while it lasts and when it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Call {
    Resource(Operation),
    Ephemeral(EphemeralOperation),
}

pub(crate) struct Words {
    pub verb: &'static str,
    pub starting: &'static str,
    pub noun: &'static str,
}

impl Call {
    pub(crate) fn words(self) -> Words {
        let (verb, starting, noun) = match self {
            Call::Resource(Operation::Create) => ("create", "Creating", "Creation"),
            Call::Resource(Operation::Read) => ("read", "Reading", "Read"),
            Call::Resource(Operation::Update) => ("update", "Modifying", "Modifications"),
            Call::Resource(Operation::Delete) => ("delete", "Destroying", "Destruction"),
            Call::Ephemeral(EphemeralOperation::Open) => ("open", "Opening", "Opening"),
            Call::Ephemeral(EphemeralOperation::Renew) => ("renew", "Renewing", "Renewal"),
            Call::Ephemeral(EphemeralOperation::Close) => ("close", "Closing", "Closing"),
        };
        Words { verb, starting, noun }
    }
}

/// A call that has been running long enough to say so.
#[derive(Clone, Debug)]
pub struct Overdue {
    pub(crate) address: InstanceAddress,
    pub(crate) deposed: Option<DeposedKey>,
    pub(crate) call: Call,
    /// As in `id=i-123`.
    pub(crate) id: Option<String>,
    pub(crate) elapsed: Duration,
}

/// The calls under way. The caller keeps the time.
#[derive(Default)]
pub struct Pending(HashMap<(InstanceAddress, Option<DeposedKey>), (Instant, Overdue)>);

impl Pending {
    pub fn observe(&mut self, event: &Event, now: Instant) {
        match *event {
            Event::Started { address, deposed, operation, id } => {
                self.start(address, deposed, Call::Resource(operation), id, now);
            }
            Event::EphemeralStarted { address, operation } => {
                self.start(address, None, Call::Ephemeral(operation), None, now)
            }
            Event::Finished { address, deposed, .. } => drop(self.0.remove(&(address.clone(), deposed))),
            Event::EphemeralFinished { address, .. } => drop(self.0.remove(&(address.clone(), None))),
            _ => {}
        }
    }

    fn start(
        &mut self,
        address: &InstanceAddress,
        deposed: Option<DeposedKey>,
        call: Call,
        id: Option<ObjectId>,
        now: Instant,
    ) {
        let id = id.map(|id| format!("{}={}", id.attribute, id.value));
        let overdue = Overdue { address: address.clone(), deposed, call, id, elapsed: Duration::ZERO };
        self.0.insert((address.clone(), deposed), (now, overdue));
    }

    /// The calls that have run for another ten seconds since they were last returned. Ask about once a second.
    pub fn overdue(&mut self, now: Instant) -> Vec<Overdue> {
        let mut due = Vec::new();
        for (started, call) in self.0.values_mut() {
            let intervals = now.duration_since(*started).as_secs() / REMINDER_INTERVAL.as_secs();
            let elapsed = REMINDER_INTERVAL * intervals as u32;
            if elapsed > call.elapsed {
                call.elapsed = elapsed;
                due.push(call.clone());
            }
        }
        due.sort_by(|a, b| a.address.cmp(&b.address));
        due
    }
}

/// To the nearest second, as in `1h2m3s`.
pub(crate) fn duration(elapsed: Duration) -> impl std::fmt::Display {
    let seconds = whole_seconds(elapsed);
    std::fmt::from_fn(move |f| match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, 0, seconds) => write!(f, "{seconds}s"),
        (0, minutes, seconds) => write!(f, "{minutes}m{seconds}s"),
        (hours, minutes, seconds) => write!(f, "{hours}h{minutes}m{seconds}s"),
    })
}

pub(crate) fn whole_seconds(elapsed: Duration) -> u64 {
    (elapsed + Duration::from_millis(500)).as_secs()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Style, text};

    #[test]
    fn a_slow_call_is_mentioned_every_ten_seconds_until_it_ends() {
        let (address, start, mut pending) = (&"a.b[0]".parse().unwrap(), Instant::now(), Pending::default());
        let (operation, id) = (Operation::Delete, Some(ObjectId { attribute: "id", value: "x" }));
        pending.observe(&Event::Started { address, deposed: None, operation, id }, start);
        let mut at = |seconds| -> String {
            pending
                .overdue(start + Duration::from_secs(seconds))
                .iter()
                .map(|it| text::overdue(it, Style::PLAIN))
                .collect()
        };
        assert_eq!([at(9), at(10), at(11)], ["", "a.b[0]: Still destroying... [id=x, 00m10s elapsed]\n", ""]);
        assert_eq!(at(71), "a.b[0]: Still destroying... [id=x, 01m10s elapsed]\n");
        let elapsed = Duration::ZERO;
        pending.observe(&Event::Finished { address, deposed: None, operation, id, elapsed, failed: true }, start);
        assert!(pending.overdue(start + Duration::from_secs(99)).is_empty());
    }

    #[test]
    fn durations_are_rounded_to_seconds() {
        for (millis, expected) in [(499, "0s"), (1500, "2s"), (60_000, "1m0s"), (3_723_000, "1h2m3s")] {
            assert_eq!(duration(Duration::from_millis(millis)).to_string(), expected);
        }
    }
}
