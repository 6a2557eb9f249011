//! How far the plans of many roots have got. Their own lines would be interleaved, so none is shown.

use std::time::Instant;

use parking_lot::Mutex;

use super::Ui;
use super::live::{PATIENCE, clock};
use super::planning::REMINDER_INTERVAL;
use super::progress::ticking;

const SHOWN: usize = 5;

pub struct RootsProgress {
    ui: Ui,
    under_way: Mutex<Option<Count>>,
}

struct Count {
    started: Instant,
    last_reminder: Instant,
    all: usize,
    done: usize,
    /// Oldest first.
    running: Vec<(String, Instant)>,
}

impl RootsProgress {
    pub fn new(ui: &Ui) -> RootsProgress {
        RootsProgress { ui: ui.clone(), under_way: Mutex::default() }
    }

    pub fn watch<T>(&self, work: impl FnOnce() -> T) -> T {
        ticking(|| self.tick(), work)
    }

    pub fn start(&self, all: usize) {
        let now = Instant::now();
        *self.under_way.lock() = Some(Count { started: now, last_reminder: now, all, done: 0, running: Vec::new() });
    }

    pub fn start_root(&self, root: &str) {
        if let Some(count) = &mut *self.under_way.lock() {
            count.running.push((root.to_owned(), Instant::now()));
        }
    }

    pub fn end_root(&self, root: &str) {
        if let Some(count) = &mut *self.under_way.lock() {
            count.running.retain(|(name, _)| name != root);
            count.done += 1;
        }
    }

    pub fn end(&self) {
        *self.under_way.lock() = None;
        self.ui.0.streams.show_footer(None);
    }

    fn tick(&self) {
        let Some(count) = &mut *self.under_way.lock() else { return };
        let now = Instant::now();
        if self.ui.is_watched() && self.ui.format() == super::Format::Human {
            self.ui.0.streams.show_footer(count.view(now));
        } else if let Some(reminder) = count.reminder(now) {
            self.ui.status(&reminder);
        }
    }
}

impl Count {
    fn view(&self, now: Instant) -> Option<String> {
        if now - self.started < PATIENCE {
            return None;
        }
        let mut view = format!("\n{} of {} roots planned, {} elapsed", self.done, self.all, clock(now - self.started));
        for (root, started) in self.running.iter().take(SHOWN) {
            view += &format!("\n  {} {root}", clock(now - *started));
        }
        Some(view)
    }

    /// A job that is silent for long may be ended.
    fn reminder(&mut self, now: Instant) -> Option<String> {
        let (oldest, _) = self.running.first().filter(|_| now - self.last_reminder >= REMINDER_INTERVAL)?;
        self.last_reminder = now;
        let elapsed = clock(now - self.started);
        Some(format!(
            "Still planning... [{} of {} roots, waiting for {oldest}, {elapsed} elapsed]",
            self.done, self.all
        ))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_oldest_root_is_named_in_the_view_and_every_ten_seconds() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let running = vec![("network".into(), at(1)), ("app".into(), at(3))];
        let mut count = Count { started: start, last_reminder: start, all: 7, done: 2, running };
        assert_eq!(count.view(start), None);
        assert_eq!(count.view(at(4)).unwrap(), "\n2 of 7 roots planned, 00:04 elapsed\n  00:03 network\n  00:01 app");
        let reminder = "Still planning... [2 of 7 roots, waiting for network, 00:10 elapsed]";
        assert_eq!([9, 10, 11].map(|second| count.reminder(at(second))), [None, Some(reminder.into()), None]);
    }
}
