//! The functions that read and write variable files and expressions.

use terrane_diagnostic::{Sink, Source};
use terrane_eval::evaluate_constant;
use terrane_model::quoted;
use terrane_provider::FunctionFailure;
use terrane_syntax::{is_identifier, parse_file};
use terrane_value::{Entries, Type, Value, ValueKind};

use crate::types::{BuiltInFunction, bad_argument};

pub fn all() -> [BuiltInFunction; 3] {
    [
        BuiltInFunction {
            name: "decode_tfvars",
            summary: "Reads the text of a variable file as an object",
            parameter: ("src", Type::String),
            returns: Type::Dynamic,
            call: |_, text| decode_tfvars(text),
        },
        BuiltInFunction {
            name: "encode_expr",
            summary: "Writes a value as an expression",
            parameter: ("value", Type::Dynamic),
            returns: Type::String,
            call: |_, value| Ok(Value::string(expression(value, 0))),
        },
        BuiltInFunction {
            name: "encode_tfvars",
            summary: "Writes an object as the text of a variable file",
            parameter: ("value", Type::Dynamic),
            returns: Type::String,
            call: |_, value| encode_tfvars(value),
        },
    ]
}

fn decode_tfvars(text: &Value) -> Result<Value, FunctionFailure> {
    let source = Source::new("<decode_tfvars argument>", text.as_str().unwrap_or_default());
    let (attributes, mut mistakes) = Sink::collect(|sink| parse_file(&source, sink).attributes(sink));
    let mut values = Vec::new();
    for attribute in attributes {
        match evaluate_constant(&attribute.value) {
            Ok(value) => values.push((attribute.name.value, value)),
            Err(errors) => mistakes.extend(errors),
        }
    }
    let Some(mistake) = mistakes.iter().find(|mistake| mistake.is_error()) else {
        return Ok(Value::object(values));
    };
    let line = mistake.span.as_ref().map_or(1, |span| span.start().line);
    Err(bad_argument(format!("line {line} is not valid in a variable file: {}", mistake.summary)))
}

fn encode_tfvars(value: &Value) -> Result<Value, FunctionFailure> {
    let Some(entries) = value.entries() else {
        return Err(bad_argument("an object or a map is required, with one attribute for each variable"));
    };
    match entries.keys().find(|name| !is_identifier(name)) {
        Some(name) => Err(bad_argument(format!("{name:?} is not a valid variable name"))),
        None => Ok(Value::string(assignments(entries, 0))),
    }
}

fn expression(value: &Value, depth: usize) -> String {
    match value.kind() {
        ValueKind::Null | ValueKind::Unknown => "null".into(),
        ValueKind::Bool(value) => value.to_string(),
        ValueKind::Number(number) => number.to_string(),
        ValueKind::String(text) => quoted(text).to_string(),
        ValueKind::List(items) | ValueKind::Set(items) | ValueKind::Tuple(items) => {
            format!("[{}]", items.iter().map(|item| expression(item, depth)).collect::<Vec<_>>().join(", "))
        }
        ValueKind::Map(entries) | ValueKind::Object(entries) if entries.is_empty() => "{}".into(),
        ValueKind::Map(entries) | ValueKind::Object(entries) => {
            format!("{{\n{}{}}}", assignments(entries, depth + 1), "  ".repeat(depth))
        }
    }
}

/// Laid out as `fmt` would. It cannot be left to `fmt`: a first key named `for` is written bare, and does not parse.
fn assignments(entries: &Entries, depth: usize) -> String {
    let key = |name: &str| if is_identifier(name) { name.to_string() } else { quoted(name).to_string() };
    let lines: Vec<_> = entries.iter().map(|(name, value)| (key(name), expression(value, depth))).collect();
    let mut text = String::new();
    for aligned in lines.chunk_by(|(_, one), (_, next)| !one.contains('\n') && !next.contains('\n')) {
        let width = aligned.iter().map(|(key, _)| key.chars().count()).max().unwrap_or(0);
        for (key, value) in aligned {
            let padding = " ".repeat(width - key.chars().count());
            text += &format!("{}{key}{padding} = {value}\n", "  ".repeat(depth));
        }
    }
    text
}
