//! Native and JSON bodies read alike.

use terrane_diagnostic::{Sink, Source};
use terrane_syntax::{Body, BodySchema, parse_lenient_file};

use crate::{brief, parse};

const SCHEMA: BodySchema =
    BodySchema { required: &["name"], optional: &["size"], blocks: &[("rule", &["kind"]), ("dynamic", &["type"])] };

fn native(text: &str) -> Body {
    parse("main.tf", text).0
}

fn json(text: &str) -> Body {
    parse("main.tf.json", text).0
}

/// The items that the schema finds, then the mistakes.
fn read(body: &Body) -> String {
    let (content, mistakes) = Sink::collect(|sink| body.content(&SCHEMA, sink));
    let attributes = content.attributes.iter().map(|it| format!("{}={:?}", it.name.value, it.value));
    let blocks = content.blocks.iter().map(|it| format!("{}:{}", it.type_name.value, it.labels[0].value));
    format!("{} | {}", attributes.chain(blocks).collect::<Vec<_>>().join(" "), brief(&mistakes))
}

#[test]
fn both_syntaxes_read_alike() {
    for body in [
        native("name = 1\nrule \"a\" {}\nrule a {}\nrule \"b\" {}\n"),
        json(r#"{"//": "remark", "name": 1, "rule": {"a": [{}, {}], "b": {}, "c": null}}"#),
        json(r#"[{"name": 1}, {"rule": [{"a": {}}, {"a": {}}], "rule": {"b": {}}}]"#),
    ] {
        assert_eq!(read(&body), "name=1 rule:a rule:a rule:b | ");
    }
}

#[test]
fn a_body_must_fit_its_schema() {
    for (body, expected) in [
        (native("size = 1\n"), "size=1 | 1: Missing required argument"),
        (native("name = 1\nrule = 2\nsize {}\n"), "name=1 | 2: Unsupported argument; 3: Unsupported block type"),
        (native("name = 1\nrule {}\nrule a b {}\n"), "name=1 | 2: Missing kind for rule; 3: Extraneous label for rule"),
        (json("{\"name\": 1,\n\"name\": 2}"), "name=1 | 2: Attribute redefined"),
        (json("{\"rule\": {}\n}"), " | 1: Missing block label; 2: Missing required argument"),
        (json("{\"name\": 1,\n\"rules\": {}}"), "name=1 | 2: Extraneous JSON object property"),
    ] {
        assert_eq!(read(&body), expected);
    }
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    let (_, mistakes) = Sink::collect(|sink| native("name = 1\nsiez = 2\n").content(&SCHEMA, sink));
    assert_eq!(mistakes[0].hint.as_deref(), Some("Did you mean \"size\"?"));
}

#[test]
fn a_partial_read_leaves_the_rest() {
    for body in [native("count = 1\nname = 2\n"), json(r#"{"count": 1, "name": 2}"#)] {
        let schema = BodySchema { optional: &["count"], ..BodySchema::EMPTY };
        let (content, rest) = body.partial_content(&schema, &Sink::ignoring());
        assert_eq!((content.attributes.len(), read(&rest).as_str()), (1, "name=2 | "));
    }
}

#[test]
fn an_override_replaces_attributes_by_name_and_blocks_by_type() {
    let base = native("name = 1\nsize = 1\nrule a {}\ndynamic rule {}\ndynamic other {}\n");
    let over = json(r#"{"size": 2, "rule": {"b": {}}}"#);
    assert_eq!(read(&base.overridden_by(&over)), "name=1 size=2 dynamic:other rule:b | ");
    assert_eq!(read(&base.joined_with(&over)).split('|').nth(1), Some(" 1: Attribute redefined"));
}

#[test]
fn static_readers_see_through_json_strings() {
    for body in
        [native("a = [x.y[0], list(string), destroy]\n"), json(r#"{"a": ["x.y[0]", "list(string)", "destroy"]}"#)]
    {
        let attributes = body.attributes(&Sink::ignoring());
        let [traversal, call, keyword] = attributes[0].value.as_list().unwrap() else { panic!("three elements") };
        assert_eq!(traversal.as_traversal().unwrap().to_string(), "x.y[0]");
        assert_eq!(call.as_call().unwrap().arguments[0].as_keyword().as_deref(), Some("string"));
        assert_eq!(keyword.as_keyword().as_deref(), Some("destroy"));
        assert!(call.as_traversal().is_err() && traversal.as_keyword().is_none());
    }
}

#[test]
fn settings_files_may_use_the_older_style() {
    let text = "\"name\" = \"${HOME}\", \"rule\" \"a\"\n{ x = 1 y = { \"k\" = 1 j = 2 }, inner { z = [1,] } }";
    let (body, mistakes) = Sink::collect(|sink| parse_lenient_file(&Source::new(".terraformrc", text), sink));
    assert_eq!((read(&body).as_str(), mistakes.len()), ("name=\"${HOME}\" rule:a | ", 0));
    assert_eq!(body.native().unwrap().attributes[0].value.as_literal_string(), Some("${HOME}"));
}
