//! Normalising, ordering and comparing values.

use terrane_value::limits::{LimitError, MAX_DEPTH};
use terrane_value::{Marks, Number, Path, Refinements, Type, Value, convert};

use crate::{plain, secret};

#[test]
fn strings_and_keys_are_normalised() {
    assert_eq!(Value::from("e\u{301}"), Value::from("é"));
    assert_eq!(Value::object([("é", 1.into()), ("e\u{301}", 2.into())]), plain("{'é': 2}"));
}

#[test]
fn sets_have_terraforms_order() {
    for (given, expected) in [
        ("['b', null, 'B', 'a', 'b']", r#"["B", "a", "b", null(string)]"#),
        ("[10, 9, 0, -0, 9.0]", "[-0, 0, 9, 10]"),
        ("[true, false]", "[false, true]"),
        ("[[9], [10], [9]]", "[[10], [9]]"),
        ("[[12345678901], [12345678902]]", "[[12345678901], [12345678902]]"),
    ] {
        let set = convert(&plain(given), &Type::set(Type::Dynamic)).unwrap();
        assert_eq!(format!("{:?}", set.elements().unwrap()), expected, "{given}");
    }
    assert_eq!(plain("['é\\n', 12345678901, {'k': null}]").hash_text(), r#"<"é\n";1.23456789e+10;<~;>;>"#);
}

#[test]
fn sets_are_equal_whatever_order_they_were_built_in() {
    let set = |text| convert(&plain(text), &Type::set(Type::Dynamic)).unwrap();
    assert_eq!(set("[[12345678901], [12345678902]]"), set("[[12345678902], [12345678901]]"));
}

#[test]
fn unknown_elements_never_merge() {
    let set = Value::set(Type::String, [Value::unknown(Type::String), "a".into(), Value::unknown(Type::String)]);
    assert_eq!(set.element_count(), Some(3));
    let length = set.length();
    assert_eq!([0, 1, 3, 4].map(|count| length.refinements().admits(&count.into())), [false, true, true, false]);
}

#[test]
fn equality_is_decided_as_early_as_refinements_allow() {
    let text = Value::unknown(Type::String);
    let id =
        Value::refined_unknown(Type::String, Refinements { prefix: Some("id-".into()), ..Refinements::not_null() });
    let null = Value::null(Type::Dynamic);
    for (left, right, expected) in [
        (Value::null(Type::String), null.clone(), Some(true)),
        (plain("[1]"), Value::list(Type::Number, [1.into()]), Some(false)),
        (text.clone(), null.clone(), None),
        (text.clone(), 1.into(), Some(false)),
        (id.clone(), null, Some(false)),
        (id.clone(), "other".into(), Some(false)),
        (id, "id-1".into(), None),
        (Value::tuple([1.into(), text.clone()]), plain("[2, 'a']"), Some(false)),
        (Value::tuple([1.into(), text]), plain("[1, 'a']"), None),
        (Value::unknown(Type::Number).refine_not_null(), Number::INFINITY.into(), Some(false)),
    ] {
        assert_eq!(left.equals(&right).as_bool(), expected, "{left:?} == {right:?}");
    }
    assert_eq!(Value::tuple([secret(1)]).equals(&plain("[1]")), secret(true));
}

#[test]
fn a_prefix_leaves_out_what_may_yet_change() {
    for (text, expected) in [("id-", Some("id-")), ("abe", Some("ab")), ("e", None), ("", None), ("a\nb-", Some("a"))] {
        assert_eq!(Refinements::safe_prefix(text).as_deref(), expected, "{text:?}");
    }
}

#[test]
fn marks_come_off_and_go_back_by_path() {
    let value = Value::object([
        ("list", Value::list(Type::Number, [1.into(), secret(2)])),
        ("map", Value::map(Type::Bool, [("k", secret(true))]).with_marks(Marks::EPHEMERAL)),
    ]);
    let (bare, paths) = value.unmark_with_paths();
    let listed: Vec<_> = paths.iter().map(|(path, marks)| format!("{path} {marks:?}")).collect();
    assert_eq!(listed, [".list[1] sensitive", ".map ephemeral", ".map[\"k\"] sensitive"]);
    assert!(!bare.has_marks());
    assert_eq!(bare.with_marked_paths(&paths), value);
    assert_eq!(bare.with_mark_at(Marks::SENSITIVE, &[Path::new().attribute("list").index(9)]), bare);
    assert_eq!(value.get_path(&paths[2].0), Some(secret(true).with_marks(Marks::EPHEMERAL)));
}

#[test]
fn transform_works_from_the_leaves_up() {
    let mut visited = Vec::new();
    let changed = plain("{'a': [1]}").transform(&mut |path, value| {
        visited.push(path.to_string());
        if value.as_number().is_some() { Value::unknown(Type::Number) } else { value }
    });
    assert_eq!(visited, [".a[0]", ".a", ""]);
    assert_eq!(format!("{:?}", changed.unknown_as_null()), r#"{"a": [null(number)]}"#);
}

#[test]
fn depth_is_known_without_a_walk() {
    let deepest = (0..MAX_DEPTH).fold(Value::from(1), |inner, _| Value::tuple([inner]));
    assert_eq!(deepest.check_limits(), Ok(()));
    assert_eq!(Value::tuple([deepest]).check_limits(), Err(LimitError::Depth));
}
