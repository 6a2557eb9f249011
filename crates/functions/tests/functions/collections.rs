//! The functions of lists, maps and sets.

use crate::check;

#[test]
fn picking_elements() {
    check(&[
        (
            r#"[element(["a", "b"], -1), index([1, "1"], "1"), one([]), slice(["a", 1, true], 1, 2)]"#,
            r#"["b", 1, null(any), [1]]"#,
        ),
        (r#"[contains(["1"], 1), alltrue([true, null]), anytrue([null, "true"])]"#, "[false, false, true]"),
        (
            r#"[coalesce(null, "", 1), coalescelist([], [null]), coalesce(["x"], toset([1]))]"#,
            r#"["1", [null(any)], set(number)[1]]"#,
        ),
        ("element([], 0)", "error"),
        (r#"slice(["a"], 0, 2)"#, "error"),
        ("one([1, 2])", "error"),
    ]);
}

#[test]
fn each_builder_has_its_own_result_type() {
    check(&[
        (
            r#"[concat(tolist(["a"]), tolist([1])), concat(tolist(["a"]), [true])]"#,
            r#"[list(string)["a", "1"], ["a", true]]"#,
        ),
        (r#"flatten([[1, [null]], toset(["b", "a"])])"#, r#"[1, null(any), "a", "b"]"#),
        (
            r#"[compact(["a", "", null]), distinct([3, "3", 1]), sort([10, 9])]"#,
            r#"[list(string)["a"], list(string)["3", "1"], list(string)["10", "9"]]"#,
        ),
        (
            "[reverse(toset([1, 2])), chunklist([1, 2, 3], 2)]",
            "[list(number)[2, 1], list(list(number))[list(number)[1, 2], list(number)[3]]]",
        ),
        (r#"matchkeys(["a", "b", "c"], [1, 2, 1], ["1"])"#, r#"list(string)["a", "c"]"#),
        (r#"tolist([["a"], toset([])])"#, r#"list(set(string))[set(string)["a"], set(string)[]]"#),
        (r#"concat(toset(["a"]))"#, "error"),
    ]);
}

#[test]
fn maps_and_objects() {
    check(&[
        (
            r#"[keys({ b = 1, B = 2 }), values(tomap({ a = 1 })), lookup(tomap({ a = "s" }), "b", 5)]"#,
            r#"[["B", "b"], list(number)[1], "5"]"#,
        ),
        (
            "[merge(tomap({ a = 1 }), tomap({ b = 2 })), merge({ a = 1 }, null, { a = null }), merge(null, [])]",
            r#"[map(number){"a": 1, "b": 2}, {"a": null(any)}, {}]"#,
        ),
        (
            r#"[zipmap(["a", "a"], [1, "x"]), transpose({ r = ["x"], p = ["x"] })]"#,
            r#"[{"a": "x"}, map(list(string)){"x": list(string)["p", "r"]}]"#,
        ),
        ("merge(convert(null, object({ a = string })))", "{}"),
        (
            r#"[contains(tolist(["a", null]), null), contains(toset([1]), null), contains([], null)]"#,
            "[true, false, false]",
        ),
        (r#"merge(null, toset(["a"]))"#, r#"{"a": "a"}"#),
        (r#"merge({}, ["b"])"#, "error"),
        (r#"lookup({ a = 1 }, "b")"#, "error"),
        (r#"true ? { a = tolist(["x"]), b = ["y"] } : tomap({})"#, "error"),
    ]);
}

#[test]
fn sets_unify_their_elements() {
    check(&[
        (
            r#"[setunion([10], ["8"], []), setintersection([true], ["true"]), setsubtract([1, 2], ["1"])]"#,
            r#"[set(string)["10", "8"], set(string)["true"], set(string)["2"]]"#,
        ),
        (r#"setproduct(["y", 1], [true])"#, r#"list(tuple([string, bool]))[["y", true], ["1", true]]"#),
        ("setunion(tolist([null]), [tomap({ a = 1 })])", "error"),
    ]);
}
