//! A short table for the user of where the time went.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use super::timed_walk::{TimedJob, TimedWalk};
use crate::pacing::LimitSample;

/// How many rows each list has.
const MOST_NAMED: usize = 5;

pub fn where_the_time_went(walks: &[TimedWalk], limits: &[LimitSample]) -> String {
    let total: Duration = walks.iter().map(|walk| walk.whole.length()).sum();
    let notable = walks.iter().filter(|walk| walk.whole.length() >= total / 5 && !walk.jobs.as_slice().is_empty());
    let mut parts: Vec<_> = notable.map(describe_walk).collect();
    if !limits.is_empty() {
        parts.push(describe_limits(limits));
    }
    parts.join("\n")
}

/// The slowest jobs, with a mark on those of the critical path.
fn describe_walk(walk: &TimedWalk) -> String {
    let length = walk.whole.length().as_secs_f64();
    let least = walk.least_length().as_secs_f64();
    let mut text = format!("{} took {length:.2}s, and its critical path (*) {least:.2}s.\n", walk.whole.name);
    text += "    Start   Length  Job\n";
    let path = longest(walk.critical_path());
    let mut jobs = longest(walk.jobs.iter().collect());
    let is_on_path = |job: &TimedJob| path.iter().any(|other| std::ptr::eq(job, *other));
    jobs.retain(|job| !is_on_path(job));
    jobs.extend(&path);
    jobs.retain(|job| job.slice.length().as_secs_f64() >= length / 100.0);
    jobs.sort_by_key(|job| job.slice.start);
    for job in jobs {
        let start = (job.slice.start - walk.whole.start).as_secs_f64();
        let mark = if is_on_path(job) { '*' } else { ' ' };
        text += &format!("{mark} {start:6.2}s {:7.2}s  {}\n", job.slice.length().as_secs_f64(), job.slice.name);
    }
    if length - least > length / 10.0 {
        text + &format!("More calls at once could save up to {:.2}s, unless they are throttled.\n", length - least)
    } else {
        text + "A higher -parallelism would not help.\n"
    }
}

fn longest(mut jobs: Vec<&TimedJob>) -> Vec<&TimedJob> {
    jobs.sort_by_key(|job| Reverse(job.slice.length()));
    jobs.truncate(MOST_NAMED);
    jobs
}

#[derive(Default)]
struct PacedCalls {
    count: usize,
    most_in_flight: usize,
    last_rate: Option<f64>,
}

/// The kinds of call that were throttled come first, and then the most frequent.
fn describe_limits(limits: &[LimitSample]) -> String {
    let mut kinds: BTreeMap<_, PacedCalls> = BTreeMap::new();
    for sample in limits {
        let calls = kinds.entry((sample.verb, &sample.type_name, &sample.provider)).or_default();
        calls.count += usize::from(sample.is_start);
        calls.most_in_flight = calls.most_in_flight.max(sample.in_flight);
        calls.last_rate = sample.rate.or(calls.last_rate);
    }
    let mut kinds: Vec<_> = kinds.into_iter().collect();
    kinds.sort_by_key(|(_, calls)| Reverse((calls.last_rate.is_some(), calls.count)));
    let mut text = String::from("    Calls  At once  Throttled to  Paced call\n");
    for ((verb, type_name, provider), calls) in kinds.into_iter().take(MOST_NAMED) {
        let rate = calls.last_rate.map_or("-".into(), |rate| format!("{rate:.1}/s"));
        let alias = provider.alias.as_ref().map(|alias| format!(" ({alias})")).unwrap_or_default();
        text += &format!("{:9} {:8} {rate:>13}  {verb} {type_name}{alias}\n", calls.count, calls.most_in_flight);
    }
    text
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use terrane_model::{ProviderAddress, ProviderSource};

    use super::*;

    #[test]
    fn the_table_has_the_slowest_jobs_the_path_and_what_was_throttled() {
        let sample = |type_name: &str, is_start, in_flight, rate| LimitSample {
            time: Instant::now(),
            provider: ProviderAddress::root_default(ProviderSource::implied("aws")),
            type_name: type_name.into(),
            verb: "refresh",
            is_start,
            in_flight,
            window: 10,
            ceiling: 10,
            rate,
        };
        let limits = [
            sample("aws_vpc", true, 1, None),
            sample("aws_vpc", true, 2, None),
            sample("aws_iam_user", true, 1, None),
            sample("aws_iam_user", false, 0, Some(9.84)),
        ];
        let expected = "\
Apply took 12.00s, and its critical path (*) 6.00s.
    Start   Length  Job
*   0.00s    1.00s  a
*   1.00s    4.00s  a0
    5.00s    2.00s  a1
*   7.00s    1.00s  b
    8.00s    4.00s  c
More calls at once could save up to 6.00s, unless they are throttled.

    Calls  At once  Throttled to  Paced call
        1        1         9.8/s  refresh aws_iam_user
        2        2             -  refresh aws_vpc
";
        assert_eq!(where_the_time_went(&[TimedWalk::example()], &limits), expected);
    }
}
