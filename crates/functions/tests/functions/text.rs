//! The functions of strings.

use crate::check;

#[test]
fn case_maps_one_character_to_one() {
    check(&[(
        r#"[upper("straße ǆ"), lower("İΣ"), title("élan o'neil x_y ǆ")]"#,
        r#"["STRAßE Ǆ", "iσ", "Élan O'Neil X_y ǅ"]"#,
    )]);
}

#[test]
fn characters_are_grapheme_clusters() {
    check(&[
        (r#"[length("🇫🇷🇰🇷"), strrev("a🇫🇷"), substr("a👍🏽bc", 1, 2)]"#, r#"[2, "🇫🇷a", "👍🏽b"]"#),
        (
            r#"[substr("lantern", -3, 0), substr("lantern", 0, 0), substr("lantern", -99, 3), substr("lantern", 9, 1)]"#,
            r#"["ern", "", "lan", ""]"#,
        ),
    ]);
}

#[test]
fn splitting_joining_and_trimming() {
    check(&[
        (
            r#"[split("", "añ"), split("", ""), split(",", "")]"#,
            r#"[list(string)["a", "ñ"], list(string)[], list(string)[""]]"#,
        ),
        (
            r#"[join("/", ["a"], [1, true]), indent(1, "a\nb"), replace("añ", "", "|")]"#,
            r#"["a/1/true", "a\n b", "|a|ñ|"]"#,
        ),
        (
            r#"[trim("-=a-", "=-"), trimprefix("abab", "ab"), trimsuffix("a", "b"), chomp("a\r\n\n"), trimspace("\u3000a ")]"#,
            r#"["a", "ab", "a", "a", "a"]"#,
        ),
        (r#"join(",", ["a", null])"#, "error"),
    ]);
}

#[test]
fn format_has_its_own_verbs() {
    check(&[
        (r#"format("%5s|%-05s|%.1s|%q|%[1]v", "한", "b", "éè", "<")"#, r#""    한|b0000|é|\"\\u003c\"|한""#),
        (r#"format("%05d|%+d|%#x|%8.3d|%b", -7, 7, 255, 1, 5)"#, r#""-0007|+7|0xff|     001|101""#),
        (
            r#"format("%.0f|%.2f|%e|%g|%G", 0.5, 2.675, 12345.678, 100000, 1e21)"#,
            r#""0|2.67|1.234568e+04|100000|1E+21""#,
        ),
        (r#"format("%v %v %#v %v", 1234567, null, "s", { a = [1] })"#, r#""1.234567e+06 null \"s\" {\"a\":[1]}""#),
        (r#"formatlist("%s:%d", ["a", "b"], 80)"#, r#"list(string)["a:80", "b:80"]"#),
        (r#"format("%d", 1.5)"#, "error"),
        (r#"format("%s", "a", "b")"#, "error"),
        (r#"format("50%")"#, "error"),
        (r#"formatlist("%s%s", ["a"], ["b", "c"])"#, "error"),
        (r#"formatlist("%v%s", local.tuple, ["a"])"#, "error"),
    ]);
}

#[test]
fn patterns_are_re2() {
    check(&[
        (
            r#"[regexall("\\w+|\\d", "café ٣"), regex("(a)|(b)", "b"), regex("(?<n>\\pL+)", "1 été")]"#,
            r#"[list(string)["caf"], [null(string), "b"], {"n": "été"}]"#,
        ),
        (
            r#"[regex("a{,2}", "a{,2}"), regex("\\Qa.\\E", "ab a."), regex("[a&&b[]+", "&["), regex("a(?i)?", "b")]"#,
            r#"["a{,2}", "a.", "&[", ""]"#,
        ),
        (
            r#"[replace("ab", "/(a)/", "$1x|$${1}x|$$"), replace("é b", "/\\b/", "|"), replace("baac", "/a*/", "-")]"#,
            r#"["|ax|$b", "é |b|", "-b-c-"]"#,
        ),
        (r#"regex("(a)\\1", "aa")"#, "error"),
        (r#"regex("a**", "a")"#, "error"),
        (r#"regex("(?P<n>a)(b)", "ab")"#, "error"),
        (r#"regexall("a{1001}", "a")"#, "error"),
    ]);
}

#[test]
fn timestamps_keep_their_offset() {
    check(&[
        (
            r#"formatdate("EEE D MMM YY, H:mmaa ZZZ 'o''clock'", "2032-02-09T00:05:07+05:45")"#,
            r#""Mon 9 Feb 32, 12:05am +0545 o'clock""#,
        ),
        (
            r#"[timeadd("2032-02-28T23:00:00.6-08:00", "1.5h500ms"), timecmp("2032-01-01T9:00:00+09:00", "2032-01-01T00:00:00Z")]"#,
            r#"["2032-02-29T00:30:01-08:00", 0]"#,
        ),
        (r#"formatdate("YYY", "2032-02-09T10:00:00Z")"#, "error"),
        (r#"formatdate("D", "2031-02-29T10:00:00Z")"#, "error"),
        (r#"timeadd("2032-01-01T00:00:00Z", "1d")"#, "error"),
    ]);
}
