//! Why an object is updated, replaced or read.

use super::assert_answers;
use crate::cloud::Drift;
use crate::project::Project;
use crate::text::assert_text;

#[test]
fn the_only_input_of_an_argument_is_the_certain_cause() {
    assert_answers(&[
        (
            r#"
            resource "test_thing" "a" { size = [-1-]{+2+} }
            "#,
            "test_thing.a",
            r#"
            test_thing.a will be updated in-place (main.tf:1)
              test_thing.a.size changes from 1 to 2 (main.tf:1)
                test_thing.a.size has been edited (main.tf:1) CERTAIN
            "#,
        ),
        (
            r#"
            variable "name" { default = [-"old"-]{+"new"+} }
            resource "test_thing" "a" { name = var.name }
            "#,
            "test_thing.a",
            r#"
            test_thing.a will be replaced (main.tf:2)
              test_thing.a.name changes from "old" to "new", which forces the replacement (main.tf:2)
                var.name is now "new", from its default (main.tf:1) CERTAIN
            "#,
        ),
        (
            r#"
            resource "test_thing" "a" { [-size = 1-] }
            "#,
            "test_thing.a",
            r#"
            test_thing.a will be updated in-place (main.tf:1)
              test_thing.a.size changes from 1 to null (main.tf:1)
                test_thing.a.size is no longer set (main.tf:1) CERTAIN
            "#,
        ),
        (
            r#"
            resource "test_thing" "a" { tags = { team = "web", stage = [-"test"-]{+"live"+} } }
            "#,
            "test_thing.a",
            r#"
            test_thing.a will be updated in-place (main.tf:1)
              test_thing.a.tags["stage"] changes from "test" to "live" (main.tf:1)
                test_thing.a.tags has been edited (main.tf:1) CERTAIN
            "#,
        ),
    ]);
}

#[test]
fn a_variable_says_where_it_was_set() {
    let diff = r#"
        variable "name" { default = "old" }
        resource "test_thing" "a" { name = var.name }
        "#;
    assert_text(
        &Project::edited(diff).with_flag("-var=name=new").why("test_thing.a"),
        r#"
        test_thing.a will be replaced (main.tf:2)
          test_thing.a.name changes from "old" to "new", which forces the replacement (main.tf:2)
            var.name is now "new", set by -var (main.tf:1) CERTAIN
        "#,
    );
}

#[test]
fn a_change_is_followed_through_locals_modules_and_other_objects() {
    assert_answers(&[
        (
            r#"
            variable "zone" { default = [-"a"-]{+"b"+} }
            locals { place = { zone = var.zone, owner = "ops" } }
            module "net" {
              source = "./net"
              zone   = local.place.zone
            }
            resource "test_thing" "a" { uses = [module.net.id] }
            -- net --
            variable "zone" {}
            resource "test_thing" "b" { name = var.zone }
            output "id" { value = test_thing.b.id }
            "#,
            "test_thing.a",
            r#"
            test_thing.a will be updated in-place (main.tf:7)
              test_thing.a.uses[0] changes from "id-a" to (known after apply) (main.tf:7)
                module.net.output.id changes from "id-a" to (known after apply) (net.tf:3)
                  module.net.test_thing.b.id changes from "id-a" to (known after apply) (net.tf:2)
                    module.net.test_thing.b will be replaced (net.tf:2)
                      module.net.test_thing.b.name changes from "a" to "b", which forces the replacement (net.tf:2)
                        module.net.var.zone is "b" (main.tf:5)
                          local.place.zone is "b" (main.tf:2)
                            var.zone is now "b", from its default (main.tf:1) CERTAIN
            "#,
        ),
        (
            r#"
            resource "test_thing" "b" { size = [-1-]{+2+} }
            resource "test_thing" "a" { size = test_thing.b.size + 10 }
            "#,
            "test_thing.a",
            r#"
            test_thing.a will be updated in-place (main.tf:2)
              test_thing.a.size changes from 11 to 12 (main.tf:2)
                test_thing.b.size changes from 1 to 2 (main.tf:1)
                  test_thing.b.size has been edited (main.tf:1) CERTAIN
            "#,
        ),
        (
            r#"
            module "net" { source = "./net" }
            -- net --
            variable "size" { default = [-1-]{+2+} }
            resource "test_thing" "a" { size = var.size }
            "#,
            "module.net",
            r#"
            module.net.test_thing.a will be updated in-place (net.tf:2)
              module.net.test_thing.a.size changes from 1 to 2 (net.tf:2)
                module.net.var.size is 2, from its default (net.tf:1)
                  module.net.var.size has another default or type (net.tf:1) CERTAIN
            "#,
        ),
    ]);
}

#[test]
fn a_cause_is_spelled_out_once() {
    assert_answers(&[(
        r#"
            resource "test_thing" "b" { name = [-"old"-]{+"new"+} }
            resource "test_thing" "a" { uses = [test_thing.b.id, test_thing.b.id] }
            "#,
        "test_thing.a",
        r#"
            test_thing.a will be updated in-place (main.tf:2)
              test_thing.a.uses[0] changes from "id-old" to (known after apply) (main.tf:2)
                test_thing.b.id changes from "id-old" to (known after apply) (main.tf:1)
                  test_thing.b will be replaced (main.tf:1)
                    test_thing.b.name changes from "old" to "new", which forces the replacement (main.tf:1)
                      test_thing.b.name has been edited (main.tf:1) CERTAIN
              test_thing.a.uses[1] changes from "id-old" to (known after apply) (main.tf:2)
                test_thing.b.id changes from "id-old" to (known after apply), as above (main.tf:1)
            "#,
    )]);
}

#[test]
fn a_replacement_by_trigger_names_the_trigger_that_fired() {
    assert_answers(&[
        (
            r#"
            resource "test_thing" "quiet" {}
            resource "test_thing" "b" { size = [-1-]{+2+} }
            resource "test_thing" "a" {
              lifecycle { replace_triggered_by = [test_thing.quiet, test_thing.b] }
            }
            "#,
            "test_thing.a",
            r#"
            test_thing.a will be replaced (main.tf:3)
              replace_triggered_by names test_thing.b (main.tf:4)
                test_thing.b will be updated in-place (main.tf:2)
                  test_thing.b.size changes from 1 to 2 (main.tf:2)
                    test_thing.b.size has been edited (main.tf:2) CERTAIN
            "#,
        ),
        (
            r#"
            resource "test_thing" "quiet" {}
            resource "test_thing" "b" { size = [-1-]{+2+} }
            resource "test_thing" "a" {
              lifecycle { replace_triggered_by = [test_thing.quiet, test_thing.b.size] }
            }
            "#,
            "test_thing.a",
            r#"
            test_thing.a will be replaced (main.tf:3)
              replace_triggered_by names test_thing.b (main.tf:4)
                test_thing.b.size changes from 1 to 2 (main.tf:2)
                  test_thing.b.size has been edited (main.tf:2) CERTAIN
            "#,
        ),
    ]);
}

#[test]
fn a_flag_or_a_taint_is_a_root() {
    let diff = r#"
        resource "test_thing" "a" {}
        "#;
    assert_text(
        &Project::edited(diff).with_flag("-replace=test_thing.a").why("test_thing.a"),
        r#"
        test_thing.a will be replaced (main.tf:1)
          test_thing.a is named by -replace CERTAIN
        "#,
    );
    assert_text(
        &Project::edited(diff).with_flag("-destroy").why("test_thing.a"),
        r#"
        test_thing.a will be destroyed (main.tf:1)
          test_thing.a is part of a destroy CERTAIN
        "#,
    );
    assert_text(
        &Project::edited(diff).tainted("test_thing.a").why("test_thing.a"),
        r#"
        test_thing.a will be replaced (main.tf:1)
          test_thing.a is tainted, by a failed create or by `taint` CERTAIN
        "#,
    );
}

#[test]
fn drift_is_the_cause_of_the_change_that_undoes_it() {
    let diff = r#"
        resource "test_thing" "a" { size = 1 }
        "#;
    assert_text(
        &Project::edited(diff).drifted(Drift::Resized(5)).why("test_thing.a"),
        r#"
        test_thing.a will be updated in-place (main.tf:1)
          test_thing.a.size changes from 5 to 1 (main.tf:1)
            test_thing.a.size has drifted: on refresh it changes from 1 to 5 CERTAIN
        "#,
    );
    assert_text(
        &Project::edited(diff).drifted(Drift::Deleted).why("test_thing.a"),
        r#"
        test_thing.a will be created (main.tf:1)
          test_thing.a has drifted: the refresh found it deleted CERTAIN
        "#,
    );
}

#[test]
fn a_data_source_that_reads_something_new_is_a_root() {
    let diff = r#"
        data "test_thing" "b" {}
        resource "test_thing" "a" { name = data.test_thing.b.size }
        "#;
    assert_text(
        &Project::edited(diff).drifted(Drift::Resized(5)).why("test_thing.a"),
        r#"
        test_thing.a will be replaced (main.tf:2)
          test_thing.a.name changes from null to "5", which forces the replacement (main.tf:2)
            data.test_thing.b.size changes from null to 5, as read just now (main.tf:1) CERTAIN
        "#,
    );
}

#[test]
fn a_read_is_put_off_by_an_unknown_argument_or_a_pending_change() {
    assert_answers(&[
        (
            r#"
            {+resource "test_thing" "b" {}
            data "test_thing" "a" { name = test_thing.b.id }+}
            "#,
            "data.test_thing.a",
            r#"
            data.test_thing.a will be read during apply (main.tf:2)
              data.test_thing.a.name is known after apply (main.tf:2)
                test_thing.b.id is known after apply (main.tf:1)
                  test_thing.b will be created (main.tf:1)
                    test_thing.b is not in the state (main.tf:1) CERTAIN
            "#,
        ),
        (
            r#"
            resource "test_thing" "b" { size = [-1-]{+2+} }
            data "test_thing" "a" { depends_on = [test_thing.b] }
            "#,
            "data.test_thing.a",
            r#"
            data.test_thing.a will be read during apply (main.tf:2)
              data.test_thing.a waits for the changes of what it depends on (main.tf:2)
                test_thing.b will be updated in-place (main.tf:1)
                  test_thing.b.size changes from 1 to 2 (main.tf:1)
                    test_thing.b.size has been edited (main.tf:1) CERTAIN
            "#,
        ),
    ]);
}

#[test]
fn a_deposed_object_is_left_over() {
    assert_text(
        &Project::edited(r#"resource "test_thing" "a" {}"#).with_deposed("test_thing.a").why("test_thing.a"),
        r#"
        test_thing.a (deposed object 00000001) will be destroyed (main.tf:1)
          test_thing.a left it over from a replacement that did not finish CERTAIN
        "#,
    );
}

#[test]
fn a_change_is_placed_inside_a_block_but_not_inside_a_set() {
    assert_answers(&[
        (
            r#"
            resource "test_thing" "a" {
              rule { port = 22 }
              rule { port = [-80-]{+443+} }
            }
            "#,
            "test_thing.a",
            r#"
            test_thing.a will be updated in-place (main.tf:1)
              test_thing.a.rule[1].port changes from 80 to 443 (main.tf:3)
                test_thing.a.rule has been edited (main.tf:3) CERTAIN
            "#,
        ),
        (
            r#"
            resource "test_thing" "a" { labels = ["web"{+, "live"+}] }
            "#,
            "test_thing.a",
            r#"
            test_thing.a will be updated in-place (main.tf:1)
              test_thing.a.labels changes from ["web"] to ["live", "web"] (main.tf:1)
                test_thing.a.labels has been edited (main.tf:1) CERTAIN
            "#,
        ),
    ]);
}

#[test]
fn an_object_that_stays_as_it_is_is_no_cause() {
    assert_answers(&[(
        r#"
        resource "test_thing" "b" { size = 1 }
        resource "test_thing" "a" { size = test_thing.b.size + [-1-]{+2+} }
        "#,
        "test_thing.a",
        r#"
        test_thing.a will be updated in-place (main.tf:2)
          test_thing.a.size changes from 2 to 3 (main.tf:2)
            test_thing.a.size has been edited (main.tf:2) CERTAIN
        "#,
    )]);
}
