//! Mistakes that loading finds without any provider.

use crate::check;

#[test]
fn names_are_valid_and_unique_across_files() {
    check(
        r#"variable "a" {}
        locals { a = 1 }
        data "a" "b" {}
        resource "a" "b" {}
        variable "count" {} # reserved
        resource "a" "2nd" {} # Invalid resource name
        provider "AWS" {} # Write "aws"
-- other.tf --
        variable "a" {} # main.tf line 1
        locals { a = 2 } # Duplicate local value
        resource "a" "b" {} # Duplicate resource "a.b"
        resources "a" "c" {} # resource"#,
    );
}

#[test]
fn variables_and_outputs_are_checked() {
    check(
        r#"variable "a" { type = "list" } # Write list(string)
        variable "b" {
          type    = number
          default = "many" # Invalid default
        }
        variable "c" {
          nullable = false
          default  = null # nullable is false
          validation {
            condition     = var.b > 0 # does not use var.c
            error_message = "x"
          }
        }
        variable "d" { sensitive = "yes" } # true or false
        variable "e" { # cannot be sensitive
          const     = true
          sensitive = true
          default   = 1
        }
        output "a" {} # value
        output "b" {
          value = 1
          precondition {
            condition     = true # refers to nothing
            error_message = "x"
          }
          postcondition {} # Make this a precondition
        }"#,
    );
}

#[test]
fn meta_arguments_are_static() {
    check(
        r#"resource "a" "b" {
          count      = 1
          for_each   = {} # Invalid combination
          provider   = a.b.c # Invalid provider configuration reference
          depends_on = ["a.c"] # Warning: Quoted references
          lifecycle {
            destroy              = var.a # Variables not allowed
            ignore_changes       = ["*"] # ignore_changes = all
            replace_triggered_by = [
              a.c[count.index].d["e"][each.key],
              var.a, # terraform_data
              a.c[var.a], # count.index or each.key
            ]
            postcondition {
              condition     = a.b.id != "" # Use self
              error_message = "x"
            }
            action_trigger {
              events  = [after_craete] # Did you mean after_create?
              actions = [a.c] # Write action.TYPE.NAME
            }
          }
          lifecycle {} # Duplicate lifecycle block
        }
        data "a" "b" {
          lifecycle { prevent_destroy = true } # applies only to "resource"
        }
        check "a" { # Zero assert blocks
          data "a" "c" { count = 1 } # read once
        }"#,
    );
}

#[test]
fn provisioners_suggest_their_keywords_and_see_little_at_destroy() {
    check(
        r#"resource "a" "b" {
          connection { host = var.host } # var.host may be gone
          provisioner "local-exec" {
            when       = "destory" # Did you mean destroy?
            on_failure = abort # Did you mean fail?
            command    = var.a
          }
          provisioner "local-exec" {
            when        = destroy
            command     = "${self.id} ${each.key} ${path.module}"
            working_dir = each.value # each.value may be gone
          }
        }"#,
    );
}

#[test]
fn refactoring_blocks_take_the_right_kind_of_address() {
    check(
        r#"moved { # One address is a module
          from = a.b
          to   = module.c
        }
        removed { from = a.b[0] } # Instance keys not allowed
        removed { from = data.a.b } # not a managed resource
        removed {
          from = a.c
          provisioner "local-exec" {} # when = destroy
        }
        import { to = a.b } # Set exactly one
        import {
          to = module.m[each.key].a.b[each.value]
          id = "x"
        }
        import {
          to = a.b["k"]
          id = "x"
        }
        import {
          to = a.b["k"] # Duplicate import
          id = "y"
        }
        import {
          to = data.a.b # Invalid import address
          id = "x"
        }"#,
    );
}

#[test]
fn the_terraform_block_is_checked() {
    check(
        r#"terraform {
          required_version = ">= 40.0" # set TERRANE_TERRAFORM_VERSION
          required_providers {
            a = "1.0"
            b = { sorce = "a/b" } # Did you mean "source"?
            c = { source = "acme/terraform-provider-c" } # Did you mean "acme/c"?
            d = { version = "v1" } # must not start with "v"
            e = { configuration_aliases = [a.x] } # Write e.ALIAS
            f = { source = "hashicorp/a" } # Warning: Duplicate required provider
          }
          required_providers {} # Duplicate required_providers block
          backend "local" {} # Conflicting
          cloud {}
        }"#,
    );
}

#[test]
fn an_override_needs_a_base_and_cannot_change_everything() {
    check(
        r#"variable "a" { default = "word" }
        output "a" { value = 1 }
-- override.tf --
        variable "a" { # Invalid default
          type = number
        }
        output "a" { depends_on = [a.b] } # Unsupported override
        resource "a" "b" {} # Missing resource to override
        provider "a" {}
        provider "a" { alias = "b" } # Missing provider configuration to override
        moved {} # Cannot override"#,
    );
}

#[test]
fn calls_are_checked_against_their_modules() {
    check(
        r#"terraform {
          required_providers { other = { source = "acme/other" } }
        }
        module "a" { # "zone" of module.a has no default
          source    = "./m"
          zome      = 1 # Did you mean "zone"?
          count     = 1 # configures a provider of its own
          providers = {
            a.x = other # Provider type mismatch
            own = own.b # Cannot override provider configuration
          }
        }
        module "b" { # Missing required provider configuration
          source = "./m"
          zone   = 1
        }
        module "c" { source = "./nowhere" } # There is no folder
        module "d" {
          source  = "./m" # Remove the version argument
          version = "1.0"
        }
        module "e" { source = a.b.id } # Dynamic value in static context
        module "f" { source = local.loop }
        locals { loop = local.loop } # depends on itself
        module "z" { source = "./" } # Module calls itself
-- m/main.tf --
        terraform {
          required_providers { a = { configuration_aliases = [a.x] } }
        }
        variable "zone" {}
        provider "own" { region = "x" }
        provider "empty" {} # Warning: Redundant empty provider block"#,
    );
}

#[test]
fn const_variables_are_known_and_valid_when_loading() {
    check(r#"variable "a" { const = true } # No value for required variable"#);
    check(
        r#"variable "plain" { default = 1 }
        module "m" {
          source = "./m"
          a      = var.plain # Const variables must be known
          b      = 2 # Too big.
        }
-- m/main.tf --
        variable "a" { const = true }
        variable "b" {
          const = true
          validation {
            condition     = var.b < 2
            error_message = "Too big."
          }
        }"#,
    );
}
