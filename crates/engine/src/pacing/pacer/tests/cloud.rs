//! A cloud on a simulated clock, behind a provider that retries as AWS's does.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::id::Id;
use crate::pacing::pacer::ceiling::{KindId, Pacer};
use crate::pacing::pacer::pace::Turn;
use crate::schedule::{Outcome, Ticket};

#[derive(Clone, Copy, Debug)]
pub struct Cloud {
    pub kinds: usize,
    /// Of each kind.
    pub calls: usize,
    pub latency: f64,
    pub burst: f64,
    /// Tokens a second.
    pub refill: f64,
    /// All kinds draw on one bucket.
    pub has_one_bucket: bool,
    /// Tokens a second that another client takes.
    pub rival: f64,
    /// The share of calls that are long by nature: they take eight times the latency.
    pub long_share: f64,
    /// If not, a throttled call fails, and is made again once all the others have been.
    pub retries: bool,
}

pub const UNLIMITED: Cloud = Cloud {
    kinds: 1,
    calls: 300,
    latency: 0.25,
    burst: 1e9,
    refill: 1e9,
    has_one_bucket: false,
    rival: 0.0,
    long_share: 0.0,
    retries: true,
};

#[derive(Clone, Copy, Debug, Default)]
pub struct Figures {
    pub seconds: f64,
    pub throttled: usize,
    pub failed_twice: usize,
    pub most_in_flight: usize,
}

struct Request {
    kind: usize,
    call: Option<Ticket>,
    is_second_try: bool,
    attempts: i32,
    due: f64,
    /// Absent if the request is yet to be sent.
    outcome: Option<Outcome>,
}

struct Run {
    cloud: Cloud,
    /// Without one, ten calls are in flight.
    pacer: Option<Pacer>,
    random: StdRng,
    now: f64,
    tokens: Vec<f64>,
    /// For each kind: the first tries and the second tries that have not started.
    waiting: Vec<(usize, usize)>,
    last_kind: usize,
    running: Vec<Request>,
    figures: Figures,
}

impl Cloud {
    /// The seconds that the bucket needs.
    pub fn floor(self) -> f64 {
        let calls = if self.has_one_bucket { self.kinds * self.calls } else { self.calls };
        (calls as f64 - self.burst) / (self.refill - self.rival)
    }

    pub fn paced(self, seed: u64) -> Figures {
        let mut pacer = Pacer::default();
        for _ in 0..self.kinds {
            pacer.add_kind();
        }
        self.run(Some(pacer), seed)
    }

    pub fn ten_at_a_time(self, seed: u64) -> Figures {
        self.run(None, seed)
    }

    fn run(self, pacer: Option<Pacer>, seed: u64) -> Figures {
        let mut run = Run {
            cloud: self,
            pacer,
            random: StdRng::seed_from_u64(seed),
            now: 0.0,
            tokens: vec![self.burst; self.kinds],
            waiting: vec![(self.calls, 0); self.kinds],
            last_kind: 0,
            running: Vec::new(),
            figures: Figures::default(),
        };
        loop {
            let wake = run.start_calls();
            let next = run.running.iter().map(|request| request.due).chain(wake).min_by(f64::total_cmp);
            let Some(next) = next else { return Figures { seconds: run.now, ..run.figures } };
            run.pass_time(next);
        }
    }
}

impl Run {
    /// The kinds take turns. Gives the time at which the pacer wants to be asked again.
    fn start_calls(&mut self) -> Option<f64> {
        let mut wakes = Vec::new();
        let mut kind = self.last_kind;
        let mut refused = 0;
        while refused < self.cloud.kinds {
            kind = (kind + 1) % self.cloud.kinds;
            match self.start_call(kind) {
                Ok(()) => (refused, self.last_kind) = (0, kind),
                Err(wake) => {
                    refused += 1;
                    wakes.extend(wake);
                }
            }
        }
        wakes.into_iter().min_by(f64::total_cmp)
    }

    fn start_call(&mut self, kind: usize) -> Result<(), Option<f64>> {
        let (first, second) = &mut self.waiting[kind];
        let is_second_try = *first == 0;
        let awaits_first_tries = self.running.iter().any(|request| request.kind == kind && !request.is_second_try);
        if is_second_try && (*second == 0 || awaits_first_tries) {
            return Err(None);
        }
        if is_second_try && let Some(pacer) = &mut self.pacer {
            pacer.play_safe(KindId::at(kind));
        }
        let call = match self.pacer.as_mut().map(|pacer| pacer.start(KindId::at(kind), self.now)) {
            Some(Turn::Now(call)) => Some(call),
            Some(Turn::Later(time)) => return Err(time),
            None if self.running.len() < 10 => None,
            None => return Err(None),
        };
        *if is_second_try { second } else { first } -= 1;
        let due = self.now + self.random.random_range(0.0..0.02);
        self.running.push(Request { kind, call, is_second_try, attempts: 0, due, outcome: None });
        self.figures.most_in_flight = self.figures.most_in_flight.max(self.running.len());
        Ok(())
    }

    fn pass_time(&mut self, until: f64) {
        let Cloud { burst, refill, rival, .. } = self.cloud;
        for tokens in &mut self.tokens {
            *tokens = burst.min(*tokens + (until - self.now) * (refill - rival));
        }
        self.now = until;
        let Some(position) = self.running.iter().position(|request| request.due <= until) else { return };
        let request = self.running.swap_remove(position);
        match request.outcome {
            None => self.send(request),
            Some(outcome) => self.finish(&request, outcome),
        }
    }

    fn send(&mut self, mut request: Request) {
        let Cloud { latency, has_one_bucket, long_share, retries, .. } = self.cloud;
        let tokens = &mut self.tokens[if has_one_bucket { 0 } else { request.kind }];
        request.due = self.now + latency;
        if *tokens >= 1.0 {
            *tokens -= 1.0;
            request.outcome = Some(Outcome::Answered);
            if self.random.random_bool(long_share) {
                request.due = self.now + latency * 8.0;
            }
        } else if retries {
            self.figures.throttled += 1;
            request.due += 2_f64.powi(request.attempts) * self.random.random_range(1.0..2.0);
            request.attempts += 1;
        } else {
            self.figures.throttled += 1;
            request.outcome = Some(Outcome::Failed);
        }
        self.running.push(request);
    }

    fn finish(&mut self, request: &Request, outcome: Outcome) {
        if let (Some(pacer), Some(call)) = (&mut self.pacer, request.call) {
            pacer.finish(KindId::at(request.kind), call, outcome, self.now);
        }
        match outcome {
            Outcome::Failed if request.is_second_try => self.figures.failed_twice += 1,
            Outcome::Failed => self.waiting[request.kind].1 += 1,
            _ => {}
        }
    }
}
