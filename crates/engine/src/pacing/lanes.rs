//! Sorts the jobs of a walk into lanes, and lets each start when its limit or its pacer allows.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use terrane_environment::Environment;
use terrane_model::{Event, Name, Observer, Operation, ProviderAddress, ProviderSource};
use terrane_value::Value;

use super::accounts::{Accounts, SharedPacer};
use super::pacer::{KindId, Turn};
use super::parallelism::{Overall, Parallelism};
use crate::id::IdVec;
use crate::schedule::{Admission, Entry, LaneId, Outcome, Ticket};

/// Each call in flight has a thread.
const MOST_PACED_IN_FLIGHT: usize = 256;
/// A lane is looked at this often even during a long pause, so that an interrupt is seen.
const LONGEST_WAIT: Duration = Duration::from_millis(250);
/// No walk hears of another root's call that has ended, so it asks a shared pacer this often.
const WAIT_FOR_OTHER_ROOTS: Duration = Duration::from_millis(10);

/// What a job asks of its provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    Refresh,
    /// Plans objects whose early refresh has failed. If that fails again, so does the plan.
    SecondRefresh,
    /// Reads a data source, or changes an object.
    Call(Operation),
    /// Such as planning, which seldom asks a cloud.
    Other,
}

/// The state of a paced lane at one moment, for a profile.
#[derive(Clone)]
pub struct LimitSample {
    pub time: Instant,
    pub provider: ProviderAddress,
    pub type_name: Name,
    pub verb: &'static str,
    /// Whether the sample was taken because a call had started, and not because one had ended.
    pub is_start: bool,
    pub in_flight: usize,
    pub window: usize,
    pub ceiling: usize,
    /// Starts a second, while the calls are spaced.
    pub rate: Option<f64>,
}

pub struct Lanes<'a> {
    parallelism: &'a Parallelism,
    accounts: Option<&'a Accounts>,
    observer: &'a dyn Observer,
    origin: Instant,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    ids: FxHashMap<LaneKey, LaneId>,
    lanes: IdVec<LaneId, Lane>,
    pacers: FxHashMap<ProviderAddress, SharedPacer>,
    paced_in_flight: usize,
    /// Present if a profile wants them.
    samples: Option<Vec<LimitSample>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum LaneKey {
    Configuring,
    Limited(ProviderSource),
    Paced(Subject),
}

/// One kind of call to one provider block.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Subject {
    provider: ProviderAddress,
    type_name: Name,
    verb: &'static str,
}

enum Lane {
    Fixed { free: usize },
    Paced { subject: Subject, pacer: SharedPacer, kind: KindId },
}

impl<'a> Lanes<'a> {
    pub fn new(
        parallelism: &'a Parallelism,
        accounts: Option<&'a Accounts>,
        observer: &'a dyn Observer,
        keeps_samples: bool,
    ) -> Lanes<'a> {
        let table = Table { samples: keeps_samples.then(Vec::new), ..Table::default() };
        let origin = accounts.map_or_else(Instant::now, |accounts| accounts.origin);
        Lanes { parallelism, accounts, observer, origin, table: Mutex::new(table) }
    }

    /// Has a provider block share its pacer with the other roots that reach the same account, if there are others.
    pub fn join_account(&self, provider: &ProviderAddress, settings: &Value, environment: &Environment) {
        if let Some(accounts) = self.accounts {
            self.table.lock().pacers.insert(provider.clone(), accounts.pacer(&provider.source, settings, environment));
        }
    }

    /// Providers start apart from the slots, so that one can finish its work, and end, while others are starting.
    pub fn for_configuring(&self) -> Option<LaneId> {
        match self.parallelism.overall {
            Overall::Fixed(_) => None,
            _ => Some(self.table.lock().fixed(LaneKey::Configuring, Parallelism::USUAL_SLOTS)),
        }
    }

    /// A job that gets no lane takes a slot.
    pub fn for_job(&self, provider: &ProviderAddress, type_name: &Name, purpose: Purpose) -> Option<LaneId> {
        if let Some(&limit) = self.parallelism.by_provider.get(&*provider.source.name) {
            return Some(self.table.lock().fixed(LaneKey::Limited(provider.source.clone()), limit));
        }
        let paces_reads = self.parallelism.hastens_reads(&provider.source);
        let paces_writes = self.parallelism.overall == Overall::Auto;
        let verb = match purpose {
            Purpose::Refresh | Purpose::SecondRefresh if paces_reads => "refresh",
            Purpose::Call(Operation::Read) if paces_reads => "read",
            Purpose::Call(Operation::Create) if paces_writes => "create",
            Purpose::Call(Operation::Update) if paces_writes => "update",
            Purpose::Call(Operation::Delete) if paces_writes => "delete",
            _ => return None,
        };
        let table = &mut *self.table.lock();
        let lane = table.paced(Subject { provider: provider.clone(), type_name: type_name.clone(), verb });
        if purpose == Purpose::SecondRefresh
            && let Lane::Paced { pacer, kind, .. } = &table.lanes[lane]
        {
            pacer.lock().pacer.play_safe(*kind);
        }
        Some(lane)
    }

    pub fn take_samples(&self) -> Vec<LimitSample> {
        self.table.lock().samples.take().unwrap_or_default()
    }

    fn now(&self) -> f64 {
        self.origin.elapsed().as_secs_f64()
    }

    fn time_to_ask(&self, seconds: f64) -> Instant {
        (self.origin + Duration::from_secs_f64(seconds)).min(Instant::now() + LONGEST_WAIT)
    }
}

impl Admission for Lanes<'_> {
    fn enter(&self, lane: LaneId) -> Entry {
        let table = &mut *self.table.lock();
        let (subject, pacer, kind) = match &mut table.lanes[lane] {
            Lane::Fixed { free: 0 } => return Entry::Later(None),
            Lane::Fixed { free } => {
                *free -= 1;
                return Entry::Now(Ticket::default());
            }
            Lane::Paced { .. } if table.paced_in_flight == MOST_PACED_IN_FLIGHT => return Entry::Later(None),
            Lane::Paced { subject, pacer, kind } => (&*subject, &*pacer, *kind),
        };
        let (turn, limit) = {
            let pacer = &mut pacer.lock().pacer;
            (pacer.start(kind, self.now()), pacer.limit(kind))
        };
        match turn {
            Turn::Now(ticket) => {
                table.paced_in_flight += 1;
                table.sample(lane, true);
                Entry::Now(ticket)
            }
            Turn::Later(time) => {
                if let Some(rate) = limit.rate {
                    self.observer.observe(&Event::Throttled { type_name: &subject.type_name, rate });
                }
                let own = time.map(|seconds| self.time_to_ask(seconds));
                let for_others = self.accounts.map(|_| Instant::now() + WAIT_FOR_OTHER_ROOTS);
                Entry::Later(own.into_iter().chain(for_others).min())
            }
        }
    }

    fn leave(&self, lane: LaneId, ticket: Ticket, outcome: Outcome) {
        let table = &mut *self.table.lock();
        match &mut table.lanes[lane] {
            Lane::Fixed { free } => *free += 1,
            Lane::Paced { pacer, kind, .. } => {
                pacer.lock().pacer.finish(*kind, ticket, outcome, self.now());
                table.paced_in_flight -= 1;
                table.sample(lane, false);
            }
        }
    }
}

impl Table {
    fn fixed(&mut self, key: LaneKey, limit: usize) -> LaneId {
        *self.ids.entry(key).or_insert_with(|| self.lanes.push(Lane::Fixed { free: limit }))
    }

    fn paced(&mut self, subject: Subject) -> LaneId {
        *self.ids.entry(LaneKey::Paced(subject.clone())).or_insert_with(|| {
            let pacer = self.pacers.entry(subject.provider.clone()).or_default().clone();
            let kind = pacer.lock().kind(&subject.type_name, subject.verb);
            self.lanes.push(Lane::Paced { subject, pacer, kind })
        })
    }

    fn sample(&mut self, lane: LaneId, is_start: bool) {
        let (Some(samples), Lane::Paced { subject, pacer, kind }) = (&mut self.samples, &self.lanes[lane]) else {
            return;
        };
        let Subject { provider, type_name, verb } = subject.clone();
        let pacer = &pacer.lock().pacer;
        let limit = pacer.limit(*kind);
        samples.push(LimitSample {
            time: Instant::now(),
            provider,
            type_name,
            verb,
            is_start,
            in_flight: pacer.in_flight(*kind),
            window: limit.window,
            ceiling: pacer.ceiling(),
            rate: limit.rate,
        });
    }
}
