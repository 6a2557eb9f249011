//! How addresses parse, print, sort and contain each other.

use super::*;

#[test]
fn addresses_print_as_they_parse() {
    for text in [
        "a.b",
        "data.a.b[0]",
        "module.m",
        r#"module.m["x"].module.n[2].ephemeral.a.b["k"]"#,
        r#"a.b["quote \" line \n template $${x} %%{y} $ é \u00a0"]"#,
    ] {
        assert_eq!(text.parse::<Target>().unwrap().to_string(), text);
    }
    let provider = r#"module.m.provider["example.com:8443/a/b"].west["k"]"#;
    assert_eq!(provider.parse::<ProviderAddress>().unwrap().to_string(), provider);
}

#[test]
fn malformed_addresses_are_refused() {
    for text in ["", "a", "a.b.c", "a.b[x]", "a.b[0", r#"a.b["x"#, "a.b[0][1]", "module", "data.a", "a..b", "1.b"] {
        assert!(text.parse::<Target>().is_err(), "{text}");
    }
}

#[test]
fn instances_sort_by_depth_mode_and_number() {
    let sorted = ["data.z.z", "a.b[2]", "a.b[10]", r#"a.b["0"]"#, "module.z.a.b", "module.a.module.b.a.b"];
    assert!(sorted.map(|text| text.parse::<InstanceAddress>().unwrap()).is_sorted());
}

#[test]
fn a_target_without_a_last_key_takes_every_instance() {
    for (target, address, expected) in [
        ("a.b", "a.b[1]", true),
        ("a.b[0]", "a.b[1]", false),
        ("module.m", "module.m[1].module.n.a.b", true),
        ("module.m[0]", "module.m[1].a.b", false),
        ("module.m.a.b", "module.m[1].a.b", false),
        ("module.m", "a.b", false),
    ] {
        assert_eq!(target.parse::<Target>().unwrap().contains(&address.parse().unwrap()), expected, "{target}");
    }
}

#[test]
fn the_public_registries_name_one_provider() {
    let tofu: ProviderSource = "registry.opentofu.org/HashiCorp/aws".parse().unwrap();
    assert_eq!(tofu, ProviderSource::implied("aws"));
    assert_eq!(tofu.to_string(), "registry.opentofu.org/hashicorp/aws");
    assert!(["../a/b", "a/b_c", "a//b", "a/b/c/d"].iter().all(|text| text.parse::<ProviderSource>().is_err()));
}
