//! Installs modules, and finds them again.

use serde_json::json;
use terrane_config::{Config, Inputs, Module, ModuleFinder, StaticValues};
use terrane_diagnostic::{Diagnostic, Sink};
use terrane_install::Project;

use crate::server::Answer;
use crate::world::*;

fn load(project: &Project, finder: &mut dyn ModuleFinder, sink: &Sink) -> Config {
    let values = StaticValues { inputs: &Inputs::default(), workspace: "default", environment: &project.environment };
    Config::load(Module::load(&project.environment, ".".as_ref(), sink), values, finder, sink)
}

/// Installs, and gives the folder of each module as a later command finds it.
fn get(project: &Project, configuration: &str) -> Result<Vec<String>, Vec<Diagnostic>> {
    write(project.environment.root().join("main.tf"), configuration);
    let (_, diagnostics) = Sink::collect(|sink| {
        project.install_modules(false, &|_| {}, sink, |finder, found| load(project, finder, found))
    });
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Err(diagnostics);
    }
    let (config, diagnostics) = Sink::collect(|sink| load(project, &mut project.installed_modules().unwrap(), sink));
    assert_eq!(prose(&diagnostics), "");
    let folders = config.nodes().skip(1).map(|node| node.module.folder.strip_prefix(".terraform/modules"));
    Ok(folders.map(|folder| folder.unwrap().to_string_lossy().replace('\\', "/")).collect())
}

fn call(name: &str, source: &str) -> String {
    format!("module \"{name}\" {{ source = \"{source}\" }}\n")
}

#[test]
fn a_public_module_comes_from_opentofus_registry_once_for_all_its_calls() {
    let world = World::new();
    let nested = call("far", &format!("{}/far.zip", world.server.base)) + &call("near", "./part");
    world.server.put("/far.zip", zip(&[("main.tf", "")]));
    world.server.put("/tarball", zip(&[("kit-0a1b/main.tf", &nested), ("kit-0a1b/part/main.tf", "")]));
    world.server.put(
        "/modules/acme/kit/aws/versions",
        r#"{"modules":[{"versions":[{"version":"v1.1.0"},{"version":"2.0.0-rc1"}]}]}"#,
    );
    world.server.put("/modules/acme/kit/aws/1.1.0/download", r#"{"location":"/tarball//*?archive=zip"}"#);
    let project = world.project("p");
    let configuration = call("a", "acme/kit/aws") + &call("b", "acme/kit/aws//part");

    for _ in 0..2 {
        assert_eq!(
            get(&project, &configuration).unwrap(),
            ["a/kit-0a1b", "a.far", "a/kit-0a1b/part", "b/kit-0a1b/part"]
        );
        assert_eq!(world.server.requests("/tarball").len(), 1);
    }
    let record = r#""Source":"registry.terraform.io/acme/kit/aws//part","Version":"1.1.0","Dir":".terraform/modules/b/kit-0a1b/part""#;
    assert!(read(in_data(&project, "modules/modules.json")).contains(record));
}

/// Lists one version of `a.test/acme/kit/aws`, for which the project has a token.
fn private_kit(world: &World, version: &str) -> Project {
    let listing = json!({"modules": [{"versions": [{"version": version}]}]});
    world.server.put("/modules/acme/kit/aws/versions", listing.to_string());
    let mut project = world.project("p");
    project.cli.hosts.tokens.insert("a.test".into(), "secret".into());
    project
}

#[test]
fn a_version_is_asked_for_without_its_v_and_only_then_as_listed() {
    for (served, asked) in [("1.0.0", 1), ("v1.0.0", 2)] {
        let world = World::new();
        let project = private_kit(&world, "v1.0.0");
        world.server.put(&format!("/modules/acme/kit/aws/{served}/download"), r#"{"location":"/m.zip"}"#);
        world.server.put("/m.zip", zip(&[("main.tf", "")]));
        get(&project, &call("m", "a.test/acme/kit/aws")).unwrap();
        assert_eq!(world.server.requests("/download").len(), asked);
    }
}

#[test]
fn an_archive_gets_the_token_only_if_its_registry_says_so() {
    // With the member, the location is any relative URL, and the content tells the format.
    for (answer, has_token) in [
        (json!({"location": "package", "use_registry_credentials": true}), true),
        (json!({"location": "package", "use_registry_credentials": false}), false),
        (json!({"location": "./package?archive=zip"}), false),
    ] {
        let world = World::new();
        let project = private_kit(&world, "1.0.0");
        world.server.put("/modules/acme/kit/aws/1.0.0/download", answer.to_string());
        world.server.put("/modules/acme/kit/aws/1.0.0/package", zip(&[("part/main.tf", "")]));
        assert_eq!(get(&project, &call("m", "a.test/acme/kit/aws//part")).unwrap(), ["m/part"]);
        assert_eq!(world.server.requests("/package")[0].contains("Bearer secret"), has_token, "{answer}");
    }
}

#[test]
fn a_bad_source_is_refused_with_its_cause_and_the_installed_module_stays() {
    let world = World::new();
    let at = |path: &str| format!("{}{path}", world.server.base);
    world.server.put("/good.zip", zip(&[("main.tf", "# good")]));
    world.server.put("/page.zip", "<html>");
    world.server.put("/page", "<html>");
    world.server.script("/loop", [Answer::Head("204 OK\r\nX-Terraform-Get: /loop".into())]);
    let project = world.project("p");
    get(&project, &call("m", &at("/good.zip"))).unwrap();

    for (source, cause) in [
        (at("/absent.zip"), "404 Not Found"),
        (at("/page.zip"), "Cannot unpack"),
        (at("/page"), "points to no source"),
        (at("/loop"), "more than 10 times"),
        (at("/good.zip//inner"), "no folder \"inner\""),
        (at(&format!("/good.zip?checksum={}", sha256(b"other"))), "checksum"),
        (format!("git::{}", at("/r?ref=--orphan=x")), "cannot start with a dash"),
        (format!("hg::{}", at("/r")), "cannot fetch \"hg\""),
        ("a.test/acme/absent/aws".into(), "has no module"),
    ] {
        assert_fails(get(&project, &call("m", &source)), cause);
        assert_eq!(files_below(&in_data(&project, "")), ["main.tf", "modules.json"]);
    }
    let requests = world.server.requests("").len();
    assert_eq!(get(&project, &call("m", &at("/good.zip"))).unwrap(), ["m"]);
    assert_eq!(world.server.requests("").len(), requests);
}

#[test]
fn a_package_cannot_call_into_the_project() {
    let world = World::new();
    world.server.put("/m.zip", zip(&[("main.tf", &call("out", "../../.."))]));
    assert_fails(
        get(&world.project("p"), &call("m", &format!("{}/m.zip", world.server.base))),
        "escapes module package",
    );
}

#[test]
fn modules_are_installed_and_copied_under_a_root_that_is_not_the_working_directory() {
    let world = World::new();
    let archive = world.top.path().join("kit.zip");
    write(archive.clone(), zip(&[("main.tf", &call("near", "./part")), ("part/main.tf", "")]));
    let project = reached_relatively(world.project("p"));
    assert_eq!(get(&project, &call("m", archive.to_str().unwrap())).unwrap(), ["m", "m/part"]);

    let copy = reached_relatively(world.project("copy"));
    copy.copy_module("../p/.terraform/modules/m", &|_| {}).unwrap();
    assert!(world.top.path().join("copy/part/main.tf").is_file());
}

#[test]
fn an_archive_in_s3_is_fetched_with_a_signed_request() {
    let world = World::new();
    world.server.put("/bucket/m.zip", zip(&[("main.tf", "")]));
    let query = "aws_access_key_id=AKID&aws_access_key_secret=hidden&region=eu-west-1&version=7";
    get(&world.project("p"), &call("m", &format!("s3::{}/bucket/m.zip?{query}", world.server.base))).unwrap();
    let head = &world.server.requests("/bucket/m.zip?versionId=7 ")[0];
    assert!(head.contains("Credential=AKID/") && head.contains("/eu-west-1/s3/") && !head.contains("hidden"), "{head}");
}
