//! A value at two moments: as the last apply left it, and as planned.

use terrane_model::ResourceChange;
use terrane_value::{Marks, Path, PathStep, Type, Value};

use crate::wording::{brief, is_secret};

#[derive(Clone)]
pub struct Values {
    /// Absent if there was none, or it cannot be worked out.
    pub earlier: Option<Value>,
    pub planned: Value,
}

impl Values {
    pub fn new(earlier: &Value, planned: &Value) -> Values {
        Values { earlier: Some(earlier.clone()), planned: planned.clone() }
    }

    pub fn of(change: &ResourceChange) -> Values {
        Values {
            earlier: Some(change.before.clone()).filter(|before| !before.is_null()),
            planned: change.after.clone(),
        }
    }

    /// Whatever their marks.
    pub fn differ(&self) -> bool {
        let same = |earlier: &Value| earlier.known_equality(&self.planned) == Some(true);
        self.planned.has_unknown() || !self.earlier.as_ref().is_some_and(same)
    }

    pub fn hold_a_secret(&self) -> bool {
        self.both().any(|value| is_secret(value.deep_marks()))
    }

    fn both(&self) -> impl Iterator<Item = &Value> {
        self.earlier.iter().chain([&self.planned])
    }

    /// What the planned value lacks is null.
    pub fn at(&self, path: &[PathStep]) -> Values {
        let absent = || Value::null(Type::Dynamic);
        Values {
            earlier: self.earlier.as_ref().and_then(|earlier| earlier.get_path(path)),
            planned: self.planned.get_path(path).unwrap_or_else(absent),
        }
    }

    /// As much of `path` as leads somewhere in the planned value. The elements of a set have no place of their own.
    pub fn reachable<'p>(&self, path: &'p [PathStep]) -> &'p [PathStep] {
        let mut value = &self.planned;
        for (depth, step) in path.iter().enumerate() {
            match value.child(step).filter(|_| !is_set(value)) {
                Some(child) => value = child,
                None if value.is_unknown() && value.get_path(&path[depth..]).is_some() => break,
                None => return &path[..depth],
            }
        }
        path
    }

    /// The steps into either value, each once.
    pub fn steps(&self) -> Vec<PathStep> {
        let earlier = self.earlier.iter().flat_map(Value::steps).filter(|(step, _)| self.planned.child(step).is_none());
        self.planned.steps().chain(earlier).map(|(step, _)| step).collect()
    }

    /// As much of `path` as leads into neither a set nor a secret, whose elements or keys would show in it.
    pub fn in_the_open(&self, path: &[PathStep]) -> Path {
        path[..(0..path.len()).take_while(|depth| self.at(&path[..*depth]).is_open()).count()].to_vec().into()
    }

    fn is_open(&self) -> bool {
        self.both().all(|value| !is_set(value) && !is_secret(value.marks()))
    }

    /// The innermost places at or below `path` where they differ, and that are in the open.
    pub fn differences_at(&self, path: &Path) -> Vec<Path> {
        let here = self.at(path);
        let size = |value: &Value| value.element_count().map(|count| value.elements().map(|_| count));
        let lines_up = size(&here.planned).is_some() && here.both().all(|value| size(value) == size(&here.planned));
        let differs = |step: &PathStep| {
            let inner = here.at(std::slice::from_ref(step));
            inner.differ() && !inner.both().all(Value::is_null)
        };
        let steps = if lines_up && here.is_open() { here.steps() } else { Vec::new() };
        let found: Vec<_> =
            steps.into_iter().filter(differs).flat_map(|it| self.differences_at(&path.join(it))).collect();
        if found.is_empty() { vec![path.clone()] } else { found }
    }

    pub fn unknown_places(&self) -> Vec<Path> {
        let mut places = Values { earlier: None, planned: self.planned.clone() }.differences_at(&Path::new());
        places.retain(|path| self.at(path).planned.has_unknown());
        places
    }

    /// "is 2" or "changes from 1 to 2".
    pub fn statement(&self, conceal: bool) -> String {
        let marks = self.both().fold(if conceal { Marks::SENSITIVE } else { Marks::NONE }, |all, it| all | it.marks());
        let show = |value: &Value| brief(&value.clone().with_marks(marks));
        let planned = show(&self.planned);
        match self.earlier.as_ref().filter(|earlier| !earlier.is_unknown() && self.differ()).map(show) {
            None if self.planned.is_unknown() => "is known after apply".into(),
            None if is_secret(marks) => "is hidden".into(),
            None if self.planned.has_unknown() => "is partly known after apply".into(),
            None => format!("is {planned}"),
            Some(earlier) if earlier != planned => format!("changes from {earlier} to {planned}"),
            Some(_) if is_secret(marks) => "changes its hidden value".into(),
            Some(_) => "changes".into(),
        }
    }
}

pub fn is_set(value: &Value) -> bool {
    matches!(value.ty(), Type::Set(_))
}

#[cfg(test)]
mod tests {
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
        for (earlier, planned, expected) in [
            ("1", "1", "is 1"),
            ("1", "2", "changes from 1 to 2"),
            ("1", "unknown", "changes from 1 to (known after apply)"),
            ("unknown", "unknown", "is known after apply"),
            ("[1]", "[2]", "changes"),
            ("sensitive 1", "1", "is hidden"),
            ("sensitive 1", "2", "changes its hidden value"),
            ("1", "sensitive 2", "changes its hidden value"),
        ] {
            let values = Values::new(&value(earlier), &value(planned));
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
            let places = Values::new(&value(earlier), &value(planned)).differences_at(&Path::new());
            let places: Vec<String> = places.iter().map(Path::to_string).collect();
            assert_eq!(places, expected, "{earlier} to {planned}");
        }
    }
}
