//! Reads CLI configurations, in each form that users write them.

use super::*;

fn read(text: &str) -> (CliConfig, Vec<Diagnostic>) {
    let mut config = CliConfig::default();
    let environment = Environment::isolated("/".as_ref());
    let source = Source::new("cli.tfrc", text);
    let ((), diagnostics) = Sink::collect(|sink| parse::add_file(&mut config, &environment, &source, sink));
    (config, diagnostics)
}

#[test]
fn blocks_maps_quoted_names_and_json_read_alike() {
    for text in [
        r#"provider_installation {
             filesystem_mirror { path = "/m" }
             direct { exclude = ["acme/*"] }
           }
           credentials "App.Example.com:443" { token = "t" }
           host "a.test" { services = { "modules.v1" = "/v1/" } }"#,
        r#"plugin_cache_dir = ""
           "provider_installation" {
             "filesystem_mirror" { path = "/m" }
             "direct" { exclude = ["acme/*",] }
           }
           credentials = { "app.example.com" = { token = "t" } }
           host "a.test" { services { "modules.v1" = "/v1/" } }"#,
        r#"{"provider_installation": {"filesystem_mirror": [{"path": "/m"}], "direct": {"exclude": ["acme/*"]}},
            "credentials": {"app.example.com": {"token": "t"}},
            "host": {"a.test": {"services": {"modules.v1": "/v1/"}}}}"#,
    ] {
        let (config, diagnostics) = read(text);
        assert_eq!(diagnostics, [], "{text}");
        let direct = InstallMethod {
            exclude: vec![ProviderPattern::parse("acme/*").unwrap()],
            ..InstallMethod::for_all(ProviderOrigin::Direct)
        };
        assert_eq!(
            config.installation,
            Some(vec![InstallMethod::for_all(ProviderOrigin::FilesystemMirror("/m".into())), direct])
        );
        assert_eq!(config.hosts.tokens["app.example.com"], "t");
        assert_eq!(config.hosts.services["a.test"]["modules.v1"], "/v1/");
        assert_eq!(config.plugin_cache_dir, None);
    }
}

#[test]
fn a_mistake_names_its_line_without_quoting_it() {
    for (text, cause) in [
        ("\ncredentials \"https://a.test\" { token = \"secret\" }", "not a host name"),
        ("provider_installation {\nnetwork_mirror { url = \"http://a.test\" }\n}", "https://"),
        ("provider_installation {\nfilesystem_mirror {}\n}", "\"path\""),
        ("provider_installation {\noci_mirror {}\n}", "\"oci_mirror\""),
        ("provider_installation {\ndirect { include = [\"*/aws\"] }\n}", "not a pattern"),
    ] {
        let (_, diagnostics) = read(text);
        let [error] = &diagnostics[..] else { panic!("{diagnostics:?}") };
        assert!(error.is_error() && error.span.is_none(), "{text}");
        assert!(error.detail.starts_with("In cli.tfrc line 2") && error.detail.contains(cause), "{}", error.detail);
    }
}

#[test]
fn patterns_take_the_public_registries_for_one() {
    for (pattern, provider, matches) in [
        ("hashicorp/*", "hashicorp/aws", true),
        ("hashicorp/*", "a.test/hashicorp/aws", false),
        ("registry.opentofu.org/*/*", "hashicorp/aws", true),
        ("*/*/*", "a.test/acme/thing", true),
        ("A.test/Acme/thing", "a.test/acme/other", false),
    ] {
        assert_eq!(ProviderPattern::parse(pattern).unwrap().matches(&provider.parse().unwrap()), matches, "{pattern}");
    }
}

#[test]
fn a_token_variable_spells_its_host() {
    for (name, host) in [
        ("TF_TOKEN_app_terraform_io", Some("app.terraform.io")),
        ("TF_TOKEN_my__host_Example_com", Some("my-host.example.com")),
        ("TF_TOKEN_xn____caf__dma_fr", Some("xn--caf-dma.fr")),
        ("TF_TOKEN_café.fr", Some("xn--caf-dma.fr")),
        ("TF_VAR_token", None),
    ] {
        assert_eq!(token_variable(name, "t").map(|(host, _)| host).as_deref(), host, "{name}");
    }
}

#[test]
fn settings_come_from_the_home_and_the_variables_of_the_run() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join(".terraformrc"), r#"plugin_cache_dir = "$PLACE/plugins""#).unwrap();
    let environment = Environment::isolated("/app".as_ref())
        .with_home(home.path())
        .with_variable("PLACE", "cache")
        .with_variable("TF_TOKEN_a_test", "t");
    let config = CliConfig::load(&environment, &Sink::ignoring());
    assert_eq!(config.plugin_cache_dir, Some("cache/plugins".into()));
    assert_eq!(config.hosts.tokens["a.test"], "t");
    assert_eq!(config.hosts.netrc, Some(home.path().join(".netrc")));
    assert_eq!(config.implied_mirrors[..2], ["terraform.d/plugins".into(), home.path().join(".terraform.d/plugins")]);
}

#[test]
fn the_cache_folder_may_name_variables() {
    let environment = Environment::isolated("/".as_ref()).with_variable("HOME", "/h");
    for (text, expanded) in [("$HOME/c", "/h/c"), ("${HOME}c", "/hc"), ("$UNSET/c", "/c"), ("a$/b$", "a$/b$")] {
        assert_eq!(parse::expand_variables(&environment, text), expanded);
    }
}
