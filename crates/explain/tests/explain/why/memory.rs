//! What the memory of the last apply rules out, and what it must not.

use crate::cloud::Drift;
use crate::project::Project;

#[track_caller]
fn assert_roots(project: &Project, question: &str, expected: &[&str]) {
    assert_eq!(project.roots(question), expected, "{}", project.why(question));
}

const TWO_READERS: &str = r#"
    variable "a" { default = "a" }
    variable "b" { default = "b" }
    resource "test_thing" "one" { name = "${var.a}-${var.b}" }
    resource "test_thing" "two" { name = "${var.a}+${var.b}" }
"#;

#[test]
fn each_kind_of_edit_is_named() {
    let template = r#"
        variable "zones" { default = ["a", "b"ZONES] }
        locals { suffix = "xLOCAL" }
        module "net" {
          source = "./net"
          names  = [for zone in var.zones : "${zone}-${local.suffix}ARGUMENT"]
          REMOVED
        }
        resource "test_thing" "a" { name = module.net.name }
        -- net --
        variable "names" {}
        variable "joint" { default = "+DEFAULT" }
        variable "head" { default = "" }
        variable "tail" {
          type    = object({ text = optional(string, "!TYPE") })
          default = {}
        }
        output "name" { value = "${var.head}${join(var.joint, var.names)}${var.tail.text}OUTPUT" }
    "#;
    let edits = [
        ("ZONES", r#"{+, "c"+}"#, "var.zones"),
        ("LOCAL", "{+2+}", "local.suffix"),
        ("ARGUMENT", "{+2+}", "module.net.var.names"),
        ("REMOVED", r#"[-head = "h"-]"#, "module.net.var.head"),
        ("DEFAULT", "{+2+}", "module.net.var.joint"),
        ("TYPE", "{+2+}", "module.net.var.tail"),
        ("OUTPUT", "{+2+}", "module.net.output.name"),
    ];
    for (place, edit, expected) in edits {
        let diff = edits.iter().fold(template.replace(place, edit), |diff, (other, ..)| diff.replace(other, ""));
        assert_roots(&Project::edited(&diff), "test_thing.a", &[&format!("{expected} CERTAIN")]);
    }
}

#[test]
fn layout_is_no_edit_and_two_edits_are_both_possible() {
    let diff = r#"
        variable "a" { default = [-"a"-]{+"A"+} }
        variable "b" { default = "b" }
        locals { both = [-[var.a,var.b]-]{+[ var.a, /* and */ var.b, ]+} }
        resource "test_thing" "a" { name = join("-", local.both) }
    "#;
    assert_roots(&Project::edited(diff), "test_thing.a", &["var.a CERTAIN"]);
    assert_roots(&Project::edited(diff).with_flag("-var=b=B"), "test_thing.a", &["var.b", "var.a"]);
}

#[test]
fn the_number_of_instances_follows_keys_and_not_values() {
    let diff = r#"
        variable "zones" { default = ["a"[-, "b"-]] }
        variable "prefix" { default = [-"p"-]{+"q"+} }
        locals { names = concat([for zone in var.zones : "${var.prefix}${zone}"], []) }
        resource "test_thing" "a" { count = length(local.names) }
    "#;
    assert_roots(&Project::edited(diff), "test_thing.a[1]", &["var.zones CERTAIN"]);
}

#[test]
fn a_first_instance_is_traced_to_its_switch_and_a_new_block_is_not() {
    let diff = r#"
        variable "on" { default = [-false-]{+true+} }
        resource "test_thing" "old" {}
        resource "test_thing" "switched" { count = var.on ? 1 : 0 }
        {+resource "test_thing" "new" { count = var.on ? 1 : 0 }
        module "net" { source = "./net" }+}
        -- net --
        resource "test_thing" "a" {}
    "#;
    let project = Project::edited(diff);
    assert_roots(&project, "test_thing.switched", &["var.on CERTAIN"]);
    assert_roots(&project, "test_thing.new", &["test_thing.new CERTAIN"]);
    assert_roots(&project, "module.net", &["module.net CERTAIN"]);
    let guesses = project.without_memory().roots("test_thing.switched");
    assert_eq!(guesses, ["var.on", "test_thing.switched.count", "test_thing.switched[0]"]);
}

#[test]
fn one_edit_in_a_module_that_is_called_twice_is_one_cause() {
    let template = r#"
        module "inner" { source = "./label" }
        module "outer" {
          source = "./label"
          start  = module.inner.name
        }
        resource "test_thing" "a" { name = module.outer.name }
        -- label --
        variable "start" { default = "" }
        variable "joint" { default = "-DEFAULT" }
        output "name" { value = "${var.start}${var.joint}xOUTPUT" }
    "#;
    for (place, other, expected) in [("DEFAULT", "OUTPUT", "var.joint"), ("OUTPUT", "DEFAULT", "output.name")] {
        let project = Project::edited(&template.replace(place, "{+2+}").replace(other, ""));
        assert_roots(&project, "test_thing.a", &[&format!("module.inner.{expected} CERTAIN")]);
    }
}

#[test]
fn another_folder_is_one_cause() {
    let diff = r#"
        module "net" { source = [-"./old"-]{+"./new"+} }
        module "other" { source = "./new" }
        -- old --
        resource "test_thing" "a" { name = "old" }
        -- new --
        resource "test_thing" "a" { name = "new" }
    "#;
    assert_roots(&Project::edited(diff), "module.net", &["module.net CERTAIN"]);
}

#[test]
fn a_renamed_block_is_not_called_edited_or_altered() {
    let diff = r#"
        variable "size" { default = [-1-]{+2+} }
        resource "test_thing" [-"old"-]{+"new"+} { size = var.size }
        {+moved {
          from = test_thing.old
          to   = test_thing.new
        }+}
    "#;
    assert_roots(&Project::edited(diff), "test_thing.new", &["var.size", "test_thing.new"]);
}

#[test]
fn a_reference_to_a_new_block_is_no_second_cause() {
    let diff = r#"
        resource "test_thing" [-"old"-]{+"new"+} {}
        resource "test_thing" "a" { name = test_thing.[-old-]{+new+}.id }
    "#;
    assert_roots(&Project::edited(diff), "test_thing.a", &["test_thing.new CERTAIN"]);
}

#[test]
fn an_edit_is_seen_beside_what_is_unknown() {
    let diff = r#"
        variable "label" { default = [-"x"-]{+"y"+} }
        resource "test_thing" "b" { name = [-"old"-]{+"new"+} }
        resource "test_thing" "a" { name = "${test_thing.b.id}-${var.label}" }
    "#;
    assert_roots(&Project::edited(diff), "test_thing.a", &["test_thing.b.name CERTAIN", "var.label"]);
}

#[test]
fn a_targeted_apply_rules_nothing_out_for_what_it_left() {
    let project = Project::edited(TWO_READERS).with_flag("-var=a=A").with_flag("-target=test_thing.one").applied();
    assert_roots(&project, "test_thing.two", &["var.a CERTAIN"]);
    let project = project.with_flag("-var=b=B");
    assert_roots(&project, "test_thing.two", &["var.a", "var.b"]);
    // Going back to the value of the last whole apply is a change for the one that was targeted.
    let project = project.with_flag("-var=b=b").with_flag("-var=a=a");
    assert_roots(&project, "test_thing.one", &["var.a CERTAIN"]);
}

#[test]
fn a_targeted_apply_remembers_what_only_its_targets_read() {
    let diff = r#"
        variable "a" { default = [-"a"-]{+"A"+} }
        variable "b" { default = "b" }
        resource "test_thing" "one" { name = "${var.a}-${var.b}" }
        resource "test_thing" "two" { name = "${test_thing.one.id}-${var.b}" }
    "#;
    let project = Project::edited(diff).with_flag("-target=test_thing.one").applied();
    assert_roots(&project, "test_thing.two", &["test_thing.one CERTAIN"]);
    assert_roots(&project.with_flag("-var=b=B"), "test_thing.one", &["var.b CERTAIN"]);
}

#[test]
fn a_harmless_edit_is_not_blamed_for_what_happened_to_the_state() {
    let diff = r#"
        variable "size" { default = [-1-]{+-1+} }
        resource "test_thing" "a" {
          count = abs(var.size)
          size  = abs(var.size)
        }
    "#;
    let refreshed = Project::edited(diff).drifted(Drift::Resized(5)).with_flag("-refresh-only").applied();
    assert_roots(&refreshed, "test_thing.a", &["var.size", "test_thing.a"]);
    let forgotten = Project::edited(diff).without_object("test_thing.a[0]");
    assert_roots(&forgotten, "test_thing.a", &["var.size", "test_thing.a"]);
}

#[test]
fn a_new_key_has_not_drifted_because_something_else_has() {
    let diff = r#"resource "test_thing" "a" {
      tags = { team = "web"{+, tier = "gold"+} }
      lifecycle { ignore_changes = [size] }
    }"#;
    assert_roots(&Project::edited(diff).drifted(Drift::Resized(5)), "test_thing.a", &["test_thing.a.tags CERTAIN"]);
}

#[test]
fn an_edited_declaration_does_not_hide_a_removed_argument() {
    let diff = r#"
        module "net" {
          source = "./net"
          [-size = 2-]
        }
        -- net --
        variable "size" {
          default = 1
          {+type = number+}
        }
        resource "test_thing" "a" { size = var.size }
    "#;
    assert_roots(&Project::edited(diff), "module.net", &["module.net.var.size", "module.net.var.size"]);
}

#[test]
fn calls_of_one_folder_remember_their_own_arguments() {
    let diff = r#"
        module "one" {
          source = "./net"
          [-size = 2-]
        }
        module "two" {
          source = "./net"
          {+size = 3+}
        }
        resource "test_thing" "b" { size = [-1-]{+2+} }
        -- net --
        variable "size" { default = 1 }
        resource "test_thing" "a" { size = var.size }
    "#;
    let targeted = Project::edited(diff).with_flag("-target=test_thing.b").applied();
    for project in [Project::edited(diff), targeted] {
        assert_roots(&project, "module.one", &["module.one.var.size CERTAIN"]);
        assert!(project.why("module.one").contains("is no longer set"));
        assert_roots(&project, "module.two", &["module.two.var.size CERTAIN"]);
    }
}

#[test]
fn an_ignored_change_is_caused_by_no_longer_ignoring_it() {
    let block = |ignored: &str| {
        format!("variable \"size\" {{ default = 1 }}\nresource \"test_thing\" \"a\" {{\nsize = var.size\n{ignored}\n}}")
    };
    let project = Project::edited(&block("lifecycle { ignore_changes = [size] }")).with_flag("-var=size=2").applied();
    let project = project.with_configuration(&block(""));
    assert_roots(&project, "test_thing.a", &["test_thing.a.lifecycle.ignore_changes CERTAIN"]);
}

#[test]
fn without_a_memory_what_has_come_into_the_value_ranks_first() {
    let diff = r#"
        variable "team" { default = "web" }
        variable "stage" { default = [-"test"-]{+"live"+} }
        variable "joint" { default = "-" }
        resource "test_thing" "a" { name = join(var.joint, [var.team, var.stage]) }
    "#;
    assert_roots(&Project::edited(diff).without_memory(), "test_thing.a", &["var.stage", "var.joint", "var.team"]);
}

#[test]
fn no_secret_has_a_part_in_the_memory() {
    // The outputs make each value matter, and keep it out of the objects, which have digests of their own.
    let read_by = |blocks: &str| format!("resource \"test_thing\" \"kept\" {{}}\n{blocks}");
    let variable = r#"variable "x" { default = "SECRET" }
        locals { x = "${var.x}-SECRET" }
        output "length" { value = length(local.x) }"#;
    let child = "module \"db\" {\nsource = \"./db\"\npassword = local.x\n}\n-- db --\nvariable \"password\"";
    let connection = "resource \"test_thing\" \"a\" {\nconnection { host = local.x }\n}";
    for (blocks, is_secret) in [
        (variable.to_owned(), false),
        (format!("{variable}\n{child} {{}}"), false),
        (format!("{variable}\n{child} {{ sensitive = true }}"), true),
        (format!("{variable}\n{child} {{ ephemeral = true }}"), true),
        (format!("{variable}\n{connection}"), true),
        (format!("{variable}\nprovider \"test\" {{ token = local.x }}"), true),
        (format!("{variable}\nresource \"test_thing\" \"a\" {{ key_wo = local.x }}"), true),
        (format!("{variable}\nresource \"test_thing\" \"a\" {{ size = length([sensitive(local.x)]) }}"), true),
        (
            "variable \"x\" {\ndefault = \"SECRET\"\nsensitive = true\n}\noutput \"n\" { value = length([var.x]) }"
                .into(),
            true,
        ),
    ] {
        let [one, other] =
            ["hunter2", "hunter3"].map(|secret| Project::edited(&read_by(&blocks.replace("SECRET", secret))));
        assert_eq!(one.memory().unwrap() == other.memory().unwrap(), is_secret, "{blocks}");
    }
}

#[test]
fn a_secret_cannot_be_ruled_out() {
    let diff = r#"
        variable "user" { default = "ann" }
        variable "password" {
          default   = "hunter2"
          sensitive = true
        }
        resource "test_thing" "a" { password = "${var.user}${var.password}" }
    "#;
    assert_roots(&Project::edited(diff).with_flag("-var=password=other"), "test_thing.a", &["var.password CERTAIN"]);
    assert_roots(&Project::edited(diff).with_flag("-var=user=bob"), "test_thing.a", &["var.user", "var.password"]);
}
