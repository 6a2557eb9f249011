//! Writes JSON straight into a buffer, with numbers digit for digit and Go's escapes.

use std::fmt::Display;
use std::sync::Arc;

use terrane_model::InstanceKey;
use terrane_value::{Path, PathStep, Type, Value, ValueKind, json};

pub trait Json: Sized {
    fn write(self, out: &mut String);

    fn to_text(self) -> String {
        let mut out = String::new();
        self.write(&mut out);
        out
    }

    fn to_line(self) -> String {
        self.to_text() + "\n"
    }
}

struct Writing<F>(F);

impl<F: FnOnce(&mut String)> Json for Writing<F> {
    fn write(self, out: &mut String) {
        self.0(out);
    }
}

pub fn object(fill: impl FnOnce(&mut Members)) -> impl Json {
    Writing(|out: &mut String| {
        out.push('{');
        fill(&mut Members(out));
        out.push('}');
    })
}

pub fn array(items: impl IntoIterator<Item: Json>) -> impl Json {
    Writing(|out: &mut String| {
        out.push('[');
        for (at, item) in items.into_iter().enumerate() {
            out.extend((at > 0).then_some(','));
            item.write(out);
        }
        out.push(']');
    })
}

pub fn map(entries: impl IntoIterator<Item = (impl AsRef<str>, impl Json)>) -> impl Json {
    object(|members| {
        for (key, value) in entries {
            members.add(key.as_ref(), value);
        }
    })
}

pub fn string(text: impl Display) -> impl Json {
    Writing(move |out: &mut String| json::write_string(out, &text.to_string()))
}

/// Text that is JSON already.
pub fn raw(text: impl Display) -> impl Json {
    Writing(move |out: &mut String| put!(out, "{text}"))
}

pub struct Members<'a>(&'a mut String);

impl Members<'_> {
    pub fn add(&mut self, name: &str, value: impl Json) -> &mut Self {
        self.separate();
        json::write_string(self.0, name);
        self.0.push(':');
        value.write(self.0);
        self
    }

    fn separate(&mut self) {
        if !self.0.ends_with('{') {
            self.0.push(',');
        }
    }

    /// Takes in the members of an object that is JSON already.
    pub fn merge(&mut self, object: &str) -> &mut Self {
        if let Some(members) = object.strip_prefix('{').and_then(|it| it.strip_suffix('}')).filter(|it| !it.is_empty())
        {
            self.separate();
            self.0.push_str(members);
        }
        self
    }

    pub fn add_some(&mut self, name: &str, value: Option<impl Json>) -> &mut Self {
        match value {
            Some(value) => self.add(name, value),
            None => self,
        }
    }

    /// Leaves out what Go's `omitempty` would: `false`, `0`, and an empty string, array or object.
    pub fn add_filled(&mut self, name: &str, value: impl Json) -> &mut Self {
        let start = self.0.len();
        self.add(name, "");
        self.0.truncate(self.0.len() - 2);
        let value_start = self.0.len();
        value.write(self.0);
        if matches!(&self.0[value_start..], "false" | "0" | "\"\"" | "[]" | "{}") {
            self.0.truncate(start);
        }
        self
    }
}

impl Json for &str {
    fn write(self, out: &mut String) {
        json::write_string(out, self);
    }
}

impl Json for &String {
    fn write(self, out: &mut String) {
        json::write_string(out, self);
    }
}

impl Json for &Arc<str> {
    fn write(self, out: &mut String) {
        json::write_string(out, self);
    }
}

macro_rules! written_as_displayed {
    ($($ty:ty),*) => {$(
        impl Json for $ty {
            fn write(self, out: &mut String) {
                put!(out, "{self}");
            }
        }
    )*};
}

written_as_displayed!(bool, u64, usize);

impl Json for &Type {
    fn write(self, out: &mut String) {
        out.push_str(&self.to_json());
    }
}

impl Json for &InstanceKey {
    fn write(self, out: &mut String) {
        match self {
            InstanceKey::None => out.push_str("null"),
            InstanceKey::Index(index) => index.write(out),
            InstanceKey::Key(key) => key.write(out),
        }
    }
}

/// What is known of a value, sensitive or not. An unknown is left out of an object, and is null anywhere else.
impl Json for &Value {
    fn write(self, out: &mut String) {
        match self.kind() {
            ValueKind::Null | ValueKind::Unknown => out.push_str("null"),
            ValueKind::Bool(flag) => flag.write(out),
            ValueKind::Number(number) if number.is_infinite() => string(number).write(out),
            ValueKind::Number(number) => put!(out, "{number}"),
            ValueKind::String(text) => text.write(out),
            ValueKind::List(items) | ValueKind::Set(items) | ValueKind::Tuple(items) => array(items).write(out),
            ValueKind::Map(entries) | ValueKind::Object(entries) => {
                map(entries.iter().filter(|it| !it.1.is_unknown())).write(out)
            }
        }
    }
}

impl Json for &PathStep {
    fn write(self, out: &mut String) {
        match self {
            PathStep::Attribute(name) => name.write(out),
            PathStep::Index(key) => key.write(out),
        }
    }
}

impl Json for &Path {
    fn write(self, out: &mut String) {
        array(self.steps()).write(out);
    }
}

/// The outline of a value, with `true` for each part that is unknown, or for each that is sensitive.
#[derive(Clone, Copy)]
pub enum Mask<'a> {
    Unknown(&'a Value),
    Sensitive(&'a Value),
}

impl Json for Mask<'_> {
    fn write(self, out: &mut String) {
        let (value, is_set, mask): (_, _, fn(&Value) -> Mask) = match self {
            Mask::Unknown(value) => (value, value.is_unknown(), |part| Mask::Unknown(part)),
            Mask::Sensitive(value) => (value, value.is_sensitive(), |part| Mask::Sensitive(part)),
        };
        let is_plain = |part: &Value| part.is_null() || part.ty().is_primitive() || part.ty().is_dynamic();
        let is_true =
            |part: &Value| if matches!(self, Mask::Unknown(_)) { part.is_unknown() } else { part.is_sensitive() };
        match value.kind() {
            _ if is_set => out.push_str("true"),
            ValueKind::List(items) | ValueKind::Set(items) | ValueKind::Tuple(items) => {
                array(items.iter().map(mask)).write(out)
            }
            ValueKind::Map(entries) | ValueKind::Object(entries) => {
                let told = entries.iter().filter(|(_, part)| is_true(part) || part.depth() > 0 || !is_plain(part));
                map(told.map(|(key, part)| (key, mask(part)))).write(out);
            }
            _ if is_plain(value) => out.push_str("false"),
            _ => out.push_str(if matches!(value.ty(), Type::Map(_) | Type::Object(_)) { "{}" } else { "[]" }),
        }
    }
}

#[cfg(test)]
mod tests {
    use terrane_value::Marks;

    use super::*;

    #[test]
    fn masks_outline_a_value_and_unknowns_are_left_out_of_it() {
        let list = Value::tuple([Value::from("<").with_marks(Marks::SENSITIVE), Value::unknown(Type::String)]);
        let value =
            Value::object([("list", list), ("n", Value::from(1)), ("tags", Value::unknown(Type::map(Type::String)))]);
        assert_eq!(value.to_text(), r#"{"list":["\u003c",null],"n":1}"#);
        assert_eq!(Mask::Unknown(&value).to_text(), r#"{"list":[false,true],"tags":true}"#);
        assert_eq!(Mask::Sensitive(&value).to_text(), r#"{"list":[true,false],"tags":{}}"#);
    }
}
