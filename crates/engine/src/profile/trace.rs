//! Writes a recording in the Trace Event Format.

use std::io::{self, Write};
use std::thread::ThreadId;
use std::time::Duration;

use rustc_hash::FxHashMap;
use serde_json::json;

use super::clock::{Clock, Slice};
use super::timed_walk::{TimedJob, TimedWalk};
use crate::pacing::LimitSample;

/// Shorter waits for a slot are only the hand-over between two jobs.
const NOTABLE_WAIT: Duration = Duration::from_micros(500);

pub fn write_trace(
    clock: Clock,
    walks: &[TimedWalk],
    calls: &[Slice],
    limits: &[LimitSample],
    out: &mut impl Write,
) -> io::Result<()> {
    write!(out, "{{\"displayTimeUnit\":\"ms\",\"traceEvents\":[")?;
    let mut events = EventWriter { out, separator: "", threads: FxHashMap::default() };
    let jobs = walks.iter().flat_map(|walk| walk.jobs.iter());
    for walk in walks {
        events.write_slice("pass", &walk.whole)?;
    }
    for job in jobs.clone() {
        events.write_slice("job", &job.slice)?;
    }
    for call in calls {
        events.write_slice("provider", call)?;
    }
    for (id, job) in jobs.filter(|job| job.slice.start - job.ready >= NOTABLE_WAIT).enumerate() {
        events.write_wait(id, job)?;
    }
    for sample in limits {
        events.write_limit(clock.reading_at(sample.time), sample)?;
    }
    writeln!(out, "\n]}}")
}

struct EventWriter<'o, W> {
    out: &'o mut W,
    separator: &'static str,
    /// Threads are numbered from 1, as they turn up.
    threads: FxHashMap<ThreadId, usize>,
}

impl<W: Write> EventWriter<'_, W> {
    fn write_slice(&mut self, category: &str, slice: &Slice) -> io::Result<()> {
        let unused = self.threads.len() + 1;
        let thread = *self.threads.entry(slice.thread).or_insert(unused);
        self.write(json!({
            "name": slice.name,
            "cat": category,
            "ph": "X",
            "ts": micros(slice.start),
            "dur": micros(slice.length()),
            "pid": 1,
            "tid": thread,
        }))
    }

    /// Waits overlap, so each is a pair of events with one id: its beginning and its end.
    fn write_wait(&mut self, id: usize, job: &TimedJob) -> io::Result<()> {
        for (edge, time) in [("b", job.ready), ("e", job.slice.start)] {
            self.write(json!({
                "name": "waiting for a slot",
                "cat": "wait",
                "ph": edge,
                "id": id,
                "ts": micros(time),
                "pid": 1,
                "tid": 1,
                "args": { "job": job.slice.name },
            }))?;
        }
        Ok(())
    }

    /// Each counter becomes a graph over time.
    fn write_limit(&mut self, time: Duration, sample: &LimitSample) -> io::Result<()> {
        let LimitSample { provider, type_name, verb, in_flight, window, ceiling, rate, .. } = sample;
        let mut of_kind = json!({ "in flight": in_flight, "limit": window });
        if let Some(rate) = rate {
            of_kind["starts a second"] = json!(rate);
        }
        let counters = [
            (format!("{verb} {type_name} of {provider}"), of_kind),
            (provider.to_string(), json!({ "limit": ceiling })),
        ];
        for (name, values) in counters {
            self.write(
                json!({ "name": name, "cat": "limit", "ph": "C", "ts": micros(time), "pid": 1, "args": values }),
            )?;
        }
        Ok(())
    }

    fn write(&mut self, event: serde_json::Value) -> io::Result<()> {
        write!(self.out, "{}\n{event}", self.separator)?;
        self.separator = ",";
        Ok(())
    }
}

fn micros(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1000.0
}
