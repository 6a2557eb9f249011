//! How the difference between two values is found and printed.

use terrane_model::schema::{Attribute, Block, NestedBlock, Nesting};
use terrane_value::{Marks, Path, PathStep, Type, Value, json};

use super::*;
use crate::Style;

fn printed(diff: &Diff) -> String {
    let mut out = String::new();
    Printer::print(&mut out, diff, View::Changes, 0, Style::PLAIN);
    out
}

/// The lines of a diff without their indentation, joined by ` | `.
fn flat(diff: &Diff) -> String {
    printed(diff).lines().map(str::trim).collect::<Vec<_>>().join(" | ")
}

fn old_sdk_schema() -> Block {
    let text = || Attribute::new(Type::String).optional();
    let rules = NestedBlock::new(Nesting::Set, Block::new([("port", text())]));
    let tags = Attribute::new(Type::map(Type::String)).optional();
    Block::new([("id", text()), ("note", text()), ("pin", text().sensitive()), ("tags", tags)])
        .with_blocks([("rule", rules)])
}

fn object(schema: &Block, text: &str) -> Value {
    schema.mark_sensitive(&json::decode(text, schema.ty()).unwrap())
}

fn path(name: &str) -> Path {
    Path::from(vec![PathStep::attribute(name)])
}

#[test]
fn untyped_values_are_compared_as_the_json_they_look_like() {
    for (before, after, expected) in [
        ("1", "2", "1 -> 2"),
        (r#""a""#, "[1]", r#""a" -> [ | + 1, | ]"#),
        (
            r#"{"a":1,"b":2,"id":3}"#,
            r#"{"a":null,"b":2,"id":3}"#,
            "{ | ~ a  = 1 -> null | id = 3 | # (1 unchanged attribute hidden) | }",
        ),
        ("[1,2]", "[1,3]", "[ | 1, | ~ 2 -> 3, | ]"),
        ("[1,1]", "[1,2]", "[ | 1, | - 1, | + 2, | ]"),
        ("[1,2]", "[2,1]", "[ | - 1, | 2, | + 1, | ]"),
        (
            "[1,2,3,4]",
            "[1,2,9,3,4]",
            "[ | # (1 unchanged element hidden) | 2, | + 9, | 3, | # (1 unchanged element hidden) | ]",
        ),
        (r#""a\nb\n""#, r#""a\nc""#, "<<-EOT | a | - b | + c | EOT"),
        (r#""{\"a\":1}""#, r#""{\"a\":2}""#, "jsonencode( | ~ { | ~ a = 1 -> 2 | } | )"),
        (r#""[1]""#, r#""[ 1 ]""#, "jsonencode( # whitespace changes | [ | 1, | ] | )"),
        (r#""[]""#, r#""[""#, r#"jsonencode([]) -> "[""#),
        (r#""[1.0,\"2\"]""#, r#""[1,2]""#, r#"jsonencode( | ~ [ | ~ 1.0 -> 1, | ~ "2" -> 2, | ] | )"#),
    ] {
        let [before, after] = [before, after].map(|text| json::decode_implied(text).unwrap());
        assert_eq!(flat(&compare_untyped(Pair::new(&before, &after))), expected, "{before:?} to {after:?}");
    }
}

#[test]
fn a_replacement_is_laid_out_as_terraform_does() {
    let schema = old_sdk_schema();
    let before =
        object(&schema, r#"{"id":"x","note":"","pin":"1","tags":{"a":"b"},"rule":[{"port":"1"},{"port":"2"}]}"#);
    let after = object(&schema, r#"{"id":"x","pin":"2","tags":{"long":"c"},"rule":[{"port":"1"},{"port":"3"}]}"#);
    let paths = [path("pin"), path("rule")];
    let expected = r#"{
        id   = "x"
      ~ pin  = (sensitive value) # forces replacement
      ~ tags = {
          - "a"    = "b" -> null
          + "long" = "c"
        }
        # (1 unchanged attribute hidden)

      - rule { # forces replacement
          - port = "2" -> null
        }
      + rule { # forces replacement
          + port = "3"
        }

        # (1 unchanged block hidden)
    }"#;
    let pair = Pair::new(&before, &after).forcing_replacement_at(paths.iter().collect());
    assert_eq!(printed(&compare_block(pair, &schema)), expected);
}

#[test]
fn drift_is_shown_only_where_it_is_relevant() {
    let schema = old_sdk_schema();
    let [before, after] = [r#"{"id":"x","note":"a"}"#, r#"{"id":"y","note":"b"}"#].map(|text| object(&schema, text));
    let only =
        |paths: &[Path]| flat(&compare_block(Pair::new(&before, &after).only_at(paths.iter().collect()), &schema));
    assert_eq!(only(&[path("note")]), r#"{ | id   = "x" | ~ note = "a" -> "b" | }"#);
    assert_eq!(only(&[Path::new()]), r#"{ | ~ id   = "x" -> "y" | ~ note = "a" -> "b" | }"#);
    assert_eq!(compare_block(Pair::new(&before, &after).only_at(Paths::default()), &schema).change, Change::Same);
}

#[test]
fn a_value_that_is_sensitive_on_either_side_is_shown_on_neither() {
    let open = Value::object([("k", Value::tuple([Value::from("hunter2")]))]);
    let secret = open.with_mark_at(Marks::SENSITIVE, &[path("k")]);
    for (before, after, warning) in [(&open, &secret, "will be marked as"), (&secret, &open, "no longer be marked")] {
        let text = flat(&compare_untyped(Pair::new(before, after)));
        assert!(
            text.contains(warning) && text.ends_with("The value is unchanged. | ~ k = (sensitive value) | }"),
            "{text}"
        );
    }
    let unknown = Value::unknown(Type::Dynamic);
    assert_eq!(
        flat(&compare_untyped(Pair::new(&secret, &unknown))),
        "{ | - k = (sensitive value) | } -> (known after apply)"
    );
}

#[test]
fn sequences_too_long_for_the_table_are_still_aligned() {
    let before: Vec<usize> = (0..6000).collect();
    let after: Vec<usize> = [9000].into_iter().chain(1..5999).chain([9001, 9002]).collect();
    let links = align::sequence(&before, &after, |_, _| false);
    assert_eq!(links.iter().filter(|link| link.0.is_none() || link.1.is_none()).count(), 5);
}

#[test]
fn an_abridged_text_keeps_its_changed_lines_and_their_neighbours() {
    let text = |lines: &str| Value::from(lines.replace(' ', "\n"));
    let long = || text("a b c d e f g h i j k l");
    for (before, after, expected) in [
        (text("a b c d e f"), text("a b c d e X"), "<<-EOT | a | b | c | d | e | - f | + X | EOT"),
        (
            long(),
            text("a b c d e X g h i j k l"),
            "<<-EOT | # (3 unchanged lines hidden) | d | e | - f | + X | g | h | # (4 unchanged lines hidden) | EOT",
        ),
        (
            long(),
            text("X a b c d e f g h i j k"),
            "<<-EOT | + X | a | b | # (7 unchanged lines hidden) | j | k | - l | EOT",
        ),
        (
            long(),
            Value::unknown(Type::String),
            "<<-EOT | a | b | # (10 more lines hidden) | EOT -> (known after apply)",
        ),
        (Value::null(Type::Dynamic), long(), "<<-EOT | a | b | c | d | e | f | g | h | i | j | k | l | EOT"),
        (
            Value::tuple([long()]),
            Value::tuple([text("a b c d e f g h i j k X"), text("new")]),
            r#"[ | ~ <<-EOT | # (9 unchanged lines hidden) | j | k | - l | + X | EOT, | + "new", | ]"#,
        ),
    ] {
        let (mut out, diff) = (String::new(), compare_untyped(Pair::new(&before, &after)));
        Printer::print_with(Texts::Abridged, &mut out, diff, View::Changes, Style::PLAIN);
        assert_eq!(out.lines().map(str::trim).collect::<Vec<_>>().join(" | "), expected);
    }
}
