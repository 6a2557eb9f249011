//! Tests of values, and the builders that they share.

mod conversion;
mod numbers;
mod round_trips;
mod values;
mod wire;

use terrane_value::{Marks, Type, Value, json};

/// A type, from its JSON with single quotes.
fn ty(text: &str) -> Type {
    Type::from_json(&text.replace('\'', "\"")).unwrap()
}

/// A tuple, object or primitive, from JSON with single quotes.
fn plain(text: &str) -> Value {
    json::decode_implied(&text.replace('\'', "\"")).unwrap()
}

fn secret(value: impl Into<Value>) -> Value {
    value.into().with_marks(Marks::SENSITIVE)
}
