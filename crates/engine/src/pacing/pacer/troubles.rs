//! Tells throttling from chance. An empty bucket troubles calls in a run, and chance troubles them one by one.

use std::collections::VecDeque;

use super::calls::Judged;

/// How many calls are looked at together.
const RECENT: usize = 8;
/// A slower rate leaves tokens for all. So it was in vain if more than this share of the calls are still in trouble.
const TOLERATED: f64 = 0.15;
/// It takes this many troubled calls to be sure of that without a run.
const SCATTERED: usize = 5;

/// The calls since the pace was last slowed, in the order of their starts.
#[derive(Default)]
pub struct Troubles {
    recent: VecDeque<Judged>,
    judged: usize,
    troubled: usize,
}

impl Troubles {
    pub fn add(&mut self, call: Judged) {
        self.judged += 1;
        self.troubled += usize::from(call.verdict.is_trouble());
        if self.recent.len() == RECENT {
            self.recent.pop_front();
        }
        self.recent.push_back(call);
    }

    /// When the first of them started, if so many of the recent calls were in trouble.
    pub fn start_of_run(&self, length: usize) -> Option<f64> {
        let troubled = self.recent.iter().filter(|call| call.verdict.is_trouble());
        if troubled.clone().count() < length {
            return None;
        }
        troubled.map(|call| call.start).next()
    }

    pub fn are_frequent(&self) -> bool {
        self.troubled as f64 > self.judged as f64 * TOLERATED
    }

    pub fn are_scattered(&self) -> bool {
        self.troubled >= SCATTERED && self.are_frequent()
    }
}
