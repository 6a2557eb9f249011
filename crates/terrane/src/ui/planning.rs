//! How far a long plan has got.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use terrane_model::{DeposedKey, Event, InstanceAddress};

use super::live::{PATIENCE, clock};

pub const REMINDER_INTERVAL: Duration = Duration::from_secs(10);

pub struct Planning {
    started: Instant,
    blocks: Count,
    refreshes: Count,
    reading_ahead: HashMap<(InstanceAddress, Option<DeposedKey>), Instant>,
    /// When a refresh, or a reminder, last had a line of its own.
    last_word: Instant,
}

struct Count {
    done: usize,
    all: usize,
}

impl Planning {
    pub fn new(blocks: usize, refreshes: usize, now: Instant) -> Planning {
        Planning {
            started: now,
            blocks: Count { done: 0, all: blocks },
            refreshes: Count { done: 0, all: refreshes },
            reading_ahead: HashMap::new(),
            last_word: now,
        }
    }

    pub fn observe(&mut self, event: &Event<'_>, now: Instant) {
        match *event {
            Event::BlockPlanned => self.blocks.done += 1,
            Event::ReadAheadStarted { address, deposed } => {
                self.reading_ahead.insert((address.clone(), deposed), now);
            }
            Event::ReadAheadFinished { address, deposed, is_kept } => {
                self.reading_ahead.remove(&(address.clone(), deposed));
                self.refreshes.done += usize::from(is_kept);
            }
            Event::RefreshStarted { .. } => self.last_word = now,
            Event::RefreshFinished { was_read_ahead: false, .. } => self.refreshes.done += 1,
            _ => {}
        }
    }

    /// For the foot of a terminal.
    pub fn view(&self, now: Instant) -> Option<String> {
        let elapsed = now - self.started;
        if elapsed < PATIENCE {
            return None;
        }
        let Count { done, all } = self.blocks;
        let refreshed = if self.refreshes.all > 0 { format!("{}, ", self.refreshed()) } else { String::new() };
        let mut view = format!("\n{refreshed}{done} of {all} blocks planned, {} elapsed", clock(elapsed));
        if let Some((address, started)) = self.oldest_read() {
            view += &format!("\n  {} refreshing {address}", clock(now - started));
        }
        Some(view)
    }

    /// For a log. An object that is read ahead gets its line only later, and a job that is silent for long may be ended.
    pub fn reminder(&mut self, now: Instant) -> Option<String> {
        if now - self.last_word < REMINDER_INTERVAL {
            return None;
        }
        let (address, _) = self.oldest_read()?;
        let elapsed = clock(now - self.started);
        let line = format!("Still refreshing... [{}, waiting for {address}, {elapsed} elapsed]", self.refreshed());
        self.last_word = now;
        Some(line)
    }

    fn refreshed(&self) -> String {
        // What is imported is refreshed too, and was not counted beforehand.
        let Count { done, all } = self.refreshes;
        format!("{done} of {} objects refreshed", all.max(done))
    }

    fn oldest_read(&self) -> Option<(&InstanceAddress, Instant)> {
        let reads = self.reading_ahead.iter().map(|((address, _), started)| (address, *started));
        reads.min_by_key(|&(address, started)| (started, address))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_object_counts_once_and_a_silence_brings_a_reminder() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let [kept, gone, slow]: [&InstanceAddress; 3] =
            [&"a.kept".parse().unwrap(), &"a.gone".parse().unwrap(), &"a.slow".parse().unwrap()];
        let mut planning = Planning::new(3, 3, start);
        assert_eq!(planning.view(start), None);
        for event in [
            Event::ReadAheadStarted { address: kept, deposed: None },
            Event::ReadAheadStarted { address: gone, deposed: None },
            Event::ReadAheadStarted { address: slow, deposed: None },
            Event::ReadAheadFinished { address: kept, deposed: None, is_kept: true },
            Event::ReadAheadFinished { address: gone, deposed: None, is_kept: false },
            Event::RefreshStarted { address: kept, deposed: None, id: None },
            Event::RefreshFinished { address: kept, id: None, was_read_ahead: true },
            Event::RefreshFinished { address: gone, id: None, was_read_ahead: false },
            Event::BlockPlanned,
        ] {
            planning.observe(&event, at(2));
        }
        let view = "\n2 of 3 objects refreshed, 1 of 3 blocks planned, 00:05 elapsed\n  00:03 refreshing a.slow";
        assert_eq!(planning.view(at(5)).unwrap(), view);
        let reminder = "Still refreshing... [2 of 3 objects refreshed, waiting for a.slow, 00:12 elapsed]";
        assert_eq!([11, 12, 13].map(|second| planning.reminder(at(second))), [None, Some(reminder.into()), None]);
    }
}
