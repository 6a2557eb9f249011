//! Each kind of expression, with known, unknown and marked operands.

use terrane_diagnostic::{Sink, Source};
use terrane_eval::{evaluate, evaluate_constant};
use terrane_syntax::parse_file;

use crate::{SECRET, check, is_sensitive, library, parse, run, scope, show};

#[test]
fn operators_convert_their_operands_and_bind_by_precedence() {
    check(&[
        ("1 + 2 * 3 - 4 / 2", "5"),
        ("10 - 3 - 2", "5"),
        ("-5 % 3", "-2"),
        ("\"2\" * 3 >= 6 && !\"false\"", "true"),
        ("1 < 2 == 2 < 1 || 0.1 + 0.2 == 0.3", "true"),
        ("1 == \"1\"", "false"),
        ("\"a\" + \"b\"", "Invalid operand; Invalid operand"),
        ("1 < 2 < 3", "Invalid operand"),
        ("1 + null", "Operation failed"),
        ("0 / 0", "Operation failed"),
    ]);
    assert_eq!(show(run(&format!("0{}", " + 1".repeat(50_000)))), "50000");
}

#[test]
fn the_side_that_settles_a_result_excuses_the_other() {
    check(&[
        ("false && {}.a", "false"),
        ("{}.a || true", "true"),
        ("true && {}.a", "Unsupported attribute"),
        ("flag && false", "false"),
        ("null && true", "false"),
        ("null || false", "Operation failed"),
        ("false && \"word\"", "Invalid operand"),
        ("true ? 1 : [][0]", "1"),
        ("false ? 1 : [][0]", "Invalid index"),
    ]);
}

#[test]
fn a_conditional_unifies_its_branches_even_a_failed_one() {
    check(&[
        ("true ? 1 : \"a\"", "\"1\""),
        ("true ? 1 : \"a${{}.a}\"", "\"1\""),
        ("true ? null : 1", "null(number)"),
        ("true ? [1] : [{}.a, \"b\"]", "list(string)[\"1\"]"),
        ("true ? 1 : []", "Inconsistent conditional result types"),
        ("null ? 1 : 2", "Null condition"),
        ("1 ? 1 : 2", "Incorrect condition type"),
    ]);
}

#[test]
fn what_is_certain_about_an_unknown_decides_comparisons() {
    check(&[
        ("\"id-${text}\" == null", "false"),
        ("\"id-${text}\" == \"other\"", "false"),
        ("(flag ? 1 : 3) < 5", "true"),
        ("(flag ? 1 : 3) >= 4", "false"),
        ("flag ? 4 : 4", "4"),
        ("(later + 1) != null", "true"),
        ("rows[*].id != null", "true"),
        ("rows[0].id", "unknown(string)"),
        ("rows[0].name", "Unsupported attribute"),
        ("{ (text) = 1 }", "unknown(any)"),
        ("[for x in [1] : x if flag]", "unknown(any)"),
        ("[for x in [1] : text]", "[unknown(string)]"),
    ]);
    for text in ["(flag ? 1 : 3) < 2", "text == null", "\"%{if true}id-${text}%{endif}\" == \"other\""] {
        assert!(run(text).unwrap().is_unknown(), "{text}");
    }
}

#[test]
fn indexes_and_splats_reach_into_containers() {
    check(&[
        ("[[1, 2]].0[\"1\"]", "2"),
        ("{ 1 = \"one\" }[1]", "\"one\""),
        ("[{ a = [1, 2] }, { a = [3] }][*].a[0]", "[1, 3]"),
        ("[{ a = [1, 2] }, { a = [3] }].*.a[0]", "[1, 2]"),
        ("person[*].name", "[\"Ada\"]"),
        ("person.spouse[*].name", "[]"),
        ("set[*]", "list(string)[\"a\", \"b\"]"),
        ("set[0]", "Invalid index"),
        ("[1][0.5]", "Invalid index"),
        ("person.spouse.name", "Attempt to get attribute from null value"),
    ]);
}

#[test]
fn objects_and_loops_need_string_keys() {
    check(&[
        ("{ a = 1, a = 2, null = 3, (1 + 1) : 4 }", r#"{"2": 4, "a": 2, "null": 3}"#),
        ("{ person.name = 1 }", "Ambiguous attribute key"),
        ("{ (null) = 1 }", "Invalid object key"),
        ("[for k, v in set : \"${k}${v}\"]", r#"["aa", "bb"]"#),
        ("[for x in [1, 2] : [for x in [x * 10] : x + 1]]", "[[11], [21]]"),
        ("{ for n in [3, 10, 4] : n % 2 == 0 => n... }", r#"{"false": [3], "true": [10, 4]}"#),
        ("[for x in [null, person] : x.name if x != null]", r#"["Ada"]"#),
        ("{ for x in [1, 1] : x => x }", "Duplicate object key"),
        ("[for x in [] : x if 1]", "Incorrect condition type"),
        ("[for x in \"abc\" : x]", "Iteration over non-iterable value"),
    ]);
}

#[test]
fn templates_escape_strip_and_dedent() {
    check(&[
        (r#""\u00e9\t$${a} %%{b} $$${c} $ %""#, r#""é\t${a} %{b} $${c} $ %""#),
        (r#""${[1]}""#, "[1]"),
        (r#""${""}${1}""#, r#""1""#),
        (r#""a  ${~"b"~}  c""#, r#""abc""#),
        (r#""%{for i, v in set}%{if i != "a"}, %{endif}${v}%{endfor}""#, r#""a, b""#),
        ("<<-E\n    a\n\n  b ${\"c\"}\n  E\n", r#""  a\n\nb c\n""#),
        ("<<-E\n  a\n${1}\n  E\n", r#""  a\n1\n""#),
        ("<<E\na\nE", r#""a\n""#),
        ("<<E\r\n\\n\r\nE\r\n", r#""\\n\r\n""#),
        ("<<E\n%{if true~}\n  a\n%{endif~}\nE\n", r#""  a\n""#),
        (r#""a${null}b${[]}""#, "Invalid template interpolation value; Invalid template interpolation value"),
    ]);
}

#[test]
fn sensitivity_follows_every_way_that_a_value_is_used() {
    for text in [
        "\"a${secret}\"",
        "\"%{if false}${secret}%{endif}\"",
        "[secret] == []",
        "true ? \"a\" : secret",
        "secret == \"\" ? 1 : 2",
        "{ (secret) = 1 }",
        "secrets[secret]",
        "[for v in secrets : 1]",
        "[for v in set : v if v != secret]",
        "cat(later, secret)",
    ] {
        assert!(is_sensitive(text), "{text}");
    }
    assert!(!is_sensitive("[secret, 1][1]"));
}

#[test]
fn errors_show_the_values_involved_and_the_nearest_name() {
    let mistake = &run("person.nmae").unwrap_err()[0];
    assert_eq!(mistake.hint.as_deref(), Some("Did you mean \"name\"?"));
    let involved = |text| {
        run(text).unwrap_err()[0]
            .involved
            .iter()
            .map(|it| format!("{} {}", it.subject, it.statement))
            .collect::<Vec<_>>()
    };
    assert_eq!(involved("person.nmae"), ["person is an object with 2 attributes"]);
    assert_eq!(involved("[for v in set : person.name[v]]"), ["person.name is \"Ada\"", "v is \"a\""]);
    assert_eq!(involved("secret + 1"), ["secret has a sensitive value"]);
}

#[test]
fn errors_never_show_a_secret() {
    for text in [
        "secrets.hunter",
        "{}[secret]",
        "refuse(secret)",
        "try(refuse(secret))",
        "render(\"$${${secret}}\")",
        "render(\"$${refuse(own)}$${{}[own]}\", secret)",
        "[for k, v in secrets : refuse(k)]",
        "[for k, v in secrets : {}[v]]",
        "{ for v in [secret, secret] : v => 1 }",
        "true ? { (secret) = 1 } : { (secret) = [] }",
        "convert(secrets, map(number))",
    ] {
        let mistakes = format!("{:?}", run(text).unwrap_err());
        assert!(!mistakes.contains(SECRET), "{text}: {mistakes}");
    }
}

#[test]
fn a_json_string_is_a_template_unless_only_constants_are_allowed() {
    let source = Source::new("a.json", r#"{"a": {"${person.name}": ["${1 + 1}"]}, "b": {"k": 1, "k": 2}}"#);
    let attributes = parse_file(&source, &Sink::ignoring()).attributes(&Sink::ignoring());
    assert_eq!(show(evaluate(&attributes[0].value, &scope(&library()))), r#"{"Ada": [2]}"#);
    assert_eq!(show(evaluate_constant(&attributes[0].value)), r#"{"${person.name}": ["${1 + 1}"]}"#);
    assert_eq!(show(evaluate_constant(&attributes[1].value)), "Duplicate object attribute");
    assert_eq!(show(evaluate_constant(&parse("[a, f()]"))), "Variables not allowed; Function calls not allowed");
}
