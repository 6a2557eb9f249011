//! A few lines for the user on where the time went.

use std::cmp::Reverse;
use std::time::Duration;

use terrane_diagnostic::Diagnostic;

use super::timed_walk::{TimedJob, TimedWalk};

/// How many jobs are named in each list.
const MOST_NAMED: usize = 5;

pub fn where_the_time_went(walks: &[TimedWalk]) -> Diagnostic {
    let total: Duration = walks.iter().map(|walk| walk.whole.length()).sum();
    let notable = walks.iter().filter(|walk| walk.whole.length() >= total / 20 && !walk.jobs.as_slice().is_empty());
    let paragraphs: Vec<_> = notable.map(describe).collect();
    Diagnostic::advice("Where the time went").detail(paragraphs.join("\n\n"))
}

fn describe(walk: &TimedWalk) -> String {
    let length = walk.whole.length();
    let least = walk.least_length();
    let slowest = longest(walk.jobs.iter().collect());
    let mut path = longest(walk.critical_path());
    path.sort_by_key(|job| job.slice.start);
    let saving = length.saturating_sub(least);
    let slots = if saving > length / 10 {
        format!(
            "A -parallelism above {} could save up to {saving:.2?}, if the providers wait for a service and not \
             for the processor.",
            walk.parallelism
        )
    } else {
        "A higher -parallelism would not help: the critical path takes nearly all the time.".into()
    };
    format!(
        "{} took {length:.2?}.\n  Slowest: {}\n  Critical path, {least:.2?}, by its longest jobs: {}\n{slots}",
        walk.whole.name,
        listed(&slowest, ", "),
        listed(&path, ", then "),
    )
}

fn longest(mut jobs: Vec<&TimedJob>) -> Vec<&TimedJob> {
    jobs.sort_by_key(|job| Reverse(job.slice.length()));
    jobs.truncate(MOST_NAMED);
    jobs
}

fn listed(jobs: &[&TimedJob], separator: &str) -> String {
    let items: Vec<_> = jobs.iter().map(|job| format!("{} ({:.2?})", job.slice.name, job.slice.length())).collect();
    items.join(separator)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn advice_names_the_slowest_the_path_and_what_more_slots_could_save() {
        let advice = where_the_time_went(&[TimedWalk::example()]);
        for expected in
            ["Apply took 12.00s", "a0 (4.00s)", "a (1.00s), then a0 (4.00s), then b", "could save up to 6.00s"]
        {
            assert!(advice.detail.contains(expected), "{}", advice.detail);
        }
    }
}
