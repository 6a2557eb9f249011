//! Each case runs on a simulated clock with several seeds, beside a client that keeps ten calls in flight.

mod cloud;

use self::cloud::{Cloud, Figures, UNLIMITED};

const SEEDS: u64 = 11;

fn bucket(latency: f64, burst: f64, refill: f64) -> Cloud {
    Cloud { calls: 200, latency, burst, refill, ..UNLIMITED }
}

/// The run of median length.
fn typical(run: impl Fn(u64) -> Figures) -> Figures {
    let mut all: Vec<_> = (0..SEEDS).map(run).collect();
    all.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    all[all.len() / 2]
}

fn speedup(cloud: Cloud) -> f64 {
    typical(|seed| cloud.ten_at_a_time(seed)).seconds / typical(|seed| cloud.paced(seed)).seconds
}

#[test]
fn without_a_limit_calls_go_many_times_as_fast() {
    for (cloud, least) in [
        (UNLIMITED, 3.0),
        (Cloud { latency: 0.03, calls: 2000, ..UNLIMITED }, 5.0),
        (Cloud { latency: 2.0, ..UNLIMITED }, 3.5),
        (Cloud { kinds: 17, calls: 24, ..UNLIMITED }, 7.0),
    ] {
        assert!(speedup(cloud) > least, "{cloud:?}: {}", speedup(cloud));
        assert!(cloud.paced(0).most_in_flight <= 170, "{cloud:?}");
    }
}

#[test]
fn calls_that_wait_for_no_cloud_stay_at_ten() {
    assert_eq!(Cloud { latency: 0.001, ..UNLIMITED }.paced(0).most_in_flight, 10);
}

#[test]
fn a_tight_bucket_is_drawn_on_at_nearly_its_rate() {
    for cloud in [
        bucket(0.25, 50.0, 10.0),
        bucket(0.05, 50.0, 10.0),
        bucket(0.5, 50.0, 10.0),
        bucket(0.25, 20.0, 5.0),
        bucket(0.25, 5.0, 5.0),
        Cloud { calls: 1000, ..bucket(0.25, 250.0, 25.0) },
        Cloud { kinds: 4, ..bucket(0.25, 50.0, 10.0) },
        Cloud { kinds: 8, calls: 100, ..bucket(0.25, 20.0, 5.0) },
        Cloud { kinds: 4, calls: 50, has_one_bucket: true, ..bucket(0.25, 50.0, 10.0) },
        // Another client takes half of the refill, or a fifth.
        Cloud { rival: 5.0, ..bucket(0.25, 50.0, 10.0) },
        Cloud { rival: 4.0, calls: 500, ..bucket(0.25, 100.0, 20.0) },
    ] {
        let Figures { seconds, throttled, .. } = typical(|seed| cloud.paced(seed));
        assert!(seconds < cloud.floor() * 1.25, "{cloud:?}: {seconds} s for a floor of {}", cloud.floor());
        assert!(throttled < cloud.kinds * cloud.calls * 7 / 10, "{cloud:?}: {throttled} throttled");
    }
}

#[test]
fn many_kinds_on_one_bucket_cost_little_more_than_ten_at_a_time() {
    let cloud = Cloud { kinds: 20, calls: 40, has_one_bucket: true, ..bucket(0.25, 250.0, 25.0) };
    assert!(speedup(cloud) > 0.85, "{}", speedup(cloud));
}

#[test]
fn calls_that_are_long_by_nature_are_not_held_back() {
    for (long_share, least) in [(0.05, 2.0), (0.15, 2.0), (0.3, 1.1), (0.5, 1.3), (0.8, 1.5)] {
        let cloud = Cloud { long_share, ..UNLIMITED };
        assert!(speedup(cloud) > least, "{long_share}: {}", speedup(cloud));
    }
}

#[test]
fn with_a_provider_that_fails_when_throttled_no_second_try_fails() {
    for cloud in [bucket(0.25, 50.0, 10.0), bucket(0.25, 20.0, 5.0), bucket(0.1, 100.0, 20.0)] {
        let cloud = Cloud { retries: false, ..cloud };
        assert!(cloud.ten_at_a_time(0).failed_twice > 0, "{cloud:?}");
        for seed in 0..SEEDS {
            assert_eq!(cloud.paced(seed).failed_twice, 0, "{cloud:?}, seed {seed}");
        }
    }
}
