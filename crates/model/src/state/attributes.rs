//! Stored attributes as a value, by a schema of their own version.

use std::collections::{BTreeMap, BTreeSet};

use terrane_value::{PathStep, Type, Value, ValueError, convert, json};

use super::Attributes;

/// The attributes of releases before Terraform 0.12: a text for each leaf, under a key such as `rule.0.port`.
type Flat = BTreeMap<String, String>;

impl Attributes {
    /// The object's `id`, if it has one that is a string.
    pub fn id(&self) -> Option<String> {
        match self {
            Attributes::Json(text) => Some(json::decode_implied(text).ok()?.get("id")?.as_str()?.to_owned()),
            Attributes::Flat(flat) => flat.get("id").cloned(),
        }
    }

    pub fn decode(&self, ty: &Type) -> Result<Value, ValueError> {
        match self {
            Attributes::Json(text) => json::decode(text, ty),
            Attributes::Flat(flat) => expand_object(flat, "", ty),
        }
    }
}

/// The value under `key`. `key.#` counts a list or a set, and `key.%` a map.
fn expand(flat: &Flat, key: &str, ty: &Type) -> Result<Value, ValueError> {
    if ty.is_primitive() {
        return match flat.get(key) {
            // The old SDK wrote an unset number or bool as an empty text.
            Some(text) if !text.is_empty() || *ty == Type::String => convert(&Value::from(text.as_str()), ty),
            _ => Ok(Value::null(ty.clone())),
        };
    }
    let prefix = format!("{key}.");
    if keys_below(flat, &prefix).next().is_none() {
        return Ok(Value::null(ty.clone()));
    }
    match ty.element_type() {
        Some(element) => expand_collection(flat, &prefix, ty, element),
        None if ty.as_object().is_some() => expand_object(flat, &prefix, ty),
        None => Ok(Value::null(ty.clone())),
    }
}

fn expand_object(flat: &Flat, prefix: &str, ty: &Type) -> Result<Value, ValueError> {
    let mut members = Vec::new();
    if let Some(attributes) = ty.as_object() {
        for (name, ty) in attributes.iter() {
            let value = expand(flat, &format!("{prefix}{name}"), ty);
            members.push((name.clone(), value.map_err(|error| error.inside(PathStep::attribute(name.clone())))?));
        }
    }
    Ok(Value::object(members))
}

fn expand_collection(flat: &Flat, prefix: &str, ty: &Type, element: &Type) -> Result<Value, ValueError> {
    let keys = element_keys(flat, prefix, element);
    let mut values = Vec::new();
    for key in &keys {
        values.push(expand(flat, &format!("{prefix}{key}"), element)?);
    }
    // A block with nothing set has a count and no keys.
    if values.is_empty()
        && element.as_object().is_some()
        && flat.get(&format!("{prefix}#")).is_some_and(|count| count == "1")
    {
        values.push(expand_object(&Flat::new(), "", element)?);
    }
    Ok(match ty {
        Type::Map(_) => Value::map(element.clone(), keys.into_iter().zip(values)),
        Type::Set(_) => Value::set(element.clone(), values),
        _ => Value::list(element.clone(), values),
    })
}

/// A list's indexes in their order, a map's keys, or the hashes that a set's elements stand under.
fn element_keys<'a>(flat: &'a Flat, prefix: &'a str, element: &Type) -> Vec<&'a str> {
    let mut distinct = BTreeSet::new();
    for rest in keys_below(flat, prefix) {
        // The keys of a map of texts may hold dots.
        let key = match rest.split_once('.') {
            Some((first_step, _)) if !element.is_primitive() => first_step,
            _ => rest,
        };
        if key != "#" && key != "%" {
            distinct.insert(key);
        }
    }
    let mut keys = Vec::from_iter(distinct);
    keys.sort_by_key(|key| key.parse::<u64>().ok());
    keys
}

/// The rest of each key that starts with the prefix.
pub(super) fn keys_below<'a>(flat: &'a Flat, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    flat.range(prefix.to_owned()..).map_while(move |(key, _)| key.strip_prefix(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flat_attributes_take_the_shape_of_their_type() {
        let rule = r#"["object",{"port":"number"}]"#;
        for (ty, flat, expected) in [
            (r#""bool""#.to_owned(), "a=true", Some("true")),
            (r#""number""#.to_owned(), "a=", Some("null")),
            (r#""number""#.to_owned(), "a=many", None),
            (r#"["map","string"]"#.to_owned(), "a.%=2 a.x.y=1 a.z= ab.c=3", Some(r#"{"x.y":"1","z":""}"#)),
            (r#"["map","string"]"#.to_owned(), "b=1", Some("null")),
            (r#"["list","number"]"#.to_owned(), "a.#=0", Some("[]")),
            (r#"["list","number"]"#.to_owned(), "a.#=3 a.10=3 a.2=2 a.0=1", Some("[1,2,3]")),
            (format!(r#"["set",{rule}]"#), "a.#=2 a.911.port=80 a.42.port=22", Some(r#"[{"port":22},{"port":80}]"#)),
            (format!(r#"["list",{rule}]"#), "a.#=1", Some(r#"[{"port":null}]"#)),
        ] {
            let ty = Type::object([("a", Type::from_json(&ty).unwrap())]);
            let pairs =
                flat.split(' ').filter_map(|pair| pair.split_once('=')).map(|(key, text)| (key.into(), text.into()));
            let decoded = Attributes::Flat(Flat::from_iter(pairs).into()).decode(&ty).ok();
            let expected = expected.map(|text| format!("{{\"a\":{text}}}"));
            assert_eq!(decoded.map(|value| json::encode(&value, &ty).unwrap()), expected, "{flat}");
        }
    }
}
