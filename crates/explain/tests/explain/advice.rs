//! The advice on what a plan has left out.

use crate::project::Project;
use crate::text::assert_text;

/// A row is an edit and all the advice on its plan.
#[track_caller]
pub fn assert_advice(rows: &[(&str, &str)]) {
    for (diff, expected) in rows {
        assert_text(&Project::edited(diff).advice(), expected);
    }
}

#[test]
fn objects_that_were_not_refreshed_are_counted() {
    for (diff, expected) in [
        (r#"resource "test_thing" "a" { count = 0 }"#, None),
        (r#"resource "test_thing" "a" { count = 1 }"#, Some("1 object was not refreshed")),
        (r#"resource "test_thing" "a" { count = 2 }"#, Some("2 objects were not refreshed")),
    ] {
        let advice = Project::edited(diff).with_flag("-minimal-refresh").advice();
        assert_eq!(advice.lines().next(), expected, "{diff}");
    }
}

#[test]
fn a_round_names_the_blocks_that_wait_for_the_next() {
    let diff = r#"
        {+resource "test_thing" "b" {}
        resource "test_thing" "a" { count = length(test_thing.b.id) }
        module "net" {
          source   = "./net"
          for_each = toset([test_thing.b.id])
        }+}
        -- net --
        resource "test_thing" "c" {}
        "#;
    assert_text(
        &Project::edited(diff).advice_on_first_round(),
        r#"
        Another round will follow this plan
        These wait for it, with all that depends on them, as their instances are not known yet:
          module.net
          test_thing.a
        "#,
    );
}
