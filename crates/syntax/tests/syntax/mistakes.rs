//! Where mistakes are reported, and how reading goes on after them.

use terrane_diagnostic::{Sink, Source};
use terrane_syntax::{format, parse_expression, parse_file};

use crate::{brief, parse};

#[test]
fn a_native_mistake_is_reported_at_its_line() {
    for (text, expected) in [
        ("locals {\n  a = 1\n", "1: Unclosed configuration block"),
        ("locals\n{\n}\n", "1: Argument or block definition required; 2: Expected an argument or a block"),
        ("locals { a = 1, b = 2 }\n", "1: Expected }"),
        ("locals {\n  a = 1,\n}\n", "2: Expected the end of the line"),
        ("locals {\n  a =\n}\n", "2: Expected an expression"),
        ("a = [\n  1\n  2\n]\n", "3: Expected a comma or ]"),
        ("a = [\n  1\n", "1: Unclosed \"[\""),
        ("a = { b = 1 c = 2 }\n", "1: Expected a comma, a line break or }"),
        ("a = 1\na = 2\n", "2: Attribute redefined"),
        ("\"a\" = 1\n", "1: Invalid argument name"),
        ("a = 1\n/* never closed\n", "2: Unclosed comment"),
        ("b \"a${1}\" {\n}\n", "1: Expected the end of the label"),
        ("a = \"C:\\data\"\n", "1: Invalid escape sequence"),
        ("a = \"\\ud800\"\n", "1: Invalid escape sequence"),
        ("a = 1.2.3\n", "1: Invalid number literal"),
        ("a = 1e99999\n", "1: Invalid number literal"),
        ("a = b.0.1\n", "1: Invalid legacy index syntax"),
        ("a = <<END\ntext\n", "3: Unterminated template string"),
        ("a = <<END text\n", "1: Invalid heredoc"),
        ("a = \"%{if b}\"\n", "1: Unexpected end of template"),
        ("a = \"%{for x in y}%{endif}\"\n", "1: Unexpected endif directive"),
        ("a = [for x in y : x => x]\n", "1: Invalid 'for' expression"),
        ("a = {for x in y : x}\n", "1: Invalid 'for' expression"),
    ] {
        assert_eq!(brief(&parse("main.tf", text).1), expected, "{text}");
    }
}

#[test]
fn reading_goes_on_after_a_mistake() {
    let (body, mistakes) = parse("main.tf", "a {\n  b = [1 2]\n  c = 1 +\n  d = 4\n}\ne = (\n,\n)\nf = 6\n");
    assert_eq!(brief(&mistakes), "2: Expected a comma or ]; 3: Expected an expression; 7: Expected an expression");
    let content = body.native().unwrap();
    assert!(content.attribute("f").is_some() && content.blocks[0].body.native().unwrap().attribute("d").is_some());
}

#[test]
fn a_stray_character_is_named() {
    for (bytes, cause) in [
        ("a = “text”\n".as_bytes(), "typographic quote"),
        ("a = 3 – 1\n".as_bytes(), "typographic dash"),
        ("\u{a0}a = 1\n".as_bytes(), "U+00A0"),
        (b"# remark\ra = 1\r", "carriage return"),
        (b"a = 'b'\n", "single quotes"),
        (b"a = \"caf\xe9\"\n", "not valid UTF-8"),
        (b"a\0 \0=\0 \x001\0", "UTF-16"),
    ] {
        let (_, mistakes) = Sink::collect(|sink| parse_file(&Source::decode("main.tf", bytes), sink));
        assert!(mistakes.len() == 1 && mistakes[0].detail.contains(cause), "{mistakes:?}");
    }
}

#[test]
fn bytes_that_are_not_text_may_stand_in_a_comment_but_are_never_rewritten() {
    let source = Source::decode("main.tf", b"a = 1\n# caf\xe9\n");
    let (_, mistakes) = Sink::collect(|sink| parse_file(&source, sink));
    assert_eq!(brief(&mistakes), "");
    assert_eq!(brief(&format(&source).unwrap_err()), "2: Invalid character encoding");
}

#[test]
fn a_json_mistake_is_reported_at_its_line() {
    for (text, expected) in [
        ("", "1: Invalid JSON"),
        ("\"locals\"", "1: Invalid JSON"),
        ("{\n\"a\": 1,\n}", "2: Trailing comma; 1: Unfinished JSON object"),
        ("{\n// no\n}", "2: Invalid JSON; 1: Unfinished JSON object"),
        ("{\n\"a\": 01}", "2: Invalid JSON; 1: Unfinished JSON object"),
        ("{\n\"a\": True}", "2: Invalid JSON; 1: Unfinished JSON object"),
        ("{\n\"a\": \"\\x\"}", "2: Invalid JSON string; 1: Unfinished JSON object"),
        ("{\n\"a\": 1\n", "3: Invalid JSON; 1: Unfinished JSON object"),
        ("{}\n{}", "2: Invalid JSON"),
        ("[\n1]", "2: Incorrect JSON value type"),
    ] {
        assert_eq!(brief(&parse("main.tf.json", text).1), expected, "{text}");
    }
}

#[test]
fn nesting_is_limited_but_length_is_not() {
    let check = || {
        for (open, close) in
            [("(", ")"), ("[", "]"), ("{a=", "}"), ("f(", ")"), ("!", ""), ("\"${", "}\""), ("a?b:", "")]
        {
            let nested =
                |depth| parse_expression(&Source::new("", format!("{}a{}", open.repeat(depth), close.repeat(depth))));
            assert!(nested(500).is_ok(), "{open}");
            assert_eq!(brief(&nested(50_000).unwrap_err()), "1: Nesting is too deep", "{open}");
        }
        for (name, text) in [
            ("main.tf", format!("a = b{}", "[*]".repeat(50_000))),
            ("main.tf", format!("a = \"{}\"", "%{if a}".repeat(50_000))),
            ("main.tf.json", "[".repeat(50_000)),
        ] {
            assert_eq!(brief(&parse(name, &text).1), "1: Nesting is too deep");
        }
        assert_eq!(brief(&parse("main.tf", &"a {\n".repeat(50_000)).1), "501: Nesting is too deep");
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(check).unwrap().join().unwrap();

    for link in [" + a", ".a", "[a]"] {
        assert!(parse_expression(&Source::new("", format!("a{}", link.repeat(50_000)))).is_ok());
    }
}
