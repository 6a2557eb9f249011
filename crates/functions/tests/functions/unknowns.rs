//! How unknowns and marks pass through functions.

use crate::check;

#[test]
fn structure_survives_unknown_elements() {
    check(&[
        (
            "[length([local.text]), keys(local.object), merge(local.object, { c = 1 })]",
            r#"[1, ["a", "b"], unknown(object({a = string, b = number, c = number}))]"#,
        ),
        (
            r#"[formatlist("<%s>", ["a", local.text]), sort(["a", local.text])]"#,
            r#"[list(string)["<a>", unknown(string)], list(string)[unknown(string), unknown(string)]]"#,
        ),
        (
            r#"[contains(["a", local.text], "a"), anytrue([local.bool, true]), coalesce("a", local.text)]"#,
            r#"[true, true, "a"]"#,
        ),
        (
            r#"[flatten([local.any]), compact([local.text]), length(toset([local.text, "a"]))]"#,
            "[unknown(any), unknown(list(string)), unknown(number)]",
        ),
        (r#"matchkeys(["a"], ["k"], [local.text])"#, "list(string)[]"),
        ("[flatten([sensitive(local.any)]), flatten({ a = [local.text] })]", "[[sensitive(any)], [unknown(string)]]"),
    ]);
}

#[test]
fn conversions_forget_what_an_unknown_was() {
    check(&[
        (
            "[toset(local.numbers), convert(local.numbers, bool), templatestring(local.lone, local.any)]",
            "[unknown(set(any)), unknown(bool), unknown(any)]",
        ),
        (r#"anytrue(toset([local.text, "a"]))"#, "error"),
    ]);
}

#[test]
fn refinements_pass_through_some_functions() {
    check(&[
        (
            r#"[upper(local.text) == null, timeadd(local.text, "1h") == null, strcontains(local.text, "a") == null]"#,
            "[false, unknown(bool), unknown(bool)]",
        ),
        (
            r#"[startswith(format("id-%s", local.text), "id"), startswith(jsonencode([local.text]), "[")]"#,
            "[true, true]",
        ),
        (r#"[length("ab-${local.text}") > 2, length("a\nb-${local.text}") > 2]"#, "[true, unknown(bool)]"),
        (r#"length(setproduct(toset([local.text, "a"]), [1])) > 0"#, "unknown(bool)"),
    ]);
}

#[test]
fn a_loop_that_is_already_unknown_overlooks_bad_keys_and_filters() {
    check(&[
        (
            r#"[{ for v in [local.text, null] : v => 1 }, [for v in [local.bool, "x"] : v if v]]"#,
            "[unknown(any), unknown(any)]",
        ),
        ("{ for v in [local.list] : v => 1 }", "unknown(any)"),
        ("{ (local.text) = 1, (null) = 2 }", "error"),
    ]);
}

#[test]
fn marks_cover_the_result_or_stay_on_the_element() {
    check(&[
        (
            r#"[upper(sensitive("a")), jsonencode([sensitive(1)]), length([sensitive(1)]), toset([sensitive(1)])]"#,
            "[sensitive(string), sensitive(string), 1, sensitive(set(number))]",
        ),
        (
            "[merge({ a = sensitive(1) }, { b = 2 }), concat([sensitive(1)], [2]), element([1, sensitive(2)], 0)]",
            r#"[{"a": sensitive(number), "b": 2}, [sensitive(number), 2], 1]"#,
        ),
        (
            "[convert([sensitive(1)], list(any)), toset([sensitive(null)]), tostring(sensitive(local.any))]",
            "[sensitive(list(number)), set(any)[null(any)], sensitive(string)]",
        ),
        (
            "[nonsensitive(sensitive([sensitive(1)])), issensitive(local.text), ephemeralasnull([var.session, 1])]",
            "[[sensitive(number)], unknown(bool), [null(string), 1]]",
        ),
        ("[abs(sensitive(-1)), abs(sensitive(local.number))]", "[sensitive(number), unknown(number)]"),
        (
            r#"["%{ for v in sensitive(local.list) }${v}%{ endfor }", "%{ for v in sensitive([local.text]) }${v}%{ endfor }"]"#,
            "[unknown(string), sensitive(string)]",
        ),
        (
            r#"["%{ for v in [local.text, sensitive(1)] }${v}%{ endfor }", "%{ if false }${sensitive(null)}%{ endif }"]"#,
            r#"[unknown(string), ""]"#,
        ),
    ]);
}

#[test]
fn a_branch_that_fails_is_an_unknown_of_its_type() {
    check(&[
        (r#"true ? [false, 0] : [tomap({ b = "x" })].*.a"#, r#"list(string)["false", "0"]"#),
        (r#"(local.bool ? !tobool("x") : false) == null"#, "unknown(bool)"),
    ]);
}

#[test]
fn an_assumption_refines_an_unknown_and_is_checked_once_that_is_known() {
    check(&[
        ("[assumenotnull(local.text) == null, assumenotnull(1)]", "[false, 1]"),
        ("assumenotnull(null)", "error"),
        (r#"startswith(assumenotnull(assumestringprefix(local.text, "vpc-")), "vpc")"#, "true"),
        (r#"assumestringprefix("sub-${local.text}", "vpc-")"#, "error"),
        (r#"assumestringprefix("vp", "vpc-")"#, "error"),
        (
            r#"[assumeequal(local.text, "a"), assumeequal("1", 1), assumeequal(sensitive("a"), "a")]"#,
            r#"["a", 1, "a"]"#,
        ),
        (r#"assumeequal("b", "a")"#, "error"),
        ("length(assumelistlength(assumenotnull(local.list), 2, 2))", "2"),
        ("length(assumelistlengthmin(assumenotnull(local.list), 1)) > 0", "true"),
        ("length(assumesetlengthmax(assumenotnull(toset(local.list)), 3)) < 4", "true"),
        ("assumelistlengthmax(assumelistlengthmin(local.list, 3), 2)", "error"),
        ("assumelistlength(local.list, 2, 1)", "error"),
        ("assumemaplengthmin({ a = 1 }, 2)", "error"),
        ("length(assumemaplength({ a = 1 }, 0, 1))", "1"),
        (r#"issensitive(assumelistlengthmin(sensitive(["a"]), 1))"#, "true"),
    ]);
}
