//! Bounds the provider processes of many roots by the memory that they are expected to take.

use parking_lot::{Condvar, Mutex};
use terrane_operation::Project;

const MEBIBYTE: u64 = 1 << 20;
/// A large provider keeps a core busy as it starts, so more than a few for each core would only take memory.
const USEFUL_FOR_A_CORE: u64 = 768 * MEBIBYTE;
const LEAST_OF_A_PROCESS: u64 = 32 * MEBIBYTE;
/// A walk configures no more providers than this at once.
const MOST_PROCESSES: usize = 10;

pub struct Room {
    budget: u64,
    used: Mutex<u64>,
    freed: Condvar,
}

pub struct Reservation<'a> {
    room: &'a Room,
    bytes: u64,
}

impl Room {
    /// `cores` is absent if the user has said how many roots run at once. Memory is a limit even then.
    pub fn of_this_machine(cores: Option<usize>) -> Room {
        let useful = cores.map_or(u64::MAX, |cores| cores as u64 * USEFUL_FOR_A_CORE);
        match terrane_os::limits::usable_memory() {
            0 => Room::of(useful),
            usable => Room::of(useful.min(usable / 2)),
        }
    }

    fn of(budget: u64) -> Room {
        Room { budget, used: Mutex::new(0), freed: Condvar::new() }
    }

    /// Waits until the project's providers fit.
    pub fn reserve_for(&self, project: &Project) -> Reservation<'_> {
        let mut bytes = 0;
        for (executable, processes) in project.plugins() {
            // A Go provider builds all its schemas as it starts, so its memory goes with the size of its code.
            let size = executable.metadata().map_or(0, |file| file.len());
            bytes += (LEAST_OF_A_PROCESS + size / 3) * processes.min(MOST_PROCESSES) as u64;
        }
        self.reserve(bytes)
    }

    /// What is too large for the budget goes alone.
    fn reserve(&self, bytes: u64) -> Reservation<'_> {
        let bytes = bytes.min(self.budget);
        let mut used = self.used.lock();
        while bytes > self.budget - *used {
            self.freed.wait(&mut used);
        }
        *used += bytes;
        Reservation { room: self, bytes }
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        *self.room.used.lock() -= self.bytes;
        self.room.freed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering};

    use super::*;

    #[test]
    fn what_is_held_at_once_fits_the_budget_and_an_oversized_root_still_gets_its_turn() {
        let (room, held) = (&Room::of(10), &AtomicU64::new(0));
        std::thread::scope(|scope| {
            for bytes in [4, 4, 4, 7, 25, 0, 3] {
                scope.spawn(move || {
                    for _ in 0..200 {
                        let _reserved = room.reserve(bytes);
                        let others = held.fetch_add(bytes, Ordering::SeqCst);
                        std::thread::yield_now();
                        held.fetch_sub(bytes, Ordering::SeqCst);
                        assert!(others == 0 || bytes == 0 || others + bytes <= 10, "{others} and {bytes}");
                    }
                });
            }
        });
    }
}
