//! Decoding a body by a schema, with its nested and dynamic blocks.

use terrane_diagnostic::{Errors, Sink, Source};
use terrane_eval::{body_references, decode_body, locate};
use terrane_model::schema::{Attribute, Block, NestedBlock, Nesting};
use terrane_syntax::{Body, parse_file};
use terrane_value::{Marks, Path, Type, Value};

use crate::{library, scope, show};

fn port() -> Block {
    Block::new([("port", Attribute::new(Type::String).optional())])
}

fn schema() -> Block {
    let nested = |nesting, max_items| NestedBlock { max_items, ..NestedBlock::new(nesting, port()) };
    Block::new([
        ("size", Attribute::new(Type::Number).optional()),
        ("ingress", Attribute::new(Type::list(port().ty().clone())).optional()),
    ])
    .with_blocks([
        ("rule", nested(Nesting::List, 2)),
        ("one", nested(Nesting::Single, 0)),
        ("named", nested(Nesting::Map, 0)),
    ])
}

fn body(text: &str) -> Body {
    let (body, mistakes) = Sink::collect(|sink| {
        parse_file(&Source::new(if text.starts_with('{') { "a.tf.json" } else { "a.tf" }, text), sink)
    });
    assert!(mistakes.is_empty(), "{mistakes:?}");
    body
}

fn decode(text: &str, schema: &Block) -> Result<Value, Errors> {
    decode_body(&body(text), schema, &scope(&library()))
}

fn dynamic(name: &str, for_each: &str, more: &str) -> String {
    format!("dynamic {name} {{\nfor_each = {for_each}\n{more}\ncontent {{ port = {name}.value }}\n}}\n")
}

#[test]
fn an_empty_body_gives_the_schemas_empty_value() {
    assert_eq!(decode("", &schema()).unwrap(), schema().empty_value());
}

#[test]
fn blocks_written_or_generated_become_values() {
    let list = Type::list(port().ty().clone());
    for (text, name, expected) in [
        ("size = \"3\"".into(), "size", "3".into()),
        (
            "rule { port = 1 }\n".to_owned() + &dynamic("rule", "[2]", ""),
            "rule",
            format!(r#"{list}[{{"port": "1"}}, {{"port": "2"}}]"#),
        ),
        (r#"{"rule": {"port": "${1 + 1}"}}"#.into(), "rule", format!(r#"{list}[{{"port": "2"}}]"#)),
        ("rule {}\nrule {}\n".to_owned() + &dynamic("rule", "later", ""), "rule", format!("unknown({list})")),
        (dynamic("one", "later", ""), "one", r#"{"port": unknown(string)}"#.into()),
        ("ingress {}".into(), "ingress", format!(r#"{list}[{{"port": null(string)}}]"#)),
        (dynamic("ingress", "[]", ""), "ingress", format!("null({list})")),
        (dynamic("ingress", "later", ""), "ingress", format!(r#"{list}[{{"port": unknown(string)}}]"#)),
    ] {
        let (text, expected): (String, String) = (text, expected);
        assert_eq!(format!("{:?}", decode(&text, &schema()).unwrap().get(name).unwrap()), expected, "{text}");
    }
    let named = decode(&dynamic("named", "{ k = 1 }", "labels = [named.key]"), &schema()).unwrap();
    assert_eq!(named.get_path(&Path::new().attribute("named").index("k").attribute("port")), Some("1".into()));
}

#[test]
fn a_sensitive_collection_marks_what_it_generates() {
    let rule = Path::new().attribute("rule").index(0);
    let marked = |schema| decode(&dynamic("rule", "secrets", ""), &schema).unwrap().paths_marked(Marks::SENSITIVE);
    assert_eq!(marked(schema()), [rule.attribute("port")]);

    let newer = Block::new([("settings", Attribute::nested(Nesting::Single, port()).optional())]);
    assert_eq!(marked(newer.with_blocks(schema().blocks)), [rule.clone(), rule.attribute("port")]);
}

#[test]
fn a_sensitive_collection_marks_what_a_nested_block_takes_from_it() {
    let list = |block| NestedBlock::new(Nesting::List, block);
    let schema =
        Block::default().with_blocks([("outer", list(Block::default().with_blocks([("inner", list(port()))])))]);
    let text =
        "dynamic \"outer\" {\nfor_each = secrets\ncontent {\ninner { port = outer.value }\ninner { port = 1 }\n}\n}";
    let marked = decode(text, &schema).unwrap().paths_marked(Marks::SENSITIVE);
    assert_eq!(marked.iter().map(ToString::to_string).collect::<Vec<_>>(), [".outer[0].inner[0].port"]);
}

#[test]
fn every_misfit_is_reported() {
    for (text, expected) in [
        ("size = []\nsiez = 1".into(), "Unsupported argument; Incorrect attribute value type"),
        (dynamic("rule", "[1, 2, 3]", ""), "Too many rule blocks"),
        ("one {}\none {}".into(), "Too many one blocks"),
        ("named a {}\nnamed a {}".into(), "Duplicate named block"),
        ("ingress = []\ningress {}".into(), "Unsupported block type"),
        (dynamic("rule", "null", ""), "Invalid dynamic for_each value"),
        (dynamic("rule", "[]", "iterator = \"x\""), "Invalid dynamic iterator name"),
        (dynamic("size", "[]", ""), "Unsupported block type"),
    ] {
        assert_eq!(show(decode(&text, &schema())), expected, "{text}");
    }
}

#[test]
fn a_nested_type_may_leave_out_attributes_and_rules_out_the_block_form() {
    let schema = Block::new([("ingress", Attribute::nested(Nesting::List, port()).optional())]);
    let value = decode("ingress = [{}]", &schema).unwrap();
    assert_eq!(value.get("ingress").unwrap().elements().unwrap(), [port().empty_value()]);
    assert_eq!(show(decode("ingress {}", &schema)), "Unsupported block type");
}

#[test]
fn references_are_found_in_every_form_of_block() {
    let text = "size = var.a\ningress { port = var.b }\n".to_owned() + &dynamic("rule", "rule.c", "");
    let found = body_references(&body(&text), &schema());
    assert_eq!(found.named.iter().map(|it| it.subject.to_string()).collect::<Vec<_>>(), ["var.a", "var.b", "rule.c"]);
}

#[test]
fn a_providers_path_leads_to_the_nearest_line() {
    let body = body("\nsize = 1\nrule {}\nrule {\n  port = 1\n}\n");
    let rule = |position: i64| Path::new().attribute("rule").index(position).attribute("port");
    for (path, line) in [(Path::new().attribute("size"), 2), (rule(0), 3), (rule(1), 5), (rule(2), 1)] {
        assert_eq!(locate(&body, &schema(), &path).start().line, line, "{path}");
    }
}
