//! Spaces the starts of calls at the rate at which a cloud's bucket seems to refill.
//!
//! A throttled call shows that the bucket was empty when it started. Whatever starts later and is answered was paid
//! for by the refill, and so measures its rate.

/// The share by which the rate grows in a second while it is only a first guess.
const SEARCH: f64 = 0.3;
/// Once it has been measured, its growth starts from nothing, and gains this much with each calm second.
const PROBE: f64 = 0.02;
/// A little more than one call's worth, so that a timer that fires late costs no rate.
const MOST_CREDIT: f64 = 1.5;
/// Answers over a shorter time say more of chance than of the refill.
const SHORTEST_MEASUREMENT: f64 = 1.0;
/// How much of a proven rate is used.
const MARGIN: f64 = 0.9;

pub struct Spacing {
    /// Starts a second.
    rate: f64,
    is_measured: bool,
    /// The highest rate at which the refill has been seen to pay for answers.
    proven: f64,
    /// How many calls may start. It is negative while throttled calls are still owed their tokens.
    credit: f64,
    credited_at: f64,
    /// When the bucket was last seen to be empty, and how many of the calls that have started since are answered.
    empty_at: f64,
    answered: f64,
    cut_at: f64,
    calm_seconds: f64,
}

/// A sign that the bucket has run empty.
#[derive(Clone, Copy)]
pub struct Shortage {
    /// When the first of the throttled calls started.
    pub since: f64,
    /// How many calls still need a token. They go first, since each refusal doubles a call's next pause.
    pub owed: usize,
}

impl Spacing {
    pub fn new(rate: f64, shortage: Shortage, now: f64) -> Spacing {
        Spacing {
            rate,
            is_measured: false,
            proven: rate,
            credit: -(shortage.owed as f64),
            credited_at: now,
            empty_at: shortage.since,
            answered: 0.0,
            cut_at: now,
            calm_seconds: 0.0,
        }
    }

    /// The bucket has run empty again, so the answers since the last time are all that it had to give.
    pub fn cut(&mut self, least: f64, shortage: Shortage, now: f64) {
        let rate = self.measured(now).clamp(self.rate * 0.2, self.rate * 0.95).max(least);
        *self = Spacing { is_measured: true, proven: self.proven.min(rate), ..Spacing::new(rate, shortage, now) };
    }

    fn measured(&self, now: f64) -> f64 {
        self.answered / (now - self.empty_at).max(SHORTEST_MEASUREMENT)
    }

    /// Takes the credit for a call, or says when there will be enough.
    pub fn take(&mut self, now: f64) -> Result<(), f64> {
        self.credit = (self.credit + (now - self.credited_at) * self.rate).min(MOST_CREDIT);
        self.credited_at = now;
        // Rounding must not ask for a wait of no length.
        if self.credit < 0.999 {
            return Err(now + (1.0 - self.credit) / self.rate);
        }
        self.credit -= 1.0;
        Ok(())
    }

    pub fn refund(&mut self) {
        self.credit += 1.0;
    }

    pub fn forgive_debt(&mut self) {
        self.credit = self.credit.max(0.0);
    }

    pub fn note_answer(&mut self, start: f64, now: f64) {
        if start < self.empty_at {
            return;
        }
        self.answered += 1.0;
        self.proven = self.proven.max(self.measured(now));
        if !self.is_measured {
            self.rate = self.rate.max(self.proven * MARGIN);
        }
    }

    /// For one answer. As `rate` of them come in a second, a fixed step is a share of the rate in a second.
    pub fn grow(&mut self) {
        self.calm_seconds += 1.0 / self.rate;
        self.rate += if self.is_measured { (PROBE * self.calm_seconds).min(SEARCH) } else { SEARCH };
    }

    pub fn keep_to_proven(&mut self) {
        self.rate = self.rate.min(self.proven * MARGIN);
    }

    pub fn rate(&self) -> f64 {
        self.rate
    }

    /// When the rate was last lowered. Calls from before then say nothing of it.
    pub fn cut_at(&self) -> f64 {
        self.cut_at
    }
}
