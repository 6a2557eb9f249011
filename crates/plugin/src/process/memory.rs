//! How much memory a plugin may trade for less garbage collection, which is otherwise a good part of its work.
//!
//! One process of each plugin may, within a bound. Its other processes collect as they would under Terraform, so many
//! configurations of one provider take no more than there.

use std::sync::{Arc, LazyLock, Weak};

use parking_lot::Mutex;
use terrane_environment::Environment;

const MIB: u64 = 1 << 20;
/// Go collects more and more often as a heap nears its limit, so a limit that a large provider needs for itself would
/// cost more than the trade gains.
const LEAST_LIMIT: u64 = 512 * MIB;
const HIGHEST_LIMIT: u64 = 1024 * MIB;

static USABLE_MEMORY: LazyLock<u64> = LazyLock::new(terrane_os::limits::usable_memory);

/// The leave to make that trade, which the processes of one plugin pass on among them.
#[derive(Clone, Default)]
pub struct Allowance(Arc<Mutex<Weak<()>>>);

/// Its holder has the allowance until this is dropped.
pub struct Claim {
    _held: Arc<()>,
}

impl Allowance {
    pub fn claim(&self) -> Option<Claim> {
        let mut holder = self.0.lock();
        if holder.strong_count() > 0 {
            return None;
        }
        let held = Arc::new(());
        *holder = Arc::downgrade(&held);
        Some(Claim { _held: held })
    }
}

impl Claim {
    /// The variables for the holder's process.
    pub fn settings(&self, environment: &Environment) -> Vec<(&'static str, String)> {
        settings_within(*USABLE_MEMORY, environment)
    }
}

/// There are none if the user has made a choice about Go's collector.
fn settings_within(memory: u64, environment: &Environment) -> Vec<(&'static str, String)> {
    let limit = (memory / 4).min(HIGHEST_LIMIT);
    if limit < LEAST_LIMIT || environment.variable("GOGC").is_some() {
        return Vec::new();
    }
    let mut settings = vec![("GOGC", "400".to_owned())];
    if environment.variable("GOMEMLIMIT").is_none() {
        settings.push(("GOMEMLIMIT", format!("{}MiB", limit / MIB)));
    }
    settings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_trade_keeps_within_the_memory_that_there_is_and_yields_to_the_user() {
        for (mebibytes, set_by_user, expected) in [
            (64 << 10, "", "GOGC=400 GOMEMLIMIT=1024MiB"),
            (3000, "", "GOGC=400 GOMEMLIMIT=750MiB"),
            (2047, "", ""),
            (0, "", ""),
            (64 << 10, "GOGC", ""),
            (64 << 10, "GOMEMLIMIT", "GOGC=400"),
        ] {
            let environment = Environment::isolated("/".as_ref()).with_variable(set_by_user, "");
            let settings = settings_within(mebibytes * MIB, &environment);
            let words: Vec<_> = settings.iter().map(|(name, value)| format!("{name}={value}")).collect();
            assert_eq!(words.join(" "), expected, "{mebibytes} MiB, {set_by_user}");
        }
    }

    #[test]
    fn one_process_at_a_time_has_the_allowance() {
        let allowance = Allowance::default();
        let first = allowance.claim();
        assert!(first.is_some() && allowance.clone().claim().is_none());
        drop(first);
        assert!(allowance.claim().is_some());
    }
}
