//! Values on one line.

use terrane_value::text::{quote, shortened};
use terrane_value::{Value, ValueKind};

use crate::text::attribute_name;

const MOST_CHARACTERS: usize = 400;
/// How much of two long strings is shown before they part.
const LEAD: usize = 30;

pub fn one_line(value: &Value) -> String {
    shortened(&spelt(value), MOST_CHARACTERS)
}

/// Two long strings are shown from where they differ.
pub fn contrasted(before: &Value, after: &Value) -> [String; 2] {
    if let (Some(old), Some(new)) = (before.as_str(), after.as_str())
        && old.len().max(new.len()) > MOST_CHARACTERS / 2
    {
        let shared: usize = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum();
        if shared > LEAD {
            let start = old.floor_char_boundary(shared - LEAD);
            return [old, new].map(|text| one_line(&Value::string(format!("…{}", &text[start..]))));
        }
    }
    [before, after].map(one_line)
}

fn spelt(value: &Value) -> String {
    match value.kind() {
        _ if !value.marks().is_empty() => "(sensitive value)".into(),
        ValueKind::Unknown => "(known after apply)".into(),
        ValueKind::Null => "null".into(),
        ValueKind::Bool(flag) => flag.to_string(),
        ValueKind::Number(number) => number.to_string(),
        ValueKind::String(text) => quote(text),
        ValueKind::List(items) | ValueKind::Set(items) | ValueKind::Tuple(items) => {
            format!("[{}]", items.iter().map(spelt).collect::<Vec<_>>().join(", "))
        }
        ValueKind::Map(entries) | ValueKind::Object(entries) => {
            let is_object = value.ty().as_object().is_some();
            let mut members = Vec::new();
            for (name, member) in entries {
                let is_unset = member.is_null() || member.as_str() == Some("") || member.element_count() == Some(0);
                if !(is_object && is_unset) {
                    members.push(format!("{} = {}", attribute_name(name), spelt(member)));
                }
            }
            format!("{{{}}}", members.join(", "))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_strings_are_shown_from_where_they_differ() {
        let [before, after] = ["old", "new"].map(|end| Value::string("ö".repeat(900) + end));
        assert_eq!(contrasted(&before, &after), ["old", "new"].map(|end| format!("\"…{}{end}\"", "ö".repeat(15))));
    }
}
