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

#[test]
fn a_dropped_attribute_is_misspelt_if_a_similar_optional_one_is_not_set() {
    let site = "object({ name = string, public = optional(bool), cidr_ipv4 = optional(string) })";
    for (shape, value, expected) in [
        ("SITE", "{ name = 1, pubilc = true }", Some("var.x")),
        ("map(list(SITE))", "{ a = [{ name = 1 }, { name = 1, Public = true }] }", Some("var.x.a[1]")),
        (
            "tuple([string, object({ site = SITE })])",
            "[1, { site = { name = 1, pubic = true } }]",
            Some("var.x[1].site"),
        ),
        ("list(SITE)", "[{ name = 1, pubilc = true }, { name = 2, pubilc = true }]", Some("var.x[0]")),
        ("SITE", "{ name = 1, pubilc = true, public = true }", None),
        ("SITE", "{ name = 1, pubilc = null }", None),
        ("SITE", "{ name = 1, nmae = 1, colour = 1 }", None),
        ("SITE", "{ name = 1, cidr_ipv6 = 1 }", None),
        ("SITE", "{ name = 1, a = 1, b = 1, c = 1, d = 1, publish = 1 }", None),
        ("map(any)", "{ pubilc = true }", None),
    ] {
        let written = parse(&shape.replace("SITE", site));
        let misspelt = TypeConstraint::parse(&written).unwrap().misspelt_attributes(&run(value).unwrap());
        let found: Vec<_> = misspelt.iter().map(|it| it.advice("var.x").detail.clone()).collect();
        let detail = |object| format!("The type of {object} drops it, and the optional \"public\" is not set.");
        assert_eq!(found, Vec::from_iter(expected.map(detail)), "{value}");
    }
}
