//! Which files make a module, and how modules reach their providers.

use terrane_config::{Config, IgnoreChanges, Repetition};
use terrane_diagnostic::Sink;
use terrane_model::ResourceBlock;

use crate::check;

#[test]
fn only_visible_configuration_is_read_and_tofu_files_hide_their_twins() {
    let loaded = check(
        "not { valid\n-- main.tofu --\nlocals { a = 1 }\n-- b.tf.json --\n{\"locals\": {\"b\": 1}}\
         \n-- .hidden.tf --\n{\n-- main.tf~ --\n{\n-- #main.tf# --\n{\n-- folder.tf/c.tf --\n{",
    );
    assert!(loaded.config.root().locals.keys().map(|name| &**name).eq(["a", "b"]));
}

#[test]
fn overrides_merge_last_and_argument_by_argument() {
    let loaded = check(
        r#"variable "size" {
          type    = string
          default = "5"
        }
        resource "a" "b" {
          count = 1
          kept  = 1
          input = 1
          lifecycle {
            prevent_destroy = true
            ignore_changes  = [tags["a"]]
          }
          provisioner "one" {}
          provisioner "two" {}
        }
-- a_override.tf --
        variable "size" { type = number }
        resource "a" "b" {
          input    = 2
          for_each = {} # Advice: This for_each has no effect
          lifecycle {
            create_before_destroy = true
            ignore_changes        = []
          }
          provisioner "three" {}
        }
-- override.tf.json --
        {"resource": {"a": {"b": {"input": 3}}}}"#,
    );
    let root = loaded.config.root();
    assert_eq!(root.variables["size"].default, Some(5.into()));
    let resource = root.resources.values().next().unwrap();
    let attributes = resource.body.attributes(&Sink::ignoring());
    assert!(attributes.iter().map(|it| (&*it.name.value, it.value.span().text())).eq([("kept", "1"), ("input", "3")]));
    assert!(matches!(resource.repetition, Repetition::Count(_)));
    assert!(matches!(resource.lifecycle().prevent_destroy, terrane_config::Protection::Constant(true)));
    assert!(resource.lifecycle().create_before_destroy);
    assert!(matches!(&resource.lifecycle().ignore_changes, IgnoreChanges::Paths(paths) if paths.len() == 1));
    assert!(resource.provisioners.iter().map(|it| &*it.kind.value).eq(["three"]));
}

#[test]
fn a_provider_takes_a_key_exactly_if_its_block_has_for_each() {
    check(
        r#"provider "a" { alias = "spare" }
        provider "a" {
          alias    = "site"
          for_each = {}
        }
        resource "a_x" "keyed" { provider = a.site["k"] }
        resource "a_x" "unkeyed" { provider = a.site } # Error: Missing provider instance key
        resource "a_x" "single" { provider = a.spare["k"] } # Error: Unexpected provider instance key
        resource "a_x" "mistyped" { provider = b.site["k"] } # Error: Unexpected provider instance key"#,
    );
}

const PROVIDERS: &str = r#"terraform {
      required_providers { a = "~> 1.2" }
    }
    provider "a" { alias = "spare" }
    provider "a" {
      alias    = "site"
      for_each = {}
    }
    locals { folder = lower("./M") }
    module "plain" { source = local.folder }
    module "mapped" {
      source    = "./m"
      providers = { renamed = a.spare }
    }
    module "keyed" {
      source    = "./m"
      providers = { renamed = a.site["k"] }
    }
-- m/main.tf --
    terraform {
      required_providers { renamed = { source = "hashicorp/a", version = "> 1" } }
    }
    module "n" { source = "../n" }
-- n/main.tf --
    resource "a_x" "default" {}
    resource "a_x" "aliased" { provider = a.spare }
    resource "b_x" "unlisted" {}"#;

fn reached(config: &Config, block: &str) -> String {
    let block: ResourceBlock = block.parse().unwrap();
    match config.resolve_provider(&block.module, &config.resource(&block).unwrap().provider) {
        Ok(resolved) => {
            let key = resolved.key.map(|key| format!(" {:?} in {}", key.expression, key.call.unwrap()));
            resolved.address.to_string().replace("registry.terraform.io/hashicorp/", "") + &key.unwrap_or_default()
        }
        Err(diagnostic) => diagnostic.summary.clone(),
    }
}

#[test]
fn default_providers_are_inherited_by_source_and_aliases_never() {
    let config = check(PROVIDERS).config;
    for (block, expected) in [
        ("module.plain.module.n.a_x.default", r#"provider["a"]"#),
        ("module.mapped.module.n.a_x.default", r#"provider["a"].spare"#),
        ("module.mapped.module.n.b_x.unlisted", r#"provider["b"]"#),
        ("module.keyed.module.n.a_x.default", r#"provider["a"].site ["k"] in keyed"#),
        ("module.plain.module.n.a_x.aliased", "Provider configuration not present"),
    ] {
        assert_eq!(reached(&config, block), expected, "{block}");
    }
}

#[test]
fn requirements_merge_across_modules() {
    let requirements = check(PROVIDERS).config.provider_requirements();
    let printed: Vec<_> =
        requirements.iter().map(|(source, versions)| format!("{}: {versions}", source.name)).collect();
    assert_eq!(printed, ["a: > 1.0.0, ~> 1.2", "b: "]);
}

#[test]
fn a_snapshot_gives_the_same_tree_without_the_files() {
    let snapshot = check(PROVIDERS).config.snapshot();
    let stored = serde_json::to_string(&snapshot).unwrap();
    let (config, diagnostics) =
        Sink::collect(|sink| Config::from_snapshot(&serde_json::from_str(&stored).unwrap(), sink));
    assert_eq!((config.nodes().count(), config.snapshot(), diagnostics.len()), (7, snapshot, 0));
    assert_eq!(reached(&config, "module.mapped.module.n.a_x.default"), r#"provider["a"].spare"#);

    let damaged = stored.replace(r#""module.plain":"#, r#""module.other":"#);
    let sink = Sink::ignoring();
    Config::from_snapshot(&serde_json::from_str(&damaged).unwrap(), &sink);
    assert!(sink.has_errors());
}
