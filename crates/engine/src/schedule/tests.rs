use std::panic;
use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use terrane_diagnostic::{Diagnostic, Reported, Sink};
use terrane_model::{ModuleInstance, Target};

use super::admission::{Admission, Entry, LaneId, Outcome, Ticket};
use super::pool::run_schedule;
use super::work::{Batch, Remaining, Schedule, Start};
use crate::digraph::Digraph;
use crate::halt::{Halt, Postponement, Postponements};
use crate::id::Id;

/// Lets `width` jobs into the lanes at once. If that is more than one, each is first told to come back in a moment.
#[derive(Default)]
struct Turnstile {
    width: usize,
    inside: Mutex<usize>,
    has_refused: Mutex<bool>,
    entered: Mutex<Vec<usize>>,
}

impl Admission for Turnstile {
    fn enter(&self, lane: LaneId) -> Entry {
        let mut inside = self.inside.lock();
        if *inside == self.width {
            return Entry::Later(None);
        }
        if self.width > 1 && !std::mem::replace(&mut *self.has_refused.lock(), true) {
            return Entry::Later(Some(Instant::now() + Duration::from_millis(1)));
        }
        *self.has_refused.lock() = false;
        *inside += 1;
        self.entered.lock().push(lane.position());
        Entry::Now(Ticket::default())
    }

    fn leave(&self, _: LaneId, _: Ticket, _: Outcome) {
        *self.inside.lock() -= 1;
    }
}

fn run(edges: &[(u32, u32)], slots: usize, start: Start<'_, '_, usize>) -> Result<(), Halt> {
    run_with_lanes(edges, slots, &Turnstile::default(), start)
}

fn run_with_lanes(
    edges: &[(u32, u32)],
    slots: usize,
    lanes: &Turnstile,
    start: Start<'_, '_, usize>,
) -> Result<(), Halt> {
    let graph = Digraph::of_edges(edges);
    let schedule = Schedule {
        graph: &graph,
        selected: &graph.ids().collect(),
        rank: &|_| 0,
        slots,
        lanes,
        done: &|_| {},
        stopped: &|| false,
        short_handed: &|_, error| panic!("{error}"),
    };
    run_schedule(&schedule, start)
}

fn failure() -> Halt {
    Sink::ignoring().fail(Diagnostic::error("wrong")).into()
}

#[test]
fn a_failure_holds_back_only_what_waits_for_it() {
    let ran = Mutex::new(Vec::new());
    let outcome = run(&[(0, 1), (1, 2), (0, 3)], 1, &|node| {
        ran.lock().push(node);
        if node == 1 { Err(failure()) } else { Ok(Remaining::Nothing) }
    });
    assert_eq!(outcome, Err(failure()));
    assert_eq!(ran.into_inner(), [0, 1, 3]);
}

#[test]
fn a_run_counts_as_postponed_only_if_nothing_has_failed() {
    let postponement = Postponement { target: Target::Module(ModuleInstance::root()), error: Diagnostic::error("") };
    let postponed = Halt::Postponed(Postponements::default().add(postponement));
    for (halts, expected) in
        [([postponed, postponed], postponed), ([postponed, failure()], failure()), ([failure(), postponed], failure())]
    {
        assert_eq!(run(&[(0, 2), (1, 2)], 1, &|node| Err(halts[node])), Err(expected));
    }
}

/// Its eight parts end only if they run in parties of the barrier's size.
struct Meeting(Barrier, Option<LaneId>);

fn meeting(party: usize, lane: Option<usize>) -> Result<Remaining<'static>, Halt> {
    Ok(Remaining::Parts(Arc::new(Meeting(Barrier::new(party), lane.map(LaneId::at)))))
}

impl Batch for Meeting {
    fn parts(&self) -> usize {
        8
    }

    fn run(&self, _: usize) -> Result<(), Reported> {
        self.0.wait();
        Ok(())
    }

    fn lane(&self) -> Option<LaneId> {
        self.1
    }
}

#[test]
fn parts_fill_every_slot() {
    assert_eq!(run(&[(0, 1)], 4, &|_| meeting(4, None)), Ok(()));
}

#[test]
fn parts_in_a_lane_need_no_slot_and_start_when_their_time_has_come() {
    let lanes = Turnstile { width: 8, ..Turnstile::default() };
    assert_eq!(run_with_lanes(&[(0, 1)], 1, &lanes, &|_| meeting(8, Some(0))), Ok(()));
    assert_eq!((lanes.entered.lock().len(), *lanes.inside.lock()), (16, 0));
}

#[test]
fn lanes_take_turns() {
    // The way in is blocked until both lanes have a line: node 2 starts after the others, in the one slot.
    let lanes = Turnstile { width: 1, inside: Mutex::new(1), ..Turnstile::default() };
    let start = |node| match node {
        0 | 1 => meeting(1, Some(node)),
        2 => {
            *lanes.inside.lock() = 0;
            Ok(Remaining::after(Some(LaneId::at(2)), || Ok(()))?)
        }
        _ => Ok(Remaining::Nothing),
    };
    assert_eq!(run_with_lanes(&[(0, 3), (1, 3), (2, 3)], 1, &lanes, &start), Ok(()));
    let mut entered = lanes.entered.into_inner();
    entered.retain(|lane| *lane != 2);
    assert!(entered.len() == 16 && entered.windows(2).all(|pair| pair[0] != pair[1]), "{entered:?}");
}

#[test]
fn a_panic_reaches_the_caller_and_strands_no_thread() {
    let start = |node| if node == 2 { panic!() } else { Ok(Remaining::Nothing) };
    assert!(panic::catch_unwind(|| run(&[(0, 1), (0, 2), (0, 3)], 3, &start)).is_err());
}
