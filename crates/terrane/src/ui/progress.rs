//! Prints the engine's events as they come.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use terrane_model::{Action, Event, Observer, Plan};
use terrane_render::{Pending, Style, Tally, stream, text};

use super::Ui;
use super::live::Live;
use super::planning::Planning;
use super::throttling::Throttling;

const TICK: Duration = Duration::from_millis(250);

pub struct Progress {
    ui: Ui,
    /// In a run of many, each line names its root, and there is no live view.
    root: Option<String>,
    /// The refreshes and reads of a plan get no lines, unless they take long.
    pub plans_quietly: bool,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    is_applying: bool,
    /// What all applies so far have done.
    tally: Tally,
    pending: Pending,
    live: Option<Live>,
    planning: Option<Planning>,
    throttling: Throttling,
}

impl Progress {
    pub fn new(ui: &Ui) -> Progress {
        Progress { ui: ui.clone(), root: None, plans_quietly: false, seen: Mutex::default() }
    }

    pub fn of_root(ui: &Ui, root: &str) -> Progress {
        Progress { root: Some(root.to_owned()), ..Progress::new(ui) }
    }

    /// While `work` runs, reports the calls that take long.
    pub fn watch<T>(&self, work: impl FnOnce() -> T) -> T {
        ticking(|| self.tick(), work)
    }

    /// On a terminal, a live view takes the place of the reminders until `end_apply`.
    pub fn start_apply(&self, plan: &Plan) {
        let mut seen = self.seen.lock();
        seen.is_applying = true;
        seen.pending = Pending::default();
        if self.has_footer() {
            let calls = plan.changes.iter().map(|change| calls_for(change.action)).sum();
            seen.live = Some(Live::new(calls, Instant::now()));
        }
    }

    pub fn end_apply(&self) {
        let mut seen = self.seen.lock();
        *seen = Seen { tally: seen.tally, ..Seen::default() };
        self.ui.0.streams.show_footer(None);
    }

    pub fn applied(&self) -> Tally {
        self.seen.lock().tally
    }

    fn has_footer(&self) -> bool {
        self.ui.is_watched() && !self.ui.is_stream() && self.root.is_none()
    }

    fn events(&self, events: impl FnOnce() -> String) {
        self.ui.events(|| match &self.root {
            Some(root) => stream::of_root(root, &events()),
            None => events(),
        });
    }

    fn text(&self, lines: impl FnOnce() -> String) {
        self.ui.text(|| match &self.root {
            Some(root) => text::of_root(root, &lines(), self.ui.style()),
            None => lines(),
        });
    }

    fn follow_plan(&self, seen: &mut Seen, event: &Event<'_>, now: Instant) {
        match (event, &mut seen.planning) {
            (Event::PlanStarted { blocks, refreshes }, _) => {
                seen.planning = Some(Planning::new(*blocks, *refreshes, now))
            }
            (Event::PlanEnded, _) => {
                seen.planning = None;
                self.ui.0.streams.show_footer(None);
            }
            // It would count as a sign of life, and put off the reminder.
            (Event::RefreshStarted { .. }, _) if self.plans_quietly => {}
            (_, Some(planning)) => planning.observe(event, now),
            (_, None) => {}
        }
    }

    fn tick(&self) {
        let now = Instant::now();
        let seen = &mut *self.seen.lock();
        let show_footer = |view: Option<String>| {
            self.ui.0.streams.show_footer(view.map(|view| view + &seen.throttling.view(now)));
        };
        if let Some(live) = &seen.live {
            show_footer(live.view(now));
        } else if let Some(planning) = &mut seen.planning {
            if self.has_footer() {
                show_footer(planning.view(now));
            } else if let Some(reminder) = planning.reminder(now) {
                self.ui.status(&reminder);
            }
        }
        for overdue in seen.pending.overdue(now) {
            self.events(|| stream::overdue(&overdue));
            if seen.live.is_none() {
                self.text(|| text::overdue(&overdue, self.ui.style()));
            }
        }
    }
}

/// Calls `tick` a few times a second, on another thread, for as long as `work` runs.
pub(super) fn ticking<T>(tick: impl Fn() + Send, work: impl FnOnce() -> T) -> T {
    let (running, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                tick();
            }
        });
        // The other thread ends when this is dropped, even by a panic.
        let _running = running;
        work()
    })
}

fn calls_for(action: Action) -> usize {
    match action {
        Action::NoOp | Action::Forget => 0,
        Action::Create | Action::Read | Action::Update | Action::Delete => 1,
        Action::Replace(_) => 1 + usize::from(action.deletes()),
    }
}

impl Observer for Progress {
    fn observe(&self, event: &Event<'_>) {
        let as_event = if self.ui.wants_events() { stream::event(event) } else { None };
        let as_text = if self.ui.is_stream() { None } else { text::event(event, self.ui.style()) };
        if log::log_enabled!(log::Level::Debug)
            && let Some(plain) = text::event(event, Style::PLAIN)
        {
            log::debug!("{}", plain.trim_end());
        }
        let now = Instant::now();
        let mut seen = self.seen.lock();
        if seen.is_applying {
            seen.tally.count(event);
        }
        self.follow_plan(&mut seen, event, now);
        seen.throttling.observe(event, now);
        seen.pending.observe(event, now);
        if let Some(live) = &mut seen.live {
            live.observe(event, now);
        }
        if let Some(line) = as_event {
            self.events(|| line);
        }
        if let Some(line) = as_text
            && (seen.is_applying || !self.plans_quietly)
        {
            self.text(|| line);
        }
    }
}
