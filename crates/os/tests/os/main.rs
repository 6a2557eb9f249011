//! The promises that both halves of the crate make. These run on every system, natively or under `scripts/emulate`.

#![expect(clippy::disallowed_methods, reason = "the tests are no run: their children get the variables of the process")]

mod files;
mod processes;
