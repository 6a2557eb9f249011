//! The advice on an item that leaves the middle of a `count`.

use crate::advice::assert_advice;
use crate::project::Project;

#[test]
fn the_advice_names_what_left_and_the_commands_that_close_the_gap() {
    assert_advice(&[
        (
            r#"
            locals { names = ["ann", [-"bob", -]"cy", "di"] }
            resource "test_thing" "a" {
              count = length(local.names)
              name  = local.names[count.index]
            }
            "#,
            r#"
            An item left the middle of test_thing.a, and the rest have shifted (main.tf:3)
            With `count`, each later instance takes the next one's arguments, so this plan changes objects that could stay as they are. What really left is:
              test_thing.a[1] (name = "bob")
            To destroy only that, run these commands, and plan again:
              terrane state mv 'test_thing.a[1]' 'test_thing.a[4]'
              terrane state mv 'test_thing.a[2]' 'test_thing.a[1]'
              terrane state mv 'test_thing.a[3]' 'test_thing.a[2]'
            With `for_each`, instances have names, and nothing shifts.
            "#,
        ),
        (
            r#"
            locals { names = [[-"ann", -]"bob", [-"cy", -]"di"] }
            resource "test_thing" "a" {
              count = length(local.names)
              name  = local.names[count.index]
            }
            "#,
            r#"
            An item left the middle of test_thing.a, and the rest have shifted (main.tf:3)
            With `count`, each later instance takes the next one's arguments, so this plan changes objects that could stay as they are. What really left is:
              test_thing.a[0] (name = "ann")
              test_thing.a[2] (name = "cy")
            To destroy only that, run these commands, and plan again:
              terrane state mv 'test_thing.a[0]' 'test_thing.a[4]'
              terrane state mv 'test_thing.a[1]' 'test_thing.a[0]'
              terrane state mv 'test_thing.a[3]' 'test_thing.a[1]'
            With `for_each`, instances have names, and nothing shifts.
            "#,
        ),
        (
            r#"
            locals { names = [[-"ann", -]"bob"] }
            module "home" {
              source = "./home"
              count  = length(local.names)
              owner  = local.names[count.index]
            }
            -- home --
            variable "owner" {}
            resource "test_thing" "alike" {}
            resource "test_thing" "folder" { uses = [test_thing.alike.id, var.owner] }
            "#,
            r#"
            An item left the middle of module.home, and the rest have shifted (main.tf:4)
            With `count`, each later instance takes the next one's arguments, so this plan changes objects that could stay as they are. What really left is:
              module.home[0] (uses[1] = "ann")
            To destroy only that, run these commands, and plan again:
              terrane state mv 'module.home[0]' 'module.home[2]'
              terrane state mv 'module.home[1]' 'module.home[0]'
            With `for_each`, instances have names, and nothing shifts.
            "#,
        ),
    ]);
}

#[test]
fn a_long_run_of_moves_is_a_loop() {
    assert_advice(&[(
        r#"
            locals { names = range([-0-]{+1+}, 12) }
            resource "test_thing" "a" {
              count = length(local.names)
              name  = local.names[count.index]
            }
            "#,
        r#"
            An item left the middle of test_thing.a, and the rest have shifted (main.tf:3)
            With `count`, each later instance takes the next one's arguments, so this plan changes objects that could stay as they are. What really left is:
              test_thing.a[0] (name = "0")
            To destroy only that, run these commands, and plan again:
              terrane state mv 'test_thing.a[0]' 'test_thing.a[12]'
              for i in $(seq 1 11); do terrane state mv 'test_thing.a'"[$i]" 'test_thing.a'"[$((i-1))]" || break; done
            With `for_each`, instances have names, and nothing shifts.
            "#,
    )]);
}

#[test]
fn what_left_is_not_told_by_a_secret() {
    assert_advice(&[(
        r#"
            locals { names = [[-"old-secret", -]"other-secret"] }
            resource "test_thing" "a" {
              count = length(local.names)
              password = local.names[count.index]
            }
            "#,
        r#"
            An item left the middle of test_thing.a, and the rest have shifted (main.tf:3)
            With `count`, each later instance takes the next one's arguments, so this plan changes objects that could stay as they are. What really left is:
              test_thing.a[0]
            To destroy only that, run these commands, and plan again:
              terrane state mv 'test_thing.a[0]' 'test_thing.a[2]'
              terrane state mv 'test_thing.a[1]' 'test_thing.a[0]'
            With `for_each`, instances have names, and nothing shifts.
            "#,
    )]);
}

#[test]
fn nothing_is_said_unless_just_one_shift_fits() {
    for diff in [
        r#"
        locals { names = ["ann", "bob"[-, "cy"-]] }
        resource "test_thing" "a" {
          count = length(local.names)
          name  = local.names[count.index]
        }
        "#,
        r#"
        locals { names = ["ann", [-"bob", "cy"-]{+"di"+}] }
        resource "test_thing" "a" {
          count = length(local.names)
          name  = local.names[count.index]
        }
        "#,
        r#"
        locals { names = ["ann", [-"bob", "cy", "cy"-]{+"cy"+}] }
        resource "test_thing" "a" {
          count = length(local.names)
          name  = local.names[count.index]
        }
        "#,
    ] {
        assert_eq!(Project::edited(diff).advice(), "", "{diff}");
    }
}
