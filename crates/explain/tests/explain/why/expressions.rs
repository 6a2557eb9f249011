//! Which parts of an expression are held to supply its value.

use terrane_explain::Certainty;

use super::assert_answers;
use crate::project::Project;

/// The roots of a change in an argument that is `expression`, after an edit of `var.edited`.
fn roots(expression: &str, certainty: Certainty) -> Vec<String> {
    let diff = r#"
        variable "edited" { default = [-"x"-]{+"y"+} }
        variable "other" { default = "z" }
        variable "yes" { default = true }
        resource "test_thing" "a" { name = EXPRESSION }
    "#;
    let project = Project::edited(&diff.replace("EXPRESSION", expression));
    let question = "test_thing.a".parse().unwrap();
    let answers = project.with_plan(|context, plan| terrane_explain::why(context, plan, &question)).unwrap();
    answers[0].roots(certainty).into_iter().map(|root| root.subject.clone()).collect()
}

#[test]
fn what_is_not_selected_is_no_suspect() {
    for expression in [
        "(var.edited)",
        r#""${var.edited}""#,
        "upper(var.edited)",
        "[var.other, var.edited][1]",
        "{ a = var.edited, b = var.other }.a",
        r#"{ a = var.edited, b = var.other }["a"]"#,
        "true ? var.edited : var.other",
        "false ? var.other : var.edited",
        "element([var.other, var.edited], 3)",
        r#"lookup({ a = var.edited, b = var.other }, "a", var.other)"#,
        r#"lookup({ b = var.other }, "a", var.edited)"#,
        "merge({ a = var.other }, { a = var.edited }, { b = var.other }).a",
        "try(var.other.missing, var.edited, var.other)",
        "one([var.edited])",
        "tolist([var.other, var.edited])[1]",
        "[for item in [var.other, var.edited] : upper(item)][1]",
        r#"[for item in [var.other, var.edited] : item if item != "z"][0]"#,
        "{ for key, item in { a = var.edited, b = var.other } : key => item }.a",
        "([{ id = var.other }, { id = var.edited }][*].id)[1]",
    ] {
        assert_eq!(roots(expression, Certainty::Certain), ["var.edited"], "{expression}");
        assert_eq!(roots(expression, Certainty::Possible), [""; 0], "{expression}");
    }
}

#[test]
fn none_of_several_inputs_is_called_certain() {
    for (expression, expected) in [
        (r#""${var.edited}${var.other}""#, ["var.edited", "var.other"]),
        (r#""web-${var.edited}""#, ["var.edited", "a literal"]),
        ("var.yes ? var.edited : var.other", ["var.yes", "var.edited"]),
        ("join(var.other, [var.edited])", ["var.other", "var.edited"]),
        (r#""%{ if true }${var.edited}%{ endif }""#, ["var.edited", "a literal"]),
        (r#""${path.cwd}${var.edited}""#, ["path.cwd", "var.edited"]),
        ("{ x = 1, y = 2 }[var.edited]", ["var.edited", "a literal"]),
    ] {
        assert_eq!(roots(expression, Certainty::Possible), expected, "{expression}");
        assert_eq!(roots(expression, Certainty::Certain), [""; 0], "{expression}");
    }
}

#[test]
fn a_function_that_never_gives_the_same_is_certain() {
    for (expression, expected) in [("timestamp()", "timestamp()"), (r#""${var.other}-${uuid()}""#, "uuid()")] {
        assert_eq!(roots(expression, Certainty::Certain), [expected], "{expression}");
    }
}

#[test]
fn each_value_leads_to_its_own_element() {
    assert_answers(&[(
        r#"
            variable "sizes" { default = { ann = 1, bob = [-2-]{+3+} } }
            resource "test_thing" "a" {
              for_each = var.sizes
              size     = each.value
            }
            "#,
        "test_thing.a",
        r#"
            test_thing.a["bob"] will be updated in-place (main.tf:2)
              test_thing.a["bob"].size changes from 2 to 3 (main.tf:4)
                var.sizes["bob"] is 3, from its default (main.tf:1) CERTAIN
            "#,
    )]);
}

#[test]
fn of_many_instances_only_those_that_change_are_followed() {
    assert_answers(&[
        (
            r#"
            resource "test_thing" "b" {
              count = 2
              name  = ["ann", [-"bob"-]{+"cy"+}][count.index]
            }
            resource "test_thing" "a" { name = join(",", test_thing.b[*].name) }
            "#,
            "test_thing.a",
            r#"
            test_thing.a will be replaced (main.tf:5)
              test_thing.a.name changes from "ann,bob" to "ann,cy", which forces the replacement (main.tf:5)
                test_thing.b[1].name changes from "bob" to "cy" (main.tf:3)
                  a literal in the configuration (main.tf:3) CERTAIN
            "#,
        ),
        (
            r#"
            resource "test_thing" "b" {
              count = 2
              name  = ["ann", [-"bob"-]{+"cy"+}][count.index]
            }
            resource "test_thing" "a" { name = join(",", [for thing in test_thing.b : thing.name]) }
            "#,
            "test_thing.a",
            r#"
            test_thing.a will be replaced (main.tf:5)
              test_thing.a.name changes from "ann,bob" to "ann,cy", which forces the replacement (main.tf:5)
                test_thing.b[1].name changes from "bob" to "cy" (main.tf:3)
                  a literal in the configuration (main.tf:3) CERTAIN
            "#,
        ),
    ]);
}
