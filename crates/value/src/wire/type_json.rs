//! Types as JSON: `"string"`, `["list","number"]`, `["object",{"a":"bool"},["a"]]`.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::json::write_string;
use super::json_reader::{Level, open, parse};
use crate::{ObjectType, Type, ValueError};

impl Type {
    /// Compact JSON, with Go's escaping.
    pub fn to_json(&self) -> String {
        let mut out = String::new();
        write_type(&mut out, self);
        out
    }

    /// The instances of a block mostly have one type, and then share it.
    pub fn from_json(text: &str) -> Result<Self, ValueError> {
        const MOST_KEPT: usize = 32;
        thread_local!(static RECENT: RefCell<BTreeMap<String, Type>> = const { RefCell::new(BTreeMap::new()) });
        RECENT.with_borrow_mut(|recent| {
            if let Some(known) = recent.get(text) {
                return Ok(known.clone());
            }
            if recent.len() == MOST_KEPT {
                recent.clear();
            }
            read_type(parse(text)?, 0).inspect(|ty| drop(recent.insert(text.into(), ty.clone())))
        })
    }

    fn keyword(&self) -> &'static str {
        match self {
            Self::Dynamic => "dynamic",
            Self::Bool => "bool",
            Self::Number => "number",
            Self::String => "string",
            Self::List(_) => "list",
            Self::Set(_) => "set",
            Self::Map(_) => "map",
            Self::Tuple(_) => "tuple",
            Self::Object(_) => "object",
        }
    }
}

fn write_type(out: &mut String, ty: &Type) {
    if ty.is_primitive() || ty.is_dynamic() {
        return write_string(out, ty.keyword());
    }
    out.extend(["[\"", ty.keyword(), "\","]);
    match ty {
        Type::Tuple(elements) => write_each(out, ['[', ']'], elements.iter(), write_type),
        Type::Object(object) => {
            write_each(out, ['{', '}'], object.iter(), |out, (name, ty)| {
                write_string(out, name);
                out.push(':');
                write_type(out, ty);
            });
            if object.optional_names().len() > 0 {
                out.push(',');
                write_each(out, ['[', ']'], object.optional_names(), |out, name| write_string(out, name));
            }
        }
        _ => {
            if let Some(element) = ty.element_type() {
                write_type(out, element);
            }
        }
    }
    out.push(']');
}

fn write_each<T>(
    out: &mut String,
    [open, close]: [char; 2],
    items: impl Iterator<Item = T>,
    write: fn(&mut String, T),
) {
    out.push(open);
    for (position, item) in items.enumerate() {
        out.extend((position > 0).then_some(','));
        write(out, item);
    }
    out.push(close);
}

fn read_type(json: &RawValue, depth: usize) -> Result<Type, ValueError> {
    let invalid = || ValueError::new("invalid type description");
    let parts = match open(json, depth)? {
        Level::String(name) => {
            let simple = [Type::String, Type::Number, Type::Bool, Type::Dynamic];
            return simple.into_iter().find(|ty| ty.keyword() == name).ok_or_else(invalid);
        }
        Level::Array(parts) => parts,
        _ => return Err(invalid()),
    };
    let [keyword, contents, optional @ ..] = parts.as_slice() else { return Err(invalid()) };
    let inner = |json: &RawValue| read_type(json, depth + 1);
    match (keyword.get(), optional) {
        ("\"list\"", []) => inner(contents).map(Type::list),
        ("\"set\"", []) => inner(contents).map(Type::set),
        ("\"map\"", []) => inner(contents).map(Type::map),
        ("\"tuple\"", []) => match open(contents, depth)? {
            Level::Array(elements) => Ok(Type::Tuple(elements.into_iter().map(inner).collect::<Result<_, _>>()?)),
            Level::Null => Ok(Type::tuple([])),
            _ => Err(invalid()),
        },
        ("\"object\"", [] | [_]) => {
            let members = match open(contents, depth)? {
                Level::Object(members) => members,
                Level::Null => Vec::new(),
                _ => return Err(invalid()),
            };
            let attributes = members.into_iter().map(|(name, json)| Ok((name, inner(json)?)));
            let attributes = attributes.collect::<Result<Vec<_>, ValueError>>()?;
            let optional: Vec<String> =
                optional.first().map(|names| parse(names.get())).transpose()?.unwrap_or_default();
            Ok(Type::object_with_optional(attributes, optional))
        }
        _ => Err(invalid()),
    }
}

impl Serialize for Type {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Attributes<'a>(&'a ObjectType);

        impl Serialize for Attributes<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(self.0.iter())
            }
        }

        let keyword = self.keyword();
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => (keyword, element).serialize(serializer),
            Self::Tuple(elements) => (keyword, elements).serialize(serializer),
            Self::Object(object) => match object.optional_names().collect::<Vec<_>>() {
                optional if optional.is_empty() => (keyword, Attributes(object)).serialize(serializer),
                optional => (keyword, Attributes(object), optional).serialize(serializer),
            },
            _ => serializer.serialize_str(keyword),
        }
    }
}

/// This stops at `serde_json`'s depth limit. Where users decide the depth, keep the text and use [`Type::from_json`].
impl<'de> Deserialize<'de> for Type {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_json(&serde_json::Value::deserialize(deserializer)?.to_string()).map_err(serde::de::Error::custom)
    }
}
