//! The lines at the foot of a terminal that say how a long apply is going.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use terrane_model::{DeposedKey, Event, InstanceAddress, Operation};

/// A plan or an apply that is over sooner gets no live view.
pub const PATIENCE: Duration = Duration::from_secs(1);
const SHOWN: usize = 5;

pub struct Live {
    started: Instant,
    calls: usize,
    done: usize,
    failed: usize,
    running: HashMap<(InstanceAddress, Option<DeposedKey>, Operation), Instant>,
}

impl Live {
    pub fn new(calls: usize, now: Instant) -> Live {
        Live { started: now, calls, done: 0, failed: 0, running: HashMap::new() }
    }

    pub fn observe(&mut self, event: &Event<'_>, now: Instant) {
        match *event {
            Event::Started { address, deposed, operation, .. } => {
                self.running.insert((address.clone(), deposed, operation), now);
            }
            Event::Finished { address, deposed, operation, failed, .. } => {
                self.running.remove(&(address.clone(), deposed, operation));
                if failed {
                    self.failed += 1;
                } else {
                    self.done += 1;
                }
            }
            _ => {}
        }
    }

    /// The totals, then the calls that have run longest.
    pub fn view(&self, now: Instant) -> Option<String> {
        let elapsed = now - self.started;
        if elapsed < PATIENCE {
            return None;
        }
        let done = self.done;
        let running = self.running.len();
        let waiting = self.calls.saturating_sub(done + self.failed + running);
        let failed = if self.failed > 0 { format!("{} failed, ", self.failed) } else { String::new() };
        let mut view =
            format!("\n{done} done, {failed}{running} running, {waiting} waiting, {} elapsed", clock(elapsed));
        let mut calls: Vec<_> = self.running.iter().collect();
        calls.sort_by_key(|((address, ..), started)| (**started, address));
        for ((address, _, operation), started) in calls.into_iter().take(SHOWN) {
            let verb = match operation {
                Operation::Create => "creating",
                Operation::Read => "reading",
                Operation::Update => "modifying",
                Operation::Delete => "destroying",
            };
            view += &format!("\n  {} {verb} {address}", clock(now - *started));
        }
        Some(view)
    }
}

pub fn clock(elapsed: Duration) -> String {
    format!("{:02}:{:02}", elapsed.as_secs() / 60, elapsed.as_secs() % 60)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_view_counts_calls_and_names_the_oldest_first() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let addresses: Vec<InstanceAddress> = ["a.z", "a.y", "a.x"].map(|text| text.parse().unwrap()).into();
        let operation = Operation::Create;
        let mut live = Live::new(7, start);
        assert_eq!(live.view(start), None);

        for (second, address) in (0..).zip(&addresses) {
            live.observe(&Event::Started { address, deposed: None, operation, id: None }, at(second));
        }
        let address = &addresses[1];
        let elapsed = Duration::ZERO;
        live.observe(&Event::Finished { address, deposed: None, operation, id: None, elapsed, failed: false }, at(3));
        assert_eq!(
            live.view(at(65)).unwrap(),
            "\n1 done, 2 running, 4 waiting, 01:05 elapsed\n  01:05 creating a.z\n  01:03 creating a.x"
        );
    }
}
