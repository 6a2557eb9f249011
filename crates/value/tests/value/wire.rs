//! Values as JSON and as MessagePack.

use terrane_value::{Marks, Number, Refinements, Type, Value, json, msgpack};

use crate::{plain, secret, ty};

#[test]
fn json_is_written_as_terraform_writes_it() {
    let value = plain(r"{'b': '<\u2028\u0001é', 'a': [1.50, null]}");
    assert_eq!(json::encode(&value, value.ty()).unwrap(), r#"{"a":[1.5,null],"b":"\u003c\u2028\u0001é"}"#);
    assert_eq!(json::encode(&plain("[1]"), &Type::Dynamic).unwrap(), r#"{"value":[1],"type":["tuple",["number"]]}"#);
    assert_eq!(json::encode(&plain("[1]"), &Type::list(Type::String)).unwrap(), r#"["1"]"#);
    assert!(json::encode(&Value::unknown(Type::Bool), &Type::Bool).is_err());
}

#[test]
fn json_is_read_by_type() {
    let object = ty("['object',{'a':['list','number'],'b':'dynamic'}]");
    for (text, expected) in [
        ("{}", r#"{"a": null(list(number)), "b": null(any)}"#),
        ("{'a':['1'],'b':{'type':'string','value':2}}", r#"{"a": list(number)[1], "b": "2"}"#),
        ("{'a':[true]}", r#"attribute "a": element 0: number required"#),
        ("{'c':1}", r#"unsupported attribute "c""#),
    ] {
        let result = json::decode(&text.replace('\'', "\""), &object);
        assert_eq!(result.map_or_else(|error| error.to_string(), |value| format!("{value:?}")), expected);
    }
}

#[test]
fn nesting_is_limited_in_both_forms() {
    let within_a_large_stack = || {
        let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
        let deepest = json::decode_implied(&nested(500)).unwrap();
        let stored = serde_json::to_string(&deepest).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&stored).unwrap(), deepest);
        assert!(json::decode_implied(&nested(501)).unwrap_err().message.contains("500"));
        let endless = b"\x92\xc4\x09\"dynamic\"".repeat(10_000);
        assert!(msgpack::decode(&endless, &Type::Dynamic).unwrap_err().message.contains("500"));
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(within_a_large_stack).unwrap().join().unwrap();
}

#[test]
fn msgpack_follows_the_schema() {
    let number = |text| Value::from(Number::parse(text).unwrap());
    let id = Refinements { prefix: Some("i-".into()), ..Refinements::not_null() };
    let cases: [(Value, Type, &[u8]); 9] = [
        (300.into(), Type::Number, b"\xcd\x01\x2c"),
        (number("0.5"), Type::Number, b"\xcb\x3f\xe0\0\0\0\0\0\0"),
        (number("0.1"), Type::Number, b"\xa30.1"),
        (number("1e19"), Type::Number, b"\xb410000000000000000000"),
        (Value::unknown(Type::String), Type::String, b"\xd4\0\0"),
        (Value::refined_unknown(Type::String, id), Type::String, b"\xc7\x07\x0c\x82\x01\xc2\x02\xa2i-"),
        (Value::null(Type::Dynamic), Type::Dynamic, b"\xc0"),
        (Value::null(Type::Bool), Type::Dynamic, b"\x92\xc4\x06\"bool\"\xc0"),
        (plain("{'a': true}"), ty("['object',{'a':'bool'}]"), b"\x81\xa1a\xc3"),
    ];
    for (value, ty, bytes) in cases {
        assert_eq!(msgpack::encode(&value, &ty).unwrap(), bytes, "{value:?}");
        assert_eq!(msgpack::decode(bytes, &ty).unwrap(), value);
    }
    assert!(msgpack::decode(b"\x80", &ty("['object',{'a':'bool'}]")).is_err());
    assert!(msgpack::decode(b"\xdd\xff\xff\xff\xff", &Type::list(Type::Bool)).is_err());
}

/// Saved plans hold this form, so it must stay readable.
#[test]
fn the_stored_form_does_not_change() {
    let stored =
        r#"{"data":"ksQZWyJvYmplY3QiLHsiYSI6Im51bWJlciJ9XYGhYaQxQDY0","marks":[[[],2],[[{"attribute":"a"}],1]]}"#;
    let value = Value::object([("a", secret(1))]).with_marks(Marks::EPHEMERAL);
    assert_eq!(serde_json::to_string(&value).unwrap(), stored);
    assert_eq!(serde_json::from_str::<Value>(stored).unwrap(), value);
}
