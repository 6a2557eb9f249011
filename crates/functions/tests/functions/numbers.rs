//! The functions of numbers.

use crate::check;

#[test]
fn rounding_keeps_big_numbers_and_signs_exact() {
    check(&[
        (
            "[abs(-12.25), ceil(-0.5), floor(-2.01), floor(1e25 + 0.5), signum(-9)]",
            "[12.25, 0, -3, 10000000000000000000000000, -1]",
        ),
        (r#"[max(3, "20"), min([4, -2]...), sum([0.1, "0.2"])]"#, "[20, -2, 0.3]"),
        ("signum(0.5)", "error"),
        ("max()", "error"),
        ("sum([1, null])", "error"),
    ]);
}

#[test]
fn powers_and_logarithms_round_as_terraform_does() {
    check(&[
        (
            "[pow(1.1, 10), pow(2, 70), pow(2.5, 1.5), pow(7, 0.3), pow(10, -3)]",
            "[2.593742460100002, 1180591620717411300000, 3.9528470752104745, 1.792789962520997, 0.001]",
        ),
        ("[log(1000, 10), log(8, 2), log(0, 2)]", "[2.9999999999999996, 3, -Inf]"),
        ("pow(-2, 0.5)", "error"),
    ]);
}

#[test]
fn parseint_has_62_digits() {
    check(&[
        (
            r#"[parseint("Z", 36), parseint("Z", 62), parseint("-101", 2), parseint("ffffffffffffffffff", 16)]"#,
            "[35, 61, -5, 4722366482869645213695]",
        ),
        (r#"parseint("1_0", 10)"#, "error"),
        ("parseint(10, 10)", "error"),
    ]);
}

#[test]
fn range_stops_before_its_limit() {
    check(&[
        (
            "[range(-2), range(1, 2, 0.5), range(1, 1, 0)]",
            "[list(number)[0, -1], list(number)[1, 1.5], list(number)[]]",
        ),
        ("range(1, 5, -1)", "error"),
        ("range(1025)", "error"),
    ]);
}
