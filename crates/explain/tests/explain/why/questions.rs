//! What can be asked about.

use terrane_explain::Question;

use super::assert_answers;
use crate::project::Project;
use crate::text::assert_text;

const RESIZED: &str = r#"
    variable "size" { default = [-1-]{+2+} }
    locals { size = var.size }
    resource "test_thing" "a" { size = local.size }
    resource "test_thing" "quiet" {}
    output "size" { value = test_thing.a.size }
    "#;

#[test]
fn a_question_may_name_any_value() {
    let project = Project::edited(RESIZED);
    for (question, expected) in [
        (
            "var.size",
            r#"
            var.size is now 2, from its default (main.tf:1) CERTAIN
            "#,
        ),
        (
            "local.size",
            r#"
            local.size is 2 (main.tf:2)
              var.size is now 2, from its default (main.tf:1) CERTAIN
            "#,
        ),
        (
            "test_thing.a.size",
            r#"
            test_thing.a.size changes from 1 to 2 (main.tf:3)
              local.size is 2 (main.tf:2)
                var.size is now 2, from its default (main.tf:1) CERTAIN
            "#,
        ),
        (
            "output.size",
            r#"
            output.size changes from 1 to 2 (main.tf:5)
              test_thing.a.size changes from 1 to 2 (main.tf:3)
                local.size is 2 (main.tf:2)
                  var.size is now 2, from its default (main.tf:1) CERTAIN
            "#,
        ),
    ] {
        assert_text(&project.why(question), expected);
    }
}

#[test]
fn what_the_plan_lacks_is_an_error_with_a_way_forward() {
    let project = Project::edited(RESIZED);
    for (question, expected) in [
        (
            "test_thing.quite",
            r#"
            The plan has no test_thing.quite
            It is not a module, a resource, an attribute, a local, a variable or an output that was planned.
            Did you mean "test_thing.quiet"?
            "#,
        ),
        (
            "test_thing.a.colour",
            r#"
            The plan has no test_thing.a.colour
            It is not a module, a resource, an attribute, a local, a variable or an output that was planned.
            `terrane plan -summary` lists the addresses that change.
            "#,
        ),
    ] {
        assert_text(&project.why(question), expected);
    }
}

#[test]
fn what_does_not_change_is_told_from_what_is_left_out() {
    let project = Project::edited(RESIZED);
    assert_text(&project.why("test_thing.quiet"), "test_thing.quiet has no change in this plan");
    let project = project.with_flag("-target=test_thing.a");
    assert_text(&project.why("test_thing.quiet"), "test_thing.quiet is left out of this plan");
}

#[test]
fn a_move_is_an_answer() {
    assert_answers(&[(
        r#"
            resource "test_thing" [-"old"-]{+"a"+} {}
            {+moved {
              from = test_thing.old
              to   = test_thing.a
            }+}
            "#,
        "test_thing.a",
        r#"
            test_thing.a has moved from test_thing.old, and will not be changed (main.tf:1)
            "#,
    )]);
}

#[test]
fn a_long_answer_is_cut_and_says_so() {
    let answer = Project::edited(r#"{+resource "test_thing" "a" { count = 30 }+}"#).why("test_thing.a");
    assert_eq!(answer.matches("will be created").count(), 20);
    assert_eq!(answer.lines().last(), Some("more of this kind are left out"));
}

#[test]
fn a_long_chain_is_cut_and_says_where_to_go_on() {
    let mut diff = String::from("locals {\n  step70 = [-1-]{+2+}\n");
    for step in 0..70 {
        diff += &format!("  step{step} = local.step{}\n", step + 1);
    }
    let answer = Project::edited(&(diff + "}\noutput \"end\" { value = local.step0 }")).why("local.step0");
    let end: Vec<_> = answer.lines().skip(60).map(str::trim_start).collect();
    assert_eq!(
        end,
        ["local.step60 is 2; ask about it to go on (main.tf:63)", "local.step70 has been edited (main.tf:2) CERTAIN"]
    );
}

#[test]
fn only_an_address_is_a_question() {
    for text in ["", "a b", "1 + 2", "upper(var.name)"] {
        assert!(text.parse::<Question>().is_err(), "{text}");
    }
}
