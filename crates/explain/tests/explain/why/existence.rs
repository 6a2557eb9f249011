//! Why an instance comes or goes, or is not known yet.

use super::assert_answers;
use crate::project::Project;
use crate::text::assert_text;

#[test]
fn a_block_that_is_added_or_removed_is_a_root() {
    assert_answers(&[
        (
            r#"
            {+resource "test_thing" "a" {}+}
            "#,
            "test_thing.a",
            r#"
            test_thing.a will be created (main.tf:1)
              test_thing.a is not in the state (main.tf:1) CERTAIN
            "#,
        ),
        (
            r#"
            [-resource "test_thing" "a" {}-]
            "#,
            "test_thing.a",
            r#"
            test_thing.a will be destroyed
              test_thing.a is no longer in the configuration CERTAIN
            "#,
        ),
        (
            r#"
            [-module "net" { source = "./net" }-]
            -- net --
            resource "test_thing" "a" {}
            "#,
            "module.net",
            r#"
            module.net.test_thing.a will be destroyed
              module.net is no longer in the configuration CERTAIN
            "#,
        ),
        (
            r#"
            [-resource "test_thing" "a" {}-]
            {+removed {
              from = test_thing.a
              lifecycle { destroy = false }
            }+}
            "#,
            "test_thing.a",
            r#"
            test_thing.a will be forgotten
              test_thing.a has a `removed` block with destroy = false CERTAIN
            "#,
        ),
    ]);
}

#[test]
fn count_and_for_each_are_followed_to_their_input() {
    assert_answers(&[
        (
            r#"
            variable "copies" { default = [-1-]{+2+} }
            resource "test_thing" "a" { count = var.copies }
            "#,
            "test_thing.a",
            r#"
            test_thing.a[1] will be created (main.tf:2)
              count now makes test_thing.a[1] (main.tf:2)
                var.copies is now 2, from its default (main.tf:1) CERTAIN
            "#,
        ),
        (
            r#"
            resource "test_thing" "a" { count = [-2-]{+1+} }
            "#,
            "test_thing.a",
            r#"
            test_thing.a[1] will be destroyed (main.tf:1)
              count no longer makes test_thing.a[1] (main.tf:1)
                test_thing.a.count has been edited (main.tf:1) CERTAIN
            "#,
        ),
        (
            r#"
            variable "name" { default = [-"bob"-]{+"cy"+} }
            resource "test_thing" "a" { for_each = toset([var.name]) }
            "#,
            "test_thing.a",
            r#"
            test_thing.a["bob"] will be destroyed (main.tf:2)
              for_each no longer makes test_thing.a["bob"] (main.tf:2)
                var.name is now "cy", from its default (main.tf:1) CERTAIN
            test_thing.a["cy"] will be created (main.tf:2)
              for_each now makes test_thing.a["cy"] (main.tf:2)
                var.name is now "cy", from its default (main.tf:1) CERTAIN
            "#,
        ),
        (
            r#"
            module "net" {
              source = "./net"
              count  = [-1-]{+2+}
            }
            -- net --
            resource "test_thing" "a" {}
            "#,
            "module.net",
            r#"
            module.net[1].test_thing.a will be created (net.tf:1)
              count now makes module.net[1] (main.tf:3)
                module.net.count has been edited (main.tf:3) CERTAIN
            "#,
        ),
        (
            r#"
            resource "test_thing" "b" { tags = { ann = "x"{+, bob = "y"+} } }
            resource "test_thing" "a" { for_each = test_thing.b.tags }
            "#,
            "test_thing.a",
            r#"
            test_thing.a["bob"] will be created (main.tf:2)
              for_each now makes test_thing.a["bob"] (main.tf:2)
                test_thing.b.tags changes from {ann = "x"} to {ann = "x", bob = "y"} (main.tf:1)
                  test_thing.b.tags has been edited (main.tf:1) CERTAIN
            "#,
        ),
    ]);
}

#[test]
fn another_kind_of_key_asks_for_a_moved_block() {
    assert_answers(&[(
        r#"
            resource "test_thing" "a" { [-count = 1-]{+for_each = toset(["x"])+} }
            "#,
        "test_thing.a[0]",
        r#"
            test_thing.a[0] will be destroyed (main.tf:1)
              test_thing.a[0] has a kind of key that its block no longer makes; a `moved` block would keep it (main.tf:1) CERTAIN
            "#,
    )]);
}

#[test]
fn what_is_unknown_in_a_new_object_is_explained_but_is_no_root() {
    assert_answers(&[(
        r#"
            {+resource "test_thing" "b" {}
            resource "test_thing" "a" { name = test_thing.b.id }+}
            "#,
        "test_thing.a",
        r#"
            test_thing.a will be created (main.tf:2)
              test_thing.a is not in the state (main.tf:2) CERTAIN
              test_thing.a.name is known after apply (main.tf:2)
                test_thing.b.id is known after apply (main.tf:1)
                  test_thing.b will be created (main.tf:1)
            "#,
    )]);
}

#[test]
fn an_unknown_count_or_for_each_names_its_source() {
    for (diff, expected) in [
        (
            r#"
            resource "test_thing" "b" {}
            {+resource "test_thing" "c" {}
            locals { ids = [test_thing.b.id, test_thing.c.id] }
            resource "test_thing" "a" { for_each = toset(local.ids) }+}
            "#,
            r#"
            test_thing.c.id (main.tf line 2)
            "#,
        ),
        (
            r#"
            {+resource "test_thing" "a" { count = length(uuid()) }+}
            "#,
            r#"
            uuid() (main.tf line 1)
            "#,
        ),
    ] {
        let errors = Project::edited(diff).errors();
        let (_, sources) = errors[0].detail.split_once(" The unknown value comes from:\n").expect(diff);
        assert_text(sources.trim_start(), expected);
    }
}
