//! The advice on a `-target` or an `-exclude` that matches nothing.

use crate::project::Project;

const CONFIGURATION: &str = r#"
    resource "test_thing" "bucket" {}
    resource "test_thing" "off" { count = 0 }
    resource "test_thing" "user" { for_each = toset(["ann"{+, "newcomer"+}[-, "leaver"-]]) }
    [-resource "test_thing" "orphan" {}-]
    data "test_thing" "image" {}
    module "net" { source = "./net" }
    module "zone" {
      source = "./net"
      count  = 1
    }
    -- net --
    resource "test_thing" "gateway" {}
    "#;

#[test]
fn an_address_that_matches_nothing_is_named_with_the_likely_one() {
    for (address, meant) in [
        ("test_thing.bukcet", Some("test_thing.bucket")),
        ("test_thing.bucket[0]", Some("test_thing.bucket")),
        (r#"test_thing.user["anne"]"#, Some(r#"test_thing.user["ann"]"#)),
        ("test_thing.gateway", Some("module.net.test_thing.gateway")),
        ("test_thing.image", Some("data.test_thing.image")),
        ("module.nte", Some("module.net")),
        ("module.zone[1]", Some("module.zone[0]")),
        ("module.zone.test_thing.gateway", Some("module.zone[0].test_thing.gateway")),
        ("test_thing.unheard_of", None),
        ("test_thing.on", None),
    ] {
        for flag in ["-target", "-exclude"] {
            let advice = Project::edited(CONFIGURATION).with_flag(&format!("{flag}={address}")).advice();
            let expected = match meant {
                Some(meant) => format!("  {address}: did you mean '{flag}={meant}'?"),
                None => format!("  {address}"),
            };
            assert_eq!(advice.lines().nth(2), Some(&*expected));
        }
    }
}

#[test]
fn what_is_declared_or_stored_gets_no_advice() {
    for address in [
        "test_thing.bucket",
        "test_thing.off",
        "test_thing.orphan",
        r#"test_thing.user["newcomer"]"#,
        r#"test_thing.user["leaver"]"#,
        "data.test_thing.image",
        "module.zone",
        "module.zone[0].test_thing.gateway",
    ] {
        for flag in ["-target", "-exclude"] {
            assert_eq!(
                Project::edited(CONFIGURATION).with_flag(&format!("{flag}={address}")).advice(),
                "",
                "{address}"
            );
        }
    }
}
