//! A value at two moments: as the last apply left it, and as planned.

use terrane_model::ResourceChange;
use terrane_value::{Path, PathStep, Type, Value};

use super::statement::{Showing, state_change, state_value};
use crate::essence::is_zero;
use crate::wording::is_secret;

#[derive(Clone)]
pub struct ValuePair {
    /// It is absent if there was no such value, or if it cannot be worked out.
    pub earlier: Option<Value>,
    pub planned: Value,
}

impl ValuePair {
    pub fn new(earlier: &Value, planned: &Value) -> ValuePair {
        ValuePair { earlier: Some(earlier.clone()), planned: planned.clone() }
    }

    pub fn of(change: &ResourceChange) -> ValuePair {
        ValuePair { earlier: object_before(change), planned: change.after.clone() }
    }

    /// Marks make no difference, and what is unknown always does.
    pub fn differ(&self) -> bool {
        let Some(earlier) = &self.earlier else { return true };
        self.planned.has_unknown() || earlier.known_equality(&self.planned) != Some(true)
    }

    /// For a place in an object, where a key that was not there and is not there now is no change.
    pub fn differ_in_an_object(&self) -> bool {
        self.differ() && !self.both().all(Value::is_null)
    }

    pub fn hold_a_secret(&self) -> bool {
        self.both().any(|value| is_secret(value.deep_marks()))
    }

    /// The parts of both values at `path`. What the planned value lacks is null.
    pub fn at(&self, path: &[PathStep]) -> ValuePair {
        ValuePair {
            earlier: self.earlier.as_ref().and_then(|earlier| earlier.get_path(path)),
            planned: self.planned.get_path(path).unwrap_or_else(|| Value::null(Type::Dynamic)),
        }
    }

    pub fn child(&self, step: &PathStep) -> ValuePair {
        self.at(std::slice::from_ref(step))
    }

    /// The steps into either value, each once.
    pub fn steps(&self) -> Vec<PathStep> {
        let mut steps: Vec<PathStep> = self.planned.steps().map(|(step, _)| step).collect();
        for (step, _) in self.earlier.iter().flat_map(Value::steps) {
            if self.planned.child(&step).is_none() {
                steps.push(step);
            }
        }
        steps
    }

    /// Whether the planned value's keys or length can be told from its elements. A set is nothing but its keys.
    pub fn has_keys(&self) -> bool {
        self.planned.element_count().is_some() && !is_set(&self.planned)
    }

    pub fn keys_differ(&self) -> bool {
        let is_known = self.earlier.as_ref().is_some_and(|earlier| earlier.element_count().is_some());
        !is_known || self.steps().iter().any(|step| self.only_one_has(step))
    }

    /// Whether one is null where the other is empty, and they are otherwise the same. Providers make no difference.
    pub fn differ_only_in_emptiness(&self) -> bool {
        self.earlier.as_ref().is_some_and(|earlier| same_but_for_emptiness(earlier, &self.planned))
    }

    /// Whether one of the values has an element at this step, and the other has none.
    pub fn only_one_has(&self, step: &PathStep) -> bool {
        let was_there = self.earlier.as_ref().is_some_and(|earlier| earlier.child(step).is_some());
        was_there != self.planned.child(step).is_some()
    }

    /// As much of `path` as leads somewhere in the planned value. The elements of a set have no place of their own.
    pub fn reachable<'p>(&self, path: &'p [PathStep]) -> &'p [PathStep] {
        let mut value = &self.planned;
        for (depth, step) in path.iter().enumerate() {
            match value.child(step) {
                Some(child) if !is_set(value) => value = child,
                // The type of an unknown value says where a path can lead.
                _ if value.is_unknown() && value.get_path(&path[depth..]).is_some() => return path,
                _ => return &path[..depth],
            }
        }
        path
    }

    /// As much of `path` as leads into neither a set nor a secret, whose elements or keys would show in it.
    pub fn open_part(&self, path: &[PathStep]) -> Path {
        let mut open = Path::new();
        for step in path {
            if !self.at(&open).is_open() {
                break;
            }
            open.push(step.clone());
        }
        open
    }

    /// The innermost places at or below `path` where the values differ, and that lie in no set and no secret.
    pub fn differences_at(&self, path: &Path) -> Vec<Path> {
        let here = self.at(path);
        let mut places = Vec::new();
        if here.line_up() && here.is_open() {
            for step in here.steps() {
                if here.child(&step).differ_in_an_object() {
                    places.extend(self.differences_at(&path.join(step)));
                }
            }
        }
        if places.is_empty() {
            places.push(path.clone());
        }
        places
    }

    pub fn unknown_places(&self) -> Vec<Path> {
        // Every place differs from a value that is not there.
        let mut places = ValuePair { earlier: None, planned: self.planned.clone() }.differences_at(&Path::new());
        places.retain(|path| self.at(path).planned.has_unknown());
        places
    }

    /// Says "is 2" or "changes from 1 to 2". If either value is secret, or `conceals` is set, neither is shown.
    pub fn statement(&self, conceals: bool) -> String {
        self.statement_showing(if conceals { Showing::Nothing } else { Showing::All })
    }

    pub fn statement_showing(&self, showing: Showing) -> String {
        let is_secret = self.both().any(|value| is_secret(value.marks()));
        let showing = if is_secret { Showing::Nothing } else { showing };
        // The parts of one may be the secrets of the other.
        let showing = if self.hold_a_secret() { showing.min(Showing::NoParts) } else { showing };
        match &self.earlier {
            Some(earlier) if !earlier.is_unknown() && self.differ() => state_change(earlier, &self.planned, showing),
            _ => state_value(&self.planned, showing),
        }
    }

    fn both(&self) -> impl Iterator<Item = &Value> {
        self.earlier.iter().chain([&self.planned])
    }

    /// Whether a step into the values may be shown.
    fn is_open(&self) -> bool {
        self.both().all(|value| !is_set(value) && !is_secret(value.marks()))
    }

    /// Whether the values can be compared part by part: both have keys, or both are sequences of one length.
    fn line_up(&self) -> bool {
        if let Some(planned) = self.planned.elements() {
            self.both().all(|value| value.elements().is_some_and(|elements| elements.len() == planned.len()))
        } else {
            self.both().all(|value| value.entries().is_some())
        }
    }
}

fn same_but_for_emptiness(a: &Value, b: &Value) -> bool {
    if (is_zero(a) && is_zero(b) && (a.is_null() || b.is_null())) || a.known_equality(b) == Some(true) {
        return true;
    }
    let same_steps = a.element_count().is_some() && a.element_count() == b.element_count();
    if is_set(a) || is_set(b) {
        return same_steps && a.children().all(|ours| b.children().any(|theirs| same_but_for_emptiness(ours, theirs)));
    }
    same_steps
        && a.steps().all(|(step, ours)| b.child(&step).is_some_and(|theirs| same_but_for_emptiness(ours, theirs)))
}

/// The object that a change starts from, if there is one.
pub fn object_before(change: &ResourceChange) -> Option<Value> {
    if change.before.is_null() { None } else { Some(change.before.clone()) }
}

pub fn is_set(value: &Value) -> bool {
    matches!(value.ty(), Type::Set(_))
}

#[cfg(test)]
mod tests {
    use terrane_value::Marks;

    use super::*;

    fn value(source: &str) -> Value {
        match source {
            "unknown" => Value::unknown(Type::String),
            _ => match source.strip_prefix("sensitive ") {
                Some(plain) => value(plain).with_marks(Marks::SENSITIVE),
                None => from_json(&serde_json::from_str(source).unwrap()),
            },
        }
    }

    fn from_json(json: &serde_json::Value) -> Value {
        match json {
            serde_json::Value::Null => Value::null(Type::Dynamic),
            serde_json::Value::Bool(flag) => Value::from(*flag),
            serde_json::Value::Number(number) => Value::from(number.as_i64().unwrap()),
            serde_json::Value::String(text) => Value::string(text.as_str()),
            serde_json::Value::Array(items) => Value::tuple(items.iter().map(from_json).collect::<Vec<_>>()),
            serde_json::Value::Object(entries) => Value::object(
                entries.iter().map(|(name, entry)| (terrane_model::Name::from(&**name), from_json(entry))),
            ),
        }
    }

    #[test]
    fn a_statement_shows_both_values_unless_either_is_secret() {
        let long = format!("\"{}\"", "x".repeat(70));
        for (earlier, planned, expected) in [
            ("1", "1", "is 1"),
            ("1", "2", "changes from 1 to 2"),
            ("1", "unknown", "changes from 1 to (known after apply)"),
            ("unknown", "unknown", "is known after apply"),
            ("[1]", "[2]", "changes from [1] to [2]"),
            (r#"{"a": 1}"#, r#"{"a b": [true]}"#, r#"changes from {a = 1} to {"a b" = [true]}"#),
            (&format!("[{long}, 1, 2]"), &format!("[{long}, 2, 3]"), "gains 3, and loses 1"),
            (&format!("[{long}, 1]"), &format!("[1, {long}]"), "changes its order"),
            (&format!("[{long}]"), &format!(r#"[{long}, {{"a": 1, "b": null}}]"#), "gains {a = 1}"),
            (
                &format!(r#"{{"a": {long}, "b": 1}}"#),
                &format!(r#"{{"a": {long}, "b": 2}}"#),
                "gains b = 2, and loses b = 1",
            ),
            (
                &long.replace("x\"", "old\""),
                &long.replace("x\"", "new\""),
                r#"changes from "…xxxxxxxxxxxxxxxxxxxxold" to "…xxxxxxxxxxxxxxxxxxxxnew""#,
            ),
            ("sensitive 1", "1", "is hidden"),
            ("sensitive 1", "2", "changes its hidden value"),
            ("1", "sensitive 2", "changes its hidden value"),
        ] {
            let values = ValuePair::new(&value(earlier), &value(planned));
            assert_eq!(values.statement(false), expected, "{earlier} to {planned}");
        }
    }

    #[test]
    fn differences_are_as_deep_as_the_values_line_up_and_are_not_secret() {
        for (earlier, planned, expected) in [
            (r#"{"a": 1, "b": 1}"#, r#"{"a": 1, "b": 2}"#, &[".b"][..]),
            (r#"{"a": 1}"#, r#"{"b": 1}"#, &[".b", ".a"]),
            (r#"{"a": 1}"#, r#"{"a": 2, "b": null}"#, &[".a"]),
            (r#"{"a": [1, 2]}"#, r#"{"a": [1, 3]}"#, &[".a[1]"]),
            (r#"{"a": [1, 2]}"#, r#"{"a": [1, 2, 3]}"#, &[".a"]),
            (r#"{"a": 1}"#, r#"sensitive {"a": 2}"#, &[""]),
        ] {
            let places = ValuePair::new(&value(earlier), &value(planned)).differences_at(&Path::new());
            let places: Vec<String> = places.iter().map(Path::to_string).collect();
            assert_eq!(places, expected, "{earlier} to {planned}");
        }
    }
}
