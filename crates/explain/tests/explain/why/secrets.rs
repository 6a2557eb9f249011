//! No answer quotes a secret, nor what goes into one.

use super::assert_answers;

#[test]
fn a_sensitive_value_is_hidden() {
    assert_answers(&[(
        r#"
            variable "key" {
              default   = [-"old-secret"-]{+"new-secret"+}
              sensitive = true
            }
            resource "test_thing" "a" { name = var.key }
            "#,
        "test_thing.a",
        r#"
            test_thing.a will be replaced (main.tf:5)
              test_thing.a.name changes its hidden value, which forces the replacement (main.tf:5)
                var.key has a new hidden value, from its default (main.tf:1) CERTAIN
            "#,
    )]);
}

#[test]
fn a_plain_value_on_its_way_into_a_secret_is_hidden_with_its_keys() {
    assert_answers(&[
        (
            r#"
            variable "key" { default = [-"old-secret"-]{+"new-secret"+} }
            resource "test_thing" "a" { password = var.key }
            "#,
            "test_thing.a",
            r#"
            test_thing.a will be updated in-place (main.tf:2)
              test_thing.a.password changes its hidden value (main.tf:2)
                var.key has a new hidden value, from its default (main.tf:1) CERTAIN
            "#,
        ),
        (
            r#"
            locals { keys = { secret_name = [-"old-secret"-]{+"new-secret"+} } }
            resource "test_thing" "a" { name = sensitive(local.keys.secret_name) }
            "#,
            "test_thing.a",
            r#"
            test_thing.a will be replaced (main.tf:2)
              test_thing.a.name changes its hidden value, which forces the replacement (main.tf:2)
                local.keys is hidden (main.tf:1)
                  local.keys has been edited (main.tf:1) CERTAIN
            "#,
        ),
        (
            r#"
            resource "test_thing" "a" { tags = sensitive({ secret_name = [-"old"-]{+"new"+} }) }
            "#,
            "test_thing.a",
            r#"
            test_thing.a will be updated in-place (main.tf:1)
              test_thing.a.tags changes its hidden value (main.tf:1)
                test_thing.a.tags has been edited (main.tf:1) CERTAIN
            "#,
        ),
    ]);
}

#[test]
fn a_secret_condition_does_not_show_which_branch_it_took() {
    assert_answers(&[(
        r#"
            variable "left" { default = [-"a"-]{+"b"+} }
            variable "right" { default = "c" }
            resource "test_thing" "a" { name = sensitive(true) ? var.left : var.right }
            "#,
        "test_thing.a",
        r#"
            test_thing.a will be replaced (main.tf:3)
              test_thing.a.name changes its hidden value, which forces the replacement (main.tf:3)
                var.left has a new hidden value, from its default (main.tf:1) CERTAIN
            "#,
    )]);
}

#[test]
fn a_change_of_sensitivity_alone_says_so() {
    assert_answers(&[(
        r#"
            resource "test_thing" "a" { name = [-"ann"-]{+sensitive("ann")+} }
            "#,
        "test_thing.a",
        r#"
            test_thing.a will be updated in-place (main.tf:1)
              test_thing.a changes only in which of its values are sensitive CERTAIN
            "#,
    )]);
}
