//! The types whose calls a cloud is throttling at the moment.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use terrane_model::Event;

/// The engine repeats itself more often than this for as long as calls are held back.
const LAPSE: Duration = Duration::from_secs(2);
const SHOWN: usize = 3;

#[derive(Default)]
pub struct Throttling(BTreeMap<String, (Instant, f64)>);

impl Throttling {
    pub fn observe(&mut self, event: &Event<'_>, now: Instant) {
        if let Event::Throttled { type_name, rate } = *event {
            self.0.insert(type_name.to_owned(), (now, rate));
        }
    }

    /// Lines to end a footer with, each after a line break.
    pub fn view(&self, now: Instant) -> String {
        let mut view = String::new();
        for (type_name, (_, rate)) in self.0.iter().filter(|(_, (heard, _))| now - *heard < LAPSE).take(SHOWN) {
            view += &format!("\n  {type_name} seems to be throttled: slowed to {rate:.1} a second");
        }
        view
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_named_with_its_latest_rate_until_no_more_is_heard_of_it() {
        let start = Instant::now();
        let mut throttling = Throttling::default();
        for rate in [2.0, 9.84] {
            throttling.observe(&Event::Throttled { type_name: "aws_vpc", rate }, start);
        }
        assert_eq!(throttling.view(start), "\n  aws_vpc seems to be throttled: slowed to 9.8 a second");
        assert_eq!(throttling.view(start + LAPSE), "");
    }
}
