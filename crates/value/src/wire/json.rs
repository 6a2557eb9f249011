//! Values as JSON, byte for byte as Terraform writes them. Marks are left out; unknowns are an error.

use std::fmt::Write;

pub use super::json_reader::{decode, decode_implied};
use super::{mismatch, write_converting};
use crate::{Entries, PathStep, Type, Value, ValueError, ValueKind};

/// Compact JSON for a value of type `ty`. Where that is `Dynamic`, the value is wrapped with its own type.
/// With the value's own type this is plain JSON, as `jsonencode` gives.
pub fn encode(value: &Value, ty: &Type) -> Result<String, ValueError> {
    write_converting(value, ty, |value| {
        let mut out = String::new();
        write_value(&mut out, value, ty).map(|()| out)
    })
}

/// Appends a JSON string as Go writes it: `<`, `>`, `&` and the Unicode line separators are escaped.
pub fn write_string(out: &mut String, text: &str) {
    let is_special = |c: char| matches!(c, '\0'..='\x1f' | '"' | '\\' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}');
    out.push('"');
    let mut written = 0;
    for (start, special) in text.char_indices().filter(|(_, character)| is_special(*character)) {
        out.push_str(&text[written..start]);
        written = start + special.len_utf8();
        match special {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '\x08' => out.push_str("\\b"),
            '\x0c' => out.push_str("\\f"),
            _ => _ = write!(out, "\\u{:04x}", u32::from(special)),
        }
    }
    out.push_str(&text[written..]);
    out.push('"');
}

fn write_value(out: &mut String, value: &Value, ty: &Type) -> Result<(), ValueError> {
    match (value.kind(), ty) {
        (ValueKind::Unknown, _) => return Err(ValueError::new("the value is not known yet")),
        (_, Type::Dynamic) if !value.ty().is_dynamic() => {
            out.push_str("{\"value\":");
            write_value(out, value, value.ty())?;
            _ = write!(out, ",\"type\":{}}}", value.ty().to_json());
        }
        (ValueKind::Null, _) => out.push_str("null"),
        (ValueKind::Bool(value), Type::Bool) => _ = write!(out, "{value}"),
        (ValueKind::Number(number), _) if number.is_infinite() => {
            return Err(ValueError::new("JSON cannot hold infinity"));
        }
        (ValueKind::Number(number), Type::Number) => _ = write!(out, "{number}"),
        (ValueKind::String(text), Type::String) => write_string(out, text),
        (ValueKind::List(items), Type::List(element)) | (ValueKind::Set(items), Type::Set(element)) => {
            write_array(out, items, &mut std::iter::repeat(&**element))?;
        }
        (ValueKind::Tuple(items), Type::Tuple(types)) if items.len() == types.len() => {
            write_array(out, items, &mut types.iter())?;
        }
        (ValueKind::Map(entries), Type::Map(element)) => {
            write_object(out, entries, &mut std::iter::repeat(&**element))?
        }
        (ValueKind::Object(entries), Type::Object(object)) if entries.has_same_keys(object) => {
            write_object(out, entries, &mut object.values())?;
        }
        _ => return Err(mismatch(ty, value)),
    }
    Ok(())
}

fn write_array(out: &mut String, items: &[Value], types: &mut dyn Iterator<Item = &Type>) -> Result<(), ValueError> {
    out.push('[');
    for (position, (item, ty)) in items.iter().zip(types).enumerate() {
        out.extend((position > 0).then_some(','));
        write_value(out, item, ty).map_err(|error| error.inside(PathStep::index(position)))?;
    }
    out.push(']');
    Ok(())
}

fn write_object(out: &mut String, entries: &Entries, types: &mut dyn Iterator<Item = &Type>) -> Result<(), ValueError> {
    out.push('{');
    for (position, ((key, value), ty)) in entries.iter().zip(types).enumerate() {
        out.extend((position > 0).then_some(','));
        write_string(out, key);
        out.push(':');
        write_value(out, value, ty).map_err(|error| error.inside(PathStep::Attribute(key.clone())))?;
    }
    out.push('}');
    Ok(())
}
