//! The advice on provisioners that will run, and on those that will not.

use crate::advice::assert_advice;
use crate::project::Project;
use crate::text::assert_text;

#[test]
fn what_will_run_is_listed_once_for_each_block() {
    assert_advice(&[
        (
            r#"
            {+resource "test_thing" "a" {
              count = 2
              provisioner "local-exec" { command = "up" }
              provisioner "file" {}
            }+}
            "#,
            r#"
            Applying this plan runs provisioners
              after creating test_thing.a (2 instances): local-exec, file
            "#,
        ),
        (
            r#"
            resource "test_thing" "a" {
              name = [-"old"-]{+"new"+}
              provisioner "local-exec" { command = "up" }
              provisioner "local-exec" { when = destroy }
            }
            "#,
            r#"
            Applying this plan runs provisioners
              before destroying test_thing.a: local-exec
              after creating test_thing.a: local-exec
            "#,
        ),
        (
            r#"
            [-resource "test_thing" "a" {
              provisioner "local-exec" { when = destroy }
            }-]
            {+removed {
              from = test_thing.a
              provisioner "local-exec" { when = destroy }
            }+}
            "#,
            r#"
            Applying this plan runs provisioners
              before destroying test_thing.a: local-exec
            "#,
        ),
    ]);
}

#[test]
fn an_edited_provisioner_runs_only_on_a_replacement() {
    assert_advice(&[(
        r#"
            resource "test_thing" "a" {
              for_each = toset(["it's"])
              provisioner "local-exec" { command = [-"old"-]{+"new"+} }
            }
            "#,
        r#"
            The edited provisioners of test_thing.a will not run (main.tf:3)
            They were changed after the object was created, and run only when one is created.
            To run them, replace it:
              -replace='test_thing.a["it'\''s"]'
            "#,
    )]);
}

#[test]
fn a_delete_that_skips_its_provisioners_says_why() {
    assert_advice(&[
        (
            r#"
            [-resource "test_thing" "a" {
              provisioner "local-exec" { when = destroy }
            }-]
            "#,
            r#"
            The destroy-time provisioners of test_thing.a will not run
            This plan deletes without them, because they went with its block:
              test_thing.a
            To run them, put them in this block in the root module:
              removed {
                from = test_thing.a
                lifecycle {
                  destroy = true
                }
                provisioner "local-exec" {
                  when    = destroy
                  command = "YOUR COMMAND"
                }
              }
            "#,
        ),
        (
            r#"
            resource "test_thing" "a" {
              name = [-"old"-]{+"new"+}
              [-provisioner "local-exec" { when = destroy }-]
            }
            "#,
            r#"
            The destroy-time provisioners of test_thing.a will not run
            This plan deletes without them, because they are no longer in its block:
              test_thing.a
            To run them, put them back.
            "#,
        ),
        (
            r#"
            resource "test_thing" "a" {
              name = [-"old"-]{+"new"+}
              lifecycle { create_before_destroy = true }
              provisioner "local-exec" { when = destroy }
            }
            "#,
            r#"
            The destroy-time provisioners of test_thing.a will not run (main.tf:4)
            This plan deletes without them, because under create_before_destroy the old object is deposed, and deposed objects skip them:
              test_thing.a
            Do their work by hand, or destroy the object with -target before you apply.
            "#,
        ),
    ]);
}

#[test]
fn a_tainted_object_skips_its_provisioners() {
    let diff = r#"
        resource "test_thing" "a" {
          provisioner "local-exec" { when = destroy }
        }
        "#;
    assert_text(
        &Project::edited(diff).tainted("test_thing.a").advice(),
        r#"
        The destroy-time provisioners of test_thing.a will not run (main.tf:2)
        This plan deletes without them, because tainted objects skip them:
          test_thing.a
        To run them, use `terrane untaint`, then -replace.
        "#,
    );
}

#[test]
fn an_update_or_a_plain_delete_needs_no_advice() {
    for diff in [
        r#"
        resource "test_thing" "a" {
          size = [-1-]{+2+}
          provisioner "local-exec" { command = "up" }
          provisioner "local-exec" { when = destroy }
        }
        "#,
        r#"
        [-resource "test_thing" "a" {
          provisioner "local-exec" { command = "up" }
        }-]
        "#,
    ] {
        assert_eq!(Project::edited(diff).advice(), "", "{diff}");
    }
}

#[test]
fn a_deposed_object_skips_its_provisioners() {
    let diff = r#"
        resource "test_thing" "a" {
          provisioner "local-exec" { when = destroy }
        }
        "#;
    assert_text(
        &Project::edited(diff).with_deposed("test_thing.a").advice(),
        r#"
        The destroy-time provisioners of test_thing.a will not run (main.tf:2)
        This plan deletes without them, because deposed objects skip them:
          test_thing.a
        Do their work by hand before you apply.
        "#,
    );
}
