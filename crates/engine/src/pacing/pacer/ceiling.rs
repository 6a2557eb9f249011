//! The paces of one provider configuration, under the ceiling that holds for them together.

use super::calls::Verdict;
use super::pace::{Limit, Pace, Turn, USUAL};
use crate::id::{IdVec, id_type};
use crate::schedule::{Outcome, Ticket};

const HIGHEST_CEILING: f64 = 160.0;
/// How much of the ceiling a kind may take before its first answer. Calls that are slow to come back ask little.
const FIRST_SHARE: f64 = 0.2;
/// When this many kinds are late at once they probably share a bucket, which only the ceiling can ease.
const MANY_KINDS: usize = 5;

id_type! {
    pub struct KindId
}

pub struct Pacer {
    paces: IdVec<KindId, Pace>,
    ceiling: f64,
    quick: usize,
    late: usize,
    /// A failed refresh is made again, and a crowd must not be the reason why that fails too.
    has_failed: bool,
}

impl Default for Pacer {
    fn default() -> Pacer {
        Pacer { paces: IdVec::default(), ceiling: USUAL, quick: 0, late: 0, has_failed: false }
    }
}

impl Pacer {
    pub fn add_kind(&mut self) -> KindId {
        self.paces.push(Pace::default())
    }

    pub fn start(&mut self, kind: KindId, now: f64) -> Turn {
        self.review(kind, now);
        if self.is_strained() && !self.has_failed {
            self.paces[kind].start_over();
        }
        if self.is_at_ceiling(&self.paces[kind]) {
            return Turn::Later(self.paces[kind].next_deadline());
        }
        self.paces[kind].suggest_window(self.ceiling * FIRST_SHARE);
        self.paces[kind].start(now)
    }

    fn is_at_ceiling(&self, pace: &Pace) -> bool {
        if self.is_strained() {
            return self.crowd() >= self.ceiling();
        }
        // An idle kind draws on a full bucket, and the whole plan may wait for its one call.
        let room = if pace.in_flight() == 0 { USUAL as usize } else { 0 };
        !pace.is_spaced() && self.crowd() >= self.ceiling() + room
    }

    pub fn finish(&mut self, kind: KindId, call: Ticket, outcome: Outcome, now: f64) {
        self.review(kind, now);
        let is_in_use = self.crowd() * 2 >= self.ceiling();
        match self.paces[kind].finish(call, outcome, now) {
            Verdict::Quick if !self.has_failed => {
                self.quick += 1;
                // Other kinds draw on other buckets, so there is room for many more until some calls come late.
                let step = if self.late * 10 < self.quick { 5.0 } else { 0.25 };
                if is_in_use {
                    self.ceiling = (self.ceiling + step).min(HIGHEST_CEILING);
                }
            }
            Verdict::Failed => (self.has_failed, self.ceiling) = (true, USUAL),
            _ => {}
        }
    }

    /// The calls of this kind that follow must not be throttled, since their failure would be final.
    pub fn play_safe(&mut self, kind: KindId) {
        self.paces[kind].play_safe();
    }

    pub fn limit(&self, kind: KindId) -> Limit {
        self.paces[kind].limit()
    }

    pub fn in_flight(&self, kind: KindId) -> usize {
        self.paces[kind].in_flight()
    }

    /// How many calls of all kinds may be in flight.
    pub fn ceiling(&self) -> usize {
        self.ceiling as usize
    }

    fn review(&mut self, kind: KindId, now: f64) {
        let was_spaced = self.paces[kind].is_spaced();
        let newly_late = self.paces[kind].review(now);
        if !was_spaced && newly_late > 0 {
            self.late += newly_late;
            self.ceiling = (self.ceiling * 0.9_f64.powi(newly_late as i32)).max(USUAL);
        }
    }

    /// The calls that count against the ceiling. Those of a throttled kind mostly sleep, and must not keep the other
    /// kinds from their turns.
    fn crowd(&self) -> usize {
        let is_strained = self.is_strained();
        let counted = self.paces.iter().filter(|pace| is_strained || !pace.is_spaced());
        counted.map(Pace::in_flight).sum()
    }

    fn is_strained(&self) -> bool {
        self.has_failed || self.paces.iter().filter(|pace| pace.has_late_calls()).count() >= MANY_KINDS
    }
}
