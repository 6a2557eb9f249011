//! Values for the root's variables: which source wins, and how each is read.

use terrane_value::Value;

use crate::{load_with, words};

#[test]
fn later_sources_win() {
    let declared = ["a", "b", "c", "d", "e", "f", "g"].map(|name| format!("variable {name:?} {{}}\n")).concat();
    let folder = declared
        + r#"
-- terraform.tfvars --
b = "tfvars"
c = "tfvars"
-- terraform.tfvars.json --
{"c": "json", "d": "json"}
-- 10.auto.tfvars.json --
{"d": "ten", "e": "ten"}
-- 9.auto.tfvars --
e = "nine"
f = "nine"
-- named.tfvars --
f = "named""#;
    let environment = [("TF_VAR_a", "environment"), ("TF_VAR_b", "environment"), ("TF_VAR_G", "wrong case")];
    let loaded = load_with(&folder, &environment, &["f=flag", "@named.tfvars"]);
    let values: Vec<_> = loaded.inputs.values.values().filter_map(|input| input.value.as_str()).collect();
    assert_eq!(values, ["environment", "tfvars", "json", "ten", "nine", "named"]);
    assert!(loaded.inputs.missing(loaded.config.root()).iter().map(|it| &*it.name).eq(["g"]));
    assert!(loaded.diagnostics.is_empty());
}

#[test]
fn text_is_an_expression_unless_the_type_is_primitive_or_absent() {
    let list = Value::tuple([1.into()]);
    for (argument, expected) in [("", "[1]".into()), ("type = number", "[1]".into()), ("type = any", list)] {
        let loaded = load_with(&format!("variable \"a\" {{ {argument} }}"), &[], &["a=[1]"]);
        assert_eq!(loaded.inputs.values["a"].value, expected, "{argument}");
    }
}

#[test]
fn bad_arguments_are_errors_and_a_shared_file_only_warns() {
    for (argument, expected) in [
        ("size", "Error: Invalid -var option"),
        ("sise=1", "Error: Value for undeclared variable"),
        ("size=word", "Error: Variables not allowed"),
        ("@absent.tfvars", "Error: Cannot read"),
        ("@shared.tfvars", "Warning: Value for undeclared variable"),
    ] {
        let loaded = load_with("variable \"size\" { type = any }\n-- shared.tfvars --\nother = 1", &[], &[argument]);
        assert!(matches!(&loaded.diagnostics[..], [only] if words(only).starts_with(expected)), "{argument}");
    }
}

#[test]
fn a_malformed_secret_is_never_quoted() {
    let folder = "variable \"key\" {\n type = any\n sensitive = true\n}\n-- key.tfvars --\n\nkey = [hunter2]";
    for (argument, line) in [("key=[hunter2", 1), ("@key.tfvars", 2)] {
        let loaded = load_with(folder, &[], &[argument]);
        let [only] = &loaded.diagnostics[..] else { panic!("{:?}", loaded.diagnostics) };
        let span = only.span.as_ref().unwrap();
        assert_eq!(span.start().line, line);
        assert!(!(words(only) + span.source().text()).contains("hunter2"));
    }
}
