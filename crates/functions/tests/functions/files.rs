//! The functions that read files or work on paths.

use crate::check;

#[test]
fn files_are_read_as_they_are() {
    check(&[
        (
            r#"[file("data/a.txt"), filebase64("data/a.txt"), filemd5("data/a.txt"), fileexists("data/none")]"#,
            r#"["größe\r\n", "Z3LDtsOfZQ0K", "e1a2b22eb3fbe8a627922268c3348fdb", false]"#,
        ),
        (r#"file("data/none")"#, "error"),
        (r#"fileexists("data")"#, "error"),
    ]);
}

#[test]
fn fileset_matches_characters_not_bytes() {
    check(&[
        (
            r#"[fileset("data", "?.txt"), fileset("data/deep", "../{a,b}.*"), fileset("none", "**")]"#,
            r#"[set(string)["a.txt", "é.txt"], set(string)["../a.txt"], set(string)[]]"#,
        ),
        (r#"fileset(".", "data/**/l[a-o]*.tftpl")"#, r#"set(string)["data/deep/loop.tftpl", "data/lone.tftpl"]"#),
    ]);
}

#[test]
fn paths_are_only_text() {
    check(&[
        (
            r#"[basename("a/b/"), basename(""), dirname("./a/../../b"), dirname("/"), abspath("/a/./b/")]"#,
            r#"["b", ".", "..", "/", "/a/b"]"#,
        ),
        (r#"pathexpand("~someone")"#, "error"),
    ]);
}

#[test]
fn templates_see_only_their_variables() {
    check(&[
        (r#"[templatefile("data/lone.tftpl", { a = [1] }), templatestring(local.lone, { a = 1 })]"#, r#"[[1], "1"]"#),
        (r#"templatefile("data/lone.tftpl", { a = local.tuple }) == null"#, "unknown(bool)"),
        (r#"templatefile("data/lone.tftpl", {})"#, "error"),
        (r#"templatefile("data/lone.tftpl", { a = null })"#, "error"),
        ("templatestring((local.lone), { a = 1 })", "error"),
        (r#"templatestring("a", {})"#, "error"),
    ]);
}
