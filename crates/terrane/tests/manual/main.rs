//! Keeps the manual true: its links lead somewhere, and what it quotes is what the binary prints.

#![expect(clippy::disallowed_methods, reason = "these tests are no run: they read their own process")]

mod excerpt;
mod layout;
mod page;
mod reference;
mod terminal;
mod troubleshooting;
mod tutorial;
