//! The jobs that could run, and the choice of the next one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::admission::{Entry, LaneId, Ticket};
use super::work::{Batch, Schedule};
use crate::id::{Id, IdVec};

/// The highest rank comes first, and among equals the lowest id. A node stays until its last part has started.
type Line<I> = BinaryHeap<(u32, Reverse<I>)>;

pub struct Queue<'a, 'w, I, N, E> {
    schedule: &'a Schedule<'a, I, N, E>,
    nodes: IdVec<I, NodeState<'w>>,
    unfinished: usize,
    for_slots: Line<I>,
    taken_slots: usize,
    lanes: FxHashMap<LaneId, Lane<I>>,
    /// The lanes in which jobs wait, in the order of their turns.
    turns: Vec<LaneId>,
    /// Present while every one of those has said to wait.
    refusal: Option<Refusal>,
}

struct Lane<I> {
    line: Line<I>,
    waiting: usize,
    running: usize,
}

impl<I: Id> Lane<I> {
    fn empty() -> Lane<I> {
        Lane { line: Line::new(), waiting: 0, running: 0 }
    }

    /// No lane is left idle, since much may wait for its one job. Beyond that, the lanes are to end together.
    fn urgency(&self) -> (usize, Option<u32>) {
        let backlog = (self.waiting * 100).checked_div(self.running).unwrap_or(usize::MAX);
        (backlog, self.line.peek().map(|(rank, _)| *rank))
    }
}

struct Refusal {
    until: Option<Instant>,
}

#[derive(Default)]
struct NodeState<'w> {
    /// How many of its predecessors are not done.
    waits_for: usize,
    batch: Option<RunningBatch<'w>>,
}

struct RunningBatch<'w> {
    batch: Arc<dyn Batch + 'w>,
    started: usize,
    succeeded: usize,
}

pub struct Job<'w, I> {
    pub node: I,
    /// Without one, the job is to start the node.
    pub part: Option<(Arc<dyn Batch + 'w>, usize)>,
    pub place: Place,
}

#[derive(Clone, Copy)]
pub enum Place {
    Slot,
    Lane(LaneId, Ticket),
}

impl<'a, 'w, I: Id, N, E> Queue<'a, 'w, I, N, E> {
    pub fn new(schedule: &'a Schedule<'a, I, N, E>) -> Self {
        let mut queue = Queue {
            schedule,
            nodes: schedule.graph.table(),
            unfinished: 0,
            for_slots: Line::new(),
            taken_slots: 0,
            lanes: FxHashMap::default(),
            turns: Vec::new(),
            refusal: None,
        };
        let is_selected = |node: &I| schedule.selected.contains(*node);
        for node in schedule.graph.ids().filter(is_selected) {
            queue.unfinished += 1;
            queue.nodes[node].waits_for = schedule.graph.predecessors(node).filter(is_selected).count();
            if queue.nodes[node].waits_for == 0 {
                queue.for_slots.push(queue.place_in_line(node));
            }
        }
        queue
    }

    fn place_in_line(&self, node: I) -> (u32, Reverse<I>) {
        ((self.schedule.rank)(node), Reverse(node))
    }

    /// Slots come first, since what runs in them is mostly quick, and may add to the lanes.
    pub fn next(&mut self) -> Option<Job<'w, I>> {
        if self.has_job_for_a_slot() {
            self.taken_slots += 1;
            return take(&mut self.for_slots, &mut self.nodes, Place::Slot);
        }
        if self.may_ask_lanes() { self.next_in_a_lane() } else { None }
    }

    fn next_in_a_lane(&mut self) -> Option<Job<'w, I>> {
        self.turns.sort_by_cached_key(|id| Reverse(self.lanes[id].urgency()));
        let mut until = None;
        for position in 0..self.turns.len() {
            match self.schedule.lanes.enter(self.turns[position]) {
                Entry::Now(ticket) => return self.take_turn(position, ticket),
                Entry::Later(time) => until = until.into_iter().chain(time).min(),
            }
        }
        self.refusal = Some(Refusal { until });
        None
    }

    fn take_turn(&mut self, position: usize, ticket: Ticket) -> Option<Job<'w, I>> {
        self.refusal = None;
        let id = self.turns.remove(position);
        let lane = self.lanes.get_mut(&id)?;
        lane.waiting -= 1;
        lane.running += 1;
        if lane.waiting > 0 {
            self.turns.push(id);
        }
        take(&mut lane.line, &mut self.nodes, Place::Lane(id, ticket))
    }

    fn may_ask_lanes(&self) -> bool {
        match &self.refusal {
            Some(Refusal { until }) => until.is_some_and(|until| Instant::now() >= until),
            None => !self.turns.is_empty(),
        }
    }

    fn has_job_for_a_slot(&self) -> bool {
        !self.for_slots.is_empty() && self.taken_slots < self.schedule.slots
    }

    /// Whether `next` may have a job to give.
    pub fn is_worth_asking(&self) -> bool {
        self.has_job_for_a_slot() || self.may_ask_lanes()
    }

    /// When a lane may open, even if no job ends.
    pub fn next_opening(&self) -> Option<Instant> {
        self.refusal.as_ref()?.until
    }

    pub fn vacate(&mut self, place: Place) {
        match place {
            Place::Slot => self.taken_slots -= 1,
            Place::Lane(id, _) => {
                self.lanes.entry(id).and_modify(|lane| lane.running -= 1);
                self.refusal = None;
            }
        }
    }

    pub fn add_parts(&mut self, node: I, batch: Arc<dyn Batch + 'w>) {
        let place = self.place_in_line(node);
        if let Some(id) = batch.lane() {
            let lane = self.lanes.entry(id).or_insert_with(Lane::empty);
            if lane.waiting == 0 {
                self.turns.push(id);
                self.refusal = None;
            }
            lane.waiting += batch.parts();
            lane.line.push(place);
        } else {
            self.for_slots.push(place);
        }
        self.nodes[node].batch = Some(RunningBatch { batch, started: 0, succeeded: 0 });
    }

    /// Counts a part that has succeeded, and tells whether all of the node's parts now have.
    pub fn count_success(&mut self, node: I) -> bool {
        let Some(running) = &mut self.nodes[node].batch else { return false };
        running.succeeded += 1;
        if running.succeeded < running.batch.parts() {
            return false;
        }
        self.nodes[node].batch = None;
        true
    }

    pub fn complete(&mut self, node: I) {
        let schedule = self.schedule;
        self.unfinished -= 1;
        (schedule.done)(node);
        for next in schedule.graph.successors(node).filter(|next| schedule.selected.contains(*next)) {
            self.nodes[next].waits_for -= 1;
            if self.nodes[next].waits_for == 0 {
                self.for_slots.push(self.place_in_line(next));
            }
        }
    }

    /// Drops the jobs that have not started.
    pub fn clear(&mut self) {
        self.for_slots.clear();
        for lane in self.lanes.values_mut() {
            *lane = Lane { running: lane.running, ..Lane::empty() };
        }
        self.turns.clear();
        self.refusal = None;
    }

    pub fn is_empty(&self) -> bool {
        self.for_slots.is_empty() && self.turns.is_empty()
    }

    pub fn is_complete(&self) -> bool {
        self.unfinished == 0
    }
}

fn take<'w, I: Id>(line: &mut Line<I>, nodes: &mut IdVec<I, NodeState<'w>>, place: Place) -> Option<Job<'w, I>> {
    let &(_, Reverse(node)) = line.peek()?;
    let Some(running) = &mut nodes[node].batch else {
        line.pop();
        return Some(Job { node, part: None, place });
    };
    let part = Some((running.batch.clone(), running.started));
    running.started += 1;
    if running.started == running.batch.parts() {
        line.pop();
    }
    Some(Job { node, part, place })
}
