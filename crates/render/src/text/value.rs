//! Values as `console` and `output` print them: in the language, with conversions that tell the types apart.

use std::collections::BTreeMap;

use terrane_model::Name;
use terrane_model::state::Output;
use terrane_value::text::push_quoted;
use terrane_value::{Entries, Marks, Type, Value, ValueKind};

use crate::{Paint, Style};

pub fn value(value: &Value) -> String {
    let mut out = String::new();
    write_value(&mut out, value, 0);
    out + "\n"
}

pub fn outputs(outputs: &BTreeMap<Name, Output>) -> String {
    let mut out = String::new();
    for (name, output) in outputs {
        put!(out, "{name} = ");
        if output.sensitive {
            out.push_str("<sensitive>");
        } else {
            write_value(&mut out, &output.value, 0);
        }
        out.push('\n');
    }
    out
}

/// With their heading, or nothing if there are none.
pub fn applied_outputs(values: &BTreeMap<Name, Output>, style: Style) -> String {
    if values.is_empty() {
        String::new()
    } else {
        format!("\n{}\n\n{}", style.paint(Paint::Good, "Outputs:"), outputs(values))
    }
}

fn write_value(out: &mut String, value: &Value, indent: usize) {
    match value.kind() {
        _ if value.marks().contains(Marks::TYPE) => write_type(out, value.ty(), 0),
        ValueKind::Unknown => out.push_str("(known after apply)"),
        _ if value.is_sensitive() => out.push_str("(sensitive value)"),
        _ if value.marks().contains(Marks::EPHEMERAL) => out.push_str("(ephemeral value)"),
        ValueKind::Null => write_null(out, value.ty()),
        ValueKind::Bool(flag) => put!(out, "{flag}"),
        ValueKind::Number(number) => put!(out, "{number}"),
        ValueKind::String(text) => write_string(out, text, indent),
        ValueKind::Tuple(items) => write_sequence(out, ["[", "]"], items, indent),
        ValueKind::List(items) => write_sequence(out, ["tolist([", "])"], items, indent),
        ValueKind::Set(items) => write_sequence(out, ["toset([", "])"], items, indent),
        ValueKind::Object(entries) => write_mapping(out, ["{", "}"], entries, indent),
        ValueKind::Map(entries) => write_mapping(out, ["tomap({", "})"], entries, indent),
    }
}

fn write_null(out: &mut String, ty: &Type) {
    match (ty, ty.element_type()) {
        (Type::Dynamic, _) => out.push_str("null"),
        (Type::Object(_) | Type::Tuple(_), _) => put!(out, "null /* {} */", kind_of(ty)),
        (_, None) => put!(out, "to{}(null)", kind_of(ty)),
        (_, Some(element)) => {
            put!(out, "to{}(null) /*", kind_of(ty));
            for ty in std::iter::successors(Some(element), |ty| ty.element_type()) {
                put!(out, " of {}", kind_of(ty));
            }
            out.push_str(" */");
        }
    }
}

fn kind_of(ty: &Type) -> &'static str {
    match ty {
        Type::Dynamic => "dynamic",
        Type::Bool => "bool",
        Type::Number => "number",
        Type::String => "string",
        Type::List(_) => "list",
        Type::Set(_) => "set",
        Type::Map(_) => "map",
        Type::Tuple(_) => "tuple",
        Type::Object(_) => "object",
    }
}

fn new_line(out: &mut String, indent: usize) {
    out.push('\n');
    out.extend(std::iter::repeat_n(' ', indent));
}

fn write_string(out: &mut String, text: &str, indent: usize) {
    if !text.contains('\n') {
        return push_quoted(out, text);
    }
    let mut delimiter = String::from("EOT");
    while text.split('\n').any(|line| line.trim() == delimiter) {
        delimiter.push('_');
    }
    put!(out, "{}{delimiter}", if indent == 0 { "<<" } else { "<<-" });
    for line in text.split('\n').chain([&*delimiter]) {
        new_line(out, indent);
        out.push_str(line);
    }
}

fn write_sequence(out: &mut String, [open, close]: [&str; 2], items: &[Value], indent: usize) {
    out.push_str(open);
    for item in items {
        new_line(out, indent + 2);
        write_value(out, item, indent + 2);
        out.push(',');
    }
    if !items.is_empty() {
        new_line(out, indent);
    }
    out.push_str(close);
}

fn write_mapping(out: &mut String, [open, close]: [&str; 2], entries: &Entries, indent: usize) {
    out.push_str(open);
    for (key, item) in entries {
        new_line(out, indent + 2);
        write_string(out, key, indent + 2);
        out.push_str(" = ");
        write_value(out, item, indent + 2);
    }
    if !entries.is_empty() {
        new_line(out, indent);
    }
    out.push_str(close);
}

fn write_type(out: &mut String, ty: &Type, indent: usize) {
    out.push_str(kind_of(ty));
    let (brackets, parts): (_, Vec<(Option<&Name>, &Type)>) = match ty {
        Type::Object(object) => (["({", "})"], object.iter().map(|(name, ty)| (Some(name), ty)).collect()),
        Type::Tuple(types) => (["([", "])"], types.iter().map(|ty| (None, ty)).collect()),
        Type::List(element) | Type::Set(element) | Type::Map(element) => {
            out.push('(');
            if matches!(**element, Type::Object(_) | Type::Tuple(_)) {
                new_line(out, indent + 4);
                write_type(out, element, indent + 4);
                out.push(',');
                new_line(out, indent);
            } else {
                write_type(out, element, indent);
            }
            return out.push(')');
        }
        _ => return,
    };
    out.push_str(brackets[0]);
    for (name, ty) in &parts {
        new_line(out, indent + 4);
        if let Some(name) = &name {
            put!(out, "{name}: ");
        }
        write_type(out, ty, indent + 4);
        out.push(',');
    }
    if !parts.is_empty() {
        new_line(out, indent);
    }
    out.push_str(brackets[1]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_type_has_its_own_notation() {
        let text = |text: &str| Value::from(text);
        let strings = Type::list(Type::String);
        for (given, expected) in [
            (text("tab\t\u{1}é"), "\"tab\\t\\x01é\""),
            (text("EOT\nx"), "<<EOT_\nEOT\nx\nEOT_"),
            (Value::tuple([text("a\nb")]), "[\n  <<-EOT\n  a\n  b\n  EOT,\n]"),
            (Value::set(Type::String, []), "toset([])"),
            (Value::map(Type::String, [("k", Value::null(Type::String))]), "tomap({\n  \"k\" = tostring(null)\n})"),
            (Value::null(Type::map(strings.clone())), "tomap(null) /* of list of string */"),
            (Value::null(Type::empty_object()), "null /* object */"),
            (Value::tuple([text("pin").with_marks(Marks::SENSITIVE)]), "[\n  (sensitive value),\n]"),
            (Value::null(Type::object([("a", strings)])).with_marks(Marks::TYPE), "object({\n    a: list(string),\n})"),
        ] {
            assert_eq!(value(&given), format!("{expected}\n"));
        }
    }
}
