//! How a call is made, and the functions that the evaluator implements.

use crate::{check, run};

#[test]
fn arguments_are_counted_converted_and_checked_before_the_call() {
    check(&[
        ("cat(1, true)", "\"1true\""),
        ("core::cat(\"x\", set...)", "\"xab\""),
        ("cat(text) == null", "false"),
        ("cat(later...)", "unknown(any)"),
        ("cat(null)", "Invalid function argument"),
        ("cat([], {})", "Invalid function argument; Invalid function argument"),
        ("cat(person...)", "Invalid expanding argument value"),
        ("cat()", "Not enough function arguments"),
        ("refuse(1, 2)", "Too many function arguments"),
        ("provider::a::b()", "Provider functions are not available here"),
    ]);
    assert_eq!(run("refsue(1)").unwrap_err()[0].hint.as_deref(), Some("Did you mean \"refuse\"?"));
}

#[test]
fn try_and_can_catch_failures_but_do_not_trust_unknowns() {
    check(&[
        ("try({}.a, refuse(1), 3, {}.b)", "3"),
        ("try([text], 1)", "unknown(any)"),
        ("try({}.a, [][0])", "Error in function call"),
        ("[can(1), can({}.a), can([text])]", "[true, false, unknown(bool)]"),
        ("convert({}, object({ a = optional(number, \"1\") }))", r#"{"a": 1}"#),
    ]);
}

#[test]
fn a_template_sees_only_its_own_variables_and_cannot_recurse_forever() {
    check(&[
        ("render(\"$${cat(1, 2)}\")", "\"12\""),
        ("render(\"%%{if false}$${person}%%{endif}\")", "Error in function call"),
    ]);
    let endless = || run("render(\"$${render(own)}$${render(own)}\")").unwrap_err();
    let mistakes = std::thread::Builder::new().stack_size(64 << 20).spawn(endless).unwrap().join().unwrap();
    assert!(mistakes.len() == 1 && mistakes[0].detail.contains("limit of 500"), "{mistakes:?}");
}

#[test]
fn a_secret_variable_does_not_hide_where_a_template_is_wrong() {
    let mistakes = run("render(\"\\n$${own.name}\", secret)").unwrap_err();
    assert!(mistakes[0].detail.contains("Unsupported attribute, at template line 2"), "{mistakes:?}");
}
