//! Case, trimming, searching, splitting and joining.

use terrane_eval::{Call, CallError, Function};
use terrane_value::{Type, Value};
use unicode_segmentation::UnicodeSegmentation;

use crate::Library;
use crate::arguments::{
    Arguments, CallResult, check_elements, check_string_length, function, list_of, number, string, string_list,
    unknown_result,
};

pub fn define(library: &mut Library) {
    define_changes(library);
    library.add(
        "startswith",
        "Tells whether a string begins with another.",
        function([string("str").allow_unknown(), string("prefix")], Type::Bool, startswith),
    );
    library.add(
        "endswith",
        "Tells whether a string ends with another.",
        test("suffix", |text, end| text.ends_with(end)).never_null(),
    );
    library.add(
        "strcontains",
        "Tells whether a string holds another.",
        test("substr", |text, part| text.contains(part)),
    );
    library.add(
        "substr",
        "Gives some characters of a string, by offset and length.",
        function([string("str"), number("offset"), number("length")], Type::String, substr),
    );
    library.add(
        "split",
        "Divides a string at every separator.",
        function([string("separator"), string("str")], Type::list(Type::String), split),
    );
    library.add(
        "join",
        "Joins lists of strings with a separator.",
        function([string("separator")], Type::String, join).variadic(list_of("lists", Type::String)),
    );
    library.add(
        "indent",
        "Adds spaces to the start of every line but the first.",
        function([number("spaces"), string("str")], Type::String, |call| {
            check_string_length(call.natural(0)?)?;
            replace_all(call.text(1), "\n", &format!("\n{}", " ".repeat(call.natural(0)?)))
        }),
    );
}

fn define_changes(library: &mut Library) {
    let unary = |change: fn(&str) -> String| {
        function([string("str")], Type::String, move |call| Ok(change(call.text(0)).into()))
    };
    let trimming = |name, trim: for<'a> fn(&'a str, &str) -> &'a str| {
        function([string("str"), string(name)], Type::String, move |call| Ok(trim(call.text(0), call.text(1)).into()))
    };
    library.add("upper", "Puts a string in upper case.", unary(|text| text.chars().map(upper_case).collect()));
    library.add("lower", "Puts a string in lower case.", unary(|text| text.chars().map(lower_case).collect()));
    library.add("title", "Capitalises the first letter of each word.", unary(title));
    library.add("strrev", "Reverses the characters of a string.", unary(|text| text.graphemes(true).rev().collect()));
    library.add("chomp", "Removes line breaks from the end.", unary(|text| text.trim_end_matches(['\r', '\n']).into()));
    library.add("trimspace", "Removes white space from both ends.", unary(|text| text.trim().into()));
    library.add(
        "trim",
        "Removes the given characters from both ends.",
        trimming("cutset", |text, cutset| text.trim_matches(|character| cutset.contains(character))),
    );
    library.add(
        "trimprefix",
        "Removes a prefix, if it is there.",
        trimming("prefix", |text, prefix| text.strip_prefix(prefix).unwrap_or(text)),
    );
    library.add(
        "trimsuffix",
        "Removes a suffix, if it is there.",
        trimming("suffix", |text, suffix| text.strip_suffix(suffix).unwrap_or(text)),
    );
}

fn test(name: &'static str, holds: fn(&str, &str) -> bool) -> Function {
    Function::new([string("str"), string(name)], Type::Bool, move |call| Ok(holds(call.text(0), call.text(1)).into()))
}

/// Unicode's simple mapping, one character to one: `ß` stays as it is.
fn upper_case(character: char) -> char {
    let shifted = |by: u32| char::from_u32(u32::from(character) + by).unwrap_or(character);
    let mut full = character.to_uppercase();
    match character {
        // Greek with a subscript iota has a simple mapping as well as a longer one.
        '\u{1f80}'..='\u{1f87}' | '\u{1f90}'..='\u{1f97}' | '\u{1fa0}'..='\u{1fa7}' => shifted(8),
        '\u{1fb3}' | '\u{1fc3}' | '\u{1ff3}' => shifted(9),
        _ if full.len() == 1 => full.next().unwrap_or(character),
        _ => character,
    }
}

fn lower_case(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

fn title_case(character: char) -> char {
    match character {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        // Georgian has capitals, but never starts a word with one.
        '\u{10d0}'..='\u{10ff}' => character,
        _ => upper_case(character),
    }
}

fn title(text: &str) -> String {
    let separates = |c: char| if c.is_ascii() { !c.is_ascii_alphanumeric() && c != '_' } else { c.is_whitespace() };
    let before = std::iter::once(' ').chain(text.chars());
    before
        .zip(text.chars())
        .map(|(before, character)| if separates(before) { title_case(character) } else { character })
        .collect()
}

fn startswith(call: &Call) -> CallResult {
    let (value, prefix) = (&call.arguments[0], call.text(1));
    let known = value.as_str().or(value.refinements().prefix.as_deref()).unwrap_or_default();
    if value.is_unknown() && known.len() < prefix.len() {
        return unknown_result(call);
    }
    Ok(known.starts_with(prefix).into())
}

fn substr(call: &Call) -> CallResult {
    let (text, offset, length) = (call.text(0), call.integer(1)?, call.integer(2)?);
    let start = match usize::try_from(offset) {
        Ok(start) => start,
        Err(_) => text.graphemes(true).count().saturating_sub(offset.unsigned_abs() as usize),
    };
    // After a negative offset, Terraform reads a length of zero as "the rest".
    let length = usize::try_from(length).ok().filter(|length| *length > 0 || offset >= 0).unwrap_or(usize::MAX);
    Ok(text.graphemes(true).skip(start).take(length).collect::<String>().into())
}

fn split(call: &Call) -> CallResult {
    let (separator, text) = (call.text(0), call.text(1));
    check_elements(text.matches(separator).count())?;
    Ok(string_list(text.split(separator).filter(|part| !separator.is_empty() || !part.is_empty())))
}

fn join(call: &Call) -> CallResult {
    if call.arguments.len() < 2 {
        return Err(CallError::general("at least one list is required"));
    }
    if call.has_unknown() {
        return unknown_result(call);
    }
    let parts =
        (1..call.arguments.len()).map(|position| call.strings(position)).collect::<CallResult<Vec<_>>>()?.concat();
    let separator = call.text(0);
    check_string_length(
        parts.iter().map(|part| part.len() + separator.len()).sum::<usize>().saturating_sub(separator.len()),
    )?;
    Ok(parts.join(separator).into())
}

pub fn replace_all(text: &str, old: &str, new: &str) -> CallResult {
    let growth = new.len().saturating_sub(old.len()).saturating_mul(text.matches(old).count());
    check_string_length(growth.saturating_add(text.len()))?;
    Ok(Value::from(text.replace(old, new)))
}
