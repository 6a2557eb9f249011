//! Formatting, shifting and comparing timestamps.

use jiff::SignedDuration;
use terrane_eval::{Call, CallError, Function};
use terrane_value::Type;

use super::{Strictness, Timestamp};
use crate::Library;
use crate::arguments::{Arguments, CallResult, function, string};

pub fn define(library: &mut Library) {
    library.add(
        "formatdate",
        "Writes a timestamp in another layout, such as \"DD MMM YYYY\".",
        function([string("format"), string("time")], Type::String, formatdate),
    );
    library.add(
        "timeadd",
        "Adds a duration, such as \"1h30m\", to a timestamp.",
        Function::new([string("timestamp"), string("duration")], Type::String, timeadd),
    );
    library.add(
        "timecmp",
        "Gives -1, 0 or 1 as the first timestamp is before, at or after the second.",
        function([string("timestamp_a"), string("timestamp_b")], Type::Number, |call| {
            let elapsed = |position| timestamp(call, position, Strictness::Lenient).map(Timestamp::elapsed);
            Ok((elapsed(0)?.cmp(&elapsed(1)?) as i64).into())
        }),
    );
}

fn timestamp(call: &Call, position: usize, strictness: Strictness) -> CallResult<Timestamp> {
    Timestamp::parse(call.text(position), strictness).map_err(|problem| CallError::argument(position, problem))
}

fn formatdate(call: &Call) -> CallResult {
    let time = timestamp(call, 1, Strictness::Strict)?;
    let (mut out, mut rest) = (String::new(), call.text(0));
    while let Some(first) = rest.chars().next() {
        let after =
            if first.is_ascii_alphabetic() { rest.trim_start_matches(first) } else { &rest[first.len_utf8()..] };
        let token = &rest[..rest.len() - after.len()];
        rest = after;
        if first == '\'' {
            rest = copy_quoted(after, &mut out).ok_or_else(|| CallError::argument(0, "a quoted part is not closed"))?;
        } else if first.is_ascii_alphabetic() {
            let unknown = || {
                CallError::argument(0, format!("{token:?} is no part of a date; put literal letters in single quotes"))
            };
            out.push_str(&date_field(time, token).ok_or_else(unknown)?);
        } else {
            out.push(first);
        }
    }
    Ok(out.into())
}

/// Copies what follows an opening quote, in which `''` is a quote, and gives the text after the closing one.
fn copy_quoted<'a>(mut rest: &'a str, out: &mut String) -> Option<&'a str> {
    if let Some(after) = rest.strip_prefix('\'') {
        out.push('\'');
        return Some(after);
    }
    loop {
        let (literal, after) = rest.split_once('\'')?;
        out.push_str(literal);
        let Some(after) = after.strip_prefix('\'') else { return Some(after) };
        out.push('\'');
        rest = after;
    }
}

fn date_field(time: Timestamp, token: &str) -> Option<String> {
    let directive = match token {
        "YYYY" => return Some(format!("{:04}", time.local.year())),
        "YY" => return Some(format!("{:02}", time.local.year() % 100)),
        "Z" => return Some(time.zone()),
        "ZZZ" if time.offset_minutes == 0 => "UTC",
        "ZZZ" | "ZZZZ" => return Some(time.offset("")),
        "ZZZZZ" => return Some(time.offset(":")),
        "MMMM" => "%B",
        "MMM" => "%b",
        "MM" => "%m",
        "M" => "%-m",
        "DD" => "%d",
        "D" => "%-d",
        "EEEE" => "%A",
        "EEE" => "%a",
        "hh" => "%H",
        "h" => "%-H",
        "HH" => "%I",
        "H" => "%-I",
        "AA" => "%p",
        "aa" => "%P",
        "mm" => "%M",
        "m" => "%-M",
        "ss" => "%S",
        "s" => "%-S",
        _ => return None,
    };
    Some(time.local.strftime(directive).to_string())
}

fn timeadd(call: &Call) -> CallResult {
    let time = timestamp(call, 0, Strictness::Strict)?;
    let nanoseconds = parse_duration(call.text(1)).ok_or_else(|| {
        CallError::argument(
            1,
            "a duration such as \"1h30m\" is required, in h, m, s, ms, us or ns, and under 292 years",
        )
    })?;
    let local = time.local.checked_add(SignedDuration::from_nanos(nanoseconds));
    Ok(Timestamp { local: local.map_err(|_| CallError::general("the result is after the year 9999"))?, ..time }
        .to_string()
        .into())
}

fn parse_duration(text: &str) -> Option<i64> {
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let mut rest = Some(text.strip_prefix(['-', '+']).unwrap_or(text)).filter(|rest| !rest.is_empty())?;
    if rest == "0" {
        return Some(0);
    }
    let mut total: i128 = 0;
    while !rest.is_empty() {
        let (amount, after) = rest.split_at(rest.find(|character| !is_numeric(character))?);
        let unit;
        (unit, rest) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        total += nanoseconds_in(amount, unit)?;
    }
    (if text.starts_with('-') { -total } else { total }).try_into().ok()
}

fn nanoseconds_in(amount: &str, unit: &str) -> Option<i128> {
    let unit: u64 = match unit {
        "ns" => 1,
        "us" | "µs" | "μs" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        "m" => 60_000_000_000,
        "h" => 3_600_000_000_000,
        _ => return None,
    };
    let (whole, fraction) = amount.split_once('.').unwrap_or((amount, ""));
    if (whole.is_empty() && fraction.is_empty()) || fraction.contains('.') {
        return None;
    }
    let fraction = &fraction[..fraction.len().min(18)];
    let number = |digits: &str| if digits.is_empty() { Some(0) } else { digits.parse::<u64>().ok() };
    let part = number(fraction)? as f64 * (unit as f64 / 10f64.powi(fraction.len() as i32));
    Some(i128::from(number(whole)?) * i128::from(unit) + part as i128)
}
