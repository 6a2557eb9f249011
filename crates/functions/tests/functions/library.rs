//! What depends on the run, what comes from OpenTofu, and what is Terrane's own.

use serde_json::json;
use terrane_functions::{Context, Library};

use crate::{check, check_in, context, run};

#[test]
fn impure_functions_are_unknown_until_apply() {
    let planning = Context { pure_only: true, plan_timestamp: Some("2030-01-31T08:00:00Z".into()), ..context() };
    let unknowns = "[unknown(string), unknown(string), unknown(string)]";
    check_in(
        &planning,
        &[(r#"[uuid(), timestamp(), bcrypt("a")]"#, unknowns), ("plantimestamp()", r#""2030-01-31T08:00:00Z""#)],
    );
    check(&[
        ("[uuid() == uuid(), length(timestamp()), plantimestamp()]", "[false, 20, unknown(string)]"),
        (r#"substr(bcrypt("a", 4), 0, 7)"#, r#""$2a$04$""#),
        (r#"bcrypt(format("%73s", ""), 4)"#, "error"),
    ]);
}

#[test]
fn only_the_console_has_type() {
    check(&[("type(1)", "error")]);
    check_in(&Context { console: true, ..context() }, &[("core::type(1)", "type(null(number))")]);
}

#[test]
fn opentofus_additions_are_there() {
    check(&[
        (r#"[base64gunzip(base64gzip("é")), urldecode("caf%C3%A9+x")]"#, r#"["é", "café x"]"#),
        (r#"[cidrcontains("10.8.0.0/14", "10.11.0.1"), cidrcontains("10.8.0.0/14", "10.8.0.0/13")]"#, "[true, false]"),
        (r#"urldecode("%zz")"#, "error"),
        (r#"base64gunzip("YQ==")"#, "error"),
        (r#"cidrcontains("10.0.0.0/8", "fd00::1")"#, "error"),
    ]);
}

#[test]
fn runaway_results_are_refused_before_they_are_built() {
    let aliases = (1..30).map(|level| format!("\\na{level}: &a{level} [*a{0}, *a{0}]", level - 1)).collect::<String>();
    let doubling = |seed: &str, times, twice: &str| {
        (0..times).fold(seed.to_owned(), |inner, _| format!("[for x in [{inner}] : {twice}][0]"))
    };
    let doubled = doubling(r#"format("%1000s", "")"#, 20, "[x, x]");
    for (text, limit) in [
        (format!("jsonencode({doubled})").as_str(), "256 MiB"),
        (&doubling("1", 40, "[x, x]"), "50,000,000"),
        (&doubling("1", 40, "{ a = x, b = x }"), "50,000,000"),
        (&doubling("1", 40, "true ? null : [x, x]"), "1,000,000"),
        (&format!("yamlencode({doubled})"), "256 MiB"),
        (r#"format("%9999999999s", "a")"#, "256 MiB"),
        (r#"indent(9999999999, "a\nb")"#, "256 MiB"),
        (r#"replace(format("%20000s", ""), "", format("%20000s", ""))"#, "256 MiB"),
        ("setproduct(range(1000), range(1000), range(1000))", "10,000,000"),
        (&format!(r#"yamldecode("a0: &a0 x{aliases}")"#), "10,000,000"),
        (r#"parseint(format("1%020000d", 0), 10)"#, "10,000"),
    ] {
        let mistakes = format!("{:?}", run(&context(), text).unwrap_err());
        assert!(mistakes.contains(limit), "{text}: {mistakes}");
    }
}

#[test]
fn signatures_are_listed_under_both_names() {
    let document: serde_json::Value = serde_json::from_str(&Library::new(context()).signatures_json()).unwrap();
    let signatures = &document["function_signatures"];
    assert_eq!(signatures["lookup"], signatures["core::lookup"]);
    assert_eq!(
        signatures["lookup"]["variadic_parameter"],
        json!({"name": "default", "type": "dynamic", "is_nullable": true})
    );
    assert_eq!(signatures["chunklist"]["return_type"], json!(["list", ["list", "dynamic"]]));
    assert!(signatures["list"].is_null());
}
