//! When a request is sent again, and after how long.

use std::time::Duration;

use http::{HeaderMap, StatusCode, header};

/// A server that asks for a longer pause than this is taken to have refused.
const LONGEST_REQUESTED_PAUSE: Duration = Duration::from_secs(120);

/// How often a request is sent again after a lost connection, a 429 or a server error. Pauses double.
#[derive(Clone, Copy, Debug)]
pub struct Retries {
    pub count: u32,
    pub first_pause: Duration,
    pub longest_pause: Duration,
}

impl Default for Retries {
    fn default() -> Retries {
        Retries { count: 3, first_pause: Duration::from_millis(250), longest_pause: Duration::from_secs(30) }
    }
}

impl Retries {
    pub const NONE: Retries = Retries { count: 0, first_pause: Duration::ZERO, longest_pause: Duration::ZERO };

    /// The pause after a failure that `earlier` others came before, or `None` to give up.
    pub fn pause(&self, earlier: u32) -> Option<Duration> {
        if earlier >= self.count {
            return None;
        }
        Some(self.first_pause.saturating_mul(2u32.saturating_pow(earlier)).min(self.longest_pause))
    }

    pub(crate) fn pause_after_answer(&self, earlier: u32, status: StatusCode, headers: &HeaderMap) -> Option<Duration> {
        let passing = status == StatusCode::TOO_MANY_REQUESTS
            || (status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED);
        if !passing {
            return None;
        }
        let usual = self.pause(earlier)?;
        match requested_pause(headers, jiff::Timestamp::now()) {
            Some(requested) if requested > LONGEST_REQUESTED_PAUSE => None,
            Some(requested) => Some(requested),
            None => Some(usual),
        }
    }
}

/// `Retry-After` holds seconds or a date.
fn requested_pause(headers: &HeaderMap, now: jiff::Timestamp) -> Option<Duration> {
    let text = headers.get(header::RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = text.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
    Some(date.duration_since(now).try_into().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn retry_after(text: &'static str) -> HeaderMap {
        HeaderMap::from_iter([(header::RETRY_AFTER, header::HeaderValue::from_static(text))])
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2015-10-21T07:28:00Z".parse().unwrap();
        for (text, seconds) in [
            ("7", Some(7)),
            ("Wed, 21 Oct 2015 07:28:30 GMT", Some(30)),
            ("Wed, 21 Oct 2015 07:00:00 GMT", Some(0)),
            ("soon", None),
        ] {
            assert_eq!(requested_pause(&retry_after(text), now), seconds.map(Duration::from_secs), "{text}");
        }
    }

    #[test]
    fn only_passing_failures_are_tried_again() {
        for (earlier, status, requested, milliseconds) in [
            (0, 503, "", Some(250)),
            (2, 500, "", Some(1000)),
            (3, 500, "", None),
            (0, 429, "2", Some(2000)),
            (0, 429, "3600", None),
            (0, 423, "", None),
            (0, 501, "", None),
        ] {
            let status = StatusCode::from_u16(status).unwrap();
            let pause = Retries::default().pause_after_answer(earlier, status, &retry_after(requested));
            assert_eq!(pause, milliseconds.map(Duration::from_millis), "{earlier} {status}");
        }
    }
}
