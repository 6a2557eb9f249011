//! RFC 3339 timestamps. `jiff` does the calendar; its parser accepts more than Terraform's does.

use std::fmt;
use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::DateTime;
use regex::Regex;

use crate::unfit::Unfit;

/// A time on a wall clock, and how many minutes that clock is ahead of UTC.
#[derive(Clone, Copy)]
pub struct Timestamp {
    pub local: DateTime,
    pub offset_minutes: i32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    Strict,
    /// Also an hour of one digit, a comma before the fraction, and offsets up to `24:60`.
    Lenient,
}

impl Timestamp {
    pub fn now() -> Self {
        Self { local: jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()), offset_minutes: 0 }
    }

    pub fn parse(text: &str, strictness: Strictness) -> Result<Self, Unfit> {
        static LAYOUT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?-u)^(\d{4})-(\d\d)-(\d\d)T(\d\d?):(\d\d):(\d\d)(?:[.,](\d+))?(?:Z|([-+])(\d\d):(\d\d))$")
                .expect("the pattern is valid")
        });
        let malformed = || Unfit::new("an RFC 3339 timestamp is required, such as \"2030-01-31T08:00:00Z\"");
        let parts = LAYOUT.captures(text).ok_or_else(malformed)?;
        let part = |group: usize| parts.get(group).map_or("", |part| part.as_str());
        let field = |group: usize| part(group).parse::<i8>().unwrap_or(0);
        let is_strict = part(4).len() == 2 && !text.contains(',') && field(9) < 24 && field(10) < 60;
        if field(9) > 24 || field(10) > 60 || (strictness == Strictness::Strict && !is_strict) {
            return Err(malformed());
        }
        let (year, nanoseconds) = (part(1).parse().unwrap_or(0), format!("{:0<9.9}", part(7)).parse().unwrap_or(0));
        let local = DateTime::new(year, field(2), field(3), field(4), field(5), field(6), nanoseconds);
        let offset = i32::from(field(9)) * 60 + i32::from(field(10));
        Ok(Self {
            local: local.map_err(|_| Unfit::new("there is no such date or time"))?,
            offset_minutes: if part(8) == "-" { -offset } else { offset },
        })
    }

    /// The time since a fixed instant, to compare by.
    pub fn elapsed(self) -> SignedDuration {
        self.local.duration_since(DateTime::ZERO) - SignedDuration::from_mins(self.offset_minutes.into())
    }

    /// `+0530` or `+05:30`.
    pub fn offset(self, separator: &str) -> String {
        let (sign, minutes) = (if self.offset_minutes < 0 { '-' } else { '+' }, self.offset_minutes.abs());
        format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60)
    }

    /// `Z` or `+05:30`.
    pub fn zone(self) -> String {
        if self.offset_minutes == 0 { "Z".to_owned() } else { self.offset(":") }
    }
}

/// RFC 3339, to the second.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, year) = (if self.local.year() < 0 { "-" } else { "" }, self.local.year().abs());
        write!(f, "{sign}{year:04}-{}{}", self.local.strftime("%m-%dT%H:%M:%S"), self.zone())
    }
}
