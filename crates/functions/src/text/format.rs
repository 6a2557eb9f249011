//! `format` and `formatlist`.

use terrane_eval::{Call, CallError};
use terrane_value::{Number, Refinements, Type, Value};

use super::verb::Verb;
use crate::Library;
use crate::arguments::{
    Arguments, CallResult, anything, check_string_length, function, has_known_length, is_sequence, string, string_list,
    unknown_result,
};

pub fn define(library: &mut Library) {
    library.add(
        "format",
        "Fills the verbs of a format string, such as %s and %d, with values.",
        function([string("format")], Type::String, format).variadic(anything("args")),
    );
    library.add(
        "formatlist",
        "Formats a string once for each element of some lists.",
        function([string("format")], Type::list(Type::String), formatlist).variadic(anything("args")),
    );
}

fn format(call: &Call) -> CallResult {
    let template = call.text(0);
    if call.has_unknown() {
        let prefix = template.split_once('%').and_then(|(literal, _)| Refinements::safe_prefix(literal));
        return Ok(Value::refined_unknown(Type::String, Refinements { prefix, ..Refinements::not_null() }));
    }
    render(template, &call.arguments[1..])
}

fn formatlist(call: &Call) -> CallResult {
    let values = &call.arguments[1..];
    let is_list = |value: &Value| is_sequence(value.ty()) && !value.is_null();
    let mut rows = None;
    for (position, list) in values.iter().enumerate().filter(|(_, value)| is_list(value)) {
        let Some(length) = list.length().as_number().and_then(Number::as_usize) else { continue };
        let expected = *rows.get_or_insert(length);
        if length != expected {
            let problem = format!("it has {length} elements, but an earlier list has {expected}");
            return Err(CallError::argument(position + 1, problem));
        }
    }
    let hides_length = |value: &Value| {
        if is_list(value) { !has_known_length(value) } else { value.is_unknown() && value.ty().is_dynamic() }
    };
    if values.iter().any(hides_length) {
        return unknown_result(call);
    }
    let line = |row: usize| {
        let row: Vec<_> =
            values.iter().map(|value| value.elements().map_or(value, |items| &items[row]).clone()).collect();
        if row.has_unknown() { Ok(Value::unknown(Type::String).refine_not_null()) } else { render(call.text(0), &row) }
    };
    Ok(string_list((0..rows.unwrap_or(1)).map(line).collect::<CallResult<Vec<_>>>()?))
}

fn render(template: &str, values: &[Value]) -> CallResult {
    let (mut out, mut rest) = (String::new(), template);
    let (mut next, mut used) = (0, 0);
    while let Some((literal, after)) = rest.split_once('%') {
        out.push_str(literal);
        if let Some(after) = after.strip_prefix('%') {
            out.push('%');
            rest = after;
            continue;
        }
        let verb;
        (verb, rest) = Verb::parse(after).map_err(|problem| CallError::argument(0, problem))?;
        let written = &after[..after.len() - rest.len()];
        let position = verb.position.unwrap_or(next);
        let value = values.get(position).ok_or_else(|| {
            CallError::general(format!("%{written} needs value {}, but only {} were given", position + 1, values.len()))
        })?;
        check_string_length(value.least_text_length())?;
        let text = verb.apply(value).map_err(|problem| format!("it does not suit %{written}: {problem}"));
        out.push_str(&text.map_err(|problem| CallError::argument(position + 1, problem))?);
        check_string_length(out.len())?;
        next = position + 1;
        used = used.max(next);
    }
    if used < values.len() {
        return Err(CallError::argument(used + 1, "the format string has no verb for this value"));
    }
    Ok((out + rest).into())
}
