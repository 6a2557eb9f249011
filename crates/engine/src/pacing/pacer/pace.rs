//! The limit on one kind of call: a window that widens while answers are quick, and spacing once they are throttled.
//!
//! A window alone cannot hold calls to a rate, since quick ones turn it over many times a second.

use super::calls::{Calls, Judged, Verdict};
use super::spacing::{Shortage, Spacing};
use super::troubles::Troubles;
use crate::schedule::{Outcome, Ticket};

/// Where every limit starts. It is Terraform's limit, so any cloud is used to it.
pub const USUAL: f64 = 10.0;
const WIDEST: f64 = 64.0;
/// For calls whose lengths would hide that they are throttled.
const WIDEST_WHEN_UNEVEN: f64 = 20.0;
/// How many troubled calls make a run: at full speed, and at a rate that is near the bucket's.
const RUN: usize = 5;
const RUN_WHEN_SPACED: usize = 3;
const MOST_VAIN_CUTS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Turn {
    Now(Ticket),
    /// Ask again when a call has ended, and at this time if there is one.
    Later(Option<f64>),
}

/// How one kind of call is limited at the moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit {
    /// How many calls may be in flight.
    pub window: usize,
    /// Starts a second, if the cloud has been found to throttle them.
    pub rate: Option<f64>,
}

pub struct Pace {
    calls: Calls,
    window: f64,
    regime: Regime,
    troubles: Troubles,
    vain_cuts: usize,
    plays_safe: bool,
}

enum Regime {
    /// Nothing has been throttled yet.
    Open,
    Spaced(Spacing),
    /// Slowing down did not help: some calls are long by nature, or another client keeps the bucket empty.
    Uneven,
}

impl Default for Pace {
    fn default() -> Pace {
        Pace {
            calls: Calls::default(),
            window: USUAL,
            regime: Regime::Open,
            troubles: Troubles::default(),
            vain_cuts: 0,
            plays_safe: false,
        }
    }
}

impl Pace {
    pub fn start(&mut self, now: f64) -> Turn {
        if self.in_flight() >= self.limit().window {
            return Turn::Later(self.next_deadline());
        }
        if let Regime::Spaced(spacing) = &mut self.regime
            && let Err(time) = spacing.take(now)
        {
            return Turn::Later(Some(time));
        }
        Turn::Now(self.calls.start(now))
    }

    pub fn finish(&mut self, call: Ticket, outcome: Outcome, now: f64) -> Verdict {
        // A limit that is not reached has not been tested.
        let is_in_use = self.in_flight() as f64 * 2.0 >= self.window;
        let Judged { start, verdict } = self.calls.finish(call, outcome, now);
        match &mut self.regime {
            Regime::Spaced(spacing) if outcome == Outcome::NotMade => spacing.refund(),
            Regime::Spaced(spacing) if outcome == Outcome::Answered => {
                spacing.note_answer(start, now);
                let is_calm = !self.calls.has_one_from_before(spacing.cut_at());
                if is_calm && start < spacing.cut_at() {
                    spacing.forgive_debt();
                } else if is_calm && verdict != Verdict::Late && !self.plays_safe {
                    spacing.grow();
                }
            }
            // By half in each round, and by more if the calls are long, since those ask less of a bucket.
            Regime::Open if verdict == Verdict::Quick && is_in_use => self.widen((2.0 * (now - start)).clamp(0.5, 2.0)),
            Regime::Uneven if verdict == Verdict::Quick && is_in_use => self.widen(0.5),
            _ => {}
        }
        self.look_for_a_run(now);
        verdict
    }

    /// It counts only until the first answer, which knows better.
    pub fn suggest_window(&mut self, window: f64) {
        if self.calls.best().is_none() {
            self.window = self.window.max(window);
        }
    }

    fn widen(&mut self, step: f64) {
        let widest = if matches!(self.regime, Regime::Uneven) { WIDEST_WHEN_UNEVEN } else { WIDEST };
        self.window = (self.window + step).min(widest);
    }

    /// Says how many running calls have become late.
    pub fn review(&mut self, now: f64) -> usize {
        let newly_late = self.calls.review(now);
        self.window = (self.window - newly_late as f64).max(USUAL);
        self.look_for_a_run(now);
        newly_late
    }

    fn look_for_a_run(&mut self, now: f64) {
        while let Some(call) = self.calls.next_judged() {
            if matches!(&self.regime, Regime::Spaced(spacing) if call.start < spacing.cut_at()) {
                continue;
            }
            self.troubles.add(call);
            let length = if self.is_spaced() { RUN_WHEN_SPACED } else { RUN };
            if let Some(since) = self.troubles.start_of_run(length) {
                self.slow_down(since, now);
                self.troubles = Troubles::default();
            } else if self.is_spaced() && self.troubles.are_scattered() {
                self.give_up_spacing();
            }
        }
    }

    fn slow_down(&mut self, since: f64, now: f64) {
        // Calls that have only ever failed are not being throttled.
        let Some(best) = self.calls.best() else { return };
        let first_guess = 1.0 / best.max(0.5);
        match &mut self.regime {
            Regime::Open => {
                let shortage = Shortage { since, owed: self.calls.in_flight() };
                self.regime = Regime::Spaced(Spacing::new(first_guess, shortage, now));
            }
            Regime::Spaced(spacing) => {
                spacing.cut(first_guess / 2.0, Shortage { since, owed: self.calls.late_in_flight() }, now);
                self.vain_cuts = if self.troubles.are_frequent() { self.vain_cuts + 1 } else { 0 };
                if self.vain_cuts == MOST_VAIN_CUTS {
                    self.give_up_spacing();
                }
            }
            Regime::Uneven => self.window = USUAL,
        }
    }

    fn give_up_spacing(&mut self) {
        self.calls.accept_lengths();
        (self.regime, self.window) = (Regime::Uneven, USUAL);
    }

    /// The trouble was not of this kind's making.
    pub fn start_over(&mut self) {
        if self.is_spaced() {
            (self.regime, self.window) = (Regime::Open, USUAL);
        }
    }

    pub fn play_safe(&mut self) {
        self.plays_safe = true;
        if let Regime::Spaced(spacing) = &mut self.regime {
            spacing.keep_to_proven();
        }
    }

    pub fn next_deadline(&self) -> Option<f64> {
        self.calls.next_deadline()
    }

    pub fn is_spaced(&self) -> bool {
        matches!(self.regime, Regime::Spaced(_))
    }

    pub fn has_late_calls(&self) -> bool {
        self.calls.late_in_flight() > 0
    }

    pub fn in_flight(&self) -> usize {
        self.calls.in_flight()
    }

    pub fn limit(&self) -> Limit {
        match &self.regime {
            Regime::Spaced(spacing) => Limit { window: WIDEST as usize, rate: Some(spacing.rate()) },
            Regime::Open | Regime::Uneven => Limit { window: self.window as usize, rate: None },
        }
    }
}
