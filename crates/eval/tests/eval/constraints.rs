//! Type constraints, and the defaults of optional attributes.

use terrane_eval::TypeConstraint;

use crate::{parse, run, show};

#[test]
fn defaults_fill_absent_and_null_attributes_from_the_outside_in() {
    let nested = "object({ a = optional(object({ b = optional(number, 1) }), {}), c = optional(string) })";
    for (constraint, value, expected) in [
        (nested, "{}", r#"{"a": {"b": 1}, "c": null(string)}"#),
        (nested, "{ a = { b = null }, c = 2, extra = 3 }", r#"{"a": {"b": 1}, "c": "2"}"#),
        ("tuple([object({ a = optional(bool, true) })])", "[{}]", r#"[{"a": true}]"#),
        ("object({ a = optional(any, 1) })", "{ a = [] }", r#"{"a": []}"#),
        ("set(number)", "[2, \"1\", 2]", "set(number)[1, 2]"),
    ] {
        let constraint = TypeConstraint::parse(&parse(constraint)).unwrap();
        assert_eq!(format!("{:?}", constraint.apply(&run(value).unwrap()).unwrap()), expected, "{value}");
    }
    let each = TypeConstraint::parse(&parse("map(object({ a = optional(number, 1) }))")).unwrap();
    let filled = each.apply(&run("{ x = {}, y = { a = 2 } }").unwrap()).unwrap();
    assert_eq!(format!("{:?}", filled.entries().unwrap()), r#"{"x": {"a": 1}, "y": {"a": 2}}"#);
    assert_eq!(filled.ty(), each.ty());
}

#[test]
fn a_malformed_type_is_refused() {
    for (text, expected) in [
        ("strnig", "Invalid type specification"),
        ("\"string\"", "Invalid type specification"),
        ("list(list)", "Invalid type specification"),
        ("map(string, number)", "Invalid type specification"),
        ("list(optional(string))", "Invalid type specification"),
        ("object({ \"a\" = string })", "Invalid type specification"),
        ("object({ a = string, a = number })", "Invalid type specification"),
        ("object({ a = optional(number, \"x\") })", "Invalid default value for optional attribute"),
        ("object({ a = optional(number, var.a) })", "Variables not allowed"),
    ] {
        assert_eq!(show(Err(TypeConstraint::parse(&parse(text)).unwrap_err())), expected, "{text}");
    }
}
