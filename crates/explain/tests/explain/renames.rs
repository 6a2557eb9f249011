//! Which renames `-suggest-moves` takes for certain, and what it and a plain plan say of the others.

use crate::moves::assert_moves;
use crate::project::Project;
use crate::text::{assert_text, of_diagnostics};

/// Each block as `FROM -> TO`.
fn moves(diff: &str) -> Vec<String> {
    let file = Project::edited(diff).suggest_moves().file;
    let ends: Vec<_> = file.lines().filter_map(|line| Some(line.split_once("= ")?.1)).collect();
    ends.chunks(2).map(|ends| ends.join(" -> ")).collect()
}

#[test]
fn an_update_is_a_match_only_with_a_sign_that_the_object_is_the_same() {
    let renamed = |arguments| format!("resource \"test_thing\" [-\"old\"-]{{+\"new\"+}} {{\n{arguments}\n}}\n");
    let other = "resource \"test_thing\" \"other\" { name = \"ann\" }";
    for (diff, is_match) in [
        (renamed("name = \"ann\"\nsize = [-1-]{+2+}"), true),
        (renamed("name = \"ann\"\npassword = [-\"a\"-]{+\"b\"+}"), true),
        (renamed("name = \"ann\"\nsize = [-1-]{+2+}") + other, false),
        (renamed("size = [-1-]{+2+}"), false),
        (renamed("password = \"kept\"\ntags = { Team = [-\"a\"-]{+\"b\"+} }"), true),
        (renamed("password = \"kept\"\ntags = { Name = [-\"a\"-]{+\"b\"+} }"), false),
        (renamed("password = [-\"a\"-]{+\"b\"+}\ntags = { Team = \"kept\" }"), false),
    ] {
        assert_eq!(moves(&diff).len(), usize::from(is_match), "{diff}");
    }
}

#[test]
fn an_object_goes_to_the_create_that_changes_least() {
    let diff = r#"
        resource "test_thing" [-"old"-]{+"edited"+} {
          name = "ann"
          size = [-1-]{+2+}
        }
        {+resource "test_thing" "same" {
          name = "ann"
          size = 1
        }+}
        "#;
    assert_eq!(moves(diff), ["test_thing.old -> test_thing.same"]);
}

#[test]
fn the_objects_of_a_module_vouch_for_each_other() {
    let module = r#"
        -- vault --
        variable "name" {}
        variable "size" {}
        resource "test_thing" "key" { size = var.size }
        resource "test_thing" "alias" { name = var.name }
        "#;
    let call = |names: &str, name: &str, size: &str| {
        format!("        module {names} {{\nsource = \"./vault\"\nname = {name}\nsize = {size}\n}}\n")
    };
    let (first, second) = (r#"[-"a"-]{+"y"+}"#, r#"[-"b"-]{+"x"+}"#);
    for (calls, expected) in [
        // Only the aliases tell the two keys apart.
        (call(first, "1", "1") + &call(second, "2", "1"), &["module.a -> module.y", "module.b -> module.x"][..]),
        (call(first, "1", "[-1-]{+2+}"), &["module.a -> module.y"]),
        (call(first, "[-1-]{+2+}", "[-1-]{+2+}"), &[]),
    ] {
        assert_eq!(moves(&(calls.clone() + module)), expected, "{calls}");
    }
}

#[test]
fn a_match_reaches_through_data_sources_and_objects_that_keep_their_address() {
    let expected = r#"
        moved {
          from = test_thing.a
          to   = test_thing.x
        }

        moved {
          from = test_thing.b
          to   = test_thing.y
        }
        "#;
    assert_moves(&[
        (
            r#"
            resource "test_thing" [-"a"-]{+"x"+} { name = "ann" }
            data "test_thing" "between" { name = test_thing.[-a-]{+x+}.id }
            resource "test_thing" [-"b"-]{+"y"+} { name = data.test_thing.between.id }
            "#,
            expected,
        ),
        (
            r#"
            resource "test_thing" [-"a"-]{+"x"+} { name = "ann" }
            resource "test_thing" "between" { name = test_thing.[-a-]{+x+}.id }
            resource "test_thing" [-"b"-]{+"y"+} { name = test_thing.between.id }
            "#,
            expected,
        ),
    ]);
}

#[test]
fn among_many_objects_the_arguments_together_find_the_one() {
    let diff = r#"
        locals { pairs = setproduct(range(1, 15), range(1, 15)) }
        resource "test_thing" "a" {
          [-count = length(local.pairs)-]{+for_each = { for pair in local.pairs : join("-", pair) => pair }+}
          size = [-local.pairs[count.index]-]{+each.value+}[0]
          name = [-local.pairs[count.index]-]{+each.value+}[1]
        }
        "#;
    let moves = moves(diff);
    assert_eq!((moves.len(), &*moves[15]), (196, r#"test_thing.a[15] -> test_thing.a["2-2"]"#));
}

#[test]
fn a_rename_inside_a_module_gets_a_block_there_if_that_is_shared_and_the_block_is_idle_in_the_root() {
    let inside = "-- net --\nresource \"test_thing\" [-\"old\"-]{+\"new\"+} {}";
    let call = |name: &str, more: &str| format!("module \"{name}\" {{\nsource = \"./net\"\n{more}\n}}\n");
    let in_root = |module: &str| format!("{module}.test_thing.old -> {module}.test_thing.new");
    let in_module = || vec!["test_thing.old -> test_thing.new".to_owned()];
    for (root, expected) in [
        (call("a", ""), vec![in_root("module.a")]),
        (call("a", "count = 2"), in_module()),
        (call("a", "") + &call("b", ""), in_module()),
        (call("a", "count = 1") + "resource \"test_thing\" \"old\" {}\n", vec![in_root("module.a[0]")]),
    ] {
        assert_eq!(moves(&(root.clone() + inside)), expected, "{root}");
    }
}

#[test]
fn each_object_that_is_still_destroyed_has_its_reason() {
    let diff = r#"
        resource "test_thing" [-"ann"-]{+"bob"+} {
          name = [-"ann"-]{+"bob"+}
          uses = ["disk"]
        }
        resource "test_thing" [-"small"-]{+"large"+} { size = [-1-]{+2+} }
        [-resource "test_thing" "broken" {}-]
        "#;
    let suggestions = Project::edited(diff).tainted("test_thing.broken").suggest_moves();
    assert_text(
        &of_diagnostics(suggestions.leftovers.advice(|_| false).as_slice()),
        r#"
        3 objects would still be destroyed
        No block is suggested for:
          - test_thing.ann: as test_thing.bob it would be replaced, because of name
          - test_thing.broken: it is tainted, and would be replaced at any address
          - test_thing.small: as test_thing.large it could be updated (size), but nothing shows that the two are the same
        If one is meant to stay, write its `moved` block yourself, or undo the edit that would replace it.
        "#,
    );
}

#[test]
fn a_plain_plan_mentions_the_flag_if_it_looks_like_a_rename() {
    for (diff, is_mentioned) in [
        (r#"resource "test_thing" [-"old"-]{+"new"+} { name = "ann" }"#, true),
        (r#"resource "test_thing" [-"old"-]{+"new"+} {}"#, true),
        (r#"resource "test_thing" [-"old"-]{+"new"+} { name = [-"ann"-]{+"bob"+} }"#, false),
        (r#"[-resource "test_thing" "old" { name = "ann" }-]"#, false),
        (
            r#"
            resource "test_thing" [-"a"-]{+"x"+} { name = [-"ann"-]{+"bob"+} }
            resource "test_thing" [-"b"-]{+"y"+} { uses = ["same", test_thing.[-a-]{+x+}.id] }
            "#,
            false,
        ),
    ] {
        let project = Project::edited(diff);
        assert_eq!(project.with_plan(|_, plan| terrane_explain::rename_hint(plan)).is_some(), is_mentioned, "{diff}");
        assert_eq!(project.plans_for_advice(), 0, "{diff}");
    }
}
