//! `terrane plan -suggest-moves`.

use terrane_model::Action;

use crate::project::Project;
use crate::text::{assert_text, of_diagnostics};

/// A row is an edit and the blocks that are suggested. With those, the plan must change nothing.
#[track_caller]
pub fn assert_moves(rows: &[(&str, &str)]) {
    for (diff, expected) in rows {
        let project = Project::edited(diff);
        let suggestions = project.suggest_moves();
        assert_text(&suggestions.file, expected);
        assert_eq!(suggestions.blocks, expected.matches("moved {").count(), "{diff}");
        assert_eq!(suggestions.advice, [], "{diff}");

        let changes = project.with_blocks(&suggestions.file).with_plan(|_, plan| plan.changes.clone());
        assert!(changes.iter().all(|change| change.action == Action::NoOp), "{diff}");
        let moved = changes.iter().filter(|change| change.moved_from.is_some());
        assert_eq!(suggestions.instances, moved.count(), "{diff}");
    }
}

#[test]
fn a_rename_takes_one_block_however_many_instances_it_has() {
    assert_moves(&[
        (
            r#"
            resource "test_thing" [-"old"-]{+"new"+} { name = "ann" }
            "#,
            r#"
            moved {
              from = test_thing.old
              to   = test_thing.new
            }
            "#,
        ),
        (
            r#"
            resource "test_thing" [-"old"-]{+"new"+} { count = 3 }
            "#,
            r#"
            moved {
              from = test_thing.old
              to   = test_thing.new
            }
            "#,
        ),
        (
            r#"
            module [-"old"-]{+"new"+} {
              source = "./net"
              count  = 2
            }
            -- net --
            resource "test_thing" "a" {}
            resource "test_thing" "b" {}
            "#,
            r#"
            moved {
              from = module.old
              to   = module.new
            }
            "#,
        ),
    ]);
}

#[test]
fn a_resource_moves_into_a_module() {
    assert_moves(&[(
        r#"
            [-resource "test_thing" "a" { name = "ann" }-]
            {+module "net" { source = "./net" }+}
            -- net --
            resource "test_thing" "a" { name = "ann" }
            "#,
        r#"
            moved {
              from = test_thing.a
              to   = module.net.test_thing.a
            }
            "#,
    )]);
}

#[test]
fn count_becomes_for_each_by_the_arguments() {
    assert_moves(&[(
        r#"
            resource "test_thing" "a" {
              [-count = 2-]{+for_each = toset(["ann", "bob"])+}
              name = [-["bob", "ann"][count.index]-]{+each.key+}
            }
            "#,
        r#"
            moved {
              from = test_thing.a[0]
              to   = test_thing.a["bob"]
            }

            moved {
              from = test_thing.a[1]
              to   = test_thing.a["ann"]
            }
            "#,
    )]);
}

#[test]
fn what_refers_to_a_moved_object_is_matched_as_if_it_had_moved() {
    assert_moves(&[(
        r#"
            resource "test_thing" [-"a"-]{+"x"+} { name = "ann" }
            resource "test_thing" [-"b"-]{+"y"+} { uses = [test_thing.[-a-]{+x+}.id] }
            "#,
        r#"
            moved {
              from = test_thing.a
              to   = test_thing.x
            }

            moved {
              from = test_thing.b
              to   = test_thing.y
            }
            "#,
    )]);
}

#[test]
fn no_block_is_suggested_for_what_would_be_replaced_anyway() {
    for diff in [
        r#"
        resource "test_thing" [-"old"-]{+"new"+} { name = [-"ann"-]{+"bob"+} }
        "#,
        r#"
        resource "test_thing" "a" { name = [-"ann"-]{+"bob"+} }
        "#,
    ] {
        assert_eq!(Project::edited(diff).suggest_moves().file, "", "{diff}");
    }
}

#[test]
fn a_tainted_object_is_not_moved() {
    let project = Project::edited(r#"resource "test_thing" [-"old"-]{+"new"+} {}"#);
    assert_eq!(project.suggest_moves().blocks, 1);
    assert_eq!(project.tainted("test_thing.old").suggest_moves().blocks, 0);
}

#[test]
fn objects_that_fit_but_not_one_to_one_are_listed_and_not_guessed() {
    for (diff, expected) in [
        (
            r#"
            [-resource "test_thing" "a" {}
            resource "test_thing" "b" {}-]
            {+resource "test_thing" "x" {}+}
            "#,
            r#"
            The move to test_thing.x is ambiguous (main.tf:3)
            No block is suggested for:
              test_thing.x
            These objects fit, but not one to one:
              test_thing.a
              test_thing.b
            If you know which is which, write the `moved` blocks yourself.
            "#,
        ),
        (
            r#"
            [-resource "test_thing" "a" {}-]
            {+resource "test_thing" "x" { for_each = toset(["ann", "bob"]) }+}
            "#,
            r#"
            The move to test_thing.x is ambiguous (main.tf:2)
            No block is suggested for:
              test_thing.x["ann"]
              test_thing.x["bob"]
            These objects fit, but not one to one:
              test_thing.a
            If you know which is which, write the `moved` blocks yourself.
            "#,
        ),
    ] {
        let suggestions = Project::edited(diff).suggest_moves();
        assert_eq!(suggestions.file, "", "{diff}");
        assert_text(&of_diagnostics(&suggestions.advice), expected);
    }
}

#[test]
fn among_equal_objects_the_same_key_and_then_the_same_name_wins() {
    assert_moves(&[
        (
            r#"
            resource "test_thing" [-"old"-]{+"new"+} { for_each = toset(["ann", "bob"]) }
            "#,
            r#"
            moved {
              from = test_thing.old
              to   = test_thing.new
            }
            "#,
        ),
        (
            r#"
            [-resource "test_thing" "a" {}
            resource "test_thing" "b" {}-]
            {+module "net" { source = "./net" }+}
            -- net --
            resource "test_thing" "a" {}
            resource "test_thing" "b" {}
            "#,
            r#"
            moved {
              from = test_thing.a
              to   = module.net.test_thing.a
            }

            moved {
              from = test_thing.b
              to   = module.net.test_thing.b
            }
            "#,
        ),
    ]);
}

#[test]
fn an_object_that_suits_several_goes_to_the_one_with_its_key() {
    let diff = r#"resource "test_thing" [-"old"-]{+"new"+} { count = [-1-]{+2+} }"#;
    let suggestions = Project::edited(diff).suggest_moves();
    assert_eq!((suggestions.instances, suggestions.advice.len()), (1, 0));
    assert_eq!(suggestions.file, "moved {\n  from = test_thing.old\n  to   = test_thing.new\n}\n");
}
