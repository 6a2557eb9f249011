//! Which parts of an expression are held to supply its value.

use super::assert_answers;
use crate::project::Project;

/// An argument that is `expression`, after an edit of `var.edited`.
fn project(expression: &str) -> Project {
    let diff = r#"
        variable "edited" { default = [-"x"-]{+"y"+} }
        variable "other" { default = "z" }
        variable "yes" { default = true }
        resource "test_thing" "a" { name = EXPRESSION }
    "#;
    Project::edited(&diff.replace("EXPRESSION", expression))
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
        "try(var.yes.missing, var.edited, var.other)",
        "concat([var.other], [var.edited])[1]",
        "one([var.edited])",
        "tolist([var.other, var.edited])[1]",
        "[for item in [var.other, var.edited] : upper(item)][1]",
        "{ for key, item in { a = var.edited, b = var.other } : key => item }.a",
        "([{ id = var.other }, { id = var.edited }][*].id)[1]",
    ] {
        assert_eq!(project(expression).roots("test_thing.a"), ["var.edited CERTAIN"], "{expression}");
        let guesses = project(expression).without_memory().roots("test_thing.a");
        assert!(!guesses.contains(&"var.other".into()), "{expression}");
    }
}

#[test]
fn of_several_inputs_the_memory_names_the_edited_one_and_without_it_none_is_certain() {
    for (expression, guesses) in [
        (r#""${var.edited}${var.other}""#, &["var.edited", "var.other"][..]),
        (r#""web-${var.edited}""#, &["var.edited", "test_thing.a.name"]),
        ("var.yes ? var.edited : var.other", &["var.yes", "var.edited"]),
        ("join(var.other, [var.edited])", &["var.other", "var.edited"]),
        (r#""%{ if true }${var.edited}%{ endif }""#, &["var.edited"]),
        ("{ x = 1, y = 2 }[var.edited]", &["var.edited", "test_thing.a.name"]),
        (
            r#"[for item in [var.other, var.edited] : item if item != "z"][0]"#,
            &["var.edited", "var.other", "test_thing.a.name"],
        ),
    ] {
        assert_eq!(project(expression).roots("test_thing.a"), ["var.edited CERTAIN"], "{expression}");
        assert_eq!(project(expression).without_memory().roots("test_thing.a"), guesses, "{expression}");
    }
}

#[test]
fn what_differs_between_machines_cannot_be_ruled_out() {
    for (expression, expected) in [("path.cwd", "path.cwd"), (r#"abspath(".")"#, "abspath()")] {
        let roots = project(&format!(r#""${{{expression}}}${{var.edited}}""#)).roots("test_thing.a");
        assert_eq!(roots, ["var.edited", expected]);
    }
}

#[test]
fn a_function_that_never_gives_the_same_is_certain() {
    for (expression, expected) in [("timestamp()", "timestamp()"), (r#""${var.other}-${uuid()}""#, "uuid()")] {
        assert_eq!(project(expression).roots("test_thing.a"), [format!("{expected} CERTAIN")], "{expression}");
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
                var.sizes is now {ann = 1, bob = 3}, from its default (main.tf:1) CERTAIN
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
                  test_thing.b.name has been edited (main.tf:3) CERTAIN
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
                  test_thing.b.name has been edited (main.tf:3) CERTAIN
            "#,
        ),
    ]);
}
