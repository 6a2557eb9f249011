//! The calls of one kind, each judged against the time that such a call usually takes.

use std::collections::VecDeque;

use crate::schedule::{Outcome, Ticket};

/// What chance and a busy processor may add to a quick call.
const JITTER: f64 = 0.15;
/// Less than the shortest pause that providers make before they retry.
const PAUSE: f64 = 0.6;
/// Calls that are quicker than this wait for the processor and not for a cloud, so more at once gain nothing.
const LOCAL: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Quick,
    /// It speaks neither for more calls nor for fewer.
    Fair,
    /// It has taken so long that it was probably throttled. It may still be running.
    Late,
    Failed,
}

impl Verdict {
    pub fn is_trouble(self) -> bool {
        matches!(self, Verdict::Late | Verdict::Failed)
    }
}

#[derive(Clone, Copy)]
pub struct Judged {
    pub start: f64,
    pub verdict: Verdict,
}

#[derive(Clone, Copy)]
struct Call {
    id: Ticket,
    start: f64,
    verdict: Option<Verdict>,
}

#[derive(Default)]
pub struct Calls {
    /// In the order of their starts. Only a late one has a verdict.
    running: Vec<Call>,
    /// The calls that `next_judged` has not given yet, in the order of their starts.
    unseen: VecDeque<Call>,
    started: u64,
    best: Option<f64>,
    longest: f64,
    /// A length that has been accepted as normal, although it is far from the best.
    accepted: f64,
}

impl Calls {
    pub fn start(&mut self, now: f64) -> Ticket {
        let call = Call { id: Ticket(self.started), start: now, verdict: None };
        self.started += 1;
        self.running.push(call);
        self.unseen.push_back(call);
        call.id
    }

    pub fn finish(&mut self, id: Ticket, outcome: Outcome, now: f64) -> Judged {
        let position = self.running.iter().position(|call| call.id == id).expect("a call ends once");
        let start = self.running.remove(position).start;
        let verdict = match outcome {
            Outcome::Answered => self.judge(now - start),
            Outcome::Failed => Verdict::Failed,
            Outcome::NotMade => {
                self.unseen.retain(|call| call.id != id);
                Verdict::Fair
            }
        };
        self.note(id, verdict);
        Judged { start, verdict }
    }

    fn judge(&mut self, length: f64) -> Verdict {
        let best = self.best.map_or(length, |best| best.min(length));
        self.best = Some(best);
        self.longest = self.longest.max(length);
        if self.patience().is_some_and(|patience| length >= patience) {
            Verdict::Late
        } else if best >= LOCAL && length <= 1.5 * best.max(self.accepted) + JITTER {
            Verdict::Quick
        } else {
            Verdict::Fair
        }
    }

    fn note(&mut self, id: Ticket, verdict: Verdict) {
        if let Some(call) = self.unseen.iter_mut().find(|call| call.id == id) {
            call.verdict = Some(verdict);
        }
    }

    /// Marks the running calls that have become late, and says how many they are.
    pub fn review(&mut self, now: f64) -> usize {
        let Some(patience) = self.patience() else { return 0 };
        let mut count = 0;
        for position in 0..self.running.len() {
            let call = self.running[position];
            if call.verdict.is_none() && now >= call.start + patience {
                self.running[position].verdict = Some(Verdict::Late);
                self.note(call.id, Verdict::Late);
                count += 1;
            }
        }
        count
    }

    /// The oldest call that has not been given yet, once it has a verdict.
    pub fn next_judged(&mut self) -> Option<Judged> {
        let verdict = self.unseen.front()?.verdict?;
        Some(Judged { start: self.unseen.pop_front()?.start, verdict })
    }

    /// From now on, a call as long as any so far is normal.
    pub fn accept_lengths(&mut self) {
        self.accepted = self.longest;
    }

    /// When the next running call would become late.
    pub fn next_deadline(&self) -> Option<f64> {
        let oldest = self.running.iter().find(|call| call.verdict.is_none())?;
        Some(oldest.start + self.patience()?)
    }

    fn patience(&self) -> Option<f64> {
        Some(1.5 * self.best?.max(self.accepted) + PAUSE)
    }

    pub fn best(&self) -> Option<f64> {
        self.best
    }

    pub fn in_flight(&self) -> usize {
        self.running.len()
    }

    pub fn has_one_from_before(&self, time: f64) -> bool {
        self.running.first().is_some_and(|oldest| oldest.start < time)
    }

    pub fn late_in_flight(&self) -> usize {
        self.running.iter().filter(|call| call.verdict.is_some()).count()
    }
}
