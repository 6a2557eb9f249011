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
            With `count`, each later instance takes the next one's arguments, so this plan changes objects that could stay. What really left is:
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
            With `count`, each later instance takes the next one's arguments, so this plan changes objects that could stay. What really left is:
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
            With `count`, each later instance takes the next one's arguments, so this plan changes objects that could stay. What really left is:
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
            With `count`, each later instance takes the next one's arguments, so this plan changes objects that could stay. What really left is:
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
            With `count`, each later instance takes the next one's arguments, so this plan changes objects that could stay. What really left is:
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

/// The blocks that the advice moves.
fn moved_blocks(project: &Project) -> Vec<String> {
    let advice = project.advice();
    let sources = advice.lines().filter_map(|line| line.strip_prefix("  terrane state mv '")?.split_once('['));
    let mut blocks: Vec<_> = sources.map(|(block, _)| block.to_owned()).collect();
    blocks.dedup();
    blocks
}

/// A row has some blocks, those that the advice moves, and how often it asks the provider.
#[test]
fn moves_are_advised_whenever_they_save_an_object() {
    let counted = |name: &str, arguments: &str| {
        format!("resource \"test_thing\" \"{name}\" {{\ncount = length(local.names)\n{arguments}\n}}\n")
    };
    let named = counted("a", "name = local.names[count.index]");
    let rows: [(String, &[&str], usize); 7] = [
        // The plan shows that tags are updated in place.
        (counted("a", "name = local.names[count.index]\ntags = { Team = local.team, At = count.index }"), &["a"], 0),
        // Here it does not.
        (counted("a", "name = local.names[count.index]\nsize = count.index"), &["a"], 1),
        (counted("a", r#"name = "${local.names[count.index]}-${count.index}""#), &[], 0),
        (counted("a", r#"name = "${local.names[count.index]}-${local.team}""#), &[], 0),
        // Updates alone are no reason to move, unless a block of the same size has shifted.
        (counted("b", "uses = [local.names[count.index], local.team]"), &[], 0),
        (named.clone() + &counted("b", "uses = [local.names[count.index], local.team]"), &["a", "b"], 0),
        (named + &counted("b", "uses = [count.index, local.team]"), &["a"], 0),
    ];
    for (blocks, expected, plans) in rows {
        let locals = "locals {\nnames = [\"ann\", [-\"bob\", -]\"cy\", \"di\"]\nteam = [-1-]{+2+}\n}\n";
        let project = Project::edited(&format!("{locals}{blocks}"));
        let expected: Vec<_> = expected.iter().map(|name| format!("test_thing.{name}")).collect();
        assert_eq!((moved_blocks(&project), project.plans_for_advice()), (expected, plans), "{blocks}");
    }
}

#[test]
fn the_advice_says_what_the_next_plan_would_still_do() {
    assert_advice(&[(
        r#"
            locals { names = [[-"ann", -]"bob"] }
            module "home" {
              source = "./home"
              count  = length(local.names)
              owner  = local.names[count.index]
              number = count.index
            }
            -- home --
            variable "owner" {}
            variable "number" {}
            resource "test_thing" "door" { name = "${var.owner}-${var.number}" }
            resource "test_thing" "folder" {
              name = var.owner
              size = var.number
            }
            "#,
        r#"
            An item left the middle of module.home, and the rest have shifted (main.tf:4)
            With `count`, each later instance takes the next one's arguments, so this plan changes objects that could stay. What really left is:
              module.home[0] (name = "ann")
            To destroy only that, run these commands, and plan again:
              terrane state mv 'module.home[0]' 'module.home[2]'
              terrane state mv 'module.home[1]' 'module.home[0]'
            Some of the moved objects will then be updated in place.
            These will be replaced all the same:
              module.home[0].test_thing.door
            With `for_each`, instances have names, and nothing shifts.
            "#,
    )]);
}
