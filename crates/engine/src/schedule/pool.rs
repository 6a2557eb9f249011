//! The threads that take jobs from the queue. There is one for each running job, and few to spare.

use std::any::Any;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::thread;
use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};
use terrane_diagnostic::Reported;
use terrane_syntax::STACK_BYTES;

use super::admission::Outcome;
use super::queue::{Job, Place, Queue};
use super::work::{Batch, Remaining, Schedule, Start};
use crate::halt::Halt;
use crate::id::Id;

const HEADROOM_BYTES: usize = 256 << 20;

/// Succeeds if every selected node did.
pub fn run_schedule<I: Id, N: Sync, E: Sync>(
    schedule: &Schedule<I, N, E>,
    start: Start<'_, '_, I>,
) -> Result<(), Halt> {
    let shared = Shared {
        queue: Queue::new(schedule),
        halt: Halt::Stopped,
        panic: None,
        workers: 1,
        was_refused_a_thread: false,
        busy: 0,
        asleep: 0,
        alarm: None,
    };
    let pool = Pool { schedule, start, shared: Mutex::new(shared), wake: Condvar::new() };
    thread::scope(|scope| pool.work(scope));
    let shared = pool.shared.into_inner();
    if let Some(payload) = shared.panic {
        panic::resume_unwind(payload);
    }
    if shared.queue.is_complete() { Ok(()) } else { Err(shared.halt) }
}

struct Pool<'a, 'w, I, N, E> {
    schedule: &'a Schedule<'a, I, N, E>,
    start: Start<'a, 'w, I>,
    shared: Mutex<Shared<'a, 'w, I, N, E>>,
    wake: Condvar,
}

struct Shared<'a, 'w, I, N, E> {
    queue: Queue<'a, 'w, I, N, E>,
    /// Why nodes are left unfinished, if any are.
    halt: Halt,
    panic: Option<Box<dyn Any + Send>>,
    workers: usize,
    was_refused_a_thread: bool,
    busy: usize,
    asleep: usize,
    /// When a sleeping worker wakes by itself, to see whether a lane has opened.
    alarm: Option<Instant>,
}

impl<I: Id, N, E> Shared<'_, '_, I, N, E> {
    fn alarm_to_set(&self) -> Option<Instant> {
        self.queue.next_opening().filter(|opening| self.alarm.is_none_or(|alarm| *opening < alarm))
    }
}

impl<'a, 'w, I: Id, N: Sync, E: Sync> Pool<'a, 'w, I, N, E> {
    fn work<'s>(&'s self, scope: &'s thread::Scope<'s, '_>) {
        let mut shared = self.shared.lock();
        loop {
            if shared.panic.is_some() || (self.schedule.stopped)() {
                shared.queue.clear();
            }
            if let Some(job) = shared.queue.next() {
                shared.busy += 1;
                if shared.queue.is_worth_asking() || shared.alarm_to_set().is_some() {
                    self.recruit(&mut shared, scope);
                }
                let place = job.place;
                match panic::catch_unwind(AssertUnwindSafe(|| self.perform(&mut shared, job))) {
                    Ok(Ok(())) => {}
                    Ok(Err(halt)) => shared.halt = shared.halt.or_graver(halt),
                    Err(payload) => shared.panic = Some(payload),
                }
                shared.queue.vacate(place);
                shared.busy -= 1;
            } else if shared.busy == 0 && shared.queue.is_empty() {
                self.wake.notify_all();
                return;
            } else {
                self.sleep(&mut shared);
            }
        }
    }

    fn sleep(&self, shared: &mut MutexGuard<'_, Shared<'a, 'w, I, N, E>>) {
        shared.asleep += 1;
        match shared.alarm_to_set() {
            Some(alarm) => {
                shared.alarm = Some(alarm);
                self.wake.wait_until(shared, alarm);
                shared.alarm.take_if(|set| *set == alarm);
            }
            None => self.wake.wait(shared),
        }
        shared.asleep -= 1;
    }

    /// Threads start only when there is work to spare, and each recruits the next. If the system refuses one, the
    /// others do its share.
    fn recruit<'s>(&'s self, shared: &mut Shared<'a, 'w, I, N, E>, scope: &'s thread::Scope<'s, '_>) {
        if shared.asleep > 0 {
            self.wake.notify_one();
        } else if shared.workers == shared.busy && !shared.was_refused_a_thread {
            match self.spawn_worker(scope) {
                Ok(()) => shared.workers += 1,
                Err(error) => {
                    shared.was_refused_a_thread = true;
                    (self.schedule.short_handed)(shared.workers, error);
                }
            }
        }
    }

    fn spawn_worker<'s>(&'s self, scope: &'s thread::Scope<'s, '_>) -> io::Result<()> {
        check_headroom()?;
        thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || self.work(scope))?;
        Ok(())
    }

    /// The queue is unlocked while the work itself runs.
    fn perform(&self, shared: &mut MutexGuard<'_, Shared<'a, 'w, I, N, E>>, job: Job<'w, I>) -> Result<(), Halt> {
        let Job { node, part, place } = job;
        let Some((batch, part)) = part else {
            match MutexGuard::unlocked(shared, || self.begin(node))? {
                Remaining::Nothing => shared.queue.complete(node),
                Remaining::Parts(batch) => shared.queue.add_parts(node, batch),
            }
            return Ok(());
        };
        MutexGuard::unlocked(shared, || self.run_part(&*batch, part, place))?;
        if shared.queue.count_success(node) {
            MutexGuard::unlocked(shared, move || batch.finish());
            shared.queue.complete(node);
        }
        Ok(())
    }

    /// Sees a node through at once, unless it has parts to share, or one that must wait for its lane.
    fn begin(&self, node: I) -> Result<Remaining<'w>, Halt> {
        let Remaining::Parts(batch) = (self.start)(node)? else { return Ok(Remaining::Nothing) };
        match batch.parts() {
            0 => {}
            1 if batch.lane().is_none() => batch.run(0)?,
            _ => return Ok(Remaining::Parts(batch)),
        }
        batch.finish();
        Ok(Remaining::Nothing)
    }

    fn run_part(&self, batch: &dyn Batch, part: usize, place: Place) -> Result<(), Reported> {
        let result = batch.run(part);
        if let Place::Lane(lane, ticket) = place {
            let outcome = if result.is_ok() { batch.outcome(part) } else { Outcome::Failed };
            self.schedule.lanes.leave(lane, ticket, outcome);
        }
        result
    }
}

/// Under a limit on address space, stacks must not take what the work itself needs. No page is touched.
fn check_headroom() -> io::Result<()> {
    let mut probe = Vec::<u8>::new();
    probe.try_reserve_exact(HEADROOM_BYTES).or(Err(io::ErrorKind::OutOfMemory))?;
    std::hint::black_box(probe);
    Ok(())
}
