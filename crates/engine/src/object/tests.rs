//! The functions of objects, tried on one schema that has every kind of member.

use terrane_config::IgnoreChanges;
use terrane_diagnostic::{Source, Spanned};
use terrane_model::schema::{Attribute, Block, NestedBlock, Nesting};
use terrane_model::state::Attributes;
use terrane_value::{Marks, Path, PathStep, Type, Value, json};

use super::*;

fn schema() -> Block {
    let text = || Attribute::new(Type::String);
    let rule =
        || Block::new([("port", text().optional()), ("id", text().computed()), ("key", text().optional().sensitive())]);
    let nested = |nesting| NestedBlock::new(nesting, rule());
    Block::new([
        ("id", text().computed()),
        ("name", text().optional()),
        ("tags", Attribute::new(Type::map(Type::String)).optional()),
        ("owner", Attribute::nested(Nesting::Single, rule()).optional().computed()),
        ("token", Attribute { write_only: true, ..text().optional() }),
    ])
    .with_blocks([("list", nested(Nesting::List)), ("set", nested(Nesting::Set))])
}

/// The string `?` stands for an unknown.
fn object(text: &str) -> Value {
    let value = with_empty_blocks(&schema(), &json::decode(text, schema().ty()).unwrap());
    value.transform(&mut |_, part| if part.as_str() == Some("?") { Value::unknown(Type::String) } else { part })
}

#[test]
fn a_proposal_keeps_what_the_provider_computed() {
    for (prior, config, expected) in [
        (r#"{"id":"1","name":"a"}"#, "{}", r#"{"id":"1"}"#),
        (r#"{"list":[{"id":"1"}]}"#, r#"{"list":[{"port":"2"},{}]}"#, r#"{"list":[{"port":"2","id":"1"},{}]}"#),
        (
            r#"{"set":[{"port":"1","id":"x"},{"port":"2","id":"y"}]}"#,
            r#"{"set":[{"port":"2"},{"port":"3"}]}"#,
            r#"{"set":[{"port":"2","id":"y"},{"port":"3"}]}"#,
        ),
        (r#"{"owner":{"id":"1"}}"#, "{}", r#"{"owner":{"id":"1"}}"#),
        (r#"{"owner":{"id":"1","port":"2"}}"#, "{}", "{}"),
    ] {
        assert_eq!(proposed_object(&schema(), &object(prior), &object(config)), object(expected), "{prior}");
    }
}

#[test]
fn an_ignored_key_keeps_its_prior_value_or_its_absence() {
    let tags = Path::new().attribute("tags");
    let span = Source::new("", "").span(0..0);
    for (last, prior, config, expected) in [
        (PathStep::index("a"), r#"{"a":"1"}"#, r#"{"a":"2","b":"2"}"#, r#"{"a":"1","b":"2"}"#),
        (PathStep::index("a"), "null", r#"{"a":"2","b":"2"}"#, r#"{"b":"2"}"#),
        (PathStep::index("a"), r#"{"a":"1"}"#, "null", r#"{"a":"1"}"#),
        (PathStep::index("a"), r#"{"b":"1"}"#, "null", "null"),
        (PathStep::attribute("a"), r#"{"a":"1"}"#, r#"{"a":"2"}"#, r#"{"a":"2"}"#),
    ] {
        let ignored = IgnoreChanges::Paths(vec![Spanned { value: tags.join(last), span: span.clone() }]);
        let [prior, config, expected] = [prior, config, expected].map(|tags| object(&format!(r#"{{"tags":{tags}}}"#)));
        assert_eq!(ignore_changes(&ignored, Some(&schema()), &prior, &config), expected);
    }
}

#[test]
fn a_plan_keeps_to_the_configuration_or_to_the_prior_value() {
    for (config, planned, faulty) in [
        (r#"{"name":"b"}"#, r#"{"name":"b","id":"?"}"#, None),
        (r#"{"name":"b"}"#, r#"{"name":"a"}"#, None),
        (r#"{"name":"b"}"#, r#"{"name":"c"}"#, Some(".name")),
        ("{}", r#"{"name":"a"}"#, Some(".name")),
        (r#"{"list":[{}]}"#, "{}", Some(".list")),
        (r#"{"list":[{"port":"?"}]}"#, r#"{"list":[{"port":"1"}]}"#, Some(".list[0].port")),
    ] {
        let fault = plan_fault(&schema(), &object(r#"{"name":"a"}"#), &object(config), &object(planned));
        assert_eq!(fault.map(|fault| fault.path.to_string()).as_deref(), faulty, "{planned}");
    }
}

#[test]
fn a_result_may_only_fill_in_unknowns() {
    for (promised, actual, fits) in [
        (r#"{"id":"?"}"#, r#"{"id":"1"}"#, true),
        (r#"{"id":"1"}"#, r#"{"id":"2"}"#, false),
        ("{}", r#"{"id":"1"}"#, false),
        (r#"{"tags":{"a":"?"}}"#, r#"{"tags":{"b":"1"}}"#, false),
        (r#"{"set":[{"port":"?"},{"port":"1"}]}"#, r#"{"set":[{"port":"1"}]}"#, true),
        (r#"{"set":[{"port":"?"}]}"#, r#"{"set":[{"port":"1"},{"port":"2"}]}"#, false),
    ] {
        assert_eq!(misfit(&object(promised), &object(actual)).is_none(), fits, "{promised}");
    }
}

#[test]
fn the_schema_marks_secrets_and_keeps_write_only_values_out() {
    let value = object(r#"{"token":"t","list":[{}],"set":[{}]}"#);
    let marked = schema().mark_sensitive(&value).paths_marked(Marks::SENSITIVE);
    assert_eq!(marked.iter().map(ToString::to_string).collect::<Vec<_>>(), [".list[0].key", ".set"]);
    assert_eq!(without_write_only(&schema(), &value), object(r#"{"list":[{}],"set":[{}]}"#));
}

#[test]
fn attributes_that_the_schema_has_lost_are_dropped_at_any_depth() {
    let stored = Attributes::Json(r#"{"gone":1,"list":[{"old":2,"port":"1.50"}],"tags":{"any":"x"}}"#.into());
    let expected = Attributes::Json(r#"{"list":[{"port":"1.50"}],"tags":{"any":"x"}}"#.into());
    assert_eq!(trim_to_schema(&schema(), &stored), expected);
}
